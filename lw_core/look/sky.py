"""The sky, the plain that goes on from the scene's edge to the horizon, and the haze between them."""

import numpy as np

from lw_core.look.camera import Camera
from lw_core.look.mesh import Mesh, rgb

HAZE, ZENITH = rgb("#dbe6ee"), rgb("#5b97dc")
MEADOW, SLATE = rgb("#93a97b"), rgb("#39404a")
"""The plain beside the smooth ground, and beside the exact voxels."""
HAZE_SHARES = (0.0, 2.4)
"""Of the camera's reach: how far beyond its target the haze begins, and where it is thickest."""
THICKEST = 0.72
HILLS_AWAY = 20_000.0
_HILL = rgb("#a7bfc4")


def hills() -> Mesh:
    """A ring of far hills around the eye, whose feet are lost in the haze."""
    bearing = np.linspace(0, 2 * np.pi, 241)
    waves = np.sin(np.outer(bearing, (3, 7, 12, 23, 41)) + np.arange(5) ** 2) @ (0.3, 0.3, 0.18, 0.1, 0.04)
    foot = np.column_stack([np.cos(bearing), np.sin(bearing), np.zeros_like(bearing)])
    crest = foot + np.outer(0.022 * (1 + waves), (0, 0, 1))
    triangles = 2 * np.arange(len(bearing) - 1)[:, None] + (0, 1, 3, 0, 3, 2)
    points = HILLS_AWAY * np.stack([foot, crest], 1).reshape(-1, 3)
    return Mesh(
        points,
        np.tile([MEADOW + THICKEST * (HAZE - MEADOW), _HILL], (len(bearing), 1)),
        triangles.reshape(-1, 3),
        far=True,
    )


def haze_range(camera: Camera) -> tuple[float, float]:
    near, far = (camera.distance + share * camera.reach for share in HAZE_SHARES)
    return near, far


def haze(camera: Camera, depth: np.ndarray) -> np.ndarray:
    """How much of a colour it takes at each depth. The window's shader has the same `smoothstep`."""
    share = np.interp(depth, haze_range(camera), (0, 1))
    return THICKEST * share * share * (3 - 2 * share)


def backdrop(camera: Camera, rows: np.ndarray, *, exact: bool) -> np.ndarray:
    """(N, 3): the colour behind everything, at `rows` from -1 at the picture's foot to 1 at its top."""
    plain = SLATE if exact else MEADOW
    if camera.flat:
        return np.tile(plain, (len(rows), 1))
    up = rows * np.tan(np.radians(camera.view_degrees) / 2)
    rise = up * np.cos(camera.pitch) - np.sin(camera.pitch)
    depth = (camera.distance * np.sin(camera.pitch) + 1.0) / np.maximum(-rise, 1e-6)
    land = plain + haze(camera, depth)[:, None] * (HAZE - plain)
    return np.where(rise[:, None] < 0, land, ZENITH + np.exp(-3.2 * np.abs(rise))[:, None] * (HAZE - ZENITH))
