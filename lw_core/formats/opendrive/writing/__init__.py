"""The whole road network as OpenDRIVE, in the source's coordinates."""

from pathlib import Path

from lw_core.formats.clip import Clip
from lw_core.formats.files import staged_file
from lw_core.formats.opendrive.writing.assembly import opendrive

__all__ = ["opendrive", "write"]


def write(clip: Clip, out: Path) -> None:
    with staged_file(out) as staged:
        staged.write_bytes(opendrive(clip.network(), clip.scene.side, clip.scene.name, clip.progress, clip.objects()))
