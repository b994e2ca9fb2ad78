"""The record of each section's last results, and the pages that are made from it."""

import json
import os
import platform
import re
import subprocess
from collections import defaultdict
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

from . import figures, timings
from .harness import PATIENCE
from .results import Panel, Results


class Record:
    """A JSON file with an entry for each section."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.sections: dict[str, Any] = json.loads(path.read_text("utf-8")) if path.exists() else {}

    def keep(self, name: str, results: Results, machine: str) -> None:
        self.sections[name] = {"machine": machine} | {key: value for key, value in asdict(results).items() if value}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lines = (f'"{name}": {json.dumps(entry, ensure_ascii=False)}' for name, entry in self.sections.items())
        partial = self.path.with_suffix(".tmp")
        partial.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
        partial.replace(self.path)


def describe_machine(quick: bool) -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.findall(r"model name\s*: (.*)", cpu) or [platform.machine()]
    avx512 = "with" if "avx512f" in cpu else "without"
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    go = subprocess.check_output(["go", "env", "GOVERSION"], text=True).strip().removeprefix("go")
    blas = next(f"{b['internal_api']} {b['version']}" for b in threadpool_info() if b["user_api"] == "blas")
    packages = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "scikit-learn"))
    return (
        f"{os.cpu_count()} cores of {model[0]} {avx512} AVX-512, {gigabytes:.0f} GB, "
        f"Linux; Go {go}, Python {platform.python_version()}, {packages}, {blas}"
        + "; at tiny sizes, where the targets mean nothing"
        * quick
    )


def write(record: Record, order: list[str], folder: Path) -> None:
    sections = {name: record.sections[name] for name in order if name in record.sections}
    text: dict[str, str] = defaultdict(lambda: "(not measured yet)")
    machines: dict[str, list[str]] = defaultdict(list)
    for name, section in sections.items():
        text |= section.get("text", {})
        machines[section["machine"]].append(f"`{name}`")
    text["machine"] = "\n\n".join(
        f"Measured on {machine}" + f" (sections {', '.join(names)})" * (len(machines) > 1) + "."
        for machine, names in machines.items()
    )
    missed = [miss for section in sections.values() for miss in section.get("missed", [])]
    missed += [f"Not measured, in `{name}`: {why}" for name, s in sections.items() for why in s.get("failed", [])]
    if "data" in sections.get("rates", {}):
        runs = {name.partition(":")[2]: s.get("data", []) for name, s in sections.items() if ":" in name}
        tables, slow = timings.fill(runs, sections["rates"]["data"])
        text |= tables
        missed += slow
    text["missed"] = "\n".join(f"- {miss}" for miss in missed) or "None."
    text["patience"] = f"{PATIENCE:g} s"

    folder.mkdir(parents=True, exist_ok=True)
    for name in "benchmarks.md", "timings.md":
        template = (Path(__file__).with_name("pages") / name).read_text("utf-8")
        (folder / name).write_text(template.format_map(text), "utf-8")
    if "panels" in sections.get("curves", {}):
        figures.draw({name: Panel(**panel) for name, panel in sections["curves"]["panels"].items()}, folder / "img")
