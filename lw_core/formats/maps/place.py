"""A place on a map as a scene: the whole road network, the ego in a lane, and ground around the ego."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.maps.ground import GROUND_M, tiles_near
from lw_core.formats.request import MAX_OFFSET_M, Request
from lw_core.roads.moving import to_world
from lw_core.roads.right_of_way import STRAIGHT_ON
from lw_core.roads.routes import lanes_ahead, lanes_behind, turning
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.lattice import FLOOR
from lw_core.scene.objects import NO_OBJECTS, Objects
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Lane, RoadNetwork
from lw_core.scene.scene import Scene, Side, Source
from lw_core.scene.track import Pose, Track, wrap
from lw_core.voxels.road_ground import with_ground

MAX_LANE_KM = 4000
MAX_CLIMB_M = 2000.0
MAX_SNAP_M = 100.0
RUN_UP_M = 25.0
"""How far before a junction the ego starts, if no place is asked for."""
_ARM_WORTH_M = 60.0
"""A junction with one more arm is preferred from this much further away."""


def map_scene(
    network: RoadNetwork,
    path: Path,
    request: Request,
    *,
    format: str,
    side: Side,
    notes: Sequence[str] = (),
    objects: Objects = NO_OBJECTS,
) -> Scene:
    """`network` and `objects` are in the map's own coordinates, as is `request.at`."""
    check_extent(network, path)
    lanes = [lane for lane in network.lanes.values() if lane.kind == "driving" and lane.length > 0.1]
    lanes = [lane for lane in lanes if lane.width.max() > TYPICAL_SIZE[Label.CAR][1]] or lanes
    if not lanes:
        raise LatentWorldError(f"{path} has no lane that a car may drive in")
    line, s = _default_start(network, lanes) if request.at is None else _nearest_start(lanes, request.at, path)
    x, y, z = line.position(s).tolist()
    origin = Pose(x, y, z - FLOOR, float(wrap(line.heading(s))))
    behind, ahead = np.clip([s - 8.0, s + 8.0], 0, line.length)
    # A level grid would lose the road on a hill.
    pitch = float(np.clip(np.arctan2(line.position(behind)[2] - line.position(ahead)[2], ahead - behind), -0.3, 0.3))
    request.progress(0.7, "laying the ground")
    start = f"The ego starts at {x:.0f}, {y:.0f}. The map has no traffic yet."
    name = re.sub(r"\.(xodr|osm)$", "", path.stem, flags=re.IGNORECASE) or path.stem
    return scene_on_map(network, Source(format, origin, notes=(start, *notes)), side, name, pitch, objects)


def scene_on_map(
    network: RoadNetwork, source: Source, side: Side, name: str, pitch: float = 0.0, objects: Objects = NO_OBJECTS
) -> Scene:
    """With a standing ego at the source's origin."""
    roads, size = replace(to_world(network, source.origin), whole=True), TYPICAL_SIZE[Label.CAR]
    pose = Pose(0.0, 0.0, FLOOR + size[2] / 2, 0.0, pitch)
    scene = Scene(
        background=with_ground(
            Background(objects=objects.moved(np.linalg.inv(source.origin.matrix()))),
            roads,
            tiles_near(np.zeros((1, 2)), GROUND_M),
            FLOOR,
        ),
        actors={},
        next_id=EGO,
        side=side,
        mount=(0.0, 0.0, -pose.z),
        name=name,
        source=source,
        roads=roads,
    )
    return scene.with_actors(Actor(EGO, Label.CAR, size, Track.standing(pose), size_pinned=True))


def check_extent(network: RoadNetwork, path: Path) -> None:
    """Refuse a map that is past the limits, before anything is made whose size goes by its metres."""
    lanes = [lane.centre for lane in network.lanes.values()]
    lines = [*lanes, *(marking.points for marking in network.markings), *(area.outline for area in network.areas)]
    points = np.concatenate([np.empty((0, 3)), *lines, *(signal.stop_line for signal in network.signals.values())])
    if not np.abs(points).max(initial=0) < MAX_OFFSET_M:
        raise LatentWorldError(f"{path} has coordinates beyond the limit of {MAX_OFFSET_M / 1000:.0f} km")
    if len(points) and np.ptp(points[:, 2]) > MAX_CLIMB_M:
        raise LatentWorldError(f"{path} has heights that are more than the limit of {MAX_CLIMB_M:g} m apart")
    lengths = [np.linalg.norm(line[1:] - line[:-1], axis=1).sum() for line in lines]
    if max(sum(lengths[: len(lanes)]), sum(lengths[len(lanes) :]) / 2) > MAX_LANE_KM * 1000:
        raise LatentWorldError(f"{path} has more than the limit of {MAX_LANE_KM} km of lanes; cut out a part of it")


def _nearest_start(lanes: list[Lane], wish: Sequence[float], path: Path) -> tuple[Line, float]:
    def foot(lane: Lane) -> tuple[float, Line, float]:
        s = float(np.clip(lane.line.locate(wish)[0], 0, lane.length))
        return float(np.linalg.norm(lane.line.position(s)[:2] - wish)), lane.line, s

    low, high = np.array([(lane.centre[:, :2].min(0), lane.centre[:, :2].max(0)) for lane in lanes]).swapaxes(0, 1)
    near = ((low - MAX_SNAP_M <= wish) & (wish <= high + MAX_SNAP_M)).all(1)
    best = min((foot(lanes[row]) for row in np.flatnonzero(near)), key=lambda found: found[0], default=None)
    if best is None or best[0] > MAX_SNAP_M:
        (x0, y0), (x1, y1) = low.min(0), high.max(0)
        extent = f"x {x0:.0f} to {x1:.0f}, y {y0:.0f} to {y1:.0f}"
        raise LatentWorldError(f"{path} has no lane within {MAX_SNAP_M:g} m of that place; its roads span {extent}")
    return best[1:]


def _default_start(network: RoadNetwork, lanes: list[Lane]) -> tuple[Line, float]:
    """On the way into a large junction near the map's middle or, without one, in the longest lane."""
    entries: dict[str, list[Lane]] = defaultdict(list)
    for lane in lanes:
        for junction in dict.fromkeys(network.lanes[name].junction for name in lane.successors):
            if junction and not lane.junction:
                entries[junction].append(lane)
    if not entries:
        lane = max(lanes, key=lambda lane: (round(lane.length / 50), lane.width.min() > 2, _runs_with_its_road(lane)))
        return lane.line, min(lane.length / 2, 2 * RUN_UP_M)
    middle = np.median([lane.centre[len(lane.centre) // 2, :2] for lane in lanes], axis=0)

    def has_run_up(lane: Lane) -> bool:
        behind = lanes_behind(network, lane, RUN_UP_M + 5).lanes
        return sum(each.length for each in behind) > RUN_UP_M + 5 and not any(each.junction for each in behind)

    def cost(entering: list[Lane]) -> tuple[bool, float]:
        arms = len({round(float(lane.line.heading(lane.length)) / (np.pi / 4)) % 8 for lane in entering})
        distance = float(np.linalg.norm(entering[0].centre[-1, :2] - middle))
        return not any(map(has_run_up, entering)), distance - _ARM_WORTH_M * min(arms, 4)

    def room(lane: Lane) -> tuple[bool, bool, float]:
        straight_on = any(abs(turning(network.lanes[name])) < STRAIGHT_ON for name in lane.successors)
        ahead = lanes_ahead(network, lane, lane.length + GROUND_M).line.length - lane.length
        return has_run_up(lane), straight_on, min(ahead, GROUND_M)

    line = lanes_behind(network, entry := max(min(entries.values(), key=cost), key=room), entry.length + RUN_UP_M).line
    return line, max(line.length - RUN_UP_M, min(line.length / 2, 5.0))


def _runs_with_its_road(lane: Lane) -> bool:
    return lane.source is not None and bool(lane.source.s[0] < lane.source.s[-1])
