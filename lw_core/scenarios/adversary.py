"""A run in which G_M steers one actor at the ego, while the driver and the rest of the traffic react.

The adversary is sampled like any other actor. From its aim's start it is blind to the ego and to signals, and is guided
by a timed waypoint, which is placed from the state that the driver has really brought the ego to.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lw_core.generation.motion.controller import Diffusion
from lw_core.generation.motion.sampling import REPLAN
from lw_core.models.weights import Models
from lw_core.scenarios.aims import ADVERSARY, AIM, Aim, adversary_in
from lw_core.scenarios.closed_loop import planned_run, result_of
from lw_core.scenarios.criticality import criticality
from lw_core.scenarios.drivers import Ego, name_of, new_driver
from lw_core.scenarios.feasibility import flags, infeasibility
from lw_core.scenarios.run import Run
from lw_core.scenarios.trial import Trial, trial
from lw_core.scenarios.verdicts import Limits, Verdict, judge
from lw_core.scenarios.verdicts.course import speeds_of
from lw_core.scene.actor import EGO, Intent, Waypoint
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.placement import in_obstacle
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.expressions import Value
from lw_core.scene.track import Pose, turned
from lw_core.simulation.history import joined
from lw_core.simulation.simulation import Simulation
from lw_core.simulation.state import DIFFUSION

RUNNING = 4.0
"""The most m/s that may be asked of a pedestrian."""


class Steering(Diffusion):
    """The traffic of one run."""

    def __init__(self, run: Run, actor: int, aim: Aim, seed: int, models: Models) -> None:
        super().__init__(models, [seed], reacting=bool(run.scene.source.format))
        self._run, self._actor, self._aim = run, actor, aim
        self.start = max(round(aim.start * RATE / REPLAN), 1) * REPLAN

    def take_over(self, simulation: Simulation) -> None:
        super().take_over(simulation)
        world, state = simulation.worlds[0], simulation.state
        column = world.columns.get(self._actor)
        if state.step[0] != self.start or column is None or not state.present[0, column]:
            return
        actor = replace(world.actors[self._actor], intent=Intent(waypoints=(self._waypoint(simulation),)), bay=None)
        world.actors[actor.id], self._blind, self._until[0] = actor, {actor.id: EGO}, self.start
        if state.controller[0, column] == DIFFUSION and (trip := self.trips.get((0, column))):
            self.trips[0, column] = replace(trip, actor=actor, goal=None, schedule=None, past_speeds=None)
            self.fleet.agents["ignores"][0, column] = world.columns[EGO]
        else:
            simulation.hand_over(0, actor.id, "diffusion")

    def _waypoint(self, simulation: Simulation) -> Waypoint:
        seen, aim = self._run.seat.observe(simulation, 0), self._aim
        station = seen.station + seen.speed * aim.seconds
        x, y = (seen.route.place(station) + turned([aim.ahead, aim.aside], seen.route.heading(station))).ravel()
        return Waypoint(self.start + round(aim.seconds * RATE), float(x), float(y))


def steered_trial(
    scene: Scene, values: Mapping[str, Value], ego: Ego, limits: Limits, seed: int, models: Models
) -> Trial:
    """The adversary ends up pinned, so that the scene can be driven again against the very same track."""
    if not values[ADVERSARY]:
        return trial(scene, ego, limits, seed, models)
    before = adversary_in(scene, str(values[ADVERSARY]))
    run = planned_run(scene, new_driver(ego, seed, models))
    run.play(steering := Steering(run, before.id, Aim(*(float(values[name]) for name in AIM)), seed, models))
    scene = result_of(run, name_of(ego))
    scene = scene.with_actors(replace(scene.actors[before.id], intent=Intent(pinned=True), directed=True))
    found = criticality(scene)
    verdict = judge(scene, limits, found)
    if verdict.result == "fail":
        # What was recorded did happen, however its track jitters.
        since = {before.id: steering.start if before.intent.pinned else 0}
        if found.collision and not scene.actors[found.collision.actor].intent.pinned:
            since[found.collision.actor] = 0
        until = verdict.time or scene.seconds
        if fault := next(filter(None, (_fault(scene, actor, step, until) for actor, step in since.items())), None):
            verdict = Verdict("inconclusive", f"{verdict.reason}, but {fault}", ("infeasible",), verdict.time)
    return Trial(scene, found, verdict)


def _fault(scene: Scene, actor_id: int, start: int, until: float) -> str | None:
    """What an actor does from that step up to that time that could not happen."""
    actor = scene.actors[actor_id]
    start = max(start, actor.track.start)
    poses = actor.track.during(start, max(int(until * RATE) + 1, start))
    if not np.isfinite(poses[:, 0]).any():
        return None
    for row, pose in enumerate(poses[::REPLAN].tolist()):
        if math.isfinite(pose[0]) and in_obstacle(scene.background, actor.size, Pose(*pose)):
            return f"{actor.title} runs through a fixed object at {(start + row * REPLAN) / RATE:g} s"
    if actor.label == Label.PEDESTRIAN and (speeds_of(poses) > RUNNING).any():
        return f"{actor.title} runs at over {RUNNING:g} m/s"
    part = scene.with_actors(replace(actor, track=joined([(start, poses)]) or actor.track))
    return infeasibility(scene, flags(part), {actor_id}, until)
