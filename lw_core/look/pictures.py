"""Pictures of a scene as the window shows it, drawn without a display."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lw_core.look import raster
from lw_core.look.camera import DRIVER, WORLD, Camera
from lw_core.look.mesh import Mesh
from lw_core.look.paint import widened
from lw_core.look.scenery import Scenery
from lw_core.look.shadows import PIXELS
from lw_core.look.sky import HAZE, backdrop, haze
from lw_core.look.style import Style
from lw_core.look.view import View
from lw_core.scene.lattice import FLOOR, GRID, VOXEL
from lw_core.scene.scene import Scene

_VIEWS = {
    "chase": Camera(np.array([9.0, 0.0, 0.0]), heading=0.0, pitch=np.radians(17), distance=27.0, view_degrees=48),
    "driver": DRIVER,
    "above": Camera(np.array([12.0, 0.0, 0.0]), heading=np.pi / 2, pitch=np.pi / 2, distance=70.0),
}
_ALTITUDE = 220.0


class Picture(NamedTuple):
    colour: np.ndarray  # (H, W, 3) uint8
    paint: np.ndarray  # (H, W) bool: where a road marking is seen


class Painter:
    """Keeps its meshes from one picture to the next."""

    def __init__(self) -> None:
        self._scenery = Scenery()
        self._meshes: dict[Hashable, tuple[object, Mesh]] = {}

    def picture(self, view: View, axes: np.ndarray | None = None) -> Picture:
        """`axes` (3, 3) stand in for the camera's own, which cannot roll."""
        camera, (width, height) = view.camera, view.camera.size
        samples = np.array([width, height]) * raster.SAMPLES
        focal, middle = camera.focal * raster.SAMPLES, (samples - 1) / 2
        lens = np.array([[focal, 0, middle[0]], [0, -focal, middle[1]], [0, 0, 1]])
        lens = lens @ (camera.axes if axes is None else axes)
        solid, shadows, lights = [_NO_TRIANGLES], [], [np.zeros((PIXELS, PIXELS, 3), np.uint8)]
        for mesh in self._placed(view):
            seen = (mesh.points - camera.eye) @ lens.T
            if (seen < 0).all(0).any() or (seen[:, :2] > seen[:, 2:] * samples).all(0).any():
                continue
            if mesh.colours.shape[1] == 4:
                shadows.append((seen[mesh.triangles], mesh.colours[mesh.triangles, 3] / 255))
                continue
            values = np.ones((len(seen), 6))
            colours = np.minimum(mesh.colours, 255)
            values[:, 1:4] = colours if mesh.far else colours + haze(camera, seen[:, 2])[:, None] * (HAZE - colours)
            if mesh.light:
                values[:, 4:] = mesh.light.places(mesh.points) * PIXELS - 0.5
                lights.append(mesh.light.pixels)
            corners = seen[mesh.triangles]
            tags = len(lights) - 1 if mesh.light else raster.NOTHING, mesh.edges is not None
            solid.append((corners, values[mesh.triangles], *(np.full(len(corners), tag) for tag in tags)))

        corners, values, maps, paint = (np.concatenate(column) for column in zip(*solid, strict=True))
        facing, planes = raster.planes_of(corners)
        nearness, owner = np.zeros(samples[::-1], np.float32), np.full(samples[::-1], raster.NOTHING, np.int32)
        raster.cover(planes, raster.rows_of(corners[facing], samples[1]), nearness, owner)
        behind = backdrop(camera, np.linspace(1, -1, height), exact=view.look.exact)
        colour = np.empty((height, width, 3), np.uint8)
        raster.shade(owner, values[facing].transpose(0, 2, 1) @ planes, maps[facing], np.array(lights), behind, colour)
        for corners, opacity in shadows:
            upper, planes = raster.planes_of(corners)
            raster.darken(planes, raster.rows_of(corners[upper], samples[1]), opacity[upper], nearness, colour)
        return Picture(colour, np.append(paint[facing], False)[owner[:: raster.SAMPLES, :: raster.SAMPLES]])

    def _placed(self, view: View) -> list[Mesh]:
        kept, self._meshes, found = self._meshes, {}, []
        for part in self._scenery.parts(view):
            version, mesh = kept.get(part.slot, (None, None))
            if mesh is None or version != part.version:
                mesh = part.build()
                mesh = replace(widened(mesh), edges=mesh.edges)
            self._meshes[part.slot] = part.version, mesh
            if part.matrix is not None:
                mesh = replace(mesh, points=mesh.points @ part.matrix[:3, :3].T + part.matrix[:3, 3])
            if len(mesh.points):
                found.append(mesh)
        return found


_NO_TRIANGLES: tuple[np.ndarray, ...] = np.empty((0, 3, 3)), np.empty((0, 3, 6)), np.empty(0, int), np.empty(0, bool)


def from_above(scene: Scene, side: int) -> np.ndarray:
    """(side, side, 3) uint8: the first 80 m square, with x to the right and y up."""
    degrees = np.degrees(2 * np.arctan(GRID[0] * VOXEL / 2 / _ALTITUDE))
    camera = Camera(
        np.array([0.0, 0.0, FLOOR]), np.pi / 2, np.pi / 2, _ALTITUDE, view_degrees=degrees, size=(side, side)
    )
    return Painter().picture(View(scene, 0, camera, Style())).colour


class ChaseCamera:
    """It goes with the ego: behind it, in the driver's seat, or high above it."""

    def __init__(self, width: int, height: int, palette: str, view: str = "chase") -> None:
        self._camera, self._style = replace(_VIEWS[view], size=(width, height)), Style(palette=palette)
        self._is_inside = view == "driver"
        self._painter = Painter()

    def picture(self, scene: Scene, step: float) -> np.ndarray:
        """(height, width, 3) uint8."""
        camera = self._camera.carried(WORLD, scene.ego.track.at(step) or scene.ego.first_pose)
        return self._painter.picture(View(scene, step, camera, self._style, self._is_inside)).colour
