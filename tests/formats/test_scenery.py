from dataclasses import replace

import numpy as np
import pytest

import lw_core as lw
from lw_core.formats.opendrive import read_map
from lw_core.scene.classes import Label
from lw_core.scene.track import Pose
from tests.formats.opendrive_checks import asam_issues


@pytest.fixture(scope="module")
def suburb():
    scene = lw.generate(1, lw.Conditions("curve", 0, 0, setting="suburb"))
    scene, _ = lw.insert_object(scene, "cone", 20, 0)
    return replace(scene, source=replace(scene.source, origin=Pose(300.0, -40.0, 7.0, 0.8)))


def in_order(objects):
    table = np.column_stack([objects.table, objects.position[:, 2]])
    return table[np.lexsort(table[:, 1::-1].T.round(2))]


def test_every_object_reads_back_where_it_stood(suburb, tmp_path):
    lw.export(suburb, "xodr", tmp_path / "a.xodr")
    found, objects = read_map(tmp_path / "a.xodr"), suburb.background.objects
    assert in_order(found.objects) == pytest.approx(in_order(objects.moved(suburb.source.origin.matrix())), abs=2e-3)
    assert not [area for area in found.network.areas if area.kind == "building"]
    assert asam_issues(tmp_path / "a.xodr") == []


def test_a_reopened_map_has_their_voxels_and_exports_their_edits_once(suburb, tmp_path):
    first, second = tmp_path / "a.xodr", tmp_path / "b.xodr"
    lw.export(suburb, "xodr", first)
    scene = lw.load(first)
    labels = np.concatenate([tile.labels.ravel() for tile in scene.background.tiles.values()])
    assert {Label.MANMADE, Label.VEGETATION, Label.TRAFFIC_CONE} <= set(np.unique(labels).tolist())
    lw.export(scene, "xodr", second)
    assert second.read_bytes() == first.read_bytes()
    lw.export(lw.remove_object(scene, 0), "xodr", second)
    assert len(read_map(second).objects) == len(suburb.background.objects) - 1


@pytest.mark.filterwarnings("ignore:the motion from")
def test_a_pedestrian_who_is_hidden_stays_hidden_in_an_exported_scenario(tmp_path):
    street = lw.generate(0, lw.Conditions("street", 0, 0, setting="countryside"))
    staged = lw.apply_template(street, "crossing-pedestrian", {"ego_speed": 50})
    start = next(actor for actor in staged.actors.values() if actor.label == Label.PEDESTRIAN).first_pose
    walled, _ = lw.insert_object(
        staged, "wall", start.x - 1.2, start.y * 1.0, np.pi / 2, (2 * abs(start.y) - 3.2, 0.5, 3)
    )
    lw.export(walled, "xosc", tmp_path / "a.xosc")
    scenes = staged, walled, lw.load(tmp_path / "a.xosc")
    in_view, hidden, reopened = (lw.criticality(scene).ttc_at_first_sight for scene in scenes)
    assert hidden.value < (in_view.value if in_view else np.inf) - 0.5
    assert reopened.value == pytest.approx(hidden.value, abs=0.11)


@pytest.mark.filterwarnings("ignore:the motion from")
def test_a_fail_behind_a_building_is_still_a_fail_when_its_export_is_driven(tmp_path):
    street = lw.generate(0, lw.Conditions("street", 0, 0, setting="countryside"))
    staged = lw.apply_template(street, "crossing-pedestrian", {"ego_speed": 44})
    start = next(actor for actor in staged.actors.values() if actor.label == Label.PEDESTRIAN).first_pose
    hiding, _ = lw.insert_object(staged, "building", start.x - 11, -7.4, size=(20, 10, 5))
    results = []
    for scene in (staged, hiding):
        lw.export(scene, "xosc", tmp_path / "a.xosc")
        results += [lw.judge(lw.drive(each, "careful")).result for each in (scene, lw.load(tmp_path / "a.xosc"))]
    assert results == ["pass", "pass", "fail", "fail"]
