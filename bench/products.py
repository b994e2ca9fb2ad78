"""The targets for products."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median, median_high

import numpy as np
from numpy.typing import ArrayLike
from scipy.io import mmread

from . import peers
from .harness import Bench, Trial, norm, trials
from .problems import best_banded, best_hodlr, best_lowrank, gallery, greedy_hss
from .results import Results

SYMMETRIC_SHARE = 0.65  # of a target for a tolerance, when the operator is declared symmetric


def products(runs: list[Trial]) -> int:
    return median_high(run.products for run in runs)


def score(out: Results, job: str, runs: list[Trial], allowed_error: float, target: int) -> str:
    """Write the median products, how many seeds were accurate enough, and how many of those were within the target."""
    accurate = [run for run in runs if run.error <= allowed_error]
    within = sum(run.products <= target for run in accurate)
    figure = f"{products(runs)} ({len(accurate)}, {within})"
    return out.judge(f"{job}, {target} products", 2 * within > len(runs), figure)


def declarations(name: str) -> dict[str, bool]:
    """Return the ways to pose a problem, by label: whether it is declared symmetric."""
    return {name: False} | ({} if name == "cauchy" else {f"{name}, symmetric": True})


def tolerance(bench: Bench) -> Results:
    targets = {"ellipse": (115, 195), "cauchy": (100, 130), "helix": (225, 435), "schur": (70, 88)}
    out, rows, seeds = Results(), [], bench.pick(5, 1)
    for name, limits in targets.items():
        a, operator = gallery(name, bench.pick(4096, 256))
        for label, symmetric in declarations(name).items():
            for (tol, peer), limit in zip(peers.BUTTERFLYPACK[name].items(), limits, strict=True):
                target = int(limit * SYMMETRIC_SHARE) if symmetric else limit
                row = [label, f"{tol:.0e}", str(target)]
                for family in "hss", "hodlr":
                    runs = trials(a, operator, family, seeds, tol=tol, symmetric=symmetric)
                    row.append(score(out, f"`{family}` of {label} to {tol:.0e}", runs, tol * norm(a), target))
                rows.append(row + (["", ""] if symmetric else [str(count) for count in peer]))
    out.table("tolerance", ["problem", "tolerance", "target", "`hss`", "`hodlr`", "ButterflyPACK", "tuned"], rows)
    return out


def near_best(bench: Bench) -> Results:
    targets = {"ellipse": 85, "cauchy": 88, "helix": 140, "schur": 75}
    out, rows = Results(), []
    for name, target in targets.items():
        a, operator = gallery(name, bench.pick(1024, 256))
        best = {"hodlr:4": best_hodlr(a, 4, leaf=16), "hss:4": greedy_hss(a, 4)}
        for label, symmetric in declarations(name).items():
            row = [label, str(target)]
            for family, least in best.items():
                runs = trials(a, operator, family, bench.pick(9, 1), eps=0.1, symmetric=symmetric)
                row.append(score(out, f"`{family}` of {label}", runs, 1.1 * least, target))
                row.append(f"{max(run.error for run in runs) / least:.3f}")
            rows.append(row + (["", ""] if symmetric else [str(figure) for figure in peers.HODLR_PAPER[name]]))
    header = ["problem", "target", "`hodlr:4`", "worst ratio", "`hss:4`", "worst ratio"]
    out.table("near_best", [*header, "paper: products for ratio 2", "paper: best ratio"], rows)
    return out


def butterfly(bench: Bench) -> Results:
    out, rows = Results(), []
    a, operator = gallery("dct4", bench.pick(4096, 256))
    for tol, target in {1e-3: 1170, 1e-6: 1420}.items():
        runs = trials(a, operator, "butterfly", bench.pick(5, 1), tol=tol)
        ours = score(out, f"`butterfly` of dct4 to {tol:.0e}", runs, tol * norm(a), target)
        rows.append([f"{tol:.0e}", str(target), ours, str(peers.BUTTERFLYPACK_DCT4[tol])])
    out.table("butterfly", ["tolerance", "target", "`butterfly`", "ButterflyPACK, tuned"], rows)
    return out


def banded(bench: Bench) -> Results:
    budgets = {"tridiag-inverse,d=4": 15, "tridiag-inverse,d=2.05": 30, "schur": 30, "cauchy": 60, "helix": 100}
    out, rows, seeds = Results(), [], bench.pick(9, 1)
    for name, budget in budgets.items():
        a, operator = gallery(name, bench.pick(1000, 300))
        least = best_banded(a, 2)
        ours, published = (
            [run.error / least for run in trials(a, operator, "banded:2", seeds, queries=budget, check=0, method=m)]
            for m in ("colouring", "gaussian")
        )
        target = f"`banded:2` of {name}, ratio 1.01 from {budget} products"
        ratio = out.judge(target, median(ours) <= 1.01, f"{median(ours):.4f}")
        rows.append([name, str(budget), ratio, str(sum(r <= 1.01 for r in ours)), f"{median(published):.4f}"])
    out.table("banded", ["problem", "products", "ratio", "seeds within 1.01", "`--method gaussian`"], rows)
    return out


def lowrank(bench: Bench) -> Results:
    out, rows, value_rows, gains = Results(), [], [], []
    if not (data := os.environ.get("MATPROBE_TESTDATA")):
        out.text["lowrank"] = "Skipped: `MATPROBE_TESTDATA` did not name a folder with the matrices in `real/`."
        out.text["values"] = "Skipped too."
        return out
    inverted = {"1138_bus": True, "gr_30_30": True, "olm1000": True, "lp_e226": False}
    for name in bench.pick(list(inverted), ["lp_e226"]):
        path, inverse = Path(data, "real", f"{name}.mtx"), inverted[name]
        stored = mmread(path, spmatrix=False).toarray()
        a = np.asarray(np.linalg.inv(stored) if inverse else stored, dtype=float)
        symmetric, least, seeds = np.array_equal(stored, stored.T), best_lowrank(a, 20), bench.pick(5, 1)
        ours = trials(a, path, "lowrank:20", seeds, eps=0.1, inverse=inverse, symmetric=symmetric)
        solvers = [peers.propack, peers.arpack] if symmetric else [peers.propack]
        defaults = [products([solver(a, 20, seed) for seed in range(seeds)]) for solver in solvers]
        loose = min(loosened(partial(solver, a, 20), seeds, lambda run: run.error, 1.1 * least) for solver in solvers)
        label, off = f"inverse of {name}" if inverse else name, partial(value_error, np.linalg.svdvals(a)[:20])
        plain = trials(a, path, "lowrank:20", seeds, inverse=inverse, symmetric=symmetric)
        peer = min(loosened(partial(solver, a, 20), seeds, off, 0.01) for solver in solvers)
        count = out.judge(
            f"20 values of {label}, {peer + 8} products", products(plain) <= peer + 8, str(products(plain))
        )
        value_rows.append([label, count, f"{max(map(off, plain)):.2%}", str(peer)])
        gains.append(min(defaults) / products(ours))
        rows.append(
            [
                label,
                f"{products(ours)} ({sum(run.error <= 1.1 * least for run in ours)})",
                f"{max(run.error for run in ours) / least:.3f}",
                str(defaults[0]),
                str(defaults[1]) if symmetric else "",
                str(loose),
                describe(peers.scikit_learn(a, 20, 0), least),
            ]
        )
    header = ["matrix", "`lowrank:20`", "worst ratio", "`svds`", "`eigsh`", "either, loosened"]
    out.table("lowrank", [*header, "`randomized_svd`"], rows)
    out.table("values", ["matrix", "`lowrank:20`", "worst value", "`svds` or `eigsh`, loosened"], value_rows)
    gain = geometric_mean(gains)
    figure = out.judge("`lowrank:20`, 2 times fewer products than SciPy", gain >= 2, f"{gain:.2f}")
    out.text["lowrank"] += f"\n\nSciPy's better default takes {figure} times our products, as a geometric mean."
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


def describe(run: Trial, least: float) -> str:
    return f"{run.products} (ratio {run.error / least:.3f})"
