"""Draws the scenes of seeds 0 to 23 from above, into docs/images/seeds.png: python docs/seed_sheet.py"""

from pathlib import Path

from PIL import Image, ImageDraw, ImageQt

import lw_core
from lw_editor.dialogs.thumbnails import thumbnail

SIDE, COLUMNS, ROWS = 200, 6, 4

if __name__ == "__main__":
    sheet = Image.new("RGB", (COLUMNS * (SIDE + 4), ROWS * (SIDE + 4)), "white")
    for seed in range(COLUMNS * ROWS):
        scene = lw_core.generate(seed)
        image = ImageQt.fromqimage(thumbnail(scene)).convert("RGB").resize((SIDE, SIDE))
        ImageDraw.Draw(image).text((3, 1), scene.name, fill="white", stroke_width=1, stroke_fill="black")
        sheet.paste(image, (seed % COLUMNS * (SIDE + 4) + 2, seed // COLUMNS * (SIDE + 4) + 2))
    sheet.save(Path(__file__).parent / "images" / "seeds.png", optimize=True)
