"""A storyboard goes out as logic: read back, it plays the same, and still reacts to another ego."""

import json
from dataclasses import replace

import numpy as np
import pytest

import lw_core as lw
from lw_core import do, formats, when
from lw_core.formats.openscenario import read_scenario
from lw_core.scene.classes import Label
from lw_core.scene.roads.network import Signal
from lw_core.scene.storyboard import actions, conditions
from lw_core.scene.storyboard.expressions import Expression
from lw_core.scene.storyboard.parameters import ConstraintError
from lw_core.scene.storyboard.positions import NetworkPosition
from lw_core.scene.storyboard.story import InitAction
from lw_core.simulation.playing import play
from tests.formats.xosc_checks import VERSIONS, asam_issues, furthest_apart, replayed, valid
from tests.samples import far_away, moving
from tests.scenarios.roads import road
from tests.simulation.stages import INNER, LENGTH, OUTER, STRAIGHT, stage, with_board

LIGHT = Signal(
    "north", ("1/0/-1",), np.array([[90, 0, 0.2], [90, -3.5, 0.2]]), states=((0.0, "red"), (3.0, "green")), cycle=8.0
)


def two_cars():
    scene = stage((20, INNER, 15), (60, OUTER, 10), roads=replace(STRAIGHT, signals={"north": LIGHT}))
    return far_away(lw.set_parameters(scene, {"gap": 20, "speed": 36}, declare=True))


def told(*steps, on=None, scene=None, **options):
    return play(lw.add_event(scene or two_cars(), 1, on, *steps, name="it", **options), 10)


def cut_in():
    return told(do.change_lane("left"), do.speed("${$speed / 3.6 - 1}", rate=2), on=when.within("$gap"))


def walker(yaw=np.pi / 2):
    person = replace(moving(1, Label.PEDESTRIAN, 90, -8, yaw, 0, 1), scripted=True)
    return far_away(stage((20, INNER, 15))).with_actors(person)


def led_by_diffusion():
    scene = replace(two_cars(), steps=101).with_actors(moving(1, Label.CAR, 60, OUTER, 0, 10, 101))
    return told(do.stop(), on=when.within(20), scene=scene, until_then="diffusion")


STORIES = {
    "cut-in": cut_in,
    "follow": lambda: told(do.change_lane(0), do.wait(1), do.speed(2, seconds=2, relative_to=0), on=when.ttc(6)),
    "stop and reverse": lambda: told(do.stop(), do.wait(1), do.speed(-2, rate=1), on=when.headway(2)),
    "drawn path": lambda: told(do.path([(100, -3), (120, INNER), (140, INNER)]), on=when.travelled(15)),
    "path in reverse": lambda: told(
        do.path([(50, -5.5), (42, -8)], reverse=True) + do.speed(-2), scene=stage((20, INNER, 5), (60, OUTER, 0))
    ),
    "path that ends askew": lambda: told(do.path([(80, OUTER), (100, -3)]), on=when.at(0.5)),
    "meet": lambda: told(do.meet(0, (140, OUTER), other_at=(140, INNER))),
    "leave": lambda: told(do.leave(), on=when.near((100, OUTER), 2)),
    "enter": lambda: told(do.enter((150, OUTER, 0)), do.stop(), on=when.at(2)),
    "walk straight": lambda: told(do.speed(1.5), on=when.within(40), scene=walker()),
    "walk on after a path": lambda: told(do.path([(90, -6), (90.5, -4)]) + do.speed(1.5), scene=walker(0)),
    "wait for green": lambda: told(do.stop(), do.signal("north", "amber"), on=when.signal("north", "green")),
    "collide": lambda: told(do.stop(), on=when.collision(), scene=stage((20, INNER, 15), (60, INNER, 10))),
    "after diffusion": led_by_diffusion,
    "before diffusion": lambda: told(do.change_lane("left"), do.hand_to("diffusion"), on=when.within(20)),
}


def exported(scene, tmp_path, **options):
    path = tmp_path / "a.xosc"
    notes = formats.export(scene, "xosc", path, **options)
    return path, valid(path), notes


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("story", STORIES)
def test_it_plays_the_same_from_its_own_triggers(story, version, tmp_path):
    scene = STORIES[story]()
    path, _, notes = exported(scene, tmp_path, version=version)
    back = replayed(path)
    assert not [note for note in notes if "track" in note or "trigger" in note or " once " in note]
    assert furthest_apart(scene, back) < 0.15 and back.seconds == pytest.approx(scene.seconds, abs=0.11)
    assert back.storyboard.fired("it") == pytest.approx(scene.storyboard.fired("it"), abs=0.02)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.roads.xodr", "a.xosc"]


@pytest.mark.parametrize("version", ["1.2", "1.3"])
def test_it_passes_the_asam_checker(version, tmp_path):
    scene = lw.add_event(cut_in(), None, when.after("it"), do.signal("north", "red"))
    scene = lw.add_event(scene, 1, when.at("${abs($gap) * 1e-1 + sin(pi)}"), do.speed("${max($speed, 2) / 4}"))
    assert asam_issues(exported(scene, tmp_path, version=version)[0]) == []


@pytest.mark.parametrize("ego", ["replay", "free"])
@pytest.mark.parametrize("template", ["cut-in", "crossing-pedestrian"])
def test_a_template_waits_for_a_slower_ego(template, ego, tmp_path):
    settings = {"ego_speed": 60, "target_speed": 30} if template == "cut-in" else {"trigger": "distance"}
    scene = lw.apply_template(road(), template, settings, outpaint=False)
    path, _, notes = exported(scene, tmp_path, ego=ego)
    back = read_scenario(path)
    slower = [
        replace(each, action=actions.SpeedAction(0.7 * each.action.value))
        if each.actor == 0 and isinstance(each.action, actions.SpeedAction)
        else each
        for each in back.storyboard.init
    ]
    back, gaps = play(with_board(back, init=tuple(slower))), []
    event = next(event.name for group, event in scene.storyboard.events() if group.actors == (1,))
    for each in (scene, back):
        own, other = (each.actors[actor].track.at(10 * each.storyboard.fired(event)[0]) for actor in (0, 1))
        gaps.append(other.x - own.x)
    assert notes == [] and gaps[1] == pytest.approx(gaps[0], abs=0.2)
    assert back.storyboard.fired(event)[0] > scene.storyboard.fired(event)[0] + 0.5


def test_expressions_stay_and_follow_their_parameters(tmp_path):
    scene = cut_in()
    path, root, notes = exported(scene, tmp_path)
    assert notes == [] and root.find(".//RelativeDistanceCondition").get("value") == "$gap"
    changed = play(lw.set_parameters(scene, {"gap": 10, "speed": 50}), 10)
    assert furthest_apart(changed, replayed(path, gap=10, speed=50)) < 0.01 < 5 < furthest_apart(changed, scene)


@pytest.mark.parametrize("gap", [-3, 0, 4])
def test_functions_that_the_checker_refuses_are_spelled_out(gap, tmp_path):
    formula = "${8 + sign($gap) * min(abs($gap), max(1, 3.5))}"
    path, _, notes = exported(told(do.speed(formula)), tmp_path)
    track = replayed(path, gap=gap).actors[1].track
    assert notes == [] and track.speed_after(50) == pytest.approx(8 + np.clip(gap, -3.5, 3.5))


def test_a_parameter_that_went_into_a_number_cannot_be_changed(tmp_path):
    path, _, notes = exported(told(do.speed("${$speed / 4 + cos($gap)}")), tmp_path)
    assert notes[0].endswith("from them: gap.")
    assert replayed(path, speed=20).actors[1].track.speed_after(50) == pytest.approx(5 + np.cos(20))
    with pytest.raises(ConstraintError, match="gap"):
        read_scenario(path, {"gap": 5})


def test_version_1_0_keeps_plain_parameters_and_names_the_others(tmp_path):
    _, root, notes = exported(cut_in(), tmp_path, version="1.0")
    assert [each.get("name") for each in root.iter("ParameterDeclaration")] == ["gap"]
    assert any("has no expressions: speed." in note for note in notes)
    assert json.loads(root.find("FileHeader").get("description"))["notes"] == notes


def test_a_place_in_a_lane_has_the_written_maps_ids_and_stays_on_its_road(tmp_path):
    scene = lw.set_parameters(lw.insert(road("bend"), "car", 30, 0), {"ahead": 70}, declare=True)
    lane = next(each for each in scene.roads.lanes.values() if each.kind == "driving" and each.length > 100)
    place = actions.TeleportAction(NetworkPosition(lane.id, Expression(70, "$ahead"), 0.3))
    scene = lw.add_event(with_board(scene, init=(InitAction(place, 1),)), 1, None, do.speed(3))
    path, root, _ = exported(play(lw.set_controller(scene, 0, "parked"), 2), tmp_path)
    assert root.find(".//Private[@entityRef='car_1']//LanePosition") is not None
    moved = play(lw.set_parameters(lw.set_controller(scene, 0, "parked"), {"ahead": 90}), 2)
    assert furthest_apart(moved, replayed(path, ahead=90)) < 0.25
    with pytest.raises(ConstraintError):
        read_scenario(path, {"ahead": 5000})


def test_an_action_that_the_version_lacks_is_named_and_its_actor_follows_its_track(tmp_path):
    scene = told(actions.SpeedProfileAction((actions.SpeedProfileEntry(4, 2), actions.SpeedProfileEntry(9, 3))))
    scene = play(lw.add_event(scene, 0, when.after("it"), do.stop(), name="brake"), 10)
    assert exported(scene, tmp_path)[2] == []
    path, root, notes = exported(scene, tmp_path, version="1.0")
    assert notes[0] == "'car_1' follows its track and reacts to nobody: OpenSCENARIO 1.0 has no SpeedProfileAction."
    assert notes[1].startswith("'brake' starts at 5 s") and root.find(".//Event[@name='brake']") is not None
    assert furthest_apart(scene, replayed(path)) < 0.15


def test_an_event_keeps_its_trigger_where_only_its_actions_cannot_be_written(tmp_path):
    scene = told(actions.SpeedProfileAction((actions.SpeedProfileEntry(4, 2),)), on=when.within("$gap"))
    path, _, notes = exported(scene, tmp_path, version="1.0")
    assert notes[0].startswith("'car_1' repeats the way that it went once 'it' starts: OpenSCENARIO 1.0 has no SpeedP")
    assert furthest_apart(scene, replayed(path)) < 0.15
    later = replayed(path, gap=10)
    assert later.storyboard.fired("it") == pytest.approx([5.08], abs=0.02)
    assert later.actors[1].track.speed_after(80) == pytest.approx(4, abs=0.01)


def test_a_condition_that_the_version_lacks_is_named_and_gives_way_to_its_time(tmp_path):
    turning = ((conditions.Condition(conditions.AngleCondition(0.1, 0.02), (1,)),),)
    scene = play(lw.add_event(cut_in(), 0, turning, do.stop(), name="brake"), 10)
    assert exported(scene, tmp_path, version="1.3")[2] == []
    path, _, notes = exported(scene, tmp_path)
    assert "has no AngleCondition" in notes[0] and furthest_apart(scene, replayed(path)) < 0.15


def test_actions_that_would_play_differently_are_never_written(tmp_path):
    ahead = actions.LongitudinalDistanceAction(0, 10, displacement="leadingReferencedEntity", continuous=False)
    scene = told(ahead, on=when.at(1))
    path, root, notes = exported(scene, tmp_path, version="1.0")
    assert "'car_1' follows its track" in notes[0] and "has no displacement" in notes[0]
    assert root.find(".//LongitudinalDistanceAction") is None
    track = replayed(path).actors[1].track
    assert np.hypot(*np.subtract(track.at(50)[:2], replayed(path).ego.track.at(50)[:2])) == pytest.approx(
        np.hypot(10 + LENGTH, INNER - OUTER), abs=0.05
    )


@pytest.mark.parametrize("options", [{"start": 2.0}, {"motion": "tracks"}])
def test_a_late_start_and_a_wish_for_tracks_give_trajectories(options, tmp_path):
    scene = cut_in()
    path, root, notes = exported(scene, tmp_path, stop=8.0, **options)
    start, back = options.get("start", 0), replayed(path)
    assert len(notes) == bool(start) and root.find(".//LaneChangeAction") is None
    assert back.seconds == pytest.approx(8 - start, abs=0.11)
    assert back.actors[1].track.speed_after(round(10 * (7 - start))) == pytest.approx(
        scene.actors[1].track.speed_after(70), abs=0.01
    )


def test_a_storyboard_that_was_edited_and_not_played_goes_out_as_it_is_now(tmp_path):
    for scene in (two_cars(), cut_in()):
        scene = lw.add_event(scene, 1, when.at(7), do.stop(rate=8), name="late")
        back = replayed(exported(scene, tmp_path)[0])
        assert back.storyboard.fired("late") == [7] and back.actors[1].track.speed_after(90) == 0


def test_a_free_ego_has_a_controller_and_none_of_its_actions(tmp_path):
    scene = play(lw.add_event(cut_in(), 0, when.at(1), do.stop(), name="brake"), 10)
    path, root, _ = exported(scene, tmp_path, ego="free")
    assert root.find(".//ScenarioObject[@name='Ego']/ObjectController") is not None
    assert root.find(".//Private[@entityRef='Ego']//ActivateControllerAction") is not None
    assert replayed(path).ego.track.speed_after(90) == pytest.approx(15)


def test_lights_keep_their_programs_until_an_event_sets_them(tmp_path):
    def shown(scene, **options):
        back = replayed(exported(scene, tmp_path, **options)[0])
        return [(round(change.time, 1), change.state) for change in back.storyboard.outcome.signals]

    assert shown(cut_in()) == [(0, "red"), (3, "green"), (8, "red")]
    scripted = told(do.signal("north", "amber"), on=when.at(5))
    assert shown(scripted) == shown(scripted, motion="tracks") == [(0, "red"), (3, "green"), (5, "amber")]
    assert shown(scripted, start=4.0) == [(0, "green"), (1, "amber")]


def test_names_stay_text(tmp_path):
    scene = lw.add_event(lw.rename(two_cars(), 1, 'a <b> & "c"'), 1, None, do.stop(), name="$x::<Polyline />")
    scene = lw.add_event(scene, 1, when.after("$x::<Polyline />"), do.speed(3), name="on")
    back = replayed(exported(play(scene, 10), tmp_path)[0])
    assert back.actors[1].name == 'a <b> & "c"' and back.storyboard.fired("on")


def test_an_actor_that_drives_off_the_map_is_named(tmp_path):
    notes = exported(told(do.speed(20), scene=stage((20, INNER, 5), (501, OUTER, 20))), tmp_path)[2]
    assert notes == ["'car_1' reaches the road's end at 5 s, and may halt there."]
