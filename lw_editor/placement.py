"""The warnings that the window gives about where actors stand."""

from collections.abc import Iterable

from lw_core.scene.placement import BEYOND, placement_warnings
from lw_core.scene.scene import Scene


def warnings_of(scene: Scene, ids: Iterable[int], step: int) -> dict[int, str]:
    """A road that runs on past the ground is a place like any other, and gets its ground once the ego sees it."""
    found = placement_warnings(scene, ids, step)
    return {i: text for i, text in found.items() if text != BEYOND or not _is_by_a_road(scene, i, step)}


def _is_by_a_road(scene: Scene, actor: int, step: int) -> bool:
    from lw_core.roads.queries import lane_at  # loads numba, which start-up does not wait for

    pose = scene.actors[actor].track.at(step)
    return bool(pose and lane_at(scene.roads, pose[:2]))
