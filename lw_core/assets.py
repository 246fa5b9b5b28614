"""Where the shipped weights and the example scene are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
ASSETS = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "assets"
"""A wheel carries the repository's `assets/` inside the package."""
