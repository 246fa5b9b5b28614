"""Maps and logs as they are often downloaded: in gzip, bzip2 or a zip of their own."""

import bz2
import gzip
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lw_core.errors import LatentWorldError

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}
_ZIPPED = ((".xodr", ".osm", ".pbf"), (".xml", ".json"))
"""What is looked for in a zip: a map, or else a log."""


def unpacked(path: Path, most: int) -> bytes | None:
    """Up to `most` bytes of what a compressed file holds. None for any other, and for a zip with no map or log."""
    with path.open("rb") as stream:
        magic = stream.read(3)
    if magic in _OPENERS:
        with _OPENERS[magic](path, "rb") as inner:
            return bytes(inner.read(most))
    if not magic.startswith(b"PK"):
        return None
    with zipfile.ZipFile(path) as archive:
        # macOS adds a hidden twin of each file.
        members = [member for member in archive.infolist() if not Path(member.filename).name.startswith(".")]
        found = ([member for member in members if member.filename.lower().endswith(kinds)] for kinds in _ZIPPED)
        wanted = next(filter(None, found), None)
        if wanted is None or any(member.filename.endswith(".npy") for member in members):
            return None
        if len(wanted) > 1 or wanted[0].flag_bits & 1:
            raise LatentWorldError(f"{path} holds several maps or logs, or is encrypted; unpack it, and open one")
        with archive.open(wanted[0]) as inner:
            return inner.read(most)
