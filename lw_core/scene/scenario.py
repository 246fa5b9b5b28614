"""What a scene remembers of the scenario that was staged in it, so that it can be edited and driven again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lw_core.scene.actor import Actor
from lw_core.scene.track import Pose, Track

TRIGGERS = {"time": "s", "distance": "m", "ttc": "s"}
"""Each kind of trigger, and its value's unit."""
Setting = float | str


@dataclass(frozen=True)
class Trigger:
    """Fires at a time, or when the distance or the TTC to the ego, along the ego's route, falls to `value`."""

    kind: str
    value: float
    step: int = 0
    """Where the action begins in the actor's planned track."""


@dataclass(frozen=True, eq=False)
class Script:
    """What an actor was meant to do, beside the track that a run gave it."""

    plan: Track
    checksum: int
    """Of the track that the run gave it. Once an edit has changed that, the script no longer holds."""
    trigger: Trigger | None = None


@dataclass(frozen=True, eq=False)
class Scenario:
    template: str = ""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    """The parameters that the user gave, in the user's units."""
    solved: Mapping[str, Setting] = field(default_factory=dict)
    """Every parameter, with what was left open filled in."""
    cast: tuple[int, ...] = ()
    """The template's actors. The first is its target."""
    driver: str = "replay"
    """Who drove the ego. It is only ever shown, never loaded."""
    scripts: Mapping[int, Script] = field(default_factory=dict)
    home: Pose | None = None
    """Where the ego stood before the template moved it."""
    set_aside: tuple[Actor, ...] = ()
    """Those who were in the way. They come back when the template changes."""
    notes: tuple[str, ...] = ()
    own_ego: Actor | None = None
    own_steps: int = 1
    """The ego and the scene's length before the template. They come back when it is removed."""
