"""Plain solids as flat faces, and the light that falls on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lw_core.look.mesh import Mesh
from lw_core.voxels.mesh import quad_triangles

SUN = np.array([-0.42, 0.42, 0.8])
SLANT = -SUN[:2] / SUN[2]
"""How far a shadow falls for each metre of height."""
_SUNLIGHT, _SKYLIGHT = np.array([0.41, 0.38, 0.32]), np.array([0.72, 0.74, 0.78])
_CUBE = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_CUBE_FACES = _CUBE[[[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [1, 5, 7, 3], [0, 2, 6, 4]]]


class Faces(NamedTuple):
    corners: np.ndarray  # (Q, 4, 3), anticlockwise from outside; a triangle has a corner twice
    colour: ArrayLike  # (3,) or (Q, 3)
    glows: bool = False

    def moved(self, offset: ArrayLike) -> "Faces":
        return self._replace(corners=self.corners + offset)

    def mirrored(self) -> "Faces":
        """To the other side of the x axis."""
        return self._replace(corners=self.corners[:, ::-1] * (1, -1, 1))

    def along(self, axis: int) -> "Faces":
        """With its z turned to x (0) or to y (1), and the other two following in their order."""
        return self._replace(corners=np.roll(self.corners, axis + 1, -1))


def box(centre: ArrayLike, size: ArrayLike, colour: ArrayLike, *, underside: bool = False) -> Faces:
    return Faces(_CUBE_FACES[: 5 + underside] * size + centre, colour)


def block(x: Sequence[float], half_width: float, z: Sequence[float], colour: ArrayLike) -> Faces:
    """A box on the x axis, from and to those places."""
    return box(((x[0] + x[1]) / 2, 0, (z[0] + z[1]) / 2), (x[1] - x[0], 2 * half_width, z[1] - z[0]), colour)


def ring(outline: np.ndarray, z: ArrayLike) -> np.ndarray:
    """Points (..., 3) of an outline (..., 2) at a height."""
    return np.concatenate([outline, np.broadcast_to(z, outline.shape[:-1])[..., None]], -1)


def circle(corners: int) -> np.ndarray:
    """(corners, 2): a regular polygon of radius 1, with a side across each end of the x axis if they are even."""
    angles = 2 * np.pi * (np.arange(corners) + 0.5) / corners
    return np.column_stack([np.cos(angles), np.sin(angles)])


def rectangle(low: Sequence[float], high: Sequence[float]) -> np.ndarray:
    return np.array([low, (high[0], low[1]), high, (low[0], high[1])])


def loft(rings: ArrayLike, colour: ArrayLike) -> Faces:
    """The skin over rings (R, K, 3), each anticlockwise as seen from the next. `colour` may be (R - 1, K, 3)."""
    here = np.asarray(rings)
    beside = np.concatenate([here[:, 1:], here[:, :1]], 1)
    corners = np.stack([here[:-1], beside[:-1], beside[1:], here[1:]], 2)
    return Faces(corners.reshape(-1, 4, 3), np.broadcast_to(colour, (*corners.shape[:2], 3)).reshape(-1, 3))


def lid(points: np.ndarray, colour: ArrayLike, *, glows: bool = False) -> Faces:
    """A convex polygon (K, 3)."""
    fan = [(0, first, first + 1, min(first + 2, len(points) - 1)) for first in range(1, len(points) - 1, 2)]
    return Faces(points[fan], colour, glows)


def turned_solid(radii: ArrayLike, heights: ArrayLike, corners: int, colour: ArrayLike) -> Faces:
    """Round about the z axis, with those radii at those heights."""
    return loft(ring(np.multiply.outer(radii, circle(corners)), np.asarray(heights)[:, None]), colour)


def ball(centre: ArrayLike, radii: ArrayLike, colour: ArrayLike, corners: int = 6, bands: int = 4) -> Faces:
    latitude = np.linspace(-np.pi / 2, np.pi / 2, bands + 1)
    unit = turned_solid(np.cos(latitude).round(9), np.sin(latitude), corners, colour)
    return unit._replace(corners=unit.corners * radii + centre)


def light_on(normals: np.ndarray) -> np.ndarray:
    """(N, 3): what multiplies the colour of a face with each unit normal."""
    # The sky is brighter on one side, which keeps two walls in the shade apart.
    sky = 1 + 0.16 * np.minimum(normals[:, 2], 0) + 0.07 * normals[:, 0] * (normals[:, 0] > 0)
    return sky[:, None] * _SKYLIGHT + np.maximum(normals @ SUN, 0)[:, None] * _SUNLIGHT


def lit(parts: Sequence[Faces], to_world: np.ndarray | None = None) -> Mesh:
    """In the sun, once `to_world` (4, 4) has placed them. What has no place yet is lit alike from both sides."""
    corners = np.concatenate([part.corners for part in parts])
    colours = np.concatenate([np.broadcast_to(part.colour, (len(part.corners), 3)) for part in parts])
    glows = np.repeat([part.glows for part in parts], [len(part.corners) for part in parts])
    if to_world is not None:
        corners = corners @ to_world[:3, :3].T + to_world[:3, 3]
    normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    if to_world is None:
        normals[:, :2] = np.abs(normals[:, :2]) * (-0.35, 0.8)
    colours = np.where(glows[:, None], colours, colours * light_on(normals))
    points, triangles = corners.reshape(-1, 3), quad_triangles(len(corners))
    spans = points[triangles] - points[triangles[:, [1, 2, 0]]]
    return Mesh(points, colours.repeat(4, 0), triangles[spans.any(2).all(1)])
