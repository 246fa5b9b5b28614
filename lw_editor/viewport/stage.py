"""Keeps VTK's props in step with a frame.

Every tile and every actor is one prop, built once and then only moved. Building is rationed for each frame drawn, so a
large scene fills in over a few frames and never holds up the window.
"""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pyvista
from PySide6.QtGui import QColor
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkRenderingCore import vtkActor, vtkRenderer, vtkShaderProperty
from vtkmodules.vtkRenderingOpenGL2 import vtkOpenGLPolyDataMapper

from lw_core.scene.background import Tile, TileKey
from lw_core.scene.lattice import RATE
from lw_core.simulation.signals import scripted_signals
from lw_editor.viewport import meshes
from lw_editor.viewport.camera import DISTANCES, NEAR, Camera
from lw_editor.viewport.cloud import Cloud
from lw_editor.viewport.frame import Frame
from lw_editor.viewport.meshes import Mesh
from lw_editor.viewport.road_tiles import road_tiles

BUILD_SECONDS, BUILD_SHARE = (0.004, 0.025), 0.35
"""A frame's least and most ration. Between them it is that share of the time since an unfinished frame."""
DOT_PIXELS = 7
PATCH = 3
"""The paint of a square of this many tiles a side is one prop, as each prop costs more than its few triangles."""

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
# Software GL has no multisampling, and a line is often thinner than a pixel. So each stroke is widened by a pixel or
# two, and every fragment is as opaque as the share of it that the paint covers.
_PAINT_INPUTS = "//VTK::PositionVC::Dec\nin vec3 edge;\nout vec2 paint;\n"
_WIDENED = """
paint = vec2(edge.z + sign(edge.z) * min(1.5 * pixel * gl_Position.w, 1.0), abs(edge.z));
gl_Position = MCDCMatrix * (vertexMC + vec4(edge.xy * paint.x, 0.0, 0.0));
"""
_COVERED = """//VTK::Color::Impl
float spread = max(length(vec2(dFdx(paint.x), dFdy(paint.x))), 1e-4);
vec2 covered = clamp(paint.x + vec2(-0.5, 0.5) * spread, -paint.y, paint.y);
opacity = pow((covered.y - covered.x) / spread, 0.7);
if (opacity < 0.02) discard;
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
        self._paint = _shader(_HAZE + _WIDENED)
        self._paint.AddVertexShaderReplacement("//VTK::PositionVC::Dec", True, _PAINT_INPUTS, False)
        self._paint.AddFragmentShaderReplacement(
            "//VTK::Color::Dec", True, "//VTK::Color::Dec\nin vec2 paint;\n", False
        )
        self._paint.AddFragmentShaderReplacement("//VTK::Color::Impl", True, _COVERED, False)
        # Paint is blended straight onto the ground, without the extra passes that sort translucent things.
        self.renderer.UseOITOff()

    def show(self, frame: Frame, cloud: Cloud | None, pixel_ratio: float, *, moving: bool) -> bool:
        """Bring the props up to date as far as time allows. True when nothing is left to do.

        A picture that is not `moving` has no frame rate to keep, and gets the most ration.
        """
        self._aim(frame.camera, frame.look.theme.sky)
        ration = np.clip(BUILD_SHARE * (time.monotonic() - self._unfinished_at), *BUILD_SECONDS)
        ration = ration if moving else BUILD_SECONDS[1]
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
            prop, mapper = vtkActor(), vtkOpenGLPolyDataMapper()
            mapper.SetColorModeToDirectScalars()
            prop.SetMapper(mapper)
            prop.SetUserMatrix(vtkMatrix4x4())
            prop.SetShaderProperty(self._dots if mesh.triangles is None else self._surfaces)
            if mesh.edges is not None:
                prop.SetShaderProperty(self._paint)
                prop.ForceTranslucentOn()
                # VTK would rescale points that are far from the origin, and the shader widens them in metres.
                mapper.SetVBOShiftScaleMethod(mapper.DISABLE_SHIFT_SCALE)
                mapper.MapDataArrayToVertexAttribute("edge", "edge", pyvista.FieldAssociation.POINT.value, -1)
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
            if mesh.edges is not None:
                data.point_data.set_array(mesh.edges, "edge")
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
        metres_a_pixel = 1 / (camera.scale(camera.target) if camera.flat else camera.focal)
        self._paint.GetVertexCustomUniforms().SetUniformf("pixel", metres_a_pixel)
        for shader in (self._surfaces, self._dots, self._paint):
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
    from lw_editor.viewport.voxel_meshes import body_grid, body_mesh, tile_mesh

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
        if cloud and key in cloud.tiles:
            yield _Wanted(("cloud", key), cloud, partial(cloud.tiles.__getitem__, key))
    yield from _roads(frame)


def _roads(frame: Frame) -> Iterator[_Wanted]:
    from lw_editor.viewport.road_paint import lanes_mesh, paint_mesh
    from lw_editor.viewport.road_signs import glow_mesh, signs_mesh

    scene, layers, seconds = frame.scene, frame.look.layers, frame.time / RATE
    filed, inferred = road_tiles(scene.roads), scene.roads.inferred
    for patch, tiles in _patches(frame).items():
        if "lanes" in layers and (lanes := [(tile, own, inferred) for key, tile in tiles if (own := filed.lanes[key])]):
            yield _Wanted(("lanes", patch), lanes, partial(_together, lanes_mesh, lanes))
        if "markings" in layers and (paint := [(tile, some) for key, tile in tiles if (some := filed.painted(key))]):
            yield _Wanted(("paint", patch), paint, partial(_together, paint_mesh, paint))
    played = scripted_signals(scene)
    for key, tile in frame.tiles.items() if "markings" in layers and scene.roads.signals else ():
        if signals := filed.stop_lines[key]:
            states = [played.get(signal.id, signal).state(seconds) for signal in signals]
            yield _Wanted(("glow", key), (tile, signals, states), partial(glow_mesh, tile, signals, states))
        if signals := filed.posts[key]:
            states = [played.get(signal.id, signal).state(seconds) for signal in signals]
            build = partial(signs_mesh, scene.background, scene.side, signals, states)
            yield _Wanted(("signs", key), (tile, signals, states), build)


def _patches(frame: Frame) -> dict[TileKey, list[tuple[TileKey, Tile]]]:
    """The squares of tiles that are in reach, each with all its tiles, so that it is the same as the camera moves."""
    tiles, offsets = frame.scene.background.tiles, list(product(range(PATCH), repeat=2))
    return {
        (i, j): [(key, tiles[key]) for di, dj in offsets if (key := (i * PATCH + di, j * PATCH + dj)) in tiles]
        for i, j in dict.fromkeys((i // PATCH, j // PATCH) for i, j in frame.tiles)
    }


def _together(build: Callable[..., Mesh], each: Sequence[tuple]) -> Mesh:
    return meshes.joined([build(*arguments) for arguments in each])
