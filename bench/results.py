"""What a section gives to the page, and how its numbers are written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

Point = tuple[float, float]


@dataclass
class Panel:
    """True error against products. A label starts with the name of a style in figures.py."""

    title: str
    lines: dict[str, list[Point]]
    floor: str = ""  # whose error the others were divided by; empty if they are relative to A


@dataclass
class Results:
    """The outcome of one section."""

    text: dict[str, str] = field(default_factory=dict)  # Markdown, by the name of its place in page.md
    missed: list[str] = field(default_factory=list)
    panels: dict[str, Panel] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)  # what could not be measured, and why
    data: Any = None  # measurements that become tables only when the page is assembled

    def judge(self, target: str, met: bool, figure: str) -> str:
        """Return a figure for a table, in bold and on record if it misses its target."""
        if met:
            return figure
        self.missed.append(f"{target}. Measured: {figure}.")
        return f"**{figure}**"

    def table(self, name: str, header: list[str], rows: list[list[str]]) -> None:
        self.text[name] = table(header, rows)


@contextmanager
def noting(failed: list[str], what: str) -> Iterator[None]:
    """Note a failure and go on, so that it costs no other measurement."""
    try:
        yield
    except Exception as error:
        failed.append(f"{what}: {str(error) or type(error).__name__}")


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def bold(text: str, marked: object) -> str:
    return f"**{text}**" if marked else text


def digits(x: float, count: int = 2) -> str:
    """Round to significant digits, without an exponent."""
    return f"{float(f'{x:.{count}g}'):,.10g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{digits(seconds * scale)} {unit}"


def memory(size: float) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
