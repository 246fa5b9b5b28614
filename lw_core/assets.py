"""Where the shipped weights and the example scene are, and which device is asked for. This needs no torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE = Path(__file__).parent
ASSETS = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "assets"
"""A wheel carries the repository's `assets/` inside the package."""
DEVICES = ("cpu", "cuda", "mps")
DEVICE_VARIABLE = "LW_DEVICE"


def weights_folder(folder: str | Path | None = None) -> Path:
    """That folder, by default that of LW_WEIGHTS or else the shipped one."""
    return Path(folder or os.environ.get("LW_WEIGHTS") or ASSETS).resolve()


@contextmanager
def default_device(name: str | None) -> Iterator[None]:
    """Make that device the default here and in the processes that this one starts. None changes nothing."""
    before = os.environ.get(DEVICE_VARIABLE)
    if name:
        os.environ[DEVICE_VARIABLE] = name
    try:
        yield
    finally:
        os.environ.pop(DEVICE_VARIABLE, None)
        if before is not None:
            os.environ[DEVICE_VARIABLE] = before
