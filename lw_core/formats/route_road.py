"""An OpenDRIVE road along the ego's route, for a scenario whose scene came from no map."""

import math
from pathlib import Path

import numpy as np
from scenariogeneration import xodr

from lw_core.formats.clip import Clip
from lw_core.scene.classes import ROAD
from lw_core.scene.lattice import voxel_index
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned
from lw_core.voxels.lanes import lane_direction

LANE_M = 3.5
MOST_LANES = 4
"""On either side of the ego's."""
KNOT_M = 8.0
OVERRUN_M = 60.0
"""How far the road runs on before the start and beyond the end."""


def write_route_road(clip: Clip, path: Path) -> None:
    scene, track = clip.scene, clip.scene.ego.track
    steps = np.arange(track.start, track.stop)
    route = clip.motion(scene.ego, steps)[:, :4] - (0, 0, scene.ego.size[2] / 2, 0)
    rows = _knots(route)
    knots = route[rows]
    ends = knots[[0, -1]]
    ends[:, :2] += turned([[-OVERRUN_M, 0.0], [OVERRUN_M, 0.0]], ends[:, 3])
    knots = np.concatenate([ends[:1], knots, ends[1:]])

    plan, elevations, s = xodr.PlanView(), [], 0.0
    for here, there in zip(knots[:-1].tolist(), knots[1:].tolist(), strict=True):
        # A cubic that leaves and arrives along the ego's heading, so that the road has no kinks.
        u, v = turned(np.subtract(there[:2], here[:2]), -here[3]).tolist()
        chord = math.hypot(u, v)
        du, dv = turned([chord, 0.0], there[3] - here[3]).tolist()
        curve = xodr.ParamPoly3(0, chord, 3 * u - 2 * chord - du, chord + du - 2 * u, 0, 0, 3 * v - dv, dv - 2 * v)
        plan.add_fixed_geometry(curve, here[0], here[1], here[3], s)
        elevations.append((s, here[2], (there[2] - here[2]) / curve.length, 0.0, 0.0))
        s += curve.length

    outer, inner, oncoming = _lane_counts(scene, track.poses[rows])
    centre = xodr.Lane()
    centre.add_roadmark(xodr.RoadMark(xodr.RoadMarkType.solid, 0.15))
    section, keeps_right = xodr.LaneSection(0, centre), scene.side == "right"
    for count, on_right in ((inner + 1 + outer, keeps_right), (oncoming, not keeps_right)):
        for number in range(1, count + 1):
            lane = xodr.Lane(a=LANE_M)
            lane.add_roadmark(
                xodr.RoadMark(xodr.RoadMarkType.solid if number == count else xodr.RoadMarkType.broken, 0.15)
            )
            (section.add_right_lane if on_right else section.add_left_lane)(lane)
    lanes = xodr.Lanes()
    lanes.add_laneoffset(xodr.LaneOffset(0, (inner + 0.5) * LANE_M * (1 if keeps_right else -1)))
    lanes.add_lanesection(section)
    road = xodr.Road(1, plan, lanes, name="route", rule=xodr.TrafficRule.RHT if keeps_right else xodr.TrafficRule.LHT)
    for elevation in elevations:
        road.add_elevation(*elevation)
    network = xodr.OpenDrive("route", revMinor="7")
    network.add_road(road)
    network.write_xml(str(path))


def _knots(route: np.ndarray) -> list[int]:
    """Rows of a route (T, 4) that are well apart, each ahead of the last, so that halts and reversing make no loops."""
    rows = [0]
    for row in np.flatnonzero(np.isfinite(route[:, 0])).tolist():
        ahead, aside = turned(route[row, :2] - route[rows[-1], :2], -route[rows[-1], 3])
        turn = abs(math.remainder(route[row, 3] - route[rows[-1], 3], math.tau))
        if ahead > abs(aside) and (ahead > KNOT_M or (ahead > 2.0 and (turn > 0.3 or row == len(route) - 1))):
            rows.append(row)
    return rows


def _lane_counts(scene: Scene, poses: np.ndarray) -> tuple[int, int, int]:
    """How many lanes usually lie between the ego and the kerb, between it and the middle, and beyond the middle."""
    inwards, counts = 1 if scene.side == "right" else -1, []
    for x, y, _, yaw, _, _ in poses[:: len(poses) // 16 + 1].tolist():
        senses: dict[int, list[bool]] = {-inwards: [], inwards: []}
        for side, found in senses.items():
            for number in range(1, MOST_LANES + 1):
                point = turned([0.0, side * number * LANE_M], yaw) + np.array([x, y])
                lane = lane_direction(scene, *point) if _is_road(scene, point) else None
                if lane is None:
                    break
                found.append(math.cos(lane - yaw) > 0)
        inner = [*senses[inwards], False].index(False)
        counts.append((len(senses[-inwards]), inner, len(senses[inwards]) - inner))
    outer, inner, oncoming = np.quantile(counts, 0.5, axis=0, method="lower").tolist()
    return outer, inner, oncoming


def _is_road(scene: Scene, point: np.ndarray) -> bool:
    i, j = voxel_index(point).tolist()
    return bool((scene.background.block((i - 1, j - 1), (3, 3)).labels == ROAD).any(2).mean() > 0.5)
