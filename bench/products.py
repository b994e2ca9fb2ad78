"""The products that each family needs for a true error, beside its peers'. Counts do not depend on the machine."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from math import isqrt
from pathlib import Path
from statistics import geometric_mean, median, median_high
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.io import mmread

from . import peers
from .curves import Curves
from .harness import Bench, Trial, norm, trials
from .problems import Matrix, best_banded, best_hodlr, best_lowrank, gallery
from .results import Panel, Results, line, power


def products(runs: list[Trial]) -> int:
    return median_high(run.products for run in runs)


def score(out: Results, job: str, runs: list[Trial], allowed_error: float, target: float = np.inf) -> str:
    """Write the median products, and how many seeds were not accurate enough."""
    wrong = sum(not run.error <= allowed_error for run in runs)
    figure = str(products(runs)) + f" ({wrong} missed)" * bool(wrong)
    return out.judge(f"{job}, {target} products", not wrong and products(runs) <= target, figure)


def recorded(peer: dict[str, dict[float, int]], name: str, tolerances: Iterable[float]) -> str:
    return " / ".join(str(peer[name].get(tol, "not reached")) for tol in tolerances) if name in peer else ""


def to_tolerances(
    out: Results, seeds: int, problem: tuple[Matrix, str], family: str, targets: Mapping[float, float], **options: Any
) -> tuple[str, list[list[Trial]]]:
    """Return the cell of a family at each tolerance, and the runs behind it."""
    a, operator = problem
    runs = [trials(a, operator, family, seeds, tol=tol, **options) for tol in targets]
    figures = [
        score(out, f"{family} of {operator} to {tol:g}", its_runs, tol * norm(a), target)
        for (tol, target), its_runs in zip(targets.items(), runs, strict=True)
    ]
    return " / ".join(figures), runs


def space(bench: Bench) -> Results:
    targets = {
        "green2d": {1e-3: 62, 1e-6: 110},
        "log2d": {1e-3: 60, 1e-6: 110},
        "sphere": {1e-3: 112, 1e-6: 280},
        "green3d": {1e-2: 165, 1e-3: 250},
        "matern2d": {1e-3: 72, 1e-6: 172},
        "advect2d": {1e-3: 160, 1e-6: 255},
    }
    out, rows = Results(), []
    for name, limits in targets.items():
        problem = gallery(name, bench.pick(4096, 216 if name == "green3d" else 256))
        cell, runs = to_tolerances(out, bench.pick(3, 1), problem, "multiscale", limits, symmetric=name != "advect2d")
        theirs = [recorded(peer, name, limits) for peer in (peers.BUTTERFLYPACK, peers.SCHAFER_OWHADI)]
        rows.append([f"`{name}`", " / ".join(map(power, limits)), cell, *theirs])
        if name == "green2d":
            out.panels[name] = headline(bench, problem, runs)
            job = "Green's function on a 64×64 grid, to 10⁻³ / 10⁻⁶"
            out.text["readme"] = line([job, cell, f"Schäfer–Owhadi: {theirs[1]}; ButterflyPACK: {theirs[0]}"])
    out.table("space", ["problem", "tolerances", "`multiscale`", "ButterflyPACK", "Schäfer–Owhadi"], rows)
    return out


def headline(bench: Bench, problem: tuple[Matrix, str], measured: list[list[Trial]]) -> Panel:
    """Return the picture of the README: the table's runs on green2d, with those of more tolerances."""
    curves = Curves(bench, *problem)
    more = curves.tolerances("multiscale", [1e-2, 1e-4, 1e-8], symmetric=True)
    lines = {"default: matprobe multiscale, stopping by itself": sorted([*map(curves.point, measured), *more])}
    for label, peer in (
        ("peer: ButterflyPACK 4.1", peers.BUTTERFLYPACK),
        ("second: Schäfer–Owhadi", peers.SCHAFER_OWHADI),
    ):
        lines[f"{label}, tuned (recorded)"] = [(float(count), tol) for tol, count in peer["green2d"].items()]
    side = isqrt(len(problem[0]))
    return Panel(f"Learning the Green's function of the Laplacian on a {side}×{side} grid", lines)


def tolerance(bench: Bench) -> Results:
    targets = {
        "ellipse": {1e-3: 60, 1e-6: 95},
        "cauchy": {1e-3: 58, 1e-6: 85},
        "helix": {1e-3: 155, 1e-6: 325},
        "schur": {1e-3: 48, 1e-6: 62},
        "dct4": {1e-3: 1170, 1e-6: 1420},
    }
    jobs = {"cauchy": "HSS of a 4096×4096 Cauchy matrix", "dct4": "butterfly of a 4096×4096 cosine transform"}
    out, rows, shown = Results(), [], []
    for name, limits in targets.items():
        problem = gallery(name, bench.pick(4096, 256))
        families = ["butterfly"] if name == "dct4" else ["hss", "hodlr"]
        cells = {family: to_tolerances(out, bench.pick(5, 1), problem, family, limits)[0] for family in families}
        theirs = recorded(peers.BUTTERFLYPACK, name, limits)
        rows.append([f"`{name}`", ", ".join(f"`{family}` {cell}" for family, cell in cells.items()), theirs])
        if name in jobs:
            shown.append(line([f"{jobs[name]}, to 10⁻³ / 10⁻⁶", cells[families[0]], f"ButterflyPACK: {theirs}"]))
    out.text["readme"] = "\n".join(shown)
    out.table("tolerance", ["problem", "matprobe", "ButterflyPACK"], rows)
    return out


def complex_operators(bench: Bench) -> Results:
    jobs = {
        "helmholtz": (["multiscale", "hss"], {1e-3: 165, 1e-6: 215}),
        "cauchy-star": (["multiscale", "hss"], {1e-3: 70, 1e-6: 150}),
        "scatter2d": (["multiscale"], {1e-3: 185, 1e-6: 250}),
        "dft": (["butterfly"], {1e-3: 950, 1e-6: 1200}),
    }
    out, rows = Results(), []
    for name, (families, limits) in jobs.items():
        problem = gallery(name, bench.pick(4096, 64))
        cells = (f"`{f}` {to_tolerances(out, bench.pick(3, 1), problem, f, limits)[0]}" for f in families)
        rows.append([f"`{name}`", ", ".join(cells), recorded(peers.BUTTERFLYPACK, name, limits)])
    out.table("complex", ["problem", "matprobe", "ButterflyPACK"], rows)
    return out


def near_best(bench: Bench) -> Results:
    targets = {"ellipse": 85, "cauchy": 88, "helix": 140, "schur": 75}
    out, rows = Results(), []
    for name, target in targets.items():
        a, operator = gallery(name, bench.pick(1024, 256))
        least = best_hodlr(a, 4, leaf=16)
        runs = trials(a, operator, "hodlr:4", bench.pick(9, 1), eps=0.1)
        ours = score(out, f"hodlr:4 of {name}", runs, 1.1 * least, target)
        worst = max(run.error for run in runs) / least
        rows.append([f"`{name}`", ours, f"{worst:.3f}", *map(str, peers.HODLR_PAPER[name])])
    header = ["problem", "`hodlr:4`", "worst ratio", "paper: products for ratio 2", "paper: best ratio"]
    out.table("near_best", header, rows)
    return out


def banded(bench: Bench) -> Results:
    budgets = {"tridiag-inverse,d=4": 15, "tridiag-inverse,d=2.05": 30, "schur": 30, "cauchy": 60, "helix": 100}
    out, rows, seeds = Results(), [], bench.pick(9, 1)
    for name, budget in budgets.items():
        a, operator = gallery(name, bench.pick(1000, 300))
        least = best_banded(a, 2)
        ours, published = (
            [run.error / least for run in trials(a, operator, "banded:2", seeds, queries=budget, check=0, method=m)]
            for m in (None, "gaussian")
        )
        target = f"`banded:2` of {name}, ratio 1.01 from {budget} products"
        ratio = out.judge(target, median(ours) <= 1.01, f"{median(ours):.4f}")
        rows.append([f"`{name}`", str(budget), ratio, f"{median(published):.4f}"])
    out.table("banded", ["problem", "products", "ratio of the default", "ratio of `--method gaussian`"], rows)
    return out


def lowrank(bench: Bench) -> Results:
    out, rows, gains = Results(), [], []
    if not (data := os.environ.get("MATPROBE_TESTDATA")):
        out.details.append("Skipped: MATPROBE_TESTDATA does not name a folder with the matrices in real/.")
        return out
    inverted = {"1138_bus": True, "gr_30_30": True, "olm1000": True, "lp_e226": False}
    for name in bench.pick(list(inverted), ["lp_e226"]):
        path, inverse = Path(data, "real", f"{name}.mtx"), inverted[name]
        stored = mmread(path, spmatrix=False).toarray()
        a = np.asarray(np.linalg.inv(stored) if inverse else stored, dtype=float)
        symmetric, least, seeds = np.array_equal(stored, stored.T), best_lowrank(a, 20), bench.pick(5, 1)
        ours = trials(a, path, "lowrank:20", seeds, eps=0.1, inverse=inverse, symmetric=symmetric)
        solvers = [peers.propack, peers.arpack] if symmetric else [peers.propack]
        default = min(products([solver(a, 20, seed) for seed in range(seeds)]) for solver in solvers)
        loose = min(loosened(partial(solver, a, 20), seeds, lambda run: run.error, 1.1 * least) for solver in solvers)
        label, off = f"inverse of {name}" if inverse else name, partial(value_error, np.linalg.svdvals(a)[:20])
        plain = trials(a, path, "lowrank:20", seeds, inverse=inverse, symmetric=symmetric)
        peer = min(loosened(partial(solver, a, 20), seeds, off, 0.01) for solver in solvers)
        valued = [Trial(run.products, off(run)) for run in plain]
        near, values = score(out, label, ours, 1.1 * least), score(out, f"20 values of {label}", valued, 0.01, peer + 8)
        gains.append(default / products(ours))
        rows.append([label, str(default), near, str(loose), values, str(peer)])
    header = ["matrix", "SciPy's default", "ratio 1.1: `--eps 0.1`", "SciPy, loosened"]
    out.table("lowrank", [*header, "values to 1%: no target", "SciPy, loosened"], rows)
    ours_cell, theirs_cell = (", ".join(row[k] for row in rows) for k in (2, 1))
    job = "rank 20 within 1.1 of the best, on four real matrices"
    out.text["readme"] = line([job, ours_cell, f"SciPy's better default: {theirs_cell}"])
    gain = geometric_mean(gains)
    out.judge("lowrank:20, half the products of SciPy's default", gain >= 2, f"1/{gain:.2f}")
    return out


def value_error(true: ArrayLike, run: Trial) -> float:
    """Return the largest relative error of a value."""
    return float(np.max(np.abs(np.divide(run.values, true) - 1)))


def loosened(solver: Callable[[int, float], Trial], seeds: int, error: Callable[[Trial], float], allowed: float) -> int:
    """Return the products of a peer at the loosest tolerance at which most seeds are accurate enough."""
    for tol in reversed(peers.LOOSE_TOLERANCES):
        runs = [solver(seed, tol) for seed in range(seeds)]
        if median(map(error, runs)) <= allowed:
            break
    return products(runs)
