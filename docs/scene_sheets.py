"""Draws the scenes of the first seeds, unpicked, into docs/images. It needs no display.

python docs/scene_sheets.py
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import lw_core
from lw_core.look.pictures import Painter, from_above
from lw_core.look.style import Style
from lw_core.look.view import View
from lw_core.scene.scene import SETTINGS, Scene
from lw_editor.viewport.camera import Rig

IMAGES = Path(__file__).parent / "images"
SIZE, SIDE, GAP = (600, 360), 220, 4
SECONDS = 8
"""Of motion, which makes the ground ahead."""


def seen(scene: Scene, mode: str, *layers: str) -> np.ndarray:
    """As the window's camera of that name first shows it."""
    rig = Rig()
    rig.mode, rig.ego = mode, scene.ego.first_pose
    rig.go_home(mode)
    view = View(scene, 0, rig.camera(SIZE), Style(Style.layers | {*layers}), from_inside=mode == "driver")
    return Painter().picture(view).colour


def save(name: str, columns: int, pictures: dict[str, np.ndarray]) -> None:
    height, width = np.add(next(iter(pictures.values())).shape[:2], GAP).tolist()
    sheet = Image.new("RGB", (columns * width - GAP, len(pictures) // columns * height - GAP), "white")
    for place, (caption, pixels) in enumerate(pictures.items()):
        image = Image.fromarray(pixels)
        ImageDraw.Draw(image).text((6, 3), caption, "white", font_size=15, stroke_width=1, stroke_fill="#333")
        sheet.paste(image, (place % columns * width, place // columns * height))
    sheet.save(IMAGES / f"{name}.jpg", quality=88, subsampling=0)


def main() -> None:
    scenes = [lw_core.generate(seed) for seed in range(24)]
    save("seeds", 8, {scene.name: from_above(scene, SIDE) for scene in scenes})

    driven = [lw_core.animate(scene, SECONDS) for scene in scenes[:3]]
    modes = ("orbit", "chase", "driver")
    pictures = {f"{scene.name}, {mode}": seen(scene, mode) for mode in modes for scene in driven}
    save("cameras", 3, pictures | {f"{scene.name}, voxels": seen(scene, "orbit", "voxels") for scene in driven})

    asked = {name: lw_core.generate(0, lw_core.Conditions(setting=name)) for name in SETTINGS}
    save("settings", 2, {name: seen(lw_core.animate(scene, SECONDS), "chase") for name, scene in asked.items()})


if __name__ == "__main__":
    main()
