import numpy as np
import pytest

from lw_core.errors import LatentWorldError
from lw_core.scene import edits
from tests.samples import FLOOR, street


def test_a_placed_actor_takes_its_track_along_and_leaves_the_old_scene_alone():
    before = street()
    poses = before.actors[1].track.poses.copy()
    after = edits.place(before, 1, -3.0, 2.0, 0.5)
    moved = after.actors[1].track.poses
    assert np.allclose(moved[0, [0, 1, 3]], [-3, 2, 0.5])
    assert np.allclose(*(np.linalg.norm(rows[:, :2] - rows[0, :2], axis=1) for rows in (moved, poses)))
    assert after.actors[1].stale and after.stale_from == 0 and after.actors[2] is before.actors[2]
    assert (before.actors[1].track.poses == poses).all()


def test_an_edit_at_a_later_step_keeps_the_past():
    before = street()
    after = edits.move(before, 1, 0.0, 4.0, step=6)
    assert (after.actors[1].track.poses[:6] == before.actors[1].track.poses[:6]).all()
    assert after.actors[1].track.at(6)[:2] == (0, 4) and after.stale_from == 6


def test_inserted_and_resized_actors_stand_on_the_ground():
    scene = edits.insert(street(), "Traffic cone", 3, 3)
    scene = edits.resize(scene, 5, (5, 2, 3))
    for actor in (scene.actors[8], scene.actors[5]):
        assert actor.first_pose.z - actor.size[2] / 2 == pytest.approx(FLOOR)


def test_an_id_is_never_used_again():
    assert sorted(edits.insert(edits.remove(street(), 7), "car", 0, 9).actors) == [0, 1, 2, 5, 8]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda scene: edits.remove(scene, 0), "ego"),
        (lambda scene: edits.move(scene, 3, 0, 0), "no actor 3"),
        (lambda scene: edits.move(scene, 1, float("nan"), 0), "finite"),
        (lambda scene: edits.move(scene, 7, 0, 0, step=0), "not in the scene"),
        (lambda scene: edits.insert(scene, "terrain", 0, 0), "not an actor class"),
        (lambda scene: edits.resize(scene, 1, (4, 0, 1)), "between"),
    ],
)
def test_an_impossible_edit_names_its_cause(edit, cause):
    with pytest.raises(LatentWorldError, match=cause):
        edit(street())
