import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog, QLineEdit

import lw_core as lw
from lw_editor.library.gallery import SUMMARIES, Gallery
from tests.editor.blocks import words
from tests.editor.dialogs import answer, click, shown, type_into
from tests.scenarios.library import KMH, cut_in


@pytest.fixture
def hand(open_window, tmp_path, monkeypatch):
    monkeypatch.setenv("LW_LIBRARY", str(tmp_path / "library"))
    hand = open_window(cut_in())
    for name in ("occupancy", "review", "top"):
        hand.window.commands[name].trigger()
    hand.window.generation.outpaint.click()
    return hand


def two_lanes():
    scene = lw.add_road(
        lw.empty_scene(), [(150, 60), lw.RoadPoint(40, 0, 150), (-30, 0)], lw.CrossSection(2, 2, lane_width=3.2)
    )
    return lw.place(scene, lw.EGO, 0, -1.6, 0)


def pick(hand, name):
    hand.keys("Ctrl+B")
    gallery = shown(hand, Gallery)
    hand.settle()
    [card] = gallery.cards.findItems(name, Qt.MatchFlag.MatchExactly)
    gallery.cards.scrollToItem(card)
    QTest.mouseClick(
        gallery.cards.viewport(), Qt.MouseButton.LeftButton, pos=gallery.cards.visualItemRect(card).center()
    )
    return gallery


def test_a_scenario_is_saved_refused_in_one_lane_applied_in_the_next_and_undone(hand, window, document):
    for is_there in (False, True):
        hand.keys("Ctrl+Shift+B")
        type_into(shown(hand, QInputDialog).findChild(QLineEdit), "My cut-in")
        assert not is_there or "Replace “My cut-in”" in answer(hand, "Replace")
        hand.activate(window)
        hand.settle()
    document.open(road := two_lanes())
    for y in (-1.6, -4.8):
        gallery = pick(hand, "My cut-in")
        assert gallery.words.text() == "Yours: 3 actors, 2 parameters, 6 s, along a lane."
        click(gallery.at_a_place)
        hand.activate(window)
        hand.click(hand.pixel(-8, y))
        if y == -1.6:
            assert "lacks a lane to the left for Van 1" in answer(hand, "OK") and document.scene is road
    hand.settle()
    scene = document.scene
    assert scene.ego.first_pose[:2] == pytest.approx((-8, -4.8), abs=0.2)
    assert scene.ego.track.speed_after(50) * KMH == pytest.approx(72, abs=0.1)
    assert "When the ego is within $gap (25 m), change lane right" in words(hand, road.next_id)[0]
    assert window.scenario.own_parameters.isVisible() and not window.scenario.fields
    hand.keys("Ctrl+Z")
    assert document.scene is road


def test_a_template_is_applied_from_its_picture_and_a_damaged_file_is_removed(hand, window, document, tmp_path):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/broken.lws").write_text("nothing")
    document.open(two_lanes())
    gallery = pick(hand, "broken")
    assert "broken.lws" in gallery.words.text() and SUMMARIES.keys() == lw.TEMPLATES.keys()
    click(gallery.remove)
    answer(hand, "Remove")
    hand.settle()
    assert not lw.library_names() and gallery.cards.count() == len(lw.TEMPLATES)
    gallery.reject()
    hand.activate(window)
    click(pick(hand, "stopped-car").apply)
    hand.settle()
    assert document.scene.scenario.template == "stopped-car" and window.scenario.fields["ego_speed"].isVisible()
