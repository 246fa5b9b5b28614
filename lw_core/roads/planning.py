"""A new scene's roads, planned by rule from a seed and the user's wishes. The ego stands at the origin, facing +x."""

import contextlib
import math
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.building import with_plan
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import (
    CrossSection,
    DrawnBays,
    DrawnRamp,
    DrawnRoad,
    JunctionSetting,
    Place,
    RoadPlan,
    RoadPoint,
)
from lw_core.scene.scene import ROAD_KINDS, SETTINGS, Conditions, Side

KMH = 3.6
SHARES = {"street": 0.26, "curve": 0.17, "t-junction": 0.2, "crossroads": 0.17, "roundabout": 0.06, "motorway": 0.14}
"""How often a seed picks each kind of road, a motorway as often as the corpus has one.
Ramps and car parks come only when they are asked for."""
MOTORWAYS = ("motorway", "on-ramp", "off-ramp")
RANGES = {
    "lanes": (1, 6, "lanes each way"),
    "lane_width": (2.5, 5.0, "m"),
    "speed_limit": (5 / KMH, 200 / KMH, "m/s (5 to 200 km/h)"),
    "radius": (10.0, 10_000.0, "m"),
}
BEHIND, AHEAD, ARM = 110.0, 130.0, 80.0
"""How far the ego's road is planned, and a side road, in metres. Outpainting carries them on."""
GRASS_MEDIANS = 0.5
"""The share of networks that have them, as in the corpus."""
SIGNALS, CROSSINGS = 0.3, 0.4
"""The shares of junctions that have them, where that is left open. Those with lights all have crossings."""
TRIES = 8
AISLE_PITCH = 19.0
"""Between a car park's aisles, with two rows of bays."""


def road_kind(conditions: Conditions, rng: np.random.Generator) -> str:
    """The kind that was asked for, or else one that shows the other wishes."""
    check_conditions(conditions)
    kinds = list(SHARES)
    if conditions.signals:
        kinds = ["t-junction", "crossroads"]
    elif (conditions.speed_limit or 0) > 90 / KMH or conditions.setting == "motorway":
        kinds = ["motorway"]
    elif conditions.radius:
        kinds = ["curve"]
    elif conditions.setting:
        kinds.remove("motorway")
    odds = np.array([SHARES[kind] for kind in kinds])
    return conditions.road or kinds[rng.choice(len(kinds), p=odds / odds.sum())]


def check_conditions(conditions: Conditions) -> None:
    if conditions.road not in (None, *ROAD_KINDS):
        raise LatentWorldError(f"'{conditions.road}' is not a road kind; choose from {', '.join(ROAD_KINDS)}")
    if conditions.setting not in (None, *SETTINGS):
        raise LatentWorldError(f"'{conditions.setting}' is not a setting; choose from {', '.join(SETTINGS)}")
    for name, (low, high, unit) in RANGES.items():
        value = getattr(conditions, name)
        if value is not None and not (low - 1e-9 <= value <= high + 1e-9 and (name != "lanes" or value % 1 == 0)):
            raise LatentWorldError(f"{name} must be from {low:.4g} to {high:.5g} {unit}")
    wishes = [name for name in (*RANGES, "signals", "setting") if getattr(conditions, name)]
    wishes += [f"the road '{conditions.road}'"] * (conditions.road not in (None, *SHARES))
    if conditions.free_roads and wishes:
        raise LatentWorldError(f"free roads are G_L's own, so {wishes[0]} cannot be asked for with them")


def planned_network(kind: str, conditions: Conditions, side: Side, rng: np.random.Generator) -> RoadNetwork:
    """What is left open is drawn again if it does not suit the wishes, as a wide road does not a tight bend."""

    def attempt() -> RoadNetwork:
        plan = planned(kind, conditions, side, rng)
        return with_plan(RoadNetwork(grass_medians=bool(rng.random() < GRASS_MEDIANS)), plan, side)

    for _ in range(TRIES - 1):
        with contextlib.suppress(LatentWorldError):
            return attempt()
    return attempt()


def planned(kind: str, conditions: Conditions, side: Side, rng: np.random.Generator) -> RoadPlan:
    hand = 1 if side == "right" else -1
    if kind == "car-park":
        return _car_park(conditions, hand, rng)
    section = motorway_section(conditions, rng) if kind in MOTORWAYS else street_section(conditions, rng, kind)
    lane = section.lanes - 1 if kind.endswith("ramp") else rng.integers(section.lanes)
    middle = hand * float(section.median / 2 + (lane + 0.5) * section.lane_width)
    if kind in MOTORWAYS:
        return _motorway(kind, section, middle, conditions.radius, hand, rng)
    if kind in ("street", "curve"):
        return _street(kind, section, middle, conditions, rng)
    ring = ring_radius(section, rng) if kind == "roundabout" else 0.0
    if kind == "roundabout" and conditions.radius:
        ring = min(conditions.radius, 60.0)
        if ring != conditions.radius:
            raise LatentWorldError("a roundabout's radius can be at most 60 m")
    at = (ring + rng.uniform(13, 16) if ring else rng.uniform(19, 27)) + max(half_width(section) - 9, 0.0), middle
    radius = None if ring else conditions.radius
    main = DrawnRoad(1, _course(middle, at[0] + 35, radius, rng), section)
    arms = 2 if kind == "crossroads" or (kind == "roundabout" and rng.random() < 0.6) else 1
    setting = junction_setting(at, ring, conditions, rng)
    return RoadPlan((main, side_road(2, RoadPoint(*at), 0.0, arms, section, conditions, rng)), (setting,))


def street_section(conditions: Conditions, rng: np.random.Generator, kind: str = "street") -> CrossSection:
    drawn = 1 if kind == "roundabout" else int(rng.choice([1, 2, 3], p=[0.62, 0.33, 0.05]))
    if conditions.setting == "countryside":
        return _country_section(conditions, rng)
    lanes = int(conditions.lanes or drawn)
    return CrossSection(
        lanes=lanes,
        oncoming=lanes,
        lane_width=conditions.lane_width or round(rng.uniform(3.3, 3.9), 2),
        median=round(rng.uniform(1.6, 4.0), 1) * bool(rng.random() < (0.1, 0.4, 0.9)[min(lanes, 3) - 1]),
        parking=2.4 * bool(rng.random() < 0.35 and lanes < 3),
        verge=round(rng.uniform(1.2, 2.4), 1) * bool(rng.random() < 0.3),
        sidewalk=round(rng.uniform(2.2, 3.8), 1),
        speed_limit=conditions.speed_limit or float(rng.choice([30, 40, 50, 50] if lanes == 1 else [50, 50, 60])) / KMH,
    )


def _country_section(conditions: Conditions, rng: np.random.Generator) -> CrossSection:
    lanes = int(conditions.lanes or 1)
    return CrossSection(
        lanes=lanes,
        oncoming=lanes,
        lane_width=conditions.lane_width or round(rng.uniform(3.3, 3.7), 2),
        sidewalk=0.0,
        speed_limit=conditions.speed_limit or float(rng.choice([60, 70])) / KMH,
    )


def motorway_section(conditions: Conditions, rng: np.random.Generator) -> CrossSection:
    lanes = int(conditions.lanes or rng.integers(2, 5))
    return CrossSection(
        lanes=lanes,
        oncoming=lanes,
        lane_width=conditions.lane_width or round(rng.uniform(3.5, 3.8), 2),
        median=round(rng.uniform(2.5, 5.0), 1),
        shoulder=2.5,
        sidewalk=0.0,
        speed_limit=conditions.speed_limit or float(rng.choice([100, 110, 120, 130])) / KMH,
    )


def half_width(section: CrossSection) -> float:
    """From a two-way road's middle to the back of its sidewalk."""
    beside = section.cycle_lane + section.parking + section.shoulder + section.verge + section.sidewalk
    return section.median / 2 + max(section.lanes, section.oncoming) * section.lane_width + beside


def ring_radius(section: CrossSection, rng: np.random.Generator) -> float:
    return round(half_width(section) * (1 if section.lanes == 1 else 1.6) + rng.uniform(4, 7))


def junction_setting(at: Place, ring: float, conditions: Conditions, rng: np.random.Generator) -> JunctionSetting:
    if ring:
        return JunctionSetting(at, "roundabout", radius=ring)
    chance = rng.random()
    signals = chance < SIGNALS if conditions.signals is None else conditions.signals
    return JunctionSetting(at, "signals" if signals else "priority", crossings=bool(chance < CROSSINGS or signals))


def side_road(
    number: int,
    at: RoadPoint,
    heading: float,
    arms: int,
    main: CrossSection,
    conditions: Conditions,
    rng: np.random.Generator,
) -> DrawnRoad:
    """A road that ends on, or with two arms crosses, one that passes `at` on that heading."""
    section = street_section(replace(conditions, lanes=conditions.lanes or int(rng.integers(main.lanes) + 1)), rng)
    limit = min(section.speed_limit or math.inf, main.speed_limit or math.inf)
    section = replace(section, verge=main.verge, sidewalk=main.sidewalk or section.sidewalk, speed_limit=limit)
    away = heading + rng.choice([-1, 1]) * math.pi / 2 + rng.choice([0.0, rng.uniform(-0.25, 0.25)])
    return DrawnRoad(number, (onwards(at, away, -ARM) if arms == 2 else at, onwards(at, away, ARM)), section)


def onwards(point: RoadPoint, heading: float, distance: float, radius: float | None = None) -> RoadPoint:
    return RoadPoint(point.x + distance * math.cos(heading), point.y + distance * math.sin(heading), radius, point.z)


def bend(start: RoadPoint, heading: float, before: float, radius: float, turn: float, after: float) -> list[RoadPoint]:
    """The corner and the end of a road that runs straight for `before` metres, turns, and runs straight again."""
    tangent = radius * math.tan(abs(turn) / 2)
    corner = onwards(start, heading, before + tangent, radius)
    return [corner, onwards(corner, heading + turn, tangent + after)]


def _course(middle: float, straight: float, radius: float | None, rng: np.random.Generator) -> tuple[RoadPoint, ...]:
    """The ego's road, with a bend that begins `straight` metres ahead if it has a radius."""
    start = RoadPoint(-BEHIND, middle)
    if not radius:
        return start, RoadPoint(max(AHEAD, straight + 60), middle)
    turn = rng.choice([-1, 1]) * min(max(rng.uniform(0.7, 1.5) * min(80 / radius, 1), 150 / radius), 1.5, 600 / radius)
    return start, *bend(start, 0.0, BEHIND + straight, radius, turn, 80.0)


def _street(
    kind: str, section: CrossSection, middle: float, conditions: Conditions, rng: np.random.Generator
) -> RoadPlan:
    slowest = max((section.speed_limit or 0) ** 2 / 4, 30.0, 2 * half_width(section))
    radius = conditions.radius or (round(slowest * rng.uniform(1, 1.5)) if kind == "curve" else None)
    main = DrawnRoad(1, _course(middle, rng.uniform(0, 6), radius, rng), section)
    if not conditions.signals:
        return RoadPlan((main,))
    before, end = main.points[-2:]
    heading = math.atan2(end.y - before.y, end.x - before.x)
    at = onwards(end, heading, -45.0)
    crossing = side_road(2, at, heading, 2, section, conditions, rng)
    return RoadPlan((main, crossing), (junction_setting((at.x, at.y), 0.0, conditions, rng),))


def _motorway(
    kind: str, section: CrossSection, middle: float, radius: float | None, hand: int, rng: np.random.Generator
) -> RoadPlan:
    if kind == "motorway":
        radius = radius or rng.choice([0, round(rng.uniform(700, 2000), -1)])
        return RoadPlan((DrawnRoad(1, _course(middle, 0.0, float(radius), rng), section),))
    points = (RoadPoint(-2 * BEHIND, middle), *_course(middle, 2 * AHEAD - 60, radius, rng)[1:])
    at = rng.uniform(30, 42) if kind == "on-ramp" else rng.uniform(-40, -28), -hand * section.lane_width
    return RoadPlan((DrawnRoad(1, points, section),), ramps=(DrawnRamp(1, at, "on" if kind == "on-ramp" else "off"),))


def _car_park(conditions: Conditions, hand: int, rng: np.random.Generator) -> RoadPlan:
    """The ego's aisle between two streets, and a loop of aisle on each side of it. The wishes are the streets'."""
    aisle = CrossSection(lane_width=3.1, sidewalk=0.0, speed_limit=15 / KMH)
    middle, street = hand * aisle.lane_width / 2, street_section(conditions, rng)
    back, front = -rng.uniform(24, 32), rng.uniform(26, 34)
    gates = back - 24 - half_width(street), front + 24 + half_width(street)
    roads = [DrawnRoad(1, (RoadPoint(gates[0], middle), RoadPoint(gates[1], middle)), aisle)]
    roads += [DrawnRoad(n, (RoadPoint(x, -ARM), RoadPoint(x, ARM)), street) for n, x in enumerate(gates, 2)]
    rows = [(1, middle + 4), (1, middle - 4)]
    for number, y in enumerate((middle + AISLE_PITCH, middle - AISLE_PITCH), 4):
        corners = RoadPoint(back, y, 7.6), RoadPoint(front, y, 7.6)
        roads.append(DrawnRoad(number, (RoadPoint(back, middle), *corners, RoadPoint(front, middle)), aisle))
        rows += [(number, y + 4), (number, y - 4)]
    bays = tuple(DrawnBays(road, (back + 11, y), (front - 11, y)) for road, y in rows)
    settings = tuple(junction_setting((x, middle), 0.0, conditions, rng) for x in gates)
    return RoadPlan(tuple(roads), settings, bays=bays)
