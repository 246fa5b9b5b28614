"""Which of the lanes that have no road can share one: side by side in a bundle, and bundle after bundle in a run."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

import numpy as np

from lw_core.scene.roads.network import Lane, RoadNetwork
from lw_core.scene.roads.reference import Side

MAX_STAGGER_M = 2.0
DEAD_END_STAGGER_M = 0.05
"""Between the ends of two lanes of one bundle: where a junction takes what is left over, and where none does."""
MAX_SEAM_M = 0.15
"""Of gap or overlap between their edges."""

Bundle = tuple[Lane, ...]
T = TypeVar("T", bound=Hashable)


def side_by_side(
    lanes: Mapping[str, Lane], side: Side, also: Callable[[Lane, Lane], bool] | None = None
) -> list[Bundle]:
    """Lanes that lie edge to edge wherever they are beside each other, from the middle of the street outwards."""

    def outwards(lane: Lane) -> Lane | None:
        other = lanes.get((lane.right if side == "right" else lane.left) or "")
        if other and (other.left if side == "right" else other.right) == lane.id and _touch(lane, other, side):
            return other if not also or also(lane, other) else None
        return None

    return [tuple(chain) for chain in _chains(lanes.values(), outwards)]


def bundles(network: RoadNetwork, lanes: Mapping[str, Lane], side: Side) -> list[Bundle]:
    """Such lanes that also start and end together."""

    def together(inner: Lane, outer: Lane) -> bool:
        linked = [(bool(network.predecessors[lane.id]), bool(lane.successors)) for lane in (inner, outer)]
        staggers = np.abs(inner.line.locate(outer.centre[[0, -1]])[0] - (0, inner.length))
        return linked[0] == linked[1] and bool(
            (staggers < np.where(linked[0], MAX_STAGGER_M, DEAD_END_STAGGER_M)).all()
        )

    return side_by_side(lanes, side, together)


def runs(network: RoadNetwork, some: Iterable[Bundle]) -> list[list[Bundle]]:
    """In each, every lane of a bundle leads to its own lane of the next, and nothing else joins or leaves."""
    by_ids = {tuple(lane.id for lane in bundle): bundle for bundle in some}

    def onward(bundle: Bundle) -> Bundle | None:
        if all(len(lane.successors) == 1 == len(network.predecessors[lane.successors[0]]) for lane in bundle):
            return by_ids.get(tuple(lane.successors[0] for lane in bundle))
        return None

    return _chains(by_ids.values(), onward)


def _touch(inner: Lane, outer: Lane, side: Side) -> bool:
    start, stop = outer.line.locate(inner.centre[[0, -1]])[0].clip(0, outer.length)
    if stop <= start or min(inner.width.min(), outer.width.min()) < 0.1:
        return False
    own = np.linspace(start, stop, 9)
    s, t = inner.line.locate(outer.line.position(own))
    seams = t * (1 if side == "left" else -1) - (inner.width_at(s) + outer.width_at(own)) / 2
    return bool(np.abs(seams).max() < MAX_SEAM_M)


def _chains(items: Iterable[T], follow: Callable[[T], T | None]) -> list[list[T]]:
    """Nothing may follow two items. A ring is opened anywhere."""
    after = {item: follow(item) for item in items}
    followers, chains = set(after.values()), []
    for item in sorted(after, key=lambda item: item in followers):
        chain: list[T] = []
        link: T | None = item
        while link in after:
            chain.append(link)
            link = after.pop(link)
        chains += [chain] if chain else []
    return chains
