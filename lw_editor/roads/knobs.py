"""Where the Road tool's knobs are."""

from weakref import WeakKeyDictionary

import numpy as np

from lw_core.look.camera import Camera
from lw_core.roads import building
from lw_core.scene.edits import standing_height
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import OpenEnd, Place
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned
from lw_editor.roads.picking import Knob, PickedJunction, PickedRoad, corners, place_of
from lw_editor.roads.tool import FITTINGS, RoadTool

PAST_THE_END = 24
ROOM_TO_INSERT = 60
"""In pixels: how far past an open end its knob is, and the shortest side that has a knob in its middle."""

_fixed: WeakKeyDictionary[RoadNetwork, tuple[list[Knob], list[OpenEnd]]] = WeakKeyDictionary()


def knobs(tool: RoadTool, camera: Camera) -> list[Knob]:
    """Of two in one place, the earlier is taken."""
    if tool.draft or tool.mode != "draw":
        return []
    found = []
    if road := tool.road:
        points = corners(road)
        found += [Knob("point", point, PickedRoad(road.id, row)) for row, point in enumerate(points)]
        lengths = np.linalg.norm(np.diff(camera.project(points), axis=0), axis=1)
        for row in np.flatnonzero(lengths > ROOM_TO_INSERT).tolist():
            found.append(Knob("insert", points[row : row + 2].mean(0), PickedRoad(road.id, row + 1)))
    marks, ends = _of_the_network(tool)
    for end in ends:
        point = np.array(end.point)
        if np.hypot(*(point - camera.target)[:2]) < camera.reach:
            past = turned([PAST_THE_END / camera.scale(point), 0.0], end.heading)
            found.append(Knob("extend", point + np.append(past, 0.0), end))
    return marks + found


def _of_the_network(tool: RoadTool) -> tuple[list[Knob], list[OpenEnd]]:
    scene = tool.document.scene
    if scene.roads not in _fixed:
        places = building.junction_places(scene.roads)
        marks = [Knob("junction", _grounded(scene, at), PickedJunction(at)) for at in places]
        marks += [Knob(FITTINGS[type(each)], _grounded(scene, place_of(each)), each) for each in tool.fittings]
        _fixed[scene.roads] = marks, building.open_ends(scene.roads)
    return _fixed[scene.roads]


def _grounded(scene: Scene, at: Place) -> np.ndarray:
    return np.array([*at, standing_height(scene, *at, 0.0)])
