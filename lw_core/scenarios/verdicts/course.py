"""A finished scene as the judge reads it: the ego against its plan, and the actors that the test is about."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lw_core.scenarios.blame import called
from lw_core.scenarios.contact import TTC, encounter
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.plans import plan_of
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.ego_triggers import EgoTrigger, trigger_of
from lw_core.scene.surface import Under, under
from lw_core.scene.track import turned


def speeds_of(poses: np.ndarray) -> np.ndarray:
    """(T,): over the frame that ends at each step, and at step 0 over the first."""
    dx, dy = poses[1:, 0] - poses[:-1, 0], poses[1:, 1] - poses[:-1, 1]
    speeds = np.sqrt(dx * dx + dy * dy) * RATE
    return np.concatenate([speeds[:1], speeds])


def travel_of(poses: np.ndarray) -> np.ndarray:
    """(T,): the metres gone by each step."""
    return np.concatenate([[0.0], np.fmax(speeds_of(poses)[1:], 0.0).cumsum()]) / RATE


class Course:
    """Arrays have a row for each step, which is NaN where an actor is absent."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.steps = scene, min(scene.steps, scene.ego.track.stop)
        self.ego, self.size = scene.ego.track.during(0, self.steps), np.array(scene.ego.size, float)
        plan = plan_of(scene, EGO).track
        self.plan = plan.during(0, plan.stop)
        self.speeds, self.planned_speeds = speeds_of(self.ego), speeds_of(self.plan)
        self.travel, self.planned_travel = travel_of(self.ego), travel_of(self.plan)
        self.cast = scene.scenario.cast if scene.scenario else ()

    def place_after(self, seconds: float) -> np.ndarray:
        """(1, 2): where the ego's front would be if it went straight on after the last step."""
        ahead = self.size[0] / 2 + seconds * self.speeds[-1]
        return self.ego[-1:, :2] + turned([ahead, 0.0], self.ego[-1, 3])

    @cached_property
    def under(self) -> Under:
        return under(self.scene.background, self.ego[:, :2])

    @cached_property
    def route(self) -> Lane:
        """Past its plan's end, the road is taken to go where the ego went."""
        planned = Lane.of_track(self.plan)
        beyond = planned.framed(self.ego)[:, 0] > planned.stations[-1]
        if not beyond.any():
            return planned
        onward = self.ego[beyond]
        onward[:, :2] += planned.place(planned.locate(onward[0, :2])[0]) - onward[0, :2]
        return Lane.of_track(np.concatenate([self.plan, onward]))

    @cached_property
    def framed(self) -> np.ndarray:
        return self.route.framed(self.ego)

    @cached_property
    def target(self) -> "Party | None":
        """A template's target, or else the first pinned or scripted actor that the ego's plan runs into."""
        if self.cast:
            return Party(self, self.scene.actors[self.cast[0]]) if self.cast[0] in self.scene.actors else None
        pinned = (party for party in self.others if party.actor.controller in ("recording", "script"))
        return min((party for party in pinned if party.planned_hit >= 0), key=lambda p: p.planned_hit, default=None)

    @cached_property
    def others(self) -> list["Party"]:
        actors = self.scene.actors.values()
        return [Party(self, actor) for actor in actors if actor.id != EGO and actor.track.start < self.steps]

    @cached_property
    def subjects(self) -> list["Party"]:
        """The target, and whoever else has a trigger."""
        target, plans = self.target, self.scene.scenario.plans if self.scene.scenario else {}
        scripted = (party for party in self.others if party.actor.id in plans and party.trigger)
        return [*filter(None, [target]), *(p for p in scripted if not target or p.actor.id != target.actor.id)]

    @cached_property
    def bystanders(self) -> list["Party"]:
        parts = {*self.cast, *(party.actor.id for party in self.subjects)}
        return [party for party in self.others if party.actor.id not in parts]


@dataclass(frozen=True, eq=False)
class Party:
    """Another actor, in relation to the ego."""

    course: Course
    actor: Actor

    @property
    def name(self) -> str:
        return called(self.course.scene, self.actor)

    @property
    def size(self) -> np.ndarray:
        return np.array(self.actor.size, float)

    @cached_property
    def poses(self) -> np.ndarray:
        return self.actor.track.during(0, self.course.steps)

    @cached_property
    def framed(self) -> np.ndarray:
        return self.course.route.framed(self.poses)

    @cached_property
    def series(self) -> np.ndarray:
        """Distance, TTC, THW and DRAC."""
        return encounter(self.course.ego, self.course.size, self.poses, self.size)[0]

    @cached_property
    def series_on_route(self) -> np.ndarray:
        """The same with the route straightened, so that a bend neither hides a collision course nor feigns one."""
        return encounter(self.course.framed, self.course.size, self.framed, self.size)[0]

    @cached_property
    def ahead(self) -> np.ndarray:
        return self.framed[:, 0] > self.course.framed[:, 0]

    @cached_property
    def aside(self) -> np.ndarray:
        """The metres between its box and the strip that the ego covers along the route. Negative is in the way."""
        return np.abs(self.framed[:, 1] - self.course.framed[:, 1]) - self._reach

    @property
    def on_route(self) -> np.ndarray:
        """Whether it is in the way of an ego that keeps to its route."""
        return np.abs(self.framed[:, 1]) < self._reach

    @property
    def _reach(self) -> np.ndarray:
        askew = self.framed[:, 3]
        return (self.course.size[1] + self.size[0] * np.abs(np.sin(askew)) + self.size[1] * np.abs(np.cos(askew))) / 2

    @cached_property
    def trigger_step(self) -> int | None:
        """The step at which its plan has it begin to act."""
        return plan_of(self.course.scene, self.actor.id).trigger_step

    @cached_property
    def trigger(self) -> EgoTrigger | None:
        return None if self.trigger_step is None else trigger_of(self.course.scene.storyboard, self.actor.id)

    @property
    def fired(self) -> float | None:
        """The fractional step at which its trigger fired."""
        time = self.trigger.fired if self.trigger else None
        return time * RATE if time is not None and time * RATE < self.course.steps - 1 else None

    @property
    def last_ttc(self) -> float:
        """At the last step, if it is ahead and on a collision course both as it moves and along the route; or NaN."""
        course, poses = self.course, self.actor.track.during(self.course.steps - 2, self.course.steps)
        ttc = encounter(course.ego[-2:], course.size, poses, self.size)[0][-1, TTC]
        if math.isnan(ttc) or (framed := course.route.framed(poses))[-1, 0] <= course.framed[-1, 0]:
            return math.nan
        return float(np.maximum(ttc, encounter(course.framed[-2:], course.size, framed, self.size)[0][-1, TTC]))

    @property
    def plan(self) -> np.ndarray:
        return plan_of(self.course.scene, self.actor.id).track.during(0, len(self.course.plan))

    @property
    def planned_hit(self) -> float:
        """The step at which the two plans collide, or NaN."""
        return self._planned[0]

    @property
    def planned_conflict(self) -> int:
        """The step at which the two plans collide, or else come nearest."""
        return int(np.nan_to_num(self._planned[1]))

    @cached_property
    def _planned(self) -> tuple[float, float]:
        _, hit, _, _, nearest = encounter(self.course.plan, self.course.size, self.plan, self.size)
        return hit, nearest
