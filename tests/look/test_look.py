import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lw_core
from lw_core.look.bodies import body_mesh
from lw_core.look.camera import Camera
from lw_core.look.cubes import loose_voxels
from lw_core.look.foliage import foliage_mesh
from lw_core.look.ground import ground_of
from lw_core.look.objects import Thing, drawn
from lw_core.look.pictures import Painter
from lw_core.look.signs import LAMPS
from lw_core.look.solids import SLANT
from lw_core.look.style import Style
from lw_core.look.view import View
from lw_core.scene.classes import ACTORS, FREE, ROAD, TYPICAL_SIZE, Label
from lw_core.scene.lattice import voxel_centre
from lw_core.scene.objects import USUAL_SIZE, Kind
from lw_core.scene.palette import CALM, OCC3D
from lw_core.scene.roads.network import Signal
from lw_core.scene.shapes import Gaussians
from lw_core.scene.track import turned
from lw_core.voxels.empty_ground import empty_scene
from lw_core.voxels.rays import cast, pinhole
from lw_core.voxels.road_ground import with_roads
from tests.editor.stage_set import EASTBOUND, street
from tests.look.test_paint import flat, plots
from tests.roads.by_hand import network, road

SIZE = (240, 160)
ABOVE = Camera(np.array([0.0, 0.0, 0.2]), np.pi / 2, np.pi / 2, 150.0, size=SIZE)


def picture(scene, camera, step=0, painter=None, **style):
    return (painter or Painter()).picture(View(scene, step, camera, Style(**style), True)).colour.astype(int)


def at(image, camera, point):
    x, y = camera.project(point).astype(int)
    return image[y, x]


def with_house(height=12.0):
    return lw_core.insert_object(empty_scene(), "building", 10, 10, size=(12, 10, height))[0]


def test_the_exact_voxels_are_where_the_ray_caster_finds_them():
    scene = replace(street(), actors={0: street().ego})
    camera = Camera(np.array([3.0, -2.0, 0.2]), -1.0, 0.9, 25.0, size=SIZE)
    right, up, forward = camera.axes
    semantics = lw_core.frame(scene, 0).semantics
    rays = pinhole(*SIZE, camera.focal, np.column_stack([forward, -right, up]))
    labels = cast(semantics, camera.eye - (0, -3, 0), rays).of(semantics, FREE).reshape(SIZE[::-1])
    image = picture(scene, camera, palette="occ3d", layers=frozenset({"occupancy"}))
    for label in (ROAD, Label.TERRAIN):
        assert np.mean((np.abs(image - OCC3D[label]).max(-1) < 25) == (labels == label)) > 0.98
        assert (labels == label).mean() > 0.1


def test_drawing_changes_no_exported_occupancy(tmp_path):
    scene = with_house()
    lw_core.export(scene, "occ3d", tmp_path / "before")
    lw_core.export(scene, "gif", tmp_path / "a.gif")
    lw_core.export(scene, "occ3d", tmp_path / "after")
    before, after = (np.load(next((tmp_path / name).rglob("*.npz")))["semantics"] for name in ("before", "after"))
    assert (before == after).all() and (after == Label.MANMADE).any()
    # The voxels have no roof.
    assert (after[125, 125] == Label.MANMADE).sum() == 1


def test_a_road_at_any_angle_has_the_networks_edge_and_no_gap_beside_it():
    scene = with_roads(empty_scene(), network(road("slant", -30, -20, 0.5, 60)))
    half = max(lane.width.max() for lane in scene.roads.lanes.values())
    meshes = [mesh for plot in plots(scene) for mesh in ground_of(plot, frozenset()).meshes.values()]
    asphalt = np.concatenate([mesh.points[(mesh.colours == CALM[ROAD]).all(1), :2] for mesh in meshes])
    aside = turned(asphalt - (-30, -20), -0.5)[:, 1]
    assert (aside.min(), aside.max()) == pytest.approx((-half, half), abs=0.07)
    corners = np.concatenate([mesh.points[mesh.triangles] for mesh in meshes])
    corners = corners[np.ptp(corners[..., 2], axis=1) + np.abs(corners[:, 0, 2] - 0.2) < 1e-3]
    area = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2].sum() / 2
    assert area == pytest.approx(sum(tile.known.sum() for tile in scene.background.tiles.values()) * 0.16, rel=0.002)


def test_a_building_has_a_roof_at_its_true_height_and_a_shadow_that_follows_it():
    scene, painter = with_house(), Painter()
    assert all((loose_voxels(plot, scene.background.objects, Style()) == FREE).all() for plot in plots(scene))
    image, shaded = picture(scene, ABOVE, painter=painter), (*np.array([15.0, 6.0]) + 10 * SLANT, 0.2)
    assert np.ptp(at(image, ABOVE, (13, 12, 12))) < 12
    assert at(image, ABOVE, shaded).sum() < 0.8 * at(image, ABOVE, (-10, 20, 0.2)).sum()
    for changed in (picture(with_house(3.0), ABOVE, painter=painter), picture(scene, ABOVE, painter=painter, cut=3.0)):
        assert at(changed, ABOVE, shaded) == pytest.approx(at(image, ABOVE, (-10, 20, 0.2)), abs=3)
    hidden = picture(scene, ABOVE, hidden=frozenset({Label.MANMADE}))
    assert at(hidden, ABOVE, (13, 12, 0.2)).argmax() == 1


@pytest.mark.parametrize("size", [None, (0.1, 0.1, 0.1), (100, 0.1, 30)])
def test_every_kind_of_object_is_as_tall_as_its_box(size):
    for kind in Kind:
        own = size or USUAL_SIZE[kind]
        mesh, _ = drawn(Thing(kind, (0.0, 0.0, 0.0, 1.0), own, (-0.3, 0.4)), None)
        assert np.isfinite(mesh.points).all() and np.isfinite(mesh.colours).all()
        assert mesh.points[:, 2].max() == pytest.approx(own[2], rel=0.12, abs=0.1)


def test_every_class_of_actor_fills_its_box():
    for label in ACTORS:
        points = body_mesh(replace(street().ego, label=label, size=TYPICAL_SIZE[label], shape=None), Style()).points
        assert np.abs(points[:, :2]).max() < 0.56 and 0.45 < points[:, 2].max() < 0.52 and points[:, 2].min() < -0.45


def test_a_truck_is_as_high_behind_its_cab_as_its_gaussians():
    def load_top(height):
        centres = np.array([(0.35, 0, 0), (-0.2, 0, height - 1)])
        shape = Gaussians(centres, np.array([np.diag([8.0, 1, 2.4]), np.diag([1.5, 1, 2.4])]), np.full(2, 2.0))
        truck = replace(street().ego, label=Label.TRUCK, size=TYPICAL_SIZE[Label.TRUCK], shape=shape)
        points = body_mesh(truck, Style()).points
        return points[points[:, 0] < -0.2, 2].max() + 0.5

    assert (load_top(0.6), load_top(1.0)) == pytest.approx((0.6, 1.0), abs=0.08)


def test_a_light_shows_its_state_under_a_blue_sky_over_a_plain():
    light = Signal("1", (EASTBOUND,), flat((8, 0), (8, -6)), states=((0.0, "red"), (2.0, "green")))
    scene, painter = replace(street(), roads=replace(street().roads, signals={"1": light})), Painter()
    camera = Camera(np.array([8.0, -3.0, 4.0]), 0.0, 0.0, 12.0, size=SIZE)
    for step, lit in ((0, "red"), (25, "green")):
        image = picture(scene, camera, step, painter)
        shown = {name: (image == list(bytes.fromhex(lamp[1:]))).all(-1).any() for name, lamp in LAMPS.items()}
        assert shown == {name: name == lit for name in LAMPS}
    assert image[0, 0].argmax() == 2 and image[SIZE[1] // 2 + 10, -1].argmax() == 1


def test_the_camera_exports_markings_lie_on_the_painted_line(tmp_path):
    lw_core.export(replace(street(), steps=1), "camera", tmp_path)
    cameras = json.loads((tmp_path / "cameras.json").read_text())
    colour, paint = (np.array(Image.open(tmp_path / "front" / kind / "000000.png")) for kind in ("colour", "markings"))
    v, u = np.nonzero(paint)
    to_world = np.array(cameras["frames"][0]["ego_to_world"]) @ cameras["camera_to_ego"]["front"]
    rays = np.column_stack([u, v, np.ones_like(u)]) @ np.linalg.inv(cameras["intrinsics"]).T @ to_world[:3, :3].T
    ground = to_world[:3, 3] + rays * (0.23 - to_world[2, 3]) / rays[:, 2:]
    assert len(u) > 300 and np.abs(ground[:, 1]).max() < 0.15 and np.median(colour[v, u]) > 220


def test_a_road_runs_on_pale_beyond_the_ground_where_no_light_stands():
    scene = lw_core.generate(0, lw_core.Conditions("street", 0, 0, setting="countryside"))
    camera = replace(ABOVE, target=np.array([50.0, 0.0, 0.2]))
    on_ground, beyond, plain = (
        at(picture(scene, camera), camera, (x, y, 0.2)) for x, y in ((30, 0), (60, 0), (60, 30))
    )
    assert np.ptp(beyond) < 20 < np.ptp(plain) and beyond.sum() > on_ground.sum()
    stop_line = np.array([[44.0, 1.7, 0.2], [44.0, -1.7, 0.2]])
    lights = {"a": Signal("a", (), stop_line, "light", ((0.0, "red"),))}
    lit = replace(scene, roads=replace(scene.roads, signals=lights))
    assert np.array_equal(picture(lit, camera), picture(scene, camera))


def test_recorded_plants_are_drawn_as_lumps_that_hold_their_voxels():
    index = np.argwhere(np.ones((4, 4, 4))) + np.array([-8, 100, 4])
    mesh = foliage_mesh(index)
    assert len(mesh.triangles) == 20 and mesh.points.mean(0) == pytest.approx(voxel_centre(index).mean(0))
    assert np.ptp(mesh.points, axis=0) == pytest.approx([1.6] * 3, abs=0.2)


@pytest.mark.filterwarnings("ignore:the motion from")
def test_a_gltf_has_the_look_in_a_node_for_each_class(tmp_path):
    trimesh = pytest.importorskip("trimesh")
    lw_core.export(
        lw_core.insert_object(street(), "building", 10, 20, size=(12, 10, 18))[0], "gltf", tmp_path / "a.glb"
    )
    nodes = trimesh.load(tmp_path / "a.glb").geometry
    assert {"driveable_surface", "sidewalk", "terrain", "manmade", "markings", "ego", "car_1"} <= set(nodes)
    assert nodes["manmade"].bounds[1, 1] > 18 and nodes["ego"].extents[0] == pytest.approx(
        street().ego.size[0], rel=0.05
    )
    assert b"COLOR_0" in (tmp_path / "a.glb").read_bytes()
