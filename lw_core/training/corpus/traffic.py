"""Traffic on a network: varied drivers, pedestrians and scripted hazards, simulated by SUMO and smoothed."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from scipy import ndimage

from lw_core.formats.maps import sumo
from lw_core.formats.maps.netconvert import NETWORK
from lw_core.formats.maps.sumo_edges import edge_of, is_internal
from lw_core.formats.xml_writing import element
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import Lane, LaneKind, RoadNetwork
from lw_core.scene.track import turned
from lw_core.training.corpus.actor_shapes import random_size

WARM_UP = 8
_MIX = {
    Label.CAR: 0.78,
    Label.TRUCK: 0.07,
    Label.BUS: 0.03,
    Label.MOTORCYCLE: 0.05,
    Label.BICYCLE: 0.05,
    Label.CONSTRUCTION_VEHICLE: 0.01,
    Label.TRAILER: 0.01,
}
_OBSTACLES = (Label.CAR, Label.CAR, Label.TRUCK, Label.BARRIER, Label.TRAFFIC_CONE, Label.PEDESTRIAN)
_JAYWALK_SECONDS = 4.5


@dataclass(frozen=True)
class Member:
    label: Label
    size: tuple[float, float, float]
    role: str
    """driver, walker, obstacle or jaywalker."""


def simulate(
    network: RoadNetwork, folder: Path, seconds: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[Member]]:
    """Poses (T, A, 3) of box centres at 10 Hz, NaN where absent, and who each of them is."""
    demand = _Demand(network, WARM_UP + seconds, rng)
    sumo.write(folder / "demand.rou.xml", "routes", demand.elements())
    options = (
        "--fcd-output moves.csv --fcd-output.attributes x,y,angle --fcd-output.skip-empty --precision 3 "
        "--step-length 0.1 --lanechange.duration 3 --collision.action none --time-to-teleport -1 --no-step-log "
        "--ignore-route-errors --max-depart-delay 4 --eager-insert --pedestrian.striping.dawdling 0.1"
    ).split()
    timing = ["--end", WARM_UP + seconds, "--device.fcd.begin", WARM_UP, "--seed", rng.integers(2**31)]
    sumo.run("sumo", folder, "-n", NETWORK, "-r", "demand.rou.xml", *timing, *options)
    rows = np.loadtxt(folder / "moves.csv", delimiter=";", skiprows=1, ndmin=2).reshape(-1, 5)
    rows = rows[rows[:, 0] >= WARM_UP]
    poses = np.full((seconds * RATE, len(demand.members), 3), np.nan)
    poses[np.rint((rows[:, 0] - WARM_UP) * RATE).astype(int), rows[:, 1].astype(int)] = rows[:, 2:]
    present = np.flatnonzero(np.isfinite(poses[..., 0]).sum(0) > 5)
    for index in present:
        steps = np.isfinite(poses[:, index, 0])
        poses[steps, index] = _centred(poses[steps, index], demand.members[index], rng)
    return poses[:, present], [demand.members[index] for index in present]


def edge_lanes(network: RoadNetwork, kind: LaneKind) -> list[Lane]:
    """The lanes of that kind outside SUMO's nodes."""
    return [lane for lane in network.lanes.values() if lane.kind == kind and not is_internal(lane)]


def _onward(network: RoadNetwork) -> dict[str, list[str]]:
    """The edges that a car may take after each edge."""
    onward: dict[str, list[str]] = {}
    for lane in edge_lanes(network, "driving"):
        known = onward.setdefault(edge_of(lane), [])
        for way in (network.lanes[name] for name in lane.successors):
            for goal in (network.lanes[name] for name in way.successors) if is_internal(way) else (way,):
                if goal.kind == "driving" and edge_of(goal) not in known:
                    known.append(edge_of(goal))
    return onward


def _centred(fronts: np.ndarray, member: Member, rng: np.random.Generator) -> np.ndarray:
    """Smooth box centres and yaws, from SUMO's front bumpers and compass angles."""
    yaw = np.unwrap(np.radians(90 - fronts[:, 2]))
    xy = fronts[:, :2] - turned([member.size[0] / 2, 0.0], yaw)
    if member.role == "jaywalker":
        yaw = yaw + rng.choice([-1, 1]) * np.pi / 2
        xy = xy + turned([1.0, 0.0], yaw) * np.linspace(-3.6, 2.2, len(xy))[:, None]
    elif member.role == "obstacle":
        xy, yaw = xy + rng.normal(0, 0.4, 2), yaw + rng.normal(0, rng.choice([0.05, 1.0], p=[0.7, 0.3]))
    else:
        spread = 7 if member.role == "walker" else 3
        padded = np.pad(xy, ((30, 30), (0, 0)), "reflect", reflect_type="odd")
        xy = ndimage.gaussian_filter1d(padded, spread, axis=0)[30:-30]
        velocity = np.gradient(xy, axis=0) * RATE
        # An actor faces where it goes; at a standstill it keeps the heading that SUMO gives it.
        facing = velocity + 0.1 * turned([1.0, 0.0], ndimage.gaussian_filter1d(yaw, spread, mode="nearest"))
        yaw = np.unwrap(np.arctan2(facing[:, 1], facing[:, 0]))
    return np.column_stack([xy, yaw])


class _Demand:
    """Who sets out where and when."""

    def __init__(self, network: RoadNetwork, seconds: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.members: list[Member] = []
        self._types: list[Element] = []
        self._trips: list[tuple[float, Element]] = []
        lanes, walks = edge_lanes(network, "driving"), edge_lanes(network, "sidewalk")
        self._headings = {edge_of(lane): lane.line.heading([0.0, lane.length]) for lane in lanes}
        self._onward = _onward(network)
        kilometres = sum(lane.length for lane in lanes) / 1000
        density = np.exp(rng.uniform(np.log(4), np.log(22)))
        for lane in self._pick(lanes, min(int(kilometres * density), 220)):
            self._driver(lane, 0.0, rng.uniform(0, lane.length))
        fed = {edge for edges in self._onward.values() for edge in edges}
        entries = [lane for lane in lanes if edge_of(lane) not in fed]
        for lane in entries:
            flow = min(density * (lane.speed_limit or 0) / 1000, 0.45, 3 / len(entries))
            for time in rng.uniform(0, seconds, rng.poisson(flow * seconds)):
                self._driver(lane, time, 0.0)
        for lane in self._pick(lanes, min(int(kilometres * seconds / rng.choice([18, 90])), 80)):
            self._hazard(lane, rng.uniform(WARM_UP, seconds))
        crowd = int(np.exp(rng.uniform(np.log(12), np.log(110))))
        busy = self._pick(walks, 2)
        for lane in self._pick(walks, crowd) + self._pick(busy, crowd // 2):
            self._walker(lane, self._pick(walks, 1)[0])

    def elements(self) -> list[Element]:
        return self._types + [trip for _, trip in sorted(self._trips, key=lambda pair: pair[0])]

    def _pick(self, lanes: list[Lane], count: int) -> list[Lane]:
        lanes = [lane for lane in lanes if lane.length > 12]
        lengths = np.array([lane.length for lane in lanes])
        return [lanes[i] for i in self.rng.choice(len(lanes), count, p=lengths / lengths.sum())] if lanes else []

    def _enrol(self, label: Label, role: str, **habits: object) -> int:
        size, number = random_size(label, self.rng), len(self.members)
        self.members.append(Member(label, size, role))
        self._types.append(element("vType", id=number, length=size[0], width=size[1], **habits))
        return number

    def _depart(self, number: int, lane: Lane, time: float, *parts: Element, **how: object) -> None:
        index = lane.id.rsplit("_", 1)[1]
        trip = element("vehicle", *parts, id=number, type=number, depart=f"{time:.1f}", departLane=index, **how)
        self._trips.append((round(time, 1), trip))

    def _driver(self, lane: Lane, time: float, position: float) -> None:
        rng = self.rng
        label = list(_MIX)[rng.choice(len(_MIX), p=list(_MIX.values()))]
        if label == Label.BICYCLE and (lane.speed_limit or 0) > 17:
            label = Label.CAR
        light = label in (Label.CAR, Label.MOTORCYCLE)
        number = self._enrol(
            label,
            "driver",
            carFollowModel="IDM",
            accel=rng.uniform(0.9, 2.1) if light else rng.uniform(0.7, 1.3),
            decel=rng.uniform(1.2, 2.8),
            emergencyDecel=8.5,
            tau=rng.uniform(0.9, 1.7),
            minGap=rng.uniform(1.8, 3.2),
            speedFactor=np.clip(rng.normal(1.0, 0.12), 0.6, 1.2),
            speedDev=0,
            maxSpeed=rng.uniform(3.5, 7) if label == Label.BICYCLE else 36 if light else 26,
            lcAssertive=rng.choice([1.0, 3.0], p=[0.8, 0.2]),
            lcKeepRight=0.1,
            lcSpeedGain=rng.uniform(0.3, 1.5),
            maxSpeedLat=1.2,
            lcMaxSpeedLatStanding=0,
            lcMaxSpeedLatFactor=0.3,
        )
        route = [edge_of(lane)]
        while len(route) < 30 and (options := self._onward.get(route[-1])):
            turns = np.array([self._headings[edge][0] - self._headings[route[-1]][1] for edge in options])
            # Without the second factor, drivers would circle a roundabout for ever.
            odds = (1 + 3 * (np.cos(turns) > 0.9)) * np.where(np.isin(options, route), 0.01, 1)
            route.append(options[rng.choice(len(options), p=odds / odds.sum())])
        way = element("route", edges=" ".join(route))
        self._depart(number, lane, time, way, departPos=f"{position:.1f}", departSpeed="max")

    def _hazard(self, lane: Lane, time: float) -> None:
        """Something that appears in a lane unannounced. To SUMO even a jaywalker is a small stopped vehicle."""
        rng = self.rng
        jaywalks = (lane.speed_limit or 0) < 19 and rng.random() < 0.35
        label = Label.PEDESTRIAN if jaywalks else _OBSTACLES[rng.integers(len(_OBSTACLES))]
        number = self._enrol(label, "jaywalker" if jaywalks else "obstacle")
        at = f"{rng.uniform(10, lane.length - 1):.1f}"
        stay = element("stop", lane=lane.id, endPos=at, duration=_JAYWALK_SECONDS if jaywalks else rng.uniform(5, 14))
        way = element("route", edges=edge_of(lane))
        self._depart(number, lane, time, way, stay, departPos=at, arrivalPos=at, departSpeed=0, insertionChecks="none")

    def _walker(self, start: Lane, goal: Lane) -> None:
        speed = np.clip(self.rng.normal(1.35, 0.25), 0.6, 2.4)
        number = self._enrol(Label.PEDESTRIAN, "walker", vClass="pedestrian", desiredMaxSpeed=speed, speedDev=0)
        walk = element("walk", from_=edge_of(start), to=edge_of(goal))
        at = f"{self.rng.uniform(0, start.length):.1f}"
        self._trips.append((0.0, element("person", walk, id=number, type=number, depart=0, departPos=at)))
