from xml.etree import ElementTree

import numpy as np
import pytest

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.roads.queries import lane_direction
from lw_core.scene.classes import ROAD, Label
from lw_core.voxels.frames import frame
from tests.formats.logs_by_hand import north_road
from tests.samples import real

pytest.importorskip("sumo", reason="maps are read by SUMO, from the 'maps' extra")


@pytest.mark.parametrize(("rule", "side", "north"), [("RHT", "right", 1), ("LHT", "left", -1)])
def test_the_ego_starts_in_the_nearest_lane_in_the_maps_coordinates(rule, side, north, tmp_path):
    scene = formats.load(north_road(tmp_path, rule), at=(1010, 600))
    assert scene.side == side
    assert scene.source.origin[:4] == pytest.approx((1002, 600, -0.2, north * np.pi / 2), abs=0.51)
    assert (frame(scene, 0).semantics[100] == ROAD).sum() == pytest.approx(20, abs=1)
    assert [np.cos(lane_direction(scene, 0, y * north)) for y in (0, 5)] == pytest.approx([1, -1], abs=1e-3)


def test_a_place_off_the_map_is_told_where_the_roads_are(tmp_path):
    with pytest.raises(LatentWorldError, match="x 998 to 1002, y 500 to 700"):
        formats.load(north_road(tmp_path), at=(0, 0))


def test_a_scenario_names_the_map_that_it_came_from(tmp_path):
    pytest.importorskip("scenariogeneration")
    formats.export(formats.load(north_road(tmp_path)), "xosc", tmp_path / "out" / "a.xosc")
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
    scene = formats.load(real(f"maps/{name}"))
    labels = frame(scene, 0).semantics
    assert scene.side == side and labels[100, 100, 2] == ROAD and abs(lane_direction(scene, 0, 0)) < 0.2
    assert (labels[:, :, 8] == Label.MANMADE).any() == name.endswith(".osm")
