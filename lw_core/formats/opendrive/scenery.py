"""A scene's buildings, plants and street furniture as a road's <objects>. Only those that we wrote are read."""

from xml.etree.ElementTree import Element

import numpy as np

from lw_core.formats.opendrive.attributes import identifier, number
from lw_core.formats.opendrive.objects import SCENERY, first_outline
from lw_core.formats.opendrive.user_data import stored
from lw_core.formats.request import MAX_OFFSET_M
from lw_core.scene.objects import COLUMNS, OBJECT_SIZES, Kind, Objects, object_kind
from lw_core.scene.roads.reference import Road

OBJECT_TYPES = {
    Kind.BUILDING: "building",
    Kind.TREE: "tree",
    **dict.fromkeys((Kind.BUSH, Kind.HEDGE), "vegetation"),
    **dict.fromkeys((Kind.WALL, Kind.FENCE, Kind.GUARD_RAIL, Kind.BARRIER), "barrier"),
    **dict.fromkeys((Kind.POLE, Kind.SIGN), "pole"),
    **dict.fromkeys((Kind.BIN, Kind.CONE), "obstacle"),
}


def is_scenery(element: Element) -> bool:
    return stored(element, "object", SCENERY) is not None


def read_scenery(root: Element, roads: dict[str, Road]) -> Objects:
    """In the map's coordinates."""
    rows = [
        _row(each, roads[identifier(road)])
        for road in root.iterfind("road")
        for each in filter(is_scenery, road.iterfind("objects/object"))
    ]
    table = np.reshape(rows, (-1, COLUMNS + 1))
    return Objects.of_table(table[:, :-1], table[:, -1])


def _row(element: Element, road: Road) -> list[float]:
    """Its row of `Objects.table`, and then the height of its foot."""
    (name, form), corners = stored(element, "object", SCENERY), first_outline(element, road)
    if len(corners) != 4 or not np.abs(corners).max() < MAX_OFFSET_M:
        raise ValueError(f"object {element.get('id')} is not a box on the map")
    (x, y, z), (along, across) = corners.mean(0), np.diff(corners[:3, :2], axis=0) @ (1, 1j)
    size = np.clip([abs(along), abs(across), number(element, "height")], *OBJECT_SIZES).round(3)
    foot = z + number(element, "zOffset", 0.0)
    return [object_kind(name), x, y, float(np.angle(along)), *size, *np.clip(form, -1, 1), foot]
