"""Recorded actors as G_M deals with them: where they will go, and when it takes one over."""

from dataclasses import replace

import numpy as np

from lw_core.scene.actor import EGO, Actor
from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.classes import PROPS
from lw_core.scene.lattice import RATE
from lw_core.scene.track import Track, turned
from lw_core.simulation.simulation import Simulation, World
from lw_core.simulation.state import DIFFUSION, PARKED, RECORDING, State

AHEAD = np.arange(3, 61, 3)
"""The steps ahead at which others know where a recorded actor will be."""
WATCHED, CHECK_EVERY = np.arange(0, 31, 3), 3
"""The steps ahead at which a recording is checked for collisions, and how often."""
ENTRY = np.arange(1, 15, 2)
"""The steps ahead for which the way of a recorded actor must be free before it enters."""
DEPARTED = 0.3
"""An actor that is this many metres from its track has left it."""


class Recordings:
    def __init__(self, worlds: int, reacting: bool) -> None:
        self._reacting = [reacting] * worlds
        self._watched: list[dict[int, list[int]] | None] = [None] * worlds
        """For each world and step, the actors that are to be handed over there."""

    def reset(self, world: int, reacting: bool | None) -> None:
        self._watched[world], self._reacting[world] = None, self._reacting[world] if reacting is None else reacting

    def expected(self, simulation: Simulation, agents: np.ndarray, due: np.ndarray) -> np.ndarray:
        """Places (worlds, actors, len(AHEAD), 2) in right-hand traffic, or NaN. One that stays for good is `fixed`."""
        state, places = simulation.state, np.full((*agents.shape, len(AHEAD), 2), np.nan)
        known: dict[tuple[Track, int], tuple[np.ndarray, bool]] = {}
        for world, column in np.argwhere((state.controller == RECORDING) & state.present & due[:, None]).tolist():
            own = simulation.worlds[world]
            actor = own.actors[state.ids[world, column]]
            key = track, step = actor.track, int(state.step[world])
            if key not in known:
                rows = np.minimum(step - track.start + AHEAD, len(track.poses) - 1)
                ahead = track.poses[rows, :2] * (1, -1 if own.scene.side == "left" else 1)
                known[key] = ahead, actor.intent.parked or (abs(state.speed[world, column]) < 0.5 and _stays(actor))
            places[world, column], agents["fixed"][world, column] = known[key][0], known[key][1] or actor.label in PROPS
        return places

    def hand_over(self, simulation: Simulation) -> None:
        """A pinned actor that lasts to the scene's end goes on, and a parked one may be due somewhere else."""
        state = simulation.state
        for number, (world, step) in enumerate(zip(simulation.worlds, state.step.tolist(), strict=True)):
            watched = self._watched[number]
            if watched is None:
                watched = self._watched[number] = _watch_list(world, step)
            for actor in watched.pop(step, ()):
                column = world.columns.get(actor)
                if column is not None and state.controller[number, column] in (RECORDING, PARKED):
                    stays = world.actors[actor].intent.pinned and _stays(world.actors[actor])
                    simulation.hand_over(number, actor, "parked" if stays else "diffusion")
            if self._reacting[number] and world.running and step + 1 in world.entering:
                _hold_back(simulation, number)
            if self._reacting[number] and world.running and step % CHECK_EVERY == 0:
                for actor in _about_to_collide(simulation, number):
                    simulation.hand_over(number, actor, "diffusion")


def _stays(actor: Actor) -> bool:
    """A tracker's box jitters even when its vehicle is parked."""
    return bool(np.nanmax(np.abs(actor.track.poses[:, :2] - actor.track.poses[0, :2])) < DEPARTED)


def _watch_list(world: World, step: int) -> dict[int, list[int]]:
    watched: dict[int, list[int]] = {}
    for actor in world.actors.values():
        if actor.intent.pinned and (actor.id == EGO or actor.track.stop >= world.scene.steps):
            watched.setdefault(actor.track.stop - 1, []).append(actor.id)
        elif not actor.intent.pinned and actor.placed and actor.placed.step > step:
            watched.setdefault(max(step, actor.track.start), []).append(actor.id)
    return watched


def _about_to_collide(simulation: Simulation, number: int) -> list[int]:
    """The recorded actors that would run into one that the recording did not have there, if that keeps its velocity."""
    state, world, step = simulation.state, simulation.worlds[number], int(simulation.state.step[number])
    columns = np.flatnonzero(state.present[number]).tolist()
    actors = {column: world.actors[state.ids[number, column]] for column in columns}
    scenario, pose = world.scene.scenario, state.pose[number]
    replayed = [
        column
        for column, actor in actors.items()
        if state.controller[number, column] == RECORDING and _is_bystander(world, actor)
    ]
    moving = [column for column in replayed if state.speed[number, column] > 0.5]
    strangers = [
        column
        for column in set(columns) - set(replayed)
        if not (
            actors[column].id == EGO
            and state.controller[number, column] == RECORDING
            and not (scenario or actors[column].directed)
        )
    ]
    if not moving or not strangers:
        return []
    tracks = np.array([actors[column].track.during(step, step + WATCHED[-1] + 1)[WATCHED] for column in moving])
    own, other = plan_boxes(tracks, state.size[number, moving, None]), _coasting(state, number, strangers, WATCHED)
    hits = separation(own[:, None], other) < 0.1
    ahead = turned(other[:, 0, :2] - own[:, None, 0, :2], -own[:, None, 0, 2])[..., 0] > 0
    departed = np.array(
        [_has_departed(actors[column], pose[column], step, state.controller[number, column]) for column in strangers]
    )
    return [
        actors[column].id for column, hit in zip(moving, (hits.any(-1) & ahead & departed).any(1), strict=True) if hit
    ]


def _hold_back(simulation: Simulation, number: int) -> None:
    """A recorded actor that would come into view on top of one that the recording did not have there comes later."""
    state, world, step = simulation.state, simulation.worlds[number], int(simulation.state.step[number])
    strangers = [
        column
        for column, controller in enumerate(state.controller[number].tolist())
        if state.present[number, column]
        and controller != RECORDING
        and _has_departed(world.actors[state.ids[number, column]], state.pose[number, column], step, controller)
    ]
    others = _coasting(state, number, strangers, ENTRY)
    for actor in [world.actors[each] for each in world.entering[step + 1]]:
        own = plan_boxes(actor.track.during(step, step + ENTRY[-1] + 1)[ENTRY], actor.size)
        if actor.controller == "recording" and _is_bystander(world, actor) and (separation(own, others) < 0.1).any():
            world.entering[step + 1].remove(actor.id)
            if len(later := 1 + np.flatnonzero(np.isfinite(actor.track.poses[1:, 0]))):
                rest = Track(actor.track.poses[later[0] :], actor.track.start + int(later[0]))
                simulation.add(number, replace(actor, track=rest))


def _is_bystander(world: World, actor: Actor) -> bool:
    scenario = world.scene.scenario
    return not (actor.directed or actor.id == EGO or (scenario and actor.id in scenario.cast))


def _coasting(state: State, number: int, columns: list[int], steps: np.ndarray) -> np.ndarray:
    """Boxes (columns, steps, 5) of a world's actors, if they keep their velocities."""
    poses = state.pose[number, columns][:, None].repeat(len(steps), 1)
    poses[..., :2] += turned([1.0, 0.0], poses[..., 3]) * (state.speed[number, columns, None] * steps / RATE)[..., None]
    return plan_boxes(poses, state.size[number, columns, None])


def _has_departed(actor: Actor, pose: np.ndarray, step: int, controller: int) -> bool:
    """All have but a driver's ego that is still on its recorded track."""
    recorded = actor.track.at(step) if actor.id == EGO and controller not in (RECORDING, DIFFUSION) else None
    return recorded is None or bool(np.hypot(recorded.x - pose[0], recorded.y - pose[1]) > DEPARTED)
