from dataclasses import replace

import numpy as np
import pytest

import lw_core as lw
from lw_core import EGO, LatentWorldError, do, when
from lw_core.scene import block_edits
from lw_core.scene.schedule import schedule, voice_of
from lw_core.scene.signal_edits import light_names
from lw_core.scene.storyboard.blocks import blocks, found_again
from lw_core.scene.storyboard.sentences import block_sentence
from lw_core.scene.typed_numbers import number_text, typed_number
from lw_core.simulation.signals import played_signals
from tests.scene.junction import VAN, junction


def chained():
    steps = do.change_lane("left", rate=1.5), do.wait(1), do.speed(10, seconds=1), do.stop(seconds=1)
    return lw.add_event(junction(), VAN, when.within(30), *steps, name="cut in")


def address(scene, row):
    return blocks(scene.storyboard)[row].address


def starts(scene):
    return [slot.start for slot in schedule(lw.play(scene, 12)) if slot.state == "fired"]


def sentences(scene):
    return [block_sentence(each, voice_of(scene, *each.actors)) for each in blocks(scene.storyboard)]


def test_blocks_read_as_sentences():
    assert sentences(chained()) == [
        "when the ego is within 30 m, change lane left at 1.5 m/s",
        "then wait 1 s and go to 36 km/h in 1 s",
        "then stop in 1 s",
    ]


def test_a_step_goes_into_the_chain_and_a_removed_one_leaves_it_whole():
    scene, (first, second, third) = chained(), starts(chained())
    longer = block_edits.add_step(scene, address(scene, 1), do.speed(5, seconds=0.5))
    assert starts(longer) == pytest.approx([first, second, third, third + 0.5], abs=0.03)
    shorter = block_edits.remove_block(scene, address(scene, 0))
    assert starts(shorter) == pytest.approx([first + 1, first + 2], abs=0.03)
    while blocks(shorter.storyboard):
        shorter = block_edits.remove_block(shorter, address(shorter, 0))
    assert shorter.storyboard == replace(junction().storyboard, outcome=None)


def test_removing_what_the_stop_waits_for_does_not_end_the_run_at_its_start():
    scene = lw.end_when(lw.add_event(junction(), VAN, when.at(1), do.stop(), name="halt"), when.after("halt"))
    assert block_edits.remove_block(scene, address(scene, 0)).storyboard.stop == ()


def test_renaming_keeps_the_chain_and_a_ring_is_refused():
    scene = block_edits.rename_block(chained(), address(chained(), 0), "swerve")
    assert starts(scene) == starts(chained())
    with pytest.raises(LatentWorldError, match="cannot also wait"):
        block_edits.chain_block(scene, address(scene, 0), address(scene, 2))
    with pytest.raises(LatentWorldError, match="as soon as its trigger"):
        block_edits.shift_block(scene, address(scene, 0), -1)


def test_a_copy_takes_its_chain_and_swaps_the_two_actors():
    scene = block_edits.paste_blocks(chained(), block_edits.chain_from(chained(), address(chained(), 0)), EGO)
    assert sentences(scene)[3:] == [
        "when Van 1 is within 30 m, change lane left at 1.5 m/s",
        *sentences(chained())[1:],
    ]
    assert len({each.event.name for each in blocks(scene.storyboard)}) == 6


def test_an_entrance_that_is_edited_in_or_out_sets_whether_the_actor_starts_absent():
    scene = lw.add_event(junction(), VAN, when.at(2), do.speed(3))
    does = (*address(scene, 0), "actions", 0, "does")
    entering = block_edits.set_part(scene, does, replace(do.enter((80, -5.25))[0], entity=VAN))
    assert lw.play(entering, 4).actors[VAN].track.start in (20, 21)
    assert lw.play(block_edits.remove_block(entering, address(scene, 0)), 4).actors[VAN].track.start == 0


def test_a_block_is_found_again_when_an_earlier_story_goes():
    scene = lw.add_event(chained(), EGO, when.at(1), do.stop())
    fewer = lw.remove_event(scene, "cut in")
    assert found_again(address(scene, 3), scene.storyboard, fewer.storyboard) == address(fewer, 0)
    assert found_again(address(scene, 0), scene.storyboard, fewer.storyboard) is None


def test_each_event_that_never_fired_says_why():
    scene = lw.add_event(junction(), VAN, when.within(5), do.stop(), do.speed(1), name="near")
    scene = lw.add_event(scene, EGO, when.at(9), do.stop(), name="late")
    scene = lw.add_event(scene, EGO, when.all_of(when.at(3), when.faster_than(30)), do.stop(), name="both")
    scene = lw.add_event(scene, VAN, when.ttc(1, of=EGO), do.stop(), name="soon")
    reasons = lw.unfired(lw.play(scene, 4))
    # Nothing can fire in a scene's last moment, so the last reading is a step before it.
    gap = 60 - (4.6 + 5.4) / 2 - 3.9 * (20 - 12)
    assert reasons["near"] == f"the gap came no nearer to 5 m than {gap:.1f} m, at 3.9 s"
    assert reasons["near, step 2"] == "it waits for “near”, which never did"
    assert reasons["late"] == "it is due at 9 s, and the scene ends at 4 s"
    assert reasons["both"].startswith("the speed came no nearer to 108 km/h than 72 km/h")
    assert reasons["soon"] == f"the TTC came no nearer to 1 s than {round(gap / 8, 1):g} s, at 3.9 s"


def test_a_light_is_timed_and_given_back_and_its_export_reopens_with_no_warning(tmp_path):
    [light] = (name for name, text in light_names(junction()).items() if text == "the ego's light")
    assert junction().roads.signals[light].stop_line[:, 1].max() <= 0.1
    scene = lw.play(lw.set_signal(junction(), light, [(1, "red"), (2.5, "green")]), 10)
    assert [played_signals(scene)[light].state(time) for time in (1.5, 9.9)] == ["red", "green"]
    assert not lw.set_signal(scene, light, []).storyboard.stories
    lw.export(scene, "xosc", tmp_path / "lights.xosc")
    assert not [note for note in lw.load(tmp_path / "lights.xosc").source.notes if "never started" in note]


@pytest.mark.parametrize(
    ("text", "value", "shown"),
    [
        ("54", 15, "54 km/h"),
        (" 4,5 m/s", 4.5, "16.2 km/h"),
        ("−36KM/H", -10, "-36 km/h"),
        ("$new", 5, "$new = 18 km/h"),
        ("$kmh", 10, "$kmh = 36 km/h"),
        ("$kmh = 72 km/h", 20, "$kmh = 72 km/h"),
        ("$kmh * 2", 20, "${($kmh * 2) / 3.6} = 72 km/h"),
        ("$mps", 7, "$mps = 7 m/s"),
        ("$mps = 36 km/h", 10, "$mps = 10 m/s"),
    ],
)
def test_a_typed_speed_means_what_it_shows(text, value, shown):
    scene = lw.set_start_speed(lw.set_parameters(junction(), {"kmh": 36, "mps": 7}, declare=True), VAN, "$mps")
    scene, number = typed_number(scene, text, "km/h", present=5)
    assert (number, number_text(number, "km/h")) == (pytest.approx(value), shown)
    assert typed_number(scene, shown, "km/h")[1] == pytest.approx(value)


@pytest.mark.parametrize("text", ["", "fast", "5 m", "1e99", "1,000.5", "$", "$a + 1", "$a = b", "${1/0}", "nan"])
def test_a_typed_number_that_makes_no_sense_is_refused(text):
    with pytest.raises(LatentWorldError):
        typed_number(junction(), text, "km/h")


def test_a_taper_a_row_of_parked_vans_and_lining_up():
    first = junction().next_id
    scene = lw.lay_row(junction(), "cone", [(80, -7), (100, -7)], spacing=5, taper=3.5)
    places = np.array([scene.actors[i].first_pose[:2] for i in range(first, scene.next_id)])
    assert places == pytest.approx(np.linspace((80, -7), (100, -3.5), 5))
    bent = lw.move(scene, first + 2, 93, 0)
    lined = lw.line_up(bent, range(first, scene.next_id))
    assert lined.actors[first + 2].first_pose[:2] == pytest.approx(tuple(places[2]))
    vans = lw.lay_row(junction(), "van", [(0, 9), (30, 9)], angle=np.pi / 2)
    assert {vans.actors[i].controller for i in range(first, vans.next_id)} == {"parked"}
    assert lw.measure(vans, first, first + 1).straight == pytest.approx(1.4)
    with pytest.raises(LatentWorldError, match="at most 200"):
        lw.lay_row(scene, "cone", [(0, 0), (1e6, 0)])


def test_measuring_goes_from_box_to_box_and_along_the_lane():
    along, across = 60 - (4.6 + 5.4) / 2 - 8, 3.5 - (1.9 + 2.0) / 2
    assert lw.measure(junction(), EGO, VAN, step=10)[:3] == pytest.approx((np.hypot(along, across), along, across))
    assert lw.measure(junction(), (0, 60), (3, 64))[:3] == (5, None, None)
