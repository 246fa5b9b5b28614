"""Which stretches lead into each other."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan, as_points
from lw_core.voxels.inferring.stretches import SPACING, Stretch

LONGEST_LINK, WIDEST_JUNCTION = 70.0, 30.0
"""In metres: a link that goes straight on, and one that turns, less the widths of its two roads."""
MOST_ASTRAY = 1.0
"""The metres of a link that may be off the road."""
_UNSEEN_SHARE = 0.15
_SAMPLES = 48
SHARPEST_TURN = np.radians(135)
STRAIGHT_ON = np.radians(35)


class End(NamedTuple):
    stretch: int
    last: bool


Link = tuple[End, End]


@dataclass(frozen=True, eq=False)
class RoadGraph:
    stretches: list[Stretch]
    links: list[Link]

    @cached_property
    def linked(self) -> dict[End, list[End]]:
        others = defaultdict(list)
        for a, b in self.links:
            others[a].append(b)
            others[b].append(a)
        return dict(others)

    @cached_property
    def nodes(self) -> list[list[Link]]:
        """The links, grouped by the junction that they cross."""
        groups, nodes = DisjointSet(self.linked), defaultdict(list)
        for link in self.links:
            groups.merge(*link)
        for link in self.links:
            nodes[groups[link[0]]].append(link)
        return list(nodes.values())

    @cached_property
    def outlines(self) -> shapely.STRtree:
        return shapely.STRtree([stretch.outline for stretch in self.stretches])

    def mouth(self, end: End) -> tuple[complex, complex, float]:
        """The place of an end, the direction out of its stretch, and its width."""
        stretch, row = self.stretches[end.stretch], -end.last
        return stretch.middle[row], stretch.along[row] * (1 if end.last else -1), stretch.width[row]

    def turn(self, a: End, b: End) -> float:
        """On the way from one to the other, positive to the left."""
        return float(np.angle(-self.mouth(b)[1] / self.mouth(a)[1]))

    def sidestep(self, a: End, b: End) -> float:
        """How far to the left one end's middle lies of a steady bend from the other's."""
        (start, out, _), (stop, _, _) = self.mouth(a), self.mouth(b)
        return float(((stop - start) / out / np.exp(0.5j * self.turn(a, b))).imag)

    def in_line(self, a: End, b: End) -> bool:
        """Whether one end lies behind the other."""
        widest = max(self.mouth(a)[2], self.mouth(b)[2])
        return abs(self.turn(a, b)) < STRAIGHT_ON and abs(self.sidestep(a, b)) < widest / 2

    def loose_ends(self, stretch: int) -> list[End]:
        return [end for end in (End(stretch, False), End(stretch, True)) if end not in self.linked]

    @property
    def ends(self) -> list[End]:
        return [End(number, last) for number in range(len(self.stretches)) for last in (False, True)]


def curve(start: ArrayLike, out: ArrayLike, stop: ArrayLike, onward: ArrayLike, count: int) -> np.ndarray:
    """`count` places on a smooth way from one place and direction to another. Many ways at once are columns (N, 1)."""
    start, out, stop, onward = map(np.asarray, (start, out, stop, onward))
    chord, sine = stop - start, (onward / out).imag
    turns = np.abs(sine) > np.sin(STRAIGHT_ON)
    to_corner = np.array([-(chord / onward).imag, (chord / out).imag]) / np.where(turns, sine, 1.0)
    handles = np.where(turns, np.clip(2 / 3 * to_corner, abs(chord) / 10, abs(chord)), abs(chord) / 3)
    u = np.linspace(0, 1, count)
    first, second = start + handles[0] * out, stop - handles[1] * onward
    return (1 - u) ** 3 * start + 3 * u * (1 - u) * ((1 - u) * first + u * second) + u**3 * stop


def linked(plan: GroundPlan, stretches: list[Stretch]) -> RoadGraph:
    """With a link wherever a smooth way between two ends stays on the road, and off every stretch."""
    graph = RoadGraph(stretches, [])
    if not stretches:
        return graph
    ends = graph.ends
    place, out, width = map(np.array, zip(*map(graph.mouth, ends), strict=True))
    a, b = KDTree(as_points(place)).query_pairs(LONGEST_LINK, output_type="ndarray").T
    turn = np.abs(np.angle(-out[b] / out[a]))
    # A narrow road that carries a wide one on meets the part of it that it faces.
    aside = ((place[b] - place[a]) * np.sign(out[a] - out[b]).conj()).imag * (turn < STRAIGHT_ON)
    spare = (width[a] - width[b]) / 2
    start = place[a] + 1j * out[a] * np.clip(aside, -spare.clip(0), spare.clip(0))
    stop = place[b] + 1j * out[b] * np.clip(aside, spare.clip(None, 0), -spare.clip(None, 0))
    chord = stop - start
    swerve = np.abs(np.angle([chord / out[a], -chord / out[b]])).max(0)
    facing = (turn < SHARPEST_TURN) & (swerve < np.pi / 2) | (np.abs(chord) < 2 * SPACING) & (turn < STRAIGHT_ON)
    near = (swerve < STRAIGHT_ON) | (np.abs(chord) < WIDEST_JUNCTION + width[a] + width[b])
    a, b, start, stop = (column[facing & near] for column in (a, b, start, stop))
    ways = curve(start[:, None], out[a, None], stop[:, None], -out[b, None], _SAMPLES)
    steps = np.gradient(ways, axis=1)
    # An island may stand in the very middle, so there need only be a way to one side of it.
    leeway = np.minimum(width[a], width[b]) * (np.abs(np.angle(-out[b] / out[a])) < STRAIGHT_ON)
    sides = 0.25j * np.sign(steps) * leeway[:, None] * np.array([-1, 0, 1])[:, None, None]
    cover, step = plan.cover(ways + sides), np.abs(steps)
    astray = (step * np.select([cover == Cover.ROAD, cover == Cover.OTHER], [0.0, 1.0], _UNSEEN_SHARE)).sum(2).min(0)
    rows = np.flatnonzero(astray < MOST_ASTRAY)
    inner = ways[rows, 1:-1]
    crossed = graph.outlines.query(shapely.points(as_points(inner.ravel())), "within")[0]
    through = np.bincount(crossed // inner.shape[1], step[rows, 1:-1].ravel()[crossed], len(rows))
    return RoadGraph(stretches, sorted((ends[a[row]], ends[b[row]]) for row in rows[through < SPACING]))
