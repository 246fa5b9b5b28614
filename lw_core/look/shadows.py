"""Soft shadows: baked into a light map for what stands still, and a patch under each actor."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from lw_core.look.mesh import LightMap, Mesh
from lw_core.look.plots import MARGIN, WINDOW, Plot
from lw_core.look.solids import SLANT
from lw_core.scene.lattice import VOXEL

PIXELS = 2 * WINDOW
"""Along a light map's side."""
SHADE = np.array([0.66, 0.69, 0.75])
"""What is left of each colour in full shadow."""
OPACITY = 115
_PIXEL = WINDOW * VOXEL / PIXELS
_SOFTNESS, _AMBIENT_REACH, _AMBIENT_SHARE = 0.2, 1.1, 0.3
"""The spread of a shadow's edge and of the dusk around it, in metres, and the dusk's part in the whole."""
_TINTS = np.rint(255 * (1 + np.linspace(0, 1, 256)[:, None] * (SHADE - 1))).astype(np.uint8)
_CORNERS = np.array([(1, -0.7), (1, 0.7), (0.85, 1), (-0.85, 1), (-1, 0.7), (-1, -0.7), (-0.85, -1), (0.85, -1)])
_PATCH = np.array(
    [(0, k, k + 1) for k in range(1, 7)]
    + [each for k in range(8) for each in ((k, k + 8, (k + 1) % 8 + 8), (k, (k + 1) % 8 + 8, (k + 1) % 8))]
)


def light_map(plot: Plot, outlines: list[np.ndarray], voxels: np.ndarray) -> LightMap:
    """Of the objects' shadows' `outlines`, and of the `voxels` (X, Y, Z) that stand in the plot's block."""
    low = plot.low - MARGIN * VOXEL
    i, j, k = np.nonzero(voxels)
    above = np.maximum(plot.block.layer_heights[k] - plot.surface.height[i, j], 0)
    fallen = np.rint(np.column_stack([i, j]) + above[:, None] * SLANT / VOXEL).astype(int)
    x, y = fallen[((fallen >= 0) & (fallen < WINDOW)).all(1)].T
    dark = np.zeros((WINDOW, WINDOW), np.uint8)
    dark[y, x] = 255
    image = Image.fromarray(dark).resize((PIXELS, PIXELS), Image.Resampling.BILINEAR)
    pen = ImageDraw.Draw(image)
    for outline in outlines:
        pen.polygon(((outline - low) / _PIXEL).ravel().tolist(), fill=255)
    sharp, wide = (image.filter(ImageFilter.GaussianBlur(metres / _PIXEL)) for metres in (_SOFTNESS, _AMBIENT_REACH))
    return LightMap(_TINTS.take(np.asarray(Image.blend(sharp, wide, _AMBIENT_SHARE)), 0), low, WINDOW * VOXEL)


def actor_shadows(boxes: np.ndarray) -> Mesh:
    """Under the boxes (N, 4, 4), drawn out a little away from the sun."""
    size = np.linalg.norm(boxes[:, :3, :3], axis=1)
    axes = (boxes[:, :3, :2] / size[:, None, :2]).transpose(0, 2, 1)
    fall = 0.3 * size[:, 2:] * (axes[..., :2] @ SLANT)
    half = size[:, :2] / 2 + np.abs(fall)
    blur = np.minimum(0.25, 0.6 * half.min(1, keepdims=True))
    rims = np.concatenate([_CORNERS * (half - blur)[:, None], _CORNERS * (half + blur)[:, None]], 1) + fall[:, None]
    points = rims @ axes + (boxes[:, :3, 3] - boxes[:, :3, 2] / 2 + (0, 0, 0.05))[:, None]
    colours = np.zeros((len(boxes), 16, 4))
    colours[:, :8, 3] = OPACITY
    triangles = 16 * np.arange(len(boxes))[:, None, None] + _PATCH
    return Mesh(points.reshape(-1, 3), colours.reshape(-1, 4), triangles.reshape(-1, 3))
