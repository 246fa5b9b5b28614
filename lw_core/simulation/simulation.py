"""Worlds that are stepped together, a tenth of a second at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numba
import numpy as np

from lw_core.scene.actor import EGO, Actor, ControllerName
from lw_core.scene.classes import PROPS
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.walking import actors_in
from lw_core.scene.track import Track
from lw_core.simulation.collisions import Contacts, contacts
from lw_core.simulation.history import History, joined
from lw_core.simulation.paths.solving import solved
from lw_core.simulation.recording import Replay, speed_between
from lw_core.simulation.script.player import Script, placed_by
from lw_core.simulation.signals import OFF, STATES, Lights
from lw_core.simulation.state import CODES, DIFFUSION, DRIVER, NOBODY, PARKED, RECORDING, SCRIPT, Motion, State


@dataclass(eq=False)
class World:
    scene: Scene
    """As it was handed in. Its ground and roads may be replaced as they grow."""
    actors: dict[int, Actor]
    """The scene's, and those added since."""
    lights: Lights
    history: History
    script: Script | None = None
    columns: dict[int, int] = field(default_factory=dict)
    """Of the actors that hold one, by id."""
    entering: dict[int, list[int]] = field(default_factory=dict)
    ending: dict[int, list[int]] = field(default_factory=dict)
    """By step, the actors whose tracks start there, and those whose tracks have just run out."""
    running: bool = True


class Controller(Protocol):
    def step(self, simulation: "Simulation", mine: np.ndarray) -> Motion:
        """Move the actors `mine` (W, A) of all worlds, in the order of `simulation.state.pose[mine]`.

        It is called at each step at which it has an actor, and may keep a plan between calls. Every controller sees
        the same moment. Actors are added and removed between steps, by whoever calls `Simulation.step`.
        """


class Simulation:
    """Each scene is a world; the same scene may be given many times. Steps 0 to `start` stay as they are.

    Scripts and recordings play by themselves. `controllers` supplies `diffusion`, without which its actors keep their
    tracks, and `driver`, which takes the ego.
    """

    def __init__(
        self,
        scenes: Sequence[Scene],
        controllers: Mapping[ControllerName, Controller] | None = None,
        *,
        start: int = 0,
    ) -> None:
        self.controllers = dict(controllers or {})
        self.state = State.empty(len(scenes), 1)
        self._start, self._replay = start, Replay(lambda world, actor: self.worlds[world].actors[actor].track)
        self.before = self.state.pose.copy()
        """The poses a step ago. They are NaN in a column that has changed hands since."""
        self.worlds: list[World] = []
        # A storyboard's state at `start` is only known by playing up to there.
        first = 0 if any(map(has_script, scenes)) else start
        for number, scene in enumerate(scenes):
            self._open(number, scene, first)
        for _ in range(first, start):
            self._advance({}, replayed=(DIFFUSION, DRIVER, PARKED))

    def step(self) -> None:
        """Move every running world on by one step."""
        self._advance(self.controllers, replayed=() if "diffusion" in self.controllers else (DIFFUSION,))

    def run_ahead(self, most: int) -> int:
        """Move on by at least one step and at most so many, and say how many. It ends where a storyboard does.

        It gives what so many calls of `step` give, and far sooner where one world's script moves all that moves.
        """
        state, world = self.state, self.worlds[0]
        script, is_alone = world.script, len(self.worlds) == 1 and not (self.controllers or world.entering)
        if script is None or not is_alone or most < 2 or not self._is_all_scripted(script):
            self.step()
            return 1
        self.before, cast = state.pose.copy(), list(script.cast.values())
        played = script.run_ahead(most)
        poses = np.repeat(self.before, len(played), 0)
        poses[:, cast] = played
        world.history.add(state.ids[0].tolist(), poses)
        self.before = poses[-2:-1].copy() if len(poses) > 1 else self.before
        state.acceleration[0, cast] = [script.stage.bodies[actor].acceleration for actor in script.cast]
        state.step[0] += len(poses)
        return len(poses)

    def reset(self, world: int, scene: Scene) -> None:
        """Begin one world again, from step 0 of a scene."""
        self.state.clear(world)
        self._replay.forget(world)
        self._open(world, scene, 0)

    def finish(self, world: int) -> None:
        """Hold a world as it is, at no further cost, while the others go on."""
        self.worlds[world].running, self.state.controller[world] = False, NOBODY

    def add(self, world: int, actor: Actor, speed: float | None = None) -> None:
        """A new actor. It enters where its track starts or, if that is past, at once."""
        own = self.worlds[world]
        own.actors[actor.id] = actor
        if actor.track.start > self.state.step[world]:
            own.entering.setdefault(actor.track.start, []).append(actor.id)
            return
        column = self._admit(world, actor)
        if speed is not None:
            self.state.speed[world, column] = speed

    def remove(self, world: int, actor: int) -> None:
        """Its track ends here. The ego and the storyboard's actors keep their columns."""
        own = self.worlds[world]
        if actor == EGO or (own.script and actor in own.script.cast):
            self.state.pose[world, own.columns[actor]] = np.nan
        else:
            self.state.clear((world, own.columns.pop(actor)))

    def hand_over(self, world: int, actor: int, controller: ControllerName) -> None:
        """Only an actor of the storyboard can be handed to the script."""
        self.state.controller[world, self.worlds[world].columns[actor]] = CODES[controller]

    def stopped(self, world: int = 0) -> bool:
        """Whether its storyboard's stop trigger has fired. It plays on for as long as it is stepped."""
        script = self.worlds[world].script
        return script is not None and script.stopped is not None

    def collisions(self) -> Contacts:
        """Those of the last step. They stop nobody."""
        return contacts(self.before, self.state.pose, self.state.size)

    def velocities(self, world: int) -> np.ndarray:
        """(A, 2): over the last step or, for one who has just appeared, along its heading."""
        return _velocities(self.before[world], self.state.pose[world], self.state.speed[world])

    def signals(self) -> np.ndarray:
        """(W, S): indices into `signals.STATES`, in the order of each world's `roads.signals`, padded with OFF."""
        states = np.full((len(self.worlds), max(len(world.scene.roads.signals) for world in self.worlds)), OFF)
        known: dict[object, list[int]] = {}
        for row, world, step in zip(states, self.worlds, self.state.step.tolist(), strict=True):
            key, signals = (world if world.lights.changes else world.scene.roads, step), world.scene.roads.signals
            if key not in known:
                known[key] = [STATES.index(world.lights.state(signal, step / RATE)) for signal in signals.values()]
            row[: len(signals)] = known[key]
        return states

    def scene(self, world: int = 0) -> Scene:
        """A world so far, with its tracks and with what came of its storyboard."""
        own, steps = self.worlds[world], int(self.state.step[world]) + 1
        tracks, actors = own.history.tracks(), {}
        for actor in own.actors.values():
            track, old = tracks.get(actor.id), actor.track
            if self._start and old.start <= self._start:
                later = [(self._start + 1, track.during(self._start + 1, steps))] if track else []
                track = joined([(old.start, old.during(old.start, self._start + 1)), *later])
            # One that has not appeared waits beyond the end.
            actors[actor.id] = replace(actor, track=track or Track(old.poses[:1], max(old.start, steps)))
        storyboard = replace(own.scene.storyboard, outcome=own.script.outcome() if own.script else None)
        return replace(own.scene.with_actors(*actors.values()), steps=steps, storyboard=storyboard, stale_from=None)

    def _is_all_scripted(self, script: Script) -> bool:
        cast = set(script.cast.values())
        controllers = enumerate(self.state.controller[0].tolist())
        return bool(cast) and all(
            code == SCRIPT if column in cast else code in (PARKED, NOBODY) for column, code in controllers
        )

    def _open(self, number: int, scene: Scene, step: int) -> None:
        scene = solved(scene, played_for)
        world = World(scene, dict(scene.actors), Lights(scene.roads), History(step))
        self.worlds[number : number + 1] = [world]
        self.state.step[number] = step
        cast = {actor.id for actor in scene.actors.values() if actor.controller == "script"}
        if len(cast) < len(scene.actors):
            cast |= actors_in(scene.storyboard) & scene.actors.keys()
        placed = placed_by(scene.storyboard)
        for actor in (scene.ego, *(actor for actor in scene.actors.values() if actor.id != EGO)):
            if actor.id == EGO or actor.id in cast or actor.track.start <= step < actor.track.stop:
                self._admit(number, actor)
            is_the_scripts = actor.controller == "script" or (actor.id in placed and actor.controller != "recording")
            if actor.track.start > step and not is_the_scripts:
                world.entering.setdefault(actor.track.start, []).append(actor.id)
        if has_script(scene):
            columns = {actor: world.columns[actor] for actor in sorted(cast)}
            world.script = Script(scene, self.state, number, columns, world.lights, self.controllers)
        if "driver" in self.controllers and not (world.script and world.script.hands_over_the_ego):
            self.state.controller[number, 0] = DRIVER
        world.history.add(self.state.ids[number].tolist(), self.state.pose[number : number + 1].copy())

    def _admit(self, number: int, actor: Actor) -> int:
        state, world, step = self.state, self.worlds[number], int(self.state.step[number])
        if actor.id not in world.columns:
            if len(world.columns) == state.ids.shape[1]:
                state.widen(len(world.columns) + len(world.columns) // 4 + 1)
                more = state.pose[:, self.before.shape[1] :]
                self.before = np.concatenate([self.before, more], 1)
            world.columns[actor.id] = int(state.ids[number].argmin())
        place = number, world.columns[actor.id]
        self.before[place] = np.nan
        before, now, after = actor.track.during(step - 1, step + 2)
        is_prop = actor.label in PROPS and actor.controller == "diffusion"
        state.ids[place], state.label[place], state.size[place] = actor.id, actor.label, actor.size
        state.controller[place], state.pose[place] = PARKED if is_prop else CODES[actor.controller], now
        state.speed[place] = speed_between(*((now, after) if np.isnan(before[0]) else (before, now)))
        if actor.controller == "parked":
            state.speed[place] = 0.0
        world.ending.setdefault(actor.track.stop, []).append(actor.id)
        return place[1]

    def _advance(self, controllers: Mapping[ControllerName, Controller], replayed: tuple[int, ...]) -> None:
        state = self.state
        moves = []
        for name, controller in controllers.items():
            if len((places := (mine := state.controller == CODES[name]).nonzero())[0]):
                moves.append((places, controller.step(self, mine)))
        mine = state.controller == RECORDING
        for code in replayed:
            mine |= state.controller == code
        if len((places := mine.nonzero())[0]):
            moves.append((places, self._replay.step(state, mine)))
        self.before, speed_before = state.pose, state.speed
        state.pose, state.speed = state.pose.copy(), state.speed.copy()
        for places, motion in moves:
            state.pose[places], state.speed[places] = motion
        for world in self.worlds:
            if world.script and world.running:
                world.script.step()
        state.acceleration = (state.speed - speed_before) * RATE
        for number, world in enumerate(self.worlds):
            if world.running:
                state.step[number] += 1
                self._enter_and_leave(number, world, replayed)
                world.history.add(state.ids[number].tolist(), state.pose[number : number + 1].copy())

    def _enter_and_leave(self, number: int, world: World, replayed: tuple[int, ...]) -> None:
        step = int(self.state.step[number])
        for actor in world.entering.pop(step, ()):
            self._admit(number, world.actors[actor])
        for actor in world.ending.pop(step, ()):
            if actor in world.columns and self.state.controller[number, world.columns[actor]] in (RECORDING, *replayed):
                self.remove(number, actor)


@numba.njit(cache=True, nogil=True)
def _velocities(before: np.ndarray, pose: np.ndarray, speed: np.ndarray) -> np.ndarray:
    found = np.empty((len(pose), 2))
    for column in range(len(pose)):
        x, y = (pose[column, 0] - before[column, 0]) * RATE, (pose[column, 1] - before[column, 1]) * RATE
        if np.isnan(x):
            x, y = speed[column] * np.cos(pose[column, 3]), speed[column] * np.sin(pose[column, 3])
        found[column, 0], found[column, 1] = x, y
    return found


def has_script(scene: Scene) -> bool:
    return bool(scene.storyboard) or any(actor.controller == "script" for actor in scene.actors.values())


def played_for(scene: Scene, steps: int) -> Scene:
    simulation = Simulation([scene])
    while steps > 0:
        steps -= simulation.run_ahead(steps)
    return simulation.scene()
