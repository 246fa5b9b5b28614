"""From traced stretches to a road graph: scraps are dropped, gaps closed, and loose ends carried to the edge."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet

from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan, as_points
from lw_core.voxels.inferring.links import STRAIGHT_ON, End, Link, RoadGraph, curve, linked
from lw_core.voxels.inferring.stretches import SPACING, Stretch, runs, smooth_stretch, without_overlaps

SAME_WIDTH = 1.6
"""A road that widens by more metres than this may have gained a lane."""
STUBS = 7.0, 12.0, 18.0, 25.0
"""A dead end shorter than the last is a driveway or a yard. The shortest go first, as they can break up a real road."""
LONGEST_LAY_BY = 40.0
FADING = 28.0
"""Ground thins out with range. A road is carried over this many metres of no ground, to the edge of the scene."""
TAPER = 8.0
"""A lane moves sideways by a metre in this many."""
CORNER, WIDEST_CORNER = 2.5, 8.0
"""The metres of a road that a junction's rounded corner takes."""
_RUN_ON = np.arange(0.0, 60.0, 0.2)


def road_graph(plan: GroundPlan, stretches: list[Stretch]) -> RoadGraph:
    graph, side_roads = linked(plan, stretches), []
    for longest in STUBS:
        graph = _bypassed(plan, _relinked(plan, graph, _joined(graph, STRAIGHT_ON)))
        stubs = {row for row in range(len(graph.stretches)) if _is_stub(plan, graph, row, longest)}
        side_roads += [graph.stretches[row] for row in sorted(stubs) if _is_side_road(plan, graph, row)]
        graph = _relinked(plan, graph, [each for row, each in enumerate(graph.stretches) if row not in stubs])
    graph = _relinked(plan, graph, without_overlaps(_joined(graph, STRAIGHT_ON) + side_roads))
    graph = _bypassed(plan, _relinked(plan, graph, _opened_to_side_roads(plan, graph)))
    graph = _relinked(plan, graph, graph.stretches + _far_arms(plan, graph))
    graph = _relinked(plan, graph, _joined(graph, np.pi))
    graph = _relinked(plan, graph, _without_patches(graph))
    return _tapered(_split(_run_out(plan, graph)))


def _relinked(plan: GroundPlan, graph: RoadGraph, stretches: list[Stretch]) -> RoadGraph:
    return graph if set(stretches) == set(graph.stretches) else linked(plan, stretches)


def _joined(graph: RoadGraph, sharpest: float) -> list[Stretch]:
    """The stretches, with those made one that lead only into each other."""
    onward: dict[End, End] = {}
    for (a, b), *others in graph.nodes:
        alike = abs(graph.mouth(a)[2] - graph.mouth(b)[2]) < SAME_WIDTH and abs(graph.sidestep(a, b)) < SAME_WIDTH
        ring = any(graph.stretches[end.stretch].ring for end in (a, b))
        if not others and alike and not ring and abs(graph.turn(a, b)) < sharpest:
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
        gap = curve(before.middle[-1], before.along[-1], after.middle[0], after.along[0], count)[1:-1]
        middle += [gap, after.middle]
        width += [np.linspace(before.width[-1], after.width[0], count)[1:-1], after.width]
    return smooth_stretch(np.concatenate(middle), np.concatenate(width))


def _bypassed(plan: GroundPlan, graph: RoadGraph) -> RoadGraph:
    """Without the lay-bys, and the chance pairs of kerbs in junctions, if the roads link up without them."""
    doubtful = {row for row in range(len(graph.stretches)) if _is_doubtful(graph, row)}
    if not doubtful:
        return graph
    rows = [row for row in range(len(graph.stretches)) if row not in doubtful]
    trial = linked(plan, [graph.stretches[row] for row in rows])
    stranded = graph.linked.keys() - {End(rows[end.stretch], end.last) for end in trial.linked}
    needed = {other.stretch for end in stranded if end.stretch not in doubtful for other in graph.linked[end]}
    return _relinked(plan, trial, trial.stretches + [graph.stretches[row] for row in sorted(needed & doubtful)])


def _is_doubtful(graph: RoadGraph, row: int) -> bool:
    stretch = graph.stretches[row]
    neighbours = [graph.linked.get(End(row, last), []) for last in (False, True)]
    if stretch.ring or not all(neighbours):
        return False
    widest = max(graph.mouth(end)[2] for ends in neighbours for end in ends)
    bulges = stretch.usual_width > widest + SAME_WIDTH and stretch.length < LONGEST_LAY_BY
    return bulges or stretch.length < min(max(0.7 * stretch.usual_width, 5.0), 10.0)


def _is_stub(plan: GroundPlan, graph: RoadGraph, row: int, longest: float) -> bool:
    """Whether a stretch is short and has an end that leads to no other, as a driveway or a car park has."""
    stretch = graph.stretches[row]
    shortest = longest / STUBS[-1] * max(STUBS[-1], 3 * stretch.usual_width)
    if stretch.ring or stretch.length > shortest:
        return False
    ways = [_way_out(plan, graph, end) for end in graph.loose_ends(row)]
    beyond = [way.length for way in ways if way.meets is None]
    return stretch.length + min(sum(beyond), 3 * stretch.length) < (shortest if beyond else STUBS[0] * bool(ways))


def _is_side_road(plan: GroundPlan, graph: RoadGraph, row: int) -> bool:
    """Whether a stub is short only because the scene ends."""
    stretch = graph.stretches[row]
    leaving = [end for end in graph.loose_ends(row) if _way_out(plan, graph, end).leaves]
    if len(leaving) != 1:
        return bool(leaving) and stretch.length > max(stretch.usual_width, STUBS[2])
    inner = End(row, not leaving[0].last)
    if inner in graph.linked and all(graph.in_line(inner, other) for other in graph.linked[inner]):
        return stretch.length > STUBS[1]
    # A road's corners are rounded, and a driveway's are not.
    place, out, width = graph.mouth(inner)
    corners = place + out * (CORNER + np.array([1j, -1j]) * (width / 2 + CORNER))
    return stretch.length > STUBS[1] or bool((plan.cover(corners) != Cover.ROAD).any())


def _without_patches(graph: RoadGraph) -> list[Stretch]:
    """Less the small patches of paving that are joined to no road."""
    groups = DisjointSet(range(len(graph.stretches)))
    for a, b in graph.links:
        groups.merge(a.stretch, b.stretch)
    kept: list[int] = []
    for rows in groups.subsets():
        own = [graph.stretches[row] for row in rows]
        if sum(each.length for each in own) > max(STUBS[2], 1.5 * max(each.usual_width for each in own)):
            kept += rows
    return [graph.stretches[row] for row in sorted(kept)]


def _far_arms(plan: GroundPlan, graph: RoadGraph) -> list[Stretch]:
    """Where a road goes straight on through a junction and out of the scene, with too little kerb there to trace."""
    arms = []
    for end, others in graph.linked.items():
        if graph.stretches[end.stretch].ring or any(graph.in_line(end, other) for other in others):
            continue
        (place, out, width), way = graph.mouth(end), _way_out(plan, graph, end)
        far_side = max(((graph.mouth(other)[0] - place) / out).real + graph.mouth(other)[2] / 2 for other in others)
        first = min(far_side + CORNER, way.length - 2 * SPACING)
        if way.leaves and first > 0:
            s = np.linspace(first, way.length, int((way.length - first) / SPACING) + 2)
            arm = Stretch(place + out * s, np.full(len(s), width))
            if (plan.cover(arm.middle[:2]) == Cover.ROAD).all():
                arms.append(arm)
    return [arm for arm in without_overlaps(graph.stretches + arms) if arm in arms] if arms else []


class _WayOut(NamedTuple):
    """Straight on from an end."""

    length: float
    leaves: bool = False
    """The road leaves the scene there, or the part of it that has ground."""
    meets: int | None = None
    """The stretch that it runs into."""


def _way_out(plan: GroundPlan, graph: RoadGraph, end: End) -> _WayOut:
    place, out, width = graph.mouth(end)
    rays = place + out * (_RUN_ON + 1j * width * np.array([[-0.3], [0.0], [0.3]]))
    cover = plan.cover(rays)
    other, unseen = ((cover == each).cumsum(1) * _RUN_ON[1] for each in (Cover.OTHER, Cover.UNSEEN))
    stopped = (cover == Cover.BEYOND) | (other > 1.0) | (unseen > min(FADING, graph.stretches[end.stretch].length))
    stopped[:, -1] = True
    stop = stopped.argmax(1)
    if (beyond := cover[range(3), stop] == Cover.BEYOND).sum() >= 2:
        way = _WayOut(float(_RUN_ON[stop[beyond].max()]), leaves=True)
    else:
        paved = int(np.append(cover[1, :-1] == Cover.ROAD, False).argmin())
        way = _WayOut(float(_RUN_ON[max(paved - 1, 0)]), leaves=bool(cover[1, paved] == Cover.UNSEEN))
    s = np.arange(0.5, way.length, 1.0)
    rows, others = graph.outlines.query(shapely.points(as_points(place + out * s)), "within")
    return _WayOut(float(s[rows.min()]), meets=int(others[rows.argmin()])) if len(rows) else way


def _opened_to_side_roads(plan: GroundPlan, graph: RoadGraph) -> list[Stretch]:
    """The stretches, with a gap for a junction wherever an end runs into one's flank."""
    kept = [np.ones(len(stretch.width), bool) for stretch in graph.stretches]
    for end in graph.ends:
        if any(graph.in_line(end, other) for other in graph.linked.get(end, [])):
            continue
        (place, out, width), way = graph.mouth(end), _way_out(plan, graph, end)
        if way.meets is None or (main := graph.stretches[way.meets]).ring:
            continue
        if end not in graph.linked or way.length < 2 * WIDEST_CORNER:
            # The corner is as long on the main road as on the side road.
            reach = width / 2 + np.clip(way.length, CORNER, WIDEST_CORNER) - SPACING / 2
            meeting = main.stations[np.abs(main.middle - place - out * way.length).argmin()]
            kept[way.meets] &= np.abs(main.stations - meeting) > reach
    parts = []
    for stretch, own in zip(graph.stretches, kept, strict=True):
        parts += [stretch] if own.all() else [stretch[rows] for rows in runs(own, 3)]
    return parts


def _run_out(plan: GroundPlan, graph: RoadGraph) -> RoadGraph:
    """With each loose end carried on to the end of the road, or to another stretch."""
    stretches = list(graph.stretches)
    for end in graph.ends:
        if end not in graph.linked and (length := _way_out(plan, graph, end).length) > 0.5:
            (place, out, _), way = graph.mouth(end), 1 if end.last else -1
            added = place + out * np.linspace(0, length, int(length / SPACING) + 2)[1:]
            own = stretches[end.stretch][::way]
            longer = replace(own, middle=np.append(own.middle, added), width=np.pad(own.width, (0, len(added)), "edge"))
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


def _even_parts(stretch: Stretch, least: int = 10, taper: int = 3) -> list[Stretch]:
    """Parts of at least `least` stations, less the `taper` on either side of each cut."""
    count = len(stretch.width)
    if count <= 2 * least or np.ptp(np.quantile(stretch.width, [0.05, 0.95])) < 1.5 * SAME_WIDTH:
        return [stretch]
    cuts = np.arange(least, count - least)
    excess = (stretch.width - stretch.width.mean()).cumsum()[cuts - 1]
    cut = cuts[(excess**2 / (cuts * (count - cuts))).argmax()]
    return _even_parts(stretch[: cut - taper]) + _even_parts(stretch[cut + taper :])


def _tapered(graph: RoadGraph) -> RoadGraph:
    """With ends drawn back from each other, where lanes need room to move sideways between them."""
    back = dict.fromkeys(graph.ends, 0.0)
    for node in graph.nodes:
        for a, b in (link for link in node if len(node) == 1 or graph.in_line(*link)):
            (start, out, here), (stop, _, there) = graph.mouth(a), graph.mouth(b)
            # A road that divides shares its width out, and one that does not has lanes that must close up.
            shift = abs(graph.sidestep(a, b)) + abs(here - there) / 2 * (1 if len(node) == 1 else -1)
            lacking = TAPER * np.clip(shift, 1.0, 3.5) - ((stop - start) / out).real
            back[a], back[b] = max(back[a], lacking / 2), max(back[b], lacking / 2)
    stretches = []
    for row, stretch in enumerate(graph.stretches):
        count = len(stretch.width)
        first, last = (int(np.clip(back[End(row, last)] / SPACING, 0, (count - 2) / 2.5)) for last in (False, True))
        stretches.append(stretch[first : count - last])
    return RoadGraph(stretches, graph.links)
