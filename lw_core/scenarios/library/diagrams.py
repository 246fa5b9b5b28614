"""A scenario's picture from above: its lanes, its actors shortly before the conflict, and their tracks from there."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from lw_core.scenarios.library.original import conflict_of
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.classes import PROPS, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import CARRIAGEWAY
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned
from lw_core.simulation.signals import played_signals

LEAD_UP, MOST_LEAD_UP = 3 * RATE, 9 * RATE
"""Steps before the conflict. The picture begins sooner where an event does."""
LEAST_SPAN, MARGIN, NEAR = np.array([30.0, 11.0]), 0.16, 40.0
"""The metres that are always shown; the share left free around; and how near the ego's way an actor must come."""
MOST_SQUEEZE = 4.0
"""Distances along a straight road are shortened by up to this factor, so that the actors stay large enough to see."""
STRAIGHT = 0.98
"""The cosine of the most that the ego turns on such a road."""
SAMPLES = 2
LAND, PAVING, ASPHALT, PAINT, INK, IMPACT = "#6f8a5e", "#a3a099", "#50555d", "#e4e4de", "#15171a", "#ff4438"
EGO_COLOUR, VEHICLE, PERSON, STILL, PROP = "#3fd6b0", "#ffc94a", "#ff8a80", "#8fb8f0", "#ff8f33"
LIGHTS = {"red": IMPACT, "amber": VEHICLE, "green": "#35d072"}


def diagram(scene: Scene, width: int, height: int) -> np.ndarray:
    """(height, width, 3) uint8. The ego sets out to the right."""
    conflict, outcome = conflict_of(scene), scene.storyboard.outcome
    last = round(conflict.step)
    firings = [round(each.start * RATE) for each in outcome.firings] if outcome else []
    first = max(min([last - LEAD_UP, *(step for step in firings if step > max(last - MOST_LEAD_UP, 0))]), 0)
    yaws = scene.ego.track.during(0, scene.steps)[:, 3]
    # A turn is shown from where it begins.
    turning = np.flatnonzero(np.cos(yaws[: first + 1] - yaws[max(first - LEAD_UP, 0)]) > 0.9999)
    first = int(turning[-1]) if np.cos(yaws[last] - yaws[first]) < STRAIGHT and len(turning) else first
    # Those who do not collide are followed past each other.
    stop = min(last + 1 + (2 * RATE if conflict.distance or conflict.actor == EGO else 0), scene.steps)
    tracks = {number: _present(actor, first, stop) for number, actor in scene.actors.items()}
    ego = tracks[EGO] if len(tracks[EGO]) else scene.ego.track.poses[:1]
    tracks = {
        n: t for n, t in tracks.items() if len(t) and np.linalg.norm(t[:, None, :2] - ego[:, :2], axis=2).min() < NEAR
    }
    sheet = _Sheet(np.concatenate([ego, *tracks.values()]), ego, np.array([width, height]) * SAMPLES)
    _draw_roads(sheet, scene, last / RATE)
    for number, poses in sorted(tracks.items(), reverse=True):
        sheet.arrow(poses, _colour(scene.actors[number]))
    if conflict.actor != EGO and not conflict.distance and {EGO, conflict.actor} <= tracks.keys():
        sheet.burst((tracks[EGO][-1] + tracks[conflict.actor][-1])[:2] / 2)
    for number, poses in sorted(tracks.items(), reverse=True):
        sheet.box(poses[0], scene.actors[number].size, _colour(scene.actors[number]))
    return np.asarray(sheet.image.reduce(SAMPLES))


def _present(actor: Actor, start: int, stop: int) -> np.ndarray:
    poses = actor.track.during(start, stop)
    return poses[np.isfinite(poses[:, 0])]


def _colour(actor: Actor) -> str:
    if actor.id == EGO or actor.label in PROPS:
        return EGO_COLOUR if actor.id == EGO else PROP
    return PERSON if actor.label in (Label.PEDESTRIAN, Label.BICYCLE) else STILL if actor.stands else VEHICLE


class _Sheet:
    def __init__(self, poses: np.ndarray, ego: np.ndarray, size: np.ndarray) -> None:
        yaw, turns = ego[0, 3], np.cos(ego[-1, 3] - ego[0, 3]) < STRAIGHT
        self.image = Image.new("RGB", (int(size[0]), int(size[1])), LAND)
        self._draw, self._yaw, self._size, self.unit = ImageDraw.Draw(self.image), yaw, size, size[1] / 100
        places = turned(poses[:, :2], -yaw)
        along, across = size * (1 - 2 * MARGIN) / np.maximum(np.ptp(places, axis=0), LEAST_SPAN)
        across = min(across, along * (1 if turns or np.ptp(places[:, 1]) > LEAST_SPAN[1] else MOST_SQUEEZE))
        self._middle, self._scale = (places.min(0) + places.max(0)) / 2, np.array([min(along, across), -across])

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return (turned(points[..., :2], -self._yaw) - self._middle) * self._scale + self._size / 2

    def shows(self, pixels: np.ndarray) -> bool:
        return bool((pixels.max(0) > 0).all() and (pixels.min(0) < self._size).all())

    def area(self, points: np.ndarray, colour: str) -> None:
        if self.shows(pixels := self.pixels(points)):
            self._polygon(pixels, fill=colour, outline=colour)

    def line(self, points: np.ndarray, colour: str, width: float) -> None:
        if self.shows(pixels := self.pixels(points)):
            self._draw.line(pixels.ravel().tolist(), colour, round(width * self.unit), "curve")

    def arrow(self, poses: np.ndarray, colour: str) -> None:
        pixels = self.pixels(poses)
        if len(far := np.flatnonzero(np.linalg.norm(pixels - pixels[-1], axis=1) > 5 * self.unit)):
            self.line(poses[: far[-1] + 2], colour, 1.8)
            dx, dy = pixels[-1] - pixels[far[-1]]
            head = turned(np.array([[0, 0], [-7, 3.2], [-7, -3.2]]) * self.unit, np.arctan2(dy, dx))
            self._polygon(pixels[-1] + head, fill=colour)

    def box(self, pose: np.ndarray, size: tuple[float, float, float], colour: str) -> None:
        """In its own proportions, and no smaller than can be seen."""
        scale = float(np.sqrt(-self._scale.prod()))
        sides = np.maximum(np.multiply(size, scale), 4.5 * self.unit)
        outline = corners(plan_boxes(np.array([0, 0, 0, self._yaw - pose[3]]), sides))
        self._polygon(self.pixels(pose) + outline, fill=colour, outline=INK, width=SAMPLES)

    def burst(self, point: np.ndarray) -> None:
        radii = np.tile([6.0, 2.8], 8) * self.unit
        rays = turned(np.column_stack([radii, 0 * radii]), np.arange(len(radii)) * 2 * np.pi / len(radii))
        self._polygon(self.pixels(point) + rays, fill=IMPACT, outline="white")

    def _polygon(self, pixels: np.ndarray, **look: Any) -> None:
        self._draw.polygon(pixels.ravel().tolist(), **look)


def _draw_roads(sheet: _Sheet, scene: Scene, time: float) -> None:
    roads = scene.roads
    for kinds, colour in ((("sidewalk", "island"), PAVING), ((*CARRIAGEWAY, "road", "bay"), ASPHALT)):
        for area in (each for each in roads.areas if each.kind in kinds):
            sheet.area(area.outline, colour)
        for lane in (each for each in roads.lanes.values() if each.kind in kinds):
            edges = [lane.line.position(lane.line.stations, side * lane.width / 2) for side in (1, -1)]
            sheet.area(np.concatenate([edges[0], edges[1][::-1]]), colour)
    for marking in roads.markings:
        sheet.line(marking.points, PAINT if "solid" in marking.kind else PAVING, 0.6)
    for signal in (each for each in played_signals(scene).values() if each.kind == "light"):
        sheet.line(signal.stop_line, LIGHTS.get(signal.state(time), PAINT), 2.5)
