"""The pictures."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .results import Panel

# A line is labelled "STYLE: LEGEND", or by its style alone.
STYLES: dict[str, dict[str, Any]] = {
    "default": {"color": "#0072b2", "marker": "o", "linewidth": 2.2, "zorder": 3},
    "stop": {"color": "#0072b2", "marker": "*", "markersize": 15, "markeredgecolor": "white", "ls": "", "zorder": 4},
    "published": {"color": "#e69f00", "marker": "s"},
    "other": {"color": "#009e73", "marker": "D"},
    "peer": {"color": "#d55e00", "marker": "^", "markersize": 7, "linestyle": "--", "zorder": 5},
    "second": {"color": "#cc79a7", "marker": "v", "markersize": 7, "linestyle": "--"},
}


def grid(panels: list[Panel], folder: Path) -> None:
    figure = Figure(figsize=(15, 9), layout="constrained")
    for axes, panel in zip(figure.subplots(2, 3).flat, panels, strict=True):
        plot(axes, panel)
    figure.savefig(folder / "products.png", dpi=100)


def headline(panels: list[Panel], folder: Path) -> None:
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    plot(figure.subplots(), panels[0])
    figure.savefig(folder / "headline.png", dpi=120)


def plot(axes: Any, panel: Panel) -> None:
    for label, points in panel.lines.items():
        style, _, legend = label.partition(": ")
        axes.plot(*zip(*points, strict=True), label=legend or style, **{"markersize": 5} | STYLES[style])
    if panel.floor:
        axes.axhline(1, color="black", linewidth=1, label=f"floor: {panel.floor}")
        axes.axhspan(1, 1.1, color="0.92", zorder=0)
        axes.set(xscale="log", ylabel="true error / floor")
        top = min(axes.get_ylim()[1], 4.5)
        axes.set_ylim(1 - (top - 1) / 15, top + 0.01)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set(yscale="log", ylabel="true relative error")
        axes.set_xlim(left=0)
    axes.set_title(panel.title, loc="left", fontsize=11)
    axes.set_xlabel("products")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, columnspacing=1, frameon=False, fontsize=9)
