import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import lw_core as lw
from lw_core import do, when
from lw_core.scene.roads.network import Signal
from lw_core.scene.storyboard import actions as a
from lw_core.scene.storyboard import conditions as c
from lw_core.scene.storyboard import story
from lw_core.scene.storyboard.positions import WorldPosition
from lw_core.simulation.playing import play
from lw_core.simulation.script import player
from lw_core.simulation.signals import played_signals
from tests.roads.by_hand import network, road
from tests.simulation.stages import INNER, LENGTH, OUTER, STRAIGHT, WIDE, WIDTH, fires, poses, speeds, stage, with_board

CLOSING = stage((20, INNER, 15), (70 + LENGTH, INNER, 5))
"""The gap is 50 m, less 10 m each second."""
ALONG = c.Measure("longitudinal")
PLACE = WorldPosition(110, INNER)


@pytest.mark.parametrize(
    ("test", "time"),
    [
        (c.RelativeDistanceCondition(1, 30), 2),
        (c.RelativeDistanceCondition(1, 30, measure=c.Measure(freespace=False)), 2 + LENGTH / 10),
        (c.TimeHeadwayCondition(1, 2, measure=ALONG), 2),
        (c.TimeToCollisionCondition(1.5, entity=1), 3.5),
        (c.TimeToCollisionCondition(2, position=PLACE, measure=c.Measure(freespace=False)), 4),
        (c.DistanceCondition(PLACE, 30, measure=c.Measure("longitudinal", True, "lane")), 4 - LENGTH / 30),
        (c.ReachPositionCondition(PLACE, 0.2), 89.8 / 15),
        (c.TraveledDistanceCondition(45), 3),
        (c.CollisionCondition(1), 5),
        (c.CollisionCondition(object_type="vehicle"), 5),
        (c.CollisionCondition(object_type="pedestrian"), None),
        (c.RelativeSpeedCondition(1, 9.9, "greaterThan", "longitudinal"), 0),
        (c.RelativeSpeedCondition(1, 10.1, "greaterThan"), None),
    ],
)
def test_each_condition_fires_within_a_tick(test, time):
    assert fires(CLOSING, test, 0) == (None if time is None else approx(time + 0.005, abs=0.0051))


def test_conditions_on_braking_and_standing():
    scene = lw.add_event(stage((20, INNER, 10)), 0, when.at(1), do.stop(rate=5))
    assert fires(scene, c.AccelerationCondition(-4, "lessThan"), 0) == approx(1.01)
    assert fires(scene, c.SpeedCondition(5, "lessOrEqual"), 0) == approx(2)
    assert fires(scene, c.StandStillCondition(2), 0) == approx(5, abs=0.02)


def test_conditions_on_the_road():
    assert fires(stage((570, INNER, 10)), c.EndOfRoadCondition(1), 0) == approx(4, abs=0.1)
    assert fires(stage((50, INNER, 1, -math.pi / 2)), c.OffroadCondition(1), 0) == approx(8.25, abs=0.03)
    bend = stage((0, INNER, 10), (0, OUTER, 0), roads=network(road("1", 0, 0, 0, 150, "arc", (1 / 48.25,), WIDE)))
    assert fires(bend, c.AngleCondition(1.0, 0.1), 0) == approx(4.5, abs=0.02)
    assert fires(bend, c.AngleCondition(1.0, 0.1, coordinate_system="lane"), 0) is None
    beside = c.RelativeDistanceCondition(1, 3.5 - WIDTH + 0.02, "greaterThan", c.Measure("lateral", True, "road"))
    assert fires(bend, beside, 0) is None
    assert fires(
        bend, c.RelativeDistanceCondition(1, 48.25, "greaterThan", c.Measure("longitudinal", False, "road")), 0
    ) == approx(5, abs=0.02)


def test_edges_and_delays():
    early = c.SimulationTimeCondition(2, "lessThan")
    assert fires(CLOSING, early, edge="rising") is None
    assert fires(CLOSING, early, edge="falling", delay=1.5) == approx(3.5)
    # A delay latches nothing: the first is true from 1 to 3 s.
    for second, expected in ((2.5, [2.5]), (3.5, [])):
        trigger = when.all_of(((c.Condition(early, delay=1),),), when.at(second))
        assert play(lw.add_event(CLOSING, 0, trigger, do.stop(), name="both"), 5).storyboard.fired("both") == expected


def maneuver(scene, *events, **act):
    group = story.ManeuverGroup("group", (0,), (story.Maneuver("maneuver", events),))
    return play(with_board(scene, stories=(story.Story("story", (story.Act("act", (group,), **act),)),)), 10)


@pytest.mark.parametrize(("priority", "speed", "second"), [("override", 14, 2), ("parallel", 20, 2), ("skip", 20, 5)])
def test_priorities(priority, speed, second):
    first = story.Event("first", (story.Action(*do.speed(20, rate=2)),))
    scene = maneuver(
        stage((20, INNER, 10)),
        first,
        story.Event("second", (story.Action(*do.change_lane("right")),), when.at(2), priority),
    )
    assert speeds(scene, 0)[-1] == approx(speed) and scene.storyboard.fired("second") == approx([second])


def test_an_act_that_is_stopped_leaves_its_actor_as_it_is():
    scene = maneuver(stage((20, INNER, 10)), story.Event("go", (story.Action(*do.speed(20, rate=2)),)), stop=when.at(1))
    assert speeds(scene, 0)[-1] == approx(12) and scene.storyboard.outcome.firings == (story.Firing(0, 0.0, 1.0),)


def test_an_event_repeats_and_counts_in_a_variable():
    scene = with_board(stage((20, INNER, 10)), variables=(story.Parameter("laps", 0.0),))
    steps = story.Action(a.VariableAction("laps", 1.0, "add")), story.Action(*do.speed(10, seconds=1))
    watch = ((c.Condition(c.VariableCondition("laps", 3.0)),),)
    scene = maneuver(scene, story.Event("lap", steps, maximum_execution_count=4), story.Event("third", (), watch))
    assert scene.storyboard.fired("lap") == approx([0, 1, 2, 3]) and scene.storyboard.fired("third") == approx([2])


def test_signals_follow_their_program_until_they_are_set(tmp_path):
    light = Signal(
        "7", ("1/0/-1",), np.array([[99.0, 0, 0], [99, -3.5, 0]]), states=((0, "red"), (3, "green")), cycle=6
    )
    scene = stage((20, INNER, 0), roads=replace(STRAIGHT, signals={"7": light}))
    scene = lw.add_event(scene, 0, when.signal("7", "green"), do.speed(10), name="go")
    scene = play(lw.add_event(scene, None, when.travelled(45, actor=0), do.signal("7", "amber")), 12)
    assert scene.storyboard.fired("go") == approx([3], abs=0.02)
    lw.export(scene, "lanes", tmp_path / "lanes.json")
    assert json.loads((tmp_path / "lanes.json").read_text())["signals"][0]["states"][-1] == [
        approx(7.5, abs=0.02),
        "amber",
    ]
    assert [played_signals(scene)["7"].state(time) for time in (1, 4, 7, 8, 11)] == [
        "red",
        "green",
        "red",
        "amber",
        "amber",
    ]


def test_a_signal_controller_cycles_and_jumps():
    phases = tuple(story.Phase(name, 2, (a.TrafficSignalStateAction("9", name),)) for name in ("red", "green", "amber"))
    scene = with_board(CLOSING, signal_controllers=(story.SignalController("main", phases),))
    assert fires(scene, c.TrafficSignalControllerCondition("main", "amber")) == approx(4)
    scene = lw.add_event(scene, None, when.at(1), a.TrafficSignalControllerAction("main", "green"))
    assert fires(scene, c.TrafficSignalCondition("9", "off;on;off")) == approx(3)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.floats(12, 30), st.floats(3, 25), st.floats(0.5, 2.5), st.floats(0.5, 8))
def test_strides_give_what_single_ticks_give(speed, gap, sideways, braking):
    scene = stage((20, INNER, speed), (70, OUTER, 8))
    scene = lw.add_event(scene, 1, when.within(gap), do.change_lane("left", rate=sideways), do.speed(4, rate=braking))
    scene = lw.add_event(scene, 0, when.any_of(when.slower_than(6, actor=1), when.collision(1)), do.stop(rate=braking))
    quick = play(scene, 15)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(player, "LONGEST_STRIDE", 1)
        slow = play(scene, 15)
    starts = [[firing.start for firing in each.storyboard.outcome.firings] for each in (quick, slow)]
    assert starts[0] == approx(starts[1]) and all(poses(quick, i) == approx(poses(slow, i), abs=0.01) for i in (0, 1))
