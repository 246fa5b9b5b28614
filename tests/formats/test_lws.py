import dataclasses
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.formats import lws
from lw_core.scene.actor import Footprint, Intent, Waypoint
from lw_core.scene.background import Background
from lw_core.scene.lattice import FEATURES, GRID
from lw_core.scene.scenario import Scenario, Script, Trigger
from lw_core.scene.scene import Conditions, Masks, Source
from lw_core.scene.shapes import Gaussians, RecordedShape
from lw_core.scene.track import Pose
from tests.samples import street


def full_scene():
    """No field is left at its default."""
    scene, ramp = street(), np.arange(36, dtype=np.float32)
    generated = replace(
        scene.actors[1],
        shape=Gaussians(ramp[:12].reshape(4, 3) / 40, ramp.reshape(4, 3, 3), ramp[:4]),
        feature=ramp[:FEATURES],
        size_pinned=True,
        stale=True,
        intent=Intent(3.5, True, True, (1.0, 2.0), (Waypoint(4, 5.0, 6.0),)),
    )
    recorded = replace(
        scene.actors[2],
        shape=RecordedShape(ramp.reshape(3, 3, 4) % 2 > 0, np.diag([0.1, 0.2, 0.3, 1.0])),
        footprint=Footprint(scene.actors[2].first_pose, np.array([[60, 100, 2]], np.int32)),
    )
    return replace(
        scene.with_actors(generated, recorded),
        side="left",
        stale_from=3,
        conditions=Conditions("curve", 0.5, 0.25),
        masks=Masks(np.ones(GRID, np.uint8), np.zeros(GRID, np.uint8), 99),
        name="Straße 1",
        scenario=Scenario(
            "cut-in",
            {"gap": 8.0},
            {"gap": 8.0, "from": "left"},
            (1,),
            "careful",
            {1: Script(generated.track, 12, Trigger("ttc", 2.0, 3))},
            scene.ego.first_pose,
            (replace(recorded, id=3),),
            ("a note",),
        ),
        source=Source("test", Pose(1e5 / 3, 2.0, 3.0, 0.1), "town.xodr", ("a note",)),
    )


def assert_same(a, b):
    assert type(a) is type(b)
    if dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, Mapping):
        assert list(a) == list(b)
        for key in a:
            assert_same(a[key], b[key])
    elif isinstance(a, tuple):
        for own, other in zip(a, b, strict=True):
            assert_same(own, other)
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    else:
        assert a == b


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


def test_a_version_1_file_still_opens():
    scene = formats.load(Path(__file__).with_name("version-1.lws"))
    assert (scene.name, scene.steps, scene.weights, sorted(scene.actors)) == ("Straße 1", 11, "abc123", [0, 1, 2, 5, 7])
    assert scene.actors[1].shape.weight.tolist() == [0, 1, 2, 3] and scene.actors[2].shape.occupied.sum() == 18
    assert scene.ego.track.at(10).x == pytest.approx(5) and len(scene.background.tiles) == 16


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
    formats.save(street(), tmp_path / "a.lws")
    arrays = dict(np.load(tmp_path / "a.lws"))
    arrays[lws.HEADER] = np.frombuffer(json.dumps(json.loads(arrays[lws.HEADER].tobytes()) | change).encode(), np.uint8)
    np.savez(tmp_path / "b.npz", **arrays)
    with pytest.raises(LatentWorldError, match=cause):
        formats.load(tmp_path / "b.npz")
