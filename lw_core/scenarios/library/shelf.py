"""The library's folder. Each scenario in it is a scene file that holds its cast and its road, without other traffic."""

import os
import re
from dataclasses import replace
from pathlib import Path

from platformdirs import user_data_path

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.scene.scene import Scene

FOLDER_VARIABLE = "LW_LIBRARY"
SUFFIX = ".lws"
_NAME = re.compile(r"\w[\w ,.()+%&'-]{0,59}")


def library_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or user_data_path("LatentWorld", False) / "Editor" / "library")


def library_names() -> list[str]:
    paths = library_folder().glob(f"*{SUFFIX}")
    return sorted((path.stem for path in paths if path.is_file() and path.name[0] != "."), key=str.casefold)


def save_to_library(scene: Scene, name: str, *, overwrite: bool = False) -> Path:
    """Keep the scene's scenario under a name."""
    from lw_core.scenarios.library.original import scenario_of  # loads numba, which listing does not wait for

    if not _NAME.fullmatch(name := name.strip()):
        raise LatentWorldError(
            "a scenario's name starts with a letter or digit, and has up to 60 of those, spaces and , . ( ) + % & ' -"
        )
    if (path := library_folder() / f"{name}{SUFFIX}").exists() and not overwrite:
        raise LatentWorldError(f"the library already has '{name}'; choose another name, or overwrite it")
    formats.save(replace(scenario_of(scene), name=name), path)
    return path


def open_from_library(name: str) -> Scene:
    """On the road that it was made on."""
    return replace(formats.load(library_path(name)), name=name)


def remove_from_library(name: str) -> None:
    library_path(name).unlink()


def library_path(name: str) -> Path:
    if name not in (names := library_names()):
        has = f"it has {', '.join(names[:20])}" if names else "it is empty"
        raise LatentWorldError(f"the library has no scenario '{name}'; {has}")
    return library_folder() / f"{name}{SUFFIX}"
