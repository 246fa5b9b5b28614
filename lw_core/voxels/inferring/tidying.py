"""From traced stretches to a road graph: scraps are dropped, gaps closed, and loose ends carried to the edge."""

from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan
from lw_core.voxels.inferring.links import STRAIGHT_ON, End, RoadGraph, curve, linked
from lw_core.voxels.inferring.loose_ends import CORNER, far_arms, opened_to_side_roads, run_out, way_out
from lw_core.voxels.inferring.stretches import SPACING, Stretch, smooth_stretch, without_overlaps
from lw_core.voxels.inferring.tapers import SAME_WIDTH, split_by_width, tapered

STUBS = 7.0, 12.0, 18.0, 25.0
"""A dead end shorter than the last is a driveway or a yard. The shortest go first, as they can break up a real road."""
LONGEST_LAY_BY = 40.0


def road_graph(plan: GroundPlan, stretches: list[Stretch]) -> RoadGraph:
    graph, side_roads = linked(plan, stretches), []
    for longest in STUBS:
        graph = _bypassed(plan, _relinked(plan, graph, _joined(graph, STRAIGHT_ON)))
        stubs = {row for row in range(len(graph.stretches)) if _is_stub(plan, graph, row, longest)}
        side_roads += [graph.stretches[row] for row in sorted(stubs) if _is_side_road(plan, graph, row)]
        graph = _relinked(plan, graph, [each for row, each in enumerate(graph.stretches) if row not in stubs])
    graph = _relinked(plan, graph, without_overlaps(_joined(graph, STRAIGHT_ON) + side_roads))
    graph = _bypassed(plan, _relinked(plan, graph, opened_to_side_roads(plan, graph)))
    graph = _relinked(plan, graph, graph.stretches + far_arms(plan, graph))
    graph = _relinked(plan, graph, _joined(graph, np.pi))
    graph = _relinked(plan, graph, _without_patches(graph))
    return tapered(split_by_width(run_out(plan, graph)))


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
    ways = [way_out(plan, graph, end) for end in graph.loose_ends(row)]
    beyond = [way.length for way in ways if way.meets is None]
    return stretch.length + min(sum(beyond), 3 * stretch.length) < (shortest if beyond else STUBS[0] * bool(ways))


def _is_side_road(plan: GroundPlan, graph: RoadGraph, row: int) -> bool:
    """Whether a stub is short only because the scene ends."""
    stretch = graph.stretches[row]
    leaving = [end for end in graph.loose_ends(row) if way_out(plan, graph, end).leaves]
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
