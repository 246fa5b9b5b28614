import subprocess
import sys
import warnings
from dataclasses import replace
from functools import cache

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import lw_core as lw
from lw_core.scenarios.environment import features
from lw_core.scenarios.sweeps.plan import plan_sweep
from lw_core.scenarios.sweeps.runner import open_runner
from tests.scenarios.roads import road

ID = "lw_core:LatentWorld-v0"
GAPS = {"gap": {"from": 5, "to": 30}}


@cache
def traffic():
    scene = road("avenue")
    for x, y in ((25, 0), (12, 3.5), (-20, 3.5), (120, 7)):
        scene = lw.insert(scene, "car", x, y)
    return lw.animate(scene, 5, outpaint=False)


def cut_ins(make=gymnasium.make, **settings):
    return make(ID, **{"scene": road("avenue"), "template": "cut-in", "parameters": GAPS, **settings})


def played(env, policy, **reset):
    observation, first = env.reset(**reset)
    rewards, over = [], False
    while not over:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        rewards.append(reward)
        over = terminated or truncated
    return first, info, sum(rewards)


def wary(observation):
    present, ahead, aside, faster = observation[features.OTHERS :][:4]
    return [-0.8 if present and ahead > 0 and abs(aside) < 0.8 and faster < 0 else 0.0, 0.0]


@pytest.mark.parametrize(
    "settings", [{}, {"action": "discrete", "hold": 3}, {"observation": "occupancy", "steering": False}]
)
def test_gymnasiums_checker_passes_without_a_warning(settings):
    env = cut_ins(**settings, render_mode=None if settings else "rgb_array")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)


@pytest.mark.parametrize("first", ["lw_core", "gymnasium"])
def test_it_is_registered_whichever_is_imported_first(first):
    code = (
        f"import sys, {first}; print(len({{'gymnasium', 'lw_core'}} & set(sys.modules))); import gymnasium, lw_core; "
    )
    code += "print(gymnasium.spec('LatentWorld-v0').id)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1", "LatentWorld-v0"]


@pytest.mark.parametrize("hold", [1, 3])
def test_the_same_policy_gets_the_same_tracks_and_verdict_in_a_sweep(hold):
    policies = [
        wary,
        lambda _: [0.0, 0.0],
        lambda _: [0.0, -0.3],
        lambda _: [-1.0, 0.0],
        lambda _: [1.0, 0.0],
    ]
    causes = set()
    for scene, template, varied in ((road("avenue"), "cut-in", {"gap": {"from": 15, "to": 25}}), (traffic(), "", {})):
        env = gymnasium.make(ID, scene=scene, template=template, parameters=varied, hold=hold)
        with open_runner(plan_sweep(scene, varied, template=template), workers=0) as runner:
            setup = runner.setup()
        for seed, policy in enumerate(policies):
            first, last, _ = played(env, policy, seed=seed)
            driver = lambda: lw.PolicyDriver(policy, hold=hold)  # noqa: B023, E731
            swept, _, verdict = replace(setup, ego=driver).tried(first["parameters"], first["seed"])
            assert (last["result"], last["causes"], last["reason"]) == (verdict.result, verdict.causes, verdict.reason)
            own = env.unwrapped.scene()
            for actor in own.actors.values():
                tracks = (each.track.during(0, own.steps) for each in (actor, swept.actors[actor.id]))
                assert np.array_equal(*tracks, equal_nan=True)
            causes.add(last["causes"][:1])
    assert {(), ("collision",), ("off_road",)} < causes


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_native_vector_form_equals_single_environments_through_resets(mode):
    settings = {"scene": traffic(), "num_envs": 3, "hold": 2}
    native = gymnasium.make_vec(ID, autoreset_mode=mode, **settings)
    apart = gymnasium.make_vec(ID, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **settings)
    assert type(native).__name__ == "LatentWorldVectorEnv"
    assert data_equivalence(native.reset(seed=5), apart.reset(seed=5), exact=True)
    rng, endings = np.random.default_rng(0), set()
    for step in range(60):
        actions = rng.uniform(-0.2, 0.2, (3, 2)) + np.array([[0, 0], [0, -0.5], [1, 0.1]])
        own, other = native.step(actions), apart.step(actions)
        assert data_equivalence(own, other, exact=True)
        endings |= {(step, world) for world in np.flatnonzero(own[2] | own[3])}
    assert len({world for _, world in endings}) == 3 and len({step for step, _ in endings}) > 3


def test_without_autoreset_only_the_masked_worlds_begin_again():
    env = cut_ins(gymnasium.make_vec, num_envs=2, autoreset_mode="Disabled", max_episode_steps=4)
    env.reset(seed=0)
    for _ in range(2):
        before = env.step(np.zeros((2, 2)))[0]
    after, info = env.reset(options={"reset_mask": np.array([False, True])})
    assert np.array_equal(after[0], before[0]) and info["_seed"].tolist() == [False, True]
    assert [env.step(np.zeros((2, 2)))[3].tolist() for _ in range(2)] == [[False, False], [True, False]]
    with pytest.raises(lw.LatentWorldError, match="world 0 is over"):
        env.step(np.zeros((2, 2)))


def test_each_reset_draws_parameters_and_the_observation_shows_them():
    env = gymnasium.make(ID, scene=road("street"), template="stopped-car", parameters={"gap": {"from": 30, "to": 60}})
    gaps = set()
    for seed in range(3):
        observation, info = env.reset(seed=seed)
        gaps.add(gap := info["parameters"]["gap"])
        lengths = sum(actor.size[0] for actor in env.unwrapped.scene().actors.values())
        assert observation[0] * features.SPEED == pytest.approx(50 / 3.6, abs=0.01)
        expected = [1, (gap + lengths / 2) / features.AHEAD, 0, -50 / 3.6 / features.CHANGE_OF_SPEED, 0, 1, 0]
        assert observation[features.OTHERS :][:7] == pytest.approx(expected, abs=0.002)
        assert not observation[features.OTHERS + features.NEIGHBOUR :].any()
        assert observation[features.LANES : features.LIMIT] == pytest.approx([-1, 0, 1, 0, 0, 0] * 2, abs=0.01)
    assert len(gaps) == 3 and min(gaps) >= 30 and max(gaps) <= 60
    assert env.reset(options={"parameters": {"gap": 41}, "seed": 7})[1]["parameters"] == {"gap": 41}


def test_the_next_light_is_observed_until_its_line_is_passed():
    env = gymnasium.make(ID, scene=road("signals"), template="red-light-runner", parameters={"ego_speed": 30})
    stops = [env.reset(seed=0)[0], *(env.step([0, 0])[0] for _ in range(40))]
    stops = np.array(stops)[:, features.STOP : features.OTHERS]
    ahead = stops[stops[:, 0] > 0]
    assert 5 < len(ahead) < len(stops) and (ahead[:, 1:] == [0, 0, 1, 0, 0]).all()
    assert np.diff(ahead[:, 0]) * features.AHEAD == pytest.approx(-3 / 3.6, abs=0.01)


def test_discrete_actions_change_lane_and_driving_on_earns_more_than_stopping():
    env = gymnasium.make(ID, scene=road("avenue"), template="stopped-car", action="discrete")
    offset = lambda observation: observation[3] * features.ASIDE  # noqa: E731
    _, passing, earned = played(env, lambda observation: 5 if offset(observation) < 1.8 else 0, seed=0)
    assert env.unwrapped.scene().ego.track.poses[-1, 1] == pytest.approx(3.5, abs=0.1)
    assert passing["result"] == "pass" and earned == pytest.approx(2, abs=0.02)
    _, stopping, earned = played(env, lambda _: 4, seed=0)
    assert stopping["result"] == "inconclusive" and earned < 0.2


def test_an_openscenario_file_draws_its_parameters(tmp_path):
    lw.export(lw.apply_template(road("street"), "hard-brake", outpaint=False), "xosc", tmp_path / "a.xosc")
    env = gymnasium.make(ID, scene=tmp_path / "a.xosc", parameters={"deceleration": [3, 8]})
    runs = [played(env, lambda _: [0, 0], seed=seed) for seed in range(4)]
    reasons = {first["parameters"]["deceleration"]: last["reason"] for first, last, _ in runs}
    assert len(set(reasons.values())) == 2 and all(last["causes"] == ("collision",) for _, last, _ in runs)


def test_a_picture_follows_the_episode():
    env = cut_ins(render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    for _ in range(20):
        env.step([0, 0])
    assert first.shape == (360, 640, 3) and 0.001 < (first != env.render()).any(-1).mean() < 0.5


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"scene": None, "template": ""}, "give the environment a scene"),
        ({"parameters": {"gapp": 3}}, "no parameter 'gapp'"),
        ({"observation": "pixels"}, "observation must be"),
        ({"hold": 0}, "hold must be"),
    ],
)
def test_wrong_settings_are_named(settings, words):
    with pytest.raises(lw.LatentWorldError, match=words):
        cut_ins(**settings)


def test_a_wrong_action_is_refused_and_the_episode_goes_on():
    env = cut_ins().unwrapped
    env.reset(seed=0)
    for action in ([np.nan, 0], [1], "left", None):
        with pytest.raises(lw.LatentWorldError, match="two numbers"):
            env.step(action)
    env.step([0, 0])
    assert env.scene().steps == 2
