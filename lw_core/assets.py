"""Where the shipped weights and the example scene are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent
ASSETS = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "assets"
"""A wheel carries the repository's `assets/` inside the package."""


def weights_folder(folder: str | Path | None = None) -> Path:
    """That folder, by default that of LW_WEIGHTS or else the shipped one."""
    return Path(folder or os.environ.get("LW_WEIGHTS") or ASSETS).resolve()
