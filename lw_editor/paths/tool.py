"""What the Path and Meeting tools hold, and their edits."""

import math
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress
from lw_core.roads.path_lines import on_route
from lw_core.roads.placing import bay_at
from lw_core.scenarios.parameters import KMH
from lw_core.scene.actor import Actor
from lw_core.scene.classes import MOTOR_VEHICLES, MOVERS, Label
from lw_core.scene.edits import set_controller
from lw_core.scene.scene import Scene
from lw_core.scene.story_edits import set_start_speed
from lw_core.scene.storyboard.actions import SpeedAction
from lw_core.scene.storyboard.paths import Meeting, Path, PathPoint
from lw_core.scene.track import turned
from lw_core.simulation.paths import edits
from lw_core.simulation.paths.taking_over import path_from_track
from lw_core.simulation.paths.ways import way_of
from lw_editor.document import Document, Selection
from lw_editor.editing import selection_name
from lw_editor.wording import actor_name
from lw_editor.worker import Worker

BACKING_UP = 15.0
"""A click within this many metres behind a motor vehicle is reached in reverse."""
CREEPING = 10 / KMH


def start_speed(scene: Scene, actor: Actor) -> float | None:
    """The one that the user has stated, if any."""
    if actor.intent.speed is not None:
        return actor.intent.speed
    if path := scene.storyboard.path(actor.id):
        return path.speed
    first = (each.action for each in scene.storyboard.init if each.actor == actor.id and actor.controller == "script")
    return next((each.value for each in first if isinstance(each, SpeedAction) and each.entity is None), None)


def with_start_speed(scene: Scene, actor_id: int, speed: float | None) -> Scene:
    """An actor with no path keeps its lane at that speed."""
    if path := scene.storyboard.path(actor_id):
        return edits.with_path(scene, replace(path, speed=speed))
    return scene if speed is None else set_start_speed(set_controller(scene, actor_id, "script"), actor_id, speed)


def path_or_new(scene: Scene, actor: Actor) -> Path:
    """One that has been driving keeps its first speed on a new path, or pulls away if it had next to none."""
    speed, path = start_speed(scene, actor), scene.storyboard.path(actor.id)
    if path is None and speed is None and actor.label in MOTOR_VEHICLES and not actor.stands:
        own = round((actor.track.speed_after(actor.track.start) or 0.0) * KMH) / KMH
        return Path(actor.id, (), speed=own) if own > CREEPING else Path(actor.id, (), wait=0.0)
    path = path or Path(actor.id, ())
    return replace(path, speed=-speed if speed and speed < 0 else speed)


def aimed(scene: Scene, path: Path, row: int, x: float, y: float, *, snap: bool, like: PathPoint | None) -> PathPoint:
    """The point that a place on the ground means in that row of a path. One that is dragged is `like` its old self."""
    actor = scene.actors[path.actor]
    start: Any = (actor.first_pose.x, actor.first_pose.y, actor.first_pose.yaw)
    if row:
        way = way_of(scene, path)
        start = tuple(way.at(way.marks[row - 1]).tolist())
    ahead, aside = turned([x - start[0], y - start[1]], -start[2]).tolist()
    backs = actor.label in MOTOR_VEHICLES and ahead < -abs(aside) / 3 and math.hypot(ahead, aside) < BACKING_UP
    point = replace(like or PathPoint(x, y, reverse=backs), x=round(x, 2), y=round(y, 2), yaw=None, free=True)
    if not snap or actor.label == Label.PEDESTRIAN:
        return point
    if bay := bay_at(scene.roads, x, y):
        return replace(point, x=bay[0], y=bay[1], yaw=bay[2] + math.pi * point.reverse)
    if not (like and like.free and like.yaw is None) and (middle := on_route(scene.roads, actor.label, start, x, y)):
        return replace(point, x=round(middle[0], 2), y=round(middle[1], 2), free=False)
    return point


def with_point(scene: Scene, path: Path, row: int, point: PathPoint | None, *, replaces: bool) -> Scene:
    """Put a point in, replace one, or with None remove one. Without its last point the actor is handed back."""
    points = (*path.points[:row], *filter(None, [point]), *path.points[row + replaces :])
    return edits.with_path(scene, replace(path, points=points)) if points else edits.remove_path(scene, path.actor)


class PathTool(QObject):
    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.document = document
        self.pair: list[int] = []
        """The actors that have been clicked for a new meeting."""
        self._point: tuple[int, int] | None = None
        self._meeting = ""
        self._worker = Worker(self)
        self._worker.failed.connect(lambda _, cause: document.refused.emit(cause))
        document.opened.connect(self.put_down)
        document.shown_changed.connect(self.changed)

    @property
    def movers(self) -> list[Actor]:
        actors = (self.document.shown.actors.get(i) for i in sorted(self.document.selection.actors))
        return [actor for actor in actors if actor and actor.label in MOVERS]

    @property
    def actor(self) -> Actor | None:
        return actor if (actor := self.document.actor) and actor.label in MOVERS else None

    @property
    def path(self) -> Path | None:
        return self.document.shown.storyboard.path(actor.id) if (actor := self.actor) else None

    @property
    def row(self) -> int | None:
        """Of the picked point."""
        path, picked = self.path, self._point
        return picked[1] if path and picked and picked[0] == path.actor and picked[1] < len(path.points) else None

    @property
    def meeting(self) -> Meeting | None:
        return next((each for each in self.document.shown.storyboard.meetings if each.name == self._meeting), None)

    def pick_point(self, row: int | None) -> None:
        self._point = None if row is None or self.actor is None else (self.actor.id, row)
        self.changed.emit()

    def pick_meeting(self, name: str) -> None:
        self._meeting, self.pair = name, []
        self.changed.emit()

    def put_down(self) -> None:
        self._point = None
        self.pick_meeting("")

    def back_out(self) -> bool:
        """False if nothing was held."""
        held = bool(self.pair or self.meeting or self.row is not None)
        self.put_down()
        return held

    def longer_path(self, x: float, y: float, *, snap: bool) -> Path | None:
        """The selected actor's, as a click there would leave it."""
        if (actor := self.actor) is None:
            return None
        path = path_or_new(scene := self.document.scene, actor)
        return replace(path, points=(*path.points, aimed(scene, path, len(path.points), x, y, snap=snap, like=None)))

    def add_point(self, x: float, y: float, *, snap: bool) -> None:
        if (actor := self.actor) and (path := self.longer_path(x, y, snap=snap)):
            text = f"Add a point to the path of {actor_name(actor)}"
            self.document.edit(text, lambda scene: edits.with_path(scene, path))
            self.pick_point(len(path.points) - 1)

    def remove_point(self, row: int) -> None:
        if (actor := self.actor) and (path := self.path):
            text = f"Remove a point from the path of {actor_name(actor)}"
            self.document.edit(text, lambda scene: with_point(scene, path, row, None, replaces=True))
            self.pick_point(max(row - 1, 0))

    def changed_point(self, scene: Scene, **changes: Any) -> Scene:
        path, row = self._path_in(scene), self.row or 0
        return with_point(scene, path, row, replace(path.points[row], **changes), replaces=True)

    def changed_path(self, scene: Scene, **changes: Any) -> Scene:
        return edits.with_path(scene, replace(self._path_in(scene), **changes))

    def changed_meeting(self, scene: Scene, **changes: Any) -> Scene:
        return edits.change_meeting(scene, self._meeting, **changes)

    def with_speed(self, scene: Scene, speed: float | None) -> Scene:
        paths = {actor.id: scene.storyboard.path(actor.id) for actor in self.movers}
        for actor_id in (each for each, path in paths.items() if path is None):
            scene = with_start_speed(scene, actor_id, speed)
        return edits.with_path(scene, *(replace(path, speed=speed) for path in paths.values() if path))

    def take_over(self) -> None:
        """Of several, those that do not move are left. It is dropped if another edit comes first."""
        scene, text = self.document.scene, f"Take over the path of {self._names}"
        wanted = [actor.id for actor in self.movers if not scene.storyboard.path(actor.id)]

        def work(progress: Progress) -> Scene:
            paths, faults = [], []
            for done, actor_id in enumerate(wanted):
                progress(done / len(wanted), "the tracks")
                try:
                    paths.append(path_from_track(scene, actor_id))
                except LatentWorldError as fault:
                    faults.append(fault)
            if faults and not paths:
                raise faults[0]
            return edits.with_path(scene, *paths)

        def arrive(taken: Scene) -> None:
            if self.document.scene is scene:
                self.document.edit(text, lambda _: taken)

        self._worker.submit(text, work, arrive)

    def hand_back(self) -> None:
        def freed(scene: Scene) -> Scene:
            on_paths = [actor.id for actor in self.movers if scene.storyboard.path(actor.id)]
            for actor in (each for each in self.movers if each.id not in on_paths):
                scene = set_controller(scene, actor.id, "diffusion")
            return edits.remove_path(scene, *on_paths)

        self.document.edit(f"Hand {self._names} back to diffusion", freed)

    def choose(self, actor_id: int) -> None:
        """One of the two that are to meet. A second click lets it go, and a third actor replaces the second."""
        self._meeting = ""
        self.pair = (
            [each for each in self.pair if each != actor_id] if actor_id in self.pair else [*self.pair[:1], actor_id]
        )
        self.document.select(Selection.of(*self.pair))
        self.changed.emit()

    def meet_at(self, x: float, y: float) -> None:
        (first, second), actors = self.pair, self.document.scene.actors
        before = self.document.scene.storyboard.meetings
        text = f"Let {actor_name(actors[first])} meet {actor_name(actors[second])}"
        self.document.edit(text, lambda scene: edits.add_meeting(scene, first, second, (round(x, 2), round(y, 2))))
        if len(meetings := self.document.scene.storyboard.meetings) > len(before):
            self.pick_meeting(meetings[-1].name)

    def move_start(self) -> None:
        self.document.edit("Move the start for a meeting", lambda scene: edits.start_for_meeting(scene, self._meeting))

    def delete(self) -> bool:
        """The picked meeting or point. False if there is none."""
        if meeting := self.meeting:
            self.document.edit("Remove a meeting", lambda scene: edits.remove_meeting(scene, meeting.name))
        elif (row := self.row) is not None:
            self.remove_point(row)
        else:
            return False
        return True

    @property
    def _names(self) -> str:
        return selection_name(self.document.scene, self.document.selection)

    def _path_in(self, scene: Scene) -> Path:
        if (actor := self.actor) is None or self.path is None:
            raise LatentWorldError("select an actor that has a path")
        return path_or_new(scene, actor)
