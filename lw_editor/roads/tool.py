"""The Road tool's state, and the edits that the mouse, the keys and the panel ask for."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from PySide6.QtCore import QObject, Signal

from lw_core.roads import building
from lw_core.roads.building.nodes import junction_near
from lw_core.scene.roads.network import Lane
from lw_core.scene.roads.plan import (
    CrossSection,
    DrawnBays,
    DrawnCrossing,
    DrawnRamp,
    DrawnRoad,
    JunctionSetting,
    Place,
    RoadPlan,
    RoadPoint,
)
from lw_core.scene.scene import Scene
from lw_core.voxels import road_edits
from lw_core.voxels.road_edits.edit import RoadEdit
from lw_core.voxels.road_ground import pave_roads
from lw_editor.document import Document
from lw_editor.roads.edit_queue import EditQueue, QueuedEdit
from lw_editor.roads.picking import Fitting, Picked, PickedJunction, PickedLane, PickedRoad, place_of
from lw_editor.wording import sentence

Mode = Literal["draw", "lane", "crossing", "bays", "on", "off", "connect"]
NEW = -1
"""The id of a road that is not in the plan yet."""
SAME_JUNCTION = 15.0
"""A junction that an edit moves by less than this many metres stays picked."""
FITTINGS = {DrawnCrossing: "crossing", DrawnBays: "bays", DrawnRamp: "ramp"}


@dataclass(frozen=True)
class Draft:
    """A road that is being clicked out, or extended."""

    road: DrawnRoad
    kept: int = 0
    """How many of its points are in the plan already."""
    backwards: bool = False
    """New points go before its first."""
    heading: float = 0.0
    """What the first side's direction catches relative to."""

    @property
    def trail(self) -> tuple[RoadPoint, ...]:
        """The points, with the newest last."""
        return self.road.points[:: -1 if self.backwards else 1]

    def along(self, *trail: RoadPoint) -> Draft:
        return replace(self, road=replace(self.road, points=trail[:: -1 if self.backwards else 1]))


class RoadTool(QObject):
    changed = Signal()

    def __init__(self, document: Document, queue: EditQueue, parent: QObject) -> None:
        super().__init__(parent)
        self.document, self.queue = document, queue
        self.mode: Mode = "draw"
        self.picked: Picked | None = None
        self.draft: Draft | None = None
        self.refusal = ""
        """Why the last edit was not made, or what it cost."""
        self._next_section = CrossSection()
        queue.changed.connect(self._follow_scene)
        queue.refused.connect(self.refuse)
        queue.lost.connect(self._tell_of_loss)
        document.changed.connect(self._forget_refusal)
        document.changed.connect(self._follow_scene)
        document.opened.connect(self.put_down)

    @property
    def roads(self) -> dict[int, DrawnRoad]:
        """The plan's, as the edits that are on their way will leave them."""
        roads = {road.id: road for road in self._plan.roads}
        return roads | {edit.road.id: edit.road for edit in self.queue.waiting if edit.road and edit.road.id in roads}

    @property
    def road(self) -> DrawnRoad | None:
        return self.roads.get(self.picked.id) if isinstance(self.picked, PickedRoad) else None

    @property
    def lane(self) -> Lane | None:
        return self.document.scene.roads.lanes.get(self.picked.id) if isinstance(self.picked, PickedLane) else None

    @property
    def junction(self) -> JunctionSetting | None:
        if not isinstance(self.picked, PickedJunction):
            return None
        at, network = self.picked.at, self.document.scene.roads
        own = [each for each in self._plan.junctions if junction_near(network, each.at) == junction_near(network, at)]
        return own[-1] if own else JunctionSetting(at)

    @property
    def fittings(self) -> tuple[Fitting, ...]:
        return *self._plan.crossings, *self._plan.bays, *self._plan.ramps

    @property
    def section(self) -> CrossSection:
        """Of the road being drawn, or the picked one, or else the next."""
        road = self.draft.road if self.draft else self.road
        return road.section if road else self._next_section

    def pick(self, picked: Picked | None) -> None:
        self.mode = "lane" if self.mode == "lane" and isinstance(picked, PickedLane) else "draw"
        self.picked, self.refusal = picked, ""
        self.changed.emit()

    def set_mode(self, mode: Mode) -> None:
        self.mode, self.draft, self.refusal = mode, None, ""
        self.picked = self.picked if mode == "connect" else None
        self.changed.emit()

    def put_down(self) -> None:
        self.set_mode("draw")

    def refuse(self, cause: str) -> None:
        self.refusal = sentence(cause)
        self.changed.emit()

    def back_out(self) -> bool:
        """False if the tool held nothing."""
        held = bool(self.draft or self.picked or self.refusal or self.mode != "draw")
        self.put_down()
        return held

    def set_draft(self, draft: Draft | None) -> None:
        self.draft = draft
        self.pick(None)

    def begin(self, point: RoadPoint, heading: float = 0.0, section: CrossSection | None = None) -> None:
        self.set_draft(Draft(DrawnRoad(NEW, (point,), section or self._next_section), heading=heading))

    def take_back_point(self) -> bool:
        """False if no road is being drawn."""
        if draft := self.draft:
            self.set_draft(draft.along(*draft.trail[:-1]) if len(draft.trail) > max(draft.kept, 1) else None)
        return draft is not None

    def finish(self, *last: RoadPoint) -> None:
        """Build the draft, with `last` added. If it is refused the draft comes back, to be mended."""
        if (draft := self.draft) is None:
            return
        road = draft.along(*draft.trail, *last).road
        self.set_draft(None)
        if len(road.points) <= max(draft.kept, 1):
            return

        def resume() -> None:
            self.draft = self.draft or draft

        def done(before: Scene) -> None:
            places = building.junction_places(self.document.scene.roads)
            old = building.junction_places(before.roads)
            formed = [at for at in places if all(math.dist(at, other) > SAME_JUNCTION for other in old)]
            number = road.id if draft.kept else road_edits.next_road_id(before)
            bend = 1 if draft.backwards else max(len(road.points) - 2, 1)
            self._pick_unless_busy(PickedJunction(formed[-1]) if formed else PickedRoad(number, bend))

        text = f"Extend road {road.id}" if draft.kept else "Draw a road"
        self._edit(QueuedEdit(text, partial(_with_part, part=road), road, done=done, refused=resume))

    def set_road(self, verb: str, road: DrawnRoad) -> None:
        self._edit(QueuedEdit(f"{verb} road {road.id}", partial(_with_part, part=road), road))

    def set_section(self, section: CrossSection) -> None:
        self._next_section = section
        if self.draft:
            self.draft = replace(self.draft, road=replace(self.draft.road, section=section))
        elif self.road:
            self.set_road("Change the cross-section of", replace(self.road, section=section))
        self.changed.emit()

    def set_point(self, verb: str, **changes: Any) -> None:
        """Set fields of the picked `RoadPoint`."""
        if self.road and isinstance(self.picked, PickedRoad):
            points = list(self.road.points)
            points[self.picked.point] = replace(points[self.picked.point], **changes)
            self.set_road(verb, replace(self.road, points=tuple(points)))

    def set_length(self, length: float) -> None:
        """Of the side that leads to the picked point. What lies beyond moves with the point, and keeps its shape."""
        if self.road and isinstance(self.picked, PickedRoad):
            points, row = self.road.points, self.picked.point
            moved, fixed = points[row], points[row - 1 if row else 1]
            growth = length / math.hypot(moved.x - fixed.x, moved.y - fixed.y) - 1
            dx, dy = (moved.x - fixed.x) * growth, (moved.y - fixed.y) * growth
            moving = range(row, len(points)) if row else (0,)
            shifted = (replace(p, x=p.x + dx, y=p.y + dy) if n in moving else p for n, p in enumerate(points))
            self.set_road("Set a length of", replace(self.road, points=tuple(shifted)))

    def delete_point(self, picked: PickedRoad) -> None:
        road = self.roads[picked.id]
        if len(road.points) == 2:
            self.refuse("a road keeps at least two points; Delete removes all of it")
            return
        self.pick(PickedRoad(road.id, max(picked.point - 1, 0)))
        points = road.points[: picked.point] + road.points[picked.point + 1 :]
        self.set_road("Remove a point of", replace(road, points=points))

    def set_junction(self, **changes: Any) -> None:
        if isinstance(self.picked, PickedJunction):
            self._edit(QueuedEdit("Change a junction", partial(road_edits.set_junction, at=self.picked.at, **changes)))

    def add_fitting(self, fitting: Fitting) -> None:
        self.pick(None)
        text = f"Add {'' if isinstance(fitting, DrawnBays) else 'a '}{FITTINGS[type(fitting)]}"
        self._edit(QueuedEdit(text, partial(_with_part, part=fitting), done=self._pick_new_fitting))

    def change_fitting(self, **changes: Any) -> None:
        if isinstance(old := self.picked, Fitting):
            new = replace(old, **changes)

            def changed(scene: Scene) -> Scene:
                return _with_part(_unfitted(scene, old), new)

            self._edit(QueuedEdit(f"Change the {FITTINGS[type(old)]}", changed, done=self._pick_new_fitting))

    def correct_lane(self, verb: str, edit: Callable[..., Scene], *arguments: Any, **changes: Any) -> None:
        """Call one of `road_edits` on the picked lane."""
        if lane := self.lane:
            self._edit(QueuedEdit(f"{verb} lane {lane.id}", lambda scene: edit(scene, lane.id, *arguments, **changes)))

    def delete(self) -> None:
        if self.take_back_point():
            return
        if isinstance(picked := self.picked, PickedRoad):
            self._edit(QueuedEdit(f"Delete road {picked.id}", partial(road_edits.delete_road, road=picked.id)))
        elif isinstance(picked, Fitting):
            self._edit(QueuedEdit(f"Delete the {FITTINGS[type(picked)]}", partial(_unfitted, fitting=picked)))
        elif isinstance(picked, PickedJunction):
            self.refuse("a junction goes when one of its roads is moved away or deleted")
        else:
            self.correct_lane("Delete", road_edits.delete_lane)

    def pave(self) -> None:
        self._edit(QueuedEdit("Pave the roads", pave_roads))

    @property
    def _plan(self) -> RoadPlan:
        return self.document.scene.roads.plan

    def _edit(self, edit: QueuedEdit) -> None:
        self.refusal = ""
        self.document.show_offer(None)
        self.queue.add(edit)

    def _tell_of_loss(self, loss: str) -> None:
        self.refuse(f"{loss}. Undo brings it back")

    def _forget_refusal(self) -> None:
        self.refusal = ""

    def _pick_new_fitting(self, before: Scene) -> None:
        plan = before.roads.plan
        if added := set(self.fittings) - {*plan.crossings, *plan.bays, *plan.ramps}:
            self._pick_unless_busy(added.pop())

    def _pick_unless_busy(self, picked: Picked) -> None:
        if not self.draft and self.picked is None and self.mode == "draw":
            self.pick(picked)

    def _follow_scene(self) -> None:
        """Let go of whatever an edit or an undo has taken away."""
        picked, draft = self.picked, self.draft
        if isinstance(picked, PickedRoad):
            self.picked = PickedRoad(picked.id, min(picked.point, len(self.road.points) - 1)) if self.road else None
        elif isinstance(picked, PickedJunction):
            self.picked = _same_junction(picked.at, building.junction_places(self.document.scene.roads))
        elif not self.lane and picked not in self.fittings:
            self.picked, self.mode = None, "draw" if self.mode == "connect" else self.mode
        if (
            draft
            and draft.kept
            and draft.along(*draft.trail[: draft.kept]).road.points != self._points_of(draft.road.id)
        ):
            self.draft = None
        self.changed.emit()

    def _points_of(self, road: int) -> tuple[RoadPoint, ...]:
        return self.roads[road].points if road in self.roads else ()


def _same_junction(at: Place, places: list[Place]) -> PickedJunction | None:
    near = min(places, key=partial(math.dist, at), default=None)
    return PickedJunction(near) if near and math.dist(near, at) < SAME_JUNCTION else None


def edit_of(part: DrawnRoad | Fitting) -> tuple[RoadEdit[...], tuple[Any, ...]]:
    """The edit that puts a part into the plan, and its arguments after the scene."""
    if isinstance(part, DrawnRoad) and part.id == NEW:
        return road_edits.add_road, (part.points, part.section)
    if isinstance(part, DrawnRoad):
        return road_edits.set_road, (part.id, part.points, part.section)
    if isinstance(part, DrawnCrossing):
        return road_edits.add_crossing, (part.at, part.width)
    if isinstance(part, DrawnBays):
        return road_edits.add_bays, (part.road, part.start, part.end, part.angle)
    return road_edits.add_ramp, (part.road, part.at, part.kind, part.length)


def _with_part(scene: Scene, part: DrawnRoad | Fitting) -> Scene:
    edit, arguments = edit_of(part)
    return edit(scene, *arguments)


def _unfitted(scene: Scene, fitting: Fitting) -> Scene:
    """Found by its place, as an edit that was on its way may have changed its numbers."""

    def other(each: Fitting) -> bool:
        return type(each) is not type(fitting) or place_of(each) != place_of(fitting)

    plan = scene.roads.plan
    rest: dict[str, Any] = {name: tuple(filter(other, getattr(plan, name))) for name in ("crossings", "bays", "ramps")}
    return road_edits.set_plan(scene, replace(plan, **rest))
