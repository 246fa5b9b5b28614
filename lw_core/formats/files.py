"""Writing files and folders, all or nothing."""

import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.reading import expect, read_json, reading

MANIFEST = "latentworld.json"
"""The file that describes an exported folder, and marks it as ours to replace."""
_STAGE = ".lw-"


def write_arrays(path: Path | BinaryIO, arrays: Mapping[str, np.ndarray]) -> None:
    """An .npz archive at the fastest compression, which numpy's own writer cannot be asked for."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as stream:
                array = np.ascontiguousarray(array)
                np.lib.format.write_array_header_1_0(stream, np.lib.format.header_data_from_array_1_0(array))
                stream.write(array.reshape(-1).view(np.uint8).data)


@contextmanager
def staged_file(target: Path) -> Iterator[Path]:
    """A path to write to. On success that file, and any written beside it, move next to `target`."""
    with _stage(target, inside=False) as (stage, real):
        if real.exists() and not (real.is_file() and os.access(real, os.W_OK)):
            kind = "a folder" if real.is_dir() else "read-only" if real.is_file() else "not a regular file"
            raise LatentWorldError(f"{target} is {kind}; choose another name")
        yield stage / real.name
        for path in stage.iterdir():
            with path.open("rb+") as stream:
                os.fsync(stream.fileno())
        if real.exists():
            # A private file must stay private. Some disks, such as FAT sticks, have no modes to set.
            with suppress(PermissionError):
                shutil.copymode(real, stage / real.name)
        for path in sorted(stage.iterdir(), key=lambda path: path.name == real.name):
            path.replace(real.with_name(path.name))


@contextmanager
def staged_folder(target: Path, manifest: Mapping[str, Any]) -> Iterator[Path]:
    """A folder to fill. On success its content becomes `target`'s, which may only be empty or an earlier export."""
    with _stage(target, inside=True) as (stage, real):
        _check_replaceable(real)
        new, old = stage / "new", stage / "old"
        new.mkdir()
        old.mkdir()
        yield new
        (new / MANIFEST).write_text(json.dumps({**manifest, "files": _files(new)}, indent=1), "utf-8")
        _check_replaceable(real)
        if not real.exists():
            new.rename(real)
            return
        # The folder itself stays: it may be a mount point, or somebody's working directory.
        moves = [(path, old / path.name) for path in real.iterdir() if not path.name.startswith(_STAGE)]
        moves += [(path, real / path.name) for path in new.iterdir()]
        with ExitStack() as undo:
            for source, destination in moves:
                source.rename(destination)
                undo.callback(destination.rename, source)
            undo.pop_all()


@contextmanager
def _stage(target: Path, inside: bool) -> Iterator[tuple[Path, Path]]:
    """A scratch folder on the target's own disk, so that the last step is a rename, and the target's real path."""
    try:
        real = target.resolve()
        real.parent.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=_STAGE, dir=real if inside and real.is_dir() else real.parent))
        try:
            yield stage, real
        finally:
            shutil.rmtree(stage, ignore_errors=True)
    except OSError as error:
        raise LatentWorldError(f"cannot write {target}: {error.strerror or error}") from error


def _files(folder: Path) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())
    return sorted(name for name in names if not name.startswith(_STAGE))


def _check_replaceable(folder: Path) -> None:
    if not folder.exists() or (folder.is_dir() and all(path.name.startswith(_STAGE) for path in folder.iterdir())):
        return
    if not folder.is_dir():
        raise LatentWorldError(f"{folder} is a file, and this export is a folder; choose another name")
    if not (folder / MANIFEST).is_file():
        raise LatentWorldError(f"{folder} is not empty and is not an earlier export; choose a new or empty folder")
    with reading(folder / MANIFEST):
        ours = {MANIFEST, *expect(expect(read_json(folder / MANIFEST), dict)["files"], list[str])}
    for name in _files(folder):
        if name not in ours and Path(name).name not in (".DS_Store", "Thumbs.db"):
            raise LatentWorldError(f"{folder} holds {name}, which no export wrote; move it or choose another folder")
