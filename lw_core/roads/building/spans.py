"""What the nodes leave of each axis."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from lw_core.roads.building.axes import Axis
from lw_core.roads.building.courses import ADAPTER
from lw_core.roads.building.layouts import Arm
from lw_core.roads.building.nodes import Node
from lw_core.roads.building.stretches import Level
from lw_core.scene.roads.reference import Contact


class Span(NamedTuple):
    """A stretch of an axis, and the arms of the nodes at its ends."""

    key: str
    """Begins with the axis's key, and outlasts edits elsewhere."""
    axis: Axis
    low: float
    high: float
    start: Arm | None
    end: Arm | None

    @property
    def arms(self) -> tuple[tuple[Contact, Arm | None], ...]:
        return ("start", self.start), ("end", self.end)

    @property
    def levels(self) -> tuple[Level | None, Level | None]:
        return self.start.level if self.start else None, self.end.level if self.end else None


def spans_of(axes: list[Axis], nodes: list[Node]) -> Iterator[Span]:
    """Of an imported road, only what lies between new nodes is rebuilt, and a short adapter at either side."""
    taken: dict[Axis, list[tuple[float, float, Node]]] = defaultdict(list)
    for node in nodes:
        for axis, low, high in node.layout.spans:
            taken[axis].append((low, high, node))
    for axis in axes:
        key, s, start = f"{axis.key} from its start", 0.0, None
        for count, (low, high, node) in enumerate(sorted(taken[axis], key=lambda span: span[:2])):
            arms = {(arm.mouth, arm.way): arm for arm in node.layout.arms if arm.axis is axis}
            if end := arms.get((low, -1)):
                yield Span(key, axis, low - ADAPTER if axis.imported and not start else s, low, start, end)
                again = sum(span.axis is axis for span in node.layout.spans) > 1
                key = f"{axis.key} from {node.key}" + (f" {count}" if again else "")
            s, start = high, arms.get((high, 1))
        if start or not (taken[axis] or axis.imported):
            yield Span(key, axis, s, s + ADAPTER if axis.imported else axis.length, start, None)
