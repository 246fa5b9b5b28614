import numpy as np

from lw_core.formats import sequences
from lw_core.formats.request import Request
from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import GRID
from lw_core.voxels.frames import frame
from lw_core.voxels.odometry import estimate_poses
from tests.samples import moving, real, street


def test_a_turning_path_is_found_among_moving_actors():
    scene = street().with_actors(moving(0, Label.CAR, 0, 0, 0, 14, 11, turn=0.1))
    views = [frame(scene, step) for step in range(11)]
    poses = estimate_poses(np.arange(11) / 10, (view.semantics for view in views))
    error = np.abs(poses - [view.to_world for view in views])
    assert error[:, :3, 3].max() < 0.4 and error[:, :3, :3].max() < 0.01


def test_frames_without_landmarks_stand_still():
    assert (estimate_poses(np.arange(3) / 10, [np.full(GRID, FREE, np.uint8)] * 3) == np.eye(4)).all()


def test_a_real_drive_ends_within_a_metre_of_its_recorded_pose():
    entries = sequences.annotated(real("occupancy/drives/annotations.json"), Request("scene-0268")).entries
    poses = estimate_poses(np.array([e.time for e in entries]), (np.load(e.path)["semantics"] for e in entries))
    end = (np.linalg.inv(entries[0].pose) @ entries[-1].pose)[:2, 3]
    assert np.linalg.norm(end) > 100 and np.linalg.norm(poses[-1, :2, 3] - end) < 1
