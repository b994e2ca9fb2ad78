"""The operators on which each family is timed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

PATTERN = -3, -1, 0, 1  # the diagonals of pattern:FILE


def bands(n: int) -> Any:
    """Nine random diagonals that fall away from a dominant one."""
    offsets = np.arange(-4, 5)
    entries = np.random.default_rng(1).uniform(-1, 1, (9, n)) * 0.5 ** abs(offsets)[:, None]
    entries[4] += 3
    return sparse.dia_array((entries, offsets), shape=(n, n)).tocsr()


def spikes(n: int, rows: Any) -> Any:
    """A large entry in a random column of each of these rows, above faint bands."""
    random = np.random.default_rng(2)
    places = rows, random.integers(n, size=len(rows))
    large = sparse.csr_array((random.uniform(1, 2, len(rows)), places), shape=(n, n))
    return large + bands(n) * (0.01 * np.sqrt(len(rows) / n))


def graded(n: int) -> Any:
    """The bands, with their rows scaled by 1, 1/2, 1/3 and so on, in a random order."""
    return sparse.diags_array(1 / np.random.default_rng(3).permutation(np.arange(1.0, n + 1))) @ bands(n)


def nearly_toeplitz(n: int) -> Any:
    return sparse.diags_array([0.3, -1.0, 4.0, 0.7], offsets=[-3, -1, 0, 2], shape=(n, n)) + bands(n) / 10


def with_rank_five(n: int) -> Any:
    """The bands, plus a term of rank five and of the same norm on 100 rows and columns."""
    random = np.random.default_rng(4)
    u, v = np.zeros((2, n, 5))
    for factor in u, v:
        factor[random.choice(n, 100, replace=False)] = random.standard_normal((100, 5))
    return bands(n) + sparse.csr_array(u) @ sparse.csr_array(v).T * (np.sqrt(n) / 75)


def members(family: str, a: Any) -> list[Any]:
    """Return the list of linear or finite: single diagonals of a, or a with one of them doubled."""
    if family not in ("linear:FILE", "finite:FILE"):
        return []
    diagonals = [sparse.diags_array(a.diagonal(k), offsets=k).tocsr() for k in range(-2, 3)]
    return diagonals if family == "linear:FILE" else [a + diagonal for diagonal in diagonals]


@dataclass(frozen=True)
class Case:
    """A family, and the operator on which it is timed."""

    family: str  # FILE stands for PATTERN or for members()
    matrix: Callable[[int], Any] | None = bands  # None for the cosine transform
    sizes: tuple[int, int, int] = (10**2, 10**4, 10**6)
    inverse: bool = False
    tol: float = 0
    pairs: tuple[int, int] = (0, 0)  # to fit, with A and with its transpose
    solve: bool = True

    @property
    def name(self) -> str:
        return self.family.partition(":")[0]


CASES = [
    Case("diagonal", pairs=(16, 0)),
    Case("banded:2", pairs=(24, 0)),
    Case("blockdiag:4", pairs=(24, 0)),
    Case("pattern:FILE", pairs=(24, 0)),
    Case("sparserows:2", lambda n: spikes(n, np.repeat(np.arange(n), 2)), (10**2, 10**3, 10**4), solve=False),
    Case("sparse:50", lambda n: spikes(n, np.arange(50) * n // 50)),
    Case("lowrank:10", graded, pairs=(20, 20)),
    Case("toeplitz", nearly_toeplitz, pairs=(8, 0)),
    Case("circulant", nearly_toeplitz, pairs=(8, 0)),
    Case("hankel", lambda n: nearly_toeplitz(n).tocsr()[::-1], pairs=(8, 0)),
    Case("hss", inverse=True, tol=1e-6, pairs=(40, 40)),
    Case("hodlr", inverse=True, tol=1e-6, pairs=(40, 40)),
    Case("butterfly", None, (10**2, 10**3, 10**4), tol=1e-4, solve=False),
    Case("diagonal+lowrank:5", with_rank_five, pairs=(24, 24)),
    Case("linear:FILE", pairs=(8, 0)),
    Case("finite:FILE", pairs=(8, 0)),
    Case("auto", tol=0.1, pairs=(16, 16)),
]
