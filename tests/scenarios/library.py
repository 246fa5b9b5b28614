"""Two scenarios on plain roads, and other roads to put them on: with bends, narrower lanes and a skewed junction."""

from dataclasses import replace
from functools import cache

import lw_core as lw
from lw_core import EGO, do, when
from lw_core.roads.building import with_plan

KMH = 3.6
OTHER, PARKED = 1, 2


def on_roads(*roads, ego, signals=None, side="right"):
    """Lanes alone, since ground takes long to make."""
    drawn = tuple(
        lw.DrawnRoad(n, tuple(lw.RoadPoint(*p) for p in points), section)
        for n, (points, section) in enumerate(roads, 1)
    )
    junctions = (lw.JunctionSetting(signals[0], "signals", program=signals[1]),) if signals else ()
    network = with_plan(lw.RoadNetwork(), lw.RoadPlan(drawn, junctions), side)
    return lw.place(replace(lw.empty_scene(side), roads=network), EGO, *ego)


def scripted(scene, actor, kmh):
    return lw.set_start_speed(lw.set_controller(scene, actor, "script"), actor, kmh)


@cache
def cut_in():
    """A van at 54 km/h cuts in from the left once the ego, at $speed, is within $gap."""
    scene = on_roads(([(-50, 0), (400, 0)], lw.CrossSection(lanes=2)), ego=(0, -5.25, 0))
    scene = lw.set_parameters(lw.insert(scene, "van", 40, -1.75), {"gap": 25, "speed": 72}, declare=True)
    scene = scripted(scripted(scene, EGO, "${$speed / 3.6}"), OTHER, 15)
    scene = lw.add_event(scene, OTHER, when.within("$gap"), do.change_lane("right", rate=1.5), name="cut-in")
    return lw.play(lw.insert(scene, "cone", 30, -7.5), 6)


@cache
def red_runner():
    """A car from the right runs a red light, and hits the ego's door at 50 km/h. Another waits opposite it."""
    main, side = ([(-150, 0), (150, 0)], lw.CrossSection()), ([(0, -150), (0, 150)], lw.CrossSection())
    scene = on_roads(main, side, ego=(-50, -1.75, 0), signals=((0, 0), lw.SignalProgram()))
    scene = lw.insert(lw.insert(scene, "car", 1.75, -70, 1.5708), "car", -1.75, 16, -1.5708)
    scene = lw.set_path(lw.set_controller(scene, PARKED, "parked"), EGO, [(40, -1.75)], speed=36 / KMH)
    return lw.play(lw.add_meeting(scene, OTHER, EGO, (1.75, -1.75), speed=50 / KMH, impact=0.4), 7)


@cache
def bend(lanes=3):
    """The ego drives against the direction in which it was drawn."""
    section = lw.CrossSection(lanes=lanes, oncoming=lanes, lane_width=3.1, median=2)
    return on_roads(([(330, 330), (100, 0, 250), (-100, 0)], section), ego=(-40, -2.55, 0))


@cache
def skewed(signals=True):
    """Its arms meet at 75°, and its ego has red."""
    main = [(20, 200), (0, -200)], lw.CrossSection(lanes=2, oncoming=2, lane_width=3.2)
    side = [(-150, -35), (170, 35)], lw.CrossSection(lane_width=3.0)
    return on_roads(main, side, ego=(7.6, -80, 1.52), signals=signals and ((10, 0), lw.SignalProgram(offset=28)))
