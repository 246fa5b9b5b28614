import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.roads.queries import lane_direction
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.lattice import voxel_index
from lw_core.scene.surface import off_road, on_road
from lw_core.scene.track import wrap
from lw_core.voxels.frames import frame
from tests.formats import logs_by_hand as by_hand
from tests.samples import real, real_files


def assert_replayed(scene, expected, folder):
    """Each of the `expected` rows of time, x, y and yaw must be a row of the tracks export."""
    formats.export(scene, "tracks", folder / "tracks.csv")
    with (folder / "tracks.csv").open() as stream:
        rows = np.array([[row[key] for key in ("time", "x", "y", "yaw")] for row in csv.DictReader(stream)], float)
    expected = np.array(expected)
    distance, nearest = KDTree(rows[:, :3]).query(expected[:, :3])
    assert distance.max() < 0.01
    assert np.degrees(np.abs(wrap(rows[nearest, 3] - expected[:, 3]))).max() < 0.1


@pytest.mark.parametrize("write", by_hand.WRITERS)
def test_a_log_replays_on_the_road_of_its_map(write, tmp_path):
    scene = formats.load(write(tmp_path))
    assert list(scene.actors) == [0, 42] and all(actor.intent.pinned for actor in scene.actors.values())
    expected = [
        (n / 10, *xy, by_hand.HEADINGS[name]) for name, track in by_hand.TRACKS.items() for n, xy in enumerate(track)
    ]
    assert_replayed(scene, expected, tmp_path)
    view = frame(scene, 0)
    assert np.flatnonzero(view.semantics[130, :, 2] == ROAD).tolist() == pytest.approx(list(range(95, 114)), abs=1)
    assert view.instances[tuple(voxel_index([20, 3.5, 0.4]))] == 42 and not view.inside[130, 180, 0]
    assert [np.cos(lane_direction(scene, 10, y)) for y in (-0.5, 4.5)] == pytest.approx([1, -1], abs=1e-3)


def test_one_frame_of_a_log_keeps_each_speed(tmp_path):
    scene = formats.load(by_hand.gpudrive(tmp_path), frame=2)
    assert scene.steps == 1 and scene.actors[42].first_pose.x == pytest.approx(19)
    assert scene.actors[42].intent.speed == pytest.approx(5) and not scene.actors[42].intent.pinned


@pytest.mark.parametrize("write", [by_hand.gpudrive, by_hand.commonroad])
def test_a_log_saved_on_windows_reads_the_same(write, tmp_path):
    path = write(tmp_path)
    (tmp_path / "Fahrt ü.TXT").write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert (
        formats.load(tmp_path / "Fahrt ü.TXT").actors[42].track.poses == formats.load(path).actors[42].track.poses
    ).all()


@pytest.mark.parametrize(("value", "cause"), [(float("nan"), "not a number"), (1e12, "km from the others")])
def test_impossible_positions_are_refused(value, cause, tmp_path):
    path = by_hand.gpudrive(tmp_path)
    content = json.loads(path.read_text())
    content["objects"][1]["position"][2]["x"] = value
    path.write_text(json.dumps(content))
    with pytest.raises(LatentWorldError, match=f"object 42 .*{cause}"):
        formats.load(path)


def test_xml_cannot_pull_in_another_file(tmp_path):
    (tmp_path / "a.xml").write_text('<!DOCTYPE a [<!ENTITY e SYSTEM "b.txt">]><commonRoad>&e;</commonRoad>')
    with pytest.raises(LatentWorldError, match="DOCTYPE"):
        formats.load(tmp_path / "a.xml")


def test_a_scenario_without_its_map_names_it(tmp_path):
    path = by_hand.argoverse(tmp_path)
    (tmp_path / "log_map_archive_a.json").unlink()
    with pytest.raises(LatentWorldError, match=r"log_map_archive_a\.json"):
        formats.load(path)


def test_a_sensor_log_opens_by_its_map_from_within_the_maps_folder(tmp_path, monkeypatch):
    by_hand.argoverse_sensor(tmp_path)
    monkeypatch.chdir(tmp_path / "map")
    assert list(formats.load("log_map_archive_a.json").actors) == [0, 42]


def recorded_states(path):
    """Time, x, y and yaw of every valid state, read without the importer."""
    if path.suffix == ".json":
        content = json.loads(path.read_text())
        unit = 1 if "metadata" in content else np.pi / 180
        states = (enumerate(zip(o["position"], o["heading"], o["valid"], strict=True)) for o in content["objects"])
        return [(n / 10, p["x"], p["y"], yaw * unit) for rows in states for n, (p, yaw, valid) in rows if valid]
    if path.suffix == ".xml":
        root = ElementTree.parse(path).getroot()
        states = [*root.iterfind("*/initialState"), *root.iterfind("*/trajectory/state")]
        paths = "time/exact", "position/point/x", "position/point/y", "orientation/exact"
        rows = [[state.findtext(name) for name in paths] for state in states]
        return np.array([row for row in rows if all(row)], float).reshape(-1, 4) * (
            float(root.get("timeStepSize")),
            1,
            1,
            1,
        )
    if tables := list(path.glob("*.parquet")):
        rows = pytest.importorskip("pyarrow.parquet").read_table(tables[0]).to_pylist()
        return [(row["timestep"] / 10, row["position_x"], row["position_y"], row["heading"]) for row in rows]
    read = pytest.importorskip("pyarrow.feather").read_table
    poses = {row["timestamp_ns"]: row for row in read(path / "city_SE3_egovehicle.feather").to_pylist()}
    boxes = [row for row in read(next(path.glob("annotations*"))).to_pylist() if row["category"] != "EGO_VEHICLE"]
    stamps, states = sorted({row["timestamp_ns"] for row in boxes}), []
    for box in boxes[::25]:
        ego = poses[box["timestamp_ns"]]
        outer, inner = (Rotation.from_quat([row[f"q{axis}"] for axis in "xyzw"]) for row in (ego, box))
        x, y, _ = outer.apply([box[f"t{axis}_m"] for axis in "xyz"]) + [ego[f"t{axis}_m"] for axis in "xyz"]
        states.append((stamps.index(box["timestamp_ns"]) / 10, x, y, (outer * inner).as_euler("ZYX")[0]))
    return states


def shares(scene):
    """Of the states of moving vehicles, the shares whose centre is on the road, and on other ground."""
    vehicles = [actor.track for actor in scene.actors.values() if actor.label in (Label.CAR, Label.TRUCK, Label.BUS)]
    centres = np.concatenate([track.poses[np.hypot(*track.velocities().T) > 1, :2] for track in vehicles])
    return [test(scene.background, centres).mean() for test in (on_road, off_road)] if len(centres) else (1, 0)


@pytest.mark.parametrize("path", [*real_files("logs/[ac]*/*"), *real_files("logs/waymo-json/*")])
def test_a_real_log_returns_every_state(path, tmp_path):
    expected, scene = recorded_states(path), formats.load(path)
    if len(expected):
        assert_replayed(scene, expected, tmp_path)
    on, off = shares(scene)
    # Argoverse's tracks go on past the edge of its maps, where the ground is unknown.
    assert off <= 0.03 and on >= (0.75 if path.is_dir() else 0.97)


def test_a_real_waymo_record_has_its_vehicles_on_the_ground():
    scene = formats.load(real("logs/waymo-tfrecord/motion_data_one_scenario.tfrecord"))
    assert (scene.steps, len(scene.actors)) == (91, 83) and shares(scene)[0] >= 0.97
    gaps = [
        a.first_pose.z - a.size[2] / 2 - scene.background.ground_height(*a.first_pose[:2])
        for a in scene.actors.values()
    ]
    assert np.median(np.abs(gaps)) < 0.2
