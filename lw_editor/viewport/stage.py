"""Keeps VTK's props in step with a frame.

Every tile and every actor is one prop, built once and then only moved. Building is rationed for each frame drawn, so a
large scene fills in over a few frames and never holds up the window.
"""

import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyvista
from PySide6.QtGui import QColor
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkRenderer, vtkShaderProperty

from lw_editor.viewport import meshes
from lw_editor.viewport.camera import DISTANCES, NEAR, Camera
from lw_editor.viewport.cloud import Cloud
from lw_editor.viewport.frame import Frame
from lw_editor.viewport.meshes import Mesh

BUILD_SECONDS, BUILD_SHARE = (0.004, 0.025), 0.35
"""A frame's least and most ration. Between them it is that share of the time since an unfinished frame."""
DOT_PIXELS = 7

_HAZE = """//VTK::PositionVC::Impl
vertexColorVSOutput.rgb = mix(vertexColorVSOutput.rgb, sky, smoothstep(haze.x, haze.y, gl_Position.w));
"""
# Latents lie inside their own voxels, so their dots are pulled in front of everything, keeping their own order.
_IN_FRONT = "gl_Position.z = 0.001 * gl_Position.z - 0.999 * gl_Position.w;\n"
_ROUND = """//VTK::Color::Impl
float rim = length(gl_PointCoord - 0.5);
if (rim > 0.52) discard;
if (rim > 0.38) { ambientColor *= 0.55; diffuseColor *= 0.55; }
"""


@dataclass(frozen=True)
class _Wanted:
    slot: Hashable
    version: object
    """The mesh is built again when this changes."""
    build: Callable[[], Mesh]
    matrix: np.ndarray | None = None


class Stage:
    def __init__(self) -> None:
        self.renderer = vtkRenderer()
        self._unfinished_at = np.inf
        self._props: dict[Hashable, tuple[object, vtkActor]] = {}
        self._surfaces, self._dots = _shader(_HAZE), _shader(_HAZE + _IN_FRONT)
        self._dots.AddFragmentShaderReplacement("//VTK::Color::Impl", True, _ROUND, False)

    def show(self, frame: Frame, cloud: Cloud | None, pixel_ratio: float) -> bool:
        """Bring the props up to date as far as time allows. True when nothing is left to do."""
        self._aim(frame.camera, frame.look.theme.sky)
        ration = np.clip(BUILD_SHARE * (time.monotonic() - self._unfinished_at), *BUILD_SECONDS)
        deadline, complete, used = time.thread_time() + ration, True, set()
        built = False
        for wanted in _wanted(frame, cloud):
            used.add(wanted.slot)
            version, prop = self._props.get(wanted.slot, (None, None))
            if prop is None or version != wanted.version:
                if not built or time.thread_time() < deadline:
                    prop, built = self._build(wanted, pixel_ratio), True
                else:
                    complete = False
            if prop is not None and wanted.matrix is not None:
                prop.GetUserMatrix().DeepCopy(wanted.matrix.ravel().tolist())
        for slot in self._props.keys() - used:
            self.renderer.RemoveActor(self._props.pop(slot)[1])
        self._unfinished_at = np.inf if complete else time.monotonic()
        return complete

    def _build(self, wanted: _Wanted, pixel_ratio: float) -> vtkActor:
        mesh = wanted.build()
        if wanted.slot in self._props:
            prop = self._props[wanted.slot][1]
        else:
            prop, mapper = vtkActor(), vtkPolyDataMapper()
            mapper.SetColorModeToDirectScalars()
            prop.SetMapper(mapper)
            prop.SetUserMatrix(vtkMatrix4x4())
            prop.SetShaderProperty(self._dots if mesh.triangles is None else self._surfaces)
            prop.GetProperty().LightingOff()
            prop.GetProperty().BackfaceCullingOn()
            prop.GetProperty().SetPointSize(DOT_PIXELS * pixel_ratio)
            self.renderer.AddActor(prop)
        prop.SetVisibility(len(mesh.points) > 0)
        if len(mesh.points):
            points: np.ndarray = mesh.points.astype(np.float32)
            triangles = mesh.triangles
            data = (
                pyvista.PolyData(points)
                if triangles is None
                else pyvista.PolyData.from_regular_faces(points, triangles)
            )
            data.point_data["colour"] = np.minimum(mesh.colours, 255).astype(np.uint8)
            prop.GetMapper().SetInputDataObject(data)
        self._props[wanted.slot] = wanted.version, prop
        return prop

    def _aim(self, camera: Camera, sky: str) -> None:
        lens = self.renderer.GetActiveCamera()
        back = DISTANCES[1] if camera.flat else camera.distance
        lens.SetPosition(*camera.target - camera.axes[2] * back)
        lens.SetFocalPoint(*camera.target)
        lens.SetViewUp(*camera.axes[1])
        lens.SetViewAngle(camera.view_degrees)
        lens.SetParallelProjection(camera.flat)
        lens.SetParallelScale(camera.size[1] / 2 / camera.scale(camera.target))
        lens.SetClippingRange(max(NEAR, camera.distance / 50), back + camera.reach + 40)
        colour = QColor(sky)
        rgb = colour.redF(), colour.greenF(), colour.blueF()
        self.renderer.SetBackground(*rgb)
        for shader in (self._surfaces, self._dots):
            uniforms = shader.GetVertexCustomUniforms()
            uniforms.SetUniform3f("sky", rgb)
            uniforms.SetUniform2f("haze", (camera.distance * 0.8, camera.distance + camera.reach))


def _shader(vertex: str) -> vtkShaderProperty:
    shader = vtkShaderProperty()
    shader.AddVertexShaderReplacement("//VTK::PositionVC::Impl", True, vertex, False)
    # VTK writes every fragment's depth by default, which turns off the early depth test.
    shader.AddFragmentShaderReplacement("//VTK::Depth::Impl", True, "", False)
    return shader


def _wanted(frame: Frame, cloud: Cloud | None) -> Iterator[_Wanted]:
    look, layers = frame.look, frame.look.layers
    style = look.palette, look.hidden
    if not frame.scene.background.tiles:
        # Drawing a speck of sky into the empty window compiles the shader, which the first scene would wait for.
        points = frame.camera.target + np.eye(3) / 1000
        sky = np.tile(list(bytes.fromhex(look.theme.sky[1:])), (3, 1))
        yield _Wanted("speck", look.theme, partial(Mesh, points, sky, np.array([[0, 1, 2]])))
        return
    from lw_editor.viewport.voxel_meshes import body_grid, body_mesh, lane_arrows, tile_mesh

    for i, box in zip(frame.poses, frame.boxes, strict=True):
        actor = frame.scene.actors[i]
        if "occupancy" in layers:
            version = actor.shape, actor.label, body_grid(actor), look.palette
            yield _Wanted(("body", i), version, partial(body_mesh, actor, look), box)
        if cloud and i in cloud.actors:
            yield _Wanted(("cloud", i), cloud, partial(cloud.actors.__getitem__, i), box)
    for key, tile in frame.tiles.items():
        if "occupancy" in layers:
            yield _Wanted(("tile", key), (tile, style, look.cut), partial(tile_mesh, tile, look))
        if "latents" in layers:
            yield _Wanted(("dots", key), (tile, style), partial(meshes.latent_dots, tile, look))
        if "lanes" in layers:
            yield _Wanted(("lanes", key), tile, partial(lane_arrows, tile))
        if cloud and key in cloud.tiles:
            yield _Wanted(("cloud", key), cloud, partial(cloud.tiles.__getitem__, key))
