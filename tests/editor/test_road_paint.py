from dataclasses import replace

import numpy as np
from PySide6.QtGui import QColor

from lw_core.scene.roads.network import Signal
from lw_core.voxels.empty_ground import empty_scene
from tests.editor.stage_set import EASTBOUND, GROUND_TOP, street
from tests.roads.by_hand import network, road


def flat(*points):
    return np.array([(x, y, GROUND_TOP) for x, y in points], float)


def test_lights_change_as_the_scene_plays_and_inferred_lanes_look_inferred(hand, window, document):
    def colour(x, y):
        hand.settle()
        pixel = np.floor(hand.pixel(x, y)).astype(int).tolist()
        return QColor(window.view.grabFramebuffer().pixel(*pixel)).getRgb()[:3]

    def along_the_lane():
        return np.array([colour(x, 3) for x in (-9.0, -8.4, -7.8)])

    light = Signal("1", (EASTBOUND,), flat((-10, 0), (-10, -6)), states=((0.0, "red"), (2.0, "green")))
    document.open(replace(street(), roads=replace(street().roads, signals={"1": light})))
    hand.keys("7", "C", "N")
    assert min(colour(-10, -1.5)) > 200 and np.argmax(colour(-9.3, -1.5)) == 0
    document.seek(25)
    assert np.argmax(colour(-9.3, -1.5)) == 1
    red, _, blue = along_the_lane().T
    assert (red > blue).any() and (red < blue).any()
    document.become(replace(street(), roads=replace(street().roads, inferred=False)))
    red, _, blue = along_the_lane().T
    assert (blue > red + 40).all()


def test_the_lanes_layer_shows_roads_that_have_no_ground(hand, window, document):
    def colour(x, y):
        hand.settle()
        return window.view.grabFramebuffer().pixel(*np.floor(hand.pixel(x, y)).astype(int).tolist())

    document.open(replace(empty_scene(), roads=network(road("long", -200, 0, 0.0, 400))))
    hand.keys("7")
    window.view.aim(replace(window.view.frame.camera, distance=300.0))
    grass, pale = colour(20, 2.7), colour(70, 2.7)
    hand.keys("N")
    assert colour(70, 2.7) not in (pale, colour(70, 20)) and colour(20, 2.7) == grass
