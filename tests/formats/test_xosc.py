"""Actors that follow their tracks."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lw_core import formats
from lw_core.formats.opendrive import read_map
from lw_core.roads.queries import lane_at
from lw_core.scene import edits
from tests.formats.xosc_checks import VERSIONS, asam_issues, valid
from tests.samples import far_away, street

CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5


def scenario():
    scene = edits.insert(far_away(street()), "barrier", 3, -4)
    scene.ego.track.poses[:, 4] = 0.05
    return replace(scene, name='$a <b> & "c"\x01')


@pytest.mark.parametrize("version", VERSIONS)
def test_it_passes_the_asam_schema(version, tmp_path):
    for scene, ego in ((scenario(), "replay"), (scenario(), "free"), (street(1), "replay")):
        formats.export(scene, "xosc", tmp_path / "a.xosc", version=version, ego=ego)
        header = valid(tmp_path / "a.xosc").find("FileHeader")
        assert header.get("revMinor") == version[-1] and json.loads(header.get("description"))["scene"] == scene.name


def test_it_passes_the_asam_checker(tmp_path):
    formats.export(scenario(), "xosc", tmp_path / "a.xosc")
    assert asam_issues(tmp_path / "a.xosc") == []


def test_box_corners_come_back_also_reversing_and_standing(tmp_path):
    scene = scenario()
    formats.export(scene, "xosc", tmp_path / "a.xosc")
    root = ElementTree.parse(tmp_path / "a.xosc")
    for actor in scene.actors.values():
        name = f"{actor.label.text}_{actor.id}" if actor.id else "Ego"
        box = root.find(f".//ScenarioObject[@name='{name}']//BoundingBox")
        centre = [float(box.find("Center").get(axis)) for axis in "xyz"]
        local = CORNERS * [float(box.find("Dimensions").get(side)) for side in ("length", "width", "height")] + centre
        vertices = root.findall(f".//ManeuverGroup[@name='{name}_group']//Vertex")
        positions = {round(10 * float(vertex.get("time"))): vertex.find(".//WorldPosition") for vertex in vertices}
        positions = positions or dict.fromkeys(range(11), root.find(f".//Private[@entityRef='{name}']//WorldPosition"))
        assert list(positions) == [step for step in range(11) if actor.track.at(step)]
        for step, position in positions.items():
            x, y, z, *angles = (float(position.get(key)) for key in "xyzhpr")
            ours = scene.source.origin.matrix() @ actor.track.at(step).matrix()
            theirs = Rotation.from_euler("ZYX", angles).apply(local) + np.array([x, y, z])
            assert np.abs(theirs - (CORNERS * actor.size @ ours[:3, :3].T + ours[:3, 3])).max() < 0.01
    for action, times in (("AddEntityAction", [0.2, 0.6]), ("DeleteEntityAction", [0.5, 1.0])):
        events = [event for event in root.iter("Event") if event.find(f".//{action}") is not None]
        assert [float(event.find(".//SimulationTimeCondition").get("value")) for event in events] == times


def test_a_free_ego_gets_a_speed_and_no_path(tmp_path):
    formats.export(street(), "xosc", tmp_path / "a.xosc", ego="free")
    root = ElementTree.parse(tmp_path / "a.xosc")
    assert float(root.find(".//Private[@entityRef='Ego']//AbsoluteTargetSpeed").get("value")) == pytest.approx(5)
    assert root.find(".//ManeuverGroup[@name='Ego_group']") is None


def test_it_names_the_scenes_whole_network_which_lies_under_its_vehicles(tmp_path):
    scene = far_away(street())
    formats.export(scene, "xosc", tmp_path / "a.xosc")
    formats.export(scene, "xodr", tmp_path / "alone.xodr")
    root = ElementTree.parse(tmp_path / "a.xosc")
    path = tmp_path / root.find(".//LogicFile").get("filepath")
    assert path.read_bytes() == (tmp_path / "alone.xodr").read_bytes()
    for name in ("Ego", "car_1"):
        x, y, yaw = (float(root.find(f".//Private[@entityRef='{name}']//WorldPosition").get(key)) for key in "xyh")
        lane, s, t = lane_at(read_map(path).network, (x, y))
        assert abs(t) < 0.5 and np.cos(lane.line.heading(s) - yaw) > 0.99
