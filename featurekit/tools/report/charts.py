"""The report's charts, as SVG. Their words stay text, which the browser sets in any script."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from featurekit.results.display import one_line
from featurekit.tools.report.signals import Drift, Signal

COLORS = ("#2f6fde", "#ef7d22", "#1a9e77", "#c9437f", "#7c5cd6", "#b59a12", "#17a2b8", "#8a6248")
INK, FAINT, PALE = "#1d2433", "#667085", "#e6e9ef"
FULL, HALF = 10.4, 5.0

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "featurekit",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": PALE,
    "axes.labelcolor": FAINT,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": PALE,
    "xtick.color": FAINT,
    "xtick.major.size": 0,
    "ytick.color": INK,
    "ytick.major.size": 0,
}


@contextmanager
def styled() -> Iterator[None]:
    """Every chart is drawn inside this."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def axes_of(width: float, height: float) -> Axes:
    return Figure((width, height), layout="constrained").subplots()


def svg(axes: Axes) -> Markup:
    figure, drawn = axes.get_figure(root=True), io.StringIO()
    assert figure
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(drawn, format="svg", transparent=True, metadata=unsigned)
    return Markup(drawn.getvalue()[drawn.getvalue().index("<svg") :])


def bars(values: Mapping[str, float], labels: Sequence[str], color: str = COLORS[0]) -> Markup:
    axes = _listing(list(values), HALF)
    drawn = axes.barh(range(len(values)), list(values.values()), 0.62, color=color)
    axes.bar_label(drawn, list(labels), padding=4, color=FAINT)
    axes.set(xticks=[], xlim=(0, 1.25 * max(values.values()) or 1))
    axes.spines["bottom"].set_visible(False)
    return svg(axes)


def lengths(samples: Sequence[NDArray[Any]], unit: str) -> Markup:
    """One outline for each sample. The last bin takes the longest hundredth too."""
    axes = axes_of(HALF, 2.4)
    longest = int(np.quantile(np.concatenate(samples), 0.99)) + 1
    step = longest // int(np.clip(np.sqrt(min(map(len, samples))) * 1.5, 12, 40)) + 1
    edges = np.arange(0, longest + step + 1, step)
    for sample, color in zip(samples, COLORS, strict=False):
        shares = np.histogram(np.minimum(sample, longest), edges)[0] / len(sample)
        axes.stairs(shares, edges, color=color, linewidth=1.6)
        axes.stairs(shares, edges, color=color, fill=True, alpha=0.25 / len(samples))
    axes.set(xlabel=unit, xlim=(0, edges[-1]))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    axes.tick_params(labelcolor=FAINT)
    axes.grid(axis="y")
    return svg(axes)


def signals(strongest: Sequence[Signal]) -> Markup:
    axes = _listing([signal.name.replace("_", " ") for signal in strongest], FULL)
    distances = np.array([signal.distances for signal in strongest])
    places = np.arange(len(strongest))
    axes.axvline(0, color=FAINT, linewidth=0.8)
    axes.hlines(places, distances.min(1), distances.max(1), color="#c5cbd6", linewidth=2.5)
    for column, color in zip(distances.T, COLORS, strict=False):
        axes.scatter(column, places, 48, color, zorder=3)
    axes.set_xlabel("standard deviations from the mean of all rows")
    axes.grid(axis="x")
    return svg(axes)


def drift(found: Drift) -> Markup:
    widest = dict(list(found.distances.items())[:10])
    axes = _listing([name.replace("_", " ") for name in widest], HALF)
    colors = [COLORS[3] if name in found.drifting else "#aab3c2" for name in widest]
    axes.barh(range(len(widest)), list(widest.values()), 0.62, color=colors)
    axes.axvline(min(found.noise, 1), color=INK, linewidth=1, linestyle="--")
    axes.set_xlabel("Kolmogorov–Smirnov distance")
    axes.grid(axis="x")
    return svg(axes)


def _listing(names: Sequence[str], width: float) -> Axes:
    """Axes with a row for each name, from the top down."""
    axes = axes_of(width, 0.5 + 0.25 * len(names))
    axes.set_yticks(
        range(len(names)), [one_line(name, 34 if width > HALF else 28) for name in names]
    )
    axes.set_ylim(len(names) - 0.4, -0.6)
    return axes
