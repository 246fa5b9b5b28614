"""An actor: the one grounded latent of a vehicle, a pedestrian or a placed prop."""

from dataclasses import dataclass

import numpy as np

from lw_core.scene.classes import Label
from lw_core.scene.shapes import RecordedShape, Shape
from lw_core.scene.track import Pose, Track

EGO = 0


@dataclass(frozen=True)
class Waypoint:
    step: int
    x: float
    y: float


@dataclass(frozen=True)
class Intent:
    """What the user asks of an actor's motion."""

    speed: float | None = None
    """Start speed in m/s. None leaves it to the actor's history or, without one, to the model."""
    parked: bool = False
    pinned: bool = False
    """The track stays exactly as it is, and the others react to it."""
    goal: tuple[float, float] | None = None
    waypoints: tuple[Waypoint, ...] = ()


@dataclass(frozen=True, eq=False)
class Footprint:
    """Ground that import filled in under an actor. It is left out of frames while the actor stands at `pose`."""

    pose: Pose
    voxels: np.ndarray  # (K, 3) int32 lattice indices


@dataclass(frozen=True, eq=False)
class Actor:
    id: int
    label: Label
    size: tuple[float, float, float]
    """Length, width and height: the one box that the view, the metrics and every export use."""
    track: Track
    shape: Shape | None = None
    """None until geometry is generated; the actor is drawn as its box meanwhile."""
    feature: np.ndarray | None = None  # (FEATURES,) float32; None until first needed
    size_pinned: bool = False
    """Regenerating keeps the size."""
    stale: bool = False
    """Edited since its geometry was made."""
    intent: Intent = Intent()
    footprint: Footprint | None = None
    bay: tuple[float, float] | None = None
    """Where import found it and guessed that it is parked. None once the user has set its intent."""

    @property
    def recorded(self) -> bool:
        return isinstance(self.shape, RecordedShape)

    @property
    def first_pose(self) -> Pose:
        return Pose(*self.track.poses[0].tolist())
