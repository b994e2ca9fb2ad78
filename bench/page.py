"""The record of each section's last results, and the page that is made from it."""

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

from . import figures
from .harness import ROOT
from .results import Panel, Results

PLACE = re.compile(r"{(\w+)}")


class Record:
    """A JSON file with an entry for each section that has a place on the page."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.sections: dict[str, Any] = json.loads(path.read_text("utf-8")) if path.exists() else {}

    def keep(self, name: str, results: Results, setting: dict[str, str]) -> None:
        """Replace a section's entry. One that measured nothing keeps the entry that it had."""
        kept = {key: value for key, value in asdict(results).items() if key in ("text", "panels") and value}
        if not kept:
            return
        self.sections[name] = setting | kept
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lines = (f'"{name}": {json.dumps(entry, ensure_ascii=False)}' for name, entry in self.sections.items())
        partial = self.path.with_suffix(".tmp")
        partial.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
        partial.replace(self.path)


def describe_setting() -> dict[str, str]:
    """Return the commit that is measured, and the machine."""
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.findall(r"model name\s*: (.*)", cpu) or [platform.machine()]
    avx512 = "with" if "avx512f" in cpu else "without"
    go = subprocess.check_output(["go", "env", "GOVERSION"], text=True).strip().removeprefix("go")
    packages = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "scikit-learn"))
    git = subprocess.run("git rev-parse --short HEAD", shell=True, cwd=ROOT, capture_output=True, text=True)
    return {
        "commit": git.stdout.strip() or "unknown",
        "machine": f"{os.cpu_count()} cores of {model[0]} {avx512} AVX-512, Linux; Go {go}, {packages}",
    }


def provenance(sections: dict[str, Any]) -> str:
    """Say at which commit and on which machine each section was measured."""
    groups: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for name, section in sections.items():
        groups[section["commit"], section["machine"]][f"`{name.partition(':')[0]}`"] = None
    return "\n".join(f"- {', '.join(names)}: commit {key[0]}, on {key[1]}." for key, names in groups.items())


def gather(sections: dict[str, Any]) -> dict[str, list[str]]:
    """Return the text of each place. Sections that share a place add lines to it."""
    places: dict[str, list[str]] = defaultdict(list, provenance=[provenance(sections)])
    for section in sections.values():
        for place, text in section.get("text", {}).items():
            places[place].append(text)
    return places


def with_figures(readme: str, sections: dict[str, Any]) -> str:
    """Return the README with the rows of its table of figures replaced."""
    head, rule, rest = readme.partition("| job | matprobe's products | the alternative's |\n|---|---|---|\n")
    return head + rule + "\n".join(gather(sections)["readme"]) + rest[rest.index("\n\n") :]


def write(sections: dict[str, Any], folder: Path) -> None:
    """Fill in page.md, leaving out a part whose place is empty, and draw the pictures."""
    places = gather(sections)
    parts = re.split(r"(?m)^(?=#+ )", Path(__file__).with_name("page.md").read_text("utf-8"))
    template = "".join(part for part in parts if set(PLACE.findall(part)) <= set(places))

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "benchmarks.md").write_text(PLACE.sub(lambda place: "\n".join(places[place[1]]), template), "utf-8")
    for name, draw in ("curves", figures.grid), ("space", figures.headline):
        if panels := sections.get(name, {}).get("panels"):
            (folder / "img").mkdir(exist_ok=True)
            draw([Panel(**panel) for panel in panels.values()], folder / "img")
