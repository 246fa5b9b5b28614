"""Public scenarios against what esmini made of them: the first case of each, and with --long all 117."""

import csv
import gzip
import json
import math
from pathlib import Path

import numpy as np
import pytest

from lw_core.formats.openscenario import read_scenario
from lw_core.simulation.collisions import contacts
from lw_core.simulation.playing import play

DATA = Path(__file__).parents[3] / "shared" / "data" / "openscenario"
CASES = json.loads((DATA / "reference" / "cases.json").read_text()) if DATA.is_dir() else []
pytestmark = pytest.mark.skipif(not CASES, reason="the public scenarios in ../shared/data are absent")


def first_collision(scene):
    poses = np.stack([actor.track.during(0, scene.steps) for actor in scene.actors.values()], 1)
    sizes = np.broadcast_to([actor.size for actor in scene.actors.values()], (*poses[1:].shape[:2], 3))
    touches = contacts(poses[:-1], poses[1:], sizes)
    return (touches.world + touches.share).min() / 10 if len(touches.world) else None


def assert_agrees(scene, case):
    """Every actor within 0.25 m at every sample, the first collision within 0.05 s, and the end within 0.2 s."""
    assert scene.seconds == pytest.approx(case["seconds"], abs=0.2)
    hit = case["first_collision"]
    assert first_collision(scene) == (hit and pytest.approx(hit["time"], abs=0.05))
    actors, origin = {actor.name: actor for actor in scene.actors.values()}, scene.source.origin
    assert {name: list(actor.size) for name, actor in actors.items()} == case["sizes"]
    with gzip.open(DATA / "reference" / case["trace"], "rt") as stream:
        for row in csv.DictReader(stream):
            time, place = float(row["time"]), (float(row["x"]) - origin.x, float(row["y"]) - origin.y)
            if not 0 < time < case["compare_from"].get(row["name"], 0):
                assert math.dist(actors[row["name"]].track.at(round(time * 10, 4))[:2], place) <= 0.25, row


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["trace"].removesuffix(".csv.gz"))
def test_a_reference_case_agrees(case, request):
    if case["parameters"] and not request.config.getoption("--long"):
        pytest.skip("the other cases of a scenario need --long")
    assert_agrees(play(read_scenario(DATA / case["scenario"], case["parameters"])), case)
