"""Road networks that SUMO's netconvert builds. Each is also left in the folder, for SUMO to simulate on."""

from pathlib import Path

from lw_core.formats.maps import sumo
from lw_core.formats.maps.sumo_net import read_net
from lw_core.scene.roads.network import RoadNetwork

NETWORK = "town.net.xml"
WALKABLE = ["--crossings.guess"]
"""Pedestrians in SUMO need a crossing at each junction."""
FOR_MAPS = "--sidewalks.guess --sidewalks.guess.max-speed 20".split()
_OPTIONS = (
    f"-o {NETWORK} --no-turnarounds --walkingareas --junctions.corner-detail 8 --junctions.internal-link-detail 10 "
    "--default.junctions.radius 5 --junctions.limit-turn-speed 2.6 --flatten --tls.default-type static"
).split()


def convert(folder: Path, *options: object) -> RoadNetwork:
    sumo.run("netconvert", folder, *options, *_OPTIONS)
    return read_net(folder / NETWORK)


def from_plan(folder: Path) -> RoadNetwork:
    return convert(folder, "-n", "plan.nod.xml", "-e", "plan.edg.xml", "--tls.green.time", 14, *WALKABLE)
