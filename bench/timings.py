"""The tables of the scaling sections: each time beside its floor and its fastest peer."""

from typing import Any

from .floors import Rates, Shape, floors
from .results import bold, digits, duration, line, memory, table

OPERATIONS = "learn", "fit", "apply", "solve", "save", "load"
REPEATS = "AVX2", "command", "Python"  # of what Go has done already


def fastest_peer(run: Any, operation: str) -> tuple[float, str] | None:
    return min(((seconds, name) for name, seconds in run["peers"][operation].items()), default=None)


def summary(family: str, run: Any) -> str:
    """Return the page's line for a run, as scaling.Lifecycle records it: our times, and the peers' over them."""
    cells = dict.fromkeys(OPERATIONS[:4], "")
    for operation in cells.keys() & run["seconds"].keys():
        ours, peer = run["seconds"][operation]["Go"], fastest_peer(run, operation)
        cells[operation] = duration(ours) + (f" ({bold(digits(peer[0] / ours), peer[0] < ours)})" if peer else "")
    return line([f"`{family}`", f"{run['n']:,}", *cells.values(), memory(run["peak"]["learn"])])


def details(runs: list[Any], rates: Rates) -> str:
    """Return every time of every run. Only the command's and Python's times to learn hold the products."""
    rows = []
    for operation in OPERATIONS:
        for run in (run for run in runs if operation in run["seconds"]):
            times, peer = run["seconds"][operation], fastest_peer(run, operation)
            shape = Shape(run["report"]["family"], run["n"], *run["shape"])
            floor = floors(rates, shape, run["report"], run["pairs"]).get(operation) or times.get("floor")
            rows.append(
                [
                    operation,
                    f"{run['n']:,}",
                    duration(times["Go"]),
                    digits(times["Go"] / floor) if floor else "",
                    f"{duration(peer[0])}, {peer[1]}" if peer else "",
                    *(duration(times[way]) if way in times else "" for way in (*REPEATS, "one thread")),
                    memory(run["peak"][operation]) if operation in run["peak"] else "",
                ]
            )
    return table(["operation", "n", "Go", "over floor", "fastest peer", *REPEATS, "one thread", "memory"], rows)
