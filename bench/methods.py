"""Published methods in a few vectorised lines of NumPy, for the families that no library learns.

Each fits pairs y = A·x, with one in each column. None chooses its size, stops by itself or estimates its error.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import fft, linalg
from scipy.sparse.linalg import LinearOperator, lsqr

from .problems import Matrix


def _chunks(count: int, size: int) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, count, size))


def _regress(x: Matrix, y: Matrix) -> Matrix:
    """Return the b that brings b·x nearest to y, for stacks of both, by the normal equations."""
    return np.linalg.solve(x @ x.mT, x @ y.mT).mT.astype(float, copy=False)


def diagonal(x: Matrix, y: Matrix) -> Matrix:
    """Return the diagonal. With signs for x, this is Hutchinson's estimate."""
    return np.asarray(np.einsum("ij,ij->i", x, y) / np.einsum("ij,ij->i", x, x))


def diagonals(x: Matrix, y: Matrix, offsets: Sequence[int]) -> Matrix:
    """Return each row's entries on some diagonals, which wrap around."""
    columns = (np.arange(len(x))[:, None] + offsets) % len(x)
    return np.concatenate([_regress(x[columns[rows]], y[rows, None])[:, 0] for rows in _chunks(len(x), 1024)])


def blocks(x: Matrix, y: Matrix, size: int) -> Matrix:
    return _regress(x.reshape(-1, size, x.shape[1]), y.reshape(-1, size, y.shape[1]))


def pursuit(x: Matrix, y: Matrix, atoms: int) -> tuple[Any, Matrix]:
    """Return the columns and the values that orthogonal matching pursuit finds for each row of y."""
    unit = x / np.sqrt(np.einsum("ij,ij->i", x, x))[:, None]
    columns, values = np.zeros((len(y), atoms), int), np.zeros((len(y), atoms))
    for rows in _chunks(len(y), max(8, 2**20 // len(x))):
        residual = y[rows]
        for k in range(atoms):
            scores = residual @ unit.T
            columns[rows, k] = np.abs(scores, out=scores).argmax(axis=1)
            chosen = x[columns[rows, : k + 1]]
            weights = _regress(chosen, y[rows, None])
            values[rows, : k + 1], residual = weights[:, 0], y[rows] - (weights @ chosen)[:, 0]
    return columns, values


def scattered(x: Matrix, y: Matrix, count: int) -> tuple[Any, Any, Matrix]:
    """Return the rows, columns and values of one entry in each of the rows with the largest answers."""
    rows = np.argpartition(np.einsum("ij,ij->i", y, y), -count)[-count:]
    return rows, *pursuit(x, y[rows], 1)


def nystrom(y: Matrix, tx: Matrix, ty: Matrix, rank: int) -> tuple[Matrix, Matrix]:
    """Return u and v for which u·vᵀ is the generalized Nyström approximation, truncated. ty is Aᵀ·tx."""
    q = linalg.qr(y[:, : (rank + tx.shape[1]) // 2], mode="economic", check_finite=False)[0]
    right = ty @ np.linalg.pinv(tx.T @ q).T
    leading = np.linalg.eigh(right.T @ right)[1][:, -rank:]
    return q @ leading, right @ leading


def circulant(x: Matrix, y: Matrix) -> Matrix:
    """Return the first column."""
    fx, fy = (fft.rfft(block, axis=0, workers=-1) for block in (x, y))
    return np.asarray(fft.irfft(np.vecdot(fx, fy) / np.vecdot(fx, fx), len(x)))


def toeplitz(x: Matrix, y: Matrix) -> Matrix:
    """Return the first column of a circulant of twice the order that holds the matrix, by LSQR."""
    n, m = x.shape
    spectra = fft.rfft(x.T, 2 * n, workers=-1)
    scale = np.maximum(abs(np.arange(2 * n) - n), 1) ** -0.5  # by the length of each diagonal

    def forward(t: Matrix) -> Any:
        return fft.irfft(spectra * fft.rfft(t * scale), workers=-1)[:, :n].ravel()

    def back(r: Matrix) -> Any:
        return fft.irfft(np.vecdot(spectra.T, fft.rfft(r.reshape(m, n), 2 * n, workers=-1).T)) * scale

    operator = LinearOperator((m * n, 2 * n), forward, back, dtype=float)
    return np.asarray(lsqr(operator, y.T.ravel(), atol=1e-2, btol=1e-2)[0] * scale)


def nested(x: Matrix, y: Matrix, tx: Matrix, ty: Matrix, rank: int) -> tuple[list[tuple[Matrix, ...]], Matrix]:
    """Return the blocks (u, d, v) of each level and the root, by Levitt and Martinsson's method.

    A level is u·(the next)·vᵀ + d. Its matrix is first padded with zeros to a whole number of blocks.
    """
    size, random, levels = 2 * rank, np.random.default_rng(0), list[tuple[Matrix, ...]]()

    def split(block: Matrix, padding: Matrix) -> Matrix:
        return np.concatenate([block, padding]).reshape(-1, size, block.shape[1])

    def nullify(x: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
        own = _regress(x, y)
        rest = y - own @ x
        basis = np.linalg.eigh(rest @ rest.mT)[1][..., -rank:]
        return basis, own - basis @ (basis.mT @ own)

    while len(x) > size:
        padding = random.standard_normal((-len(x) % size, x.shape[1]))
        x, y, tx, ty = split(x, padding), split(y, 0 * padding), split(tx, padding), split(ty, 0 * padding)
        (u, left), (v, right) = nullify(x, y), nullify(tx, ty)
        d = left + u @ (u.mT @ right.mT)
        levels.append((u, d, v))
        passed = v.mT @ x, u.mT @ (y - d @ x), u.mT @ tx, v.mT @ (ty - d.mT @ tx)
        x, y, tx, ty = (block.reshape(-1, block.shape[2]) for block in passed)
    return levels, _regress(x, y)


def combination(x: Matrix, y: Matrix, members: list[Any]) -> Matrix:
    """Return the weights of the members."""
    answers = [member @ x for member in members]
    gram = [[np.vdot(p, q) for q in answers] for p in answers]
    return np.asarray(np.linalg.solve(gram, [np.vdot(p, y) for p in answers]))


def nearest(x: Matrix, y: Matrix, members: list[Any]) -> int:
    return int(np.argmin([np.linalg.norm(member @ x - y) for member in members]))
