"""A four-lane road with a signalled crossroads at x = 150, a scripted ego at 20 m/s and a van ahead at 12 m/s."""

from functools import cache

import lw_core as lw

VAN = 1


@cache
def junction():
    scene = lw.add_road(lw.empty_scene(), [(-20, 0), (320, 0)], lw.CrossSection(lanes=2))
    scene = lw.add_road(scene, [(150, -50), (150, 50)])
    scene = lw.set_junction(scene, (150, 0), "signals", program=lw.SignalProgram(green=(5, 5)))
    scene = lw.insert(lw.place(scene, lw.EGO, 0, -1.75, 0), "van", 60, -5.25)
    for actor, speed in ((lw.EGO, 20), (VAN, 12)):
        scene = lw.set_start_speed(lw.set_controller(scene, actor, "script"), actor, speed)
    return lw.play(scene, 10)
