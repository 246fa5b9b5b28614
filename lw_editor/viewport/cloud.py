"""The Gaussians layer. They come from the decoder, so they are made on the worker, for the part that is in view."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from lw_core.look.mesh import Mesh
from lw_core.progress import Progress
from lw_core.scene.actor import EGO
from lw_core.scene.background import Background, TileKey
from lw_core.scene.classes import BACKGROUND
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import TILE, voxel_index
from lw_core.scene.shapes import Gaussians
from lw_editor.viewport.frame import Frame
from lw_editor.viewport.meshes import COARSE_BALL, FINE_BALL, ellipsoids
from lw_editor.worker import Worker

NEAREST_TILES = 20


@dataclass(frozen=True, eq=False)
class Cloud:
    tiles: dict[TileKey, Mesh]
    actors: dict[int, Mesh]
    """In each actor's unit box, so that they follow it."""


class CloudSource(QObject):
    arrived = Signal()

    def __init__(self, worker: Worker, parent: QObject) -> None:
        super().__init__(parent)
        self._worker = worker
        self._cloud: Cloud | None = None
        self._asked: object = None

    def cloud(self, frame: Frame) -> Cloud | None:
        """The latest Gaussians. If they are not this frame's, those are asked for as soon as the worker is free."""
        if "gaussians" not in frame.look.layers:
            self._cloud = self._asked = None
            return None
        tiles = dict(itertools.islice(frame.tiles.items(), NEAREST_TILES))
        shapes = {i: frame.scene.actors[i].shape for i in frame.poses}
        wanted = tiles, shapes, frame.look.palette, frame.look.hidden
        if wanted != self._asked and not self._worker.jobs:
            self._asked = wanted
            near = replace(frame, scene=replace(frame.scene, background=Background(tiles)), time=round(frame.time))
            self._worker.submit("Decode the Gaussians", lambda progress: _decode(near, progress), self._keep)
        return self._cloud

    def _keep(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self.arrived.emit()


def _decode(frame: Frame, progress: Progress) -> Cloud:
    from lw_core.generation import gaussians

    found, labels = gaussians(frame.scene, int(frame.time), progress=progress)
    colours = frame.look.colours(labels, np.full(len(labels), Origin.GENERATED))

    def part(rows: np.ndarray) -> Gaussians:
        return Gaussians(found.centre[rows], found.whitening[rows], found.weight[rows])

    free = ~np.isin(labels, list(frame.look.hidden))
    actors = {}
    for i, box in zip(frame.poses, frame.boxes, strict=True):
        actor, to_box = frame.scene.actors[i], np.linalg.inv(box)
        own = (labels == actor.label) & (np.abs(found.centre @ to_box[:3, :3].T + to_box[:3, 3]) < 0.6).all(1)
        # The decoder leaves the ego out, as every frame does.
        shape = actor.shape.transformed(box) if i == EGO and isinstance(actor.shape, Gaussians) else part(own)
        body = ellipsoids(shape, np.tile(frame.look.actor_colour(actor), (len(shape.weight), 1)), FINE_BALL)
        actors[i] = replace(body, points=body.points @ to_box[:3, :3].T + to_box[:3, 3])
        free &= ~own
    free &= np.isin(labels, BACKGROUND)
    tile = voxel_index(found.centre[:, :2]) // TILE
    rows = {key: free & (tile == key).all(1) for key in frame.tiles}
    return Cloud({key: ellipsoids(part(own), colours[own], COARSE_BALL) for key, own in rows.items()}, actors)
