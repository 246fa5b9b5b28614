from dataclasses import replace

import numpy as np
import pytest

from lw_core.look.paint import paint_mesh
from lw_core.look.plots import Plot
from lw_core.look.road_tiles import road_tiles
from lw_core.scene.roads.network import Area, Marking
from lw_core.voxels.empty_ground import empty_scene
from lw_core.voxels.road_ground import with_roads
from tests.editor.stage_set import GROUND_TOP, street
from tests.roads.by_hand import network, road


def flat(*points):
    return np.array([(x, y, GROUND_TOP) for x, y in points], float)


def plots(scene):
    return [
        Plot(key, scene.background, scene.roads, road_tiles(scene.roads).paved(key)) for key in scene.background.tiles
    ]


def painted(scene, *parts, exact=True):
    """(N, 2, 3): the ends of each piece of paint."""
    meshes = [paint_mesh(plot, parts, exact) for plot in plots(scene)]
    return np.concatenate([mesh.points for mesh in meshes]).reshape(-1, 4, 3)[:, :2]


def length(ends):
    return np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1).sum()


def test_a_double_line_has_its_first_kind_on_the_left_and_stops_with_the_ground():
    ends = painted(street(), Marking(flat((-40, 1), (140, 1)), "solid broken"))
    left = ends[:, 0, 1] > 1
    assert (length(ends[left]), length(ends[~left])) == pytest.approx((80, 27), abs=0.3)


def test_paint_lies_on_each_step_of_a_slope_and_not_under_a_bridge():
    scene = with_roads(
        empty_scene(), network(road("hill", -30, -20, 0.5, 60, elevation=np.array([[0, 0.2, 0.1, 0, 0]])))
    )
    [line] = scene.roads.markings
    middles = painted(scene, replace(line, kind="solid")).mean(1)
    ground = [
        scene.background.block(tuple(((point[:2] + 40) // 0.4).astype(int)), (1, 1)).ground[0, 0] for point in middles
    ]
    assert np.ptp(ground) > 5 and middles[:, 2] - ground == pytest.approx(0.03, abs=1e-4)
    assert not len(painted(scene, replace(line, points=line.points + np.array([0, 0, 5]))))


def test_a_zebra_has_a_bar_a_metre_across_the_way_that_people_walk():
    ends = painted(street(), Area("c", "crossing", flat((0, -6), (0, 6), (4, 6), (4, -6))))
    assert length(ends) == pytest.approx(12 * 4) and ends[:, 0, 1] == pytest.approx(ends[:, 1, 1])


def test_a_tile_is_given_only_the_parts_that_touch_it():
    near, far = Marking(flat((-30, -30), (-20, -30))), Marking(flat((5000, 0), (5100, 0)))
    filed = road_tiles(replace(street().roads, markings=(near, far)))
    assert (filed.markings[0, 0], filed.markings[2, 2]) == ((near,), ())


def test_on_the_smooth_ground_paint_follows_the_road_and_not_its_steps():
    scene = with_roads(
        empty_scene(), network(road("hill", -30, -20, 0.5, 60, elevation=np.array([[0, 0.2, 0.05, 0, 0]])))
    )
    [line] = scene.roads.markings
    points = painted(scene, replace(line, kind="solid"), exact=False).reshape(-1, 3)
    s = np.hypot(points[:, 0] + 30, points[:, 1] + 20)
    assert np.abs(points[:, 2] - 0.03 - (0.2 + 0.05 * s))[(s > 4) & (s < 56)].max() < 0.03
