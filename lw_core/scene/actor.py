"""An actor: the one grounded latent of a vehicle, a pedestrian or a placed prop."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lw_core.scene.classes import Label
from lw_core.scene.shapes import RecordedShape, Shape
from lw_core.scene.track import Pose, Track

EGO = 0
ControllerName = Literal["script", "recording", "diffusion", "driver", "parked"]


@dataclass(frozen=True)
class Waypoint:
    step: int
    x: float
    y: float


@dataclass(frozen=True)
class Intent:
    """What the user asks of an actor's motion."""

    speed: float | None = None
    """In m/s. It goes at that from the step for which it is set, where the road is free; 0 is a standing start.

    None leaves it to the actor's history and the speed limit."""
    parked: bool = False
    pinned: bool = False
    """The track stays exactly as it is, and the others react to it."""
    goal: tuple[float, float] | None = None
    waypoints: tuple[Waypoint, ...] = ()
    speed_from: int | None = field(default=None, compare=False)
    parked_from: int | None = field(default=None, compare=False)
    """The steps for which those two were set. `set_intent` fills them in; None is the actor's first step."""
    assertiveness: float | None = None
    """From 0 to 1, in place of the scene's."""


@dataclass(frozen=True)
class Placement:
    """Where the user last put an actor, and at which step."""

    step: int
    x: float
    y: float
    yaw: float


@dataclass(frozen=True)
class Recording:
    """What is left of a recorded track once G_M has moved the scene, so that the next run starts as that one did."""

    until: int
    """The track's last recorded step."""
    speed: float | None
    """The speed with which the recording went on from there, if it did."""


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
    directed: bool = False
    """The user has placed it or set its intent, so no rule may take it out of the scene."""
    placed: Placement | None = None
    recording: Recording | None = None
    name: str = ""
    scripted: bool = False
    """The storyboard moves it from the start. Between its actions it keeps its lane and its speed."""

    @property
    def controller(self) -> ControllerName:
        """What moves it when a run starts. A driver is handed to a run, and takes the ego."""
        if self.intent.pinned:
            return "recording"
        if self.intent.parked:
            return "parked"
        return "script" if self.scripted else "diffusion"

    @property
    def title(self) -> str:
        """Its name or, without one, a name from its class and id."""
        return self.name or ("Ego" if self.id == EGO else f"{self.label.text}_{self.id}")

    @property
    def recorded(self) -> bool:
        return isinstance(self.shape, RecordedShape)

    @property
    def stands(self) -> bool:
        """Its track never leaves its first place."""
        return not (np.abs(self.track.poses[:, :2] - self.track.poses[0, :2]) > 0).any()

    @property
    def speed_step(self) -> int:
        """The step at which it is to have the speed of its intent."""
        return max(self.intent.speed_from or 0, self.track.start)

    @property
    def first_pose(self) -> Pose:
        return Pose(*self.track.poses[0].tolist())
