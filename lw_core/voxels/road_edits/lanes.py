"""Correcting any network, lane by lane."""

from dataclasses import replace
from types import EllipsisType
from typing import Any

from lw_core.errors import LatentWorldError
from lw_core.roads.building.corrections import corrected, middle_of, vouched_for
from lw_core.roads.building.numbering import is_drawn, undrawn
from lw_core.scene.roads.network import LaneKind, RoadNetwork
from lw_core.scene.roads.plan import LaneCorrection
from lw_core.scene.scene import Scene
from lw_core.voxels.road_edits.edit import Correction, rebased, replanned


@Correction
def reverse_lane(scene: Scene, lane: str) -> RoadNetwork:
    """It loses its links, and is linked to the lanes that now run on from it and into it."""
    return _corrected(scene, lane, "reverse")


@Correction
def delete_lane(scene: Scene, lane: str) -> RoadNetwork:
    return _corrected(scene, lane, "delete")


@Correction
def set_lane(
    scene: Scene, lane: str, kind: LaneKind | None = None, speed_limit: float | EllipsisType | None = ...
) -> RoadNetwork:
    """Change a lane's kind, its limit in m/s, or both. A limit of None is no limit."""
    if kind is None and speed_limit is ...:
        raise LatentWorldError("give the lane a kind or a speed limit")
    if speed_limit is not ...:
        scene = replace(scene, roads=_corrected(scene, lane, "speed_limit", speed_limit=speed_limit))
    return scene.roads if kind is None else _corrected(scene, lane, "kind", to=kind)


@Correction
def connect_lanes(scene: Scene, first: str, second: str) -> RoadNetwork:
    """Lead from the end of one to the start of the other, by a new lane if they do not touch."""
    return _corrected(scene, first, "connect", to=scene.roads.lane(str(second)).id)


def _corrected(scene: Scene, name: str, change: Any, **values: Any) -> RoadNetwork:
    """An imported lane is changed for good, unless a drawn road is joined to it.

    Drawn lanes and their links are built anew by each edit, so the plan keeps a change to those.
    """
    network, base = scene.roads, undrawn(scene.roads)
    lane = network.lane(str(name))
    correction = LaneCorrection(lane.id, lane.kind, middle_of(lane), change, **values)
    names = (lane.id, correction.to) if change == "connect" else (lane.id,)
    link = f"link/{'/'.join(names)}"
    if all(base.lanes.get(each) is network.lanes[each] and not _follows_drawn(network, each) for each in names):
        return rebased(scene, vouched_for(corrected(base, correction, link), base))
    return replanned(scene, corrections=(*network.plan.corrections, correction))


def _follows_drawn(network: RoadNetwork, lane: str) -> bool:
    return any(is_drawn(network, name) for name in network.predecessors[lane])
