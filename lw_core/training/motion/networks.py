"""The road networks that G_M trains on: those of new scenes and small drawn towns."""

import math
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads import planning
from lw_core.roads.building import with_plan
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import DrawnCrossing, DrawnRoad, JunctionSetting, RoadPlan, RoadPoint, SignalProgram
from lw_core.scene.scene import Conditions

KINDS = {"town": 0.38, "street": 0.05, "curve": 0.07, "t-junction": 0.06, "crossroads": 0.08, "roundabout": 0.08}
KINDS |= {"motorway": 0.14, "on-ramp": 0.08, "off-ramp": 0.03, "car-park": 0.03}


def drawn_network(rng: np.random.Generator) -> RoadNetwork:
    """For right-hand traffic."""
    while True:
        kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
        fast = kind in ("street", "curve") and rng.random() < 0.4
        conditions = Conditions(signals=bool(rng.random() < 0.45), speed_limit=rng.uniform(15, 28) if fast else None)
        plan = _town(rng) if kind == "town" else planning.planned(kind, conditions, "right", rng)
        if kind in planning.MOTORWAYS or fast:
            plan = replace(plan, roads=(_longer(plan.roads[0], 350.0), *plan.roads[1:]))
        try:
            return with_plan(RoadNetwork(), plan, "right")
        except LatentWorldError:
            continue


def _longer(road: DrawnRoad, metres: float) -> DrawnRoad:
    first, *_, before, last = road.points[0], *road.points
    end = planning.onwards(last, math.atan2(last.y - before.y, last.x - before.x), metres)
    return replace(road, points=(replace(first, x=first.x - metres), *road.points[1:-1], end))


def _town(rng: np.random.Generator) -> RoadPlan:
    """A main road that two or three others meet."""
    main = replace(planning.street_section(Conditions(), rng), cycle_lane=1.6 * (rng.random() < 0.15))
    places = np.cumsum(rng.uniform(60, 130, rng.integers(2, 4)))
    roads = [DrawnRoad(1, (RoadPoint(-40.0, 0.0), RoadPoint(places[-1] + 110, 0.0)), main)]
    settings = []
    for number, x in enumerate(places.tolist(), 2):
        side = planning.side_road(number, RoadPoint(x, 0.0), 0.0, int(rng.integers(1, 3)), main, Conditions(), rng)
        control = rng.choice(["priority", "signals", "stop", "roundabout"], p=[0.42, 0.35, 0.1, 0.13])
        program = SignalProgram(tuple(rng.uniform(8, 20, 2).tolist()), offset=rng.uniform(0, 40))
        radius = planning.ring_radius(main, rng) if control == "roundabout" else None
        settings.append(JunctionSetting((x, 0.0), control, radius, bool(rng.random() < 0.5), program=program))
        roads.append(side)
    return RoadPlan(tuple(roads), tuple(settings), (DrawnCrossing((10.0, 0.0)),) * int(rng.integers(2)))
