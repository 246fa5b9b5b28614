"""What is kept about an actor for as long as G_M drives it, besides its agent."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lw_core.generation.motion.draws import Draws
from lw_core.scene.actor import Actor, Waypoint
from lw_core.scene.roads.plan import OpenEnd

LONG = 7.5


@dataclass(eq=False)
class Schedule:
    """How far a recorded actor means to have gone at each step from `start` on."""

    start: int
    distances: np.ndarray
    at_red: bool
    """It was made for a light that was amber or red."""
    place: tuple[float, float]
    """Where it last was, having `gone` that far."""
    gone: float = 0.0


@dataclass(eq=False)
class Trip:
    actor: Actor
    rng: np.random.Generator
    draws: Draws
    goal: tuple[float, float] | None
    recorded_until: int = -1
    """Up to this step it goes on in the manner of its recording."""
    may_park: bool = False
    """Nobody has asked anything of it, so it may turn out to be a parked vehicle."""
    likeliest: bool = False
    """It has no noise, and takes the likeliest way at each fork."""
    past_speeds: np.ndarray | None = None
    """Those of a recorded vehicle's last second, until it has been given a schedule."""
    schedule: Schedule | None = None
    straight_until: int = -1
    """Up to this step a pedestrian keeps straight on, whether or not that is along a sidewalk."""
    roams: bool = False
    """It is on no lane or sidewalk, and has no orders."""
    whim: float | None = None
    """If it is to go on for ever: how much it likes to bear left, from -1 to 1."""
    frontier: OpenEnd | None = None
    """The end of the network that it then makes for."""
    heading_for: Waypoint | None = None
    stations: dict[Waypoint, float] = field(default_factory=dict)
    """Where its waypoints are on its path."""

    @cached_property
    def last_due(self) -> int:
        """The last step for which it has an order, or -1."""
        return max([-1, *self.order_steps(), *(point.step for point in self.actor.intent.waypoints)])

    def is_free(self, step: int) -> bool:
        """It follows its lanes, and no order or recording has a say."""
        is_led = self.goal or self.heading_for or self.roams or self.likeliest
        return not is_led and self.recorded_until < 0 and step > self.last_due

    def chance(self) -> float:
        """For a fork, where 0 is straight on. A long vehicle sweeps across other lanes in a turn, and takes few."""
        return 0.0 if self.likeliest else float(self.draws.uniform()[0]) * (0.45 if self.actor.size[0] > LONG else 1)

    def waypoints_after(self, step: int) -> list[Waypoint]:
        return sorted(
            (point for point in self.actor.intent.waypoints if point.step > step), key=lambda point: point.step
        )

    def order_steps(self) -> list[int]:
        """The steps at which it is to take a speed or a place."""
        actor = self.actor
        speed = [] if actor.intent.speed is None else [actor.speed_step]
        return [] if actor.intent.pinned else speed + ([actor.placed.step] if actor.placed else [])

    def has_orders_after(self, step: int) -> bool:
        return bool(self.goal or self.waypoints_after(step)) or any(due > step for due in self.order_steps())
