"""A reference line through a polyline, and piecewise cubics through values along it."""

import numpy as np
import shapely
from numpy.polynomial.legendre import leggauss
from numpy.polynomial.polynomial import polyder, polyval

from lw_core.scene.roads.line import Line
from lw_core.scene.roads.reference import Segment

TOLERANCE = 0.04
"""The most by which a reference line leaves its polyline, in metres."""
_FINEST = 0.12
"""A piece this short is not halved, whatever corner it holds."""
_NODES, _WEIGHTS = leggauss(64)


def fitted_line(line: Line, first: float | None, last: float | None) -> tuple[tuple[Segment, ...], np.ndarray]:
    """Segments that join without a kink, with those headings at their two ends, and the line's s at their joints."""
    points = line.points[:, 0] + 1j * line.points[:, 1]

    def at(s: np.ndarray | float) -> np.ndarray:
        return np.interp(s, line.stations, points)

    def heading(s: float, reach: float) -> float:
        return float(np.angle(at(s + reach) - at(s - reach)))

    ends = [heading(s, 0.3) if given is None else given for s, given in ((0.0, first), (line.length, last))]
    segments: list[Segment] = []
    knots, ahead, road_s = [(0.0, ends[0])], [(line.length, ends[1])], 0.0
    while ahead:
        (start, leaving), (stop, arriving) = knots[-1], ahead[-1]
        curve = _hermite(complex(at(stop) - at(start)) * np.exp(-1j * leaving), arriving - leaving)
        drawn = at(start) + polyval(np.linspace(0, 1, int(4 * (stop - start)) + 12), curve) * np.exp(1j * leaving)
        travelled = np.concatenate([[0], np.abs(np.diff(drawn)).cumsum()])
        own = start + travelled * (stop - start) / max(travelled[-1], 1e-9)
        corners = line.stations[slice(*line.stations.searchsorted([start, stop]))]
        s = np.concatenate([own, corners])
        if stop - start > _FINEST and np.abs(np.interp(s, own, drawn) - at(s)).max() > TOLERANCE:
            middle = (start + stop) / 2
            ahead.append((middle, heading(middle, min((stop - start) / 4, 1.0))))
            continue
        segments.append(_segment(road_s, complex(at(start)), leaving, curve))
        road_s += segments[-1].length
        knots.append(ahead.pop())
    return tuple(segments), np.array([s for s, _ in knots])


def fitted_table(s: np.ndarray, values: np.ndarray, tolerance: float = 0.01) -> np.ndarray:
    """Rows of cubics that run straight between as few of the values as will do, with the first and the last."""
    kept = np.diff(s, append=np.inf) > 1e-6
    if kept.sum() < 2:
        return np.array([[s[0], values[0], 0, 0, 0]])
    line = shapely.LineString(np.column_stack([s, values])[kept])
    at, value = shapely.get_coordinates(line.simplify(tolerance, preserve_topology=False)).T
    return np.column_stack([at[:-1], value[:-1], np.diff(value) / np.diff(at), np.zeros((len(at) - 1, 2))])


def _hermite(chord: complex, turn: float) -> np.ndarray:
    """The complex coefficients of a cubic that leaves 0 along x, and reaches `chord` turned by that much."""
    # With this speed at its ends, it follows an arc closely.
    speed = max(abs(chord), 1e-4) / np.cos(np.angle(np.exp(1j * turn)) / 4) ** 2
    arrival = speed * np.exp(1j * turn)
    return np.array([0, speed, 3 * chord - 2 * speed - arrival, speed + arrival - 2 * chord])


def _segment(s: float, start: complex, heading: float, curve: np.ndarray) -> Segment:
    length = float(np.abs(polyval((_NODES + 1) / 2, polyder(curve))) @ _WEIGHTS / 2)
    place = {"s": s, "x": start.real, "y": start.imag, "heading": heading, "length": length}
    if np.abs(curve[2:]).max() < 1e-5:
        return Segment(**place, kind="line", parameters=())
    return Segment(**place, kind="paramPoly3", parameters=(*curve.real.tolist(), *curve.imag.tolist(), 1.0))
