"""What is painted over the 3D view: paths, boxes, names, warnings, handles and the scale."""

from itertools import compress

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lw_core.look.style import ORIGIN_COLOURS
from lw_core.scene.actor import Actor
from lw_core.scene.background_edits import find_latents, latent_voxels
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import RATE, VOXEL, voxel_centre
from lw_editor.placement import warnings_of
from lw_editor.theme import ALTERNATIVE_COLOURS, FAULT, STALE, icon
from lw_editor.viewport.canvas import Canvas
from lw_editor.viewport.frame import BOX_CORNERS, BOX_EDGES
from lw_editor.viewport.handles import Handle
from lw_editor.viewport.sketch import INK, SELECTED, Sketch, around, faded, polygon
from lw_editor.wording import actor_name, actor_state, class_name, kind_name

PATH_STEPS, PATH_STRIDE = 6 * RATE, 4
MOST_CHECKED = 12
"""Placement is checked for this many selected and edited actors, so that checking never slows a drag."""
_ARROW = np.array([[[0.12, 0.36, 0.5], [0.42, 0, 0.5]], [[0.12, -0.36, 0.5], [0.42, 0, 0.5]]])
_FOOTPRINT = [0, 2, 6, 4]


class Overlay(QWidget):
    def __init__(self, view: Canvas) -> None:
        super().__init__(view)
        self._view = view
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._view.frame.scene.background.tiles:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                sketch = _Sketch(painter, self._view)
                sketch.paint()
                if not self._view.document.offer:
                    self._view.paint_paths(sketch)
                if tool := self._view.own_tool:
                    tool.paint(painter)


def warnings_shown(view: Canvas) -> dict[int, str]:
    frame, chosen = view.frame, view.document.selection.actors
    if view.playback.playing:
        return {}
    ids = [i for i in frame.poses if i in chosen] + [i for i in frame.poses if frame.scene.actors[i].stale]
    return warnings_of(frame.scene, ids[:MOST_CHECKED], round(frame.time))


class _Sketch(Sketch):
    def __init__(self, painter: QPainter, view: Canvas) -> None:
        super().__init__(painter, view.frame)
        self.view, self.document = view, view.document
        self.layers, self.handles = self.frame.look.layers, view.handles

    def paint(self) -> None:
        warnings = warnings_shown(self.view)
        self.region()
        self.paths()
        self.route()
        self.boxes(warnings)
        self.latents()
        self.objects()
        self.names(warnings)
        for handle in self.handles:
            self.handle(handle)
        if band := self.view.band:
            self.pen(SELECTED, fill=faded(SELECTED, 35))
            self.painter.drawRect(QRectF(QPointF(*band[0]), QPointF(*band[1])).normalized())
        self.scale()
        self.origin_key()

    def paths(self) -> None:
        frame, offer, selected = self.frame, self.document.offer, self.document.selection.actors
        for i in frame.poses:
            if offer and offer.actor == i:
                for index, scene in enumerate(offer.scenes):
                    self.pen(ALTERNATIVE_COLOURS[index], 3.5 if index == offer.index else 1.5)
                    self.line(self.ways_ahead([scene.actors[i]], scene.steps)[0])
        actors = [frame.scene.actors[i] for i in frame.poses if not (offer and offer.actor == i)]
        if "paths" in self.layers:
            self.some_paths([actor for actor in actors if actor.id not in selected], chosen=False)
        self.some_paths([actor for actor in actors if actor.id in selected], chosen=True)

    def some_paths(self, actors: list[Actor], *, chosen: bool) -> None:
        if not actors:
            return
        scene, ways = self.frame.scene, self.ways_ahead(actors, PATH_STEPS * (4 if chosen else 1))
        low, high = np.fmin.reduce(ways, 1), np.fmax.reduce(ways, 1)
        for row in np.flatnonzero(((high > 0) & (low < self.frame.camera.size)).all(1)).tolist():
            actor = actors[row]
            is_played = actor.controller == "script" and scene.storyboard.outcome is not None
            old = scene.stale_from is not None and not actor.intent.pinned and not is_played
            colour = SELECTED if chosen else self.colour(actor).lighter(130)
            self.pen(colour, 2 if chosen or actor.intent.pinned else 1, dashed=old)
            self.line(ways[row])

    def ways_ahead(self, actors: list[Actor], steps: int) -> np.ndarray:
        """Pixels (N, K, 2) on the ground, from where each is clear of its box. NaN for one that never is."""
        now, sizes = int(self.frame.time), np.array([actor.size for actor in actors])
        points = np.array([actor.track.during(now, now + steps + 1)[:, :3] for actor in actors])
        clear = np.linalg.norm(points - points[:, :1], axis=2) > sizes[:, :1] / 2
        last = steps - np.isfinite(points[:, ::-1, 0]).argmax(1)
        rows = np.minimum(clear.argmax(1)[:, None] + np.arange(0, steps + PATH_STRIDE, PATH_STRIDE), last[:, None])
        points = np.take_along_axis(points, rows[..., None], 1) - sizes[:, None] * (0, 0, 0.5)
        return np.where(clear.any(1)[:, None, None], self.project(points), np.nan)

    def route(self) -> None:
        """A line from the selected actor through what is asked of it."""
        actor = self.document.actor
        kinds = ("ring", "waypoint", "goal") if actor and actor.intent.goal else ("ring", "waypoint")
        if points := [handle.point for handle in self.handles if handle.kind in kinds]:
            self.pen("white", dashed=True)
            self.line(self.project(np.array(points)))

    def boxes(self, warnings: dict[int, str]) -> None:
        frame, selection, hovered = self.frame, self.document.selection, self.view.hovered[1]
        corners, arrows = frame.box_pixels(BOX_CORNERS), frame.box_pixels(_ARROW.reshape(-1, 3))
        for i, pixels, arrow in compress(zip(frame.poses, corners, arrows, strict=True), self.on_screen(corners)):
            actor = frame.scene.actors[i]
            if i in warnings:
                self.pen(FAULT, 2, fill=faded(FAULT, 90))
                self.painter.drawPolygon(polygon(pixels[_FOOTPRINT]))
            elif i in selection.actors or i in hovered.actors:
                self.pen(SELECTED if i in selection.actors else "white", 1.6)
            elif actor.stale:
                self.pen(STALE, dashed=True)
            elif "boxes" in self.layers:
                self.pen(faded(self.colour(actor).lighter(135), 150))
            else:
                continue
            self.segments(pixels[BOX_EDGES])
            self.pen(faded("white", 220))
            self.segments(arrow.reshape(2, 2, 2))

    def latents(self) -> None:
        frame, background = self.frame, self.frame.scene.background
        if "latents" in self.layers:
            for i, centre in zip(frame.poses, self.project(frame.boxes[:, :3, 3]), strict=True):
                self.dot(centre, 5, self.colour(frame.scene.actors[i]), "white", square=frame.scene.actors[i].recorded)
        for keys, colour in ((self.view.hovered[1].latents, "white"), (self.document.selection.latents, SELECTED)):
            for centre in self.project(find_latents(background, keys).position):
                self.dot(centre, 5, None, colour)
            if len(keys) == 1 and len(voxels := latent_voxels(background, keys)[:, :3]):
                low, high = voxel_centre(voxels.min(0)), voxel_centre(voxels.max(0))
                self.pen(colour)
                self.segments(self.project((low + high) / 2 + BOX_CORNERS * (high - low + VOXEL))[BOX_EDGES])
        for key in self.view.hovered[1].latents:
            latent = find_latents(background, {key})
            for centre, origin in zip(self.project(latent.position), latent.origin, strict=True):
                self.tag(centre - (0, 8), f"{class_name(key.label)} · {Origin(origin).name.lower()}")

    def objects(self) -> None:
        hovered = self.view.hovered[1].objects
        for ids, colour in ((hovered, "white"), (self.document.selection.objects, SELECTED)):
            objects = self.frame.scene.background.objects.named(ids)
            for box in (boxes := self.frame.object_boxes(objects)):
                self.pen(colour, 1.6)
                self.segments(self.project(BOX_CORNERS @ box[:3, :3].T + box[:3, 3])[BOX_EDGES])
            if ids is hovered and len(objects):
                nearest = np.linalg.norm(objects.position - self.frame.camera.target, axis=1).argmin()
                self.tag(self.project(boxes[nearest, :3, 3]) - (0, 8), kind_name(objects.kind[0]))

    def handle(self, handle: Handle) -> None:
        hot, pixel, actor = handle.name == self.view.hovered[0], self.project(handle.point), self.document.actor
        colour = "white" if hot else SELECTED
        if handle.outline is not None:
            outline = self.project(handle.outline)
            self.pen(colour, 3 if hot else 2)
            self.line(outline)
            self.dot(outline[0], 4, colour, INK)
        elif np.isnan(pixel[0]):
            return
        elif handle.kind == "side":
            self.dot(pixel, 5, colour, INK, square=True)
        elif handle.kind == "future":
            self.dot(pixel, 10, "white" if hot else ALTERNATIVE_COLOURS[handle.index], INK)
            self.painter.drawText(around(pixel, 10), Qt.AlignmentFlag.AlignCenter, str(handle.index + 1))
        elif actor and handle.kind == "waypoint":
            self.dot(pixel, 6, colour, INK)
            self.tag(pixel - (0, 8), f"{actor.intent.waypoints[handle.index].step / RATE:.1f} s")
        elif actor:
            is_set = actor.intent.goal is not None
            self.dot(pixel, 10, colour if is_set else faded(INK, 190), INK if is_set else colour)
            icon("flag-variant", INK if is_set else colour).paint(self.painter, around(pixel, 7).toRect())
            if hot:
                self.tag(pixel - (0, 12), "Goal" if is_set else "Drag to set a goal")

    def names(self, warnings: dict[int, str]) -> None:
        frame, hovered, only = self.frame, self.view.hovered[1].actors, self.document.actor
        only = None if self.document.offer else only
        for i, pixels in zip(frame.poses, frame.box_pixels(BOX_CORNERS), strict=True):
            actor, told = frame.scene.actors[i], i in hovered or (only is not None and only.id == i)
            if (told or i in warnings or "labels" in self.layers) and self.on_screen(pixels):
                note = warnings.get(i) or (actor_state(actor) if told else None)
                foot = np.array([pixels[:, 0].mean(), pixels[:, 1].min() - 4])
                if only is not None and only.id == i:
                    foot[1] = self.clear_of_handles(pixels)
                text = actor_name(actor) + (f" · {note}" if note else "")
                self.tag(foot, text, FAULT if i in warnings else None, may_yield=not told)

    def clear_of_handles(self, box: np.ndarray) -> float:
        """The row for the foot of the selected actor's name: outside its ring, on the side away from the knob."""
        outlines = [self.project(handle.outline) for handle in self.handles if handle.outline is not None]
        rows = np.concatenate([*outlines, box])[:, 1]
        if outlines and rows[0] < box[:, 1].mean():
            return float(np.nanmax(rows)) + self.painter.fontMetrics().height() + 10
        return float(np.nanmin(rows)) - 8

    def region(self) -> None:
        if region := self.document.region:
            (x0, y0), (x1, y1) = region
            z = self.frame.scene.background.ground_height((x0 + x1) / 2, (y0 + y1) / 2) or 0.0
            corners = np.array([[x0, y0, z], [x1, y0, z], [x1, y1, z], [x0, y1, z]])
            self.pen(SELECTED, 2, fill=faded(SELECTED, 45))
            self.painter.drawPolygon(polygon(self.project(corners)))
            self.tag(self.project(corners.mean(0)), f"{x1 - x0:.0f} × {y1 - y0:.0f} m")

    def scale(self) -> None:
        """A bar that holds for the middle of the view, and the world's axes."""
        camera, ink = self.frame.camera, self.frame.look.theme.text
        per_metre, bottom = camera.scale(camera.target), camera.size[1] - 12
        metres = max(m * 10.0**e for e in range(-1, 4) for m in (1, 2, 5) if m * 10.0**e * per_metre <= 110 or e < 0)
        left, right = 74, 74 + metres * per_metre
        self.pen(Qt.GlobalColor.transparent, fill=faded(self.frame.look.theme.sky, 190))
        self.painter.drawRoundedRect(QRectF(8, bottom - 46, right + 4, 50), 5, 5)
        self.pen(ink)
        self.line(np.array([[left, bottom - 16], [left, bottom - 11], [right, bottom - 11], [right, bottom - 16]]))
        self.painter.drawText(
            QRectF(left, bottom - 34, right - left, 18), Qt.AlignmentFlag.AlignCenter, f"{metres:g} m"
        )
        centre = np.array([36, bottom - 21])
        for name, axis, colour in (("x", 0, "#e8665c"), ("y", 1, "#4fb86f")):
            along = camera.axes[:2, axis] * (1, -1)
            self.pen(colour, 1.5)
            self.line(np.array([centre, centre + 13 * along]))
            tip = centre + 13 * along + 6 * along / max(np.hypot(*along), 0.01)
            self.painter.drawText(around(tip - (0, 1), 9), Qt.AlignmentFlag.AlignCenter, name)

    def origin_key(self) -> None:
        if self.frame.look.palette == "origin":
            for origin, text in zip(Origin, ("Recorded", "Generated", "No shape yet"), strict=True):
                place = np.array([self.frame.camera.size[0] - 56, 28 + 22 * origin])
                self.tag(place, text, QColor(*ORIGIN_COLOURS[origin].tolist()).darker(135))

    def colour(self, actor: Actor) -> QColor:
        return QColor(*self.frame.look.actor_colour(actor).tolist())
