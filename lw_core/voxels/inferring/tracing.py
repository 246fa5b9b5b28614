"""Stretches, traced along the spans that line up."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lw_core.scene.lattice import VOXEL
from lw_core.voxels.inferring.ground_plan import as_points
from lw_core.voxels.inferring.spans import RECESS, Spans
from lw_core.voxels.inferring.stretches import SPACING, Stretch, smooth_stretch, stations, without_overlaps

LONGEST_GAP = 6.0
"""A stretch is followed over this many metres with no span."""
SHORTEST = 3.0
CHANCE_WIDTH = 16.0
"""A stretch of this width needs as much kerb, and one of twice the width four times as much."""
MOST_WIDENING = 0.3
"""From one station to the next, as a share of the width."""
_INERTIA = 0.3
_LONGEST_FLARE = 7


def traced(spans: Spans) -> list[Stretch]:
    """Every run of spans that line up, less those that lie across a better one."""
    if not len(spans.width):
        return []
    tracer, found = _Tracer(spans), []
    company = tracer.tree.query_ball_point(as_points(spans.middle), SPACING, return_length=True)
    for seed in np.argsort(-company, kind="stable")[: (company >= 4).sum()].tolist():
        if tracer.free[seed]:
            run = _trimmed(tracer.run_through(seed))
            middle, width = np.array([each.middle for each in run]), np.array([each.width for each in run])
            # The wider two kerbs are apart, the likelier they face each other by chance.
            kerbs = sum(each.spans for each in run) * VOXEL
            if stations(middle)[-1] >= SHORTEST and kerbs >= np.median(width) ** 2 / CHANCE_WIDTH:
                found.append(smooth_stretch(middle, width))
    return without_overlaps(found)


class _Station(NamedTuple):
    middle: complex
    width: float
    sure: bool
    """It has both kerbs."""
    spans: int


class _Tracer:
    def __init__(self, spans: Spans) -> None:
        self.spans, self.tree = spans, KDTree(as_points(spans.middle))
        self.free = np.ones(len(spans.width), bool)

    def run_through(self, seed: int) -> list[_Station]:
        place, axis, width, sure = (column[seed] for column in self.spans)
        ahead, behind = list(self._followed(place, axis, width)), list(self._followed(place, -axis, width))
        self.free[seed] = False
        return [*behind[::-1], _Station(place, width, sure, spans=1), *ahead]

    def _followed(self, place: complex, heading: complex, width: float) -> Iterator[_Station]:
        while True:
            centre = place + heading * LONGEST_GAP / 2
            rows = np.array(self.tree.query_ball_point((centre.real, centre.imag), LONGEST_GAP / 2 + 1), int)
            rows = rows[self.free[rows]]
            offset, turn = (self.spans.middle[rows] - place) / heading, self.spans.axis[rows] / heading
            ahead, aside, widening = offset.real, np.abs(offset.imag), np.abs(self.spans.width[rows] - width)
            # One kerb must carry on, and the other may step aside. The further ahead, the more the road may have bent.
            fits = (np.abs(aside - widening / 2) < VOXEL + 0.12 * ahead) & (widening < MOST_WIDENING * width)
            fits &= np.abs(turn.imag) < 0.25 + 0.03 * ahead
            onward = fits & (ahead > SPACING / 2)
            reach = ahead[onward].min() + SPACING if onward.any() else SPACING
            self.free[rows[(ahead > 0) & (ahead < reach) & (fits | (aside < width / 4))]] = False
            if not onward.any():
                return
            taken = onward & (ahead < reach)
            step, axis = offset[taken].mean(), (turn[taken] * np.sign(turn[taken].real)).mean()
            place, width = place + step * heading, self.spans.width[rows[taken]].mean()
            heading *= np.sign(axis + _INERTIA)
            yield _Station(place, width, sure=self.spans.sure[rows[taken]].mean() > 0.5, spans=taken.sum())


def _trimmed(run: list[_Station]) -> list[_Station]:
    """Less the last stations at either end, where the kerbs bend away into a junction or fade out."""
    kerbed = np.mean([each.sure for each in run]) > 0.6
    for _ in range(2):
        most = min(len(run) // 4, _LONGEST_FLARE)
        usual = np.median([each.width for each in run[: 2 * most + 1]])
        steady = [(each.sure or not kerbed) and -RECESS < each.width - usual < VOXEL for each in run[:most]]
        run = run[[*steady, True].index(True) :][::-1]
    return run
