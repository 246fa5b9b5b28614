"""Runs whose egos are driven from outside, an action at a time, as the worlds of one simulation."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.look.pictures import ChaseCamera
from lw_core.models.kernels import kernel
from lw_core.scenarios.closed_loop import planned_run, result_of
from lw_core.scenarios.contact import encounter
from lw_core.scenarios.drivers.observation import Controls, Observation
from lw_core.scenarios.drivers.seat import Seat, Seats
from lw_core.scenarios.environment.drawing import Drawer, Drawn
from lw_core.scenarios.environment.policies import Interface
from lw_core.scenarios.verdicts import Verdict, judge, road_failure
from lw_core.scenarios.verdicts.course import Course
from lw_core.scene.lattice import RATE
from lw_core.scene.placement import in_obstacle
from lw_core.scene.scene import Scene
from lw_core.scene.surface import ground_at
from lw_core.scene.track import Pose
from lw_core.simulation.playing import needs_diffusion
from lw_core.simulation.simulation import Simulation

if TYPE_CHECKING:
    from lw_core.generation.motion.controller import Diffusion

DRIVER_NAME = "policy"
PICTURE = (640, 360)
REWARDS = {"pass": 1.0, "inconclusive": 0.0, "fail": -1.0}
_FASTEST = 100.0
"""No two actors close on each other at more m/s than this."""
_SHORTEST_PLAN = 10.0
"""In metres. Progress is a share of the plan, or of this if the plan hardly moves."""
Reward = Callable[[Observation, float, Verdict | None], float]
"""From what is seen after an action, the progress that it made, and the verdict if that ended the episode."""


def usual_reward(seen: Observation, progress: float, verdict: Verdict | None) -> float:
    return progress + (REWARDS[verdict.result] if verdict else 0.0)


class Outcome(NamedTuple):
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


class Episode:
    """One run, and its driver."""

    def __init__(self, drawn: Drawn, interface: Interface) -> None:
        self.drawn, self._interface, self.action = drawn, interface, (0.0, 0.0)
        self.run = run = planned_run(drawn.scene, self)
        self.is_over, self.progress = False, 0.0
        self._planned = run.seat.stations[: run.stop].tolist()
        self._has_hit = self._looked_astray = False

    def step(self, seen: Observation) -> Controls:
        return self._interface.controls(seen, *self.action)

    def look(self, simulation: Simulation, world: int) -> None:
        """After each step. A collision or leaving the road settles the verdict, so the rest is not played."""
        self.is_over = self.run.is_over() or self._has_hit or self._has_left_the_road(simulation, world)
        # The judge needs the step after a contact for its speed.
        self._has_hit = _touches(simulation.before[world], simulation.state.pose[world], simulation.state.size[world])

    def advance(self, seen: Observation) -> float:
        """The share of the plan that is newly covered. Getting ahead of the plan earns nothing."""
        due = self._planned[min(round(seen.time * RATE), len(self._planned) - 1)]
        before, reached = self.progress, min(seen.station, due) / max(self._planned[-1], _SHORTEST_PLAN)
        self.progress = max(before, reached)
        return self.progress - before

    def scene(self) -> Scene:
        return result_of(self.run, DRIVER_NAME)

    def _has_left_the_road(self, simulation: Simulation, world: int) -> bool:
        """The judge is asked whenever the ego newly looks as if it has."""
        scene, pose = self.run.scene, simulation.state.pose[world, 0].tolist()
        is_off, is_built_on = ground_at(scene.background, pose[0], pose[1])
        before = self._looked_astray
        self._looked_astray = is_off or (is_built_on and in_obstacle(scene.background, scene.ego.size, Pose(*pose)))
        return (
            self._looked_astray and not before and self.run.steps > 2 and bool(road_failure(Course(self.run.so_far())))
        )


class Episodes:
    def __init__(
        self,
        worlds: int,
        render_mode: str | None,
        *,
        observation: str = "vector",
        action: str = "continuous",
        steering: bool = True,
        hold: int = 1,
        reward: Reward = usual_reward,
        **subject: Any,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise LatentWorldError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
        self.interface, self._reward = Interface(observation, action, steering, hold), reward
        self._drawer, self._worlds = Drawer(**subject), worlds
        self._episodes: dict[int, Episode] = {}
        self._seats: dict[int, Seat] = {}
        self._simulation: Simulation | None = None
        self._traffic: Diffusion | None = None
        self._cameras = [ChaseCamera(*PICTURE, "calm") for _ in range(worlds)] if render_mode else []

    def reset(self, world: int, rng: np.random.Generator, options: Mapping[str, Any]) -> Outcome:
        episode = Episode(drawn := self._drawer.drawn(rng, options), self.interface)
        traffic = self._traffic_for(world, drawn) if needs_diffusion(episode.run.waiting()) else None
        if self._simulation is None:
            self._simulation = Simulation([drawn.scene] * self._worlds, {"driver": Seats(self._seats)})
            for each in range(self._worlds):
                self._simulation.finish(each)
        if traffic:
            self._simulation.controllers["diffusion"] = traffic
        self._simulation.reset(world, episode.run.opening(traffic))
        self._episodes[world], self._seats[world] = episode, episode.run.seat
        episode.run.enter(self._simulation, world, traffic)
        seen = episode.run.seat.observe(self._simulation, world)
        info = {"scene": drawn.name, "seed": drawn.seed, "parameters": dict(drawn.parameters)}
        return Outcome(self.interface.observed(seen), 0.0, False, False, info)

    def step(self, actions: Mapping[int, Any]) -> list[Outcome]:
        """There is an action for each world whose episode goes on."""
        running = [(world, self.episode(world)) for world in actions]
        simulation, asked = self._simulation, running
        assert simulation or not running
        for world, episode in running:
            if episode.is_over:
                raise LatentWorldError("the episode is over; call reset before the next step")
            episode.action = self.interface.checked(actions[world])
        for _ in range(self.interface.hold):
            if not (simulation and running):
                break
            if self._traffic:
                self._traffic.take_over(simulation)
            simulation.step()
            for world, episode in running:
                episode.look(simulation, world)
                if episode.is_over:
                    self.finish(world)
            running = [each for each in running if not each[1].is_over]
        return [self._outcome(world, episode) for world, episode in asked]

    def finish(self, world: int) -> None:
        episode = self.episode(world)
        episode.is_over = True
        # The seat keeps this last observation, while the other worlds go on.
        episode.run.seat.observe(episode.run.simulation, world)
        episode.run.simulation.finish(world)

    def episode(self, world: int) -> Episode:
        if world not in self._episodes:
            raise LatentWorldError("no episode has begun; call reset first")
        return self._episodes[world]

    def pictures(self) -> Sequence[np.ndarray]:
        """(height, width, 3) uint8 for each world, or none without a render mode."""
        scenes = (self.episode(world).run.so_far() for world in range(self._worlds))
        return [camera.picture(scene, scene.steps - 1) for camera, scene in zip(self._cameras, scenes, strict=False)]

    def _outcome(self, world: int, episode: Episode) -> Outcome:
        seen = episode.run.seat.observe(episode.run.simulation, world)
        verdict = judge(episode.scene(), self._drawer.limits) if episode.is_over else None
        reward = float(self._reward(seen, episode.advance(seen), verdict))
        if verdict is None:
            return Outcome(self.interface.observed(seen), reward, False, False, {})
        ran_out = "undecided" in verdict.causes
        info = {
            "result": verdict.result,
            "reason": verdict.reason,
            "causes": verdict.causes,
            "progress": episode.progress,
            "seconds": seen.time,
        }
        return Outcome(self.interface.observed(seen), reward, not ran_out, ran_out, info)

    def _traffic_for(self, world: int, drawn: Drawn) -> "Diffusion":
        if self._traffic is None:
            # torch loads only for a scene that needs it.
            from lw_core.generation.motion.controller import Diffusion

            self._traffic = Diffusion(self._drawer.models, [0] * self._worlds)
        self._traffic.reset(world, drawn.seed, reacting=bool(drawn.scene.source.format))
        return self._traffic


@kernel
def _touches(before: np.ndarray, after: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether the ego has touched anyone between poses (A, 6) that are a step apart."""
    pair = np.empty((2, 2, 6))
    for row in range(1, len(after)):
        reach = (sizes[0, 0] + sizes[0, 1] + sizes[row, 0] + sizes[row, 1]) / 2 + _FASTEST / RATE
        if abs(after[row, 0] - after[0, 0]) < reach and abs(after[row, 1] - after[0, 1]) < reach:
            for side, axis in np.ndindex(2, 6):
                pair[side, 0, axis], pair[side, 1, axis] = before[row * side, axis], after[row * side, axis]
            if encounter(pair[0], sizes[0], pair[1], sizes[row])[1] >= 0:
                return True
    return False
