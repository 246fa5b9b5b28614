"""Roads and storyboards in a scene file. Values are stored by their fields' names, and checked against their types."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from lw_core.formats.reading import MAX_UNPACKED
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.storyboard.expressions import Expression

MAX_LENGTH = 20_000_000.0
"""Of all of a network's lines together, in metres."""
_LARGEST = 1e12
_CLASS = "class"
_PARAMETERS = {"line": 0, "arc": 1, "spiral": 2, "poly3": 4, "paramPoly3": 9}
_SCALARS = (str, int, float, type(None))

Put = Callable[[np.ndarray], Any]
Get = Callable[..., np.ndarray]


def packed(value: Any, put: Put) -> Any:
    """As JSON can hold it, with its arrays handed to `put`."""
    if type(value) is tuple:
        return [packed(item, put) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        kind: Any = type(value)
        named, defaults = _layout(kind)
        entry = named.copy()
        for name, default in defaults:
            if (item := getattr(value, name)) is not default:
                entry[name] = item if type(item) in _SCALARS else packed(item, put)
        return entry
    if isinstance(value, Expression):
        return {"value": float(value), "expression": value.text}
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, np.ndarray):
        return put(value.astype(float, copy=False))
    if isinstance(value, bytes):
        return put(np.frombuffer(zlib.compress(value, 1), np.uint8))
    if isinstance(value, Mapping):
        return {key: packed(item, put) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else [packed(item, put) for item in value]


@cache
def _layout(kind: Any) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    """What a dataclass's entry starts with, and its fields' defaults."""
    # A storyboard's fields can hold one of several classes.
    named = {_CLASS: kind.__name__} if ".storyboard." in kind.__module__ else {}
    return named, [(field.name, field.default) for field in fields(kind)]


def unpacked_network(entry: Any, get: Get) -> RoadNetwork:
    network: RoadNetwork = unpacker(RoadNetwork)(entry, get)
    lanes = network.lanes
    for key, lane in lanes.items():
        linked = {*lane.successors, lane.left or key, lane.right or key}
        _require(key == lane.id and all(name in lanes for name in linked), "a lane's links")
        _require(
            len(lane.width) == len(lane.centre) and 0 <= lane.width.min(initial=0) <= lane.width.max(initial=0) < 1000,
            "a lane",
        )
        _require(not lane.source or len(lane.source.s) == len(lane.centre), "a lane's road")
    for signal in network.signals.values():
        _require(len(signal.stop_line) == 2 and all(name in lanes for name in signal.lanes), "a signal")
        _require(signal.cycle is None or signal.cycle >= 1, "a signal's cycle")
    for road in network.roads.values():
        shapes = all(len(part.parameters) == _PARAMETERS[part.kind] and part.length >= 0 for part in road.segments)
        _require(road.segments and road.sections and shapes and 0 <= road.length < MAX_LENGTH, "a road")
    lines = [lane.centre for lane in lanes.values()] + [marking.points for marking in network.markings]
    lines += [*(area.outline for area in network.areas), *network.corrected]
    _require(all(len(line) >= 2 for line in lines), "a line")
    length = sum(np.abs(line[1:] - line[:-1]).sum() for line in lines)
    _require(length < MAX_LENGTH, f"its roads (at most {MAX_LENGTH / 1000:g} km of lines)")
    return network


@cache
def unpacker(hint: Any) -> Callable[[Any, Get], Any]:
    """The inverse of `packed` for one type. Fields that it does not know are ignored."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return lambda entry, get: get(entry, np.float64, *parts[1], within=_LARGEST)
    if origin is Literal:
        return lambda entry, get: _checked(entry, entry in parts)
    if origin in (Union, UnionType):
        inner = _union_unpacker([part for part in parts if part is not NoneType])
        return lambda entry, get: _checked(None, NoneType in parts) if entry is None else inner(entry, get)
    if origin is Mapping:
        inner = unpacker(parts[1])
        return lambda entry, get: {_text(key, get): inner(item, get) for key, item in _of(dict, entry).items()}
    if origin is tuple and parts[-1] is Ellipsis:
        inner = unpacker(parts[0])
        return lambda entry, get: tuple([inner(item, get) for item in _of(list, entry)])
    if origin is tuple:
        each = [unpacker(part) for part in parts]
        return lambda entry, get: tuple([inner(item, get) for inner, item in zip(each, _of(list, entry), strict=True)])
    return _PLAIN[hint] if hint in _PLAIN else _dataclass_unpacker(hint)


def _union_unpacker(kinds: list[Any]) -> Callable[[Any, Get], Any]:
    if len(kinds) == 1:
        return unpacker(kinds[0])
    by_name = {kind.__name__: kind for kind in kinds}

    def unpack(entry: Any, get: Get) -> Any:
        name = str(entry.get(_CLASS, "float")) if isinstance(entry, dict) else type(entry).__name__
        return unpacker(_checked(kind := by_name.get("float" if name == "int" else name), kind))(entry, get)

    return unpack


@cache
def _field_unpackers(kind: Any) -> dict[str, Callable[[Any, Get], Any]]:
    """They are looked up on first use, since a class can contain itself."""
    hints = get_type_hints(kind, include_extras=True)
    return {field.name: unpacker(hints[field.name]) for field in fields(kind)}


def _dataclass_unpacker(kind: Any) -> Callable[[Any, Get], Any]:
    def unpack(entry: Any, get: Get) -> Any:
        each = _field_unpackers(kind)
        given = {name: each[name](item, get) for name, item in _of(dict, entry).items() if name in each}
        try:
            return kind(**given)
        except TypeError as error:
            raise ValueError(f"a {kind.__name__} is incomplete") from error

    return unpack


def _text(entry: Any, get: Get) -> str:
    """JSON can hold half a character, which no terminal or export could write."""
    return _of(str, entry).encode(errors="replace").decode()


def _bytes(entry: Any, get: Get) -> bytes:
    stream = zlib.decompressobj()
    return _checked(stream.decompress(get(entry, np.uint8, None).tobytes(), MAX_UNPACKED), stream.eof)


def _number(entry: Any, get: Get) -> float:
    if isinstance(entry, dict):
        return Expression(_number(_of((int, float), entry["value"]), get), _text(entry["expression"], get))
    return float(_checked(entry, abs(_of((int, float), entry)) < _LARGEST))


def _whole(number: float) -> int:
    return _checked(int(number), number.is_integer())


_PLAIN: dict[Any, Callable[[Any, Get], Any]] = {
    str: _text,
    bytes: _bytes,
    bool: lambda entry, get: _of(bool, entry),
    int: lambda entry, get: _number(entry, get) if isinstance(entry, dict) else _whole(_number(entry, get)),
    float: _number,
}


def _of(kind: Any, entry: Any) -> Any:
    return _checked(entry, isinstance(entry, kind))


def _checked(entry: Any, holds: object) -> Any:
    _require(holds, "a value of its roads or its storyboard")
    return entry


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"something is wrong with {what}")
