from dataclasses import replace
from functools import cache

import pytest

import lw_core as lw
from lw_core import EGO

CHILD = 1


def street(points, x):
    return lw.place(lw.add_road(lw.empty_scene(), points, lw.CrossSection()), EGO, x, -1.75, 0)


@cache
def hidden_child():
    """It runs out from behind a hedge. A bin further on hides nobody."""
    scene = lw.insert(street([(-20, 0), (70, 0)], 0), "child", 40, -9, 1.5708)
    scene = lw.set_path(scene, EGO, [(55, -1.75)], speed=10)
    scene = lw.add_meeting(scene, CHILD, EGO, (40, -1.75), speed=3)
    scene, hedge = lw.insert_object(scene, "hedge", 33, -4.5, size=(12, 1, 2))
    return lw.play(lw.insert_object(scene, "bin", 60, -4.5)[0], 5), hedge


def test_what_hides_the_other_actor_goes_with_a_scenario_and_replaces_what_stood_there():
    old, _ = hidden_child()
    there, _ = lw.insert_object(street([(100, 0), (200, 0)], 120), "bush", 153, -4.8)
    new = lw.apply_scenario(there, old, at=(120, -1.75), outpaint=False)
    objects = new.background.objects
    carried = objects[(objects.kind == lw.Kind.HEDGE) | (objects.kind == lw.Kind.BIN) | (objects.kind == lw.Kind.BUSH)]
    assert carried.boxes.tolist() == [pytest.approx([153, -4.5, 0, 12, 1], abs=0.05)] and new.stale_from is None
    bare = lw.remove_object(new, carried.id[0])
    before, after, unhidden = (
        lw.report(scene)["ttc_at_first_sight"] for scene in (old, new, replace(bare, stale_from=None))
    )
    assert after == pytest.approx(before, abs=0.11) and unhidden > after + 0.15


def test_a_script_that_leads_through_a_hedge_is_flagged_when_it_gets_there():
    scene, hedge = hidden_child()
    assert [flag.kind for flag in lw.criticality(scene).flags if flag.actor == CHILD] == []
    [flag] = [f for f in lw.criticality(lw.move_object(scene, hedge, 7, 0)).flags if f.actor == CHILD]
    assert flag.kind == "obstacle" and scene.actors[CHILD].track.at(flag.time * 10).y == pytest.approx(-4.85, abs=0.3)


def test_a_building_takes_the_place_of_a_tree_and_leaves_the_next():
    scene, _ = lw.insert_object(hidden_child()[0], "tree", 10, -14)
    scene, beside = lw.insert_object(scene, "tree", 20, -14)
    objects = lw.insert_object(scene, "building", 10, -14, size=(8, 8, 6))[0].background.objects
    assert objects.id[objects.kind == lw.Kind.TREE].tolist() == [beside]
