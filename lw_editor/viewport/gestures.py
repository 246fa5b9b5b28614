"""What the mouse does in the viewport."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

import lw_core
from lw_core.errors import LatentWorldError
from lw_core.scene import edits
from lw_core.scene.background_edits import insert_latent
from lw_core.scene.classes import ACTORS, VEHICLES, Label, actor_class
from lw_core.scene.objects import OBJECT_SIZES, Kind
from lw_core.scene.track import turned, wrap
from lw_editor.document import Change, Selection
from lw_editor.editing import selection_name, shifted
from lw_editor.viewport.canvas import Canvas
from lw_editor.viewport.handles import SIDES, Handle
from lw_editor.viewport.pointer import Gesture, Pointer
from lw_editor.wording import class_name, kind_name

DRAG_PIXELS = 4
SNAP_ANGLE = np.radians(8)
LEAST_REGION = 1.0
ROAD_REACH = 40.0
"""An object that is inserted within this many metres of a lane faces it."""


Edit = Callable[[Pointer], Change | None]


def left_button(view: Canvas, press: Pointer) -> Gesture:
    document, (handle, under) = view.document, view.under(press.pixel)
    if document.offer:
        if handle:
            document.look_at(handle.index)
        return
    if view.tool == "region":
        yield from _mark_region(view, press)
    elif handle and handle.kind == "ring":
        yield from _drag_selection(view, press, "Turn", _turn(view, press, handle.point))
    elif handle and handle.kind == "side":
        yield from _drag_selection(view, press, "Resize", _resize(view, press, handle))
    elif handle:
        yield from _drag_selection(view, press, f"Move the {handle.kind} of", _route(view, handle))
    elif under:
        before = document.selection
        if before | under != before:
            document.select(before | under if press.shift else under)
        if view.tool == "rotate":
            verb, edit = "Turn", _turn(view, press, view.frame.underside(*under.actors))
        else:
            verb, edit = "Move", _move(view, press, under)
        if not (yield from _drag_selection(view, press, verb, edit)):
            if len(under.objects) > 1 and before == under and not press.shift:
                # A second click on a whole fence singles out the piece.
                under = Selection(objects=under.objects & {view.frame.object_at(press.pixel)})
            document.select(before ^ under if press.shift else under)
    elif gesture := view.grab_line(press):
        yield from gesture
    else:
        yield from select_box(view, press)


def navigate(view: Canvas, press: Pointer, *, pan: bool, click: Callable[[Pointer], None] | None = None) -> Gesture:
    pointer = yield from leave(press)
    if not pointer.down and click:
        click(press)
    last = press
    while pointer.down:
        camera, moved = view.frame.camera, pointer.pixel - last.pixel
        view.aim(camera.panned(moved) if pan else camera.orbited(moved))
        last, pointer = pointer, (yield)


def place(view: Canvas, thing: Label | Kind | str) -> Gesture:
    """Carry something new under the pointer, and put it down when the button is released over the viewport."""
    document, scene, step, frame = view.document, view.document.scene, view.document.step, view.frame
    label = actor_class(thing) if isinstance(thing, str) else thing

    def edit(pointer: Pointer) -> Change | None:
        inside = ((pointer.pixel >= 0) & (pointer.pixel < frame.camera.size)).all()
        if not inside or (point := frame.ground_at(pointer.pixel)) is None:
            return None
        x, y = point[:2].tolist()
        if isinstance(label, Kind):
            inserted, number = lw_core.insert_object(scene, label, x, y, _facing_road(view, x, y), step=step)
            return Change(inserted, Selection(objects=frozenset({number})))
        if label not in ACTORS:
            inserted, keys = insert_latent(scene, label, x, y, step)
            return Change(inserted, Selection(latents=keys))
        if label in VEHICLES:
            x, y, yaw = _snapped(view, pointer, label, x, y, view.rig.ego.yaw)
        else:
            lane = _lane(view, pointer, x, y)
            yaw = view.rig.ego.yaw if lane is None else lane
        return Change(
            edits.insert(scene, thing if isinstance(thing, str) else label, x, y, yaw, step=step),
            Selection.of(scene.next_id),
        )

    while (pointer := (yield)).down:
        document.show_preview(_tried(edit, pointer) if isinstance(label, Kind) else edit(pointer))
    if change := edit(pointer):
        name = thing if isinstance(thing, str) else kind_name(label) if isinstance(label, Kind) else class_name(label)
        document.edit(f"Insert {name.lower()}", lambda _: change)


def _tried(edit: Edit, pointer: Pointer) -> Change | None:
    """None where an object cannot stand, so that a building can be carried across a road."""
    try:
        return edit(pointer)
    except LatentWorldError:
        return None


def _facing_road(view: Canvas, x: float, y: float) -> float:
    """The yaw that has the nearest lane on its right."""
    place = lw_core.locate(view.document.scene.roads, (x, y), reach=ROAD_REACH)
    return float(place.heading + np.pi * (place.t < 0)) if view.snap and place.lane >= 0 else view.rig.ego.yaw


def leave(press: Pointer) -> Generator[None, Pointer, Pointer]:
    """Wait until a press has become a drag, or has been released as a click."""
    while (pointer := (yield)).down and np.linalg.norm(pointer.pixel - press.pixel) < DRAG_PIXELS:
        pass
    return pointer


def _drag_selection(view: Canvas, press: Pointer, verb: str, edit: Edit) -> Generator[None, Pointer, bool]:
    return drag(view, press, f"{verb} {selection_name(view.document.scene, view.document.selection)}", edit)


def drag(view: Canvas, press: Pointer, text: str, edit: Edit) -> Generator[None, Pointer, bool]:
    """Preview `edit` while the pointer moves, and make it one undo step on release. False if it was only a click."""
    document, last = view.document, None
    pointer = yield from leave(press)
    if not pointer.down:
        return False
    while pointer.down:
        if change := _tried(edit, pointer) if document.selection.objects else edit(pointer):
            view.rehearsal.preview(last := change)
        pointer = yield
    if document.selection.objects and last is None:
        edit(pointer)  # raises the reason why it could not be done
    # The last preview is what the user saw, whatever happened to the Shift key since.
    if last:
        result = view.rehearsal.played(last)
        document.edit(text, lambda _: result)
    return True


def _lane(view: Canvas, pointer: Pointer, x: float, y: float) -> float | None:
    from lw_core.roads.queries import lane_direction  # loads numba, which start-up does not wait for

    return lane_direction(view.document.scene, x, y) if view.snap and not pointer.shift else None


def _snapped(
    view: Canvas, pointer: Pointer, label: Label, x: float, y: float, yaw: float
) -> tuple[float, float, float]:
    from lw_core.roads.placing import snapped

    return snapped(view.document.scene.roads, label, x, y, yaw) if view.snap and not pointer.shift else (x, y, yaw)


def _move(view: Canvas, press: Pointer, grabbed: Selection) -> Edit:
    document, frame = view.document, view.frame
    scene, selection, step, actor = document.scene, document.selection, document.step, document.actor
    if grabbed.actors:
        level = frame.poses[next(iter(grabbed.actors))].z
    elif grabbed.objects:
        held = scene.background.objects.named(grabbed.objects)
        # A tall building's middle may be above the eye.
        level = float(min(frame.object_boxes(held)[0, 2, 3], (held.position[0, 2] + frame.camera.eye[2]) / 2))
    else:
        level = float(frame.latents.position[frame.latent_row(press.pixel), 2])
    start = frame.camera.on_level(press.pixel, level)

    def edit(pointer: Pointer) -> Change | None:
        if start is None or (point := frame.camera.on_level(pointer.pixel, level)) is None:
            return None
        shift, angle = (point - start)[:2], 0.0
        if actor and actor.label in VEHICLES:
            pose = frame.poses[actor.id]
            x, y, yaw = _snapped(view, pointer, actor.label, pose.x + shift[0], pose.y + shift[1], pose.yaw)
            shift, angle = np.array([x - pose.x, y - pose.y]), yaw - pose.yaw
        return shifted(scene, selection, step, shift, angle)

    return edit


def _turn(view: Canvas, press: Pointer, centre: np.ndarray) -> Edit:
    document, frame = view.document, view.frame
    scene, selection, step, actor = document.scene, document.selection, document.step, document.actor

    def bearing(pointer: Pointer) -> float | None:
        point = frame.camera.on_level(pointer.pixel, centre[2])
        return None if point is None else float(np.arctan2(point[1] - centre[1], point[0] - centre[0]))

    def edit(pointer: Pointer) -> Change | None:
        start, now = bearing(press), bearing(pointer)
        if start is None or now is None:
            return None
        angle = now - start
        if actor and (lane := _lane(view, pointer, centre[0], centre[1])) is not None:
            # Along the lane, against it and square across it all catch.
            off = float(wrap(4 * (frame.poses[actor.id].yaw + angle - lane))) / 4
            angle -= off if abs(off) < SNAP_ANGLE else 0.0
        return shifted(scene, selection, step, np.zeros(2), angle)

    return edit


def _resize(view: Canvas, press: Pointer, handle: Handle) -> Edit:
    document, frame, axis = view.document, view.frame, handle.index // 2
    scene, actor, step = document.scene, document.actor, document.step
    one = scene.background.objects.named(document.selection.objects)
    if actor:
        outward, before = frame.poses[actor.id].matrix()[:3, :3] @ SIDES[handle.index], np.array(actor.size)
    else:
        outward = np.append(turned(SIDES[handle.index, :2], one.yaw[0]), SIDES[handle.index, 2])
        # The top handle is at the top of what is drawn, and is pulled from there.
        before = np.append(one.size[0, :2], frame.object_boxes(one)[0, 2, 2] if axis == 2 else one.size[0, 2])
    metre = 10 * (frame.camera.project(handle.point + outward / 10) - frame.camera.project(handle.point))

    def edit(pointer: Pointer) -> Change | None:
        if not metre @ metre > 1:
            return None
        size, pulled = before.copy(), (pointer.pixel - press.pixel) @ metre / (metre @ metre)
        # Length and width grow about the centre, and height from the ground.
        size[axis] = round(size[axis] + pulled * (1 if axis == 2 else 2), 2)
        size[axis] = np.clip(size[axis], *(edits.SIZE_RANGE if actor else OBJECT_SIZES))
        if actor:
            return Change(edits.resize(scene, actor.id, (size[0], size[1], size[2])))
        return Change(lw_core.resize_object(scene, one.id[0], size, step))

    return edit


def _route(view: Canvas, handle: Handle) -> Edit:
    scene = view.document.scene
    actor, step, frame = view.document.actor, view.document.step, view.frame
    assert actor

    def edit(pointer: Pointer) -> Change | None:
        if (point := frame.ground_at(pointer.pixel)) is None:
            return None
        (x, y), intent = point[:2].tolist(), replace(actor.intent, parked=False, pinned=False)
        if handle.kind == "goal":
            intent = replace(intent, goal=(x, y))
        else:
            points = [replace(p, x=x, y=y) if i == handle.index else p for i, p in enumerate(intent.waypoints)]
            intent = replace(intent, waypoints=tuple(points))
        return Change(edits.set_intent(scene, actor.id, intent, step))

    return edit


def select_box(view: Canvas, press: Pointer) -> Gesture:
    kept = view.document.selection if press.shift else Selection()
    pointer = yield from leave(press)
    if pointer.down:
        while pointer.down:
            view.show_band((press.pixel, pointer.pixel))
            pointer = yield
        kept |= view.frame.within(press.pixel, pointer.pixel, background=view.tool == "background")
    view.document.select(kept)


def _mark_region(view: Canvas, press: Pointer) -> Gesture:
    document, start = view.document, view.frame.ground_at(press.pixel)
    document.mark_region(None)
    try:
        while (pointer := (yield)).down:
            if start is not None and (point := view.frame.camera.on_level(pointer.pixel, start[2])) is not None:
                (x0, y0), (x1, y1) = np.sort([start[:2], point[:2]], axis=0).tolist()
                document.mark_region(((x0, y0), (x1, y1)) if min(x1 - x0, y1 - y0) >= LEAST_REGION else None)
    except GeneratorExit:
        document.mark_region(None)
        raise
