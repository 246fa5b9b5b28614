"""Following actors from frame to frame, where the source does not say which is which."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from lw_core.scene.classes import VEHICLES, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.track import Pose, Track, turned
from lw_core.voxels.extraction import Sighting

MEMORY_S = 2.1
"""An actor that stays unseen for longer is another actor when it is seen again."""
TOP_SPEED = 25.0
_TOO_FAR = 1e6
_KIN = {Label.PEDESTRIAN: 0, Label.BICYCLE: 1, Label.MOTORCYCLE: 1}
"""Classes that flicker into one another share a number. All larger vehicles share the next."""


@dataclass(eq=False)
class Trail:
    """The sightings of one actor."""

    times: list[float] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)
    """In the world."""
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def best(self) -> int:
        """The row of a full sighting of the most seen class. The very fullest is often two actors run together."""
        seen: Counter[Label] = Counter()
        for sighting in self.sightings:
            seen[sighting.piece.label] += len(sighting.piece.voxels)
        rows = [row for row, sighting in enumerate(self.sightings) if sighting.piece.label == seen.most_common()[0][0]]
        return sorted(rows, key=lambda row: len(self.sightings[row].piece.voxels))[int(0.85 * len(rows))]

    @property
    def still(self) -> bool:
        places = np.array(self.poses)[:, :2]
        third = max(len(places) // 3, 1)
        drift = np.linalg.norm(np.median(places[-third:], 0) - np.median(places[:third], 0))
        spread = np.quantile(np.linalg.norm(places - np.median(places, 0), axis=1), 0.9)
        # The middle of a partly seen body wanders by about half its length as the view of it changes.
        return bool(max(drift, spread) < 0.5 + 0.4 * self.sightings[self.best].size[0])

    def expected(self, time: float) -> np.ndarray:
        rows = max(2, sum(then > self.times[-1] - 1.6 for then in self.times[-20:]))
        if len(self.times) < 2:
            return np.array(self.poses[0][:2])
        return np.polyfit(np.array(self.times[-rows:]) - time, np.array(self.poses[-rows:])[:, :2], 1)[1]

    def track(self) -> Track:
        """A smooth path through the sightings, headed the way that it goes."""
        times, poses = np.array(self.times), np.array(self.poses)
        velocity, places = np.zeros((2, len(times), 3))
        for row, time in enumerate(times):
            near = np.abs(times - time) <= MEMORY_S
            weight = np.exp(-0.25 * ((times[near] - time) / 0.6) ** 2)
            design = np.stack([times[near] - time, np.ones(near.sum())], 1) * weight[:, None]
            velocity[row], places[row] = np.linalg.lstsq(design, poses[near, :3] * weight[:, None])[0]
        speed = np.hypot(velocity[:, 0], velocity[:, 1])
        clear = np.flatnonzero(speed >= min(1.5, 0.7 * speed.max()))
        yaw = np.interp(times, times[clear], np.unwrap(np.arctan2(velocity[clear, 1], velocity[clear, 0])))
        return Track.through(times * RATE, np.column_stack([places, yaw, np.zeros((len(times), 2))]))


class Follower:
    def __init__(self) -> None:
        self.trails: list[Trail] = []
        self._recent: list[Trail] = []

    def add(self, time: float, sightings: list[Sighting], to_world: np.ndarray) -> None:
        """Take in the sightings of the next frame, whose pose is `to_world` (4, 4)."""
        sightings = _distinct(sightings)
        poses = [Pose.of(to_world @ sighting.pose.matrix()) for sighting in sightings]
        self._recent = [trail for trail in self._recent if time - trail.times[-1] <= MEMORY_S]
        cost = np.full((len(self._recent), len(poses)), _TOO_FAR)
        places = np.reshape(poses, (-1, 6))[:, :2]
        kin = np.array([_KIN.get(sighting.piece.label, 2) for sighting in sightings])
        for row, trail in enumerate(self._recent):
            last = trail.sightings[-1]
            cost[row] = np.where(kin == _KIN.get(last.piece.label, 2), _mismatch(trail, time, places), _TOO_FAR)
        # Leaving a trail unmatched must cost less than pushing a whole row of parked cars along by one.
        pairs = zip(*linear_sum_assignment(np.minimum(cost, 2.0)), strict=True)
        owners = {column: self._recent[row] for row, column in pairs if cost[row, column] < 2.0}
        for column, (sighting, pose) in enumerate(zip(sightings, poses, strict=True)):
            if column not in owners:
                owners[column] = Trail()
                self.trails.append(owners[column])
                self._recent.append(owners[column])
            owners[column].times.append(time)
            owners[column].poses.append(pose)
            owners[column].sightings.append(sighting)


def _mismatch(trail: Trail, time: float, places: np.ndarray) -> np.ndarray:
    """(N,): below 1 for a place near where the actor is expected, and below 2 for one that it could have reached."""
    last, elapsed = trail.sightings[-1], time - trail.times[-1]
    gate = 0.8 + 0.4 * last.size[0] + elapsed
    distances = (
        np.linalg.norm(places - trail.expected(time), axis=1),
        np.linalg.norm(places - trail.poses[-1][:2], axis=1),
    )
    near = np.minimum(distances[0], distances[1] + 0.3 * gate) / gate
    cost = np.where(near < 1, near, _TOO_FAR)
    if len(trail.times) == 1 and last.piece.label in VEHICLES and elapsed < 1.1:
        along, across = np.abs(turned(places - trail.poses[-1][:2], -trail.poses[-1].yaw)).T
        reachable = (along < TOP_SPEED * elapsed) & (across < 1.0 + 0.15 * along)
        cost = np.minimum(cost, np.where(reachable, 1 + along / (TOP_SPEED * elapsed + 1e-9), _TOO_FAR))
    return cost


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    """Without the parts of a vehicle that were given another vehicle's class."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda sighting: -len(sighting.piece.voxels)):
        middle, label = sighting.piece.plan.mean(0), sighting.piece.label
        near = (
            other for other in kept if abs(other.pose.x - middle[0]) + abs(other.pose.y - middle[1]) < other.size[0]
        )
        if label not in VEHICLES or not any(
            other.piece.label in VEHICLES and other.covers(middle, 0.2) for other in near
        ):
            kept.append(sighting)
    return kept
