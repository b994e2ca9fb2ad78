"""Run sections of the benchmarks, and assemble the page from the last results of each."""

import argparse
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

import matprobe

from . import curves, margins, page, products, scaling, speed
from .cases import CASES
from .harness import PATIENCE, ROOT, Bench
from .results import Results, noting

SECTIONS: dict[str, Callable[[Bench], Results]] = {
    "tolerance": products.tolerance,
    "near-best": products.near_best,
    "butterfly": products.butterfly,
    "banded": products.banded,
    "lowrank": products.lowrank,
    "curves": curves.curves,
    "margins": margins.margins,
    "own-time": speed.own_time,
    "kernels": speed.kernels,
    "readers": speed.readers,
    "overheads": speed.overheads,
    "workers": speed.workers,
    "rates": scaling.rates,
} | {f"scaling:{case.name}": partial(scaling.scaling, case) for case in CASES}
GROUPS = {"scaling": ["rates", *(name for name in SECTIONS if name.startswith("scaling:"))]}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    choices = f"{', '.join(SECTIONS)}, or scaling for rates and all that follow it"
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{choices}; by default all")
    parser.add_argument("--page", action="store_true", help="run no section, and only assemble the page")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="keep the results, page and figures in FOLDER")
    parser.add_argument("--quick", action="store_true", help="tiny sizes and one seed, to try it out; needs --out")
    patience = "in scaling, the longest call that is repeated with AVX2, the command and Python (default %(default)s)"
    parser.add_argument("--patience", type=float, default=PATIENCE, metavar="SECONDS", help=patience)
    args = parser.parse_args()
    names = [name for given in args.sections for name in GROUPS.get(given, [given])] or list(SECTIONS)
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}: choose from {choices}")
    if args.quick and not args.out:
        parser.error("--quick needs --out, so that it does not replace the real results")

    record = page.Record((args.out or ROOT / "bench") / "results.json")
    if "rates" not in [*names, *record.sections] and set(names) & set(GROUPS["scaling"]):
        names.insert(0, "rates")
    failed = [] if args.page else run(names, record, args.quick, args.patience)
    page.write(record, list(SECTIONS), args.out or ROOT / "docs")
    sys.exit("\n".join(failed) or None)


def run(names: list[str], record: page.Record, quick: bool, patience: float) -> list[str]:
    """Record each section as it ends, and return what failed."""
    warnings.simplefilter("ignore", matprobe.TargetNotMetWarning)  # a run is judged by its true error
    failed = []
    with tempfile.TemporaryDirectory(prefix="matprobe-bench-") as scratch, threadpool_limits(1 if quick else None):
        bench = Bench(Path(scratch), quick, patience)
        bench.build()
        machine = page.describe_machine(quick)
        for name in names:
            start, results = time.perf_counter(), Results()
            with noting(results.failed, "the whole section"):
                results = SECTIONS[name](bench)
            record.keep(name, results, machine)
            failed += [f"{name} failed: {why}" for why in results.failed]
            heading = f"## {name} ({time.perf_counter() - start:.0f} s)"
            print(heading, *results.text.values(), *results.failed, "", sep="\n\n", flush=True)
    return failed


if __name__ == "__main__":
    main()
