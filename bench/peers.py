"""The alternatives: SciPy and scikit-learn, which run here, and the figures on record for three that do not."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse.linalg import LinearOperator, eigsh, svds
from sklearn import linear_model
from sklearn.utils.extmath import randomized_svd

from . import methods
from .harness import Trial, norm
from .problems import Matrix, largest_in_rows

# Products at n = 4096, by problem and tolerance, at the cheapest setting whose true error met that tolerance.
BUTTERFLYPACK = {
    "ellipse": {1e-3: 323, 1e-6: 493},
    "cauchy": {1e-3: 273, 1e-6: 397},
    "helix": {1e-3: 485, 1e-6: 933},
    "schur": {1e-3: 183, 1e-6: 267},
    "dct4": {1e-3: 2359, 1e-6: 2855},
    "green2d": {1e-3: 1035, 1e-6: 1075},
    "log2d": {1e-3: 1031, 1e-6: 1805},
    "sphere": {1e-3: 2205, 1e-6: 3399},
    "green3d": {1e-2: 3011, 1e-3: 3103},
    "helmholtz": {1e-3: 377, 1e-6: 571},
    "cauchy-star": {1e-3: 343, 1e-6: 513},
    "dft": {1e-3: 1893, 1e-6: 2397},
}
SCHAFER_OWHADI = {
    "green2d": {1e-3: 681, 1e-6: 1664},
    "log2d": {1e-3: 523},  # no setting reached 1e-6
    "sphere": {1e-3: 740, 1e-6: 2141},
    "green3d": {1e-2: 973, 1e-3: 1489},
}

# The code of arXiv 2407.04686 at n = 1024 and rank 4: its products for a ratio of 2, and its best ratio within n.
HODLR_PAPER = {"ellipse": (672, 1.63), "cauchy": (672, 1.52), "helix": (804, 1.56), "schur": (252, 1.24)}

LOOSE_TOLERANCES = (1e-6, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0)


def _counted(a: Matrix, solve: Callable[[Any], tuple[Matrix, Matrix, Matrix]]) -> Trial:
    """Run a solver, which returns U, s and Vᵀ, on an operator that counts its products."""
    products = 0

    def multiply(m: Matrix, x: Matrix) -> Matrix:
        nonlocal products
        products += 1
        return m @ x

    operator = LinearOperator(a.shape, lambda x: multiply(a, x), lambda x: multiply(a.T, x), dtype=float)
    u, s, vt = solve(operator)
    return Trial(products, norm(a - u * s @ vt), tuple(sorted(np.abs(s), reverse=True)))


def propack(a: Matrix, rank: int, seed: int, tol: float = 0) -> Trial:
    def solve(operator: Any) -> tuple[Matrix, Matrix, Matrix]:
        u, s, vt = svds(operator, rank, tol=tol, solver="propack", rng=seed)
        return u, s, vt

    return _counted(a, solve)


def arpack(a: Matrix, rank: int, seed: int, tol: float = 0) -> Trial:
    def solve(operator: Any) -> tuple[Matrix, Matrix, Matrix]:
        s, u = eigsh(operator, rank, tol=tol, v0=np.random.default_rng(seed).standard_normal(len(a)))
        return u, s, u.T

    return _counted(a, solve)


def scikit_learn(a: Matrix, rank: int, seed: int, steps: int = 7) -> Trial:
    """Run randomized_svd, by default with the power steps that it takes for a rank below a tenth of the size.

    It accepts only a stored matrix, so its products are counted from its passes, of rank + 10 vectors each.
    """
    u, s, vt = randomized_svd(a, rank, n_iter=steps, random_state=seed)
    return Trial((rank + 10) * (2 * steps + 2), norm(a - u * s @ vt))


def numpy_banded(a: Matrix, half_width: int, seed: int, products: int) -> Trial:
    """Regress each row on Gaussian probes, or on signs for a diagonal."""
    n, offsets = len(a), range(-half_width, half_width + 1)
    x = np.random.default_rng(seed).standard_normal((n, products))
    x = x if half_width else np.sign(x)
    b, rows = np.zeros_like(a), np.arange(n)[:, None]
    b[rows, (rows + offsets) % n] = methods.diagonals(x, a @ x, offsets)
    return Trial(products, norm(a - np.triu(np.tril(b, half_width), -half_width)))


def numpy_hss(a: Matrix, rank: int, seed: int, products: int) -> Trial:
    x, tx = np.random.default_rng(seed).standard_normal((2, len(a), products // 2))
    levels, b = methods.nested(x, a @ x, tx, a.T @ tx, rank)
    for level in reversed(levels):
        u, d, v = (block_diag(*blocks) for blocks in level)
        b = u @ b[: u.shape[1], : u.shape[1]] @ v.T + d
    return Trial(products, norm(a - b[: len(a), : len(a)]))


def orthogonal_mp(a: Matrix, count: int, seed: int, products: int) -> Trial:
    """Run scikit-learn's pursuit on each row, to twice the entries that are then kept."""
    x = np.random.default_rng(seed).standard_normal((len(a), products))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    b = linear_model.orthogonal_mp(x.T, (a @ x).T, n_nonzero_coefs=2 * count).T
    return Trial(products, norm(a - largest_in_rows(b, count)))


def hutchinson(a: Any, products: int, block: int) -> Matrix:
    """Estimate the diagonal of a sparse matrix, as a user of NumPy would."""
    random, total = np.random.default_rng(0), np.zeros(a.shape[0])
    for _ in range(products // block):
        signs = (2 * random.integers(2, size=(len(total), block), dtype=np.int8) - 1).astype(float)
        total += np.einsum("ij,ij->i", signs, a @ signs)
    return total / products
