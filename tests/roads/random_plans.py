"""Seeded plans, and what must hold for every network that is built from one."""

import cmath
import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from lw_core.roads.building import open_ends
from lw_core.roads.routes import conflict
from lw_core.scene.classes import ROAD
from lw_core.scene.lattice import voxel_index
from lw_core.scene.roads.plan import DrawnBays, DrawnCrossing, DrawnRamp, JunctionSetting, RoadPlan, SignalProgram
from lw_core.voxels.paving import paving
from tests.roads.drawn import MOTORWAY, check_links, driving, road

CONTROLS = ("priority", "signals", "stop", "roundabout")


def section(rng, one_way=0.0):
    def maybe(chance, low, high):
        return float(rng.uniform(low, high)) * (rng.random() < chance)

    lanes, oncoming = (int(each) for each in rng.choice([1, 1, 1, 2, 2, 3], 2))
    return {
        "lanes": lanes,
        "oncoming": oncoming * (rng.random() >= one_way),
        "lane_width": float(rng.uniform(2.75, 4)),
        "median": maybe(0.25, 1, 5),
        "cycle_lane": maybe(0.2, 1.2, 2),
        "parking": maybe(0.2, 2, 2.5),
        "shoulder": maybe(0.15, 0.3, 2),
        "verge": maybe(0.2, 1, 3),
        "sidewalk": maybe(0.8, 1.5, 4),
    }


def setting(rng, at):
    program = SignalProgram(offset=float(rng.uniform(0, 60)), split=bool(rng.random() < 0.2))
    return JunctionSetting(at, CONTROLS[rng.integers(4)], crossings=bool(rng.random() < 0.4), program=program)


def star(rng):
    """A bent road on a slope, and up to three that end on it, at least 45° from each other."""
    slope = rng.uniform(-0.05, 0.05) * rng.integers(2)

    def point(z, *radius):
        return z.real, z.imag, *(radius or [None]), 0.2 + slope * z.real

    bend = rng.uniform(-0.6, 0.6)
    radius = rng.uniform(60, 200)
    corner = -1j * np.sign(bend) * cmath.rect(radius * (1 / math.cos(bend / 2) - 1), bend / 2)
    roads = [road(1, point(corner - 150), point(corner, radius), point(corner + cmath.rect(150, bend)), **section(rng))]
    while True:
        angles = rng.uniform(0, math.tau, rng.integers(1, 4))
        if all(abs(math.remainder(a - b, math.tau)) > 0.8 for a, b in combinations([bend, math.pi, *angles], 2)):
            break
    for number, angle in enumerate(angles, 2):
        points = [0j, cmath.rect(90, angle), cmath.rect(160, angle + rng.uniform(-0.15, 0.15))]
        roads.append(road(number, *map(point, points[:: rng.choice([1, -1])]), **section(rng, one_way=0.2)))
    return RoadPlan(tuple(roads), (setting(rng, (0.0, 0.0)),))


def chain(rng):
    """Roads end to end, with corners, other lanes, bays and crossings."""
    at, heading, roads, bays, crossings = 0j, 0.0, [], [], []
    for number in range(1, 5):
        heading += rng.uniform(-1.2, 1.2) * rng.integers(2)
        end = at + cmath.rect(rng.uniform(90, 150), heading)
        roads.append(road(number, *[(z.real, z.imag) for z in (at, end)][:: rng.choice([1, -1])], **section(rng)))
        beside = [z + cmath.rect(9, heading + math.pi / 2) for z in (at, (at + end) / 2)]
        bays.append(DrawnBays(number, *((z.real, z.imag) for z in beside), float(rng.choice([0, 1, math.pi / 2]))))
        crossings.append(DrawnCrossing((end.real, end.imag)))
        at = end
    return RoadPlan(tuple(roads), crossings=tuple(crossings[::2]), bays=tuple(bays[1::2]))


def motorway(rng):
    lanes = {"lanes": int(rng.integers(1, 4)), "oncoming": int(rng.integers(4)), "median": 3.0 * rng.integers(2)}
    main = road(1, (-450, 0), (0, 0, 900, rng.uniform(0, 8)), (450, rng.uniform(-150, 150)), **(MOTORWAY | lanes))
    ramps = [
        DrawnRamp(1, (x + rng.uniform(-20, 20), y), kind, rng.uniform(60, 150))
        for x, y, kind in ((-200, -200, "off"), (200, -200, "on"), (-200, 200, "on"), (200, 200, "off"))
    ]
    return RoadPlan((main,), ramps=tuple(ramps[: 4 if lanes["oncoming"] else 2]))


def scribble(rng):
    """Anything at all. Many of these cannot be built."""
    roads = [
        road(number, *rng.uniform(-120, 120, (rng.integers(2, 4), 2)).tolist(), **section(rng, one_way=0.1))
        for number in range(1, rng.integers(3, 5))
    ]
    return RoadPlan(tuple(roads), tuple(setting(rng, tuple(at)) for at in rng.uniform(-80, 80, (8, 2)).tolist()))


def seeded(kind, seed):
    plan, side = kind(np.random.default_rng(seed)), ("right", "left")[seed % 2]
    if side == "left":
        plan = replace(plan, ramps=tuple(replace(each, at=(each.at[0], -each.at[1])) for each in plan.ramps))
    return plan, side


def check_network(network):
    check_links(network)
    check_no_dead_lane(network)
    check_turns(network)
    check_right_of_way(network)
    check_paved(network)


def check_no_dead_lane(network):
    """A lane stops only where its road does, or where it has tapered away."""
    ends = {name for end in open_ends(network) for name in end.lanes}
    for lane in driving(network):
        for links, width in ((lane.successors, lane.width[-1]), (network.predecessors[lane.id], lane.width[0])):
            assert links or width < 0.01 or (lane.id in ends and not lane.junction), lane.id


def check_turns(network):
    for lane in driving(network):
        if lane.length > 3:
            s = lane.line.evenly(0.5)
            assert np.abs(lane.line.heading(s + 1.5) - lane.line.heading(s - 1.5)).max() / 3 < 1 / 5.2, lane.id


def check_right_of_way(network):
    """Of two lanes that would touch, exactly one gives way, unless their lights never let both go."""
    lights = {name: each for each in network.signals.values() if each.kind == "light" for name in each.lanes}
    for junction in network.junctions.values():
        inside = [lane for lane in driving(network) if lane.junction == junction.id]
        for a, b in combinations(inside, 2):
            first, second = network.predecessors[a.id], network.predecessors[b.id]
            if first == second or b.id in (a.left, a.right) or not conflict(a.line, b.line):
                continue
            if junction.control == "signals":
                times = np.arange(0, 2 * lights[first[0]].cycle, 0.5)
                moving = [[lights[name].state(time) != "red" for time in times] for name in (*first, *second)]
                if not np.all(moving, 0).any():
                    continue
            assert ((a.id, b.id) in junction.yields) != ((b.id, a.id) in junction.yields), (a.id, b.id)


def check_paved(network):
    """Road lies under the whole width of a car in each driving lane, and under the middle of each sidewalk none."""
    cars, walks = [], [np.empty((0, 3))]
    for lane in network.lanes.values():
        s = lane.line.evenly(1.0)
        s = s[(lane.width_at(s) > (2.4 if lane.kind == "driving" else 1.4)) & (s > 0.4) & (s < lane.length - 0.4)]
        if lane.kind == "driving":
            cars += [lane.line.position(s, t) for t in (-0.9, 0.0, 0.9)]
        elif lane.kind == "sidewalk":
            walks.append(lane.line.position(s))
    cars, walks = (voxel_index(np.concatenate(points)[:, :2]) for points in (cars, walks))
    low = np.vstack([cars, walks]).min(0)
    label = paving(network, tuple(low), tuple((np.vstack([cars, walks]).max(0) - low + 1).tolist())).label
    assert (label[tuple((cars - low).T)] == ROAD).all()
    assert (label[tuple((walks - low).T)] != ROAD).all()
