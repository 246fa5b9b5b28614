"""The check of orders, on tracks whose every number is known."""

from dataclasses import replace

import pytest

import lw_core
from lw_core import Intent, Label, Waypoint, missed_orders
from lw_core.scene import edits
from lw_core.scene.actor import Placement
from lw_core.scene.background_edits import insert_latent, move_latents, remove_latents
from lw_core.scene.orders import unfinished
from tests.samples import street


def ordered(actor_id=0, scene=None, **fields):
    """The ego goes from the origin along x at 5 m/s for 4 s. Walker 7 is absent at steps 0, 1, 5 and 40."""
    scene = scene or street(41)
    return scene.with_actors(replace(scene.actors[actor_id], directed=True, **fields))


@pytest.mark.parametrize(
    ("intent", "kind", "time", "place", "size", "unit", "words"),
    [
        (Intent(waypoints=(Waypoint(20, 13, 4),)), "waypoint", 2, (13, 4), 5, "m", "misses waypoint 1 by 5.0 m"),
        (Intent(pinned=True, waypoints=(Waypoint(20, 14, 0),)), "waypoint", 2, (14, 0), 4, "m", "as it is pinned"),
        (Intent(waypoints=(Waypoint(55, 20, 0),)), "waypoint", 4, (20, 0), 1.5, "s", "ends 1.5 s before"),
        (Intent(goal=(10, 7)), "goal", 2, (10, 7), 7, "m", "7.0 m from its goal"),
        (Intent(goal=(50, 0)), "goal", 4, (50, 0), 30, "m", "the scene ends first"),
        (Intent(speed=10, speed_from=30), "speed", 3, (15, 0), 5, "m/s", "36 km/h, and goes at 18 km/h"),
        (Intent(speed=5, speed_from=90), "speed", 4, (20, 0), 5, "m/s", "not in the scene"),
        (Intent(parked=True, parked_from=30), "parked", 3.1, (15, 0), 5, "m", "moves 5.0 m"),
    ],
)
def test_a_miss_has_its_time_its_place_and_its_size(intent, kind, time, place, size, unit, words):
    (miss,) = missed_orders(ordered(intent=intent))
    assert (miss.kind, miss.actor, miss.unit) == (kind, 0, unit) and words in str(miss)
    assert (miss.time, *miss.place, miss.size) == pytest.approx((time, *place, size))


def test_orders_that_are_kept_are_not_reported():
    scene = ordered(intent=Intent(speed=5.2, goal=(12, 3), waypoints=(Waypoint(10, 5.5, 0.5), Waypoint(40, 20, 0))))
    assert not missed_orders(ordered(5, scene, intent=Intent(parked=True), placed=Placement(0, 12, -8, 1.0)))


def test_an_actor_that_is_absent_or_elsewhere_is_reported():
    scene = ordered(7, intent=Intent(waypoints=(Waypoint(5, 10, -3),)))
    absent, elsewhere = missed_orders(ordered(0, scene, placed=Placement(10, 5, 2, 0)))
    assert "pedestrian 7 is not in the scene" in absent.text
    assert (elsewhere.kind, elsewhere.size) == ("placed", pytest.approx(2))


def test_motion_that_is_out_of_date_is_named_and_not_judged():
    scene = ordered(intent=Intent(goal=(10, 7), waypoints=(Waypoint(10, 0, 0), Waypoint(30, 0, 0))))
    assert len(missed_orders(scene)) == 3 and not unfinished(scene)
    edited = lw_core.insert(scene, "bus", 30, 0, step=20)
    assert [miss.step for miss in missed_orders(edited)] == [10]
    assert "from 2 s on" in unfinished(edited)[0] and "car 5, bus 8 standing still" in unfinished(edited)[0]


def test_a_speed_keeps_its_step_until_it_is_set_again():
    scene = lw_core.set_intent(street(41), 0, Intent(speed=3), step=20)
    assert lw_core.set_intent(scene, 0, replace(scene.ego.intent, goal=(9, 0)), step=5).ego.speed_step == 20
    assert lw_core.set_intent(scene, 0, replace(scene.ego.intent, speed=4), step=5).ego.speed_step == 5
    assert lw_core.set_intent(scene, 0, Intent(speed=3), step=5).ego.speed_step == 5


def test_an_inserted_latent_is_missed_unless_the_user_took_it_away():
    scene, keys = insert_latent(street(1), Label.VEGETATION, 1.0, -12.0)
    (miss,) = missed_orders(replace(scene, background=street(1).background))
    assert (miss.kind, miss.actor) == ("latent", None) and miss.place == pytest.approx((0, -12.8))
    moved, keys = move_latents(scene, keys, (10, 0))
    assert set(moved.inserted_latents) == keys and not missed_orders(moved)
    assert not remove_latents(moved, keys).inserted_latents


def test_a_longer_scene_carries_on_only_those_pinned_actors_that_were_still_there():
    scene = street(41)
    scene = scene.with_actors(*(replace(actor, intent=Intent(pinned=True)) for actor in scene.actors.values()))
    longer = edits.lengthened(ordered(7, ordered(0, scene)), 61)
    assert {i: actor.track.stop for i, actor in longer.actors.items()} == {0: 61, 1: 41, 2: 41, 5: 61, 7: 40}
    assert longer.ego.track.at(60).x == pytest.approx(30)
