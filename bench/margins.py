"""How far inside its target each default stops, and how many products would have done."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np
from scipy import sparse

import matprobe
from benchmark import with_singular_values

from . import problems
from .harness import Bench, norm, trials
from .problems import Matrix
from .results import Results

EPS = 0.1


@dataclass(frozen=True)
class Problem:
    family: str
    name: str
    entries: Matrix
    least: float = 0  # the error of the best member, or 0 if the target is options["tol"]
    options: dict[str, Any] = field(default_factory=dict)


def _problems(n: int) -> Iterator[Problem]:
    random, i = np.random.default_rng(0), np.arange(n)
    spectrum = with_singular_values(1 / (i + 1.0))
    yield Problem("lowrank:20", "singular values 1/i", spectrum, problems.best_lowrank(spectrum, 20))

    cauchy, helix, ellipse = (problems.gallery(name, n)[0] for name in ("cauchy", "helix", "ellipse"))
    inverse = problems.gallery("tridiag-inverse,d=2.05", n)[0]
    yield Problem("diagonal", "tridiag-inverse, d = 2.05", inverse, problems.best_banded(inverse, 0))
    yield Problem("banded:2", "cauchy", cauchy, problems.best_banded(cauchy, 2))
    yield Problem("blockdiag:4", "helix", helix, norm(helix * (i[:, None] // 4 != i // 4)))

    rows = problems.shuffled_rows(n)
    yield Problem("sparserows:3", "entries ±1/j^1.5", rows, norm(rows - problems.largest_in_rows(rows, 3)))
    heavy = rows / (i[:, None] + 1)
    yield Problem("sparse:50", "the same, row i over i", heavy, float(np.linalg.norm(np.sort(abs(heavy), None)[:-50])))

    scaled = cauchy * random.uniform(0.5, 1.5, (n, 1))
    for family, lines in ("toeplitz", i[:, None] - i + n - 1), ("circulant", (i[:, None] - i) % n):
        yield Problem(family, "cauchy, rows scaled", scaled, problems.best_constant_on(scaled, lines))
    basis = [sparse.eye_array(n, k=k, format="csr") for k in range(-10, 11)]
    band = scaled * (abs(i[:, None] - i) <= 10)
    least = np.hypot(norm(scaled - band), problems.best_constant_on(band, i[:, None] - i + n - 1))
    yield Problem("linear", "the same, 21 diagonals", scaled, least, {"matrices": basis})

    spiked = spectrum + np.diag(random.uniform(0, 0.1, n))
    yield Problem("diagonal+lowrank:10", "singular values 1/i, plus a diagonal", spiked, problems.alternate(spiked, 10))
    yield Problem("hodlr:4", "helix", helix, problems.best_hodlr(helix, 4, leaf=16))
    yield Problem("hss:4", "helix", helix, problems.greedy_hss(helix, 4))
    yield Problem("lowrank", "singular values 1/i", spectrum, options={"tol": 0.2})
    yield Problem("hss", "ellipse", ellipse, options={"tol": 1e-6})
    yield Problem("butterfly", "dct4", problems.gallery("dct4", n)[0], options={"tol": 1e-3})


def _row(p: Problem, seeds: int) -> list[str]:
    tol = p.options.get("tol")
    scale = tol * norm(p.entries) if tol else p.least
    allowed = scale if tol else (1 + EPS) * scale
    runs = trials(p.entries, p.entries, p.family, seeds, **p.options, **({} if tol else {"eps": EPS}))

    def enough(budget: int) -> bool:
        try:
            capped = trials(p.entries, p.entries, p.family, seeds, queries=budget, check=0, **p.options)
        except matprobe.Error:  # too few for the method
            return False
        return max(run.error for run in capped) <= allowed

    spent, most = median(run.products for run in runs), max(run.products for run in runs)
    budgets = range(1, most + 1, 1 + most // 32)
    found = bisect_left(budgets, True, key=enough)
    least = budgets[found] if found < len(budgets) else 0
    errors = sorted(run.error / scale for run in runs)
    return [
        f"`{p.family}`",
        p.name,
        f"`--tol {tol:g}`" if tol else f"`--eps {EPS}`",
        f"{median(errors):.3f}, " + ("**{:.3f}**" if errors[-1] * scale > allowed else "{:.3f}").format(errors[-1]),
        f"{spent:g}",
        str(least) if least else f"over {budgets[-1]}",
        f"{spent / least:.1f}" if least else "",
    ]


def margins(bench: Bench) -> Results:
    chosen = list(_problems(bench.pick(512, 64)))
    out = Results()
    header = ["family", "matrix", "target", "achieved: median, worst", "products", "least budget", "products / least"]
    out.table("margins", header, [_row(p, bench.pick(5, 1)) for p in bench.pick(chosen, chosen[1::11])])
    return out
