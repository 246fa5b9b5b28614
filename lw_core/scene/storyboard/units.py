"""The units that people read and type. A storyboard holds metres, seconds and radians."""

import math
import re
from typing import NamedTuple

from lw_core.scene.storyboard.expressions import NAME


class Unit(NamedTuple):
    base: str
    per_base: float = 1.0
    formula: str = ""
    """What turns a number of this unit into one of the base, in an expression."""


_SCALED = {
    "km/h": Unit("m/s", 3.6, " / 3.6"),
    "kph": Unit("m/s", 3.6, " / 3.6"),
    "mph": Unit("m/s", 1 / 0.44704, " * 0.44704"),
    "°": Unit("rad", 180 / math.pi, " * pi / 180"),
    "deg": Unit("rad", 180 / math.pi, " * pi / 180"),
    "%": Unit("", 100.0, " / 100"),
    "m/s2": Unit("m/s²"),
    "m/s^2": Unit("m/s²"),
}


def unit_of(name: str) -> Unit:
    return _SCALED.get(name) or Unit(name)


def figure(number: float, unit: str, decimals: int = 2) -> str:
    """A storyboard's number in that unit, with no needless zeros."""
    digits = f"{number * unit_of(unit).per_base:z.{decimals}f}"
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return digits + (unit if unit in ("", "°", "%") else f" {unit}")


def parameter_of(number: float, unit: str) -> tuple[str, str]:
    """The name of the parameter that the number is, or "", and the unit that this is in."""
    text, scale = getattr(number, "text", ""), unit_of(unit)
    if NAME.fullmatch(text):
        return text[1:], scale.base
    scaled = re.fullmatch(
        r"\$\{" + NAME.pattern + re.escape(scale.formula.replace(" ", "")) + r"\}", "".join(text.split())
    )
    return scaled[1] if scaled else "", unit
