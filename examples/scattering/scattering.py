"""Scattering by a lens: learn the Lippmann–Schwinger operator once, then solve for many incident waves.

Usage: python scattering.py [PICTURE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.fft import fft2, ifft2
from scipy.sparse.linalg import LinearOperator, gmres
from scipy.special import hankel1

import matprobe

Array = NDArray[np.complex128]

SIDE, WAVENUMBER, WAVES, RTOL = 40, 25.0, 32, 1e-8
CELL = 1 / SIDE**2
POINTS = (np.indices((SIDE, SIDE)).reshape(2, -1).T + 0.5) / SIDE - 0.5
CONTRAST = 2 * np.exp(-20 * (POINTS**2 @ [1, 2]))  # the square of the refractive index, less 1
WEIGHT = WAVENUMBER * np.sqrt(CONTRAST)


class Scatterer(LinearOperator):  # type: ignore[misc]
    """I − W·G·W, for the Green's function G and the weights W. It is complex symmetric, and counts its products."""

    def __init__(self) -> None:
        super().__init__(complex, (SIDE**2, SIDE**2))
        offsets = np.fft.fftfreq(2 * SIDE, 0.5)
        distances = np.hypot(offsets, offsets[:, None])
        distances[0, 0] = 0.35 / SIDE
        kernel = 0.25j * hankel1(0, WAVENUMBER * distances)
        kernel.imag[0, 0] = 0.25  # which is not singular
        self._spectrum, self.products = fft2(CELL * kernel), 0

    def radiate(self, sources: Array) -> Array:
        """Return G·sources."""
        padded = fft2(sources.reshape(SIDE, SIDE), self._spectrum.shape)
        return np.asarray(ifft2(self._spectrum * padded)[:SIDE, :SIDE]).ravel()

    def _matvec(self, x: Array) -> Array:
        self.products += 1
        return x.ravel() - WEIGHT * self.radiate(WEIGHT * x.ravel())


def plane_waves(count: int) -> Array:
    angles = 2 * np.pi * np.arange(count) / count
    return np.asarray(np.exp(1j * WAVENUMBER * POINTS @ [np.cos(angles), np.sin(angles)]))


def energy_imbalance(right: Array, solutions: Array) -> float:
    """Test the optical theorem: what a wave loses is what is scattered in all directions."""
    lost = np.sum(right.conj() * solutions, axis=0).imag
    far_field = plane_waves(128).conj().T @ (WEIGHT[:, None] * solutions)
    return float(abs(CELL / 4 * np.mean(abs(far_field) ** 2, axis=0) / lost - 1).max())


def draw(path: str, field: Array, costs: dict[str, tuple[int, int]]) -> None:
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[2, 3])
    left.imshow(field.real.reshape(SIDE, SIDE).T, cmap="RdBu", interpolation="bicubic")
    left.set(title="The total field of a wave from the left", xticks=[], yticks=[])
    for name, (learning, solving) in costs.items():
        right.plot([0, WAVES], [learning, learning + solving], label=name)
    right.set(xlabel="incident waves", ylabel="products in all")
    right.legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    A, incident = Scatterer(), plane_waves(WAVES)
    right = WEIGHT[:, None] * incident

    def spent() -> int:
        products, A.products = A.products, 0
        return products

    solutions = {"gmres": np.column_stack([gmres(A, b, rtol=RTOL, restart=300)[0] for b in right.T])}
    costs = {"gmres": (0, spent())}
    B = matprobe.learn(A, "multiscale", grid=(SIDE, SIDE), symmetric=True, solve_tol=1e-3)
    learning = spent()
    solutions["preconditioned"] = B.solve(right, operator=A, rtol=RTOL)
    costs["preconditioned"] = learning, spent()
    solutions["model"], costs["model"] = B.solve(right), (learning, 0)

    print(f"{'method':16}{'to_learn':>10}{'to_solve':>10}{'in_all':>8}{'residual':>10}{'imbalance':>11}")
    for name, x in solutions.items():
        residual = max(np.linalg.norm(A @ x - right, axis=0) / np.linalg.norm(right, axis=0))
        products = f"{costs[name][0]:10}{costs[name][1]:10}{sum(costs[name]):8}"
        print(f"{name:16}{products}{residual:10.1e}{energy_imbalance(right, x):11.1e}")
    if len(sys.argv) > 1:
        draw(sys.argv[1], incident[:, 0] + A.radiate(WEIGHT * solutions["preconditioned"][:, 0]), costs)


if __name__ == "__main__":
    main()
