"""The part of a scene that an export writes, and what every export says about itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress
from lw_core.roads.moving import to_source
from lw_core.scene.actor import Actor
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.objects import Objects
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.scene.shapes import Gaussians
from lw_core.scene.track import turned, wrap

RATE_RANGE = (0.01, 100.0)
_BATCH = 500
Decoder = Callable[[Scene, float, Progress], tuple[Gaussians, np.ndarray]]
"""Gives a scene's Gaussians at a step, in the world frame, and their classes."""


def check_rate(rate: float) -> None:
    if not RATE_RANGE[0] <= rate <= RATE_RANGE[1]:
        raise LatentWorldError("the rate must be between {:g} and {:g} frames a second".format(*RATE_RANGE))


@dataclass(frozen=True, eq=False)
class Clip:
    scene: Scene
    steps: np.ndarray  # (T,) float64; fractional where the rate does not divide the scene's
    rate: float
    progress: Progress
    decoder: Decoder | None = None

    @staticmethod
    def of(
        scene: Scene, start: float, stop: float | None, rate: float | None, progress: Progress, decoder: Decoder | None
    ) -> Clip:
        """From `start` to `stop` in seconds, both included, at `rate` frames a second."""
        stop, rate = scene.seconds if stop is None else stop, RATE if rate is None else rate
        check_rate(rate)
        if not 0 <= start <= stop <= scene.seconds + 1e-6:
            raise LatentWorldError(
                f"cannot export {start:g} to {stop:g} s: the scene runs from 0 to {scene.seconds:g} s"
            )
        times = start + np.arange(math.floor((stop - start) * rate + 1e-6) + 1) / rate
        return Clip(scene, np.minimum(np.round(times * RATE, 6), scene.steps - 1), rate, progress, decoder)

    def __iter__(self) -> Iterator[tuple[int, float]]:
        """Each frame's number and step. Asking for the next reports progress, and so lets the user cancel."""
        for number, step in enumerate(self.steps.tolist()):
            self.progress(number / len(self.steps), f"frame {number + 1} of {len(self.steps)}")
            yield number, step

    def states(self) -> Iterator[tuple[int, float, list[tuple[Actor, list[float]]]]]:
        """As iterating over the clip, with the actors that are present, by id, each with its row of `motion`."""
        actors = sorted(self.scene.actors.values(), key=lambda actor: actor.id)
        for number, step in self:
            if number % _BATCH == 0:
                steps = self.steps[number : number + _BATCH]
                around = [actor for actor in actors if actor.track.start <= steps[-1] and actor.track.stop > steps[0]]
                motions = [self.motion(actor, steps).tolist() for actor in around]
            rows = ((actor, motion[number % _BATCH]) for actor, motion in zip(around, motions, strict=True))
            yield number, step, [(actor, row) for actor, row in rows if not math.isnan(row[0])]

    def motion(self, actor: Actor, steps: np.ndarray | None = None) -> np.ndarray:
        """(T, 8): an actor's pose and its velocity in x and y, in the source's frame. NaN where it is absent."""
        track, origin = actor.track, self.scene.source.origin
        row = (self.steps if steps is None else steps) - track.start
        before, after = (np.clip(rounded(row), 0, len(track.poses) - 1).astype(int) for rounded in (np.floor, np.ceil))
        states = np.concatenate([track.poses, track.velocities()], 1)
        change = states[after] - states[before]
        change[:, 3:6] = wrap(change[:, 3:6])
        states = states[before] + (row % 1)[:, None] * change
        states[:, :2], states[:, 6:] = turned(states[:, :2], origin.yaw), turned(states[:, 6:], origin.yaw)
        states[:, :4] += origin[:4]
        states[:, 3] = wrap(states[:, 3])
        states[(row < 0) | (row > len(track.poses) - 1) | np.isnan(states[:, 0])] = np.nan
        return states

    def gaussians(self, scene: Scene, step: float, progress: Progress) -> tuple[Gaussians, np.ndarray]:
        """Those that can be seen of `scene`, which is the clip's or a part of it, and their classes."""
        from lw_core.voxels.splat import FAINT  # slow to import, as numba is

        if self.decoder is None:
            raise LatentWorldError("exporting Gaussians needs the models; call lw_core.export")
        every, labels = self.decoder(scene, step, progress)
        seen = every.weight > FAINT
        return Gaussians(every.centre[seen], every.whitening[seen], every.weight[seen]), labels[seen]

    def network(self) -> RoadNetwork:
        """The scene's roads in the source's frame. A scene that was put together without any has them inferred."""
        from lw_core.voxels.inferring.scenes import with_inferred_roads  # slow to import, as scipy is

        scene = self.scene if self.scene.roads.lanes else with_inferred_roads(self.scene)
        return to_source(scene.roads, scene.source.origin)

    def objects(self) -> Objects:
        """The scene's buildings, plants and street furniture in the source's frame."""
        return self.scene.background.objects.moved(self.scene.source.origin.matrix())

    def numbering(self) -> dict[str, Any]:
        """What a format with 16-bit instances says about them."""
        ids = short_ids(self.scene)
        return {"instances": "the actor's id" if ids[-1] == len(ids) - 1 else {"actor_ids": ids.tolist()}}

    def description(self, frame: str) -> dict[str, Any]:
        """What a reader must know. `frame` names the coordinates that the export is in."""
        return {
            "generator": "LatentWorld Editor",
            "scene": self.scene.name,
            "frame": frame,
            "units": "metres, seconds, radians",
            "start": float(self.steps[0]) / RATE,
            "rate": self.rate,
            "frames": len(self.steps),
            "classes": [label.text for label in Label],
            "side": self.scene.side,
            "seeds": {stage: int(seed) for stage, seed in self.scene.seeds.items()},
            "weights": self.scene.weights or None,
        }


EGO_FRAME = "the ego's grid at each frame: x forward, y left, z up"
WORLD_FRAME = "the scene's world: x forward at the start, y left, z up"
SOURCE_FRAME = "the source's world (the scene's own, if it was not imported): right-handed, z up"


def quaternion(matrix: np.ndarray) -> list[float]:
    """x, y, z and w of a transform's rotation."""
    from scipy.spatial.transform import Rotation  # slow to import, and opening a scene does not need it

    return Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()


def short_ids(scene: Scene) -> np.ndarray:
    """The actor id of each 16-bit instance number: the number itself, unless some id is too large for that."""
    return np.arange(scene.next_id) if scene.next_id <= 2**16 else np.array(sorted(scene.actors))
