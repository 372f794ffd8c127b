"""The recipe as a graph, from its source columns on the left to its last features on the right."""

from math import inf
from statistics import mean
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path

from featurekit.recipe.plan import Column, Node, Plan
from featurekit.results.display import one_line
from featurekit.tools.report import charts

KINDS = {
    "source column": ("#f2f4f7", "#98a2b3"),
    "row by row": ("#e7f6f0", charts.COLORS[2]),
    "fitted": ("#e9f0fd", charts.COLORS[0]),
    "uses labels": ("#fdf0e4", charts.COLORS[1]),
}
"""The fill and the outline of each kind of box."""
_ROW, _LANE, _BOX_HEIGHT = 0.56, 0.14, 0.42

Box = Node | Column


class Slot(NamedTuple):
    """A box in its own layer, or the lane that its edges take through a later one."""

    box: Box
    depth: int


def graph(plan: Plan) -> Markup:
    feeds = _slots(_edges(plan))
    layers = [[s for s in feeds if s.depth == d] for d in range(max(s.depth for s in feeds) + 1)]
    pitch = max(charts.FULL / len(layers), 1.3)
    half = min(pitch * 0.38, 0.85)
    levels: dict[Slot, float] = {}
    for layer in layers:
        # Each slot stands near those that feed it, so that few edges cross.
        layer.sort(key=lambda slot: mean([levels[source] for source in feeds[slot]] or [inf]))
        heights = np.array([_LANE if _is_lane(slot, feeds) else _ROW for slot in layer])
        levels |= dict(zip(layer, heights.cumsum() - heights / 2 - heights.sum() / 2, strict=True))
    top = max(map(abs, levels.values())) + _ROW / 2
    axes = charts.axes_of(pitch * len(layers), 2 * top + 0.1)
    axes.set(xlim=(0, pitch * len(layers)), ylim=(top, -top))
    axes.set_axis_off()
    for slot, y in levels.items():
        x = (slot.depth + 0.5) * pitch
        for level in (levels[source] for source in feeds[slot]):
            bend, end = x - pitch / 2, x + half
            points = [(end - pitch, level), (bend, level), (bend, y), (x - half, y), (end, y)]
            curve = Path(points, [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO])
            axes.add_patch(PathPatch(curve, fill=False, color="#aab3c2", linewidth=1))
        if not _is_lane(slot, feeds):
            _draw(axes, slot.box, x, y, half)
    return charts.svg(axes)


def _draw(axes: Axes, box: Box, x: float, y: float, half: float) -> None:
    fill, outline = KINDS[_kind(box)]
    corner, size = (x - half, y - _BOX_HEIGHT / 2), (2 * half, _BOX_HEIGHT)
    rounded = "round,pad=0,rounding_size=0.07"
    axes.add_patch(FancyBboxPatch(corner, *size, rounded, fc=fill, ec=outline, zorder=2))
    step = type(box.step).__name__ if isinstance(box, Node) else "column"
    room = int(half * 26)
    axes.text(x, y - 0.01, one_line(box.name, room), ha="center", weight="bold", size=9)
    axes.text(x, y + 0.14, one_line(step, room + 6), ha="center", color=charts.FAINT, size=7.5)


def _edges(plan: Plan) -> dict[Box, list[Box]]:
    """What each box reads, after all that it reads. A nested step is part of its feature."""

    def named(node: Node) -> list[Box]:
        found: list[Box] = []
        for source in node.sources():
            is_nested = isinstance(source, Node) and source.name not in plan.features
            found += named(source) if isinstance(source, Node) and is_nested else [source]
        return list(dict.fromkeys(found))

    reads: dict[Box, list[Box]] = {
        node: named(node) for name, node in plan.nodes.items() if name in plan.features
    }
    return {s: [] for sources in reads.values() for s in sources if isinstance(s, Column)} | reads


def _slots(reads: dict[Box, list[Box]]) -> dict[Slot, list[Slot]]:
    """What feeds each slot, always from the layer before it, so that no edge runs under a box."""
    depths: dict[Box, int] = {}
    for box, sources in reads.items():
        depths[box] = 1 + max((depths[source] for source in sources), default=-1)
    for box in (box for box, sources in reads.items() if not sources and isinstance(box, Node)):
        depths[box] = min((depths[other] for other in reads if box in reads[other]), default=1) - 1
    feeds: dict[Slot, list[Slot]] = {}
    for box, sources in reads.items():
        feeds[Slot(box, depths[box])] = [Slot(source, depths[box] - 1) for source in sources]
        for source in sources:
            lane = range(depths[source] + 1, depths[box])
            feeds |= {Slot(source, depth): [Slot(source, depth - 1)] for depth in lane}
    return feeds


def _is_lane(slot: Slot, feeds: dict[Slot, list[Slot]]) -> bool:
    return Slot(slot.box, slot.depth - 1) in feeds


def _kind(box: Box) -> str:
    if isinstance(box, Column):
        return "source column"
    return "uses labels" if box.uses_labels else "fitted" if box.learns else "row by row"
