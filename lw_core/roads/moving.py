"""A network in another frame: a source's own coordinates on the way in and out."""

from dataclasses import replace

import numpy as np

from lw_core.scene.roads.network import DrawnPart, RoadNetwork
from lw_core.scene.roads.plan import RoadPlan
from lw_core.scene.roads.reference import Road
from lw_core.scene.track import Pose, turned


def to_source(network: RoadNetwork, origin: Pose) -> RoadNetwork:
    """From the world to the frame in which the world's origin has that pose. The plan is left behind."""

    def moved(points: np.ndarray) -> np.ndarray:
        return points @ matrix[:3, :3].T + matrix[:3, 3]

    matrix = origin.matrix()
    return replace(
        network,
        lanes={key: replace(lane, centre=moved(lane.centre)) for key, lane in network.lanes.items()},
        signals={key: replace(signal, stop_line=moved(signal.stop_line)) for key, signal in network.signals.items()},
        markings=tuple(replace(marking, points=moved(marking.points)) for marking in network.markings),
        areas=tuple(replace(area, outline=moved(area.outline)) for area in network.areas),
        roads={key: _moved_road(road, origin) for key, road in network.roads.items()},
        corrected=tuple(map(moved, network.corrected)),
        plan=RoadPlan(),
        drawn=DrawnPart(),
    )


def to_world(network: RoadNetwork, origin: Pose) -> RoadNetwork:
    """The inverse of `to_source`."""
    return to_source(network, Pose.of(np.linalg.inv(origin.matrix())))


def _moved_road(road: Road, origin: Pose) -> Road:
    starts = turned([(segment.x, segment.y) for segment in road.segments], origin.yaw) + origin[:2]
    segments = (
        replace(segment, x=x, y=y, heading=segment.heading + origin.yaw)
        for segment, (x, y) in zip(road.segments, starts.tolist(), strict=True)
    )
    elevation = road.elevation if len(road.elevation) else np.zeros((1, 5))
    return replace(road, segments=tuple(segments), elevation=elevation + np.array([0, origin.z, 0, 0, 0]))
