"""How much of each road a node takes: enough for its kerbs' corners, its bend and its taper, or its ring."""

from __future__ import annotations

import cmath
import math
from functools import lru_cache
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.axes import CACHED, Axis, least_radius
from lw_core.roads.building.paths import DIGITS, Spot, near, wrapped
from lw_core.roads.building.sections import HAND, Flank, flank
from lw_core.roads.building.stretches import Level
from lw_core.scene.roads.plan import CrossSection, JunctionSetting
from lw_core.scene.roads.reference import Side

KERB_RADIUS = 6.0
CROSSING_ROOM = 5.5
"""What a crossing adds to each arm of a junction, in metres."""
SHORTEST_STRETCH = 1.0
MOST_ARMS = 6
SHARPEST = math.radians(25)
"""The least angle between two roads that meet."""
STRAIGHT = math.radians(45)
"""A way through a junction that turns by less goes straight on."""
TAPER_SECONDS = 0.6
"""A taper takes this long at the speed limit for each metre by which it moves an edge."""
RING_RADIUS = 14.0
RING_RADII = (9.0, 80.0)
RING_WIDTH = 5.0
ENTRY_RADIUS = 8.0
_WIDEST_ENTRY = math.radians(38)
_FLAT_CORNER = math.radians(150)
_SEARCHED, _RAIL_STEP = 120.0, 4.0
_TAPER_RADIUS, _STEEPEST_LINK, _SHORTEST_LINK = 20.0, 0.06, 4.0
_SWERVE = 1.7
"""How many radians a link may turn beyond the angle between its roads."""


class Visit(NamedTuple):
    """The span of an axis over which it meets the others of a node."""

    axis: Axis
    low: float
    high: float


class Arm(NamedTuple):
    """A road that leaves a node from `s`, with the axis (1) or against it (-1). The node takes `trim` metres of it."""

    axis: Axis
    s: float
    way: int
    trim: float = 0.0
    level: Level | None = None

    @property
    def room(self) -> float:
        return self.axis.length - self.s if self.way > 0 else self.s

    @property
    def mouth(self) -> float:
        return self.s + self.way * self.trim

    @property
    def section(self) -> CrossSection:
        return self.axis.section_at(self.s + self.way * KERB_RADIUS)

    @property
    def inward(self) -> Flank:
        return flank(self.section, -self.way)

    @property
    def outward(self) -> Flank:
        return flank(self.section, self.way)

    def spot(self, distance: float) -> Spot:
        return self.axis.spot(self.s + self.way * distance, self.way)


class Ring(NamedTuple):
    radius: float
    gates: tuple[tuple[float, float], ...]
    """For each arm, the angles at which the ring's traffic enters and leaves its junction."""
    z: float
    gradient: complex


class Layout(NamedTuple):
    kind: Literal["joint", "junction", "roundabout", "nose"]
    centre: complex
    arms: tuple[Arm, ...]
    """A turn towards the kerb leads from each to the next."""
    spans: tuple[Visit, ...]
    """What it takes out of the axes."""
    main: tuple[int, ...] = ()
    ring: Ring | None = None


def centre_of(visits: tuple[Visit, ...]) -> complex:
    """On the roads that run through it, if any do."""
    through = [visit for visit in visits if visit.low > 0 and visit.high < visit.axis.length] or list(visits)
    return sum(visit.axis.spot((visit.low + visit.high) / 2).point for visit in through) / len(through)


@lru_cache(CACHED)
def layout(visits: tuple[Visit, ...], side: Side, setting: JunctionSetting | None, taper_room: float) -> Layout:
    """A road that only just reaches beyond a node is taken to end there."""
    centre = centre_of(visits)
    arms = [Arm(axis, s, way) for axis, low, high in visits for s, way in ((low, -1), (high, 1))]
    arms = [arm for arm in arms if arm.room > 0]
    overshoot = max(visit.axis.kerb for visit in visits)
    while True:
        stubs = [arm for arm in arms if arm.room < overshoot and sum(each.axis is arm.axis for each in arms) > 1]
        if not stubs:
            _check_arms(arms, visits, centre)
            found = _laid_out(_in_turn(arms, centre, side), centre, side, setting, taper_room)
            stubs = [arm for arm in found.arms if arm.trim and arm.trim > arm.room - SHORTEST_STRETCH]
            if not stubs:
                return found._replace(spans=tuple(_span(visit, found.arms) for visit in visits))
        shortest = min(stubs, key=lambda arm: arm.room)
        arms = [arm for arm in arms if arm[:3] != shortest[:3]]


def _check_arms(arms: list[Arm], visits: tuple[Visit, ...], centre: complex) -> None:
    if len(arms) > MOST_ARMS:
        raise LatentWorldError(f"{len(arms)} roads meet {near(centre)}, and a junction takes at most {MOST_ARMS}")
    for axis, low, high in visits:
        passed = low < 1 and high > axis.length - 1 and len(arms) > 1
        if (not passed and not any(arm.axis is axis for arm in arms)) or len(arms) < 2:
            raise LatentWorldError(f"{axis.name} is too short for the junction or the bend {near(centre)}")


def _span(visit: Visit, arms: tuple[Arm, ...]) -> Visit:
    mouths = {(arm.s, arm.way): arm.mouth for arm in arms if arm.axis is visit.axis}
    return Visit(visit.axis, mouths.get((visit.low, -1), 0.0), mouths.get((visit.high, 1), visit.axis.length))


def _in_turn(arms: list[Arm], centre: complex, side: Side) -> list[Arm]:
    """From the first drawn, so that a junction's numbers do not hang on how it is turned."""
    first = min(arms, key=lambda arm: (arm.axis.order, arm.s, arm.way))
    zero = first.spot(20.0).point - centre
    return sorted(
        arms, key=lambda arm: round(-HAND[side] * cmath.phase((arm.spot(20.0).point - centre) / zero), 9) % math.tau
    )


def _laid_out(arms: list[Arm], centre: complex, side: Side, setting: JunctionSetting | None, room: float) -> Layout:
    for a, b in combinations(arms, 2):
        apart = abs(a.spot(0.0).point - b.spot(0.0).point)
        if abs(wrapped(a.spot(0.0).heading - b.spot(0.0).heading)) < SHARPEST and apart < a.axis.edge + b.axis.edge:
            if a.axis.imported and b.axis.imported:
                raise LatentWorldError(f"the two imported roads {near(centre)} are too close together to meet both")
            raise LatentWorldError(
                f"{a.axis.name} and {b.axis.name} meet at under {math.degrees(SHARPEST):.0f}° {near(centre)}; "
                "meet at a wider angle, or add a ramp"
            )
    if setting and setting.control == "roundabout":
        return _roundabout(arms, centre, side, setting.radius)
    if len(arms) == 2:
        return Layout("joint", centre, _joint(arms[0], arms[1], centre, room), ())
    trims = [max(each.axis.kerb for each in arms) + 2.0] * len(arms)
    for row, arm in enumerate(arms):
        other = (row + 1) % len(arms)
        own, next_ = _corner(arm, arms[other], side)
        trims[row], trims[other] = max(trims[row], own), max(trims[other], next_)
    extra = CROSSING_ROOM if setting and setting.crossings else 0.0
    arms = [arm._replace(trim=trim + extra) for arm, trim in zip(arms, trims, strict=True)]
    main = _main(arms, setting.main_road if setting else None)
    z, gradient = _plane(arms[0], centre)
    levelled = (arm if arm.axis is arms[0].axis else _levelled(arm, centre, z, gradient) for arm in arms)
    return Layout("junction", centre, tuple(levelled), (), main)


def _beside(arm: Arm, left: float, start: float, stop: float) -> tuple[np.ndarray, np.ndarray]:
    """Distances along an arm, and the points that lie `left` of it there."""
    distances = np.arange(start, stop, _RAIL_STEP)
    return distances, np.array([arm.spot(distance).moved(left=left).point for distance in distances.tolist()])


def _corner(first: Arm, second: Arm, side: Side) -> tuple[float, float]:
    """How far along two neighbouring arms the arc between their kerbs reaches."""
    hand = HAND[side]
    if (-hand * (second.spot(0.0).heading - first.spot(0.0).heading) + 0.3) % math.tau - 0.3 > _FLAT_CORNER:
        return 0.0, 0.0
    radius = max(KERB_RADIUS, *(each.edge - each.kerb + 1 for each in (first.inward, second.outward)))
    behind = -abs(first.spot(0.0).point - second.spot(0.0).point) - 10.0
    rails = [
        _beside(first, -hand * (first.inward.kerb + radius), behind, _SEARCHED),
        _beside(second, hand * (second.outward.kerb + radius), behind, _SEARCHED),
    ]
    lines = [shapely.LineString(paths.xy(points)) for _, points in rails]
    options = []
    for centre in shapely.points(shapely.get_coordinates(lines[0].intersection(lines[1]))):
        a, b = (
            float(np.interp(line.project(centre), np.append(0, np.abs(np.diff(points)).cumsum()), distances))
            for line, (distances, points) in zip(lines, rails, strict=True)
        )
        options.append((a, b))
    return min(options, key=sum, default=(0.0, 0.0))


def _main(arms: list[Arm], chosen: int | None) -> tuple[int, ...]:
    """The two arms of the road that has priority."""

    def claim(pair: tuple[int, int]) -> tuple[float, ...]:
        a, b = (arms[row] for row in pair)
        bend = abs(wrapped(a.spot(0.0).heading - b.spot(0.0).heading + math.pi))
        sections = a.axis.section, b.axis.section
        return (
            sum(arm.axis.key == str(chosen) for arm in (a, b)),
            bend < STRAIGHT,
            min(each.lanes + each.oncoming for each in sections),
            min(each.speed_limit or math.inf for each in sections),
            -a.axis.order - b.axis.order,
            -bend,
        )

    return max(combinations(range(len(arms)), 2), key=claim)


def _plane(arm: Arm, centre: complex) -> tuple[float, complex]:
    """The height and the gradient that a road gives to a node."""
    _, z, slope = paths.knot_at(arm.axis.heights, arm.s)
    spot = arm.axis.spot(arm.s)
    return z + slope * spot.local(centre).real, cmath.rect(slope, spot.heading)


def level_on(spot: Spot, centre: complex, z: float, gradient: complex) -> Level:
    rise, slope = ((each * gradient.conjugate()).real for each in (spot.point - centre, cmath.rect(1, spot.heading)))
    return round(z + rise, DIGITS), round(slope, DIGITS)


def _levelled(arm: Arm, centre: complex, z: float, gradient: complex) -> Arm:
    return arm._replace(level=level_on(arm.spot(arm.trim), centre, z, gradient))


def _joint(first: Arm, second: Arm, centre: complex, room: float) -> tuple[Arm, Arm]:
    """A bend takes from both roads. A taper is all in the later one, so that adding a road moves nothing."""
    start, end = first.spot(0.0).reversed(), second.spot(0.0)
    gap, turn = start.local(end.point), abs(wrapped(end.heading - start.heading))
    rise = abs(first.axis.height(first.s) - second.axis.height(second.s))
    sides = ((first.inward, second.outward), (first.outward, second.inward))
    if abs(gap) < 2e-3 and turn < 2e-4 and rise < 2e-3 and all(a == b for a, b in sides):
        return first, second
    shift = abs(gap.imag) + max(abs(x - y) for a, b in sides for x, y in zip(a[1:], b[1:], strict=True))
    speed = min(arm.axis.section.speed_limit or 25.0 for arm in (first, second))
    # An eased taper bends by 6 shift / length² at its ends.
    shortest = max(math.sqrt(6 * shift * _TAPER_RADIUS), rise / _STEEPEST_LINK, _SHORTEST_LINK)
    taper = max(min(shift * speed * TAPER_SECONDS, room), shortest)
    radius = max(least_radius(arm.axis.section) for arm in (first, second))
    tangent = 1.5 * radius * math.tan(min(turn, 3.0) / 2) if turn > 0.02 else 0.0
    fixed = first.axis.imported and first.s == first.axis.length
    for more in np.arange(0.0, _SEARCHED, 2.0).tolist():
        trims = (0.0 if fixed else tangent + (more if tangent else 0.0)), max(tangent, taper) + more
        path = paths.joining(first.spot(trims[0]).reversed(), second.spot(trims[1]))
        direct = paths.winding(path) < turn + _SWERVE
        if direct and paths.tightest(path) >= radius + shift / 2 and paths.length_of(path) >= shortest - 1e-6:
            return first._replace(trim=trims[0]), second._replace(trim=trims[1])
    raise LatentWorldError(
        f"{first.axis.name} and {second.axis.name} meet too sharply, or too far out of line, {near(centre)}"
    )


def _roundabout(arms: list[Arm], centre: complex, side: Side, wanted: float | None) -> Layout:
    """Without a radius, the ring grows until every arm has room."""
    turning = -HAND[side]
    entry = max(ENTRY_RADIUS, *(arm.axis.edge - arm.axis.kerb + 1 for arm in arms))
    rails = [
        [
            _beside(arm, sign * turning * (each.kerb + entry), 0.0, _SEARCHED)
            for sign, each in ((-1, arm.outward), (1, arm.inward))
        ]
        for arm in arms
    ]
    radii = np.arange(wanted or RING_RADIUS, RING_RADII[1] + 0.5, 1.0).tolist()
    for radius in radii:
        touches = [[_touch(*rail, centre, radius + RING_WIDTH / 2 + entry) for rail in pair] for pair in rails]
        gates = tuple((before[1], after[1]) for before, after in touches)
        widths = [turning * wrapped(after - before) for before, after in gates]
        gaps = [turning * (gates[(row + 1) % len(gates)][0] - gate[1]) % math.tau for row, gate in enumerate(gates)]
        in_turn = sum(widths) + sum(gaps) < math.tau + 1 and min(widths) > 0
        if not in_turn or max(widths) > 2 * _WIDEST_ENTRY or min(gaps) * radius < 2 * SHORTEST_STRETCH:
            continue
        if wanted and radius != wanted:
            raise LatentWorldError(f"the roundabout {near(centre)} needs a radius of {radius:.0f} m for its roads")
        z, gradient = _plane(arms[0], centre)
        trimmed = (
            arm._replace(trim=max(a[0], b[0], radius + ENTRY_RADIUS)) for arm, (a, b) in zip(arms, touches, strict=True)
        )
        levelled = tuple(_levelled(arm, centre, z, gradient) for arm in trimmed)
        return Layout("roundabout", centre, levelled, (), ring=Ring(radius, gates, z, gradient))
    raise LatentWorldError(f"the roads {near(centre)} are too close together for a roundabout")


def _touch(distances: np.ndarray, points: np.ndarray, centre: complex, reach: float) -> tuple[float, float]:
    """The distance along an arm, and the angle round the ring, at which a rail is `reach` from the centre."""
    away = np.maximum.accumulate(np.abs(points - centre))
    return float(np.interp(reach, away, distances)), cmath.phase(complex(np.interp(reach, away, points)) - centre)
