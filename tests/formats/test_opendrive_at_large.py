"""The xodr export of every kind of scene, before all three judges. Without --long, one generated scene and one log."""

import pytest

import lw_core
from lw_core.scene.scene import ROAD_KINDS
from tests.formats.opendrive_checks import assert_sound
from tests.samples import real_files

QUICK = ("[6]", "USA_Peach")


@pytest.fixture(autouse=True)
def quick_or_long(request):
    if not request.config.getoption("--long") and not any(mark in request.node.name for mark in QUICK):
        pytest.skip("runs with --long")


@pytest.mark.parametrize("seed", range(100))
def test_a_generated_scene(seed, tmp_path):
    conditions = lw_core.Conditions(ROAD_KINDS[seed % len(ROAD_KINDS)], 0.0, 0.0, free_roads=seed % 45 < 6 and seed > 9)
    scene = lw_core.generate(seed, conditions, side="left" if seed % 4 == 3 else "right")
    # Driving on makes the network grow.
    assert_sound(lw_core.animate(scene, 30) if seed % 5 == 4 else scene, tmp_path / "a.xodr")


@pytest.mark.parametrize("path", real_files("logs/*/*") + real_files("maps/osm/*.osm"))
def test_a_real_log_or_map(path, tmp_path):
    assert_sound(lw_core.load(path), tmp_path / "a.xodr")
