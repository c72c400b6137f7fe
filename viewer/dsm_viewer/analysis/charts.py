"""The charts of the analyses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dsm.analysis.agreement import Agreement
from dsm.analysis.roc import Roc
from dsm.analysis.similarity import SignatureGraph
from dsm.arrays import Floats
from dsm_viewer.analysis.picture import FAINT, GROUP_COLOURS, INK, WIDTH_INCHES, pictured

CHARTED_MODES = 20
MOST_NAMED = 40  # points
MOST_GROUPS = 14  # in a legend
LONGEST_LABEL = 28  # characters
MARKERS = "os^Dv"
DASHES = ("-", "--", ":")


@dataclass(frozen=True, eq=False)
class Colouring:
    """A number or a group's name for each point; NaN or empty if it has none."""

    name: str
    values: Floats | Sequence[str]


@dataclass(frozen=True, eq=False)
class Scatter:
    """A plot's (n, 2) `points`, its (m, 2) `lines` by group, and the `names` of some points."""

    x_label: str
    y_label: str
    points: Floats
    lines: Mapping[str, Floats] | None = None
    names: Mapping[int, str] | None = None
    equal: bool = False


@pictured
def scree_chart(percents: Floats) -> Figure:
    """Each mode's share of the variance, and their running total."""
    figure, (each, total) = _grid(2, 2, 2.4)
    modes = np.arange(1, len(percents) + 1)
    each.bar(modes[:CHARTED_MODES], percents[:CHARTED_MODES], color=GROUP_COLOURS[0])
    each.set(xlabel="Mode", ylabel="Variance (%)")
    total.plot(modes, np.cumsum(percents), color=GROUP_COLOURS[0], marker="." * (len(modes) < 60))
    total.set(xlabel="Modes", ylabel="Cumulative variance (%)", ylim=(0, 102))
    for axes in (each, total):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


@pictured
def scatter_chart(plots: Sequence[Scatter], colouring: Colouring | None = None) -> Figure:
    """Plots of the same scans, side by side."""
    figure, panels = _grid(len(plots), min(len(plots), 3), 3.0 if len(plots) < 3 else 2.4)
    for axes, plot in zip(panels, plots, strict=True):
        colours = _scatter(axes, plot.points, colouring, with_key=axes is panels[-1])
        for group, line in (plot.lines or {}).items():
            axes.plot(*line.T, color=colours.get(group, INK), linewidth=1.8)
        _name(axes, plot.points, plot.names or {})
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
        if plot.equal:
            axes.set_aspect("equal", adjustable="datalim")
    return figure


@pictured
def graph_chart(graph: SignatureGraph, names: Sequence[str], colouring: Colouring | None) -> Figure:
    """Each signature, joined to the one most like it."""
    figure, (axes,) = _grid(1, 1, 4.2)
    links = np.stack([graph.layout, graph.layout[graph.nearest]], axis=1)
    axes.add_collection(LineCollection(list(links), colors=FAINT, linewidths=0.6, zorder=0))
    _scatter(axes, graph.layout, colouring, with_key=True)
    _name(axes, graph.layout, dict(enumerate(names)))
    axes.set(xlabel="First component of the signatures", ylabel="Second component")
    return figure


@pictured
def roc_chart(panels: Mapping[str, Mapping[str, Roc]]) -> Figure:
    """A panel for each title, with a curve for each name."""
    columns = min(len(panels), 4)
    figure, grid = _grid(len(panels), columns, 2.0 if columns > 2 else 3.2)
    for axes, (title, curves) in zip(grid, panels.items(), strict=True):
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=0.6)
        lines = [
            axes.plot(curve.false_positives, curve.true_positives, dash, color=colour)[0]
            for curve, colour, dash in zip(curves.values(), cycle(GROUP_COLOURS), cycle(DASHES))
        ]
        labels = [f"{_short(name)}: {curve.auc:.2f}" for name, curve in curves.items()]
        axes.legend(lines, labels, loc="lower right", fontsize=6, handlelength=1.6, frameon=True,
                    edgecolor="none", borderaxespad=0.2)  # fmt: skip
        axes.set(title=_short(title), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1], aspect="equal")
    figure.supxlabel("1 − specificity", size=8)
    figure.supylabel("Sensitivity", size=8)
    return figure


@pictured
def strip_chart(values: Mapping[str, Floats], label: str, marks: Sequence[float] = (0,)) -> Figure:
    """A line of dots for each name, with their mean, against dotted `marks`."""
    figure, (axes,) = _grid(1, 1, 0.8 + (0.17 if len(values) > 10 else 0.28) * len(values))
    rng = np.random.default_rng(0)
    for mark in marks:
        axes.axvline(mark, color=FAINT, linewidth=0.6, linestyle=":")
    for row, own in enumerate(values.values()):
        own = own[np.isfinite(own)]
        heights = row + rng.uniform(-0.25, 0.25, len(own)) * (len(own) > 1)
        axes.scatter(own, heights, _area(len(own)) / 2, GROUP_COLOURS[0], alpha=0.7, linewidths=0,
                     rasterized=len(own) > 300)  # fmt: skip
        if len(own) > 1:
            axes.plot([own.mean()] * 2, [row - 0.36, row + 0.36], color=INK)
    axes.set_yticks(range(len(values)), [_short(name) for name in values])
    axes.set(xlabel=label, ylim=(len(values) - 0.4, -0.6))
    return figure


@pictured
def bland_altman_chart(pairs: Mapping[str, tuple[Floats, Floats, Agreement]], label: str) -> Figure:
    """For each title, two measurements' difference against their mean, with bias and limits."""
    figure, grid = _grid(len(pairs), min(len(pairs), 4), 1.6)
    for axes, (title, (first, second, agreed)) in zip(grid, pairs.items(), strict=True):
        axes.plot((first + second) / 2, first - second, ".", markersize=3, color=GROUP_COLOURS[0])
        axes.axhline(agreed.bias, color=INK, linewidth=0.8)
        for limit in (agreed.lower, agreed.upper):
            axes.axhline(limit, color=GROUP_COLOURS[1], linewidth=0.8, linestyle="--")
        axes.set_title(title, size=6)
        axes.locator_params(nbins=3)
    figure.supxlabel("Mean of the two", size=8)
    figure.supylabel(label, size=8)
    return figure


def _grid(count: int, columns: int, row_inches: float) -> tuple[Figure, list[Axes]]:
    rows = -(-count // columns)
    figure = Figure(figsize=(WIDTH_INCHES, rows * row_inches), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _scatter(
    axes: Axes, points: Floats, colouring: Colouring | None, with_key: bool
) -> dict[str, str]:
    """Draw the points. Returns each group's colour."""
    area, values = (
        _area(len(points)),
        np.asarray(colouring.values if colouring else [""] * len(points)),
    )
    is_number = values.dtype.kind == "f"
    blank = np.isnan(values) if is_number else values == ""
    x, y = points.T
    plain = axes.scatter(
        x[blank], y[blank], area, FAINT if colouring else GROUP_COLOURS[0], linewidths=0
    )
    if colouring is None:
        return {}
    if is_number:
        dots = axes.scatter(x[~blank], y[~blank], area, values[~blank], linewidths=0)
        if with_key:
            axes.figure.colorbar(dots, ax=axes, label=_short(colouring.name))
        return {}
    colours, keys = dict(zip(sorted(set(values[~blank])), cycle(GROUP_COLOURS))), {}
    for (group, colour), marker in zip(colours.items(), cycle(MARKERS)):
        own = values == group
        keys[group] = axes.scatter(
            x[own], y[own], area, colour, marker=marker, alpha=0.8, linewidths=0
        )
    keys |= {"(missing)": plain} if blank.any() else {}
    if with_key and len(keys) <= MOST_GROUPS:
        axes.legend(list(keys.values()), list(map(_short, keys)), title=_short(colouring.name),
                    loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.1)  # fmt: skip
    return colours


def _name(axes: Axes, points: Floats, names: Mapping[int, str]) -> None:
    for index, name in names.items() if len(names) <= MOST_NAMED else ():
        at = float(points[index, 0]), float(points[index, 1])
        axes.annotate(_short(name), at, (3, 3), textcoords="offset points", size=6)


def _area(count: int) -> float:
    return float(np.clip(150 / np.sqrt(max(count, 1)), 3, 30))


def _short(text: str) -> str:
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"
