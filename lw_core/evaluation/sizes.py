"""The sizes of cars and larger vehicles."""

from collections.abc import Iterable

import numpy as np

from lw_core.scene.actor import EGO
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.scene import Scene

CLASSES = (Label.CAR, Label.TRUCK, Label.BUS, Label.TRAILER, Label.CONSTRUCTION_VEHICLE)
PERCENTILES = (5, 50, 95)


def sizes(scenes: Iterable[Scene]) -> dict[str, float]:
    """Percentiles in metres. A side that is just its class's typical one was filled in by import, and is left out."""
    actors = [a for scene in scenes for a in scene.actors.values() if a.label in CLASSES and a.id != EGO]
    figures: dict[str, float] = {"vehicles": len(actors)}
    for axis, side in enumerate(("length", "width", "height")):
        measured = [actor.size[axis] for actor in actors if actor.size[axis] != TYPICAL_SIZE[actor.label][axis]]
        figures |= {f"{side}, {p}th": float(np.percentile(measured or [np.nan], p)) for p in PERCENTILES}
    return figures
