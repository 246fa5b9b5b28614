"""Which reader a file or folder needs, judged by its content. No reader is imported until it is chosen."""

from pathlib import Path

from lw_core.errors import LatentWorldError
from lw_core.formats.files import array_names
from lw_core.formats.lws import HEADER


def recognise(path: Path) -> tuple[str, Path]:
    """The name of the module that reads `path`, and the path to hand it."""
    if path.is_dir():
        path = path / "labels.npz"
    names = array_names(path)
    if HEADER in names:
        return "lws", path
    if "semantics" in names:
        return "occ3d", path
    raise LatentWorldError(f"{path} is not a scene or an occupancy frame")
