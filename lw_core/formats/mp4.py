"""An H.264 video of a view that goes with the ego."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg

from lw_core.errors import LatentWorldError
from lw_core.formats.clip import EGO_FRAME, Clip
from lw_core.formats.files import staged_file
from lw_core.look.pictures import ChaseCamera

WIDTH, HEIGHT = 1280, 720


def write(clip: Clip, out: Path, palette: str, view: str) -> None:
    camera = ChaseCamera(WIDTH, HEIGHT, palette, view)
    source = f"-v error -f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {clip.rate} -i -"
    encoding = "-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p -movflags +faststart -f mp4 -metadata"
    comment = f"comment={json.dumps(clip.description(EGO_FRAME))}"
    with staged_file(out) as staged:
        command = [imageio_ffmpeg.get_ffmpeg_exe(), *source.split(), *encoding.split(), comment, f"file:{staged}"]
        # imageio's own writer does not report a failed encoder, which would pass off half a video as whole.
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as encoder:
            assert encoder.stdin
            with suppress(BrokenPipeError):
                for _, step in clip:
                    encoder.stdin.write(camera.picture(clip.scene, step).data)
            complaint = encoder.communicate()[1].decode(errors="replace").strip()
        if encoder.returncode or complaint:
            cause = complaint.splitlines()[-1] if complaint else f"ffmpeg ended with status {encoder.returncode}"
            raise LatentWorldError(f"cannot write {out}: {cause}")
