"""A ramp: a lane beside the main road with its taper, the nose where the two part, and a road that leads away."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.axes import CACHED, Axis, alignment
from lw_core.roads.building.joints import Pair, paired, tapered
from lw_core.roads.building.junctions import connections, junction_ties
from lw_core.roads.building.layouts import SHORTEST_STRETCH, Arm, Layout, Visit
from lw_core.roads.building.nodes import Node
from lw_core.roads.building.paths import Spot, near
from lw_core.roads.building.roadside import outline, point_of, way_beside
from lw_core.roads.building.sections import HAND, flank, lane_section, seen, within
from lw_core.roads.building.stretches import Mouth, Part, Widening, of_kind, reach, road_between
from lw_core.scene.roads.network import Area, Junction
from lw_core.scene.roads.plan import CrossSection, DrawnRamp, RoadPoint
from lw_core.scene.roads.reference import Road

LENGTHS = (30.0, 1000.0)
RAMP_LIMIT = 80 / 3.6
_LONGEST_TAPER, _TAPER_SHARE = 60.0, 0.4
_SHOULDER, _GORE = 1.0, 0.5
_SHORTEST_NOSE, _PARTING = 30.0, 0.2
"""The nose ends with the ramp this many metres further out for each metre along."""
_AWAY = ((50.0, 10.0), (100.0, 35.0))
"""The ramp's further points: metres along the main road from the nose, and metres out."""


class Ramp(NamedTuple):
    axis: Axis
    off: bool
    nose: Visit
    lane: Widening

    @property
    def extent(self) -> Visit:
        """Of the main road."""
        axis, low, high = self.nose
        return Visit(axis, min(low, self.lane.widths[0][0]), max(high, self.lane.widths[-1][0]))


@lru_cache(CACHED)
def ramp_of(key: str, main: Axis, drawn: DrawnRamp) -> Ramp:
    at, section, side = point_of(drawn.at), main.section, main.side
    name = f"the ramp {near(at)}"
    if drawn.kind not in ("on", "off"):
        raise LatentWorldError("a ramp's kind must be 'on' or 'off'")
    if not within(drawn.length, *LENGTHS):
        raise LatentWorldError("a ramp's lane must be {:g} to {:g} m long".format(*LENGTHS))
    if section.cycle_lane or section.parking:
        raise LatentWorldError(f"{name} would cut the cycle lane or the parking of {main.name}")
    way = way_beside(main, at)
    way = way if seen(section, way).lanes else -way
    own, width, start = flank(section, way), section.lane_width, main.nearest(at)
    away = way if drawn.kind == "off" else -way
    shift = own.edge - own.lanes + _SHOULDER + _GORE
    end = start + away * max(_SHORTEST_NOSE, 2 * shift / _PARTING)
    points = []
    for along, out in ((0.0, 0.0), *_AWAY):
        s = end + away * along
        point = main.spot(s, way).moved(left=HAND[side] * (own.lanes + shift + width / 2 + out)).point
        points.append(RoadPoint(point.real, point.imag, z=main.height(s)))
    limit = min(section.speed_limit or RAMP_LIMIT, RAMP_LIMIT)
    slip = CrossSection(1, 0, width, shoulder=_SHOULDER, sidewalk=0.0, speed_limit=limit, markings=section.markings)
    axis = Axis(key, name, main.order + 0.5, side, slip, *alignment(name, tuple(points[:: away * way]), slip))
    full = drawn.length - min(_LONGEST_TAPER, _TAPER_SHARE * drawn.length)
    widths = sorted((start - away * s, value, 0.0) for s, value in ((0.0, width), (full, width), (drawn.length, 0.0)))
    ramp = Ramp(axis, away == way, Visit(main, *sorted((start, end))), Widening(way, "driving", tuple(widths)))
    _, low, high = ramp.extent
    if (missing := max(SHORTEST_STRETCH - low, high + SHORTEST_STRETCH - main.length)) > 0:
        raise LatentWorldError(f"{name} needs {high - low:.0f} m of {main.name}, and runs {missing:.0f} m past its end")
    return ramp


def noses_of(ramps: list[Ramp], nodes: list[Node]) -> Iterator[Node]:
    """Ramps that face each other across the road share one."""
    taken: dict[Axis, list[Visit]] = defaultdict(list)
    for node in nodes if ramps else ():
        for span in node.layout.spans:
            taken[span.axis].append(span)
    groups: list[list[Ramp]] = []
    for row, ramp in enumerate(ramps := sorted(ramps, key=lambda each: (each.nose.axis.key, each.nose.low))):
        tip = Visit(ramp.axis, *[0.0 if ramp.off else ramp.axis.length] * 2)
        others = [each.extent for each in ramps[:row] if each.lane.way == ramp.lane.way] + taken[ramp.nose.axis]
        if any(_touch(ramp.extent, each) for each in others) or any(_touch(tip, each) for each in taken[ramp.axis]):
            raise LatentWorldError(f"{ramp.axis.name} is too close to a junction, a change of lanes or another ramp")
        if groups and any(_touch(ramp.nose, each.nose) for each in groups[-1]):
            groups[-1].append(ramp)
        else:
            groups.append([ramp])
    for group in groups:
        main, low, high = group[0].nose.axis, group[0].nose.low, max(ramp.nose.high for ramp in group)
        tips = [Arm(each.axis, 0.0, 1) if each.off else Arm(each.axis, each.axis.length, -1) for each in group]
        spans = (Visit(main, low, high), *(Visit(arm.axis, arm.s, arm.s) for arm in tips))
        layout = Layout("nose", main.spot(low).point, (Arm(main, low, -1), Arm(main, high, 1), *tips), spans)
        yield Node(group[0].axis.key, layout)


def _touch(one: Visit, other: Visit) -> bool:
    return one.axis is other.axis and max(one.low - other.high, other.low - one.high) < SHORTEST_STRETCH


@lru_cache(CACHED)
def nose(number: int, mouths: tuple[Mouth, ...]) -> Part:
    """The mouths are the main road's two, and then the ramps'. No lane crosses another, so none gives way."""
    roads: list[Road] = []
    areas: list[Area] = []

    def add(start: Mouth, end: Mouth, first: Spot, last: Spot, pairs: list[Pair]) -> paths.Path:
        path = paths.joining(first, last)
        section = lane_section(0.0, start.side, tapered(pairs, paths.length_of(path)), painted=start.painted)
        roads.append(road_between(number + 1 + len(roads), start, end, path, section, number))
        return path

    for start, end in (mouths[:2], mouths[1::-1]):
        coming, going = start.inward, end.outward
        for slip in mouths[2:]:
            off = slip.contact == "start"
            if abs(paths.wrapped(slip.spot.heading - (end if off else start).spot.heading)) > math.pi / 2:
                continue
            strips = coming if off else going
            split = strips.index(of_kind(strips, "driving")[-1])
            edge = reach(strips[:split])
            if off:
                path = add(start, slip, start.arriving(edge), slip.leaving(0.0), paired(coming[split:], slip.outward))
                coming = coming[:split]
            else:
                path = add(slip, end, slip.arriving(0.0), end.leaving(edge), paired(slip.inward, going[split:]))
                going = going[:split]
            areas.append(_gore(f"{number}/gore/{len(areas)}", start, end, edge, path, off))
        if coming or going:
            add(start, end, start.arriving(0.0), end.leaving(0.0), paired(coming, going))
    through = Junction(str(number), connections=connections(roads))
    return Part(tuple(roads), (through,), areas=tuple(areas), ties=junction_ties(number, mouths))


def _gore(name: str, start: Mouth, end: Mouth, edge: float, ramp: paths.Path, off: bool) -> Area:
    """The wedge between the main road's lanes and the ramp's."""
    inner = paths.sampled(paths.joining(start.arriving(edge), end.leaving(edge)))
    outer = paths.sampled(ramp)
    heights = [np.interp(s, [0, s[-1]], [start.z, end.z]) for s, _ in (inner, outer)]
    kept = slice(1, None) if off else slice(None, -1)
    return Area(name, "road", outline(inner[1] + outer[1][kept][::-1], np.append(heights[0], heights[1][kept][::-1])))
