"""What a scene remembers of the scenario that was staged in it, so that it can be edited and driven again."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from lw_core.scene.actor import Actor
from lw_core.scene.storyboard.story import Storyboard
from lw_core.scene.track import Track

Setting = float | str


@dataclass(frozen=True, eq=False)
class Plan:
    """The track that an actor has when no driver takes the ego."""

    track: Track
    checksum: int
    """Of the track that the last run gave it. Once an edit has changed that, the plan no longer holds."""
    trigger_step: int | None = None
    """Where its action begins in that track, if a template or `set_trigger` gave it one."""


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
    plans: Mapping[int, Plan] = field(default_factory=dict)
    set_aside: tuple[Actor, ...] = ()
    """Those who were in the way. They come back when the template changes."""
    notes: tuple[str, ...] = ()
    own_ego: Actor | None = None
    own_steps: int = 1
    own_start: Storyboard = field(default_factory=Storyboard)
    """The ego, the scene's length, and the ego's first actions and the stop trigger. They return after the template."""


def checksum(track: Track) -> int:
    return zlib.crc32(np.ascontiguousarray(track.poses).data, track.start)
