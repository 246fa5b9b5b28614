"""What a template makes of one place on the road: its actors, where they start, and what they are to do."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.parameters import KMH
from lw_core.scenarios.templates.ways import Place, Stretch, Ways
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.conditions import Measure
from lw_core.scene.storyboard.ego_triggers import ALONG_THE_ROAD
from lw_core.scene.storyboard.expressions import Expression, plus
from lw_core.scene.storyboard.story import Event

CAR, ADULT, CHILD, BICYCLE = (4.023, 1.712, 1.427), (0.6, 0.5, 1.8), (0.711, 0.298, 1.154), (1.89, 0.5, 1.2)
"""Euro NCAP's targets."""
APPROACH = 5.0
"""Seconds before a conflict that no action leads up to."""
SHORTEST, LONGEST, AFTER = 8.0, 30.0, 2.0
"""A scene's seconds where they are not given, and how many of them should follow the conflict."""
Values = Mapping[str, Any]


class MisfitError(LatentWorldError):
    """Why a template does not fit at one place."""


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    place: Place
    label: Label = Label.CAR
    size: tuple[float, float, float] = CAR
    t: float = 0.0
    askew: float = 0.0
    """Its yaw less that of its way."""
    speed: float = 0.0
    moves_with: str = ""
    """A formula of the parameters that its s grows with."""
    events: tuple[Event, ...] = ()
    """The template's trigger starts the target's first."""


@dataclass(frozen=True, eq=False)
class Layout:
    ego: Place
    cast: list[Part]
    """The first is the target."""
    stretches: list[Stretch]
    time: np.ndarray
    conflict: float
    values: Values
    """The parameters, with what was left open filled in."""
    until: float | None = None
    """The seconds that the road must hold, if fewer than to the conflict. The scene is cut short if it fails later."""
    notes: tuple[str, ...] = ()
    awkward: bool = False
    """It would do, but a better place nearby is worth looking for."""
    measure: Measure = ALONG_THE_ROAD
    """How its trigger takes the distance to the target."""


@dataclass(frozen=True, eq=False)
class Site:
    scene: Scene
    ways: Ways

    @property
    def kerb(self) -> int:
        """The sign of an offset towards the kerb."""
        return 1 if self.scene.side == "left" else -1

    def sign(self, side: str) -> int:
        return {"left": 1, "right": -1, "near": self.kerb, "far": -self.kerb}[side]

    def bumpers(self, length: float) -> float:
        """From the ego's centre to that of something this long which touches its front."""
        return (self.scene.ego.size[0] + length) / 2

    def across(self, impact: float, sign: int) -> float:
        """The offset of an impact point that is counted from that side."""
        return sign * (0.5 - impact / 100) * self.scene.ego.size[1]


Options = Iterator[Callable[[], Layout]]
"""The places where a template might go, best first. Each is laid out only when it is called."""


def formula(text: str, values: Values) -> Expression:
    """A number that follows the parameters."""
    return Expression.of(text if text[1:].isidentifier() else f"${{{text}}}", values)


def following(number: float, text: str, values: Values) -> float:
    """That number, as a formula and a constant."""
    base = formula(text, values)
    return plus(base, round(number - base, 7))


def speed_of(name: str, values: Values) -> Expression:
    return formula(f"${name} / {KMH}", values)


def times(given: Values, conflict: float, needed: float | None = None) -> np.ndarray:
    needed = conflict if needed is None else needed
    seconds = given.get("seconds", min(max(SHORTEST, math.ceil(conflict + AFTER)), LONGEST))
    if seconds < needed + 0.5:
        raise LatentWorldError(f"this needs at least {needed + 0.5:.1f} s, and seconds is {seconds:g}")
    return np.arange(round(seconds * RATE) + 1) / RATE


def side_name(sign: int) -> str:
    return "left" if sign > 0 else "right"
