"""Edits of the road network. Each is a function from a scene to a scene, and the ground's voxels follow.

`edit.outline(scene, ...)` is an edit's cheap half: the network that it would give, with no voxels.
"""

from lw_core.roads.building import Bend, course
from lw_core.voxels.road_edits.additions import (
    add_bays,
    add_crossing,
    add_ramp,
    remove_bays,
    remove_crossing,
    remove_ramp,
    set_junction,
)
from lw_core.voxels.road_edits.drawing import (
    add_road,
    delete_road,
    delete_road_point,
    extend_road,
    insert_road_point,
    move_road_point,
    next_road_id,
    road_points,
    set_cross_section,
    set_plan,
    set_radius,
    set_road,
)
from lw_core.voxels.road_edits.lanes import connect_lanes, delete_lane, reverse_lane, set_lane

__all__ = [
    "Bend",
    "add_bays",
    "add_crossing",
    "add_ramp",
    "add_road",
    "connect_lanes",
    "course",
    "delete_lane",
    "delete_road",
    "delete_road_point",
    "extend_road",
    "insert_road_point",
    "move_road_point",
    "next_road_id",
    "remove_bays",
    "remove_crossing",
    "remove_ramp",
    "reverse_lane",
    "road_points",
    "set_cross_section",
    "set_junction",
    "set_lane",
    "set_plan",
    "set_radius",
    "set_road",
]
