from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core import Label
from lw_core.evaluation.road_trials import empty_road
from lw_core.models import motion
from lw_core.scene.track import Track
from lw_core.training.motion.own_scenes import recorded_moments
from tests.samples import moving
from tests.scenarios.roads import played


def braking_log():
    car, seconds = moving(0, Label.CAR, 0, 0, 0, 0, 71), np.arange(71) / 10
    poses = car.track.poses + np.outer(14 * seconds - 0.75 * seconds**2, np.eye(6)[0])
    return played(empty_road(14.0), replace(car, track=Track(poses)))


def test_a_recording_teaches_its_own_accelerations():
    views, plans = recorded_moments(braking_log())
    assert len(views) == 7 and views["speed"][2] == pytest.approx(12.5, abs=0.05)
    assert plans[2, : motion.CURVATURES] * motion.ACCELERATION_UNIT == pytest.approx(-1.5, abs=0.05)


def test_fine_tuning_needs_no_corpus_and_gives_a_whole_set(lw, tmp_path):
    (tmp_path / "mine").mkdir()
    lw_core.save(braking_log(), "mine/log.lws")
    lw_core.save(empty_road(20.0), "mine/map.lws")
    assert lw("train motion --fine-tune --data mine --steps 2 -o tuned")[0] == 0
    tuned, shipped = lw_core.load_models("tuned", "cpu"), lw_core.load_models(device="cpu")
    assert 0 < (tuned.motion.plan_out.weight - shipped.motion.plan_out.weight).abs().max() < 0.01
