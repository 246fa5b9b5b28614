"""Which stretches lead into each other, and the road graph that is left once scraps are dropped and gaps closed."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan, as_points
from lw_core.voxels.inferring.stretches import SPACING, Stretch, smooth_stretch

LONGEST_LINK = 70.0
SHARPEST_TURN = np.radians(135)
STRAIGHT_ON = np.radians(35)
SAME_WIDTH = 1.6
"""A road that widens by more metres than this may have gained a lane."""
LONGEST_STUB = 25.0
"""A shorter dead end is a driveway or a yard."""
FADING = 24.0
"""Ground thins out with range. A road is carried over this many metres of no ground, to the edge of the scene."""
_RUN_ON = np.arange(0.0, 60.0, 0.2)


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

    @property
    def ends(self) -> list[End]:
        return [End(number, last) for number in range(len(self.stretches)) for last in (False, True)]


def road_graph(plan: GroundPlan, stretches: list[Stretch]) -> RoadGraph:
    graph = _linked(plan, stretches)
    for _ in range(3):
        joined = _joined(graph)
        graph = graph if len(joined) == len(graph.stretches) else _linked(plan, joined)
        kept = [stretch for number, stretch in enumerate(graph.stretches) if not _is_scrap(plan, graph, number)]
        if len(kept) == len(graph.stretches):
            break
        graph = _linked(plan, kept)
    return _split(_run_out(plan, graph))


def curve(start: complex, out: complex, stop: complex, onward: complex, count: int) -> np.ndarray:
    """`count` places on a smooth way from one place and direction to another."""
    chord = stop - start
    handles = np.full(2, abs(chord) / 3)
    if abs(sine := (onward / out).imag) > np.sin(STRAIGHT_ON):
        to_corner = np.array([-(chord / onward).imag, (chord / out).imag]) / sine
        handles = np.clip(2 / 3 * to_corner, abs(chord) / 10, abs(chord))
    u = np.linspace(0, 1, count)
    first, second = start + handles[0] * out, stop - handles[1] * onward
    return (1 - u) ** 3 * start + 3 * u * (1 - u) * ((1 - u) * first + u * second) + u**3 * stop


def _linked(plan: GroundPlan, stretches: list[Stretch]) -> RoadGraph:
    """With a link wherever a smooth way between two ends stays on the road, and off every stretch."""
    graph = RoadGraph(stretches, [])
    if not stretches:
        return graph
    ends = graph.ends
    place, out, width = map(np.array, zip(*map(graph.mouth, ends), strict=True))
    a, b = KDTree(as_points(place)).query_pairs(LONGEST_LINK, output_type="ndarray").T
    chord = place[b] - place[a]
    turn, leaving, arriving = np.abs(np.angle([-out[b] / out[a], chord / out[a], -chord / out[b]]))
    touching = np.abs(chord) < SPACING
    facing = (turn < SHARPEST_TURN) & (np.maximum(leaving, arriving) < np.pi / 2) | touching & (turn < STRAIGHT_ON)
    in_line = np.maximum(leaving, arriving) < STRAIGHT_ON
    near = in_line | (np.abs(chord) < 30 + width[a] + width[b])
    pairs = sorted(zip(a[facing & near].tolist(), b[facing & near].tolist(), strict=True))
    if not pairs:
        return graph
    ways = np.array([curve(place[i], out[i], place[j], -out[j], 48) for i, j in pairs])
    cover, step = plan.cover(ways), np.abs(np.gradient(ways, axis=1))
    astray = (step * np.select([cover == Cover.ROAD, cover == Cover.OTHER], [0.0, 1.0], 0.15)).sum(1)
    inside = shapely.STRtree(shapely.points(as_points(ways[:, 1:-1].ravel())))
    hits = inside.query([stretch.outline for stretch in stretches], "contains")[1]
    through = np.bincount(hits // 46, step[:, 1:-1].ravel()[hits], len(pairs))
    clear = (astray < 1.0) & (through < 2.0)
    return RoadGraph(stretches, [(ends[i], ends[j]) for (i, j), ok in zip(pairs, clear, strict=True) if ok])


def _joined(graph: RoadGraph) -> list[Stretch]:
    """The stretches, with those made one that lead only into each other."""
    onward: dict[End, End] = {}
    for (a, b), *others in graph.nodes:
        alike = abs(graph.mouth(a)[2] - graph.mouth(b)[2]) < SAME_WIDTH and abs(graph.sidestep(a, b)) < SAME_WIDTH
        if not others and alike and not any(graph.stretches[end.stretch].ring for end in (a, b)):
            onward |= {a: b, b: a}
    joined, done = [], set()
    # Chains are walked from a free end. What is left after those are closed loops.
    for start in sorted(graph.ends, key=lambda end: end in onward):
        parts, end = [], start
        while end.stretch not in done:
            done.add(end.stretch)
            parts.append(graph.stretches[end.stretch][:: -1 if end.last else 1])
            end = onward.get(End(end.stretch, not end.last), end)
        if parts:
            joined.append(_chained(parts) if len(parts) > 1 else graph.stretches[start.stretch])
    return joined


def _chained(parts: list[Stretch]) -> Stretch:
    middle, width = [parts[0].middle], [parts[0].width]
    for before, after in pairwise(parts):
        count = int(abs(after.middle[0] - before.middle[-1]) / SPACING) + 2
        middle += [curve(before.middle[-1], before.along[-1], after.middle[0], after.along[0], count)[1:-1]]
        width += [np.linspace(before.width[-1], after.width[0], count)[1:-1], after.width]
        middle += [after.middle]
    return smooth_stretch(np.concatenate(middle), np.concatenate(width))


def _is_scrap(plan: GroundPlan, graph: RoadGraph, number: int) -> bool:
    """Whether a stretch is a driveway, a car park or a chance pair of kerbs."""
    stretch, ends = graph.stretches[number], (End(number, False), End(number, True))
    linked = sum(end in graph.linked for end in ends)
    opened = sum(end not in graph.linked and _run_on(plan, graph, end)[1] for end in ends)
    if stretch.ring or linked == 2:
        return False
    if linked + opened == 2:
        return not linked and stretch.length < max(stretch.usual_width, 10.0)
    return stretch.length < max(LONGEST_STUB, (2 if linked + opened else 3) * stretch.usual_width)


def _run_on(plan: GroundPlan, graph: RoadGraph, end: End) -> tuple[float, bool]:
    """How far the road goes straight on from an end, and whether it then leaves the scene."""
    place, out, width = graph.mouth(end)
    cover = plan.cover(place + out * (_RUN_ON + 1j * width * np.array([[-0.3], [0.0], [0.3]])))
    stopped = (cover == Cover.BEYOND) | ((cover == Cover.OTHER).cumsum(1) > 5)
    stopped |= (cover == Cover.UNSEEN).cumsum(1) * _RUN_ON[1] > FADING
    stopped[:, -1] = True
    stop = stopped.argmax(1)
    leaves = cover[range(3), stop] == Cover.BEYOND
    if leaves.sum() >= 2:
        return float(_RUN_ON[stop[leaves].max()]), True
    paved = np.append(cover[1] == Cover.ROAD, False).argmin()
    return float(_RUN_ON[max(paved - 1, 0)]), bool(paved < len(_RUN_ON) and cover[1, paved] == Cover.UNSEEN)


def _run_out(plan: GroundPlan, graph: RoadGraph) -> RoadGraph:
    """With each loose end carried on to the end of the road, or to another stretch."""
    stretches, others = list(graph.stretches), shapely.STRtree([stretch.outline for stretch in graph.stretches])
    for end in graph.ends:
        if end in graph.linked:
            continue
        (place, out, width), way = graph.mouth(end), 1 if end.last else -1
        length = _run_on(plan, graph, end)[0]
        added = place + out * np.linspace(0, length, int(length / SPACING) + 2)[1:]
        added = added[: others.query(shapely.points(as_points(added)), "within")[0].min(initial=len(added))]
        if length > 0.1:
            own = stretches[end.stretch][::way]
            longer = replace(own, middle=np.append(own.middle, added), width=np.append(own.width, [width] * len(added)))
            stretches[end.stretch] = longer[::way]
    return RoadGraph(stretches, graph.links)


def _split(graph: RoadGraph) -> RoadGraph:
    """With each stretch cut where its width changes by enough for a lane, and the parts linked."""
    stretches: list[Stretch] = []
    links: list[Link] = []
    moved: dict[End, End] = {}
    for number, stretch in enumerate(graph.stretches):
        first = len(stretches)
        stretches += _even_parts(stretch)
        links += [(End(row, True), End(row + 1, False)) for row in range(first, len(stretches) - 1)]
        moved |= {End(number, False): End(first, False), End(number, True): End(len(stretches) - 1, True)}
    return RoadGraph(stretches, links + [(moved[a], moved[b]) for a, b in graph.links])


def _even_parts(stretch: Stretch, least: int = 8, taper: int = 2) -> list[Stretch]:
    """Parts of at least `least` stations, less the `taper` on either side of each cut."""
    count = len(stretch.width)
    if count <= 2 * least:
        return [stretch]
    cuts = np.arange(least, count - least)
    excess = (stretch.width - stretch.width.mean()).cumsum()[cuts - 1]
    cut = cuts[(excess**2 / (cuts * (count - cuts))).argmax()]
    if np.ptp(np.quantile(stretch.width, [0.05, 0.95])) < 1.5 * SAME_WIDTH:
        return [stretch]
    return _even_parts(stretch[: cut - taper]) + _even_parts(stretch[cut + taper :])
