"""Copying actors, within a scene or from one scene to another."""

from collections.abc import Iterable
from dataclasses import replace

from lw_core.scene import edits
from lw_core.scene.actor import Actor, Intent
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track


def copy_actors(scene: Scene, ids: Iterable[int], step: int = 0) -> list[Actor]:
    """Those of the actors that are there at `step`, each reduced to its pose at that step."""
    poses = {i: scene.actor(i).track.at(step) for i in sorted(ids)}
    return [replace(scene.actors[i], track=Track.standing(pose)) for i, pose in poses.items() if pose]


def paste_actors(scene: Scene, actors: Iterable[Actor], shift: tuple[float, float], step: int = 0) -> Scene:
    """Add copies, `shift` away from the originals. They keep shape, size and speed; ids run on from `scene.next_id`."""
    for actor in actors:
        pose, new_id = actor.first_pose, scene.next_id
        scene = edits.insert(scene, actor.label, pose.x + shift[0], pose.y + shift[1], pose.yaw, actor.size, step)
        intent = Intent(speed=actor.intent.speed, parked=actor.intent.parked)
        shaped = replace(scene.actors[new_id], shape=actor.shape, stale=actor.shape is None, intent=intent)
        scene = scene.with_actors(replace(shaped, bay=actor.bay and shaped.first_pose[:2]))
    return scene
