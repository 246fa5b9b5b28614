"""An animated GIF of a view that goes with the ego."""

import json
from pathlib import Path

from PIL import GifImagePlugin, Image

from lw_core.errors import LatentWorldError
from lw_core.formats.clip import EGO_FRAME, Clip
from lw_core.formats.files import staged_file
from lw_core.look.pictures import ChaseCamera

SIZE = (640, 360)
MAX_RATE = 50


def write(clip: Clip, out: Path, palette: str, view: str) -> None:
    if clip.rate > MAX_RATE:
        raise LatentWorldError(f"a GIF plays at most {MAX_RATE} frames a second")
    camera = ChaseCamera(*SIZE, palette, view)
    # Frame by frame, because Pillow's own writer keeps every frame in memory.
    with staged_file(out) as staged, staged.open("wb") as stream:
        for number, step in clip:
            image = Image.fromarray(camera.picture(clip.scene, step)).quantize(method=Image.Quantize.MAXCOVERAGE)
            if not number:
                info = {"loop": 0, "comment": json.dumps(clip.description(EGO_FRAME)), "optimize": False}
                stream.writelines(GifImagePlugin.getheader(image, info=info)[0])
            # Delays are whole hundredths of a second; rounding the running total keeps the pace.
            delay = round(100 * (number + 1) / clip.rate) - round(100 * number / clip.rate)
            stream.writelines(GifImagePlugin.getdata(image, duration=10 * delay, include_color_table=True))
        stream.write(b";")
