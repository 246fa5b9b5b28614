"""Reading files within limits, with a message for whatever is wrong with them."""

import json
import lzma
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder

import msgspec
import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from lw_core.errors import LatentWorldError
from lw_core.formats.compressed import unpacked

MAX_UNPACKED = 1 << 30
"""Bytes that the arrays of one archive may hold."""
MAX_TEXT = 64 << 20
"""Bytes in one log or map."""
MAX_XML_DEPTH = 100
_ENCRYPTED = 0x1


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what a damaged file makes a reader raise into a message that names the file and the cause.

    A TypeError, an AttributeError or a RuntimeError is our own fault, and passes. So a reader checks types itself,
    with `expect` and `child`, and refuses with a ValueError, or with a KeyError for what is missing.
    """
    try:
        with np.errstate(all="ignore"):
            yield
    except OSError as error:
        raise LatentWorldError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, TokenError) as error:
        raise LatentWorldError(f"{path} is cut off or damaged ({error})") from error
    except MemoryError as error:
        raise LatentWorldError(f"{path} needs more memory than there is") from error
    except RecursionError as error:
        raise LatentWorldError(f"{path} is damaged: it is nested too deeply") from error
    except KeyError as error:
        raise LatentWorldError(f"{path} is incomplete: it lacks {error.args[0]}") from error
    except (ValueError, LookupError, ArithmeticError, SyntaxError) as error:
        raise LatentWorldError(f"{path} is cut off or damaged ({error})") from error


def expect(value: Any, shape: Any) -> Any:
    """`value`, parsed from JSON, once it is known to have that type. Keys that a TypedDict does not name pass."""
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise ValueError(error) from error
    return value


def child(element: Element, path: str) -> Element:
    if (found := element.find(path)) is None:
        raise KeyError(f"<{path}> in <{element.tag}>")
    return found


def child_text(element: Element, path: str) -> str:
    return (child(element, path).text or "").strip()


def read_limited(path: Path, limit: int = MAX_TEXT) -> bytes:
    """The file's bytes, unpacked if it is compressed."""
    if path.stat().st_size > limit or len(data := unpacked(path, limit + 1) or path.read_bytes()) > limit:
        raise LatentWorldError(f"{path} is larger than the limit of {limit >> 20} MB")
    return data


def read_json(path: Path, limit: int = MAX_TEXT) -> Any:
    with reading(path):
        return json.loads(read_limited(path, limit))


class _ShallowTree(TreeBuilder):
    _depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> Element:
        self._depth += 1
        if self._depth > MAX_XML_DEPTH:
            raise RecursionError
        return super().start(tag, attributes)

    def end(self, tag: str) -> Element:
        self._depth -= 1
        return super().end(tag)


def read_xml(path: Path) -> Element:
    with reading(path):
        return parse_xml(read_limited(path), path)


def parse_xml(data: bytes, path: Path) -> Element:
    with reading(path):
        try:
            parser = ElementTree.XMLParser(target=_ShallowTree(), forbid_dtd=True)
            parser.feed(data)
            return parser.close()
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
            if member.flag_bits & _ENCRYPTED:
                raise LatentWorldError(f"{path} is locked with a password, or damaged")
            with archive.open(member) as stream:
                old = np.lib.format.read_magic(stream) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                try:
                    shape, _, dtype = header(stream)
                except TypeError as error:
                    # numpy's own answer to a header with keys of mixed types.
                    raise ValueError(f"the header of {member.filename}") from error
                if dtype.hasobject:
                    continue
                if math.prod(shape) * dtype.itemsize > member.file_size:
                    raise EOFError(f"{member.filename} is shorter than its header says")
                stream.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(stream, allow_pickle=False)
    return arrays
