import shutil
from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core import Conditions, Kind, Label
from lw_core.assets import ASSETS
from lw_core.evaluation.surroundings import outpainted_views, surroundings, view_at
from lw_core.generation.layout.settings import setting_and_style
from lw_core.roads.moving import to_source
from lw_core.roads.queries import locate
from lw_core.scene.background import Background
from lw_core.scene.boxes import separation
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import FLOOR
from lw_core.scene.roads.network import CARRIAGEWAY
from lw_core.scene.track import Pose, Track, wrap
from lw_core.voxels.object_voxels import without_objects
from lw_core.voxels.road_ground import with_ground


@pytest.fixture(scope="module")
def city():
    return lw_core.generate(3, Conditions("street", setting="city"))


def labels(scene):
    return view_at(scene)[1].labels


def of_kind(scene, *kinds):
    objects = scene.background.objects
    return objects[np.isin(objects.kind, kinds)]


def test_each_setting_has_its_own_things():
    scenes = {name: lw_core.generate(1, Conditions(setting=name)) for name in ("city", "suburb", "motorway")}
    built = {name: surroundings([view_at(scene)])["built %"] for name, scene in scenes.items()}
    assert built["city"] > 30 > built["suburb"] > 10 and built["motorway"] == 0
    assert len(of_kind(scenes["motorway"], Kind.GUARD_RAIL)) > 40 and len(of_kind(scenes["city"], Kind.POLE)) > 2


def test_a_motorway_gets_no_houses_at_its_kerb_even_in_a_city():
    assert surroundings([view_at(lw_core.generate(2, Conditions("motorway", setting="city")))])["built %"] == 0


def test_a_map_at_an_angle_gets_square_buildings_that_face_its_road_and_spare_a_track(city):
    roads = replace(to_source(city.roads, Pose(0, 0, 0, 0.6)), whole=True)
    ground = with_ground(Background(), roads, [(i, j) for i in range(-1, 5) for j in range(-1, 5)], FLOOR)
    walk = np.zeros((60, 6))
    walk[:, 1], walk[:, 2] = np.linspace(-35, 35, 60), 1.0
    walker = replace(city.ego, id=1, size=(0.6, 0.6, 1.7), track=Track(walk, 0), intent=lw_core.Intent(pinned=True))
    scene = lw_core.surround(replace(city, background=ground, roads=roads, actors={0: city.ego, 1: walker}))
    figures = surroundings([view_at(scene)])
    assert figures["squareness"] > 0.75 and figures["built %"] > 15 and figures["holes in floors %"] == 0
    assert figures["lanes built on %"] == figures["tracks built on %"] == 0
    assert np.median(np.abs(wrap(2 * (of_kind(scene, Kind.BUILDING).yaw - 0.6)))) < 0.1
    poles = of_kind(scene, Kind.POLE).position[:, :2]
    assert ground.has(poles).any() and len(scene.background.bare) < len(ground.bare)


def test_outpainting_finishes_the_buildings_at_the_edge_and_changes_no_old_voxel(city):
    *_, (scene, block) = outpainted_views(city, 80, lw_core.load_models())
    assert np.array_equal(labels(scene), labels(city))
    houses = of_kind(scene, Kind.BUILDING)
    assert len(houses) > len(of_kind(city, Kind.BUILDING))
    assert ((separation(houses.boxes[:, None], houses.boxes) < -3).sum(1) == 1).all()
    assert surroundings([(scene, block)])["road's edge, 99th percentile m"] <= 0.4


def test_every_voxel_beside_the_road_belongs_to_an_object(city):
    for scene in (city, lw_core.regenerate(city, background=True, seed=1), lw_core.inpaint(city, (-30, 5), (20, 40))):
        bare = replace(scene, background=without_objects(scene.background, scene.background.objects))
        assert Label.MANMADE in labels(scene)
        assert not np.isin(labels(bare), (Label.MANMADE, Label.VEGETATION, Label.OTHERS, Label.BARRIER)).any()


def test_new_ground_takes_after_recorded_ground():
    for setting in ("city", "countryside"):
        scene = lw_core.generate(5, Conditions("street", setting=setting))
        tiles = {
            key: replace(tile, latents=replace(tile.latents, origin=np.full_like(tile.latents.origin, Origin.RECORDED)))
            for key, tile in scene.background.tiles.items()
        }
        roads = replace(scene.roads, inferred=True)
        frame = replace(scene, background=Background(tiles), roads=roads, conditions=Conditions())
        assert setting_and_style(frame, 0)[0] == setting


def test_weights_without_the_roadside_network_still_generate(tmp_path):
    folder = shutil.copytree(ASSETS, tmp_path / "weights", ignore=shutil.ignore_patterns("roadside*"))
    models = lw_core.load_models(folder)
    scene = lw_core.generate(0, Conditions("street"), models=models)
    assert Label.MANMADE in labels(scene) and not len(scene.background.objects)
    with pytest.raises(lw_core.LatentWorldError, match="lw train roadside"):
        lw_core.generate(0, Conditions(setting="city"), models=models)


def test_the_surroundings_of_drawn_roads_are_filled_once_and_within_reach():
    town = lw_core.add_road(lw_core.empty_scene(), [(-30, 0), (110, 0)])
    town = lw_core.add_road(town, [(0, 700), (30, 700)])
    filled = lw_core.surround(town)
    beside = np.array([(x, y) for x in range(-30, 111, 10) for y in (-30, 30)], float)
    assert filled.background.has(beside).all() and not filled.background.has(np.array([[0.0, 730.0]])).any()
    assert len(filled.background.objects.near(np.array([-30, -30]), np.array([30, 30])))
    assert lw_core.surround(filled) is filled


def test_a_guard_rail_keeps_its_distance_from_a_wide_bend():
    scene = lw_core.generate(0, Conditions("motorway", 0, 0, radius=900))
    rails = of_kind(scene, Kind.GUARD_RAIL)
    place = locate(scene.roads, rails.position[:, :2], kinds=CARRIAGEWAY)
    assert len(rails) > 40 and np.std(np.abs(place.t) - place.width / 2) < 0.05
    assert np.abs(np.sin(rails.yaw - place.heading)).max() < 0.03


@pytest.mark.parametrize("lanes", [2, 4])
def test_every_light_of_a_new_crossroads_has_ground(lanes):
    scene = lw_core.generate(3, Conditions("crossroads", 0, 0, signals=True, lanes=lanes))
    ends = np.concatenate([signal.stop_line[:, :2] for signal in scene.roads.signals.values()])
    assert ends[:, 0].max() > 38 and scene.background.has(np.concatenate([ends - 3, ends + 3])).all()
