"""Keeps VTK's props in step with a frame.

Every tile and every actor is one prop, built once and then only moved. A moving picture has a ration for building in
each frame. A still one is built in slices between frames. So a large scene fills in, and never holds up the window.
"""

import time
from collections import deque
from collections.abc import Hashable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyvista
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkRenderingCore import vtkActor, vtkRenderer, vtkShaderProperty, vtkTexture
from vtkmodules.vtkRenderingOpenGL2 import vtkOpenGLPolyDataMapper

from lw_core.look.camera import DISTANCES, NEAR
from lw_core.look.mesh import LightMap, Mesh, Part, rgb, shifted_to
from lw_core.look.sky import HAZE, THICKEST, backdrop, haze_range
from lw_editor.viewport import meshes
from lw_editor.viewport.cloud import Cloud
from lw_editor.viewport.frame import Frame

if TYPE_CHECKING:
    from lw_core.look.scenery import Scenery

BUILD_SECONDS, BUILD_SHARE = (0.004, 0.025), 0.35
"""A frame's least and most ration. Between them it is that share of the time since an unfinished frame."""
SLICE_SECONDS, SLICES = 0.012, 6
"""A still picture is drawn again after so many slices of building."""
MOST_REMOVED = 48
"""Props in one frame. The rest are hidden until a later one."""
DOT_PIXELS = 7
SKY_BANDS = 64
EVERY_FRAME = ("sky", "shadows")
"""These parts follow the camera and the actors, so they cannot wait, and do not use up the ration."""

_HAZE = f"""//VTK::PositionVC::Impl
vertexColorVSOutput.rgb = mix(vertexColorVSOutput.rgb, sky, {THICKEST} * smoothstep(haze.x, haze.y, gl_Position.w));
"""
_BEHIND = "//VTK::PositionVC::Impl\ngl_Position = vec4(vertexMC.xy, 0.999999, 1.0);\n"
_FAR = "//VTK::PositionVC::Impl\ngl_Position.z = 0.999995 * gl_Position.w;\n"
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


class _Built(NamedTuple):
    version: object
    mesh: Mesh
    data: pyvista.PolyData | None
    texture: vtkTexture | None


class Stage:
    def __init__(self) -> None:
        self.renderer = vtkRenderer()
        self._unfinished_at = np.inf
        self._props: dict[Hashable, tuple[object, vtkActor]] = {}
        self._spent: list[vtkActor] = []
        self._waiting: deque[Part] = deque()
        self._built: dict[Hashable, _Built] = {}
        """Since the last frame, in so many `_slices`."""
        self._slices = 0
        self._surfaces, self._dots = _shader(_HAZE), _shader(_HAZE + _IN_FRONT)
        self._dots.AddFragmentShaderReplacement("//VTK::Color::Impl", True, _ROUND, False)
        self._sky, self._far = _shader(_BEHIND), _shader(_FAR)
        self._paint = _shader(_HAZE + _WIDENED)
        self._paint.AddVertexShaderReplacement("//VTK::PositionVC::Dec", True, _PAINT_INPUTS, False)
        self._paint.AddFragmentShaderReplacement(
            "//VTK::Color::Dec", True, "//VTK::Color::Dec\nin vec2 paint;\n", False
        )
        self._paint.AddFragmentShaderReplacement("//VTK::Color::Impl", True, _COVERED, False)
        # Paint is blended straight onto the ground, without the extra passes that sort translucent things.
        self.renderer.UseOITOff()

    def show(self, frame: Frame, cloud: Cloud | None, pixel_ratio: float, *, moving: bool) -> bool:
        """Bring the props up to date as far as time allows. True when nothing is left to do."""
        self._aim(frame)
        ration = np.clip(BUILD_SHARE * (time.monotonic() - self._unfinished_at), *BUILD_SECONDS)
        deadline, used, is_first = time.thread_time() + ration, set(), True
        ready, self._built, self._waiting, self._slices = self._built, {}, deque(), 0
        for wanted in self._wanted(frame, cloud):
            used.add(wanted.slot)
            version, prop = self._props.get(wanted.slot, (None, None))
            if prop is None or version != wanted.version:
                if (built := ready.get(wanted.slot)) and built.version == wanted.version:
                    prop = self._put(wanted.slot, built, pixel_ratio)
                elif wanted.slot in EVERY_FRAME:
                    prop = self._put(wanted.slot, _build(wanted), pixel_ratio)
                elif moving and (is_first or time.thread_time() < deadline):
                    prop, is_first = self._put(wanted.slot, _build(wanted), pixel_ratio), False
                else:
                    self._waiting.append(wanted)
            if prop is not None and wanted.matrix is not None:
                prop.GetUserMatrix().DeepCopy(wanted.matrix.ravel().tolist())
        for slot in self._props.keys() - used:
            self._spent.append(self._props.pop(slot)[1])
            self._spent[-1].VisibilityOff()
        for _ in range(min(len(self._spent), MOST_REMOVED)):
            self.renderer.RemoveActor(self._spent.pop())
        self._unfinished_at = time.monotonic() if self._waiting else np.inf
        return not self._waiting

    def build_a_slice(self) -> bool:
        """Of what the last frame lacked. True when it is time to draw again."""
        deadline = time.thread_time() + SLICE_SECONDS
        while self._waiting and time.thread_time() < deadline:
            wanted = self._waiting.popleft()
            self._built[wanted.slot] = _build(wanted)
        self._slices += 1
        return not self._waiting or self._slices >= SLICES

    @cached_property
    def _scenery(self) -> "Scenery":
        """This loads numba and scipy, so it is first imported by `meshes.warm_up`."""
        from lw_core.look.scenery import Scenery

        return Scenery(aids=True)

    def _wanted(self, frame: Frame, cloud: Cloud | None) -> Iterator[Part]:
        look = frame.look
        if not frame.scene.background.tiles:
            # Drawing a speck of sky into the empty window compiles the shader, which the first scene would wait for.
            points, sky = frame.camera.target + np.eye(3) / 1000, np.tile(rgb(look.theme.sky), (3, 1))
            yield Part("speck", look.theme, partial(Mesh, points, sky, np.array([[0, 1, 2]])))
            return
        yield from self._scenery.parts(frame)
        for i, box in zip(frame.poses, frame.boxes, strict=True):
            if cloud and i in cloud.actors:
                yield Part(("cloud", i), cloud, partial(cloud.actors.__getitem__, i), box)
        for key, tile in frame.tiles.items():
            if "latents" in look.layers:
                yield Part(("dots", key), (tile, look.palette, look.hidden), partial(meshes.latent_dots, tile, look))
            if cloud and key in cloud.tiles:
                yield Part(("cloud", key), cloud, partial(cloud.tiles.__getitem__, key))
        if "occupancy" in look.layers and frame.camera.sees_far:
            yield _sky(frame)

    def _put(self, slot: Hashable, built: _Built, pixel_ratio: float) -> vtkActor:
        mesh = built.mesh
        if slot in self._props:
            prop = self._props[slot][1]
        else:
            prop, mapper = vtkActor(), vtkOpenGLPolyDataMapper()
            mapper.SetColorModeToDirectScalars()
            prop.SetMapper(mapper)
            prop.SetUserMatrix(vtkMatrix4x4())
            prop.SetShaderProperty(self._dots if mesh.triangles is None else self._surfaces)
            if mesh.far:
                prop.SetShaderProperty(self._far)
            if slot == "sky":
                prop.SetShaderProperty(self._sky)
                mapper.SetVBOShiftScaleMethod(mapper.DISABLE_SHIFT_SCALE)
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
            # Drawn last, the sky is only shaded where nothing hides it.
            if sky := self._props.get("sky"):
                self.renderer.GetViewProps().RemoveItem(sky[1])
                self.renderer.GetViewProps().AddItem(sky[1])
        prop.SetVisibility(built.data is not None)
        if built.data is not None:
            prop.GetMapper().SetInputDataObject(built.data)
        if built.texture:
            prop.SetTexture(built.texture)
        self._props[slot] = built.version, prop
        return prop

    def _aim(self, frame: Frame) -> None:
        camera, lens = frame.camera, self.renderer.GetActiveCamera()
        back = DISTANCES[1] if camera.flat else camera.distance
        lens.SetPosition(*camera.target - camera.axes[2] * back)
        lens.SetFocalPoint(*camera.target)
        lens.SetViewUp(*camera.axes[1])
        lens.SetViewAngle(camera.view_degrees)
        lens.SetParallelProjection(camera.flat)
        lens.SetParallelScale(camera.size[1] / 2 / camera.scale(camera.target))
        lens.SetClippingRange(max(NEAR, camera.distance / 50), back + camera.reach + 40)
        outdoors = frame.scene.background.tiles and "occupancy" in frame.look.layers
        sky = ((HAZE if outdoors else rgb(frame.look.theme.sky)) / 255).tolist()
        # Looking down, the plain is nearly one colour, and clearing to it is far cheaper than drawing it.
        plain = backdrop(camera, np.array([0.5]), exact=frame.look.exact)[0] / 255
        self.renderer.SetBackground(*(plain if outdoors else sky))
        metres_a_pixel = 1 / (camera.scale(camera.target) if camera.flat else camera.focal)
        self._paint.GetVertexCustomUniforms().SetUniformf("pixel", metres_a_pixel)
        for shader in (self._surfaces, self._dots, self._paint):
            uniforms = shader.GetVertexCustomUniforms()
            uniforms.SetUniform3f("sky", sky)
            uniforms.SetUniform2f("haze", haze_range(camera))


def _build(part: Part) -> _Built:
    """All that needs no OpenGL."""
    mesh = part.build()
    if not len(mesh.points):
        return _Built(part.version, mesh, None, None)
    points: np.ndarray = mesh.points.astype(np.float32)
    triangles = mesh.triangles
    data = pyvista.PolyData(points) if triangles is None else pyvista.PolyData.from_regular_faces(points, triangles)
    data.point_data["colour"] = np.minimum(mesh.colours, 255).astype(np.uint8)
    if mesh.edges is not None:
        data.point_data.set_array(mesh.edges, "edge")
    if mesh.light:
        data.active_texture_coordinates = mesh.light.places(mesh.points).astype(np.float32)
    return _Built(part.version, mesh, data, _texture(mesh.light) if mesh.light else None)


def _shader(vertex: str) -> vtkShaderProperty:
    shader = vtkShaderProperty()
    shader.AddVertexShaderReplacement("//VTK::PositionVC::Impl", True, vertex, False)
    # VTK writes every fragment's depth by default, which turns off the early depth test.
    shader.AddFragmentShaderReplacement("//VTK::Depth::Impl", True, "", False)
    return shader


def _sky(frame: Frame) -> Part:
    """Bands across the screen, in the screen's own coordinates."""
    camera, exact = frame.camera, frame.look.exact

    def bands() -> Mesh:
        rows = np.linspace(-1, 1, SKY_BANDS + 1)
        points = np.column_stack([np.tile([-1.0, 1.0], len(rows)), rows.repeat(2), np.zeros(2 * len(rows))])
        triangles = (2 * np.arange(SKY_BANDS)[:, None] + (0, 1, 3, 0, 3, 2)).reshape(-1, 3)
        return Mesh(points, backdrop(camera, rows, exact=exact).repeat(2, 0), triangles)

    # Its shader ignores the matrix, which only keeps VTK from culling it.
    in_view = shifted_to(camera.target)
    return Part("sky", (camera.pitch, camera.distance, camera.view_degrees, camera.flat, exact), bands, in_view)


def _texture(light: LightMap) -> vtkTexture:
    rows, columns, _ = light.pixels.shape
    image = pyvista.ImageData(dimensions=(columns, rows, 1))
    image.point_data["light"] = light.pixels.reshape(-1, 3)
    texture = vtkTexture()
    texture.SetInputDataObject(image)
    texture.InterpolateOn()
    texture.SetWrap(vtkTexture.ClampToEdge)
    return texture
