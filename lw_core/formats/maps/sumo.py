"""SUMO's programs, run as subprocesses, and the XML that they read."""

import importlib.util
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from lw_core.errors import LatentWorldError


def run(program: str, folder: Path, *arguments: object) -> None:
    """Run one of SUMO's programs in `folder`."""
    package = importlib.util.find_spec("sumo")
    if package is None or package.origin is None:
        raise LatentWorldError("this needs SUMO: pip install 'latentworld-editor[maps]'")
    home = Path(package.origin).parent
    command = [str(home / "bin" / program), "--xml-validation", "never", "--no-warnings", *map(str, arguments)]
    environment = {**os.environ, "SUMO_HOME": str(home), "PROJ_DATA": str(home / "data" / "proj")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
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
