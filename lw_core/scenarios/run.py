"""A run: a simulation of one scene, with a driver in the ego, and the plans that it is judged against."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress, silent
from lw_core.scenarios.blame import MOVING
from lw_core.scenarios.drivers.observation import Driver
from lw_core.scenarios.drivers.seat import Seat, Seats
from lw_core.scenarios.plans import on_its_script, plan_of, with_plan
from lw_core.scene.actor import EGO, Actor, ControllerName
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track
from lw_core.simulation.history import joined
from lw_core.simulation.playing import play
from lw_core.simulation.simulation import Controller, Simulation
from lw_core.simulation.vehicle import HARDEST_ACCELERATION

if TYPE_CHECKING:
    from lw_core.generation.motion.controller import Diffusion


@dataclass(eq=False)
class Run:
    """Steps `start` up to `stop` of a scene. Without a driver, or as its `shadow`, the ego keeps to its plan."""

    scene: Scene
    driver: Driver | None
    start: int
    stop: int
    shadow: bool = False
    limit: int = 0
    """The step up to which it may go on after `stop`."""
    lengthened: Callable[[Scene, np.ndarray, int], np.ndarray] | None = None
    """Lays the ego's plan further along the road. Without it, the run goes no further than the plan."""
    until: Callable[[Scene], bool] | None = None
    """Whether the scene so far is decided. Without it, the run goes on to its limit."""

    def __post_init__(self) -> None:
        self.scene = scene = on_its_script(self.scene)
        self.limit, self._staged = max(self.limit, self.stop), bool(scene.scenario and scene.scenario.template)
        self._plans = {i: plan_of(scene, i) for i, a in scene.actors.items() if a.controller == "script" or i == EGO}
        self.plan = self._ego_plan()
        self.seat = Seat(self.driver, self.plan, self.start, self.shadow)
        self.route, self.decisions = self.seat.route, self.seat.decisions
        self._traffic: Diffusion | None = None

    @property
    def steps(self) -> int:
        """How many have been played."""
        return int(self.simulation.state.step[self._world]) - self.start + 1

    def waiting(self) -> Scene:
        """The scene as the run finds it: an ego without a script is pinned to its plan."""
        if self.scene.ego.controller == "script":
            return self.scene
        poses = np.concatenate([self._plans[EGO].track.during(0, self.start), self.plan])
        return self.scene.with_actors(_pinned(replace(self.scene.ego, track=joined([(0, poses)]) or Track(poses))))

    def opening(self, traffic: "Diffusion | None") -> Scene:
        """The scene that a simulation is to be handed."""
        return traffic.prepared(replace(self.waiting(), steps=self.stop), self.start) if traffic else self.waiting()

    def enter(self, simulation: Simulation, world: int, traffic: "Diffusion | None") -> None:
        """Begin in a world that has just been given the opening. Whoever steps it asks `is_over` after each step."""
        self.simulation, self._world, self._traffic = simulation, world, traffic
        self._checkpoints = self._course()
        self._due = next(self._checkpoints, None)

    def is_over(self) -> bool:
        if self._due is not None and self.steps >= self._due:
            self._due = next(self._checkpoints, None)
        return self._due is None

    def play(self, traffic: "Diffusion | None" = None, progress: Progress = silent) -> None:
        """From start to end, in a simulation of its own. Without `traffic`, diffusion's actors keep their tracks."""
        controllers: dict[ControllerName, Controller] = {"driver": Seats([self.seat])} if self.driver else {}
        controllers |= {"diffusion": traffic} if traffic else {}
        self.enter(Simulation([self.opening(traffic)], controllers, start=self.start), 0, traffic)
        while self._due is not None:
            self._play_to(self._due, progress)
            self.is_over()

    def so_far(self, steps: int | None = None) -> Scene:
        """The scene up to so many steps of the run, by default all that have been played."""
        scene, stop = self.simulation.scene(self._world), self.start + (steps or self.steps)
        tracks = ((actor, actor.track) for actor in scene.actors.values())
        actors = {
            actor.id: replace(actor, track=joined([(track.start, track.poses[: stop - track.start])]) or track)
            for actor, track in tracks
            if track.start < stop
        }
        return self._with_plans(replace(scene, actors=actors, steps=stop))

    def finished(self) -> Scene:
        played = self.simulation.scene(self._world)
        if self._traffic:
            played = self._traffic.finished(self.simulation, self._world).with_actors(played.ego)
        return self._with_plans(played)

    def _course(self) -> Iterator[int]:
        """Each number of steps up to which it is to be played, before it next asks whether it is over.

        A stop trigger ends it early once `until` holds. Past `stop` it goes on a second at a time, until the scene has
        satisfied `until` for a second and any stop trigger has fired, or time or road runs out.
        """
        planned, has_an_end = self.stop - self.start, bool(self.scene.storyboard.stop)
        while self.steps < planned:
            yield min(self.steps + RATE // 2, planned)
            if self.simulation.stopped(self._world) and self.steps < planned and self._is_decided():
                return
        done = self.limit > self.stop and (has_an_end or self._is_decided(max(self.steps - RATE, 3)))
        while (steps := self.steps + min(RATE, self._steps_left())) > self.steps:
            was_done, done = done, (not has_an_end or self.simulation.stopped(self._world)) and self._is_decided()
            if (was_done or has_an_end) and done:
                return
            yield steps

    def _is_decided(self, steps: int | None = None) -> bool:
        return bool(self.until and self.until(self.so_far(steps)))

    def _with_plans(self, scene: Scene) -> Scene:
        for actor in self._plans.keys() & scene.actors.keys():
            scene = with_plan(scene, actor, self._plans[actor].track, self._plans[actor].trigger_step)
        return scene.with_actors(_pinned(scene.ego)) if self._staged and self.driver else scene

    def _ego_plan(self) -> np.ndarray:
        scene = self.scene
        plan = self._plans[EGO].track.during(self.start, self.stop)
        if len(plan) < 3 or np.isnan(plan).any():
            raise LatentWorldError("the ego needs motion throughout; generate motion or apply a template first")
        if self.limit > self.stop and scene.ego.controller == "script" and not self._staged:
            onward = play(scene, (self.limit - 1) / RATE).ego.track.during(self.start, self.limit)
            # Only a script that nothing else has a hand in gives the same track again.
            if np.allclose(onward[: len(plan), :2], plan[:, :2], atol=0.01) and np.isfinite(onward).all():
                return onward
        return self.lengthened(scene, plan, self.limit) if self.lengthened and self.limit > self.stop else plan

    def _steps_left(self) -> int:
        """Before the limit, or before the ego could pass the end of its route."""
        left, seat = self.limit - self.start - self.steps, self.seat
        if not self.driver:
            return min(len(self.plan) - self.steps, left)
        room = seat.stations[-1] - seat.gone
        return 0 if seat.speed > MOVING and room < seat.speed + HARDEST_ACCELERATION / 2 else left

    def _play_to(self, steps: int, progress: Progress) -> None:
        while (left := steps - self.steps) > 0:
            if not (self.steps - 1) % (RATE // 2):
                progress(min((self.steps - 1) / (self.stop - self.start), 1), "Driving")
            if self._traffic:
                self._traffic.take_over(self.simulation)
            self.simulation.run_ahead(left)


def _pinned(actor: Actor) -> Actor:
    return replace(actor, intent=replace(actor.intent, pinned=True, parked=False))
