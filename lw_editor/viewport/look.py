"""What the viewport shows, and in which colours."""

from dataclasses import dataclass

from lw_core.look.style import Style
from lw_editor.theme import DARK, Theme


@dataclass(frozen=True)
class Look(Style):
    layers: frozenset[str] = Style.layers | {"paths"}
    theme: Theme = DARK
