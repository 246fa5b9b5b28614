import numpy as np
import pytest

from lw_core.scene.track import Pose, Track, turned, wrap


def test_a_pose_is_rigid_and_comes_back_from_its_matrix():
    for numbers in np.random.default_rng(0).uniform(-1.5, 1.5, (20, 6)):
        matrix = Pose(*numbers).matrix()
        assert np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3))
        assert np.allclose(Pose.of(matrix), numbers)


def test_yaw_turns_left_and_pitch_turns_the_nose_down():
    assert np.allclose(turned([1, 0], np.pi / 2), [0, 1])
    assert np.allclose(Pose(0, 0, 0, np.pi / 2).matrix()[:3, 0], [0, 1, 0])
    assert Pose(0, 0, 0, 0, 0.1).matrix()[2, 0] == pytest.approx(-np.sin(0.1))


def test_interpolation_takes_the_short_way_round():
    track = Track(np.array([[0, 0, 0, 3.1, 0, 0], [1, 0, 0, -3.1, 0, 0]], float), start=4)
    assert track.at(4.5).x == 0.5
    assert abs(wrap(track.at(4.5).yaw)) == pytest.approx(np.pi)
    assert track.at(3.9) is None and track.at(5.1) is None


def test_a_gap_has_no_pose_and_does_not_spoil_velocities():
    poses = np.zeros((6, 6))
    poses[:, 0], poses[2] = np.arange(6) * 0.3, np.nan
    track = Track(poses, 1)
    assert track.at(3) is None and track.at(2.5) is None
    assert np.allclose(track.velocities()[[0, 1, 3, 4, 5]], [3, 0])
    assert np.isnan(track.during(0, 8)[:, 0]).tolist() == [True, False, False, True, False, False, False, True]


def test_through_interpolates_short_gaps_and_keeps_long_ones():
    steps = np.array([0.4, 2.0, 4.0, 9.0])
    track = Track.through(steps, np.outer(steps, [1, 0, 0, 0, 0, 0]), longest_gap=3)
    assert (track.start, track.stop) == (1, 10)
    np.testing.assert_allclose(track.poses[:, 0], [1, 2, 3, 4, *[np.nan] * 4, 9])
