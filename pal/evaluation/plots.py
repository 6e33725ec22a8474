"""Drawing, with matplotlib and no screen."""

from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pal.evaluation.curves import Curve

# The Okabe-Ito colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP"


def style(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def draw_curves(axes: Axes, curves: Sequence[Curve]) -> None:
    """Each curve's mean, in a band from its worst seed to its best."""
    for number, curve in enumerate(curves):
        tokens, scores = curve.mean("tokens"), 100 * curve.values("f1")
        colour, marker = COLOURS[number % len(COLOURS)], _MARKERS[number % len(_MARKERS)]
        label = f"{curve.model}, {curve.strategy}"
        axes.plot(tokens, scores.mean(axis=0), color=colour, marker=marker, ms=4, label=label)
        axes.fill_between(
            tokens, scores.min(axis=0), scores.max(axis=0), color=colour, alpha=0.15, lw=0
        )
    style(axes, "Annotated tokens", "Chunk F1")


def plot_curves(curves: Sequence[Curve], full_data: Mapping[str, float]) -> bytes:
    figure = Figure(figsize=(8, 5), layout="constrained")
    draw_curves(axes := figure.subplots(), curves)
    for (model, f1), dashes in zip(full_data.items(), ("--", ":", "-."), strict=False):
        axes.axhline(100 * f1, color="grey", linestyle=dashes, label=f"{model}, all data")
    axes.legend(frameon=False, fontsize="small")
    return as_image(figure, "png")


def plot_lines(
    x: Sequence[int], lines: Mapping[str, Sequence[float | None]], x_name: str, y_name: str
) -> Figure:
    """Shares, drawn as per cent. None leaves a gap."""
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes = figure.subplots()
    for (name, shares), colour, marker in zip(lines.items(), COLOURS, _MARKERS, strict=False):
        axes.plot(x, 100 * np.array(shares, float), color=colour, marker=marker, ms=4, label=name)
    style(axes, x_name, y_name)
    axes.set(ylim=(0, 100), xlim=(0, None))
    axes.legend(frameon=False)
    return figure


def as_image(figure: Figure, format_: str) -> bytes:
    figure.savefig(image := BytesIO(), format=format_, dpi=130)
    return image.getvalue()
