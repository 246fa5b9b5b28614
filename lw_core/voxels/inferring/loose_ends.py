"""What lies straight on from the end of a stretch: the edge of the scene, another road, or nothing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan, as_points
from lw_core.voxels.inferring.links import End, RoadGraph
from lw_core.voxels.inferring.stretches import SPACING, Stretch, runs, without_overlaps

FADING = 28.0
"""Ground thins out with range. A road is carried over this many metres of no ground, to the edge of the scene."""
CORNER, WIDEST_CORNER = 2.5, 8.0
"""The metres of a road that a junction's rounded corner takes."""
_RUN_ON = np.arange(0.0, 60.0, 0.2)


class WayOut(NamedTuple):
    """Straight on from an end."""

    length: float
    leaves: bool = False
    """The road leaves the scene there, or the part of it that has ground."""
    meets: int | None = None
    """The stretch that it runs into."""


def way_out(plan: GroundPlan, graph: RoadGraph, end: End) -> WayOut:
    place, out, width = graph.mouth(end)
    rays = place + out * (_RUN_ON + 1j * width * np.array([[-0.3], [0.0], [0.3]]))
    cover = plan.cover(rays)
    other, unseen = ((cover == each).cumsum(1) * _RUN_ON[1] for each in (Cover.OTHER, Cover.UNSEEN))
    stopped = (cover == Cover.BEYOND) | (other > 1.0) | (unseen > min(FADING, graph.stretches[end.stretch].length))
    stopped[:, -1] = True
    stop = stopped.argmax(1)
    if (beyond := cover[range(3), stop] == Cover.BEYOND).sum() >= 2:
        way = WayOut(float(_RUN_ON[stop[beyond].max()]), leaves=True)
    else:
        paved = int(np.append(cover[1, :-1] == Cover.ROAD, False).argmin())
        way = WayOut(float(_RUN_ON[max(paved - 1, 0)]), leaves=bool(cover[1, paved] == Cover.UNSEEN))
    s = np.arange(0.5, way.length, 1.0)
    rows, others = graph.outlines.query(shapely.points(as_points(place + out * s)), "within")
    return WayOut(float(s[rows.min()]), meets=int(others[rows.argmin()])) if len(rows) else way


def far_arms(plan: GroundPlan, graph: RoadGraph) -> list[Stretch]:
    """Where a road goes straight on through a junction and out of the scene, with too little kerb there to trace."""
    arms = []
    for end, others in graph.linked.items():
        if graph.stretches[end.stretch].ring or any(graph.in_line(end, other) for other in others):
            continue
        (place, out, width), way = graph.mouth(end), way_out(plan, graph, end)
        far_side = max(((graph.mouth(other)[0] - place) / out).real + graph.mouth(other)[2] / 2 for other in others)
        first = min(far_side + CORNER, way.length - 2 * SPACING)
        if way.leaves and first > 0:
            s = np.linspace(first, way.length, int((way.length - first) / SPACING) + 2)
            arm = Stretch(place + out * s, np.full(len(s), width))
            if (plan.cover(arm.middle[:2]) == Cover.ROAD).all():
                arms.append(arm)
    return [arm for arm in without_overlaps(graph.stretches + arms) if arm in arms] if arms else []


def opened_to_side_roads(plan: GroundPlan, graph: RoadGraph) -> list[Stretch]:
    """The stretches, with a gap for a junction wherever an end runs into one's flank."""
    kept = [np.ones(len(stretch.width), bool) for stretch in graph.stretches]
    for end in graph.ends:
        if any(graph.in_line(end, other) for other in graph.linked.get(end, [])):
            continue
        (place, out, width), way = graph.mouth(end), way_out(plan, graph, end)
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


def run_out(plan: GroundPlan, graph: RoadGraph) -> RoadGraph:
    """With each loose end carried on to the end of the road, or to another stretch."""
    stretches = list(graph.stretches)
    for end in graph.ends:
        if end not in graph.linked and (length := way_out(plan, graph, end).length) > 0.5:
            (place, out, _), way = graph.mouth(end), 1 if end.last else -1
            added = place + out * np.linspace(0, length, int(length / SPACING) + 2)[1:]
            own = stretches[end.stretch][::way]
            longer = replace(own, middle=np.append(own.middle, added), width=np.pad(own.width, (0, len(added)), "edge"))
            stretches[end.stretch] = longer[::way]
    return RoadGraph(stretches, graph.links)
