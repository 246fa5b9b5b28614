"""The limits of an OpenSCENARIO file, and what it and a scene that someone sends can reach."""

import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

import lw_core
from lw_core import LatentWorldError
from lw_core.formats.openscenario import played, read_scenario, read_variations
from lw_core.scene.scenario import Scenario
from lw_core.scene.storyboard.expressions import evaluate
from lw_core.simulation.script.stage import MOST_RECORDS
from tests.formats import scenario_by_hand as by_hand
from tests.formats.scenario_by_hand import COUNTING, HEADER, scenario, teleport, timed_event, variations

NEVER = (
    ("</Story>" + by_hand.trigger("StopTrigger", by_hand.done("brake"), 2)),
    ("</Story>" + by_hand.trigger("StopTrigger", by_hand.done("brake"), 1e9)),
)


def on_line(name):
    reference = f'<CatalogReference catalogName="Lines" entryName="{name}"/>'
    return f'<TrajectoryPosition s="0"><TrajectoryRef>{reference}</TrajectoryRef></TrajectoryPosition>'


def with_lines(folder, lines, vertices=1):
    """`lines` gives each catalog entry the place of its vertices. The van is put on the first."""
    path = scenario(folder, action=teleport(on_line(0)))
    entries = "".join(
        f'<Trajectory name="{name}" closed="false"><Shape><Polyline>'
        + f"<Vertex><Position>{place}</Position></Vertex>" * vertices
        + "</Polyline></Shape></Trajectory>"
        for name, place in enumerate(lines)
    )
    (folder / "catalogs" / "lines.xosc").write_text(f'{HEADER}<Catalog name="Lines">{entries}</Catalog></OpenSCENARIO>')
    return path


def nested(folder, depth, vertices=1):
    return with_lines(folder, [*map(on_line, range(1, depth)), '<WorldPosition x="90" y="-5.25"/>'], vertices)


def crowded(folder, entities, more="", init=""):
    entry = '<CatalogReference catalogName="Fleet" entryName="box"/>'
    others = "".join(f'<ScenarioObject name="{n}">{entry}</ScenarioObject>' for n in range(entities - 2))
    return scenario(
        folder, changes=[("</Entities>", f"{others}{more}</Entities>"), ("</Actions>", f"{init}</Actions>")]
    )


def on_a_longer_map(folder, metres):
    path = scenario(folder)
    (folder / "road.xodr").write_text(by_hand.MAP.format(x=0).replace('"400"', f'"{metres}"'))
    return path


EVERYBODY = '<EntitySelection name="all"><Members><ByType objectType="vehicle"/></Members></EntitySelection>'
TOLD = f'<Private entityRef="all">{by_hand.speed(1) * 1000}</Private>'
DOUBLED = ('<Event name="first"', '<Event name="${' + " + ".join(["$Model"] * 2000) + '}"')
PAST_THE_LIMITS = {
    "entry that refers to itself": (lambda f: with_lines(f, [on_line(0)]), "back to '0', so that catalog entry refers"),
    "entries that refer to each other": (lambda f: with_lines(f, [on_line(1), on_line(0)]), "refers to itself"),
    "entries within entries": (lambda f: nested(f, 9), "8 within one another"),
    "entries that multiply": (lambda f: nested(f, 8, vertices=10), "limit of 20000 references"),
    "entities": (lambda f: crowded(f, 2001), "from 1 to 2000"),
    "selection that multiplies": (lambda f: crowded(f, 2000, EVERYBODY, TOLD), "limit of 2000000 elements"),
    "joined name": (lambda f: scenario(f, changes=[DOUBLED]), "limit of 4000 characters"),
    "map": (lambda f: on_a_longer_map(f, 2_000_001), "2000 km of road"),
}


@pytest.mark.parametrize("name", PAST_THE_LIMITS)
def test_a_scenario_past_a_limit_is_refused(name, tmp_path):
    write, words = PAST_THE_LIMITS[name]
    with pytest.raises(LatentWorldError, match=words):
        lw_core.load(write(tmp_path))


def test_a_scenario_within_the_limits_plays(tmp_path):
    assert played(read_scenario(nested(tmp_path, 8))).actors[1].track.at(21).x == pytest.approx(93, abs=0.5)
    scene = lw_core.load(on_a_longer_map(tmp_path, 100_000))
    assert sum(lane.length for lane in scene.roads.lanes.values()) == pytest.approx(200_000)
    assert scene.storyboard.fired("first") == pytest.approx([2], abs=0.011) and len(scene.background.tiles) < 200


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("${" + "1+" * 2000 + "1}", "limit of 4000 characters"),
        ("${" + "-" * 61 + "1}", "more than 60 deep"),
        ("${floor(1e300) * floor(1e300)}", "finite number"),
        ("${1e12}", "finite number"),
        ("${__import__('os')}", "not a number"),
    ],
)
def test_a_formula_past_a_limit_is_refused(text, words):
    with pytest.raises(LatentWorldError, match=words):
        evaluate(text, {})


def test_a_storyboard_that_never_stops_ends_after_an_hour(tmp_path):
    scene = lw_core.load(scenario(tmp_path, changes=[NEVER, ('Speed value="5"', 'Speed value="0"'), ('"72"', '"0"')]))
    assert scene.seconds == 3600 and "Its stop trigger had not fired, so it was ended at 3600 s." in scene.source.notes


def test_an_event_that_repeats_without_end_is_recorded_in_part_and_can_be_cancelled(tmp_path):
    def cancel(share, step):
        if share:
            raise lw_core.Cancelled

    endless = ("</Maneuver>", f"{timed_event(0, COUNTING, runs=4_000_000_000)}</Maneuver>")
    scene = read_scenario(scenario(tmp_path, changes=[NEVER, endless]))
    assert len(lw_core.play(scene, 101).storyboard.outcome.firings) == MOST_RECORDS
    with pytest.raises(lw_core.Cancelled):
        lw_core.play(scene, longest=400, progress=cancel)


def test_any_case_of_a_huge_distribution_opens_and_its_sweep_is_refused(tmp_path):
    path = variations(tmp_path, by_hand.GRID.replace('"0.5"', '"1e-11"'))
    cases = read_variations(path)
    assert cases.count == 200_000_000_001 and cases.case(cases.count - 1)["Gap"] == 32
    assert lw_core.load(path, scene="100000000001").storyboard.parameters[2].value == 31
    with pytest.raises(LatentWorldError, match="limit is 1,000,000"):
        lw_core.read_plan(path)


_listeners = []
sys.addaudithook(lambda *heard: [listen(*heard) for listen in _listeners] if _listeners else None)


@contextmanager
def watching(folder):
    """The names of the files in that folder that are opened, and any program that starts or socket that connects."""
    seen = set()

    def listen(event, arguments):
        if event == "open" and str(arguments[0]).startswith(str(folder)):
            seen.add(Path(arguments[0]).name)
        elif event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "socket.connect"):
            seen.add(f"{event} {arguments}")

    _listeners.append(listen)
    try:
        yield seen
    finally:
        _listeners.clear()


@pytest.fixture
def sent(tmp_path, monkeypatch):
    """A scenario that names a command, a driver and other files, all of which are there."""
    (folder := tmp_path / "sent").mkdir()
    monkeypatch.chdir(folder)
    (folder / "theirs.py").write_text("class Driver: pass")
    (folder / "private.xml").write_text("<private/>")
    properties = (
        '<Properties><Property name="driver" value="theirs.py:Driver"/><File filepath="private.xml"/></Properties>'
    )
    controller = f'<ObjectController><Controller name="theirs:Driver">{properties}</Controller></ObjectController>'
    command = (
        '<UserDefinedAction><CustomCommandAction type="sh">python theirs.py</CustomCommandAction></UserDefinedAction>'
    )
    changes = [
        ("</ScenarioObject></Entities>", f"{controller}</ScenarioObject></Entities>"),
        ("</RoadNetwork>", '<SceneGraphFile filepath="private.xml"/></RoadNetwork>'),
        ("</Maneuver>", f"{timed_event(1, command)}</Maneuver>"),
    ]
    path = scenario(folder, changes=changes)
    including = by_hand.MAP.format(x=0).replace("</OpenDRIVE>", '<include file="private.xml"/></OpenDRIVE>')
    (folder / "road.xodr").write_text(including)
    return path


def test_a_scenario_reads_only_its_catalogs_and_its_map_and_runs_nothing(sent, tmp_path):
    lw_core.sweep(lw_core.read_plan(scenario(tmp_path)), tmp_path / "loads the libraries", workers=0)
    with watching(sent.parent) as seen:
        lw_core.export(scene := lw_core.load(sent), "xosc", tmp_path / "out.xosc")
        lw_core.drive(scene, "careful")
        lw_core.sweep(lw_core.read_plan(sent), tmp_path / "results", workers=0)
    assert seen == {"cut-in.xosc", "vehicles.xosc", "road.xodr"} and "theirs" not in sys.modules
    assert scene.storyboard.fired("at 1") and "User-defined commands are kept, and never run." in scene.source.notes


def test_a_scene_or_a_library_file_reads_only_itself_and_runs_nothing(sent, tmp_path, monkeypatch):
    own = lw_core.load(sent)
    lw_core.save(replace(own, scenario=Scenario(driver="theirs.py:Driver")), sent.with_name("a.lws"))
    lw_core.sweep(lw_core.plan_sweep(lw_core.apply_scenario(own, own, outpaint=False)), tmp_path / "first", workers=0)
    monkeypatch.setenv("LW_LIBRARY", str(sent.parent))
    with watching(sent.parent) as seen:
        scene = lw_core.load(sent.with_name("a.lws"))
        lw_core.report(lw_core.play(scene))
        lw_core.export(scene, "xosc", tmp_path / "out.xosc")
        lw_core.apply_scenario(own, "a", outpaint=False)
        assert not lw_core.sweep(lw_core.read_plan(sent.with_name("a.lws")), tmp_path / "results", workers=0).errors
    assert seen == {"a.lws"} and "theirs" not in sys.modules


@pytest.mark.parametrize(("xml", "words"), [("<a", "damaged"), ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "DOCTYPE")])
def test_the_xml_that_a_scene_keeps_is_read_as_warily_as_a_file(xml, words, tmp_path):
    scene = played(read_scenario(scenario(tmp_path)))
    entities = tuple(replace(each, xml=xml) for each in scene.storyboard.entities)
    with pytest.raises(LatentWorldError, match=words):
        lw_core.export(replace(scene, storyboard=replace(scene.storyboard, entities=entities)), "xosc", tmp_path / "a")
