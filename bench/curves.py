"""True error against products, for each kind of structure."""

from collections.abc import Callable, Iterable
from functools import partial
from math import isqrt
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

    def floor(self, blocks: Matrix, p: int) -> list[Point]:
        """Return p·K against the least error of rank K in the blocks, which lie p by p.

        Those ranks allow any matrix on K rows and K columns of each block, so no method learns them all from fewer.
        """
        errors = problems.tails(blocks) / self.scale
        return [(float(p * k), float(error)) for k, error in enumerate(errors) if 3e-9 < error < 0.1]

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


def butterfly(bench: Bench) -> Panel:
    n, family = bench.pick(1024, 512), "butterfly:4,leaf=2"
    c = Curves(bench, *problems.gallery("dct4", n))
    c.scale = problems.butterfly_bound(c.entries, 4, leaf=2)
    levels = c.budgets(family, [700, 850, 1000], method="levels")
    lines = c.ours(family, [300, 360, 450, 600, 800]) | {"published: level by level": levels}
    return Panel(f"butterfly:4 of dct4, n = {n}", lines, "lower bound")


def hss_to_tolerance(bench: Bench) -> Panel:
    n, recorded = bench.pick(4096, 512), peers.BUTTERFLYPACK["cauchy"]
    c = Curves(bench, *problems.gallery("cauchy", n))
    ranks = c.some([8, 12, 16, 20, 24, 28])
    lines = {
        "default: matprobe, given a tolerance": c.tolerances("hss", [1e-2, 1e-3, 1e-4, 1e-6, 1e-8]),
        "published: Levitt–Martinsson, given a rank": [
            c.learned(f"hss:{k}", method="levitt-martinsson", queries=6 * k, check=0) for k in ranks
        ],
        "peer: ButterflyPACK 4.1, tuned (recorded)": [(float(tuned), tol) for tol, (_, tuned) in recorded.items()],
        "second: ButterflyPACK 4.1, default (recorded)": [
            (float(default), tol) for tol, (default, _) in recorded.items()
        ],
        "floor": c.floor(c.entries[None, : n // 2, n // 2 :], 1),
    }
    return Panel(f"hss of cauchy, any rank, n = {n}", lines)


def butterfly_to_tolerance(bench: Bench) -> Panel:
    n = bench.pick(4096, 256)
    c = Curves(bench, *problems.gallery("dct4", n))
    c.seeds, p = 1, isqrt(n) // 2
    blocks = c.entries.reshape(p, n // p, p, n // p).swapaxes(1, 2).reshape(p * p, n // p, n // p)
    lines = {
        "default": c.tolerances("butterfly", [1e-2, 1e-3, 1e-6, 1e-8]),
        "published: level by level": c.tolerances("butterfly", [1e-3, 1e-6], method="levels"),
        "peer: ButterflyPACK 4.1, tuned (recorded)": [(float(m), tol) for tol, m in peers.BUTTERFLYPACK_DCT4.items()],
        "floor": c.floor(blocks, p),
    }
    return Panel(f"butterfly of dct4, any rank, n = {n}", lines)


def curves(bench: Bench) -> Results:
    makers = lowrank, diagonal, banded, sparse_rows, hodlr, hss, butterfly, hss_to_tolerance, butterfly_to_tolerance
    return Results(panels={make.__name__: make(bench) for make in makers})
