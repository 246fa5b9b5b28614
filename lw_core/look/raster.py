"""Triangles to pixels without a display, with four samples a pixel.

Corners are given as (x w, y w, w): a place on the grid of samples, times the depth. A sample's ray meets a triangle
where three linear functions of the sample are all positive, so a triangle that passes the eye needs no clipping.
"""

import numba
import numpy as np

SAMPLES = 2
"""Along each side of a pixel."""
NOTHING = -1


def planes_of(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the triangles (T, 3, 3) face the eye, and for those (T, 3, 3): each corner's weight over the depth."""
    planes = np.cross(corners[:, [1, 2, 0]], corners[:, [2, 0, 1]])
    volume = (planes[:, 0] * corners[:, 0]).sum(1)
    facing = np.flatnonzero(volume < -1e-9)
    return facing, planes[facing] / volume[facing, None, None]


def rows_of(corners: np.ndarray, height: int) -> np.ndarray:
    """(T, 2): the first row of samples that each triangle may touch, and the one after its last."""
    ahead = corners[..., 2].min(1) > 1e-6
    y = corners[..., 1] / np.where(ahead[:, None], corners[..., 2], 1.0)
    rows = np.column_stack([np.where(ahead, np.ceil(y.min(1)), 0), np.where(ahead, np.floor(y.max(1)) + 1, height)])
    return rows.clip(0, height).astype(np.int64)


@numba.njit(cache=True, nogil=True, inline="always")
def _span(plane: np.ndarray, y: int, width: int) -> tuple[int, int]:
    first, last = 0.0, width - 1.0
    for corner in range(3):
        slope, rest = plane[corner, 0], plane[corner, 1] * y + plane[corner, 2]
        if slope > 0:
            first = max(first, -rest / slope - 1e-3)
        elif slope < 0:
            last = min(last, -rest / slope + 1e-3)
        elif rest < 0:
            return 0, 0
    return (int(np.ceil(first)), int(last) + 1) if first <= last else (0, 0)


@numba.njit(cache=True, nogil=True, fastmath=True)
def cover(planes: np.ndarray, rows: np.ndarray, nearness: np.ndarray, owner: np.ndarray) -> None:
    """Give each sample its nearest triangle as `owner`, and one over that one's depth as `nearness`."""
    for n in range(len(planes)):
        plane = planes[n]
        a, b, c = plane[:, 0].sum(), plane[:, 1].sum(), plane[:, 2].sum()
        for y in range(rows[n, 0], rows[n, 1]):
            first, last = _span(plane, y, owner.shape[1])
            near, own, start = nearness[y, first:last], owner[y, first:last], np.float32(a * first + b * y + c)
            for x in range(last - first):
                here = start + np.float32(a) * np.float32(x)
                own[x] = n if here > near[x] else own[x]
                near[x] = max(here, near[x])


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def shade(
    owner: np.ndarray, values: np.ndarray, maps: np.ndarray, lights: np.ndarray, behind: np.ndarray, out: np.ndarray
) -> None:
    """Colour the pixels `out`. `maps` (T,) names each triangle's picture among `lights`, and `behind` is by row.

    `values` (T, 6, 3) are linear in the sample's place: 1, red, green, blue, u and v, each over the depth.
    """
    last = lights.shape[1] - 1.001
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            top, left = SAMPLES * row, SAMPLES * column
            n = owner[top, left]
            alike = n == owner[top, left + 1] and n == owner[top + 1, left] and n == owner[top + 1, left + 1]
            count, red, green, blue = 1 if alike else SAMPLES**2, 0.0, 0.0, 0.0
            for sample in range(count):
                y, x = top + sample // SAMPLES, left + sample % SAMPLES
                n = owner[y, x]
                if n == NOTHING:
                    red, green, blue = red + behind[row, 0], green + behind[row, 1], blue + behind[row, 2]
                    continue
                depth = 1 / _at(values, n, 0, x, y)
                r, g, b = _at(values, n, 1, x, y), _at(values, n, 2, x, y), _at(values, n, 3, x, y)
                if maps[n] != NOTHING:
                    u = min(max(depth * _at(values, n, 4, x, y), 0.0), last)
                    v = min(max(depth * _at(values, n, 5, x, y), 0.0), last)
                    r *= _between(lights, maps[n], u, v, 0)
                    g *= _between(lights, maps[n], u, v, 1)
                    b *= _between(lights, maps[n], u, v, 2)
                red, green, blue = red + depth * r, green + depth * g, blue + depth * b
            out[row, column, 0] = min(max(red / count + 0.5, 0.0), 255.0)
            out[row, column, 1] = min(max(green / count + 0.5, 0.0), 255.0)
            out[row, column, 2] = min(max(blue / count + 0.5, 0.0), 255.0)


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _at(values: np.ndarray, n: int, which: int, x: int, y: int) -> float:
    return values[n, which, 0] * x + values[n, which, 1] * y + values[n, which, 2]


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _between(lights: np.ndarray, n: int, u: float, v: float, channel: int) -> float:
    i, j = int(v), int(u)
    low = lights[n, i, j, channel] * (j + 1 - u) + lights[n, i, j + 1, channel] * (u - j)
    high = lights[n, i + 1, j, channel] * (j + 1 - u) + lights[n, i + 1, j + 1, channel] * (u - j)
    return (low * (i + 1 - v) + high * (v - i)) * (1 / 255)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def darken(planes: np.ndarray, rows: np.ndarray, opacity: np.ndarray, nearness: np.ndarray, out: np.ndarray) -> None:
    """Lay black triangles, with an `opacity` (T, 3) at each corner, over the pixels that they are in front of."""
    for n in range(len(planes)):
        plane = planes[n]
        for y in range(rows[n, 0] + rows[n, 0] % SAMPLES, rows[n, 1], SAMPLES):
            first, last = _span(plane, y, nearness.shape[1])
            for x in range(first + first % SAMPLES, last, SAMPLES):
                a, b, c = _at(planes, n, 0, x, y), _at(planes, n, 1, x, y), _at(planes, n, 2, x, y)
                if a + b + c > nearness[y, x] and min(a, b, c) >= 0:
                    left = 1 - (a * opacity[n, 0] + b * opacity[n, 1] + c * opacity[n, 2]) / (a + b + c)
                    for channel in range(3):
                        out[y // SAMPLES, x // SAMPLES, channel] *= left
