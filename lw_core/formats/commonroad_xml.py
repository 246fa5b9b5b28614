"""CommonRoad's numbers, points and shapes."""

from xml.etree.ElementTree import Element

import numpy as np

from lw_core.formats.reading import child
from lw_core.scene.track import turned

_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_AROUND = np.arange(16) * np.pi / 8


def number(element: Element, name: str, default: float | None = None) -> float:
    """A number, written plainly, as <exact> or as the two ends of an interval, whose middle is taken."""
    if default is not None and element.find(name) is None:
        return default
    parts = list(child(element, name)) or [child(element, name)]
    return sum(float(part.text or "") for part in parts) / len(parts)


def points(element: Element) -> np.ndarray:
    """(N, 3)"""
    rows = [(number(point, "x"), number(point, "y"), number(point, "z", 0.0)) for point in element.iterfind("point")]
    return np.reshape(rows, (-1, 3))


def pose(state: Element) -> tuple[float, float, float]:
    """A state's x, y and yaw. An uncertain position is a region, whose middle is taken."""
    position = child(state, "position")
    places = [*position.iter("point"), *position.iter("center")] or [child(position, "point")]
    x, y = (sum(number(place, axis) for place in places) / len(places) for axis in "xy")
    return x, y, number(state, "orientation", 0.0)


def outlines(shape: Element) -> list[np.ndarray]:
    """The parts of a <shape> as polygons (N, 2), in its own frame."""
    found = []
    for part in shape:
        centre = np.array(
            [number(part, "center/x", 0.0) - number(part, "originXShift", 0.0), number(part, "center/y", 0.0)]
        )
        if part.tag in ("rectangle", "truckShape"):
            size = part if part.tag == "rectangle" else child(part, "truckDims")
            corners = _CORNERS * (number(size, "length"), number(size, "width"))
            found.append(centre + turned(corners, number(part, "orientation", 0.0)))
        elif part.tag == "circle":
            found.append(centre + turned([number(part, "radius"), 0.0], _AROUND))
        elif part.tag == "polygon":
            found.append(points(part)[:, :2])
        elif part.tag in ("shapeGroup", "shape", "semiTrailerTruckShape"):
            found += outlines(part)
        elif part.tag != "trailerDims":
            raise ValueError(f"<{part.tag}> is no shape that is known")
    if not found or min(map(len, found)) < 3:
        raise ValueError("a shape is empty, or is a polygon of fewer than three points")
    return found


def references(element: Element, *paths: str) -> list[str]:
    return list(dict.fromkeys(found.attrib["ref"] for path in paths for found in element.iterfind(path)))
