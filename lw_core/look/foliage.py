"""Plants that are only voxels, as a real frame's are, drawn as lumps of leaves like the objects' crowns."""

import numpy as np
from scipy.spatial import ConvexHull

from lw_core.look.mesh import Mesh
from lw_core.look.objects import LEAVES
from lw_core.look.solids import light_on
from lw_core.scene.lattice import VOXEL, voxel_centre

LUMP = 4
"""Voxels along a side of the cube that one lump stands for."""
_REACH, _LEAST_RADIUS = 2.1, 0.7 * VOXEL
"""A lump's radii are so many standard deviations of its voxels, and never less than the second."""
_GOLDEN = (1 + 5**0.5) / 2
_CORNERS = np.array([np.roll((0, a, b * _GOLDEN), k) for k in range(3) for a in (-1, 1) for b in (-1, 1)])
_CORNERS = _CORNERS / np.linalg.norm(_CORNERS[0])
_FACES = ConvexHull(_CORNERS).simplices
_FACES = np.where(np.linalg.det(_CORNERS[_FACES])[:, None] > 0, _FACES, _FACES[:, ::-1])


def foliage_mesh(index: np.ndarray) -> Mesh:
    """Of the voxels at those lattice indices (N, 3)."""
    cubes, lump, count = np.unique((index // LUMP) @ (1 << 40, 1 << 20, 1), return_inverse=True, return_counts=True)
    places, sums = voxel_centre(index), np.zeros((2, len(cubes), 3))
    np.add.at(sums[0], lump, places)
    middle = sums[0] / count[:, None]
    np.add.at(sums[1], lump, (places - middle[lump]) ** 2)
    radii = np.hypot(_REACH * np.sqrt(sums[1] / count[:, None]), _LEAST_RADIUS)
    # Colours change slowly from place to place, as they would from tree to tree.
    drift = np.sin(middle[:, :2] @ (0.31, 0.17)) + np.sin(middle[:, :2] @ (-0.13, 0.37))
    leaves = (
        np.array(LEAVES)[np.digitize(drift, (-0.6, 0.2, 1.0))] * (0.93 + 0.05 * np.sin(middle @ (7, 11, 13)))[:, None]
    )
    points, colours = middle[:, None] + _CORNERS * radii[:, None], leaves[:, None] * light_on(_CORNERS)
    triangles = len(_CORNERS) * np.arange(len(cubes))[:, None, None] + _FACES
    return Mesh(points.reshape(-1, 3), colours.reshape(-1, 3), triangles.reshape(-1, 3))
