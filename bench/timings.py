"""The tables of the scaling sections: each time beside its floor and its peer, with a reason where it falls short."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass
from math import log10
from pathlib import Path
from typing import Any

from .floors import Rates, Shape, floors
from .results import bold, digits, duration, memory, table

OPERATIONS = "learn", "fit", "apply", "solve", "save", "load"
MOST_OVER_FLOOR, MOST_GROWTH, LEAST_SPEED_UP = 5, 15, 1.6
SMALL, BRIEF = 1000, 2e-3  # below this order, fixed costs are the reason for a time below so many seconds
FIXED_COSTS = "Fixed costs."
FLOOR_GROWS = (
    "The floor itself grows more than ten times, because the data leave the cache or the method's work grows faster "
    "than n. The time grows less than 1.5 times as fast as the floor."
)
UNEXPLAINED = "**Unexplained.**"


@dataclass(frozen=True)
class Cell:
    """One operation of one family at one size."""

    family: str
    operation: str
    run: Any  # as scaling.Lifecycle records it
    floor: float
    before: "Cell | None" = None  # the middle size, if this is the largest

    @property
    def times(self) -> dict[str, float]:
        return dict(self.run["seconds"][self.operation])

    @property
    def seconds(self) -> float:
        return self.times["Go"]

    @property
    def peak(self) -> float:
        return float(self.run["peak"].get(self.operation, 0))

    @property
    def peer(self) -> tuple[float, str] | None:
        return min(((seconds, name) for name, seconds in self.run["peers"][self.operation].items()), default=None)

    def growth(self, of: str = "seconds") -> float:
        """Return the factor for ten times the size, or 0 if there is none."""
        if not self.before or not getattr(self.before, of):
            return 0
        decades = log10(self.run["n"] / self.before.run["n"])
        return float((getattr(self, of) / getattr(self.before, of)) ** (1 / decades))

    def loses(self, way: str) -> bool:
        """Tell whether a way of calling is slower than the peer. Only Python's time to learn holds the products."""
        products = self.run["products"] if (way, self.operation) == ("Python", "learn") else 0
        return bool(self.peer and way in self.times and self.times[way] - products > self.peer[0])

    def marks(self) -> list[str]:
        found = {
            "floor": self.seconds > MOST_OVER_FLOOR * self.floor,
            "peer": self.loses("Go"),
            "growth": max(self.growth(), self.growth("peak")) > MOST_GROWTH,
        }
        return [mark for mark, holds in found.items() if holds]

    def reason(self, mark: str, reasons: dict[str, Any]) -> str:
        if self.run["n"] < SMALL and self.seconds < BRIEF:
            return FIXED_COSTS
        for entry in reasons.get(self.operation, []):
            if self.family in entry["families"] and mark in entry["marks"]:
                return " ".join(entry["why"].split())
        if mark == "growth" and max(self.growth(), self.growth("peak")) <= MOST_GROWTH / 10 * self.growth("floor"):
            return FLOOR_GROWS
        return UNEXPLAINED


def read_reasons() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("reasons.toml").read_text("utf-8"))


def cells(family: str, runs: list[Any], rates: Rates) -> list[Cell]:
    made: list[Cell] = []
    for i, run in enumerate(runs):
        least = floors(rates, Shape(run["report"]["family"], run["n"], *run["shape"]), run["report"], run["pairs"])
        for operation, times in run["seconds"].items():
            before = next((c for c in made if c.operation == operation and c.run is runs[1]), None) if i == 2 else None
            if floor := least.get(operation) or times.get("floor"):
                made.append(Cell(family, operation, run, floor, before))
    return made


def fill(runs: dict[str, list[Any]], measured: Any) -> tuple[dict[str, str], list[str]]:
    """Return the text for the places in both pages, and the targets that were missed."""
    rates, reasons = Rates(**measured), read_reasons()
    every = [cell for family, its_runs in runs.items() for cell in cells(family, its_runs, rates)]
    largest = {family: [c for c in every if c.run is its_runs[-1]] for family, its_runs in runs.items() if its_runs}
    copies = ", ".join(f"{digits(rate / 1e9)} GB/s from {size / 2**20:.0f} MiB" for size, rate in rates.copy)
    text = {
        "rates": f"{digits(rates.flops / 1e9)} Gflop/s, drew {digits(rates.draws / 1e6)} million Gaussian numbers a "
        f"second, and copied {copies}",
        "largest": _largest(largest),
        "against_peers": _against_peers(largest),
        "tally": _tally(every, reasons),
    }
    for operation in OPERATIONS:
        chosen = [cell for cell in every if cell.operation == operation]
        text[operation] = _details(operation, chosen) + "\n\n" + _reasons(chosen, reasons)
    serial = [f"`{c.family}` {gain:.2f}" for c in every if 0 < (gain := _speed_up(c)) < LEAST_SPEED_UP]
    missed = [f"The largest `learn`, {LEAST_SPEED_UP} times one thread. Measured: {', '.join(serial)}."]
    return text, missed if serial else []


def _speed_up(cell: Cell) -> float:
    return cell.times.get("one thread", 0) / cell.times.get("two threads", cell.seconds)


def _by_operation(row: list[Cell], texts: list[str]) -> list[str]:
    found = {cell.operation: text for cell, text in zip(row, texts, strict=True)}
    return [found.get(operation, "") for operation in OPERATIONS]


def _largest(largest: dict[str, list[Cell]]) -> str:
    rows = []
    for family, row in largest.items():
        times = [bold(f"{duration(c.seconds)} ({digits(c.seconds / c.floor)}×)", c.marks()) for c in row]
        rows.append([f"`{family}`", f"{row[0].run['n']:,}", *_by_operation(row, times)])
    return table(["family", "n", *OPERATIONS], rows)


def _against_peers(largest: dict[str, list[Cell]]) -> str:
    rows = []
    for family, row in largest.items():
        gains = [bold(digits(c.peer[0] / c.seconds), c.loses("Go")) if c.peer else "" for c in row]
        threads = bold(f"{gain:.2f}", gain < LEAST_SPEED_UP) if (gain := _speed_up(row[0])) else ""
        rows.append([f"`{family}`", *_by_operation(row, gains), threads, memory(row[0].peak)])
    return table(["family", *OPERATIONS, "learn: two threads", "learn: memory"], rows)


def _tally(every: list[Cell], reasons: dict[str, Any]) -> str:
    rows = []
    for label, small in (f"below {SMALL:,}", True), ("larger", False):
        group = [cell for cell in every if (cell.run["n"] < SMALL) == small]
        raced = [cell for cell in group if cell.peer]
        counts = [
            f"{sum('floor' in c.marks() for c in group)} of {len(group)}",
            f"{sum(c.loses('Go') for c in raced)} of {len(raced)}",
            f"{sum(c.loses('Python') for c in raced)} of {sum('Python' in c.times for c in raced)}",
            "" if small else f"{sum('growth' in c.marks() for c in group)} of {sum(bool(c.before) for c in group)}",
            str(sum(any(c.reason(mark, reasons) == UNEXPLAINED for mark in c.marks()) for c in group)),
        ]
        rows.append([label, *counts])
    header = ["n", "over 5 times the floor", "slower than the peer", "the same, from Python", "growth over 15"]
    return table([*header, "unexplained"], rows)


def _details(operation: str, chosen: list[Cell]) -> str:
    rows: list[dict[str, str]] = []
    for i, cell in enumerate(chosen):
        marks, report = cell.marks(), cell.run["report"]
        row = {
            "family": f"`{cell.family}`" * (i == 0 or chosen[i - 1].family != cell.family),
            "n": f"{cell.run['n']:,}",
        }
        if operation == "learn":
            notes = ", read" * (report["stop"] == "read") + ", **target missed**" * (not report["met"])
            row["products"] = f"{report['queries']['total']}{notes} ({duration(cell.run['products'])})"
        row["Go"] = duration(cell.seconds)
        row["over floor"] = bold(digits(cell.seconds / cell.floor), "floor" in marks)
        row["peer"] = bold(f"{duration(cell.peer[0])}, {cell.peer[1]}", "peer" in marks) if cell.peer else ""
        row["growth"] = _growth(cell, "seconds")
        for way in "AVX2", "command", "Python":
            if (way, operation) != ("command", "save"):
                shown = duration(cell.times[way]) if way in cell.times else "–"
                row[way] = bold(shown, way == "Python" and cell.loses(way))
        if operation in ("learn", "fit"):
            row["memory"] = memory(cell.peak) + (f" ({growth})" if (growth := _growth(cell, "peak")) else "")
        rows.append(row)
    return table(list(rows[0]), [list(row.values()) for row in rows]) if rows else ""


def _growth(cell: Cell, of: str) -> str:
    return bold(digits(factor), factor > MOST_GROWTH) if (factor := cell.growth(of)) else ""


def _reasons(chosen: list[Cell], reasons: dict[str, Any]) -> str:
    """Write each reason once, beside the marks that it explains. Fixed costs are explained once for the whole page."""
    explained: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for cell in chosen:
        for mark in cell.marks():
            explained[cell.reason(mark, reasons)][cell.family].add(mark)
    explained.pop(FIXED_COSTS, None)
    rows = []
    for why, families in explained.items():
        alike: dict[str, list[str]] = defaultdict(list)
        for family, marks in families.items():
            alike[", ".join(sorted(marks))].append(f"`{family}`")
        rows.append(["; ".join(f"{', '.join(names)} ({marks})" for marks, names in alike.items()), why])
    return table(["marked", "reason"], rows) if rows else "No mark here needs a reason beyond fixed costs."
