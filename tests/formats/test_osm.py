import bz2
import gzip
import zipfile

import numpy as np
import pytest

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.formats.driving_side import side_at
from lw_core.formats.reading import MAX_TEXT
from lw_core.roads.moving import to_source
from lw_core.roads.queries import lane_at, lane_direction
from lw_core.roads.routes import turning
from lw_core.roads.surfaces import polygon
from lw_core.voxels.road_ground import disagreements
from tests.formats import logs_by_hand
from tests.formats.opendrive_checks import exported, untraced
from tests.formats.osm_by_hand import HOUSE, MAIN, SIDE, osm_text
from tests.samples import street

pytest.importorskip("sumo", reason="OpenStreetMap is read by SUMO, from the 'maps' extra")


def imported(folder, *ways, **options):
    (folder / "a.osm").write_text(osm_text(*ways, **options))
    return formats.load(folder / "a.osm")


def driven(scene):
    return {name: lane for name, lane in scene.roads.lanes.items() if lane.kind == "driving"}


def outline(scene):
    return sorted((name, round(lane.length, 1)) for name, lane in scene.roads.lanes.items()), len(scene.roads.areas)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("osm"), MAIN, SIDE, HOUSE)


def test_lanes_limits_neighbours_markings_and_buildings_are_kept(town):
    lanes = driven(town)
    main = [lane for name, lane in lanes.items() if name.lstrip("-").startswith("101")]
    side = [lane for name, lane in lanes.items() if name.lstrip("-").startswith("102")]
    assert [lane.speed_limit for lane in main + side] == pytest.approx([60 / 3.6] * 8 + [8.94] * 2, abs=0.01)
    assert all(town.roads.lanes[lane.left].kind == "driving" for lane in main + side)
    assert all(town.roads.lanes[lane.right].kind == "sidewalk" for lane in side)
    assert sorted(marking.kind for marking in town.roads.markings) == ["broken"] * 5 + ["solid"] * 2
    for lane in lanes.values():
        assert all(np.linalg.norm(lanes[name].centre[0] - lane.centre[-1]) < 0.02 for name in lane.successors)
    (house,) = (area for area in town.roads.areas if area.kind == "building")
    assert polygon(house.outline).area == pytest.approx(200, abs=2) and not disagreements(town)


def giving_way(scene):
    """The roads from which traffic gives way to another road's."""
    (junction,) = scene.roads.junctions.values()
    pairs = ([scene.roads.predecessors[name][0].lstrip("-")[:3] for name in pair] for pair in junction.yields)
    return {first for first, second in pairs if first != second}


def test_the_ego_starts_in_a_lane_before_the_junction(town):
    lane = lane_at(town.roads, (0, 0), 0.0).lane
    assert not lane.junction and lane.successors and abs(lane_direction(town, 0, 0)) < 0.2


def test_it_goes_out_as_opendrive_with_every_lane_and_link(town, tmp_path):
    network, back = exported(town, tmp_path / "a.xodr")
    assert untraced(network, back) == untraced(back, network) == []


def test_the_minor_road_gives_way(town):
    assert giving_way(town) == {"102"} and not town.roads.signals


def test_signs_and_crossings_are_kept(tmp_path):
    nodes = {5: {"highway": "stop", "direction": "forward"}, 6: {"highway": "crossing"}}
    scene = imported(tmp_path, MAIN, (SIDE[0], {"highway": "primary", "lanes": "2"}), nodes=nodes)
    (sign,), (crossing,) = scene.roads.signals.values(), to_source(scene.roads, scene.source.origin).crossings
    assert (sign.kind, sign.lanes) == ("stop", ("102_1",)) and giving_way(scene) == {"102"}
    assert np.abs(crossing.outline[1] - crossing.outline[0])[:2] == pytest.approx([0, 14], abs=0.7)
    assert crossing.outline[:, 0].mean() == pytest.approx(150, abs=1)


def test_lights_never_give_green_to_two_roads_at_once(tmp_path):
    roads = imported(tmp_path, MAIN, SIDE, nodes={2: {"highway": "traffic_signals"}}).roads
    straight = [lane for lane in roads.lanes.values() if lane.junction and abs(turning(lane)) < 0.1]
    turns = [lane for lane in roads.lanes.values() if lane.junction and turning(lane) > 1]
    (left,) = (lane for lane in turns if roads.predecessors[lane.id][0].startswith("102"))

    def green(lane):
        (light,) = (each for each in roads.signals.values() if {lane.id, *roads.predecessors[lane.id]} & {*each.lanes})
        return {time for time in range(200) if light.state(time) == "green"}

    assert [junction.control for junction in roads.junctions.values()] == ["signals"] and len(straight) == 4
    assert green(left) and all(green(lane) and not green(lane) & green(left) for lane in straight)


def test_a_road_that_meets_no_other_is_kept(tmp_path):
    assert len(driven(imported(tmp_path, SIDE))) == 2
    motorway = ([11, 12], {"highway": "motorway", "lanes": "3", "oneway": "yes"})
    assert sum(name.startswith("103") for name in driven(imported(tmp_path, MAIN, SIDE, motorway))) == 3


@pytest.mark.parametrize("form", ["ways first", "out geom"])
def test_what_overpass_writes_reads_the_same(form, town, tmp_path):
    assert outline(imported(tmp_path, MAIN, SIDE, HOUSE, form=form)) == outline(town)


@pytest.mark.parametrize(
    ("at", "tag", "side"),
    [((77.2, 28.61), {}, "left"), ((11, 48), {"driving_side": "left"}, "left"), ((11, 48), {}, "right")],
)
def test_traffic_keeps_to_the_side_of_the_tag_or_else_the_country(at, tag, side, tmp_path):
    scene = imported(tmp_path, (SIDE[0], SIDE[1] | tag), at=at)
    own = driven(scene)["101_1"]
    oncoming = scene.roads.lanes[own.right if side == "left" else own.left]
    assert scene.side == side and oncoming.kind == "driving"
    assert own.line.locate(oncoming.centre[0])[1] == pytest.approx(-3.5 if side == "left" else 3.5, abs=0.05)


def test_one_road_that_keeps_the_other_side_is_an_exception(tmp_path):
    ways = [([a, b], SIDE[1]) for a, b in ((1, 2), (2, 6), (6, 3), (4, 2))]
    assert imported(tmp_path, *ways, ([11, 12], SIDE[1] | {"driving_side": "left"})).side == "right"


def test_each_country_has_its_side():
    left = [(100.5, 13.75), (114.17, 22.3), (36.82, -1.29), (14.51, 35.9), (-2.1, 49.19), (-76.8, 18.0), (1.31, 51.13)]
    right = [(114.06, 22.56), (102.63, 17.97), (-5.35, 36.14), (1.86, 50.95), (131.9, 43.12), (96.16, 16.84)]
    assert [side_at(*place) for place in left + right] == ["left"] * len(left) + ["right"] * len(right)


def packed(path, kind):
    out = path.with_name(f"{path.name}.{kind}")
    if kind == "zip":
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(path, f"maps/{path.name}")
            archive.writestr(f"__MACOSX/maps/._{path.name}", "")
            archive.writestr("README.txt", "A map")
    elif kind == "pbf":
        osmium = pytest.importorskip("osmium")
        with osmium.SimpleWriter(out) as writer:
            for entry in osmium.FileProcessor(path):
                writer.add(entry)
    else:
        out.write_bytes({"gz": gzip, "bz2": bz2}[kind].compress(path.read_bytes()))
    return out


@pytest.mark.parametrize("kind", ["pbf", "gz", "bz2", "zip"])
def test_a_compressed_extract_reads_the_same(kind, town, tmp_path):
    (tmp_path / "a.osm").write_text(osm_text(MAIN, SIDE, HOUSE))
    path = packed(tmp_path / "a.osm", kind)
    assert outline(formats.load(path)) == outline(town)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(LatentWorldError, match="cut off or damaged"):
        formats.load(path)


@pytest.mark.parametrize("kind", ["gz", "zip"])
@pytest.mark.parametrize("write", [logs_by_hand.north_road, logs_by_hand.commonroad, logs_by_hand.gpudrive])
def test_other_compressed_maps_and_logs_read_the_same(write, kind, tmp_path):
    path = write(tmp_path)
    assert outline(formats.load(packed(path, kind))) == outline(formats.load(path))


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"<osm>" + b" " * MAX_TEXT, 1))
    with pytest.raises(LatentWorldError, match="limit of 64 MB"):
        formats.load(tmp_path / "a.gz")


def test_files_that_cannot_be_imported_are_told_what_to_do(tmp_path):
    formats.export(street(), "tracks", tmp_path / "a.csv")
    (tmp_path / "a.pb").write_bytes(logs_by_hand.nested(1, logs_by_hand.nested(1, b"2020a")))
    (tmp_path / "a.json").write_text('{"generator": "Overpass API", "elements": []}')
    advice = {
        tmp_path / "a.csv": r"open the scene's \.lws",
        tmp_path / "a.pb": "write it as XML with commonroad-io",
        tmp_path / "a.json": r"\[out:xml\]",
        packed(tmp_path / "a.csv", "zip"): "unpack it",
        packed(logs_by_hand.waymo(tmp_path), "gz"): "unpack it",
    }
    for path, words in advice.items():
        with pytest.raises(LatentWorldError, match=words):
            formats.load(path)
