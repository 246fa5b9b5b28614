"""SUMO's programs, run as subprocesses, and the XML that they read."""

import importlib
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from lw_core.errors import LatentWorldError, extra

MAX_RUN_S = 1800


def run(program: str, folder: Path, *arguments: object) -> None:
    """Run one of SUMO's programs in `folder`."""
    with extra("maps"):
        home = Path(importlib.import_module("sumo").SUMO_HOME)
    command = [str(home / "bin" / program), "--xml-validation", "never", "--no-warnings", *map(str, arguments)]
    environment = {**os.environ, "SUMO_HOME": str(home), "PROJ_DATA": str(home / "data" / "proj")}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace", timeout=MAX_RUN_S
        )
    except subprocess.TimeoutExpired as error:
        raise LatentWorldError(f"{program} did not finish within {MAX_RUN_S // 60} minutes") from error
    if done.returncode:
        cause = next((line for line in done.stderr.splitlines() if line.startswith("Error")), "it crashed")
        raise LatentWorldError(f"{program} failed: {cause}")


def element(tag: str, *children: ElementTree.Element, **attributes: object) -> ElementTree.Element:
    """An XML element. A trailing underscore lets an attribute be a Python keyword."""
    node = ElementTree.Element(tag, {name.rstrip("_"): str(value) for name, value in attributes.items()})
    node.extend(children)
    return node


def write(path: Path, tag: str, children: Iterable[ElementTree.Element]) -> None:
    ElementTree.ElementTree(element(tag, *children)).write(path, encoding="utf-8")
