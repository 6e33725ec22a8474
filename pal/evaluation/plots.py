"""Drawing, with matplotlib and no screen."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pal.evaluation.curves import Curve, Figures
from pal.evaluation.layers.scores import WAYS, curve_layers, curve_name

# The Okabe-Ito colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP"
_ROW_HEIGHT = 2.6  # inches
_LONGEST_LABEL = 50  # characters
Lines = Mapping[str, Sequence[float | None]]  # of shares, drawn as per cent; None leaves a gap


def style(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def draw_curves(
    axes: Axes, curves: Sequence[Curve], measure: str = "f1", name: str = "F1 of mentions"
) -> None:
    """Draw each curve's mean, in a band from its worst seed to its best."""
    for number, curve in enumerate(curves):
        tokens, scores = curve.mean("tokens"), 100 * curve.values(measure)
        colour, marker = COLOURS[number % len(COLOURS)], _MARKERS[number % len(_MARKERS)]
        label = f"{curve.model}, {curve.strategy}"
        axes.plot(tokens, scores.mean(axis=0), color=colour, marker=marker, ms=4, label=label)
        axes.fill_between(
            tokens, scores.min(axis=0), scores.max(axis=0), color=colour, alpha=0.15, lw=0
        )
    style(axes, "Annotated tokens", name)


def plot_curves(curves: Sequence[Curve], full_data: Mapping[str, Figures]) -> bytes:
    """Plot the curves as a PNG: the chunks, then each layer in a row, with a panel for each way."""
    layers = curve_layers(curves[0].measures)
    figure = Figure(figsize=(8, 5 + _ROW_HEIGHT * len(layers)), layout="constrained")
    grid = figure.add_gridspec(1 + len(layers), 2, height_ratios=[5] + [_ROW_HEIGHT] * len(layers))
    panels = {"f1": figure.add_subplot(grid[0, :])}
    for row, (layer, title) in enumerate(layers.items(), 1):
        for column, (way, words) in enumerate(WAYS.items()):
            axes = panels[curve_name(layer, way)] = figure.add_subplot(grid[row, column])
            axes.set_title(f"{title}, {words.lower()}", fontsize="medium", parse_math=False)
    for measure, axes in panels.items():
        draw_curves(axes, curves, measure, "F1 of mentions" if measure == "f1" else "F1")
        for (model, figures), dashes in zip(full_data.items(), ("--", ":", "-."), strict=False):
            label = f"{model}, all data"
            axes.axhline(100 * figures[measure], color="grey", linestyle=dashes, label=label)
    panels["f1"].legend(frameon=False, fontsize="small")
    return as_image(figure, "png")


def plot_lines(x: Sequence[int], lines: Lines, x_name: str, y_name: str) -> Figure:
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    _draw_lines(axes := figure.subplots(), x, lines, x_name, y_name)
    axes.legend(frameon=False)
    return figure


def plot_layers(points: Sequence[Figures], x_name: str) -> Figure:
    """Return a panel for each layer, with its F1 in both ways against the points' tokens."""
    layers, tokens = curve_layers(points[-1]), [int(point["tokens"]) for point in points]
    rows = (len(layers) + 1) // 2
    figure = Figure(figsize=(8, _ROW_HEIGHT * rows), layout="constrained")
    for number, (layer, title) in enumerate(layers.items(), 1):
        lines = {words: [p[curve_name(layer, way)] for p in points] for way, words in WAYS.items()}
        _draw_lines(axes := figure.add_subplot(rows, 2, number), tokens, lines, x_name, "F1")
        axes.set_title(title, fontsize="medium", parse_math=False)
    figure.axes[0].legend(frameon=False, fontsize="small")
    return figure


def _draw_lines(axes: Axes, x: Sequence[int], lines: Lines, x_name: str, y_name: str) -> None:
    for (name, shares), colour, marker in zip(lines.items(), COLOURS, _MARKERS, strict=False):
        axes.plot(x, 100 * np.array(shares, float), color=colour, marker=marker, ms=4, label=name)
    style(axes, x_name, y_name)
    axes.set(ylim=(0, 100), xlim=(0, None))


class Mark(NamedTuple):
    kind: str
    group: str  # empty if there are none
    estimate: float
    low: float
    high: float


def plot_intervals(marks: Sequence[Mark], x_name: str) -> Figure:
    """Return a line for each mark, with a dot and a bar. A few groups each get a colour."""
    figure = Figure(figsize=(8, 1.3 + 0.28 * len(marks)), layout="constrained")
    axes, groups = figure.subplots(), list(dict.fromkeys(mark.group for mark in marks))
    for place, mark in enumerate(marks):
        colour = COLOURS[groups.index(mark.group) * (len(groups) <= len(COLOURS))]
        axes.plot([mark.low, mark.high], [place, place], color=colour, lw=2)
        axes.plot(mark.estimate, place, "o", color=colour, ms=5, clip_on=False)
    names = (f"{mark.kind}: {mark.group}" if mark.group else mark.kind for mark in marks)
    labels = [
        name if len(name) <= _LONGEST_LABEL else name[:_LONGEST_LABEL] + "…" for name in names
    ]
    style(axes, "", "")
    axes.set_yticks(range(len(marks)), labels, parse_math=False)
    axes.set_xlabel(x_name, parse_math=False)
    axes.set(xlim=(0, None), ylim=(max(len(marks), 1) - 0.5, -0.5))
    return figure


def as_image(figure: Figure, format_: str) -> bytes:
    figure.savefig(image := BytesIO(), format=format_, dpi=130)
    return image.getvalue()
