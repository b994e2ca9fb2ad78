"""The least time of each operation, from textbook counts of its method.

A floor is the longer of two times: the method's arithmetic at the rate of a large matrix product on every core, and
moving its data once. It allows nothing for a second fit, an iteration, a copy or an index, so no code need attain it.
"""

import re
from dataclasses import dataclass
from math import log2
from typing import Any


@dataclass(frozen=True)
class Work:
    """Arithmetic that a method cannot avoid."""

    flops: float = 0
    draws: float = 0  # Gaussian numbers

    def __add__(self, other: "Work") -> "Work":
        return Work(self.flops + other.flops, self.draws + other.draws)

    def __mul__(self, times: float) -> "Work":
        return Work(self.flops * times, self.draws * times)


@dataclass(frozen=True)
class Rates:
    """What all the cores can do in a second."""

    flops: float
    draws: float
    copy: list[tuple[float, float]]  # bytes in use, in increasing order, and bytes read and written

    def seconds(self, work: Work, held: float, reread: float = 0) -> float:
        """Return the time of the work, or of moving `held` numbers once and `reread` more, whichever is longer."""
        bandwidth = ([self.copy[0][1]] + [rate for size, rate in self.copy if size <= 8 * held])[-1]
        arithmetic = work.flops / self.flops + work.draws / self.draws
        return max(arithmetic, 8 * (held + reread) / bandwidth)


def transforms(count: float, length: int) -> Work:
    return Work(count * 2.5 * length * log2(length))


@dataclass(frozen=True)
class Shape:
    """A model, as far as the counts depend on it."""

    family: str  # as a report spells it
    n: int
    numbers: int  # that it stores, leaving out indices
    members: int = 0  # the matrices of linear or finite
    nonzeros: int = 0  # in all of those

    @property
    def kind(self) -> str:
        return "sum" if "+" in self.family else re.split("[:,]", self.family)[0]

    @property
    def size(self) -> int:
        """The rank, or whatever else follows the last colon."""
        return int(re.findall(r":(\d+)", self.family)[-1])

    def apply(self) -> Work:
        match self.kind:
            case "circulant":
                return transforms(2, self.n)
            case "toeplitz" | "hankel":
                return transforms(2, 2 * self.n)
        return Work(2 * self.numbers)

    def fit(self, m: int) -> Work:
        """Count one fit to m products, with A and its transpose together."""
        n = self.n
        match self.kind:
            case "diagonal" | "banded" | "blockdiag" | "pattern" | "inverse":
                s = self.numbers / n
                return Work(n * (4 * m * s + s**3 / 3 + 2 * s**2))
            case "sparserows":
                return Work(2 * n * n * m * self.size)
            case "sparse":
                return Work(2 * n * m * (1 + self.size))
            case "lowrank":
                return Work(n * m * (m / 2 + 2 * self.size))
            case "sum":
                return Work(n * m * (m / 2 + 2 * self.size + 4))
            case "toeplitz" | "hankel" | "circulant":
                return self.apply() * m
            case "hss" | "hodlr":
                return Work(28 * n * m * self.size)
            case "butterfly":
                return Work(3 * n * m * self.size)
            case "linear":
                return Work(m * (2 * self.nonzeros + n * self.members * (self.members + 3)))
            case "finite":
                return Work(m * (2 * self.nonzeros + 3 * n * self.members))
        raise ValueError(f"{self.family} has no floor")

    def learn(self, m: int) -> Work:
        """Count drawing m probes and fitting to them."""
        n = self.n
        match self.kind:
            case "diagonal" | "banded" | "blockdiag" | "pattern":  # signs, and each place is read off an answer
                return Work(2 * self.numbers)
            case "lowrank":  # each probe comes from the last answer
                return Work(n * m * (m + 2 * self.size), draws=n)
            case "sum" | "circulant" | "butterfly":  # signs, phases, and probes that are mostly zero
                return self.fit(m)
        return self.fit(m) + Work(draws=n * m)

    def solve(self) -> Work:
        n = self.n
        match self.kind:
            case "lowrank" | "sum":
                factors = Work(2 * n * self.size**2)
            case "circulant":
                factors = transforms(1, n)
            case "toeplitz" | "hankel":
                factors = transforms(1, 2 * n) + transforms(3, n)
            case "hss" | "hodlr":
                factors = Work(36 * n * self.size**2)
            case _:
                factors = Work(self.numbers**2 / n / 2)
        return factors + self.apply()


def floors(rates: Rates, model: Shape, report: Any, pairs: int) -> dict[str, float]:
    """Return the least seconds to learn the model as the report says, to fit it to so many pairs, and to use it."""
    n, total, checks = model.n, report["queries"]["total"], report["queries"]["check"]
    m, stored = total - checks, model.numbers + model.nonzeros
    learn, fit = model.learn(m), model.fit(pairs)
    if candidates := report.get("candidates"):  # auto fits each kind of family once, at its last size
        kinds = {shape.kind: shape for shape in (Shape(c["family"], n, c["parameters"]) for c in candidates)}
        learn = sum((shape.fit(m) for shape in kinds.values()), Work(draws=n * m))
        fit = sum((shape.fit(pairs) for shape in kinds.values()), Work())
    learn += (model.apply() + Work(draws=n)) * checks
    bases = n * m * m / 4 if report["method"] == "lanczos" else 0
    return {
        "learn": rates.seconds(learn, 2 * n * total + stored, reread=bases),
        "fit": rates.seconds(fit, 2 * n * pairs + stored),
        "apply": rates.seconds(model.apply(), 2 * n + model.numbers),
        "solve": rates.seconds(model.solve(), 2 * n + model.numbers),
    }
