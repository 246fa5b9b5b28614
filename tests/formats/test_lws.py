import dataclasses
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lw_core
from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.formats import lws
from lw_core.scene.background import Background
from lw_core.scene.lattice import FEATURES
from lw_core.scene.objects import Kind
from lw_core.voxels.inferring.scenes import NOTE
from tests.formats.full_scene import assert_same, full_scene
from tests.formats.version_2 import RUNNER, VERSION_2
from tests.samples import street

VERSION_1 = Path(__file__).with_name("version-1.lws")


@pytest.mark.parametrize("scene", [full_scene(), replace(street(1), background=Background())], ids=["full", "empty"])
def test_every_field_comes_back_exactly(scene, tmp_path):
    formats.save(scene, tmp_path / "a.lws")
    assert_same(formats.load(tmp_path / "a.lws"), scene)
    assert [path.name for path in tmp_path.iterdir()] == ["a.lws"]


def test_the_full_scene_exercises_every_field():
    scene = full_scene()
    for values in ([scene], [scene.source], [scene.scenario], list(scene.actors.values()), [scene.actors[1].intent]):
        for field in dataclasses.fields(values[0]):
            assert any(getattr(value, field.name) is not field.default for value in values), field.name


def header_and_arrays(path):
    arrays = dict(np.load(path))
    return json.loads(arrays.pop(lws.HEADER).tobytes()), arrays


def write(path, header, arrays):
    with path.open("wb") as stream:
        np.savez(stream, **{lws.HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8)}, **arrays)
    return path


def test_a_version_1_file_still_opens():
    scene = formats.load(VERSION_1)
    assert (scene.name, scene.steps, scene.weights, sorted(scene.actors)) == ("Straße 1", 11, "abc123", [0, 1, 2, 5, 7])
    assert scene.actors[1].shape.weight.tolist() == [0, 1, 2, 3] and scene.actors[2].shape.occupied.sum() == 18
    assert scene.ego.track.at(10).x == pytest.approx(5) and len(scene.background.tiles) == 16
    assert scene.scenario.settings == {"gap": 8.0} and scene.actors[2].bay == (-15, 0)


def test_a_version_2_file_opens_whole_and_plays_as_it_was_saved():
    scene = formats.load(VERSION_2)
    storyboard, roads = scene.storyboard, scene.roads
    assert [Kind(kind) for kind in scene.background.objects.kind] == [Kind.BUILDING, Kind.TREE]
    assert (len(roads.plan.roads), len(roads.junctions), len(roads.signals)) == (2, 1, 4)
    assert scene.variations == {"kmh": lw_core.Range(20, 50), "driver.reaction": lw_core.Values((0.5, 1.0))}
    assert storyboard.path(0).speed.text == "${$kmh / 3.6}" and storyboard.meetings[0].impact == 0.45
    again = lw_core.play(scene, scene.seconds)
    assert again.storyboard.fired("brake") == pytest.approx(storyboard.fired("brake"), abs=0.02) != []
    for actor in scene.actors.values():
        assert again.actors[actor.id].track.poses[:, :3] == pytest.approx(actor.track.poses[:, :3], abs=0.1)
    slower = lw_core.play(lw_core.set_parameters(scene, {"kmh": 30}), 6)
    assert lw_core.criticality(slower).collision.actor == RUNNER
    assert lw_core.set_junction.outline(scene, (0, 0), "stop").lanes.keys() == roads.lanes.keys()


def test_what_version_2_stored_is_still_written(tmp_path):
    formats.save(formats.load(VERSION_2), tmp_path / "a.lws")
    (header, arrays), (old_header, old_arrays) = map(header_and_arrays, (tmp_path / "a.lws", VERSION_2))
    assert_kept(old_header | {"version": lws.VERSION}, header)
    assert_same({pool: arrays[pool][: len(old)] for pool, old in old_arrays.items()}, old_arrays)


def assert_kept(old, new):
    """Keys may be added, and nothing else may change."""
    if isinstance(old, dict):
        for key in old:
            assert_kept(old[key], new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_kept(*pair)
    else:
        assert old == new


def test_what_version_1_stored_is_still_written(tmp_path):
    """Some keys are the names of fields, so renaming a field would change the format unnoticed."""
    scene = formats.load(VERSION_1)
    formats.save(
        dataclasses.replace(scene, scenario=dataclasses.replace(scene.scenario, own_ego=None)), tmp_path / "a.lws"
    )
    (header, arrays), (old_header, old_arrays) = map(header_and_arrays, (tmp_path / "a.lws", VERSION_1))
    del old_header["source"]["road_map"]  # A scene holds its map, and no path to one.
    del old_header["scenario"]["scripts"], old_header["scenario"]["home"]  # They become a storyboard and own_ego.
    old_header["source"]["notes"].append(NOTE)
    assert_kept(old_header | {"version": lws.VERSION}, header)
    assert_same({pool: arrays[pool][: len(old)] for pool, old in old_arrays.items()}, old_arrays)


def test_a_file_looks_the_same_under_other_weights():
    scene = formats.load(VERSION_1)
    encoded = lw_core.encode(scene)
    assert encoded.weights != scene.weights and np.isfinite(encoded.background.latents.feature).all()
    assert not np.array_equal(encoded.actors[1].feature, scene.actors[1].feature)
    for step in (0, 10):
        assert_same(lw_core.frame(encoded, step).semantics, lw_core.frame(scene, step).semantics)


def test_features_of_another_length_are_dropped_and_unknown_keys_ignored(tmp_path):
    header, arrays = header_and_arrays(VERSION_1)
    header["latents"]["feature"][2][1] = header["actors"][1]["feature"][2][0] = FEATURES // 2
    for entry in (header, header["conditions"], header["actors"][1], header["actors"][1]["intent"]):
        entry["added_later"] = 1
    scene = formats.load(write(tmp_path / "a.lws", header, arrays))
    assert scene.actors[1].feature is None and scene.background.latents.feature.shape[1] == FEATURES
    assert_same(lw_core.frame(scene, 0).semantics, lw_core.frame(formats.load(VERSION_1), 0).semantics)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": lws.VERSION + 1}, "update LatentWorld"),
        ({"steps": 10**9}, "duration"),
        ({"actors": []}, "ids"),
        ({"mount": [0, 0, float("nan")]}, "damaged"),
        ({"tiles": [[[0, 0, 0], ["uint8", 0, [2, 2, 2]], ["bool", 0, [2, 2]], 0]]}, "shape"),
    ],
)
def test_a_wrong_header_is_refused(change, cause, tmp_path):
    header, arrays = header_and_arrays(VERSION_1)
    with pytest.raises(LatentWorldError, match=cause):
        formats.load(write(tmp_path / "a.lws", header | change, arrays))
