"""What a picture shows, and in which colours."""

from dataclasses import dataclass

import numpy as np

from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import Label
from lw_core.scene.latents import Origin
from lw_core.scene.palette import CALM, EGO_COLOUR, PALETTES

ORIGIN_COLOURS = np.array([[120, 165, 225], [240, 175, 85], [235, 110, 200]], np.uint8)
"""By `Origin`."""
_BRIGHTNESS = np.clip(CALM.mean(1) / 190, 0.5, 1)
_BRIGHTNESS[Label.BICYCLE : Label.DRIVEABLE_SURFACE] = 1


@dataclass(frozen=True)
class Style:
    layers: frozenset[str] = frozenset({"occupancy", "markings"})
    palette: str = "calm"
    """A key of PALETTES, or "origin" to tell recorded shapes from generated ones."""
    hidden: frozenset[int] = frozenset()
    """Classes."""
    cut: float | None = None
    """The height above the ground, in metres, beyond which the background is not drawn."""

    @property
    def exact(self) -> bool:
        """The voxels are drawn as they are. The other palettes are for reading voxels, so they imply it."""
        return "voxels" in self.layers or self.palette != "calm"

    def colours(self, label: np.ndarray | int, origin: np.ndarray | int) -> np.ndarray:
        """(..., 3) uint8"""
        if self.palette == "origin":
            return (ORIGIN_COLOURS[origin] * _BRIGHTNESS[label, None]).astype(np.uint8)
        return PALETTES[self.palette][label]

    def actor_colour(self, actor: Actor) -> np.ndarray:
        if actor.id == EGO and self.palette != "origin":
            return EGO_COLOUR
        origin = Origin.PENDING if actor.shape is None else Origin.RECORDED if actor.recorded else Origin.GENERATED
        return self.colours(actor.label, origin)
