"""A dependency graph as the templates draw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError

from ...core.scheduling.graph import lay_out

MAX_NODES = 300
WIDTH, HEIGHT = 190, 46
_ACROSS, _DOWN, _MARGIN = WIDTH + 44, HEIGHT + 14, 4


@dataclass(frozen=True)
class Node:
    title: str
    note: str
    state: str
    """A lane's."""
    link: str | None = None


@dataclass(frozen=True)
class Graph:
    boxes: list[tuple[Node, int, int, bool]]
    """With its corner, and whether it is on the critical path."""
    curves: list[tuple[str, bool]]
    critical: list[Node]
    left_out: int

    @property
    def size(self) -> tuple[int, int]:
        return (
            max(x for _, x, _, _ in self.boxes) + WIDTH + _MARGIN,
            max(y for _, _, y, _ in self.boxes) + HEIGHT + _MARGIN,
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
    corners = {key: (column * _ACROSS + _MARGIN, row * _DOWN + _MARGIN) for key, (column, row) in layout.places.items()}
    curves: list[tuple[str, bool]] = []
    for key, (x, y) in corners.items():
        for before in (each for each in needs[key] if each in corners):
            left, top, to = corners[before][0] + WIDTH, corners[before][1] + HEIGHT // 2, y + HEIGHT // 2
            # Past a column it runs in the gap between two rows, and not behind a box that it has nothing to do with.
            gap = top + _DOWN // 2 * (1 if to >= top else -1)
            around = f"C{left + 22} {top} {left + 22} {gap} {left + 44} {gap}H{x - 44}" if x - left > 44 else ""
            end = f"C{x - 22} {gap if around else top} {x - 22} {to} {x} {to}"
            curves.append((f"M{left} {top}{around}{end}", (before, key) in whole.critical_edges))
    on_path = set(whole.critical)
    boxes = [(nodes[key], x, y, key in on_path) for key, (x, y) in corners.items()]
    critical = [nodes[key] for key in whole.critical]
    return Graph(boxes, sorted(curves, key=lambda c: c[1]), critical, len(nodes) - len(boxes)) if boxes else None
