"""Five scenarios, each built from an empty start with the mouse and keys, and judged by its exported tracks."""

import csv
import math

import numpy as np
import pytest
from PySide6.QtCore import Qt

import lw_core as lw
from lw_core import EGO, Label
from lw_core.scene.boxes import separation
from lw_core.scene.placement import placement_warnings
from lw_core.scene.track import turned
from tests.editor.designer import Designer
from tests.formats.xosc_checks import furthest_apart, replayed

MOST_ACTIONS = 25
KMH, PLACE, REOPENED = 0.5, 0.1, 0.01
COLUMNS = ("time", "x", "y", "yaw", "speed", "length", "width")
FINE = np.arange(0, 20, 0.001)
SHIFT = Qt.KeyboardModifier.ShiftModifier


class Exported:
    """One actor's rows of the export, with its speed in km/h."""

    def __init__(self, rows):
        self.time, self.x, self.y, self.yaw, speed, self.length, self.width = rows.T
        self.speed = speed * 3.6

    def when_x(self, x):
        return float(np.interp(x, self.x, self.time))

    def at(self, time):
        """x, y, yaw, length and width."""
        columns = self.x, self.y, np.unwrap(self.yaw), self.length, self.width
        return np.stack([np.interp(time, self.time, column) for column in columns], -1)

    def speed_at(self, time):
        return float(np.interp(time, self.time, self.speed))

    def distance_from(self, point):
        return np.hypot(*(self.at(FINE)[:, :2] - (point.x, point.y)).T).min()


def contact(one, other):
    """The first moment at which two boxes touch, or None."""
    touching = separation(one.at(FINE), other.at(FINE)) <= 0
    return FINE[touching.argmax()] if touching.any() else None


def exported_tracks(d):
    """Once the OpenSCENARIO export has been seen to reopen the same."""
    print(f"{d.actions} actions")
    assert d.actions <= MOST_ACTIONS
    assert d.scene.stale_from is None and not d.window.document.misses
    lw.export(d.scene, "xosc", logic := d.folder / "scenario.xosc")
    assert furthest_apart(d.scene, replayed(logic, d.scene.seconds)) < REOPENED
    lw.export(d.scene, "tracks", d.folder / "tracks.csv")
    rows = list(csv.DictReader((d.folder / "tracks.csv").read_text().splitlines()))
    return {
        actor: Exported(np.array([[float(row[key]) for key in COLUMNS] for row in rows if int(row["id"]) == actor]))
        for actor in d.scene.actors
    }


@pytest.fixture
def designer(open_window, tmp_path, request):
    if "red_light" not in request.node.name and not request.config.getoption("--long"):
        pytest.skip("only with --long")
    designer = Designer(open_window(), tmp_path)
    designer.key("Ctrl+Shift+N")
    return designer


def test_a_cut_out_at_90_reveals_a_stopped_car(designer):
    d, panel = designer, designer.panel
    d.type(d.window.roads.panel.section.fields["lanes"], "2")
    d.road((-30, 5.25), (268, 5.25))
    d.zoom(120, 0, 5)
    d.key("W")
    d.move(EGO, 20, 0)
    d.type(panel.path.speed, "90")
    lead = d.insert(Label.CAR, 60, 0)
    d.type(panel.path.speed, "90")
    d.click(110, 0)
    d.type(panel.point.place[0], "110")
    d.click(150, 3.5)
    d.type(panel.point.place[0], "150")
    stopped = d.insert(Label.CAR, 160, 0)
    d.key("K")
    d.key("1")
    d.type(d.window.inspector.place[0], "160")

    tracks = exported_tracks(d)
    for actor in (EGO, lead):
        assert tracks[actor].speed == pytest.approx(90, abs=KMH)
    assert tracks[stopped].x == pytest.approx(160, abs=PLACE) and not tracks[stopped].speed.any()
    aside = [tracks[lead].at(tracks[lead].when_x(x))[1] - tracks[stopped].y[0] for x in (110, 130, 150)]
    assert aside == pytest.approx([0, 1.75, 3.5], abs=PLACE)
    assert contact(tracks[lead], tracks[stopped]) is None and contact(tracks[EGO], tracks[stopped])
    assert lw.report(d.scene)["ttc_at_first_sight"] < 3


def test_a_cyclist_comes_from_behind_a_parked_van_as_the_ego_turns_right(designer):
    d, panel = designer, designer.panel
    d.type(d.window.roads.panel.section.fields["parking"], "2.4")
    d.road((-60, 1.75), (120, 1.75))
    d.click(50, -80)
    d.click(50, 1)
    d.zoom(35, -8, 10)
    d.key("W")
    d.move(EGO, 8, 0)
    d.type(panel.path.speed, "20")
    d.click(48.3, -20)
    van = d.insert("van", 35, -3)
    d.key("K")
    cyclist = d.insert(Label.BICYCLE, 37, -6.5)
    d.click(62, -6.5, SHIFT)
    d.type(panel.point.place[1], "-6.5")
    d.key("Z")
    d.pick(cyclist)
    d.pick(EGO)
    d.click(48, -6.5)
    d.type(panel.meeting.speed, "15")
    d.type(panel.meeting.impact, "25")

    tracks = exported_tracks(d)
    assert not placement_warnings(d.scene, [van])
    time = contact(tracks[EGO], tracks[cyclist])
    assert (tracks[EGO].speed_at(time), tracks[cyclist].speed_at(time)) == pytest.approx((20, 15), abs=KMH)
    ego, hit = tracks[EGO].at(time), tracks[cyclist].at(time)
    assert ego[2] < -0.5
    sight = np.linspace(tracks[EGO].at(time - 3), tracks[cyclist].at(time - 3), 100) * (1, 1, 0, 0, 0)
    assert separation(sight, tracks[van].at(0)).min() < 0
    assert turned(hit[:2] - ego[:2], -ego[2])[1] == pytest.approx(-ego[4] / 4, abs=PLACE)


def test_a_car_runs_a_red_light_into_the_egos_door_at_50_while_others_wait(designer):
    d, panel = designer, designer.panel
    d.road((-60, 1.75), (160, 1.75))
    d.road((60, 100), (60, -100))
    d.click(60, 1.75)
    d.press(d.window.roads.panel.junction.controls["signals"])
    d.zoom(40, 10, 7)
    waiting = [d.insert(Label.CAR, 61.75, y) for y in (-16, -23)]
    d.drag((55, -10), (68, -28))
    d.key("K")
    runner = d.insert(Label.CAR, 58.25, 50)
    d.key("Z")
    d.pick(runner)
    d.pick(EGO)
    d.click(58.25, 0)
    d.type(panel.meeting.speed, "50")
    d.type(panel.meeting.impact, "45")
    d.type(panel.meeting.other_speed, "40")

    tracks = exported_tracks(d)
    time = contact(tracks[EGO], tracks[runner])
    assert (tracks[EGO].speed_at(time), tracks[runner].speed_at(time)) == pytest.approx((40, 50), abs=KMH)
    ego, hitting = tracks[EGO].at(time), tracks[runner].at(time)
    nose = turned(hitting[:2] + turned([hitting[3] / 2, 0], hitting[2]) - ego[:2], -ego[2])
    assert nose == pytest.approx(((0.5 - 0.45) * ego[3], ego[4] / 2), abs=PLACE)
    assert not any(tracks[actor].speed.any() for actor in waiting)

    def light(actor):
        x, y = tracks[actor].x[0], tracks[actor].y[0]
        signal = min(d.scene.roads.signals.values(), key=lambda each: math.dist(each.stop_line[:, :2].mean(0), (x, y)))
        return {signal.state(moment) for moment in np.arange(0, time, 0.5)}

    assert [light(actor) for actor in (EGO, runner, *waiting)] == [{"green"}, {"red"}, {"red"}, {"red"}]


def test_a_car_reverses_out_of_a_bay(designer):
    d, panel = designer, designer.panel
    d.road((-40, 1.75), (120, 1.75))
    d.zoom(30, 0, 10)
    d.press(d.window.roads.panel.modes["bays"])
    d.drag((30, -5), (55, -5))
    bays = sorted(bay.outline[:, :2].mean(0).tolist() for bay in d.scene.roads.bays)
    for bay in (bays[3], bays[5]):
        d.insert(Label.CAR, *bay)
        d.key("K")
    car = d.insert(Label.CAR, *bays[4])
    d.key("W")
    d.click(bays[4][0] - 5.5, 3.5)
    d.type(panel.point.speed, "6")
    d.type(panel.point.wait, "1")
    d.type(panel.point.place[0], "35.5")
    d.click(60, 0)
    d.type(panel.point.speed, "20")
    d.pick(EGO)
    d.type(panel.path.speed, "10")

    tracks, (turn, end) = exported_tracks(d), d.scene.storyboard.path(car).points
    own = tracks[car]
    forwards = turned(np.diff(np.column_stack([own.x, own.y]), axis=0), -own.yaw[:-1])[:, 0] * 36
    assert forwards[:10].max() < 0 and forwards.min() == pytest.approx(-6, abs=KMH)
    assert own.x.min() == pytest.approx(35.5, abs=PLACE) and max(map(own.distance_from, (turn, end))) < PLACE
    assert 9 <= (forwards == 0).sum() <= 10 and own.speed[-1] == pytest.approx(20, abs=KMH)
    assert tracks[EGO].speed == pytest.approx(10, abs=KMH)
    assert not any(contact(own, tracks[other]) for other in tracks if other not in (car, EGO))


def test_a_car_merges_into_dense_traffic_at_110(designer):
    d, panel = designer, designer.panel
    d.type(d.window.roads.panel.section.fields["lanes"], "2")
    d.zoom(0, 0, -2)
    d.road((-150, 5.25), (340, 5.25))
    d.press(d.window.roads.panel.modes["on"])
    d.click(60, -1)
    d.zoom(80, 0, 5)
    for x, y in ((45, 0), (25, 3.5), (-15, 3.5)):
        d.insert(Label.CAR, x, y)
    d.key("Ctrl+A")
    d.key("Ctrl+D")
    ramp = min(d.scene.roads.lanes.values(), key=lambda lane: lane.centre[:, 1].min() + 1e3 * (lane.kind != "driving"))
    merging = d.insert(Label.CAR, *ramp.line.position(60)[:2])
    d.key("Ctrl+A")
    d.key("W")
    d.type(panel.path.speed, "110")
    d.key("Z")
    d.pick(merging)
    d.pick(EGO)
    d.click(170, 0)
    d.type(panel.meeting.miss, "-0.5")
    d.type(panel.meeting.speed, "110")
    d.press(panel.meeting.slide)

    tracks, [meeting] = exported_tracks(d), d.scene.storyboard.meetings
    own, ego = tracks.pop(merging), tracks[EGO]
    assert len(tracks) == 8 and all(np.abs(each.speed - 110).max() < KMH for each in tracks.values())
    middle = ego.y[0] - lw.locate(d.scene.roads, (ego.x[0], ego.y[0])).t
    left = own.when_x(meeting.x + own.length[0] / 2)
    assert own.speed == pytest.approx(110, abs=KMH)
    assert ego.at(left + 0.5)[0] + ego.length[0] / 2 == pytest.approx(meeting.x, abs=PLACE)
    assert own.y[0] < -3 and own.at(left)[1] == pytest.approx(middle, abs=PLACE)
    assert not any(contact(own, each) for each in tracks.values())
