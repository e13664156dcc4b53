"""A dependency graph as the templates draw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError
from textwrap import wrap

from ...core.scheduling.graph import lay_out
from ...core.text import one_line

MAX_NODES = 300
WIDTH, LINE = 216, 17
_ACROSS, _MARGIN = WIDTH + 44, 4
_LETTERS, _MAX_LINES = 26, 5


@dataclass(frozen=True)
class Node:
    title: str
    note: str
    state: str
    """A lane's."""
    link: str | None = None

    @property
    def lines(self) -> list[str]:
        return wrap(one_line(self.title, 400), _LETTERS, max_lines=_MAX_LINES, placeholder="…")


@dataclass(frozen=True)
class Graph:
    boxes: list[tuple[Node, int, int, bool]]
    """With its corner, and whether it is on the critical path."""
    curves: list[tuple[str, bool]]
    critical: list[Node]
    left_out: int
    box: tuple[int, int]
    """The width and the height of each, which fits the longest title."""

    @property
    def size(self) -> tuple[int, int]:
        return (
            max(x for _, x, _, _ in self.boxes) + WIDTH + _MARGIN,
            max(y for _, _, y, _ in self.boxes) + self.box[1] + _MARGIN,
        )


def graph_of(nodes: Mapping[str, Node], needs: Mapping[str, Sequence[str]]) -> Graph | None:
    """None for nothing, and for a cycle. Of too many, it draws the first that are not done."""
    done = {key for key, node in nodes.items() if node.state == "done"}
    try:
        whole = layout = lay_out(needs, done)
    except CycleError:
        return None
    if len(nodes) > MAX_NODES:
        kept = sorted(nodes, key=lambda key: (key in done, whole.places[key]))[:MAX_NODES]
        layout = lay_out({key: needs[key] for key in kept}, done)
    height = 34 + LINE * max((len(nodes[key].lines) for key in layout.places), default=1)
    down = height + 14
    corners = {key: (column * _ACROSS + _MARGIN, row * down + _MARGIN) for key, (column, row) in layout.places.items()}
    curves: list[tuple[str, bool]] = []
    for key, (x, y) in corners.items():
        for before in (each for each in needs[key] if each in corners):
            left, top, to = corners[before][0] + WIDTH, corners[before][1] + height // 2, y + height // 2
            # Past a column it runs in the gap between two rows, and not behind a box that it has nothing to do with.
            gap = top + down // 2 * (1 if to >= top else -1)
            around = f"C{left + 22} {top} {left + 22} {gap} {left + 44} {gap}H{x - 44}" if x - left > 44 else ""
            end = f"C{x - 22} {gap if around else top} {x - 22} {to} {x} {to}"
            curves.append((f"M{left} {top}{around}{end}", (before, key) in whole.critical_edges))
    on_path = set(whole.critical)
    boxes = [(nodes[key], x, y, key in on_path) for key, (x, y) in corners.items()]
    critical = [nodes[key] for key in whole.critical]
    curves.sort(key=lambda curve: curve[1])
    return Graph(boxes, curves, critical, len(nodes) - len(boxes), (WIDTH, height)) if boxes else None
