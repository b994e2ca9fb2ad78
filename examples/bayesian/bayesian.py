"""The posterior of a deblurring problem, from a low-rank model of the Hessian whitened by the prior.

Usage: python bayesian.py [PICTURE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.sparse import identity
from scipy.sparse.linalg import aslinearoperator

import matprobe

Array = NDArray[np.float64]

N, NOISE, SAMPLES = 400, 0.02, 200
X = np.linspace(0, 1, N)

# The prior is ROOT·z for white z. FORWARD blurs, and measures on the left two thirds only.
SECOND_DIFFERENCE = 2 * np.eye(N) - np.eye(N, k=1) - np.eye(N, k=-1)
ROOT = 15 * np.linalg.inv(np.eye(N) + (0.1 * N) ** 2 * SECOND_DIFFERENCE)
FORWARD = np.exp(-0.5 * ((X[X < 2 / 3, None] - X) / 0.004) ** 2) / 4


def hessian(z: Array) -> Array:
    """Multiply by the whitened Hessian of the misfit: one forward and one adjoint solve."""
    return np.asarray(ROOT @ (FORWARD.T @ (FORWARD @ (ROOT @ z))) / NOISE**2)


def kept_eigenvalues(model: matprobe.Model) -> Array:
    return np.asarray(model.factors["s"])


def variances(model: matprobe.Model) -> Array:
    """Return the diagonal of ROOT·(I + B)⁻¹·ROOT: the prior's, less what each direction of B explains."""
    values = kept_eigenvalues(model)
    return np.asarray((ROOT**2).sum(axis=1) - (ROOT @ model.factors["U"]) ** 2 @ (values / (1 + values)))


def samples(model: matprobe.Model) -> Array:
    """Return deviations from the posterior mean, ROOT·(I + B)^(−1/2)·z. Products with B cost no solves."""
    z = np.random.default_rng(0).standard_normal((N, SAMPLES))
    with matprobe.learn(aslinearoperator(identity(N)) + model, "hss", symmetric=True, tol=1e-9) as precision:
        return np.asarray(ROOT @ precision.apply(z, func="invsqrt", check=False))


def draw(path: str, spectrum: Array, exact: Array, models: dict[str, matprobe.Model], drawn: dict[str, Array]) -> None:
    figure = Figure(figsize=(11, 3.3), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    left.semilogy(np.arange(1, 141), spectrum[:140], "k")
    left.axhline(1, color="grey", linestyle=":")
    for colour, (name, model) in zip(["C1", "C0"], models.items(), strict=True):
        left.axvline(len(kept_eigenvalues(model)), color=colour)
        middle.semilogy(X, np.sqrt(variances(model)), colour, linewidth=3, label=f"{model.report['family']}, by {name}")
        right.plot(X, drawn[name][:, :4], colour, linewidth=0.8)
    middle.semilogy(X, np.sqrt(exact), "k--", linewidth=1, label="exact")
    left.set(title="Whitened Hessian, and the two ranks", xlabel="index", ylabel="eigenvalue")
    middle.set(title="Posterior standard deviation", xlabel="x", ylim=(5e-3, 20))
    right.set(title="Samples less the mean", xlabel="x", xlim=(0, 0.7), ylim=(-0.4, 0.4))
    middle.legend(loc="upper left")
    figure.savefig(path, dpi=90)


def main() -> None:
    models = {
        "tol": matprobe.learn(hessian, "lowrank", shape=N, vectorized=True, psd=True, tol=0.01),
        "solve_tol": matprobe.learn(hessian, "lowrank", shape=N, vectorized=True, psd=True, solve_tol=0.01, shift=1),
    }
    drawn = {name: samples(model) for name, model in models.items()}

    # The problem is small enough for the exact posterior, which grades the models.
    dense = hessian(np.eye(N))
    spectrum = np.linalg.eigvalsh(dense)[::-1]
    exact = np.diag(ROOT @ np.linalg.solve(np.eye(N) + dense, ROOT))
    print(f"{'rank_by':12}{'rank':>6}{'frobenius':>11}{'variances':>11}{'samples':>11}{'logdet':>8}{'exact':>8}")
    for name, model in models.items():
        errors = (
            np.linalg.norm(model.toarray() - dense) / np.linalg.norm(dense),
            abs(variances(model) / exact - 1).max(),
            abs(drawn[name].var(axis=1) / exact - 1).max(),
        )
        print(f"{name:12}{len(kept_eigenvalues(model)):6}", *(f"{e:10.1e}" for e in errors), end="")
        print(f"{model.slogdet(shift=1, check=False).logabsdet:8.1f}{np.log1p(spectrum).sum():8.1f}")
    if len(sys.argv) > 1:
        draw(sys.argv[1], spectrum, exact, models, drawn)


if __name__ == "__main__":
    main()
