"""Edits of whatever is selected, at the playhead."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import lw_core
from lw_core.scene import edits
from lw_core.scene.actor import EGO, Actor, Intent, Waypoint
from lw_core.scene.background_edits import move_latents, remove_latents
from lw_core.scene.copies import copy_actors, paste_actors
from lw_core.scene.lattice import RATE, VOXEL
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.blocks import blocks
from lw_core.scene.track import turned
from lw_editor.document import Change, Document, Selection
from lw_editor.wording import actor_name, counted, kind_name

NUDGE = 0.1
TURN = np.radians(5)


def shifted(scene: Scene, selection: Selection, step: int, shift: np.ndarray, angle: float = 0.0) -> Change:
    """With the selection moved by `shift` (2,), and each actor in it turned on the spot by `angle`."""
    for actor in copy_actors(scene, selection.actors, step):
        pose = actor.first_pose
        scene = edits.place_as_seen(scene, actor.id, pose.x + shift[0], pose.y + shift[1], pose.yaw + angle, step)
    if selection.objects:
        scene = lw_core.move_object(scene, selection.objects, shift[0], shift[1], angle, step)
    if not selection.latents:
        return Change(scene)
    scene, latents = move_latents(scene, selection.latents, (shift[0], shift[1]), angle, step)
    return Change(scene, replace(selection, latents=latents))


def selection_name(scene: Scene, selection: Selection) -> str:
    if len(selection.actors) == 1:
        return actor_name(scene.actors[next(iter(selection.actors))])
    if len(objects := scene.background.objects.named(selection.objects)):
        name = kind_name(objects.kind[0])
        if len(objects) == 1:
            return f"{name} {objects.id[0]}"
        is_row = lw_core.object_row(scene, int(objects.id[0])) == selection.objects
        return f"{name} of {len(objects)} pieces" if is_row else counted(len(objects), "object")
    return counted(len(selection.actors), "actor") if selection.actors else counted(len(selection.latents), "latent")


def speed_at(actor: Actor, step: int) -> float:
    """In m/s, and 0 where the actor is absent."""
    row = step - actor.track.start
    return float(np.hypot(*actor.track.velocities()[row])) if 0 <= row < len(actor.track.poses) else 0.0


def _lost_with(before: Scene, after: Scene) -> list[str]:
    """The logic that has gone with deleted actors, though it was not their own."""
    old, new = before.storyboard, after.storyboard
    kept = {block.event.name for block in blocks(new)} | {meeting.name for meeting in new.meetings}
    others = (b for b in blocks(old) if not b.is_solved and (not b.actors or after.actors.keys() & b.actors))
    names = [*(block.event.name for block in others), *(m.name for m in old.meetings if m.actor in after.actors)]
    lost = [f"“{name}”" for name in names if name not in kept]
    cued = (path.actor for path in old.paths if (now := new.path(path.actor)) and now.start != path.start)
    lost += [f"what starts the path of {actor_name(after.actors[actor])}" for actor in cued]
    return lost + ["what ends the scene"] * (old.stop != new.stop)


class Editing:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.clipboard: list[Actor] = []

    def delete(self) -> None:
        selection, step = self._document.selection, self._document.step
        if selection.actors != {EGO}:
            selection = replace(selection, actors=selection.actors - {EGO})

        def without(scene: Scene) -> Scene:
            for actor_id in selection.actors:
                scene = edits.remove(scene, actor_id)
            if selection.objects:
                scene = lw_core.remove_object(scene, selection.objects, step)
            return remove_latents(scene, selection.latents, step) if selection.latents else scene

        before = self._document.scene
        self._document.edit(f"Delete {selection_name(before, selection)}", without)
        if lost := _lost_with(before, self._document.scene):
            self._document.warned.emit(f"this also removed {', '.join(lost)}. Ctrl+Z takes it back")

    def select_all(self) -> None:
        document = self._document
        document.select(Selection.of(*(i for i, a in document.scene.actors.items() if a.track.at(document.step))))

    def copy(self) -> None:
        self.clipboard = self._copies() or self.clipboard

    def paste(self, at: np.ndarray | None) -> None:
        """Paste around the ground point `at`, or else beside the originals."""
        self._add("Paste", self.clipboard, at)

    def duplicate(self) -> None:
        self._add("Duplicate", self._copies(), None)

    def nudge(self, direction: float) -> None:
        distance = VOXEL if self._document.selection.latents else NUDGE
        self._shift("Nudge", turned([distance, 0.0], direction), 0.0)

    def turn(self, sign: int) -> None:
        self._shift("Turn", np.zeros(2), sign * (np.pi / 2 if self._document.selection.latents else TURN))

    def intend(self, verb: str, **wishes: Any) -> None:
        """Set fields of each selected actor's `Intent`."""
        self._each(verb, lambda actor: replace(actor.intent, **wishes))

    def unpin_all(self) -> None:
        self._document.edit("Unpin all", lambda scene: edits.outdated(edits.unpinned(scene), self._document.step))

    def add_waypoint(self, x: float, y: float) -> None:
        """Append a waypoint, timed so that the selected actor reaches it at about its present speed."""
        step = self._document.step

        def with_waypoint(actor: Actor) -> Intent:
            pose = actor.track.at(step) or actor.first_pose
            last = max([Waypoint(step, pose.x, pose.y), *actor.intent.waypoints], key=lambda point: point.step)
            usual = 1.4 if max(actor.size[:2]) < 1.2 else 8.0
            speed = max(actor.intent.speed or speed_at(actor, step) or usual, usual / 2)
            steps = max(RATE // 2, round(np.hypot(x - last.x, y - last.y) / speed * RATE))
            points = (*actor.intent.waypoints, Waypoint(last.step + steps, x, y))
            return replace(actor.intent, waypoints=points, parked=False, pinned=False)

        self._each("Add a waypoint to", with_waypoint)

    def _each(self, verb: str, intent: Callable[[Actor], Intent]) -> None:
        document = self._document

        def with_intents(scene: Scene) -> Scene:
            for i in document.selection.actors:
                scene = edits.set_intent(scene, i, intent(scene.actors[i]), document.step)
            return scene

        document.edit(f"{verb} {selection_name(document.scene, document.selection)}", with_intents)

    def _copies(self) -> list[Actor]:
        return copy_actors(self._document.scene, self._document.selection.actors, self._document.step)

    def _shift(self, verb: str, shift: np.ndarray, angle: float) -> None:
        selection, step = self._document.selection, self._document.step
        if selection.latents or selection.objects or self._copies():
            self._document.edit(
                f"{verb} {selection_name(self._document.scene, selection)}",
                lambda scene: shifted(scene, selection, step, shift, angle),
                run=(verb, selection, step),
            )

    def _add(self, verb: str, actors: list[Actor], at: np.ndarray | None) -> None:
        if not actors:
            return
        places, yaw = np.array([actor.first_pose[:2] for actor in actors]), actors[0].first_pose.yaw
        behind = np.ptp(turned(places, -yaw)[:, 0]) + 1.5 * max(actor.size[0] for actor in actors)
        shift = turned([-behind, 0.0], yaw) if at is None else at[:2] - places.mean(0)

        def with_copies(scene: Scene) -> Change:
            pasted = paste_actors(scene, actors, (shift[0], shift[1]), self._document.step)
            return Change(pasted, Selection.of(*range(scene.next_id, pasted.next_id)))

        self._document.edit(f"{verb} {counted(len(actors), 'actor')}", with_copies)
