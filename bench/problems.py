"""The entries of the test matrices and their least errors, computed without matprobe."""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct, idct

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


_DEFINITIONS = {"cauchy": _cauchy, "ellipse": _ellipse, "helix": _helix, "schur": _schur, "dct4": _dct4}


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


def best_constant_on(a: Matrix, lines: NDArray[np.int_]) -> float:
    """Return the least error of a matrix whose entries agree wherever the numbers in `lines` do."""
    means = np.bincount(lines.ravel(), a.ravel()) / np.bincount(lines.ravel())
    return float(np.linalg.norm(a - means[lines]))


def alternate(a: Matrix, rank: int) -> float:
    """Return the error of a diagonal plus a rank, fitted in turn. It is at least the least error."""
    rest = a - np.diag(np.diag(a))
    for _ in range(8):
        u, s, vt = np.linalg.svd(rest)
        low = u[:, :rank] * s[:rank] @ vt[:rank]
        np.fill_diagonal(rest, np.diag(low))
    return float(np.linalg.norm(rest - low))


def tails(blocks: Matrix) -> Matrix:
    """Return the least error of each rank from 0, for a stack of matrices together."""
    squares = (np.linalg.svd(blocks, compute_uv=False) ** 2).sum(axis=0)
    return np.asarray(np.sqrt(np.cumsum(squares[::-1])[::-1]))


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


def butterfly_bound(a: Matrix, rank: int, leaf: int) -> float:
    """Return the most that any one level must lose, which is at most the least error."""
    n = len(a)
    cuts = [(2**level, n // leaf // 2**level) for level in range((n // leaf).bit_length())]
    return max(best_lowrank(a.reshape(p, n // p, q, n // q).swapaxes(1, 2), rank) for p, q in cuts)
