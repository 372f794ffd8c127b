"""The recipe as a graph, from its source columns on the left to its last features on the right."""

from collections import defaultdict
from statistics import mean

from markupsafe import Markup
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path

from featurekit.building.plan import Column, Node, Plan
from featurekit.display import one_line
from featurekit.report import charts

KINDS = {
    "source column": ("#f2f4f7", "#98a2b3"),
    "row by row": ("#e7f6f0", charts.COLORS[2]),
    "fitted": ("#e9f0fd", charts.COLORS[0]),
    "uses labels": ("#fdf0e4", charts.COLORS[1]),
}
"""The fill and the outline of each kind of box."""
_ROW, _BOX_HEIGHT = 0.56, 0.42

Box = Node | Column


def graph(plan: Plan) -> Markup:
    reads = _edges(plan)
    layers = _layers(reads)
    rows, pitch = max(map(len, layers)), max(charts.FULL / len(layers), 1.3)
    half = min(pitch * 0.38, 0.85)
    axes = charts.axes_of(pitch * len(layers), rows * _ROW + 0.1)
    axes.set(xlim=(0, pitch * len(layers)), ylim=(rows * _ROW / 2, -rows * _ROW / 2))
    axes.set_axis_off()
    places: dict[Box, tuple[float, float]] = {}
    for depth, layer in enumerate(layers):
        # Each box stands near those that it reads, so that few edges cross.
        layer.sort(key=lambda box: mean([places[source][1] for source in reads[box]] or [0]))
        for place, box in enumerate(layer):
            places[box] = (depth + 0.5) * pitch, (place - (len(layer) - 1) / 2) * _ROW
    for box, (x, y) in places.items():
        for left, level in (places[source] for source in reads[box]):
            bend = x - pitch / 2
            points = [(left + half, level), (bend, level), (bend, y), (x - half, y)]
            curve = Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])
            axes.add_patch(PathPatch(curve, fill=False, color="#aab3c2", linewidth=1))
        fill, outline = KINDS[_kind(box)]
        corner, size = (x - half, y - _BOX_HEIGHT / 2), (2 * half, _BOX_HEIGHT)
        rounded = "round,pad=0,rounding_size=0.07"
        axes.add_patch(FancyBboxPatch(corner, *size, rounded, fc=fill, ec=outline, zorder=2))
        step = type(box.step).__name__ if isinstance(box, Node) else "column"
        room = int(half * 26)
        axes.text(x, y - 0.01, one_line(box.name, room), ha="center", weight="bold", size=9)
        axes.text(x, y + 0.14, one_line(step, room + 5), ha="center", color=charts.FAINT, size=7.5)
    return charts.svg(axes)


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


def _layers(reads: dict[Box, list[Box]]) -> list[list[Box]]:
    depths: dict[Box, int] = {}
    layers = defaultdict(list)
    for box, sources in reads.items():
        depths[box] = 1 + max((depths[source] for source in sources), default=-1)
        layers[depths[box]].append(box)
    return list(layers.values())


def _kind(box: Box) -> str:
    if isinstance(box, Column):
        return "source column"
    return "uses labels" if box.uses_labels else "fitted" if box.learns else "row by row"
