"""Reading within limits, and writing all or nothing."""

import json
import math
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from lw_core.errors import LatentWorldError

MAX_UNPACKED = 1 << 30
"""Bytes that the arrays of one archive may hold."""
MAX_TEXT = 64 << 20
"""Bytes in one log or map."""
MANIFEST = "latentworld.json"
"""The file that describes an exported folder, and marks it as ours to replace."""
_STAGE = ".lw-"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file makes a reader raise into a message that names the file and the cause."""
    try:
        with np.errstate(all="ignore"):
            yield
    except OSError as error:
        raise LatentWorldError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise LatentWorldError(f"{path} is cut off or damaged ({error})") from error
    except MemoryError as error:
        raise LatentWorldError(f"{path} needs more memory than there is") from error
    except RecursionError as error:
        raise LatentWorldError(f"{path} is damaged: it is nested too deeply") from error
    except KeyError as error:
        raise LatentWorldError(f"{path} is incomplete: it lacks {error.args[0]}") from error
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError, SyntaxError) as error:
        raise LatentWorldError(f"{path} is cut off or damaged ({error})") from error


def read_limited(path: Path, limit: int = MAX_TEXT) -> bytes:
    if path.stat().st_size > limit:
        raise LatentWorldError(f"{path} is larger than the limit of {limit >> 20} MB")
    return path.read_bytes()


def read_json(path: Path, limit: int = MAX_TEXT) -> Any:
    with reading(path):
        return json.loads(read_limited(path, limit))


def read_xml(path: Path) -> Element:
    with reading(path):
        try:
            return ElementTree.fromstring(read_limited(path), forbid_dtd=True)
        except DefusedXmlException as error:
            raise LatentWorldError(f"{path} has a DOCTYPE, which could pull in other files; remove it") from error


def array_names(path: Path) -> set[str]:
    """The arrays in an .npz archive."""
    with zipfile.ZipFile(path) as archive:
        return {name.removesuffix(".npy") for name in archive.namelist()}


def read_arrays(path: Path, names: Iterable[str], limit: int = MAX_UNPACKED) -> dict[str, np.ndarray]:
    """Those of the named arrays that an .npz archive has. One that is a pickle is left out, unread."""
    arrays = {}
    with reading(path), zipfile.ZipFile(path) as archive:
        wanted = {f"{name}.npy" for name in names}
        members = [member for member in archive.infolist() if member.filename in wanted]
        if sum(member.file_size for member in members) > limit:
            raise LatentWorldError(f"{path} unpacks to more than the limit of {limit >> 20} MB")
        for member in members:
            with archive.open(member) as stream:
                old = np.lib.format.read_magic(stream) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(stream)
                if dtype.hasobject:
                    continue
                if math.prod(shape) * dtype.itemsize > member.file_size:
                    raise EOFError(f"{member.filename} is shorter than its header says")
                stream.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(stream, allow_pickle=False)
    return arrays


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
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
        ours = {MANIFEST, *read_json(folder / MANIFEST)["files"]}
    for name in _files(folder):
        if name not in ours and Path(name).name not in (".DS_Store", "Thumbs.db"):
            raise LatentWorldError(f"{folder} holds {name}, which no export wrote; move it or choose another folder")
