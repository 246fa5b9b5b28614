"""Who drives the ego. `replay` is no driver at all: the ego keeps to its plan."""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from lw_core.errors import LatentWorldError
from lw_core.scenarios.drivers.careful import Careful
from lw_core.scenarios.drivers.observation import Driver
from lw_core.scenarios.parameters import BUILT_IN

if TYPE_CHECKING:
    from lw_core.models.weights import Models

Ego = str | Callable[[], Driver]
"""A built-in driver's name, MODULE:NAME, or a driver's class."""


def new_driver(ego: Ego, seed: int = 0, models: "Models | None" = None) -> Driver | None:
    """A driver for one run. MODULE:NAME runs that module's code, so it must come from the user, never from a file."""
    if ego == "replay":
        return None
    if ego == "careful":
        return Careful()
    if ego == "planner":
        from lw_core.scenarios.drivers.planner import Planner

        return Planner(seed, models)
    if isinstance(ego, str) and ":" not in ego:
        raise LatentWorldError(f"'{ego}' is not a driver; choose from {', '.join(BUILT_IN)} or give MODULE:NAME")
    try:
        driver = (_imported(ego) if isinstance(ego, str) else ego)()
    except (Exception, SystemExit) as error:
        raise LatentWorldError(f"cannot load the driver {name_of(ego)}: {type(error).__name__}: {error}") from error
    if not callable(getattr(driver, "step", None)):
        raise LatentWorldError(f"the driver {name_of(ego)} has no method step(observation)")
    return driver


def name_of(ego: Ego) -> str:
    return ego if isinstance(ego, str) else getattr(ego, "__qualname__", "own driver")


def _imported(name: str) -> Callable[[], Driver]:
    """From an installed module, one in the working folder, or a .py file."""
    module, _, attribute = name.rpartition(":")
    folder = os.getcwd()
    if module.endswith(".py"):
        folder, module = str(Path(module).resolve(strict=True).parent), Path(module).stem
    if folder not in sys.path:
        sys.path.append(folder)
    return getattr(import_module(module), attribute)
