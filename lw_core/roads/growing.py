"""Carrying a network on from its open ends, by rule, with bends, junctions and roundabouts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads import planning
from lw_core.roads.building import open_ends, with_plan
from lw_core.roads.building.lane_groups import OpenEnd
from lw_core.roads.queries import locate
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import CARRIAGEWAY, RoadNetwork
from lw_core.scene.roads.plan import DrawnRoad, RoadPlan, RoadPoint
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned, wrap

JUNCTION_SHARE, ROUNDABOUT_SHARE, BEND_SHARE = 0.55, 0.2, 0.55
"""Of a street's stretches, those with a junction; of junctions, the roundabouts; of all stretches, those that bend."""
FASTEST_STREET = 20.0
"""In m/s. A faster road gets no junctions."""
ROOM, CLEAR_AHEAD, MOUTH = 22.0, 70.0, 12.0
"""A new road keeps this far from other lanes, has this much room to go on, and may start on this much old ground."""
STUB = 45.0
"""The length of the plain stretch that is tried when nothing else fits."""
OPEN_COUNTRY = 500.0
"""A road that has this many metres of room straight ahead is taken to be able to go on for ever."""
ROUNDS = 4

Random = Callable[[int, int], np.random.Generator]


def grown(
    scene: Scene, low: np.ndarray, high: np.ndarray, random: Random, frontier: OpenEnd | None = None
) -> RoadNetwork:
    """With each road that ends in a rectangle carried on out of it, where there is room. `random` is by place.

    `frontier` is the end that the ego makes for. That road grows only into open country, which the others leave to it.
    """
    network = scene.roads
    for _ in range(0 if network.whole else ROUNDS):
        before = network
        for end in open_ends(network):
            x, y = end.point[:2]
            if (low <= (x, y)).all() and (high >= (x, y)).all():
                leads = frontier is not None and end.point == frontier.point
                network, new_end = _carried_on(scene, network, end, frontier, leads, random(round(x), round(y)))
                frontier = new_end if leads else frontier
        if network is before:
            break
    return network


def faces_open_country(scene: Scene, end: OpenEnd) -> bool:
    start = RoadPoint(*end.point[:2])
    ahead = DrawnRoad(0, (start, planning.onwards(start, end.heading, OPEN_COUNTRY)), end.section)
    return _fits(scene, scene.roads, ahead, attached=True, plain=False, clear_ahead=0.0)


def _carried_on(
    scene: Scene, network: RoadNetwork, end: OpenEnd, frontier: OpenEnd | None, leads: bool, rng: np.random.Generator
) -> tuple[RoadNetwork, OpenEnd]:
    """The network, and where that road now ends."""
    ahead = planning.onwards(RoadPoint(*end.point[:2]), end.heading, MOUTH + 2)
    if scene.background.has(np.array([[ahead.x, ahead.y]]))[0]:
        return network, end
    plan = network.plan
    for stretch, plain in _stretches(scene, end, max((road.id for road in plan.roads), default=0) + 1, rng):
        main, *sides = stretch.roads
        clear_ahead = 0.0 if plain else OPEN_COUNTRY if leads else CLEAR_AHEAD
        if (
            _fits(scene, network, main, attached=True, plain=plain, clear_ahead=clear_ahead)
            and all(_fits(scene, network, side, attached=False, plain=False, clear_ahead=CLEAR_AHEAD) for side in sides)
            and (frontier is None or leads or not any(_bars(road, frontier) for road in stretch.roads))
        ):
            longer = replace(plan, roads=plan.roads + stretch.roads, junctions=plan.junctions + stretch.junctions)
            try:
                network = with_plan(network, longer, scene.side)
            except LatentWorldError:
                continue
            last = main.points[-1].x, main.points[-1].y
            return network, min(open_ends(network), key=lambda each: math.dist(each.point[:2], last))
    return network, end


def _bars(road: DrawnRoad, frontier: OpenEnd) -> bool:
    """Whether a road would take from the room ahead of an end."""
    ahead = frontier.point[:2] + turned([[2 * ROOM, 0.0], [2 * OPEN_COUNTRY, 0.0]], frontier.heading)
    room = planning.half_width(road.section) + planning.half_width(frontier.section) + ROOM
    return bool(
        shapely.LineString([(point.x, point.y) for point in road.points]).dwithin(shapely.LineString(ahead), room)
    )


def _stretches(scene: Scene, end: OpenEnd, number: int, rng: np.random.Generator) -> Iterator[tuple[RoadPlan, bool]]:
    """What could follow an end, from what the seed would like to what has the best chance, and whether it is a stub."""
    start, section = RoadPoint(end.point[0], end.point[1], z=end.point[2]), end.section
    speed, half = section.speed_limit or 50 / planning.KMH, planning.half_width(section)
    tightest = max(speed**2 / 2.2, 4 * half, 40.0)
    # Roads bend away from where the scene began, so that a long drive does not run into its own past.
    outwards = float(wrap(math.atan2(start.y, start.x) - end.heading)) * (math.hypot(start.x, start.y) > 150)
    widest = min(120 / tightest, 1.2)
    turn = np.clip(rng.normal(0.4 * outwards, 0.4), -widest, widest) * (rng.random() < BEND_SHARE or abs(outwards) > 1)
    junction = bool(rng.random() < JUNCTION_SHARE and speed < FASTEST_STREET and section.lanes and section.oncoming)
    options = [(turn, junction), (turn, False), (0.0, False), *((sign * widest, False) for sign in (1, -1))]
    for angle, meets in dict.fromkeys(options):
        angle = float(angle) * (abs(angle) > 0.05)
        after = rng.uniform(95, 125) if meets else rng.uniform(40, 80)
        if angle:
            points = planning.bend(start, end.heading, 20.0, round(tightest * rng.uniform(1, 1.8)), angle, after)
        else:
            points = [planning.onwards(start, end.heading, 35 + after + speed)]
        road = DrawnRoad(number, (start, *points), section)
        if not meets:
            yield RoadPlan((road,)), False
            continue
        at = planning.onwards(points[-1], end.heading + angle, -50.0)
        ring = planning.ring_radius(section, rng) * (rng.random() < ROUNDABOUT_SHARE and section.lanes == 1)
        arms = int(rng.integers(1, 3))
        side = planning.side_road(number + 1, at, end.heading + angle, arms, section, scene.conditions, rng)
        yield RoadPlan((road, side), (planning.junction_setting((at.x, at.y), ring, scene.conditions, rng),)), False
    yield RoadPlan((DrawnRoad(number, (start, planning.onwards(start, end.heading, STUB)), section),)), True


def _fits(
    scene: Scene, network: RoadNetwork, road: DrawnRoad, *, attached: bool, plain: bool, clear_ahead: float
) -> bool:
    """Whether a road, and `clear_ahead` metres on from it, keep clear of the ground that exists and of other lanes."""
    line, half = (
        Line(np.array([(point.x, point.y, point.z) for point in road.points])),
        planning.half_width(road.section),
    )
    s = np.arange(MOUTH if attached else -clear_ahead, line.length + clear_ahead, 3.0)
    # A neighbouring road may come to its end beside this one's start.
    room = np.minimum(half + ROOM * (not plain), np.where(attached, 0.5 * s - 3, np.inf))
    near = locate(network, line.position(s)[:, :2], kinds=CARRIAGEWAY, reach=half + ROOM).distance < room
    across = np.minimum(half, np.where(attached, 0.3 * (s - MOUTH), np.inf))[:, None] * np.array([-1, 0, 1])
    return not near.any() and not scene.background.has(line.position(s[:, None], across)[..., :2].reshape(-1, 2)).any()
