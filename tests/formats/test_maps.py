import gzip
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.roads.queries import lane_at, lane_direction
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.lattice import voxel_index
from lw_core.voxels.frames import frame
from tests.formats.logs_by_hand import north_road
from tests.formats.maps_by_hand import lane, load_map, road, section
from tests.samples import real


@pytest.mark.parametrize(("rule", "side", "north"), [("RHT", "right", 1), ("LHT", "left", -1)])
def test_the_ego_starts_in_the_nearest_lane_in_the_maps_coordinates(rule, side, north, tmp_path):
    scene = formats.load(north_road(tmp_path, rule), at=(1010, 600))
    assert scene.side == side
    assert scene.source.origin[:4] == pytest.approx((1002, 600, -0.2, north * np.pi / 2), abs=1e-3)
    assert (frame(scene, 0).semantics[100] == ROAD).sum() == pytest.approx(20, abs=1)
    assert [np.cos(lane_direction(scene, 0, y * north)) for y in (0, 5)] == pytest.approx([1, -1], abs=1e-3)


def test_a_road_is_open_at_its_end_and_all_its_lanes_go_round_a_loop(tmp_path):
    lanes = section(*(lane(number, before=number, after=number) for number in (-1, -2, -3)))
    loop = road(2, 40, 0, 0, 3 * np.pi, f'<arc curvature="{1 / 3}"/>', lanes, before=(1, "end"))
    scene = load_map(tmp_path, road(1, length=40, lanes=lanes), loop, at=(20, -1.75))
    labels = frame(scene, 0).semantics[:, :, 2]
    for each in scene.roads.lanes.values():
        assert (labels[tuple(voxel_index(each.line.position(each.line.evenly(1.0))[4:-4, :2]).T)] == ROAD).all()
    assert set(labels[30:50, 90]) <= {ROAD, FREE}


@pytest.mark.parametrize("packing", ["gz", "zip"])
def test_a_packed_map_gives_the_map_itself(packing, tmp_path):
    plain, packed = north_road(tmp_path).read_bytes(), tmp_path / f"north.xodr.{packing}"
    packed.write_bytes(gzip.compress(plain))
    if packing == "zip":
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("maps/north.xodr", plain)
    scene = formats.load(packed)
    assert (scene.name, scene.roads.opendrive) == ("north", plain)


def test_a_place_off_the_map_is_told_where_the_roads_are(tmp_path):
    with pytest.raises(LatentWorldError, match="x 998 to 1002, y 500 to 700"):
        formats.load(north_road(tmp_path), at=(0, 0))


def test_a_scenario_gets_its_map_from_the_scene(tmp_path):
    scene = formats.load(north_road(tmp_path))
    north_road(tmp_path).unlink()
    formats.export(scene, "xosc", tmp_path / "out" / "a.xosc")
    assert ElementTree.parse(tmp_path / "out" / "a.xosc").find(".//LogicFile").get("filepath") == "./a.roads.xodr"
    assert (tmp_path / "out" / "a.roads.xodr").read_bytes() == north_road(tmp_path).read_bytes()


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("opendrive/soderleden.xodr", "right"),
        ("opendrive/straight_500m_signs.xodr", "right"),
        ("osm/kingsway_junction.osm", "left"),
    ],
)
def test_a_real_map_puts_the_ego_in_a_lane(name, side):
    if name.endswith(".osm"):
        pytest.importorskip("sumo", reason="OpenStreetMap is read by SUMO, from the 'maps' extra")
    scene = formats.load(real(f"maps/{name}"))
    labels = frame(scene, 0).semantics
    assert scene.side == side and labels[100, 100, 2] == ROAD and abs(lane_direction(scene, 0, 0)) < 0.2
    assert not lane_at(scene.roads, (0, 0), 0.0).lane.junction
    assert (labels[:, :, 8] == Label.MANMADE).any() == name.endswith(".osm")
