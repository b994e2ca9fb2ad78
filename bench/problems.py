"""The entries of the test matrices and their least errors, computed without matprobe."""

from collections.abc import Callable
from functools import partial, reduce
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.fft import dct, fft, idct
from scipy.special import j0, y0

Matrix = NDArray[np.float64]


def gallery(name: str, n: int) -> tuple[Matrix, str]:
    """Return the entries of an operator of the gallery, from its definition, and its spelling."""
    kind, _, d = name.partition(",d=")
    entries = _tridiag_inverse(n, float(d)) if d else _DEFINITIONS[kind](n)
    return np.ascontiguousarray(entries), f"gallery:{name},n={n}"


def _tridiag_inverse(n: int, d: float) -> Matrix:
    return np.asarray(np.linalg.inv(d * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)))


def _cauchy(n: int) -> Matrix:
    i = np.arange(float(n))
    return np.asarray(1 / (i[:, None] - i + 0.5))


def _distances(points: list[Matrix], diagonal: float) -> Matrix:
    r: Matrix = np.sqrt(sum((x[:, None] - x) ** 2 for x in points))
    np.fill_diagonal(r, diagonal)
    return r


def _ellipse(n: int) -> Matrix:
    t = 2 * np.pi * (np.arange(n) + 0.5) / n
    return -np.log(_distances([np.cos(t), np.sin(t) / 2], 1 / n)) / n


def _helix(n: int) -> Matrix:
    x = np.linspace(-4.0, 4.0, n)
    return 1 / _distances([x, np.sin(2 * np.pi * x), np.cos(2 * np.pi * x)], np.inf)


def _schur(n: int) -> Matrix:
    a = 2 - 2 * np.cos(np.pi * np.arange(n) / n)
    c = 1 + a
    for _ in range(24):
        c = 2 + a - 1 / c
    return np.asarray(idct(dct(np.eye(n), norm="ortho") * (2 + a - 2 / c), norm="ortho"))


def _dct4(n: int) -> Matrix:
    return np.asarray(dct(np.eye(n), type=4, norm="ortho"))


def _along(axis: int, dims: int, step: Any) -> Any:
    """Return the operator on a grid that acts along one axis."""
    return reduce(sparse.kron, [step if k == axis else sparse.eye_array(step.shape[0]) for k in range(dims)])


def _laplacian(m: int, dims: int) -> Any:
    second = m * m * sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(m, m))
    return sum(_along(axis, dims, second) for axis in range(dims))


def _green(dims: int, n: int) -> Matrix:
    return np.asarray(np.linalg.inv(_laplacian(round(n ** (1 / dims)), dims).toarray()))


def _advect2d(n: int) -> Matrix:
    m = isqrt(n)
    backward = m * (sparse.eye_array(m) - sparse.eye_array(m, k=-1))
    stencil = 0.02 * _laplacian(m, 2) + _along(0, 2, backward) + _along(1, 2, backward) / 2
    return np.asarray(np.linalg.inv(stencil.toarray()))


def _log2d(n: int) -> Matrix:
    m = isqrt(n)
    return -np.log(_distances([index / m for index in np.divmod(np.arange(n), m)], 0.5 / m)) / n


def _matern2d(n: int) -> Matrix:
    halton = [sum(np.arange(1, n + 1) // b**k % b / b ** (k + 1) for k in range(n.bit_length())) for b in (2, 3)]
    rho = np.sqrt(3) / 0.2 * _distances(list(np.array(halton)), 0)
    return np.asarray((1 + rho) * np.exp(-rho) + 0.01 * np.eye(n))


def _sphere(n: int) -> Matrix:
    i = np.arange(n) + 0.5
    height, angle = 1 - 2 * i / n, np.pi * (1 + np.sqrt(5)) * i
    radius = np.sqrt(1 - height**2)
    return 1 / (n * _distances([radius * np.cos(angle), radius * np.sin(angle), height], 2 / np.sqrt(n)))


def _helmholtz(n: int) -> Any:
    t = 2 * np.pi * np.arange(n) / n
    a = _wave(40 * _distances([np.cos(t), np.sin(t) / 2], 1)) * np.hypot(np.sin(t), np.cos(t) / 2) * 2 * np.pi / n
    np.fill_diagonal(a, 0.5)
    return a


def _wave(x: Matrix) -> Any:
    """Return i/4 times the Hankel function of order 0."""
    return 0.25j * j0(x) - 0.25 * y0(x)


def _cauchy_star(n: int) -> Any:
    t = 2 * np.pi * np.arange(n) / n
    z = np.exp(1j * t) * (1 + 0.3 * np.cos(5 * t))
    return 1 / (z[:, None] - z + np.eye(n)) - np.eye(n)


def _scatter2d(n: int) -> Any:
    m = isqrt(n)
    x, y = ((index + 0.5) / m for index in np.divmod(np.arange(n), m))
    lens = 625 * np.exp(-20 * ((x - 0.5) ** 2 + (y - 0.5) ** 2))
    return np.eye(n) + lens[:, None] * _wave(25 * _distances([x, y], 0.35 / m)) / n


_DEFINITIONS: dict[str, Callable[[int], Matrix]] = {
    "cauchy": _cauchy,
    "ellipse": _ellipse,
    "helix": _helix,
    "schur": _schur,
    "dct4": _dct4,
    "green2d": partial(_green, 2),
    "green3d": partial(_green, 3),
    "advect2d": _advect2d,
    "log2d": _log2d,
    "matern2d": _matern2d,
    "sphere": _sphere,
    "helmholtz": _helmholtz,
    "cauchy-star": _cauchy_star,
    "scatter2d": _scatter2d,
    "dft": lambda n: fft(np.eye(n), norm="ortho"),
}


def best_lowrank(blocks: Matrix, rank: int) -> float:
    """Return the least error of a rank, for a matrix or for a stack of them."""
    return float(np.linalg.norm(np.linalg.svd(blocks, compute_uv=False)[..., rank:]))


def best_banded(a: Matrix, half_width: int) -> float:
    return float(np.linalg.norm(np.triu(a, half_width + 1) + np.tril(a, -half_width - 1)))


def largest_in_rows(a: Matrix, count: int) -> Matrix:
    """Return the nearest matrix with so many nonzeros in each row."""
    places = np.argsort(np.abs(a), axis=1)[:, -count:]
    kept = np.zeros_like(a)
    np.put_along_axis(kept, places, np.take_along_axis(a, places, axis=1), axis=1)
    return kept


def shuffled_rows(n: int) -> Matrix:
    """Return a matrix with the entries ±1/j^1.5 in each row, in random places."""
    random = np.random.default_rng(0)
    sizes = random.permuted(np.tile(np.arange(1.0, n + 1) ** -1.5, (n, 1)), axis=1)
    return np.asarray(sizes * random.choice([-1.0, 1.0], (n, n)))


# The order of the matrix is a power of two in the rest of this file, and so are the leaves.


def best_hodlr(a: Matrix, rank: int, leaf: int) -> float:
    if len(a) <= leaf:
        return 0.0
    h = len(a) // 2
    across = best_lowrank(np.stack([a[:h, h:], a[h:, :h]]), rank)
    return float(np.linalg.norm([across, best_hodlr(a[:h, :h], rank, leaf), best_hodlr(a[h:, h:], rank, leaf)]))


def greedy_hss(a: Matrix, rank: int) -> float:
    """Return the error of truncating from leaves of twice the rank upwards. It is at least the least error."""
    size = 2 * rank
    nodes = len(a) // size
    if nodes == 1:
        return 0.0
    off = a * (1 - np.kron(np.eye(nodes), np.ones((size, size))))
    u, v = (np.linalg.svd(m.reshape(nodes, size, -1), full_matrices=False)[0][..., :rank] for m in (off, off.T))
    blocks = off.reshape(nodes, size, nodes, size).swapaxes(1, 2)
    core = u.swapaxes(1, 2)[:, None] @ blocks @ v
    lost = np.linalg.norm(blocks - u[:, None] @ core @ v.swapaxes(1, 2))
    return float(np.hypot(lost, greedy_hss(core.swapaxes(1, 2).reshape(nodes * rank, -1), rank)))
