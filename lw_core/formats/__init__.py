"""Files in and out: a module for each format, behind one table. A module is imported only when it is used."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType

from lw_core.errors import LatentWorldError, extra, loading_kernels
from lw_core.formats import lws
from lw_core.formats.clip import Clip, Decoder, check_rate
from lw_core.formats.reading import reading
from lw_core.formats.recognition import is_scene_file, recognise
from lw_core.formats.request import Request
from lw_core.progress import Progress, silent
from lw_core.scene.scene import Scene, Side

__all__ = ["EXPORTS", "OPEN_PATTERNS", "Export", "export", "is_scene_file", "load", "save", "scene_names"]
AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Export:
    title: str
    suffix: str
    """With its dot; empty where the export is a folder."""
    module: str
    moving: bool = True
    """False where only the moment at `start` is written, or nothing that moves."""
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Further keyword arguments of `export`, each with its values. The first is the default."""


_PALETTE = {"palette": ("calm", "occ3d")}
_VIEW = {"view": ("chase", "driver", "above")}
_SHAPES = {"shapes": ("look", "voxels")}
_CAMERAS = {"cameras": ("front", "surround")}
_RASTERISER = {"rasteriser": ("cpu", "gsplat")}
_SCENARIO = {"version": ("1.2", "1.3", "1.0"), "ego": ("replay", "free"), "motion": ("logic", "tracks")}
EXPORTS = {
    "occ3d": Export("Occ3D occupancy sequence", "", "occ3d_writer"),
    "tracks": Export("Tracks (CSV)", ".csv", "tracks"),
    "xosc": Export("OpenSCENARIO", ".xosc", "openscenario.writing", choices=_SCENARIO),
    "xodr": Export("Road network (OpenDRIVE)", ".xodr", "opendrive.writing", moving=False),
    "lanes": Export("Lanes and lights (JSON)", ".json", "lanes", moving=False),
    "lidar": Export("Labelled LiDAR scans (SemanticKITTI)", "", "lidar", choices={"beams": ("64", "32", "128")}),
    "camera": Export("Semantic, instance and depth images", "", "camera", choices=_CAMERAS),
    "splats": Export("Rendered Gaussians", "", "splats", choices=_CAMERAS | _PALETTE | _RASTERISER),
    "ply": Export("Gaussian splats", ".ply", "ply", moving=False, choices=_PALETTE),
    "gltf": Export("Mesh (glTF)", ".glb", "gltf", moving=False, choices=_PALETTE | _SHAPES),
    "mcap": Export("Foxglove recording", ".mcap", "mcap", choices=_PALETTE),
    "mp4": Export("Video", ".mp4", "mp4", choices=_VIEW | _PALETTE),
    "gif": Export("Animated GIF", ".gif", "gif", choices=_VIEW | _PALETTE),
}
_OPTIONS = {
    "lws": (),
    "openscenario": ("scene", "set"),
    "occupancy": ("scene", "frame", "rate"),
    "opendrive": ("at",),
    "maps.osm": ("at",),
}
"""What can be asked of each reader. Those of logs take a scene and a frame."""
OPEN_PATTERNS = (
    "*.lws",
    "*.npz",
    "*.json",
    "*.label",
    "*.parquet",
    "*.feather",
    "*.tfrecord*",
    "*.xml",
    "*.xodr",
    "*.xosc",
    "*.osm",
    "*.pbf",
    "*.gz",
    "*.bz2",
    "*.zip",
)
"""For a file dialog. What a file is depends on its content alone."""


def load(
    path: AnyPath,
    *,
    scene: str | None = None,
    frame: int | None = None,
    side: Side | None = None,
    rate: float | None = None,
    at: tuple[float, float] | None = None,
    set: Mapping[str, float | bool | str] | None = None,
    progress: Progress = silent,
) -> Scene:
    """Open a scene file, or import an occupancy frame, a sequence, a log, a map or a scenario.

    `scene` chooses among a source's scenes, `frame` takes one frame of a sequence, `side` overrides the side of the
    road that traffic keeps to, `rate` gives the frames a second of a sequence without a clock, and `at` is the place
    on a map. `set` gives a scenario's parameters other values. What import changed is in the result's `source.notes`.
    """
    if side not in (None, "left", "right"):
        raise LatentWorldError(f"the side of the road is 'left' or 'right', not '{side}'")
    if rate is not None:
        check_rate(rate)
    with reading(Path(path)):
        module, source = recognise(Path(path))
        for name, value in {"scene": scene, "frame": frame, "rate": rate, "at": at, "set": set or None}.items():
            if value is not None and name not in _OPTIONS.get(module, ("scene", "frame")):
                raise LatentWorldError(f"the option '{name}' does not apply to {path}")
        return _module(module).read(source, Request(scene, frame, side, rate, at, progress, set or {}))


def scene_names(path: AnyPath) -> list[str]:
    """The scenes to choose from in a source that can hold several; empty for any other."""
    with reading(Path(path)):
        module, source = recognise(Path(path))
        reader = _module(module)
        return reader.scene_names(source) if hasattr(reader, "scene_names") else []


def save(scene: Scene, path: AnyPath) -> None:
    """Write a .lws file. An earlier file there is replaced only once the new one is whole."""
    path = Path(path)
    if path.suffix.lower() != ".lws" and os.path.isfile(path) and path.stat().st_size and not is_scene_file(path):
        raise LatentWorldError(f"{path} is not a scene file, and is not replaced by one; choose a name ending in .lws")
    lws.save(scene, path)


def export(
    scene: Scene,
    format: str,
    out: AnyPath,
    *,
    start: float = 0.0,
    stop: float | None = None,
    rate: float | None = None,
    progress: Progress = silent,
    decoder: Decoder | None = None,
    **choices: str,
) -> list[str]:
    """Write the scene from `start` to `stop` seconds (by default all of it) at `rate` Hz (10), all or nothing.

    It returns notes on what the format could not express. Gaussians need a `decoder`, which `lw_core.export` gives.
    """
    if format not in EXPORTS:
        raise LatentWorldError(f"'{format}' is not an export format; choose from {', '.join(EXPORTS)}")
    entry = EXPORTS[format]
    for name, value in choices.items():
        if name not in entry.choices:
            raise LatentWorldError(f"the {format} export has no choice of {name}")
        if str(value) not in entry.choices[name]:
            raise LatentWorldError(f"{name} must be one of {', '.join(entry.choices[name])}, not '{value}'")
    chosen = {name: str(choices.get(name, values[0])) for name, values in entry.choices.items()}
    clip = Clip.of(scene, start, stop if entry.moving else start, rate, progress, decoder)
    return _module(entry.module).write(clip, Path(out), **chosen) or []


def _module(name: str) -> ModuleType:
    with extra("formats"), loading_kernels():
        return import_module(f"{__name__}.{name}")
