import gc
import weakref

import numpy as np
import pytest

import lw_core as lw
from lw_core.formats.maps.ground import ground_along
from lw_core.formats.openscenario import read_scenario
from lw_core.scenarios.drivers.observation import Controls
from lw_core.scenarios.trial import trial
from lw_core.simulation.playing import play
from tests.formats.scenario_by_hand import NEAR, scenario
from tests.roads.by_hand import network, road
from tests.simulation.stages import INNER, WIDE, stage


class Ditch:
    def step(self, seen):
        return Controls(0.0, -0.003)


@pytest.mark.parametrize("ego", ["replay", "careful"])
def test_a_case_comes_out_as_it_does_when_it_is_imported_and_driven(tmp_path, ego):
    scenario(tmp_path)
    path, values = tmp_path / "cut-in.xosc", {"Kmh": 80}
    trial(read_scenario(path, {"Kmh": 40}), ego)
    done, driven = trial(read_scenario(path, values), ego), lw.drive(lw.load(path, set=values), ego)
    assert done.verdict == lw.judge(driven)
    assert done.scene.background.tiles.keys() == driven.background.tiles.keys()
    for actor in driven.actors.values():
        assert np.allclose(done.scene.actors[actor.id].track.poses, actor.track.poses, atol=1e-6)


def test_a_driver_that_leaves_the_maps_road_fails(tmp_path):
    scenario(tmp_path)
    assert trial(read_scenario(tmp_path / "cut-in.xosc"), Ditch).verdict.causes == ("off_road",)


def test_a_scenario_that_waits_for_ever_does_not_pass(tmp_path):
    scenario(tmp_path, condition=NEAR.replace("$Gap", "-1"))
    scene, _, verdict = trial(read_scenario(tmp_path / "cut-in.xosc"))
    assert (scene.seconds, verdict.result, verdict.causes) == (3600, "inconclusive", ("trigger",))


def test_scenes_on_one_map_share_its_tiles_and_do_not_keep_it():
    roads = network(road("1", 0.0, 0.0, 0.0, 600.0, sections=WIDE))
    short, long = (ground_along(play(stage((10, INNER, speed), roads=roads), 10)) for speed in (10, 30))
    assert short.tiles.keys() < long.tiles.keys()
    assert all(tile is long.tiles[key] for key, tile in short.tiles.items())
    kept = weakref.ref(roads)
    del roads
    gc.collect()
    assert kept() is None
