"""The forms as data, with no window: every kind of action and condition, and every choice and button that they have."""

import contextlib
from functools import partial

import pytest

import lw_core as lw
from lw_core import LatentWorldError, do, when
from lw_core.scene.block_edits import set_part
from lw_core.scene.schedule import voice_of
from lw_core.scene.storyboard import actions, story
from lw_core.scene.storyboard.blocks import blocks
from lw_core.scene.storyboard.sentences import block_sentence, spaced
from lw_core.scene.storyboard.walking import part_at, parts
from lw_editor.logic.form_rows import TESTS, FormRows
from lw_editor.logic.kinds import Context, action_kinds, blank, new_condition
from tests.scene.junction import VAN, junction


@pytest.fixture(scope="module")
def base():
    scene = lw.set_parameters(lw.add_event(junction(), lw.EGO, when.at(1), do.speed(19)), {"p": 1}, declare=True)
    return set_part(scene, ("signal_controllers",), (blank(story.SignalController, Context(scene, None)),))


def with_kind(scene, kind):
    context = Context(scene, VAN, 1.0)
    if kind in TESTS:
        return lw.add_event(scene, VAN, ((new_condition(kind, context),),), do.stop())
    return lw.add_event(scene, VAN, when.at(1), blank(kind, context))


def rows_of(scene, address):
    return FormRows(Context(scene, VAN, 1.0), {}, everything=True).of(address)


def edits_in(row):
    """Each as an address and a function that makes what goes there."""
    entries = [each for _, each in row.options if each != row.value]
    entries += {"number": [2.0], "whole": [1], "tick": [not row.value]}.get(row.kind, []) + [None] * row.optional
    made = [(row.address, partial(row.make, entry)) for entry in entries]
    return made + [(button.address, button.make) for button in row.buttons if button.make]


@pytest.mark.parametrize("kind", [*action_kinds(VAN), *TESTS], ids=lambda kind: kind.__name__)
def test_a_new_one_has_words_and_a_form_and_plays(base, kind):
    scene = with_kind(base, kind)
    block = blocks(scene.storyboard)[-1]
    assert not block_sentence(block, voice_of(scene, VAN)).endswith(f", {spaced(kind.__name__)}")
    reached = {row.address for row in rows_of(scene, block.address)}
    numbers = [v for part in parts(block.event) for v in vars(part).values() if type(v) is float]
    shown = [row.value for row in rows_of(scene, block.address) if row.kind == "number"]
    assert set(numbers) - {0.0} <= set(shown) and len(reached) > 3
    assert not lw.play(scene, 2).storyboard.outcome.failures


@pytest.mark.parametrize(
    "kind", [actions.FollowTrajectoryAction, actions.TeleportAction, actions.SpeedAction, *TESTS[2:4]]
)
def test_every_choice_and_button_gives_a_scene_that_can_be_told_and_saved(base, kind, tmp_path):
    scene = with_kind(base, kind)
    address, changed = blocks(scene.storyboard)[-1].address, []
    for row in rows_of(scene, address) + rows_of(scene, ()):
        for where, make in edits_in(row):
            with contextlib.suppress(LatentWorldError):
                changed.append(set_part(scene, where, make()))
    assert len(changed) > 60
    for each in changed:
        assert rows_of(each, address) and block_sentence(blocks(each.storyboard)[-1], voice_of(each))
    lw.save(changed[-1], tmp_path / "last.lws")
    assert part_at(lw.load(tmp_path / "last.lws").storyboard, address) == part_at(changed[-1].storyboard, address)
