"""A search's choices, against verdicts that are worked out and not simulated."""

import numpy as np
import pytest

from lw_core import Normal, Range, Values
from lw_core.scenarios.search.failures import DISTINCT, distinct
from lw_core.scenarios.search.history import History
from lw_core.scenarios.search.space import Space, dimension_of
from lw_core.scenarios.search.strategy import search_parameters
from lw_core.scenarios.sweeps.axes import Axis

CUBE = {name: Range(0, 1) for name in "xyz"}


def searched(axes, verdict, budget, seed=0):
    space = Space(tuple(dimension_of(Axis(*each)) for each in axes.items()), {})
    history = History(space, budget, lambda cases: [{"values": each, **verdict(**each)} for each in cases])
    search_parameters(history, np.random.default_rng(seed))
    return history


def hit_if(depth, impact=1.0):
    return {"result": "fail", "impact_speed": impact} if depth > 0 else {"result": "pass", "min_distance": -depth}


@pytest.mark.parametrize("seed", range(3))
def test_a_region_too_small_for_even_sampling_is_found_and_outlined(seed):
    """It is a two-thousandth of the cube."""
    centre = np.array([0.8, 0.3, 0.6])
    history = searched(CUBE, lambda x, y, z: hit_if(0.05 - np.linalg.norm([x, y, z] - centre)), 150, seed)
    outline = history.boundary.traced(np.random.default_rng(0), 200, history.points)[0]
    assert np.linalg.norm(outline - centre, axis=1) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_mildest_failure_is_found_where_it_is_not_on_the_boundary(seed):
    def verdict(x, y, z):
        return hit_if(x - 0.3, impact=np.linalg.norm([x - 0.7, y - 0.2, z - 0.6]))

    failures = distinct(history := searched(CUBE, verdict, 200, seed))
    assert failures[0]["impact_speed"] < 0.06 and len(history.rows) == 200
    assert [each["impact_speed"] for each in failures] == sorted(each["impact_speed"] for each in failures)
    places = np.array([list(each["values"].values()) for each in failures])
    assert (np.abs(places[:, None] - places).max(-1) + np.eye(len(places)) >= DISTINCT - 1e-4).all()


def test_lists_keep_to_their_values_and_each_choice_has_a_boundary_of_its_own():
    axes = {"gap": Normal(20, 5), "kind": Values(("van", "car", "bus")), "lane": Values((1.0, -1.0))}
    needed = {"van": 18, "car": 10, "bus": 27}
    history = searched(axes, lambda gap, kind, lane: hit_if(needed[kind] + lane - gap), 150)
    assert {row["values"]["lane"] for row in history.rows} == {1, -1}
    for kind, gap in needed.items():
        for lane in (1.0, -1.0):
            either = [history.boundary.fails({"gap": gap + lane + d, "kind": kind, "lane": lane}) for d in (-0.6, 0.6)]
            assert either == [True, False]


def test_no_case_runs_twice_and_a_small_space_leaves_the_budget_unspent():
    axes = {name: Values(tuple(map(float, range(5)))) for name in "xy"}
    for budget, runs in ((20, 20), (100, 25)):
        history = searched(axes, lambda x, y: hit_if(x - y), budget)
        assert len({tuple(row["values"].values()) for row in history.rows}) == len(history.rows) == runs


def test_cases_that_cannot_run_are_on_neither_side_and_take_little_of_the_budget():
    history = searched(CUBE, lambda x, y, z: {"result": "error"} if y > 0.7 else hit_if(x - 0.5), 200)
    assert [history.boundary.fails({"x": x, "y": 0.68, "z": 0.5}) for x in (0.48, 0.52)] == [False, True]
    assert (~history.judged).mean() < 0.4
    assert len(searched(CUBE, lambda **_: {"result": "error"}, 200).rows) == 40


def test_an_infeasible_failure_is_not_returned():
    history = searched(CUBE, lambda x, y, z: hit_if(x - 0.5, y) | ({"infeasible": "?"} if y < 0.4 else {}), 60)
    assert min(row["values"]["y"] for row in distinct(history)) >= 0.4
