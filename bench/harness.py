"""What every section needs: the programs, the sizes, and ways to learn and to time."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmark import seconds
from matprobe import Model, learn

from .problems import Matrix

ROOT = Path(__file__).parent.parent
AVX2 = {"GODEBUG": "cpu.avx512f=off"}
ONE_THREAD = {"GOMAXPROCS": "1"}
PATIENCE = 3.0  # seconds; a call of the scaling sections that takes longer is not repeated
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Timed:
    """One run of the command."""

    seconds: float
    peak: int
    output: str

    @property
    def report(self) -> Any:
        return json.loads(self.output)


@dataclass(frozen=True)
class Bench:
    """The programs under test, built in a scratch folder that also takes the inputs."""

    scratch: Path
    quick: bool
    patience: float = PATIENCE

    def build(self) -> None:
        line = ["go", "build", "-o", str(self.scratch), "./cmd/matprobe", "./bench/timer"]
        subprocess.run(line, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
        os.environ["MATPROBE_BINARY"] = str(self.scratch / "matprobe")

    def pick(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def timer(self, *args: object, env: Mapping[str, str] | None = None) -> Any:
        """Run a command of bench/timer."""
        line = [str(self.scratch / "timer"), *map(str, args)]
        run = subprocess.run(line, env=os.environ | dict(env or {}), capture_output=True, text=True, check=False)
        if run.returncode:
            raise RuntimeError(run.stderr.strip().partition("\n")[0] or f"the timer ended with status {run.returncode}")
        return json.loads(run.stdout)

    def command(self, *args: object, env: Mapping[str, str] | None = None) -> Timed:
        """Run matprobe."""
        return Timed(**self.timer("run", self.scratch / "matprobe", *args, env=env))

    def race(self, entrants: Mapping[T, Callable[[], float]], rounds: int = 3) -> dict[T, float]:
        """Return each entrant's least time. They take turns, so that a slow spell of the host hits them all."""
        best = dict.fromkeys(entrants, np.inf)
        for _ in range(self.pick(rounds, 1)):
            for name, entrant in entrants.items():
                best[name] = min(best[name], entrant())
        return best

    def peer(self, call: Callable[[], object]) -> float:
        """Time a call, and if it woke the threads of OpenBLAS, let them stop spinning."""
        least = self.fastest(call)
        while not self.quick:
            before = time.process_time()
            time.sleep(0.005)
            if time.process_time() - before < 0.001:
                break
        return least

    def fastest(self, call: Callable[[], object]) -> float:
        """Return the least time of a call, repeating a quick one by the same rule as bench/timer."""
        times: list[float] = []
        while len(times) < self.pick(20, 1) and sum(times) < 0.05:
            times.append(seconds(call))
        return min(times)

    def unit(self) -> float:
        """Time NumPy's product of two 2048×2048 matrices."""
        a, b, c = np.random.default_rng(0).random((3, *self.pick((2048, 2048), (128, 128))))
        return self.peer(lambda: np.matmul(a, b, out=c))


def together(call: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """Map on every core, for work that is counted and not timed."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(call, items))


@dataclass(frozen=True)
class Trial:
    """What one run spent and achieved."""

    products: int
    error: float  # ‖A − B‖, from all the entries
    values: tuple[float, ...] = ()  # of a low-rank model, in magnitude

    @property
    def rank(self) -> int:
        return len(self.values)


def trial(entries: Matrix, operator: Any, family: str, **options: Any) -> Trial:
    """Learn from an operator, and compare the model with the entries that NumPy has computed for it."""
    with learn(operator, family, progress=False, **options) as model:
        values = tuple(np.abs(model.factors["s"])) if family.startswith("lowrank") else ()
        return Trial(model.report["queries"]["total"], true_error(model, entries), values)


def true_error(model: Model, entries: Matrix) -> float:
    difference = model.toarray()
    difference -= entries
    return norm(difference)


def trials(entries: Matrix, operator: Any, family: str, seeds: int, **options: Any) -> list[Trial]:
    return together(lambda seed: trial(entries, operator, family, seed=seed, **options), range(seeds))


def norm(a: Matrix) -> float:
    """Return the Frobenius norm, without waking the threads of OpenBLAS."""
    return float(np.sqrt(np.einsum("ij,ij->", a, a.conj()).real))
