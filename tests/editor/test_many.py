import numpy as np
import pytest

from lw_core.scene.classes import Label
from lw_editor.dialogs.new import NewDialog
from lw_editor.document import Selection
from lw_editor.hand import run_events
from tests.editor.blocks import choose
from tests.editor.dialogs import click, shown, type_into
from tests.editor.stage_set import AHEAD, ONCOMING


def test_a_selection_is_edited_together_and_one_actor_is_named(hand, window, document):
    inspector, both = window.inspector, (AHEAD, ONCOMING)
    document.select(Selection.of(*both))
    assert inspector.heading.text() == "mixed" and not inspector.name.isVisible()
    type_into(inspector.heading, "0")
    type_into(inspector.behaviour.assertiveness, "0,9")
    choose(inspector.behaviour.controller, "Script")
    type_into(inspector.speed, "$both = 18")
    assert document.history.count() == 4 and document.history.undoText() == "Set the speed of 2 actors"
    hand.settle()
    for actor in (document.scene.actors[i] for i in both):
        assert (actor.controller, actor.intent.assertiveness) == ("script", 0.9)
        assert (actor.first_pose.yaw, actor.track.speed_after(0)) == pytest.approx((0, 5), abs=0.01)

    document.select(Selection.of(AHEAD))
    type_into(inspector.name, "<b>Lead")
    run_events(0)
    before = inspector.heading.mapTo(window, inspector.heading.rect().center())
    type_into(inspector.place[0], "1")
    run_events(0)
    assert document.actor.name == "<b>Lead" and inspector.warning.isVisible()
    assert inspector.heading.mapTo(window, inspector.heading.rect().center()) == before


def test_a_taper_is_laid_and_changed_and_a_van_and_a_child_are_measured(hand, window, document):
    hand.keys("7", "Y")
    first = document.scene.next_id
    hand.drag(hand.pixel(-12, -5.5), hand.pixel(-2.5, -5.2))
    type_into(window.logic.row.taper, "3")
    cones = [document.scene.actors[i] for i in sorted(document.selection.actors)]
    assert [cone.id for cone in cones] == list(range(first, first + 4))
    assert {cone.label for cone in cones} == {Label.TRAFFIC_CONE} and len(document.scene.actors) == first + 4
    places = np.array([cone.first_pose[:2] for cone in cones])
    assert places - places[0] == pytest.approx(np.linspace((0, 0), (9, 3), 4)) and document.history.count() == 1

    hand.drag(hand.middle(window.insert.sources["van"]), hand.pixel(-8, 3))
    van = document.actor
    hand.drag(hand.middle(window.insert.sources["child"]), hand.pixel(8, 3))
    child = document.actor
    assert (van.name, van.size[2], child.label, child.size[2]) == (f"Van {van.id}", 2.4, Label.PEDESTRIAN, 1.15)
    hand.keys("D")
    hand.click(hand.actor(van.id))
    hand.click(hand.actor(child.id))
    gap = child.first_pose.x - van.first_pose.x - (5.4 + 0.4) / 2
    assert window.logic.measure.distance[:3] == pytest.approx((gap, gap, 0))
    hand.keys("Esc")
    assert window.view.tool == "move" and window.logic.measure.distance is None


def test_the_traffic_settings_are_the_scenes_and_new_remembers_its_own(hand, window, document, monkeypatch):
    window.docks["Traffic"].raise_()
    for field, text in ((window.traffic.fields["flow_speed"], "80"), (window.traffic.mix["truck"], "2")):
        type_into(field, text)
    type_into(window.traffic.fields["parked"], "150")
    conditions = document.scene.conditions
    assert (conditions.flow_speed, conditions.mix, conditions.parked) == (0.8, (("truck", 2),), None)

    monkeypatch.setattr(NewDialog, "_submit", lambda *_, **__: None)
    hand.keys("Ctrl+N")
    dialog = shown(hand, NewDialog)
    choose(dialog.road, "Motorway")
    type_into(dialog.speed_limit, "110")
    click(dialog.free_roads)
    dialog.reject()
    hand.activate(window)
    hand.keys("Ctrl+N")
    dialog = shown(hand, NewDialog)
    assert (dialog.road.currentData(), dialog.speed_limit.value(), dialog.free_roads.isChecked()) == (
        "motorway",
        110,
        True,
    )
