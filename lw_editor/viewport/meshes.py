"""Latents and Gaussians as coloured triangles and points."""

from functools import cache
from importlib import import_module

import numpy as np
import pyvista

from lw_core.look.mesh import Mesh
from lw_core.scene.background import Tile
from lw_core.scene.shapes import Gaussians
from lw_core.voxels.empty_ground import empty_scene
from lw_editor.viewport.look import Look
from lw_editor.worker import loading_for_good

SIGMAS = 1.9
_SUN = np.array([-0.35, 0.15, 0.92])
Ball = tuple[np.ndarray, np.ndarray]
"""Points (P, 3) on the unit sphere, and the triangles (T, 3) between them."""
COARSE_BALL, FINE_BALL = (
    (np.array(solid.points / np.linalg.norm(solid.points[0])), np.array(solid.regular_faces))
    for solid in (pyvista.Octahedron(), pyvista.Sphere(theta_resolution=8, phi_resolution=6))
)


@cache
def warm_up() -> None:
    """Load what showing and dragging a scene need. The window opens without it, and a worker calls this."""
    with loading_for_good():
        import_module("lw_editor.roads.desk")
        import_module("lw_editor.paths.desk")
        from lw_core.look.scenery import load_kernels

        load_kernels()
        empty_scene()


def latent_dots(tile: Tile, look: Look) -> Mesh:
    latents = tile.latents[~np.isin(tile.latents.label, list(look.hidden))]
    return Mesh(latents.position, look.colours(latents.label, latents.origin) * 0.95 + 35)


def ellipsoids(gaussians: Gaussians, colours: np.ndarray, ball: Ball) -> Mesh:
    """The Gaussians that carry weight, out to `SIGMAS` standard deviations. `colours` is (K, 3)."""
    unit, faces = ball
    strong = gaussians.weight > 0.5
    directions, sharpness, _ = np.linalg.svd(gaussians.whitening[strong].transpose(0, 2, 1))
    directions *= np.sign(np.linalg.det(directions))[:, None, None]
    normals = unit @ directions.transpose(0, 2, 1)
    offsets = (unit * np.minimum(SIGMAS / sharpness, 3.0)[:, None]) @ directions.transpose(0, 2, 1)
    shaded = colours[strong, None] * (0.74 + 0.36 * normals @ _SUN)[..., None]
    triangles = (len(unit) * np.arange(strong.sum())[:, None, None] + faces).reshape(-1, 3)
    return Mesh((gaussians.centre[strong, None] + offsets).reshape(-1, 3), shaded.reshape(-1, 3), triangles)
