"""A sweep's TOML file, checked in full before any case runs, and the cases that it stands for."""

import hashlib
import math
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.reading import read_limited, reading
from lw_core.scenarios.parameters import BUILT_IN, THRESHOLDS, Parameter, parameter, parameters
from lw_core.scenarios.verdicts import Limits
from lw_core.scene.scenario import Setting
from lw_core.scene.scene import ROAD_KINDS, Conditions

MAX_CASES = 100_000
MAX_BYTES = 1 << 20
_TIME_LIMIT = Parameter("time_limit", "", 120.0, "s", 1, 86_400)
_DENSITY = {name: Parameter(name, "", None, "parts of 1", 0, 1) for name in ("traffic", "pedestrians")}


@dataclass(frozen=True)
class Generated:
    seed: int
    conditions: Conditions


@dataclass(frozen=True)
class Case:
    number: int
    scene: int
    seed: int
    settings: Mapping[str, Setting]


@dataclass(frozen=True)
class Plan:
    name: str
    template: str
    ego: str
    scenes: tuple[Path | Generated, ...]
    seeds: tuple[int, ...]
    ranges: Mapping[str, tuple[Setting, ...]]
    limits: Limits
    time_limit: float
    """Seconds on the clock for one case."""

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.scenes), *map(len, self.ranges.values()), len(self.seeds)

    def __len__(self) -> int:
        return math.prod(self.shape)

    def case(self, number: int) -> Case:
        scene, *indices, seed = map(int, np.unravel_index(number, self.shape))
        settings = {name: values[index] for (name, values), index in zip(self.ranges.items(), indices, strict=True)}
        return Case(number, scene, self.seeds[seed], settings)

    def scene_name(self, index: int) -> str:
        scene = self.scenes[index]
        return scene.name if isinstance(scene, Path) else f"{scene.conditions.road or 'scene'}-{scene.seed}"

    def fingerprint(self, sources: list[Path]) -> str:
        """Of all that decides a case's result, with those files. The name and the limits are no part of it."""
        digest = hashlib.sha256(repr((self.template, self.ego, self.seeds, self.ranges)).encode())
        for part in (*self.scenes, *sources):
            digest.update(_content(part) if isinstance(part, Path) else repr(part).encode())
        return digest.hexdigest()


def _content(path: Path) -> bytes:
    """A folder can be a whole dataset, so its files' sizes and times stand for their bytes."""
    if path.is_file():
        return path.read_bytes()
    files = {str(file.relative_to(path)): file.stat() for file in sorted(path.rglob("*")) if file.is_file()}
    return repr([(name, stat.st_size, stat.st_mtime_ns) for name, stat in files.items()]).encode()


def read_plan(path: Path, ego: str | None = None) -> Plan:
    """`ego` takes the place of the file's driver, and is the only way to name one that is not built in."""
    with reading(path):
        data = read_limited(path, MAX_BYTES)
    try:
        return _plan(tomllib.loads(data.decode("utf-8-sig")), path, ego)
    except UnicodeDecodeError as error:
        raise LatentWorldError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "; write a path with backslashes in 'single quotes'" if b"\\" in data else ""
        raise LatentWorldError(f"{path} is not valid TOML: {error}{hint}") from error
    except LatentWorldError as error:
        raise LatentWorldError(f"{path}: {error}") from error


def _plan(table: dict[str, Any], path: Path, ego: str | None) -> Plan:
    _check_keys(table, "", ("template", "scenes"), ("name", "ego", "seeds", "time_limit", "parameters", "thresholds"))
    template = _of_type(table["template"], str, "template")
    parameters(template)
    if ego is None and table.get("ego", "careful") not in BUILT_IN:
        raise LatentWorldError(f"ego must be one of {', '.join(BUILT_IN)}; name a driver of your own with --ego")
    limits = dict(_of_type(table.get("thresholds", {}), dict, "thresholds"))
    _check_keys(limits, "thresholds.", (), ("collision", *THRESHOLDS))
    collisions_pass = _of_type(limits.pop("collision", "max_impact_speed" in limits), bool, "thresholds.collision")
    ranges = _of_type(table.get("parameters", {}), dict, "parameters")
    plan = Plan(
        _of_type(table.get("name", path.stem), str, "name"),
        template,
        ego or table.get("ego", "careful"),
        tuple(_scene(entry, path.parent) for entry in _listed(table["scenes"], "scenes")),
        tuple(_whole(seed, "seeds") for seed in _listed(table.get("seeds", 0), "seeds")),
        {name: _values(parameter(template, name), entry) for name, entry in ranges.items()},
        Limits({name: float(THRESHOLDS[name].parsed(value)) for name, value in limits.items()}, collisions_pass),
        float(_TIME_LIMIT.parsed(table.get("time_limit", _TIME_LIMIT.default))),
    )
    if (count := math.prod(plan.shape)) > MAX_CASES:
        raise LatentWorldError(f"scenes, parameters and seeds make {count:,} cases, and the limit is {MAX_CASES:,}")
    return plan


def _scene(entry: object, folder: Path) -> Path | Generated:
    if isinstance(entry, dict):
        _check_keys(entry, "scenes.", ("seed",), ("road", *_DENSITY))
        if entry.get("road", ROAD_KINDS[0]) not in ROAD_KINDS:
            raise LatentWorldError(f"scenes.road must be one of {', '.join(ROAD_KINDS)}")
        densities = (float(each.parsed(entry[name])) if name in entry else None for name, each in _DENSITY.items())
        return Generated(_whole(entry["seed"], "scenes.seed"), Conditions(entry.get("road"), *densities))
    path = folder / _of_type(entry, str, "scenes").replace("\\", "/")
    if not path.exists():
        raise LatentWorldError(f"scenes names {str(path)!r}, which does not exist")
    return path


def _values(each: Parameter, entry: object) -> tuple[Setting, ...]:
    if not isinstance(entry, dict) or each.choices:
        return tuple(dict.fromkeys(each.parsed(value) for value in _listed(entry, each.name)))
    _check_keys(entry, f"{each.name}.", ("from", "to"), ("step", "count", "unit"))
    each.check_unit(str(entry.get("unit", each.unit)))
    low, high = float(each.parsed(entry["from"])), float(each.parsed(entry["to"]))
    if low >= high or ("step" in entry) == ("count" in entry):
        raise LatentWorldError(f"{each.name} must go from a lower to a higher value, with either step or count")
    if "count" in entry:
        values = np.linspace(low, high, _whole(entry["count"], f"{each.name}.count", 2, MAX_CASES))
    else:
        step = float(
            Parameter(f"{each.name}.step", "", None, each.unit, (high - low) / MAX_CASES, high - low).parsed(
                entry["step"]
            )
        )
        values = np.arange(low, high + step * 1e-6, step)
    return tuple(np.round(values, 6).tolist())


def _check_keys(table: Mapping[str, object], prefix: str, needed: Collection[str], optional: Collection[str]) -> None:
    for key in table:
        if key not in (*needed, *optional):
            raise LatentWorldError(
                f"unknown key {prefix + key!r}; the keys there are {', '.join((*needed, *optional))}"
            )
    for key in needed:
        if key not in table:
            raise LatentWorldError(f"the key '{prefix}{key}' is missing")


def _listed(value: object, key: str) -> list[Any]:
    if value == []:
        raise LatentWorldError(f"{key} is empty")
    return value if isinstance(value, list) else [value]


def _whole(value: object, key: str, low: int = 0, high: int = 2**32 - 1) -> int:
    if type(value) is not int or not low <= value <= high:
        raise LatentWorldError(f"{key} takes whole numbers from {low} to {high}, not {value!r}")
    return value


def _of_type(value: Any, kind: type, key: str) -> Any:
    if not isinstance(value, kind):
        wanted = {str: "text in quotes", dict: "a table", bool: "true or false"}[kind]
        raise LatentWorldError(f"{key} must be {wanted}, not {value!r}")
    return value
