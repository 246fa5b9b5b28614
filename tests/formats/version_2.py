"""How the sample of format 2 was made. The file stays as it was saved: a later format gets a sample of its own."""

import math
from pathlib import Path

import lw_core as lw

VERSION_2 = Path(__file__).with_name("version-2.lws")
RUNNER, FOLLOWER = 1, 2


def crossroads():
    section = lw.CrossSection(sidewalk=0.0)
    scene = lw.add_road(lw.add_road(lw.empty_scene(), [(-60, 0), (60, 0)], section), [(0, -60), (0, 60)], section)
    return lw.place(lw.set_junction(scene, (0, 0), "signals"), lw.EGO, -30, -1.75, 0)


def authored():
    scene = lw.set_parameters(crossroads(), {"kmh": 36}, declare=True)
    scene = lw.set_path(scene, lw.EGO, [lw.PathPoint(-12, -1.75, speed=8), (30, -1.75)], speed="${$kmh / 3.6}")
    scene = lw.rename(lw.insert(scene, "car", -1.75, 40, -math.pi / 2), RUNNER, "Runner")
    scene = lw.add_meeting(scene, RUNNER, lw.EGO, (-1.75, -1.75), speed=12, impact=0.45, name="crash")
    scene = lw.set_start_speed(lw.insert(scene, "car", -50, -1.75, 0), FOLLOWER, 10)
    scene = lw.add_event(scene, FOLLOWER, lw.when.within(15), lw.do.stop(rate=4), name="brake")
    scene, _ = lw.insert_object(scene, "building", 20, 20)
    scene, _ = lw.insert_object(scene, "tree", -15, -10)
    return lw.play(lw.vary(scene, {"kmh": lw.Range(20, 50), "driver.reaction": [0.5, 1.0]}), 6)
