"""Draws the scenes of seeds 0 to 23 from above, into docs/images/seeds.png: python docs/seed_sheet.py"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import lw_core
from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.classes import FREE
from lw_core.scene.lattice import ORIGIN, VOXEL
from lw_core.scene.palette import CALM, EGO_COLOUR

SIDE, COLUMNS, ROWS = 204, 6, 4


def from_above(scene: lw_core.Scene) -> Image.Image:
    labels = lw_core.frame(scene, 0).semantics[:, :, ::-1]
    depth = (labels != FREE).argmax(2)
    colour = CALM[np.take_along_axis(labels, depth[..., None], 2)[..., 0]] * (0.7 + 0.3 * depth / 13)[..., None]
    image = Image.fromarray(colour.clip(0, 255).astype(np.uint8).transpose(1, 0, 2))
    ego = (corners(plan_boxes(np.array(scene.ego.first_pose), scene.ego.size)) - ORIGIN[:2]) / VOXEL
    ImageDraw.Draw(image).polygon(ego.ravel().tolist(), fill=tuple(map(int, EGO_COLOUR)))
    image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    ImageDraw.Draw(image).text((3, 1), scene.name, fill="white", stroke_width=1, stroke_fill="black")
    return image


if __name__ == "__main__":
    sheet = Image.new("RGB", (COLUMNS * SIDE, ROWS * SIDE), "white")
    for seed in range(COLUMNS * ROWS):
        sheet.paste(from_above(lw_core.generate(seed)), (seed % COLUMNS * SIDE + 2, seed // COLUMNS * SIDE + 2))
    sheet.save(Path(__file__).parent / "images" / "seeds.png", optimize=True)
