"""A log's map becomes the scene's road network, and its ground comes from that alone."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

from lw_core import formats
from lw_core.formats import waymo
from lw_core.formats.waymo_map import road_network
from lw_core.roads.samples import Relief
from lw_core.roads.surfaces import areas_of, between_kerbs, polygon
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import FLOOR, voxel_index
from lw_core.voxels.road_ground import disagreements
from tests.formats import junction_by_hand as junction
from tests.formats import logs_by_hand as plain
from tests.formats.opendrive_checks import exported, untraced
from tests.samples import real


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Each format's junction, once it has been through a scene file."""
    made = {}

    def scene(name):
        if name not in made:
            folder = tmp_path_factory.mktemp(name)
            formats.save(formats.load(getattr(junction, name)(folder)), folder / "a.lws")
            made[name] = formats.load(folder / "a.lws")
        return made[name]

    return scene


every_format = pytest.mark.parametrize("name", [write.__name__ for write in junction.WRITERS])


def ground(scene, x, y):
    block = scene.background.block(tuple(voxel_index([x, y]).tolist()), (1, 1))
    return block.labels.min() if block.known.all() else None


@every_format
def test_lanes_keep_their_places_widths_links_and_neighbours(name, scenes):
    lanes = scenes(name).roads.lanes
    assert {int(key): [*map(int, lane.successors)] for key, lane in lanes.items()} == junction.SUCCESSORS
    for key, centre in junction.CENTRES.items():
        assert lanes[str(key)].centre[[0, -1]] == pytest.approx(
            np.insert(np.array(centre, float), 2, FLOOR, 1)[[0, -1]], abs=0.07
        )
    for key, other in junction.OPPOSITE.items():
        lane = lanes[str(key)]
        assert (lane.left, lane.right) == (str(other), None) and lane.width == pytest.approx(junction.WIDTH, abs=0.01)
    limit = pytest.approx(11.176) if name in ("waymo", "commonroad") else None
    assert all(lane.speed_limit == limit for lane in lanes.values())


@every_format
def test_the_side_road_gives_way_in_the_junction(name, scenes):
    roads = scenes(name).roads
    assert {int(key) for key, lane in roads.lanes.items() if lane.junction} == junction.INNER
    (only,) = roads.junctions.values()
    assert set(only.yields) == {("8", "2"), ("8", "5")}


@every_format
def test_markings_and_crossings_are_kept_once(name, scenes):
    roads, colour = scenes(name).roads, "white" if name == "commonroad" else "yellow"
    assert [(marking.kind, marking.colour) for marking in roads.markings] == [("solid solid", colour)] * 2
    (crossing,) = roads.crossings
    assert np.abs(crossing.outline[1] - crossing.outline[0]) == pytest.approx([0, 10.5, 0], abs=0.01)


@pytest.mark.parametrize("name", ["gpudrive", "waymo", "commonroad"])
def test_lights_and_signs_stand_at_the_ends_of_their_lanes(name, scenes):
    signals = {signal.kind: signal for signal in scenes(name).roads.signals.values()}
    assert {kind: signal.lanes for kind, signal in signals.items()} == {"light": ("1",), "stop": ("7",)}
    assert signals["light"].stop_line[:, :2] == pytest.approx(np.array([(0, 1.6), (0, -1.6)]), abs=0.01)
    assert [signals["light"].state(time) for time in (0, 0.29, 0.31, 5)] == ["red", "red", "green", "green"]


def test_one_frame_of_a_log_starts_with_the_lights_of_its_time(tmp_path):
    signals = formats.load(junction.gpudrive(tmp_path), frame=2).roads.signals
    assert signals["light-1"].states == ((0.0, "red"), (0.1, "green"))


@every_format
def test_the_ground_is_the_networks_and_is_open_where_the_map_ends(name, scenes):
    scene, kerb = scenes(name), 4.8 if name == "commonroad" else 8
    assert [ground(scene, 30, kerb + t) for t in (-0.5, 1, 10)] == [ROAD, Label.SIDEWALK, None]
    assert {ground(scene, x, y) for x in np.arange(40, 60, 0.4) for y in (0, 3.2)} == {ROAD, None}
    assert not disagreements(scene) and (scene.background.latents.origin == Origin.RECORDED).all()
    roads = scene.background.latents[scene.background.latents.label == ROAD]
    yaws = [
        roads.yaw[np.linalg.norm(roads.position[:, :2] - at, axis=1).argmin()] for at in ((7, 0), (30, 0), (9, -20))
    ]
    assert yaws == pytest.approx([np.nan, 0, np.pi / 2], nan_ok=True, abs=0.01)


@pytest.mark.parametrize("write", [*junction.WRITERS, plain.old_gpudrive, plain.argoverse_sensor])
def test_the_ground_does_not_tell_where_actors_go(write, tmp_path, monkeypatch):
    def load(folder):
        folder.mkdir()
        return formats.load(write(folder))

    staying = load(tmp_path / "staying")
    monkeypatch.setitem(plain.TRACKS, 1, [plain.place(60 * step, -30 * step) for step in range(plain.STEPS)])
    monkeypatch.setitem(plain.TRACKS, 42, [plain.place(20, 3.5 + 25 * step) for step in range(plain.STEPS)])
    leaving = load(tmp_path / "leaving")
    assert (
        leaving.actors[42].track.poses[-1, 1] > 100
        and leaving.background.tiles.keys() == staying.background.tiles.keys()
    )
    for key, tile in staying.background.tiles.items():
        other = leaving.background.tiles[key]
        assert other.corner == tile.corner and np.array_equal(other.labels, tile.labels)
        assert np.array_equal(other.known, tile.known)


def test_an_unknown_road_type_is_named(tmp_path):
    path = plain.gpudrive(tmp_path)
    content = json.loads(path.read_text())
    content["roads"][0]["type"] = "tram_rail"
    path.write_text(json.dumps(content))
    assert "Roads of the unknown type 'tram_rail' were left out: 1 in all." in formats.load(path).source.notes


def test_a_turn_with_its_own_light_keeps_it(tmp_path):
    path = junction.gpudrive(tmp_path)
    content = json.loads(path.read_text())
    turn = plain.points((0, 0), (4, -1), (7, -5.8))
    content["roads"].append({"type": "lane", "id": 10, "geometry": turn})
    content["tl_states"]["10"] = content["tl_states"]["2"] | {"state": ["arrow_go"] * 2, "time_index": [1, 4]}
    path.write_text(json.dumps(content))
    lights = {each.lanes: each.states for each in formats.load(path).roads.signals.values() if each.kind == "light"}
    assert lights.keys() == {("2",), ("10",)}
    assert lights["10",] == ((0.0, "off"), (0.1, "green"), (0.2, "off"), (0.4, "green"))


def test_the_road_between_kerbs_leaves_an_island_out():
    island = [(10, 4), (10, 6), (20, 6), (20, 4), (10, 4)]
    kerbs = [
        np.pad(np.array(line, float), ((0, 0), (0, 1))) for line in ([(0, 0), (30, 0)], [(30, 10), (0, 10)], island)
    ]
    road = between_kerbs(kerbs, [])
    assert (road ^ (shapely.box(0, 0, 30, 10) - shapely.box(10, 4, 20, 6))).area < 0.1
    parts = [polygon(area.outline) for area in areas_of(road, "road", Relief(kerbs[0]))]
    assert sum(part.area for part in parts) == pytest.approx(280, abs=0.1)


@every_format
def test_vehicles_stand_on_the_ground(name, scenes):
    for actor in (scene := scenes(name)).actors.values():
        x, y, z = actor.first_pose[:3]
        assert z - actor.size[2] / 2 == pytest.approx(scene.background.ground_height(x, y), abs=0.2)


@every_format
def test_the_map_goes_out_as_opendrive_with_every_lane_and_link(name, scenes, tmp_path):
    network, back = exported(scenes(name), tmp_path / "a.xodr")
    assert untraced(network, back) == untraced(back, network) == [] and len(back.signals) == len(network.signals)


def test_links_found_from_shape_are_those_that_waymo_states():
    path = real("logs/waymo-tfrecord/motion_data_one_scenario.tfrecord")
    features = waymo._features(waymo._parsed("Scenario", next(waymo._records(path)), path))
    bare = replace(features, lanes=[replace(lane, successors=()) for lane in features.lanes])
    stated, found = (
        {(lane.id, name) for lane in network.lanes.values() for name in lane.successors}
        for network in (road_network(features, links_known=True), road_network(bare, links_known=False))
    )
    assert len(stated & found) >= 0.98 * len(stated | found)
