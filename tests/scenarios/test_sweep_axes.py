"""What a sweep varies: distributions, samples, a scene's stored variations, a log's actors and a driver's settings."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import lw_core
from lw_core import LatentWorldError, Normal, Range, Values, do, when
from lw_core.scenarios.sweeps.actor_changes import with_changed_actor
from lw_core.scenarios.sweeps.axes import Axis, cases_of
from lw_core.scene.classes import Label
from lw_core.scene.scene import Source
from lw_core.scene.storyboard.distributions import Histogram, Poisson
from tests.samples import moving
from tests.scenarios.roads import played, road

CAR, SHARES = Label.CAR, np.linspace(0.01, 0.99, 23)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Range(2, 7), stats.uniform(2, 5)),
        (Normal(30, 4, 28, 39), stats.truncnorm(-0.5, 2.25, 30, 4)),
        (Normal(stats.lognorm(0.5, 0, 3).mean(), stats.lognorm(0.5, 0, 3).std(), log=True), stats.lognorm(0.5, 0, 3)),
        (Poisson(6.5), stats.poisson(6.5)),
        (Values((1.0, 2.0, 3.0), (1, 0, 2)), stats.rv_discrete(values=([1, 3], [1 / 3, 2 / 3]))),
        (Histogram((Range(0, 1), Range(1, 5)), (3, 1)), stats.rv_histogram(([3, 1], [0, 1, 5]), density=False)),
    ],
)
def test_a_distribution_has_scipys_quantiles(ours, theirs):
    assert [ours.at(share) for share in SHARES] == approx(theirs.ppf(SHARES), abs=1e-5)


def test_sobol_samples_fill_every_stratum_and_random_ones_follow_their_seed():
    axes = [Axis("a", Range(0, 1)), Axis("fixed", Values((5.0,))), Axis("b", Values(("x", "y")))]
    drawn = [*map(cases_of(axes, 2048, "sobol", 0).values, range(2048))]
    assert np.histogram([each["a"] for each in drawn], 16, (0, 1))[0].tolist() == approx([128] * 16, abs=1)
    assert len({each["a"] for each in drawn}) > 2040 and sum(each["b"] == "x" for each in drawn) == 1024
    first, again, other = (cases_of(axes, 9, "random", seed).values(8) for seed in (1, 1, 2))
    assert first == again != other and first["fixed"] == 5


def log():
    """A lead car at 10 m/s, and the ego and a follower behind it."""
    cars = [moving(number, CAR, x, 0, 0, 10, 61) for number, x in enumerate((0, 30, -14))]
    return lw_core.rename(played(road(), *cars), 1, "Lead")


@pytest.mark.parametrize("turn", [0, 0.2])
def test_a_changed_actor_keeps_its_path(turn):
    scene = played(road(), moving(0, CAR, 0, 0, 0, 10, 61), moving(1, CAR, 30, 0, 0, 10, 61, turn=turn))
    recorded = scene.actors[1].track

    def changed(**change):
        return with_changed_actor(scene, scene.actors[1], **change).actors[1].track

    assert changed().poses == approx(recorded.poses)
    for change, then in (({"delay": 1.5}, 25), ({"speed_factor": 0.5}, 20), ({"along": 7}, 47)):
        assert changed(**change).at(40) == approx(recorded.at(then))
    assert changed(delay=1.5).at(0)[:2] == approx((15, 0)) and changed(speed_factor=2).speed_after(55) == approx(20)
    assert changed(across=2).at(0)[:2] == approx((30, 2))


def test_an_actor_that_enters_late_enters_later_still():
    scene = played(road(), moving(0, CAR, 0, 0, 0, 10, 61), moving(1, CAR, 30, 0, 0, 10, 20, start=10))
    track = with_changed_actor(scene, scene.actors[1], delay=2).actors[1].track
    assert track.start == 30 and track.poses == approx(scene.actors[1].track.poses)


def test_a_log_with_one_actor_changed_is_swept_and_the_others_react():
    cars = [moving(0, CAR, 0, 0, 0, 10, 61), moving(1, CAR, 50, 3.5, 0, 10, 61), moving(2, CAR, 10, 3.5, 0, 10, 61)]
    scene = played(road(), *cars)
    scene = replace(scene, source=Source("a log"))
    plan = lw_core.plan_sweep(scene, {"1.speed_factor": [1, 0]}, ego="replay")
    with lw_core.open_runner(plan, workers=0) as runner:
        same, stopped = (runner.scene(row) for row in runner.run(map(plan.case, range(2))))
    assert same.actors[2].track.poses == approx(cars[2].track.poses)
    assert stopped.actors[1].stands and not [
        flag for flag in lw_core.criticality(stopped).flags if flag.kind == "overlap"
    ]
    assert stopped.actors[2].track.at(60).x < cars[2].track.at(60).x - 1


def test_stored_variations_outlast_the_file_and_a_new_name(tmp_path):
    scene = lw_core.vary(log(), {"Lead.delay": {"from": 0, "to": "2 s"}, "driver.reaction": [0.5, 1]})
    lw_core.save(lw_core.rename(scene, 1, "Van"), tmp_path / "a.lws")
    plan = lw_core.read_plan(tmp_path / "a.lws", samples=50)
    assert len(plan) == 50 and plan.axes["Van.delay"].bounds == (0, 2) and plan.axes["driver.reaction"].count == 2
    assert list(lw_core.vary(scene, {"Lead.delay": None}).variations) == ["driver.reaction"]


@pytest.mark.parametrize(
    ("variations", "named"),
    [
        ({"Led.delay": 1}, "no actor 'Led'"),
        ({"Lead.colour": 1}, "it has along, across"),
        ({"Lead.delay": Range(0, 100)}, "delay must be from -60 to 60 s"),
        ({"Lead.delay": {"mean": 1, "deviation": 0}}, "Lead.delay needs a deviation above 0"),
        ({"Lead.delay": {"mean": 0, "deviation": 1, "from": 30}}, "hardly ever"),
        ({"Lead.delay": {"values": [1, 2], "weights": [1]}}, "a weight"),
        ({"gap": 1}, "no parameter 'gap'"),
    ],
)
def test_a_wrong_variation_is_refused(variations, named):
    with pytest.raises(LatentWorldError, match=named):
        lw_core.vary(log(), variations)


def test_a_storyboards_parameter_and_the_drivers_setting_are_axes():
    scene = lw_core.set_parameters(log(), {"rate": 1}, declare=True)
    scene = lw_core.set_controller(lw_core.remove(scene, 2), 1, "script")
    scene = lw_core.add_event(scene, 1, when.at(0.5), do.speed(0, rate="$rate"))
    plan = lw_core.plan_sweep(scene, {"rate": 9, "driver.braking": Range(0.5, 8)})
    with lw_core.open_runner(plan, workers=0) as runner:
        weak, strong = runner.rows([{"driver.braking": 0.5}, {"driver.braking": 8}])
        assert runner.scene(strong).actors[1].track.speed_after(10) == approx(10 - 9 * 0.55, abs=0.15)
    assert (weak["result"], strong["collision"]) == ("fail", False)
    with pytest.raises(LatentWorldError, match="no setting 'brakes'"):
        lw_core.sweep(lw_core.plan_sweep(scene, {"driver.brakes": 1}), workers=0)


def test_a_drivers_error_is_one_runs_result_in_a_comparison():
    class Fragile:
        def step(self, seen):
            return 1 / (seen.speed < 12) - 1, 0

    suite = [played(road(), moving(0, CAR, 0, 0, 0, speed, 21)) for speed in (15, 10)]
    result = lw_core.compare_drivers(suite, [Fragile])
    [name] = result["drivers"].keys() - {"careful"}
    assert [each["result"] for each in result["verdicts"][name]] == ["error", "pass"]
    assert "ZeroDivisionError" in result["verdicts"][name][0]["reason"] and result["drivers"][name]["error_rate"] == 0.5
    assert lw_core.compare_drivers(suite[:1], [Fragile])["drivers"][name]["closed_loop_score"] is None
