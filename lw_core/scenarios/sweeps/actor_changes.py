"""What a sweep can change of an actor: its place and, unless a storyboard moves it, its speed and timing."""

from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.parameters import Parameter
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.edits import place
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.actions import TeleportAction
from lw_core.scene.storyboard.expressions import Expression
from lw_core.scene.storyboard.walking import parts
from lw_core.scene.track import Track, turned, wrap

CHANGES = {
    each.name: each
    for each in (
        Parameter("along", "How much further along its path it is", 0.0, "m", -200, 200),
        Parameter("across", "How far to the left of its path it is", 0.0, "m", -20, 20),
        Parameter("speed_factor", "What its speed is multiplied by", 1.0, "times", 0, 5),
        Parameter("delay", "How much later it does all that it does", 0.0, "s", -60, 60),
    )
}
_END_STEPS = 5
"""Its speed at each end of its track is the mean over so many steps."""
_SHORTEST_PATH = 2.0
"""An actor that gets no further than this many metres has no path, only a tracker's jitter."""


def named_actor(scene: Scene, name: str) -> Actor:
    """By its name, or else by its id."""
    by_name = {**{str(i): actor for i, actor in scene.actors.items()}, **{a.title: a for a in scene.actors.values()}}
    if name not in by_name:
        raise LatentWorldError(f"the scene has no actor '{name}'; 'lw info' lists their names and ids")
    return by_name[name]


def changes_of(scene: Scene, actor: Actor) -> tuple[str, ...]:
    """Those that it takes. A template, or a parameter in its first place, would undo any."""
    if scene.scenario and scene.scenario.template and actor.id in (EGO, *scene.scenario.cast):
        return ()
    if actor.controller != "script":
        return tuple(CHANGES)
    own = (each.action for each in scene.storyboard.init if each.actor == actor.id)
    places = parts(tuple(action for action in own if isinstance(action, TeleportAction)))
    is_named = any(isinstance(value, Expression) for part in places for value in vars(part).values())
    return () if is_named else ("along", "across")


def with_changed_actor(
    scene: Scene, actor: Actor, along: float = 0.0, across: float = 0.0, speed_factor: float = 1.0, delay: float = 0.0
) -> Scene:
    """It is pinned to its changed track and counts as the user's, so the others react to it.

    One that follows a script only starts elsewhere.
    """
    track = actor.track
    steps = track.start + np.flatnonzero(np.isfinite(track.poses[:, 0])).astype(float)
    poses = track.poses[np.isfinite(track.poses[:, 0])]
    poses[:, 3:] = np.unwrap(poses[:, 3:], axis=0)
    now = np.arange(max(scene.steps, track.stop))
    then = steps[0] + speed_factor * (now - delay * RATE - steps[0])
    # One that was there as the recording began or ended was there before or after it too.
    entered = (now >= round(steps[0] + delay * RATE)) | (track.start == 0)
    present = entered & ((then <= steps[-1] + 0.5) | (track.stop >= scene.steps))
    if not present.any():
        raise LatentWorldError(f"{actor.title} is never in the scene with a delay of {delay:g} s")

    has_path = np.linalg.norm(poses[:, :2] - poses[0, :2], axis=1).max() > _SHORTEST_PATH
    changed = np.column_stack([np.interp(then[present], steps, column) for column in poses.T])
    if has_path:
        changed = _on_its_path(poses, steps, then[present], along, changed)
    changed[:, :2] += turned([0.0 if has_path else along, across], changed[:, 3])
    changed[:, 3:] = wrap(changed[:, 3:])
    if actor.controller == "script":
        x, y, _, yaw = changed[0, :4].tolist()
        scene = place(scene, actor.id, x, y, yaw)
        return scene.with_actors(replace(scene.actors[actor.id], stale=actor.stale))
    intent = replace(actor.intent, pinned=True, parked=False)
    moved = replace(actor, track=Track(changed, int(present.argmax())), intent=intent, directed=True)
    return scene.with_actors(replace(moved, placed=None, recording=None, bay=None))


def _on_its_path(poses: np.ndarray, steps: np.ndarray, then: np.ndarray, along: float, timed: np.ndarray) -> np.ndarray:
    """`timed` are its poses at the steps `then`. Past either end of its path it goes straight on."""
    stations = np.concatenate([[0.0], np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1).cumsum()])
    near = min(_END_STEPS, len(steps) - 1)
    first = stations[near] / (steps[near] - steps[0])
    last = (stations[-1] - stations[-1 - near]) / (steps[-1] - steps[-1 - near])
    before, after = np.minimum(then - steps[0], 0), np.maximum(then - steps[-1], 0)
    wanted = np.interp(then, steps, stations) + first * before + last * after + along
    placed = np.column_stack([np.interp(wanted, stations, column) for column in poses.T]) if along else timed
    forward = np.sum(np.diff(poses[:, :2], axis=0) * turned([1.0, 0.0], poses[1:, 3])) >= 0
    beyond = wanted - wanted.clip(0, stations[-1])
    placed[:, :2] += turned([1.0 if forward else -1.0, 0.0], placed[:, 3]) * beyond[:, None]
    return placed
