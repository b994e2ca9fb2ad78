"""What a section measures, and how its numbers are written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

Point = tuple[float, float]


@dataclass
class Panel:
    """True error against products. A label starts with the name of a style in figures.py."""

    title: str
    lines: dict[str, list[Point]]
    floor: str = ""  # whose error the others were divided by; empty if they are relative to A


@dataclass
class Results:
    """The outcome of one section. Its text and panels go to the page, and the rest is only printed."""

    text: dict[str, str] = field(default_factory=dict)  # Markdown, by the name of its place in page.md
    panels: dict[str, Panel] = field(default_factory=dict)
    details: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)  # our own targets
    failed: list[str] = field(default_factory=list)  # what could not be measured, and why

    def judge(self, target: str, met: bool, figure: str) -> str:
        """Return the figure, and note it if it misses its target."""
        if not met:
            self.missed.append(f"Target missed: {target}. Measured: {figure}.")
        return figure

    def table(self, name: str, header: list[str], rows: list[list[str]]) -> None:
        self.text[name] = table(header, rows)


@contextmanager
def noting(failed: list[str], what: str) -> Iterator[None]:
    """Note a failure and go on, so that it costs no other measurement."""
    try:
        yield
    except Exception as error:
        failed.append(f"{what}: {str(error) or type(error).__name__}")


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))


def bold(text: str, marked: object) -> str:
    return f"**{text}**" if marked else text


def digits(x: float, count: int = 2) -> str:
    """Round to significant digits, without an exponent."""
    return f"{float(f'{x:.{count}g}'):,.10g}"


def power(tolerance: float) -> str:
    """Write a power of ten below 1."""
    return "10⁻" + "⁰¹²³⁴⁵⁶⁷⁸⁹"[int(f"{tolerance:.0e}"[-2:])]


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{digits(seconds * scale)} {unit}"


def memory(size: float) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
