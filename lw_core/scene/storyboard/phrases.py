"""What `when` and `do` share: numbers that may be parameters, places that may be points, and the actor itself."""

from collections.abc import Sequence
from typing import cast

from lw_core.errors import LatentWorldError
from lw_core.scene.storyboard.expressions import Expression
from lw_core.scene.storyboard.positions import Position, WorldPosition

SELF = -1
"""Stands for the actor that an event is given to, until `add_event` knows which that is."""
Number = float | str
"""Or `$name`, or `${a formula}`."""
Place = Position | Sequence[Number]
"""Or x and y, or x, y and yaw."""


def number(value: Number) -> float:
    """An expression gets its value when it is added to a scene."""
    return (
        Expression(0.0, value) if isinstance(value, str) else value if isinstance(value, Expression) else float(value)
    )


def position(place: Place) -> Position:
    if isinstance(place, Position):
        return place
    if len(place) not in (2, 3):
        raise LatentWorldError("a place is (x, y), (x, y, yaw) or a position")
    return WorldPosition(*map(number, cast(Sequence[Number], place)))
