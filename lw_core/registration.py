"""`LatentWorld-v0` in Gymnasium's registry, whichever of the two is imported first, and without importing Gymnasium.

`gymnasium.make("lw_core:...")` only imports `lw_core`, which does nothing if that has been imported already.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def register() -> None:
    if "gymnasium" in sys.modules:
        _register_in(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _AfterImport())


def _register_in(gymnasium: ModuleType) -> None:
    gymnasium.register(
        "LatentWorld-v0",
        entry_point="lw_core.scenarios.environment.single:LatentWorldEnv",
        vector_entry_point="lw_core.scenarios.environment.vector:LatentWorldVectorEnv",
    )


class _AfterImport:
    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "gymnasium" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register_in(module)

            spec.loader.exec_module = execute_and_register
        return spec
