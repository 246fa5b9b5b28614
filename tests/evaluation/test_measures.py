from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core.evaluation import discrepancy
from lw_core.evaluation.crops import crops, grids, shuffled
from lw_core.evaluation.driving import driving
from lw_core.evaluation.extractors import channels
from lw_core.evaluation.forecasts import cases, forecasts
from lw_core.evaluation.identity import identity
from lw_core.evaluation.memorisation import memorisation
from lw_core.evaluation.occupancy_forecasts import occupancy_forecasts
from lw_core.evaluation.overlap import Overlap
from lw_core.evaluation.reconstruction import reconstruction
from lw_core.evaluation.sizes import sizes
from lw_core.evaluation.town_scenes import town_scenes
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.shapes import RecordedShape
from lw_core.scene.track import Track
from lw_core.training.windows import Window


def moving(scene, velocities, steps=61):
    """Each actor in turn at a steady x and y velocity."""
    for actor, velocity in zip(list(scene.actors.values()), velocities, strict=True):
        poses = actor.track.poses[:1] + np.outer(np.arange(steps) / 10, [*velocity, 0, 0, 0, 0])
        scene = scene.with_actors(replace(actor, track=Track(poses)))
    return replace(scene, steps=steps, stale_from=None)


def test_iou_is_summed_over_grids_and_averaged_over_the_true_classes():
    overlap = Overlap()
    overlap.add(np.array([4, 4, FREE, 11]), np.array([4, FREE, 4, 11]))
    overlap.add(np.array([4, FREE]), np.array([4, 7]))
    assert overlap.by_class() == {"car": 50, "driveable_surface": 100} and overlap.mean() == 75


def test_mmd_of_two_gaussians_has_its_closed_form():
    rng = np.random.default_rng(0)
    a, same, moved = (rng.normal(mean, 1, (700, 2, 1)) for mean in (0, 0, 1))
    spread = 2 * 0.4549 + 4  # The median of (x − x′)², plus twice its variance.
    exact = 200 * np.sqrt((spread - 4) / spread) * (1 - np.exp(-1 / spread))
    assert discrepancy.mmd(a, moved) == pytest.approx(exact, rel=0.15) and abs(discrepancy.mmd(a, same)) < 0.3


def test_each_view_sees_only_its_own():
    crop = np.full((1, 1, 24, 24, 16), FREE, np.uint8)
    crop[..., 3, 4, 5] = Label.CAR
    relabelled, raised = np.where(crop == FREE, crop, np.uint8(Label.BUS)), np.roll(crop, 5, -1)
    sees = {
        view: [not channels(crop, view).equal(channels(other, view)) for other in (relabelled, raised)]
        for view in ("geometry", "semantics", "both")
    }
    assert sees == {"geometry": [False, True], "semantics": [True, False], "both": [True, True]}


def test_the_extractors_tell_shuffled_cells_from_towns(corpus):
    rng = np.random.default_rng(0)
    towns = [grids(scene, (0,)) for scene in town_scenes(corpus, "train", 16)]
    mixed = [shuffled(labels, rng) for labels in towns[8:]]
    assert np.array_equal(np.bincount(mixed[0].ravel()), np.bincount(towns[8].ravel()))
    assert (crops(towns[0], 5, rng)["road"][:, 0, 11:13, 11:13] == ROAD).any((1, 2, 3)).all()
    reference, floor, control = (discrepancy.features(some, "3D") for some in (towns[:8], towns[8:], mixed))
    table = discrepancy.by_view(reference, {"floor": floor, "control": control})
    assert all(table["control"][view] > 2 + 2 * abs(table["floor"][view]) for view in table["floor"])


def test_a_copied_window_is_found_and_a_new_scene_is_not(corpus, town, street):
    window = Window(town, town.lanes[50, :2], town.lanes[50, 2], 25)
    block = Block(window.labels(), (0, 0, 0), np.ones((200, 200), bool))
    copy = replace(street, background=Background().pasted(block, window.latents()))
    found, new = (memorisation([scene], corpus, 0)["generated"]["nearest, least %"] for scene in (copy, street))
    assert found < 0.5 and new > 10


def test_the_shipped_vae_reconstructs_a_town_that_it_has_not_seen(corpus):
    assert reconstruction(town_scenes(corpus, "held-out", 4, slope=0.02), lw_core.load_models())["mIoU"] > 90


def test_a_forecast_is_given_nothing_of_the_future(lane):
    scene = moving(lw_core.insert(lane, "car", 0, 0), [(10, 0), (0, 0)])
    late = replace(scene.actors[1], id=2, track=Track(scene.actors[1].track.poses[:5], 30))
    ((history, truth),) = cases([lw_core.set_intent(scene.with_actors(late), 1, lw_core.Intent(parked=True))], 50)
    assert [actor.track.stop for actor in history.actors.values()] == [11, 11] and 2 in truth.actors
    assert not history.actors[1].intent.parked


def test_constant_velocity_forecasts_a_steady_car_exactly_and_the_model_nearly(lane):
    table = forecasts([moving(lane, [(10, 0)])], lw_core.load_models())["moving vehicles"]
    assert table["constant velocity"]["FDE 5 s"] == pytest.approx(0, abs=1e-6)
    assert 0 < table["best of six"]["ADE 2 s"] <= table["default forecast"]["ADE 2 s"] < 0.5


def test_a_copied_frame_loses_a_moving_car_that_a_forecast_keeps(lane):
    table = occupancy_forecasts(
        [moving(lw_core.insert(lane, "car", -5, 0), [(6, 0), (6, 0)], 31)], lw_core.load_models()
    )
    copied, steady = table["last frame, moved with the true ego"], table["constant velocity, from the true ego"]
    assert (copied["mIoU, 0 s"], copied["moving actors' IoU, 2 s"], steady["mIoU, 2 s"]) == (100, 0, 100)
    assert table["forecast, from the true ego"]["moving actors' IoU, 1 s"] > 60


@pytest.mark.parametrize(
    ("place", "velocity", "fault"),
    [
        ((20, 0, 0), (1.5, 0), "collide %"),
        ((20, 0, -0.3), (2 * np.cos(0.3), -2 * np.sin(0.3)), "leave the road %"),
        ((0, 4, 0), (5, 0), "against traffic %"),
        ((30, 0, 0.3), (5, 0), "slide sideways %"),
    ],
)
def test_each_fault_of_driving_is_counted_alone(lane, place, velocity, fault):
    figures = driving([moving(lw_core.insert(lane, "car", *place), [(10 if fault == "collide %" else 2, 0), velocity])])
    faults = ("collide %", "leave the road %", "against traffic %", "slide sideways %", "uncomfortable time %")
    assert [name for name in faults if figures[name]] == [fault]


def test_split_merged_and_vanished_actors_are_counted(lane):
    for x in (-20, -15.5, -5, 5):
        lane = lw_core.insert(lane, "car", x, 0)
    ends = RecordedShape(np.array([True, False, True]).reshape(3, 1, 1), np.diag([1 / 3, 1, 1, 1]))
    figures = identity([lane.with_actors(replace(lane.actors[3], shape=ends))])
    assert figures == {"sightings": 4, "vanished %": 0, "split %": 25, "merged %": 50}


def test_sizes_that_import_filled_in_are_left_out(lane):
    scene = lw_core.insert(lw_core.insert(lane, "car", 0, 0), "car", 9, 0, size=(5.0, 2.0, 1.5))
    assert sizes([scene])["length, 5th"] == 5
