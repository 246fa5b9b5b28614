"""A plan from a file or a folder: a sweep's TOML file, a scene with its variations, or OpenSCENARIO."""

import tomllib
from pathlib import Path
from typing import Any

from lw_core.errors import LatentWorldError
from lw_core.formats.openscenario.documents import document
from lw_core.formats.reading import read_limited, reading
from lw_core.formats.recognition import recognise
from lw_core.scenarios.drivers import Ego
from lw_core.scenarios.parameters import BUILT_IN, THRESHOLDS, Parameter
from lw_core.scenarios.sweeps.axes import DRIVER, flattened
from lw_core.scenarios.sweeps.plan import Generated, Plan, ScenarioFile, Source, plan_sweep
from lw_core.scenarios.sweeps.tables import check_keys, listed, of_type, whole
from lw_core.scenarios.verdicts import Limits
from lw_core.scene.scene import ROAD_KINDS, Conditions

MAX_BYTES = 1 << 20
MAX_FILES = 10_000
_DENSITY = {name: Parameter(name, "", None, "parts of 1", 0, 1) for name in ("traffic", "pedestrians")}
_VARIATIONS = "ParameterValueDistribution"
_AS_GIVEN = ("seeds", "time_limit", "samples", "sampling", "sampling_seed")
_KEYS = ("template", "name", "ego", *_AS_GIVEN, "parameters", "driver", "thresholds", "search")
"""`search` is for `lw search`, which takes the same file."""


def read_plan(path: str | Path, ego: Ego | None = None, samples: int | None = None) -> Plan:
    """`ego` takes the place of the file's driver, and is the only way to name one that is not built in."""
    path = Path(path)
    if not is_toml(path):
        sources = _sources(path)
        root = path if path.is_dir() else None
        plan = plan_sweep(sources, ego=ego or "careful", samples=samples, name=path.resolve().stem, root=root)
        if samples and isinstance(sources[0], ScenarioFile):
            raise LatentWorldError(f"OpenSCENARIO files give their own cases, so samples do not apply to {path}")
        return plan
    table = read_table(path)
    try:
        return _plan(table | ({"samples": samples} if samples else {}), path, ego)
    except LatentWorldError as error:
        raise LatentWorldError(f"{path}: {error}") from error


def read_table(path: Path) -> dict[str, Any]:
    with reading(path):
        data = read_limited(path, MAX_BYTES)
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise LatentWorldError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        hint = "; write a path with backslashes in 'single quotes'" if b"\\" in data else ""
        raise LatentWorldError(f"{path} is not valid TOML: {error}{hint}") from error


def is_toml(path: Path) -> bool:
    """Whatever is no scene, log or scenario, under any name."""
    if path.suffix.lower() in (".xosc", ".lws") or path.is_dir():
        return False
    return path.suffix.lower() == ".toml" or not _reader(path)


def _reader(path: Path) -> str | None:
    try:
        with reading(path):
            return recognise(path)[0]
    except LatentWorldError:
        return None


def _sources(path: Path) -> list[Source]:
    if path.is_dir() and (files := _scenario_files(path)):
        return [*map(ScenarioFile, files)]
    if path.is_dir() and not _reader(path):
        raise LatentWorldError(f"the folder {path} has no OpenSCENARIO scenarios or variation files")
    is_scenario = path.is_file() and (path.suffix.lower() == ".xosc" or _reader(path) == "openscenario")
    return [ScenarioFile(path) if is_scenario else path]


def _scenario_files(folder: Path) -> list[Path]:
    """Its variation files at any depth or, if it has none, its scenarios. A damaged file might be either."""
    kinds: dict[Path, str] = {}
    for path in folder.rglob("*.[xX][oO][sS][cC]"):
        if len(kinds) == MAX_FILES:
            raise LatentWorldError(f"{folder} has more than the limit of {MAX_FILES:,} scenario files")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts):
            kinds[path] = _kind(path)
    wanted = _VARIATIONS if _VARIATIONS in kinds.values() else "Storyboard"
    return sorted((path for path, kind in kinds.items() if kind in (wanted, "")), key=Path.as_posix)


def _kind(path: Path) -> str:
    """Empty if it cannot be read."""
    try:
        with reading(path):
            root = document(path).root
    except LatentWorldError:
        return ""
    return next((tag for tag in (_VARIATIONS, "Storyboard", "Catalog") if root.find(tag) is not None), "")


def _plan(table: dict[str, Any], path: Path, ego: Ego | None) -> Plan:
    check_keys(table, "", ("scenes",), _KEYS)
    template = of_type(table.get("template", ""), str, "template")
    if ego is None and table.get("ego", "careful") not in BUILT_IN:
        raise LatentWorldError(f"ego must be one of {', '.join(BUILT_IN)}; name a driver of your own with --ego")
    limits = dict(of_type(table.get("thresholds", {}), dict, "thresholds"))
    check_keys(limits, "thresholds.", (), ("collision", *THRESHOLDS))
    collisions_pass = of_type(limits.pop("collision", "max_impact_speed" in limits), bool, "thresholds.collision")
    variations = dict(flattened(of_type(table.get("parameters", {}), dict, "parameters")))
    variations |= flattened(of_type(table.get("driver", {}), dict, "driver"), DRIVER)
    entries = [_scene(entry, path.parent) for entry in listed(table["scenes"], "scenes")]
    has_folder = any(isinstance(entry, Path) and entry.is_dir() for entry in entries)
    return plan_sweep(
        [
            each
            for entry in entries
            for each in ([entry] if template or isinstance(entry, Generated) else _sources(entry))
        ],
        variations,
        template=template,
        ego=ego or table.get("ego", "careful"),
        limits=Limits({name: float(THRESHOLDS[name].parsed(value)) for name, value in limits.items()}, collisions_pass),
        name=of_type(table.get("name", path.stem), str, "name"),
        root=path.parent if has_folder else None,
        **{key: table[key] for key in _AS_GIVEN if key in table},
    )


def _scene(entry: object, folder: Path) -> Path | Generated:
    if isinstance(entry, dict):
        check_keys(entry, "scenes.", ("seed",), ("road", *_DENSITY))
        if entry.get("road", ROAD_KINDS[0]) not in ROAD_KINDS:
            raise LatentWorldError(f"scenes.road must be one of {', '.join(ROAD_KINDS)}")
        densities = (float(each.parsed(entry[name])) if name in entry else None for name, each in _DENSITY.items())
        return Generated(whole(entry["seed"], "scenes.seed"), Conditions(entry.get("road"), *densities))
    path = folder / of_type(entry, str, "scenes").replace("\\", "/")
    if not path.exists():
        raise LatentWorldError(f"scenes names {str(path)!r}, which does not exist")
    return path
