"""Follows docs/guide.md with the mouse and keys, from the first start to both exports."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

import lw_core as lw
from lw_core import EGO, Label
from lw_editor.dialogs.export import ExportDialog
from tests.editor.designer import Designer
from tests.editor.dialogs import click, shown
from tests.formats.xosc_checks import furthest_apart, replayed, valid

SIDE_ROAD, CROSSING, PAVEMENT = (24.6, 26), (24.6, 0), (42, -3)


def export(d, initials):
    d.key("Ctrl+E")
    dialog = shown(d.hand, ExportDialog)
    QTest.keyClicks(dialog.format, initials)
    path = d.folder / dialog.path.text()
    d.press(dialog.go)
    for notes in d.window.findChildren(QMessageBox):
        QTest.keyClick(notes, Qt.Key.Key_Return)
    d.hand.activate(d.window)
    return path


def test_the_guide_ends_with_a_crash_in_openscenario_and_occ3d(open_window, tmp_path, request):
    if not request.config.getoption("--long"):
        pytest.skip("only with --long")
    d = Designer(open_window(), tmp_path)
    d.window.start(None)
    d.hand.settle()
    click(d.window.welcome.dismiss)
    for key in ("Space", "Space", "Home", "7"):
        d.key(key)
    d.zoom(*CROSSING, -2)

    walker = d.insert(Label.PEDESTRIAN, *PAVEMENT)
    d.key("R")
    assert d.scene.stale_from is None and not d.scene.actors[walker].stale

    d.key("Home")
    car, meeting = d.insert(Label.CAR, *SIDE_ROAD), d.panel.meeting
    d.key("Z")
    d.pick(car)
    d.pick(EGO)
    d.click(*CROSSING)
    d.type(meeting.speed, "50")
    d.type(meeting.impact, "45")
    d.press(meeting.slide)
    d.key("R")
    d.type(meeting.miss, "0.5")
    assert lw.criticality(d.scene).collision is None or lw.criticality(d.scene).collision.actor != car
    d.key("Ctrl+Z")
    scene, hit = d.scene, lw.criticality(d.scene).collision
    step = round(hit.time * 10)
    assert hit.actor == car and scene.actors[car].track.speed_after(step) * 3.6 == pytest.approx(50, abs=0.5)
    assert scene.stale_from is None and not d.window.document.misses

    scenario, frames = export(d, "OpenS"), export(d, "Occ3D")
    print(f"{d.actions} actions")
    valid(scenario)
    assert furthest_apart(scene, replayed(scenario, scene.seconds)) < 0.1
    labels = [np.load(path)["semantics"] for path in sorted(frames.rglob("labels.npz"))]
    beside_the_ego = np.s_[92:112, 103:112]
    assert len(labels) == scene.steps
    assert (labels[step][beside_the_ego] == Label.CAR).any() and not (
        labels[step - 10][beside_the_ego] == Label.CAR
    ).any()
