"""Leaps, and triggers that sleep, against the same storyboard played step by step with every trigger awake."""

import numpy as np
import pytest
from pytest import approx

import lw_core as lw
from lw_core import do, when
from lw_core.scene.storyboard import conditions as c
from lw_core.scene.storyboard.positions import WorldPosition
from lw_core.simulation.playing import play
from lw_core.simulation.script.player import Script
from lw_core.simulation.simulation import Simulation
from tests.roads.by_hand import network, road
from tests.simulation.stages import INNER, LENGTH, OUTER, STRAIGHT, WIDE, poses, stage

BEND = network(road("1", 0.0, 0.0, 0.0, 330.0, "arc", (1 / 60,), sections=WIDE))


def on_the_road(roads, s, t, speed):
    angle = s / 60
    if roads is STRAIGHT:
        return s, t, speed
    return (60 - t) * np.sin(angle), 60 - (60 - t) * np.cos(angle), speed, angle


def drawn(seed):
    rng, roads = np.random.default_rng(seed), (STRAIGHT, BEND)[seed % 2]
    cars = [
        on_the_road(roads, rng.uniform(5, 150), t + rng.uniform(-0.5, 0.5), rng.integers(15)) for t in (INNER, OUTER)
    ]
    scene = stage(*cars, roads=roads)
    for _ in range(3):
        kind = rng.choice(["longitudinal", "lateral", "euclidianDistance"])
        measure = c.Measure(kind, bool(rng.integers(2)), rng.choice(["entity", "road", "lane"]))
        rule, value = rng.choice(["lessThan", "greaterThan"]), rng.uniform(1, 100)
        tests = [
            c.RelativeDistanceCondition(1, value, rule, measure),
            c.DistanceCondition(WorldPosition(60, 40), value, rule, measure),
            c.TraveledDistanceCondition(value),
            c.StandStillCondition(value / 10),
            c.SimulationTimeCondition(value / 4),
            c.CollisionCondition(1),
        ]
        condition = c.Condition(
            rng.choice(tests), (0,), edge=rng.choice(["none", "rising"]), delay=rng.choice([0, 1.5])
        )
        steps = do.speed(rng.integers(15), rate=rng.choice([0, 4])), do.wait(3), do.speed(rng.integers(15))
        scene = lw.add_event(scene, int(rng.integers(2)), ((condition,),), *steps)
    return scene


@pytest.mark.parametrize("seed", range(30))
def test_running_ahead_gives_what_stepping_gives(seed, monkeypatch):
    scene = drawn(seed)
    ahead = play(scene, 40)
    monkeypatch.setattr(Script, "_a_condition_has_changed", lambda self: True)
    simulation = Simulation([scene])
    for _ in range(400):
        simulation.step()
    stepped = simulation.scene()
    assert ahead.storyboard.outcome.firings == stepped.storyboard.outcome.firings
    for actor in scene.actors:
        assert poses(ahead, actor)[:, :3] == approx(poses(stepped, actor)[:, :3], abs=1e-3)


def test_a_long_wait_is_a_few_leaps(monkeypatch):
    strides, advance = [], Script._advance
    monkeypatch.setattr(Script, "_advance", lambda self, ticks: (strides.append(ticks), advance(self, ticks)))
    scene = lw.add_event(stage((10, INNER, 2), (500, OUTER, 0)), 1, when.within(30), do.speed(2), name="off")
    assert play(scene, 250).storyboard.fired("off") == [approx((460 - LENGTH) / 2, abs=0.011)]
    assert len(strides) < 60


def test_an_event_that_never_starts_says_how_near_it_came():
    scene = stage((10, INNER, 10), (200, OUTER, 0))
    scene = lw.add_event(scene, 0, when.near((150, 30), 5), do.stop())
    scene = lw.add_event(scene, 1, when.all_of(when.at(1), when.stood(50)), do.speed(1))
    scene = lw.add_event(scene, 1, when.at(2), do.speed(0))
    near, clock, stood = play(scene, 30).storyboard.outcome.approaches
    assert (near.event, near.reading, near.time, near.held) == (0, approx(31.75, rel=0.04), approx(14, abs=0.9), False)
    assert (clock.event, clock.condition, clock.reading, clock.held) == (1, 0, None, True)
    assert (stood.condition, stood.reading, stood.held) == (1, approx(30, abs=0.31), False)
