"""Three judges of an exported map: ASAM's checker, SUMO's netconvert, and a walk along its lanes."""

import importlib.util
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely

from lw_core import formats
from lw_core.formats.opendrive import read_map
from lw_core.formats.opendrive.junction_surfaces import SURFACE
from lw_core.roads.moving import to_source

TOLERANCE = 0.1


def assert_sound(scene, path):
    """Returns the scene's network and what was read back."""
    network, back = exported(scene, path)
    assert untraced(network, back) == [] and untraced(back, network) == []
    stated = [sum(not area.id.startswith(SURFACE) for area in each.areas) for each in (network, back)]
    assert len(back.signals) == len(network.signals) and stated[0] == stated[1]
    assert netconvert_edges(path) > 0 and asam_issues(path) == []
    return network, back


def exported(scene, path):
    """The scene's network and the one that its export reads back as, both in the source's coordinates."""
    formats.export(scene, "xodr", path)
    return to_source(scene.roads, scene.source.origin), read_map(path).network


def untraced(network, other):
    """The lanes and the connections of one network along which nobody could drive in the other, within 0.1 m."""
    lines = {name: lane.centre[:, :2] for name, lane in other.lanes.items()}
    onward = defaultdict(set)
    for lane in other.lanes.values():
        for name in lane.successors:
            # A source can leave a gap between a lane and the next.
            lines[lane.id, name] = np.array([lane.centre[-1, :2], other.lanes[name].centre[0, :2]])
            onward[lane.id] |= {name, (lane.id, name)}
            onward[lane.id, name] = {name}
    sides = [(name, pair) for name, line in lines.items() for pair in np.stack([line[:-1], line[1:]], 1)]
    tree = shapely.STRtree(shapely.linestrings([pair for _, pair in sides]))

    def near(lane):
        points = lane.line.position(np.union1d(lane.line.evenly(0.5), lane.line.stations))[:, :2]
        found = [set() for _ in points]
        for row, side in tree.query(shapely.points(points), "dwithin", TOLERANCE).T.tolist():
            found[row].add(sides[side][0])
        return found

    def traced(steps):
        here = steps[0]
        for there in steps[1:]:
            for _ in range(3):
                here = here.union(*(onward[name] for name in here))
            here &= there
        return bool(here)

    steps = {name: near(lane) for name, lane in network.lanes.items()}
    # A deleted lane leaves a strip of grass in its road, which nothing leads to.
    walks = [(lane.id,) for lane in network.lanes.values() if lane.kind != "verge"]
    walks += [(lane.id, name) for lane in network.lanes.values() for name in lane.successors]
    return [walk for walk in walks if not traced([step for name in walk for step in steps[name]])]


def asam_issues(path):
    if not importlib.util.find_spec("qc_opendrive"):
        pytest.skip("ASAM's checker, asam-qc-opendrive, is not installed")
    return checker_issues("qc_opendrive", "xodrBundle", path)


def checker_issues(package, bundle, path, python=sys.executable):
    (path.parent / "config.xml").write_text(
        f'<Config><Param name="InputFile" value="./{path.name}"/><CheckerBundle application="{bundle}">'
        '<Param name="resultFile" value="result.xqar"/></CheckerBundle></Config>'
    )
    command = [python, "-m", f"{package}.main", "-c", "config.xml"]
    subprocess.run(command, cwd=path.parent, check=True, capture_output=True)
    result = ElementTree.parse(path.parent / "result.xqar")
    statuses = [checker.get("status") for checker in result.iter("Checker")]
    issues = [
        (issue.get("description"), [place.get("xpath") for place in issue.iter("XMLLocation")])
        for issue in result.iter("Issue")
    ]
    assert issues or (statuses.count("completed") >= 7 and "error" not in statuses), statuses
    return issues


def netconvert_edges(path):
    """How many edges SUMO makes of a map. It fails if SUMO does."""
    home = Path(pytest.importorskip("sumo", reason="netconvert comes with the 'maps' extra").SUMO_HOME)
    command = [home / "bin" / "netconvert", "--opendrive-files", path.name, "-o", "net.xml", "--no-warnings"]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, env={"SUMO_HOME": str(home)})
    assert done.returncode == 0, done.stderr
    return sum(edge.get("function") is None for edge in ElementTree.parse(path.parent / "net.xml").iter("edge"))
