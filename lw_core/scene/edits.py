"""Edits of actors. Each is a function from a scene to a scene; poses are absolute, in the world frame."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.actor import EGO, Actor, ControllerName, Intent, Placement
from lw_core.scene.classes import MOVERS, PRESETS, TYPICAL_SIZE, Label, actor_class
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import MAX_SECONDS, Scene
from lw_core.scene.storyboard.ego_triggers import track_story, without_story
from lw_core.scene.storyboard.pruning import unplaced, with_start_speed, without_actor
from lw_core.scene.track import Pose, Track, turned, wrap

MAX_COORDINATE = 1e6
LEAVES_ITS_BAY = 3.0
SIZE_RANGE = (0.1, 30.0)
MAX_START_SPEED = 70.0
MAX_NAME = 200


def move(scene: Scene, actor_id: int, x: float, y: float, step: int | None = None) -> Scene:
    """Stand an actor on the ground at (x, y)."""
    return place(scene, actor_id, x, y, _pose(scene.actor(actor_id), step).yaw, step)


def rotate(scene: Scene, actor_id: int, yaw: float, step: int | None = None) -> Scene:
    """Turn an actor to face `yaw`, in radians anticlockwise from +x."""
    pose = _pose(scene.actor(actor_id), step)
    return place(scene, actor_id, pose.x, pose.y, yaw, step)


def place(scene: Scene, actor_id: int, x: float, y: float, yaw: float, step: int | None = None) -> Scene:
    """Put an actor at a pose at `step` (by default its first). The rest of its track follows rigidly."""
    _check_pose(x, y, yaw)
    scene = off_its_track_story(scene, actor_id)
    actor = scene.actor(actor_id)
    old = _pose(actor, step)
    row = 0 if step is None else step - actor.track.start
    poses = actor.track.poses.copy()
    tail = poses[row:]
    tail[:, :2] = turned(tail[:, :2] - (old.x, old.y), yaw - old.yaw) + np.array([x, y])
    tail[:, 3] = wrap(tail[:, 3] - old.yaw + yaw)
    if (x, y) != (old.x, old.y):
        tail[:, 2] += standing_height(scene, x, y, actor.size[2]) - old.z
    placement = Placement(int(actor.track.start + row), float(x), float(y), float(wrap(yaw)))
    placed = replace(actor, track=Track(poses, actor.track.start), stale=True, directed=True, placed=placement)
    if actor.bay and math.dist(actor.bay, (x, y)) > LEAVES_ITS_BAY:
        placed = replace(placed, intent=replace(actor.intent, parked=False), bay=None)
    if not row:
        scene = replace(scene, storyboard=unplaced(scene.storyboard, actor_id))
    return outdated(scene.with_actors(placed), actor.track.start + row)


def place_as_seen(scene: Scene, actor_id: int, x: float, y: float, yaw: float, step: int) -> Scene:
    """As `place`. But an actor that is scripted, or is to stand still, cannot jump, so its start moves by as much."""
    actor = scene.actor(actor_id)
    stays = actor.stands and (actor.controller != "diffusion" or actor.label not in MOVERS)
    if not (stays or actor.controller == "script"):
        return place(scene, actor_id, x, y, yaw, step)
    now, first = _pose(actor, step), actor.first_pose
    return place(scene, actor_id, x + (first.x - now.x), y + (first.y - now.y), yaw + (first.yaw - now.yaw))


def off_its_track_story(scene: Scene, actor_id: int) -> Scene:
    """An actor whose script was made from its track goes back to being pinned to that track."""
    actor, storyboard = scene.actor(actor_id), without_story(scene.storyboard, track_story(actor_id))
    if storyboard is scene.storyboard:
        return scene
    pinned = replace(actor, intent=replace(actor.intent, pinned=True), scripted=False)
    return replace(scene.with_actors(pinned), storyboard=storyboard)


def insert(
    scene: Scene,
    label: str | Label,
    x: float,
    y: float,
    yaw: float = 0.0,
    size: tuple[float, float, float] | None = None,
    step: int = 0,
) -> Scene:
    """Add an actor that stands on the ground from `step` on. Its id is `scene.next_id`; a given size is pinned.

    `label` is a class, or `van` or `child`, which also give a size and a name.
    """
    _check_pose(x, y, yaw)
    name = ""
    if isinstance(label, str) and (preset := PRESETS.get(label.strip().lower())):
        size, name = size or preset[1], f"{label.strip().capitalize()} {scene.next_id}"
        name *= all(other.name != name for other in scene.actors.values())
    label = actor_class(label)
    box = _checked_size(size or TYPICAL_SIZE[label])
    if not 0 <= step < scene.steps:
        raise LatentWorldError(f"the scene has no step {step}")
    pose = Pose(x, y, standing_height(scene, x, y, box[2]), float(wrap(yaw)))
    track = Track.standing(pose, scene.steps - step, step)
    actor = Actor(scene.next_id, label, box, track, size_pinned=size is not None, stale=True, name=name)
    actor = replace(actor, directed=True, placed=Placement(int(step), float(x), float(y), pose.yaw))
    return outdated(scene.with_actors(actor), step)


def remove(scene: Scene, actor_id: int) -> Scene:
    if actor_id == EGO:
        raise LatentWorldError("the ego (actor 0) cannot be removed")
    start = scene.actor(actor_id).track.start
    others = {i: actor for i, actor in scene.actors.items() if i != actor_id}
    return outdated(replace(scene, actors=others, storyboard=without_actor(scene.storyboard, actor_id)), start)


def rename(scene: Scene, actor_id: int, name: str) -> Scene:
    name = name.strip()
    if len(name) > MAX_NAME or not name.isprintable() or name.startswith("$"):
        raise LatentWorldError(f"a name is one line of at most {MAX_NAME} characters, and does not start with $")
    if any(other.title == name for other in scene.actors.values() if other.id != actor_id):
        raise LatentWorldError(f"another actor is called '{name}'")
    return scene.with_actors(replace(scene.actor(actor_id), name=name))


def set_controller(scene: Scene, actor_id: int, controller: ControllerName) -> Scene:
    """Say what moves an actor from the start: `script`, `recording` (its present track), `diffusion` or `parked`."""
    if controller not in ("script", "recording", "diffusion", "parked"):
        raise LatentWorldError(f"choose script, recording, diffusion or parked as a controller, not '{controller}'")
    intent = replace(scene.actor(actor_id).intent, pinned=controller == "recording", parked=controller == "parked")
    scene = set_intent(scene, actor_id, intent)
    track = scene.actors[actor_id].track
    if controller == "script" and (speed := track.speed_after(track.start)):
        scene = replace(scene, storyboard=with_start_speed(scene.storyboard, actor_id, speed))
    return scene.with_actors(replace(scene.actors[actor_id], scripted=controller == "script"))


def resize(scene: Scene, actor_id: int, size: tuple[float, float, float]) -> Scene:
    """Pin an actor's length, width and height. Its underside stays where it is."""
    actor = scene.actor(actor_id)
    resized = replace(with_size(actor, _checked_size(size)), size_pinned=True, stale=True, footprint=None)
    if actor_id == EGO:
        scene = replace(scene, mount=(*scene.mount[:2], scene.mount[2] - (size[2] - actor.size[2]) / 2))
    return outdated(scene.with_actors(resized), actor.track.start)


def set_intent(scene: Scene, actor_id: int, intent: Intent, step: int = 0) -> Scene:
    """Say how an actor should move when motion is next generated from `step` on.

    A speed or a parking that is carried over from the actor's present intent keeps the step for which it was set.
    """
    if not 0 <= step <= MAX_SECONDS * RATE:
        raise LatentWorldError(f"an intent's step must be from 0 to {MAX_SECONDS * RATE}")
    check_intent(intent)
    actor = scene.actor(actor_id)
    old = actor.intent
    if intent.speed is None:
        intent = replace(intent, speed_from=None)
    elif intent.speed != old.speed or intent.speed_from != old.speed_from:
        intent = replace(intent, speed_from=step)
    parked_from = old.parked_from if old.parked and intent.parked_from == old.parked_from else step
    intent = replace(intent, parked_from=parked_from if intent.parked else None)
    return outdated(scene.with_actors(replace(actor, intent=intent, bay=None, directed=True)), step)


def check_intent(intent: Intent) -> None:
    if intent.speed is not None and not 0 <= intent.speed <= MAX_START_SPEED:
        raise LatentWorldError(
            f"a start speed must be between 0 and {MAX_START_SPEED:g} m/s ({MAX_START_SPEED * 3.6:g} km/h)"
        )
    if intent.assertiveness is not None and not 0 <= intent.assertiveness <= 1:
        raise LatentWorldError("assertiveness must be between 0 and 1")
    for x, y in [(point.x, point.y) for point in intent.waypoints] + ([intent.goal] if intent.goal else []):
        _check_pose(x, y, 0.0)
    if not all(0 <= point.step < 2**31 for point in intent.waypoints):
        raise LatentWorldError("a waypoint's step cannot be negative, or beyond two billion")


def unpinned(scene: Scene, but: Collection[int] = ()) -> Scene:
    """With replayed actors handed to the motion model."""
    freed = (actor for actor in scene.actors.values() if actor.id not in but)
    return scene.with_actors(*(replace(actor, intent=replace(actor.intent, pinned=False)) for actor in freed))


def lengthened(scene: Scene, steps: int) -> Scene:
    """The scene at another length, ready to be run.

    A pinned actor whose track ends before the scene does leaves. So one that was there to the old end is carried on
    to the new, at its last velocity, if it stands or the user directed it. The rest of a log ends with the log.
    """
    carried = []
    for actor in scene.actors.values():
        track = actor.track
        if actor.intent.pinned and scene.steps <= track.stop < steps and (actor.directed or actor.stands):
            more = track.poses[-1:].repeat(steps - track.stop, 0)
            more[:, :2] += np.outer(np.arange(1, len(more) + 1) / RATE, track.velocities()[-1])
            carried.append(replace(actor, track=Track(np.concatenate([track.poses, more]), track.start)))
    return replace(scene.with_actors(*carried), steps=steps)


def with_size(actor: Actor, size: tuple[float, float, float]) -> Actor:
    """The actor in another box with the same underside."""
    poses = actor.track.poses.copy()
    poses[:, 2] += (size[2] - actor.size[2]) / 2
    return replace(actor, size=size, track=Track(poses, actor.track.start))


def outdated(scene: Scene, step: int) -> Scene:
    """Mark the motion from `step` on as out of date."""
    return replace(scene, stale_from=step if scene.stale_from is None else min(step, scene.stale_from))


def _pose(actor: Actor, step: int | None) -> Pose:
    pose = actor.first_pose if step is None else actor.track.at(step)
    if pose is None:
        raise LatentWorldError(f"actor {actor.id} is not in the scene at step {step}")
    return pose


def standing_height(scene: Scene, x: float, y: float, height: float) -> float:
    ground = scene.background.ground_height(x, y)
    return (scene.ego.first_pose.z - scene.ego.size[2] / 2 if ground is None else ground) + height / 2


def _check_pose(x: float, y: float, yaw: float) -> None:
    if not (abs(x) <= MAX_COORDINATE and abs(y) <= MAX_COORDINATE and math.isfinite(yaw)):
        raise LatentWorldError(f"a pose must be finite and within {MAX_COORDINATE / 1000:.0f} km of the origin")


def _checked_size(size: tuple[float, float, float]) -> tuple[float, float, float]:
    if not all(SIZE_RANGE[0] <= side <= SIZE_RANGE[1] for side in size):
        raise LatentWorldError("length, width and height must each be between {} and {} m".format(*SIZE_RANGE))
    return float(size[0]), float(size[1]), float(size[2])
