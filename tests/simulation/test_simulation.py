import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lw_core as lw
from lw_core import do, when
from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.track import Track
from lw_core.simulation import vehicle
from lw_core.simulation.collisions import first_touch
from lw_core.simulation.playing import play
from lw_core.simulation.simulation import Simulation
from tests.simulation.stages import INNER, LENGTH, OUTER, poses, speeds, stage


class Pedal:
    """Every actor of every world gathers speed at one rate."""

    def __init__(self, acceleration):
        self.acceleration, self.calls = acceleration, 0

    def step(self, simulation, mine):
        self.calls += 1
        return vehicle.moved(simulation.state.pose[mine], simulation.state.speed[mine], self.acceleration, 0.0)


def stepped(simulation, steps):
    for _ in range(steps):
        simulation.step()
    return simulation


def cut_in(gap):
    scene = stage((20, INNER, 20), (80, OUTER, 10))
    return lw.add_event(scene, 1, when.within(gap), do.change_lane("left"), name="cut in")


def test_worlds_in_a_batch_give_what_they_give_alone_and_one_call_drives_them_all():
    scenes, driver = [cut_in(10), stage((5, OUTER, 3)), cut_in(30)], Pedal(-1.0)
    batch = stepped(Simulation(scenes, {"driver": driver}), 60)
    assert driver.calls == 60
    for world, scene in enumerate(scenes):
        alone = stepped(Simulation([scene], {"driver": Pedal(-1.0)}), 60).scene()
        assert all(np.array_equal(poses(alone, i), poses(batch.scene(world), i)) for i in scene.actors)


def test_a_trigger_waits_for_a_driver_who_slows():
    scene = stepped(Simulation([cut_in(30)], {"driver": Pedal(-1.5)}), 60).scene()
    (time,) = scene.storyboard.fired("cut in")
    assert 60 - LENGTH - 10 * time + 0.75 * time**2 == approx(30, abs=0.06)


def test_one_world_is_reset_or_finished_while_the_others_go_on():
    simulation = stepped(Simulation([cut_in(10)] * 3), 20)
    simulation.reset(0, cut_in(50))
    simulation.finish(1)
    assert stepped(simulation, 30).state.step.tolist() == [30, 20, 50]
    assert np.array_equal(poses(simulation.scene(0), 1), poses(play(cut_in(50), 3), 1))


def test_control_passes_both_ways_without_a_jump():
    scene = lw.add_event(stage((20, INNER, 0), (40, OUTER, 5)), 1, when.at(2), do.hand_to("diffusion"))
    scene = lw.add_event(scene, 1, when.faster_than(9), do.change_lane("left"), name="back")
    scene = stepped(Simulation([scene], {"diffusion": Pedal(2.0)}), 90).scene()
    assert scene.storyboard.fired("back") == approx([4.1], abs=0.02)
    assert speeds(scene, 1)[[10, -1]] == approx([5, 9], abs=0.03) and np.abs(np.diff(speeds(scene, 1))).max() < 0.21
    assert poses(scene, 1)[-1, 1] == approx(INNER)


def test_one_who_enters_for_diffusion_enters_on_the_trigger_and_not_where_the_last_run_had_it():
    scene = lw.set_parameters(stage((20, INNER, 0), (40, OUTER, 5)), {"due": 1}, declare=True)
    scene = lw.add_event(scene, 1, when.at("$due"), do.enter((90, OUTER, 0)), until_then="diffusion")
    for due in (1, 3):
        scene = stepped(Simulation([lw.set_parameters(scene, {"due": due})], {"diffusion": Pedal(1.0)}), 50).scene()
        assert scene.actors[1].track.start == 10 * due + 1 and speeds(scene, 1)[-1] == approx(9.85 - due)


def test_recordings_enter_leave_and_share_columns_and_the_kept_steps_stay():
    scene = play(cut_in(30), 8)
    parts = [
        Track(poses(scene, 1)[start : start + 10] + np.array([0, 7, 0, 0, 0, 0]), start) for start in (0, 20, 40, 60)
    ]
    held = replace(scene.actors[1], intent=lw.Intent(pinned=True))
    scene = scene.with_actors(*(replace(held, id=2 + number, track=part) for number, part in enumerate(parts)))
    for start in (0, 45):
        simulation = stepped(Simulation([scene], start=start), 80 - start)
        assert simulation.state.ids.shape[1] <= 4
        assert all(np.array_equal(poses(simulation.scene(), i), poses(scene, i), equal_nan=True) for i in scene.actors)


def test_boxes_that_pass_through_each_other_between_steps_collide():
    simulation = Simulation([stage((20, INNER, 60), (31, INNER, 60, math.pi)), stage((20, INNER, 60), (31, OUTER, 0))])
    touch = stepped(simulation, 1).collisions()
    assert touch.world.tolist() == [0] and touch.share == approx([(11 - LENGTH) / 12])


def test_the_sweep_agrees_with_fine_sampling():
    rng = np.random.default_rng(0)
    before, size = rng.uniform(-4, 4, (2, 300, 6)), rng.uniform(0.5, 5, (2, 300, 3))
    after = before + rng.uniform(-1, 1, before.shape) * [4, 4, 0, 0.02, 0, 0]
    shares = np.linspace(0, 1, 1001)[:, None, None, None]
    boxes = plan_boxes(before + shares * (after - before), size)
    touching = separation(boxes[:, 0], boxes[:, 1]) < 0
    sampled = np.where(touching.any(0), touching.argmax(0) / 1000, np.inf)
    assert (
        50 < np.isfinite(sampled).sum() < 250
        and np.isclose(first_touch(before, after, size), sampled, atol=0.01).mean() > 0.99
    )


def test_the_rear_axle_follows_its_circle_and_braking_ends_at_rest():
    motion = np.array([1.4, 0, 0, 0, 0, 0.0]), 5.0
    for _ in range(40):
        motion = vehicle.moved(*motion, 0.0, 0.1, axle=1.4)
    x, y, _, yaw, _, _ = motion.pose
    assert math.dist((x - 1.4 * math.cos(yaw), y - 1.4 * math.sin(yaw)), (0, 10)) == approx(10, abs=0.01)
    halted = vehicle.moved(np.zeros(6), 0.5, -50.0, 0.0)
    assert halted.speed == 0 and halted.pose[0] == approx(0.5**2 / 2 / vehicle.HARDEST_BRAKING)


def test_it_loads_neither_torch_nor_voxels():
    code = "import sys, lw_core.simulation.playing; sys.exit('torch' in sys.modules or 'lw_core.voxels' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_parameters_reach_every_number_that_uses_them():
    scene = lw.set_parameters(stage((20, INNER, 10)), {"kmh": 72, "speed": "${$kmh / 3.6}"}, declare=True)
    scene = lw.add_event(scene, 0, when.at("${$kmh / 36}"), do.speed("$speed"), name="go")
    scene = play(lw.set_parameters(scene, {"kmh": 108}), 5)
    assert scene.storyboard.fired("go") == [3] and speeds(scene, 0)[-1] == approx(30)


def test_edits_of_actors_keep_the_storyboard_in_step():
    scene = lw.add_event(cut_in(10), 0, when.ttc(2, of=1), do.stop())
    assert not list(lw.remove(scene, 1).storyboard.events())
    assert speeds(play(lw.set_intent(scene, 1, lw.Intent(speed=13.0)), 1), 1) == approx(13)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda s: lw.add_event(s, 5, None, do.stop()), "no actor 5"),
        (lambda s: lw.add_event(s, 0, when.within(5), do.stop()), "to itself"),
        (lambda s: lw.add_event(s, 1, when.after("nothing"), do.stop()), "no event 'nothing'"),
        (lambda s: lw.add_event(s, 1, None, do.speed("$v")), "not declared"),
        (lambda s: lw.add_event(s, 1, None, do.speed(math.nan)), "finite"),
        (lambda s: lw.add_event(s, 1, None, do.signal("9", "red")), "no signal '9'"),
        (lambda s: lw.add_event(s, None, None, do.stop()), "need an actor"),
        (lambda s: lw.add_event(s, 1, None, do.stop(), name="cut in"), "already"),
        (lambda s: lw.remove_event(lw.add_event(s, 1, when.after("cut in"), do.stop()), "cut in"), "waits for"),
        (lambda s: lw.set_parameters(s, {"typo": 1}), "no parameter 'typo'"),
    ],
)
def test_a_wrong_edit_is_refused_in_words(edit, words):
    with pytest.raises(lw.LatentWorldError, match=words):
        edit(cut_in(10))
