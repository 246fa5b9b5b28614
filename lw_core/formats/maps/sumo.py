"""SUMO's programs, run as subprocesses, and the XML that they read."""

import importlib
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from lw_core.errors import LatentWorldError, extra
from lw_core.formats.xml_writing import element

MAX_RUN_S = 1800
MAX_MEMORY = 3 << 30


def home() -> Path:
    with extra("maps"):
        return Path(importlib.import_module("sumo").SUMO_HOME)


def run(program: str, folder: Path, *arguments: object) -> None:
    """Run one of SUMO's programs in `folder`."""
    command = [str(home() / "bin" / program), "--xml-validation", "never", "--no-warnings", *map(str, arguments)]
    environment = {**os.environ, "SUMO_HOME": str(home()), "PROJ_DATA": str(home() / "data" / "proj")}
    streams: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "errors": "replace"}
    with subprocess.Popen(command, cwd=folder, env=environment, **streams) as process:
        try:
            _cap_memory(process.pid)
            said = process.communicate(timeout=MAX_RUN_S)[1]
        except subprocess.TimeoutExpired as error:
            raise LatentWorldError(f"{program} did not finish within {MAX_RUN_S // 60} minutes") from error
        finally:
            process.kill()
    if process.returncode:
        cause = next((line for line in said.splitlines() if line.startswith("Error")), "it crashed")
        raise LatentWorldError(f"{program} failed: {cause}")


def _cap_memory(pid: int) -> None:
    """One wrong number in a map can make SUMO take all that there is."""
    if sys.platform == "linux":
        import resource

        own = resource.getrlimit(resource.RLIMIT_AS)[0]
        if own == resource.RLIM_INFINITY or own > MAX_MEMORY:
            resource.prlimit(pid, resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))


def write(path: Path, tag: str, children: Iterable[ElementTree.Element]) -> None:
    ElementTree.ElementTree(element(tag, *children)).write(path, encoding="utf-8")
