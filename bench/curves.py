"""True error against products, for each kind of structure."""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import scipy.sparse

from benchmark import with_singular_values

from . import peers, problems
from .harness import Bench, Trial, norm, trials
from .problems import Matrix
from .results import Panel, Point, Results


class Curves:
    """Draws lines for one matrix. Each point is a median over seeds."""

    def __init__(self, bench: Bench, entries: Matrix, operator: Any = None) -> None:
        self.bench, self.entries = bench, entries
        self.operator = entries if operator is None else operator
        self.scale = norm(entries)  # what errors are divided by
        self.seeds = bench.pick(3, 1)

    def point(self, runs: list[Trial]) -> Point:
        return median(run.products for run in runs), median(run.error for run in runs) / self.scale

    def learned(self, family: str, **options: Any) -> Point:
        return self.point(trials(self.entries, self.operator, family, self.seeds, **options))

    def budgets(self, family: str, budgets: list[int], **options: Any) -> list[Point]:
        return [self.learned(family, queries=m, check=0, **options) for m in self.some(budgets)]

    def tolerances(self, family: str, tolerances: list[float], **options: Any) -> list[Point]:
        return [self.learned(family, tol=tol, **options) for tol in self.some(tolerances)]

    def peer(self, solver: Callable[[int, Any], Trial], settings: list[Any]) -> list[Point]:
        return [self.point([solver(seed, setting) for seed in range(self.seeds)]) for setting in self.some(settings)]

    def some(self, settings: list[Any]) -> Iterable[Any]:
        return self.bench.pick(settings, settings[:1])

    def ours(self, family: str, budgets: list[int]) -> dict[str, list[Point]]:
        return {
            "default": self.budgets(family, budgets),
            "stop: default, at eps 0.1": [self.learned(family, eps=0.1)],
        }


def lowrank(bench: Bench) -> Panel:
    n = bench.pick(1000, 200)
    c = Curves(bench, with_singular_values(1 / np.arange(1.0, n + 1)))
    c.scale = problems.best_lowrank(c.entries, 20)
    lines = c.ours("lowrank:20", [40, 48, 56, 64, 80, 120, 240]) | {
        "published: randomized SVD": c.budgets("lowrank:20", [60, 120, 180, 240], method="rsvd"),
        "other: block Krylov": c.budgets("lowrank:20", [120, 180, 240, 360], method="krylov"),
        "peer: svds, tolerance 1 to 0": c.peer(partial(peers.propack, c.entries, 20), [1, 0.1, 1e-3, 0]),
        "second: randomized_svd, 0 to 7 steps": c.peer(partial(peers.scikit_learn, c.entries, 20), [0, 1, 3, 7]),
    }
    return Panel(f"lowrank:20, singular values 1/i, n = {n}", lines, "best member")


def band(bench: Bench, half_width: int, problem: str, method: str, budgets: list[int]) -> Panel:
    n, family = bench.pick(1000, 200), f"banded:{half_width}" if half_width else "diagonal"
    c = Curves(bench, *problems.gallery(problem, n))
    c.scale = problems.best_banded(c.entries, half_width)
    lines = c.ours(family, budgets) | {
        f"published: {method.capitalize()}": c.budgets(family, budgets, method=method),
        "peer: the same in NumPy": c.peer(partial(peers.numpy_banded, c.entries, half_width), budgets),
    }
    return Panel(f"{family} of {problem}, n = {n}", lines, "best member")


def diagonal(bench: Bench) -> Panel:
    return band(bench, 0, "tridiag-inverse,d=2.05", "hutchinson", [2, 4, 8, 16, 32])


def banded(bench: Bench) -> Panel:
    return band(bench, 2, "cauchy", "gaussian", [10, 15, 30, 60, 100, 255])


def sparse_rows(bench: Bench) -> Panel:
    n, budgets = bench.pick(1000, 200), [20, 30, 45, 70, 120, 200]
    c = Curves(bench, problems.shuffled_rows(n))
    best = problems.largest_in_rows(c.entries, 3)
    c.scale = norm(c.entries - best)
    told = c.budgets("pattern", [8, 12, *budgets], method="gaussian", pattern=scipy.sparse.csr_array(best))
    lines = c.ours("sparserows:3", budgets) | {
        "published: Gaussian, given the places": told,
        "peer: orthogonal_mp": c.peer(partial(peers.orthogonal_mp, c.entries, 3), budgets[:4]),
    }
    return Panel(f"sparserows:3, entries ±1/j^1.5 shuffled, n = {n}", lines, "best member")


def hodlr(bench: Bench) -> Panel:
    n = bench.pick(1024, 512)
    c = Curves(bench, *problems.gallery("cauchy", n))
    c.scale = problems.best_hodlr(c.entries, 4, leaf=16)
    for_two, within_n = peers.HODLR_PAPER["cauchy"]
    lines = c.ours("hodlr:4", [48, 60, 72, 96, 140]) | {
        "published: peeling": c.budgets("hodlr:4", [160, 240, 400, 600, 1000], method="peeling"),
        "other: Nyström peeling": c.budgets("hodlr:4", [400, 600, 800, 1000], method="nystrom"),
        "peer: the paper's code (recorded)": [(float(for_two), 2.0), (1024.0, within_n)],
    }
    return Panel(f"hodlr:4 of cauchy, n = {n}", lines, "best member")


def hss(bench: Bench) -> Panel:
    n, budgets = bench.pick(1024, 256), [36, 48, 60, 84, 140]
    c = Curves(bench, *problems.gallery("cauchy", n))
    c.scale = problems.greedy_hss(c.entries, 4)
    lines = c.ours("hss:4", budgets) | {
        "published: Levitt–Martinsson": c.budgets("hss:4", budgets, method="levitt-martinsson"),
        "other: fresh sketches": c.budgets("hss:4", [600, 800, 1000], method="fresh"),
        "peer: L–M in NumPy, at rank 4": c.peer(partial(peers.numpy_hss, c.entries, 4), budgets),
    }
    return Panel(f"hss:4 of cauchy, n = {n}", lines, "greedy truncation")


def curves(bench: Bench) -> Results:
    makers = lowrank, diagonal, banded, sparse_rows, hodlr, hss
    return Results(panels={make.__name__: make(bench) for make in makers})
