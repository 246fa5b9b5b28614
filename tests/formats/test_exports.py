import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.palette import CALM, EGO_COLOUR
from lw_core.scene.shapes import Gaussians
from lw_core.voxels.frames import frame
from tests.samples import FLOOR, far_away, moving, street


def test_tracks_cover_any_range_at_any_rate(tmp_path):
    formats.export(street(), "tracks", tmp_path / "a.csv", start=0.25, stop=0.8, rate=4)
    with (tmp_path / "a.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert ",".join(rows[0]) == "time,id,class,x,y,z,yaw,length,width,height,speed,name"
    ego = [[float(row[key]) for key in ("time", "x", "speed")] for row in rows if row["id"] == "0"]
    assert ego == [[0.25, 1.25, 5], [0.5, 2.5, 5], [0.75, 3.75, 5]]
    assert [row["time"] for row in rows if row["class"] == "pedestrian"] == ["0.25", "0.75"]
    about = json.loads((tmp_path / "a.csv.json").read_text())
    assert (about["seeds"], about["weights"], about["classes"][4]) == ({"motion": 7}, "abc123", "car")


@pytest.mark.parametrize(
    ("format", "wish", "cause"),
    [
        ("las", {}, "not an export format"),
        ("tracks", {"stop": 2}, "runs from 0 to 1 s"),
        ("tracks", {"start": 0.6, "stop": 0.5}, "cannot export"),
        ("tracks", {"rate": 0}, "rate"),
        ("tracks", {"ego": "free"}, "no choice of ego"),
        ("xosc", {"version": "1.1"}, "one of 1.2, 1.3, 1.0"),
    ],
)
def test_an_impossible_export_is_refused(format, wish, cause, tmp_path):
    with pytest.raises(LatentWorldError, match=cause):
        formats.export(street(), format, tmp_path / "a", **wish)
    assert not list(tmp_path.iterdir())


def test_lidar_points_lie_on_their_surfaces_and_cast_shadows(tmp_path):
    scene = street()
    formats.export(scene, "lidar", tmp_path, rate=1)
    sequence = tmp_path / "sequences" / "00"
    pose = np.loadtxt(sequence / "poses.txt")[1].reshape(3, 4)
    points = np.fromfile(sequence / "velodyne" / "000001.bin", np.float32).reshape(-1, 4)[:, :3]
    labels = np.fromfile(sequence / "labels" / "000001.label", np.uint32)
    world = points @ pose[:, :3].T + pose[:, 3] + (0, 0, FLOOR + 1.85)
    assert np.abs(world[labels == 40, 2] - FLOOR).max() < 0.01
    assert np.abs(world[labels == 50, 1] - 12).max() < 0.01
    assert np.abs(world[labels == 252 | 1 << 16] - scene.actors[1].track.at(10)[:3]).max() < 2.7
    assert not ((world[:, 1] > 12.1) & (world[:, 0] > 6) & (world[:, 0] < 19)).any()


@pytest.mark.parametrize(
    ("name", "standing", "moves"),
    [
        ("car", 10, 252),
        ("bicycle", 11, 253),
        ("pedestrian", 30, 254),
        ("motorcycle", 15, 255),
        ("bus", 13, 257),
        ("truck", 18, 258),
        ("trailer", 20, 259),
        ("construction_vehicle", 20, 259),
    ],
)
def test_lidar_labels_an_actor_as_moving_while_it_moves(name, standing, moves, tmp_path):
    scene = street(5)
    actor = moving(7, Label[name.upper()], 15, 0, 0, 10, 5)
    actor.track.poses[2:] = actor.track.poses[2]
    formats.export(replace(scene, actors={0: scene.ego, 7: actor}, next_id=8), "lidar", tmp_path, rate=2.5, beams="32")
    scans = [np.fromfile(path, "<u4") for path in sorted(tmp_path.rglob("*.label"))]
    assert [set(scan[scan >> 16 == 7] & 0xFFFF) for scan in scans] == [{moves}, {standing}]
    assert all(scan[scan >> 16 == 0].max() < 252 for scan in scans)


def test_camera_pixels_lead_back_to_the_world(tmp_path):
    scene = street(1)
    formats.export(scene, "camera", tmp_path, cameras="surround")
    cameras = json.loads((tmp_path / "cameras.json").read_text())
    for name, actor in (("front", scene.actors[1]), ("back", scene.actors[2]), ("front_right", scene.actors[5])):
        semantic, instance, depth = (
            np.array(Image.open(tmp_path / name / kind / "000000.png")) for kind in ("semantic", "instance", "depth")
        )
        v, u = np.indices(depth.shape)
        optical = (
            np.stack([u, v, np.ones_like(u)], -1) @ np.linalg.inv(cameras["intrinsics"]).T * depth[..., None] / 256
        )
        to_world = np.array(cameras["frames"][0]["ego_to_world"]) @ cameras["camera_to_ego"][name]
        world = optical @ to_world[:3, :3].T + to_world[:3, 3]
        assert np.abs(world[semantic == Label.TERRAIN, 2] - FLOOR).max() < 0.01
        assert np.abs(world[instance == actor.id] - actor.first_pose[:3]).max() < actor.size[0] / 2 + 0.5
        assert (semantic[instance == actor.id] == actor.label).all() and not depth[semantic == FREE].any()


def test_ply_keeps_each_gaussians_covariance_and_opacity(tmp_path):
    plyfile, rng = pytest.importorskip("plyfile"), np.random.default_rng(0)
    gaussians = Gaussians(rng.normal(size=(9, 3)), rng.normal(size=(9, 3, 3)), np.arange(9.0))
    formats.export(street(), "ply", tmp_path / "a.ply", decoder=lambda *_: (gaussians, np.arange(9)))
    ply = plyfile.PlyData.read(tmp_path / "a.ply")

    def columns(*names):
        return np.stack([ply["vertex"][name] for name in names], 1)

    axes = Rotation.from_quat(columns("rot_1", "rot_2", "rot_3", "rot_0")).as_matrix()
    whitened = gaussians.whitening[1:] @ axes * np.exp(columns("scale_0", "scale_1", "scale_2"))[:, None]
    assert np.allclose(whitened @ whitened.transpose(0, 2, 1), np.eye(3), atol=1e-3)
    assert np.allclose(columns("x", "y", "z"), gaussians.centre[1:])
    assert np.allclose(1 / (1 + np.exp(-ply["vertex"]["opacity"])), 1 - 0.5 ** np.arange(1, 9))
    assert np.allclose(255 * (0.5 + 0.2820948 * columns("f_dc_0", "f_dc_1", "f_dc_2")), CALM[1:9], atol=0.1)
    assert json.loads(ply.comments[0])["weights"] == "abc123"


def test_vtk_reads_the_gltf_with_y_up(tmp_path):
    pytest.importorskip("trimesh")
    pyvista, scene = pytest.importorskip("pyvista"), street(1)
    scene = scene.with_actors(moving(9, Label.BUS, 50, 60, np.pi / 2, 0, 1))
    formats.export(scene, "gltf", tmp_path / "a.glb", shapes="voxels")
    bounds = np.array([mesh.bounds for mesh in pyvista.read(tmp_path / "a.glb").recursive_iterator(skip_none=True)])
    assert len(bounds) == 4 + len(scene.actors)
    for expected, within in (((4, 20, 0.2, 3.8, -12.4, -12), 1e-4), ((48.65, 51.35, 0.2, 3.5, -65.75, -54.25), 0.3)):
        assert np.abs(bounds - expected).max(1).min() < within
    assert b"abc123" in (tmp_path / "a.glb").read_bytes()


def test_the_mcap_reader_finds_grids_poses_and_boxes(tmp_path):
    pytest.importorskip("foxglove")
    readers, decoders = pytest.importorskip("mcap.reader"), pytest.importorskip("mcap_protobuf.decoder")
    scene = far_away(street(3))
    formats.export(scene, "mcap", tmp_path / "a.mcap")
    with (tmp_path / "a.mcap").open("rb") as stream:
        reader = readers.make_reader(stream, decoder_factories=[decoders.DecoderFactory()])
        last = {item.channel.topic: item.decoded_message for item in reader.iter_decoded_messages()}
        assert json.loads(next(reader.iter_metadata()).metadata["seeds"]) == {"motion": 7}
    grid = last["/occupancy"]
    strides = grid.cell_stride, grid.row_stride, grid.slice_stride
    labels = np.ndarray((grid.column_count, grid.row_count, 16), np.uint8, grid.data, grid.fields[4].offset, strides)
    assert (labels == frame(scene, 2).semantics).all()
    assert [entity.id for entity in last["/actors"].entities] == ["0", "1", "2", "5"]
    for place in (last["/tf"].translation, last["/actors"].entities[0].cubes[0].pose.position):
        assert (place.x, place.y) == pytest.approx((512345.25 + np.cos(2.5), -4100.5 + np.sin(2.5)), abs=1e-6)


def assert_shows_the_street(picture):
    hues = picture / np.maximum(picture.sum(-1, keepdims=True), 1)
    for colour in (EGO_COLOUR, CALM[ROAD], CALM[Label.CAR], CALM[Label.TERRAIN]):
        assert (np.abs(hues - colour / colour.sum()).max(-1) < 0.02).sum() > 50
    red, _, blue = picture[0].mean(0)
    assert blue > red + 20 and blue > 200


def test_the_gif_keeps_its_pace(tmp_path):
    formats.export(street(), "gif", tmp_path / "a.gif", rate=3)
    with Image.open(tmp_path / "a.gif") as gif:
        assert json.loads(gif.info["comment"])["rate"] == 3
        durations = [gif.seek(number) or gif.info["duration"] for number in range(gif.n_frames)]
        assert durations == [330, 340, 330, 330]
        assert_shows_the_street(np.array(gif.convert("RGB")))


def test_the_video_decodes_to_its_frames(tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    formats.export(street(3), "mp4", tmp_path / "-a: b.mp4")
    about, *pictures = ffmpeg.read_frames(str(tmp_path / "-a: b.mp4"))
    assert (len(pictures), about["fps"]) == (3, 10)
    assert_shows_the_street(np.frombuffer(pictures[0], np.uint8).reshape(*about["size"][::-1], 3))


def test_a_video_from_the_drivers_seat_has_sky_and_no_ego_and_one_from_above_the_reverse(tmp_path):
    for view, has_sky, has_ego in (("driver", True, False), ("above", False, True)):
        formats.export(street(), "gif", tmp_path / "a.gif", stop=0, view=view)
        with Image.open(tmp_path / "a.gif") as gif:
            picture = np.array(gif.convert("RGB"))
        hues = picture / np.maximum(picture.sum(-1, keepdims=True), 1)
        red, _, blue = picture[0].mean(0)
        assert ((np.abs(hues - EGO_COLOUR / EGO_COLOUR.sum()).max(-1) < 0.02).sum() > 50) == has_ego
        assert (blue > red + 20) == has_sky
