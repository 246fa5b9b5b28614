"""The cross-sections that a stretch could have, each with its cost: the negative logarithm of its odds.

No voxel shows paint. So every usual cross-section is weighed by how common it is, how well it fills the road's width,
and how well it explains the vehicles that were seen there.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, fields
from functools import cache
from typing import NamedTuple

import numpy as np

from lw_core.scene.roads.reference import Side
from lw_core.voxels.inferring.evidence import Sightings
from lw_core.voxels.inferring.medians import Median
from lw_core.voxels.inferring.stretches import Stretch


class Width(NamedTuple):
    """In metres."""

    mean: float
    spread: float
    cost: float = 0.0


class Prior(NamedTuple):
    """What roads are like. These were chosen on training towns, and on the tuning half of the logs."""

    lane: Width = Width(3.7, 0.2, 0.2)
    ring_lane: Width = Width(4.8, 0.7, 0.35)
    gutter: Width = Width(0.05, 0.15)
    shoulder: Width = Width(0.85, 0.4, 2.35)
    parking: Width = Width(1.85, 0.47, 0.85)
    parking_and_cycles: Width = Width(3.85, 0.5, 1.6)
    hatching: Width = Width(3.05, 0.55, 2.25)
    """Between the two directions."""
    one_way: float = 3.5
    two_ways_beside_a_median: float = 5.0
    against_the_side: float = 6.0
    uneven_lanes: float = 3.4
    uneven_margins: float = 2.9
    inner_margin: float = 2.1
    lane_out_of_line: float = 0.7
    wrong_lane: float = 0.3
    """What a lane that is not there loses, where one that is gains 1."""
    keeping_left: float = 0.5


PRIOR = Prior()
MOST_LANES = 8
NARROWEST_LANE = 2.5
LANE_KEEPING = 0.6
"""The metres by which a vehicle usually misses its lane's middle."""
ROUTE, DRIVEN, STANDING, FLOW = 1.0, 0.7, 2.0, 0.5
"""How far each kind of evidence is trusted."""
WRONG_WAY, OFF_CENTRE = 4.0, 1.5
_MOST_SIGHTINGS = 48


@dataclass(frozen=True, eq=False)
class Options:
    """Lanes are counted from the stretch's right, and rows are padded with NaN."""

    middles: np.ndarray  # (K, L): shares of the width
    forward: np.ndarray  # (K, L) bool
    lane: np.ndarray  # (K,): a lane's share of the width
    cost: np.ndarray  # (K,)

    def __getitem__(self, rows: np.ndarray) -> Options:
        return Options(*(getattr(self, field.name)[rows] for field in fields(self)))


@cache
def _usual() -> np.ndarray:
    """(5, K): the lanes of the right half and of the left one, the number of each margin, and whether it is hatched."""
    counts, margins = range(MOST_LANES + 1), range(4)
    rows = [
        (first, second, right, left, hatched)
        for first, second, right, left, hatched in itertools.product(counts, counts, margins, margins, (0, 1))
        if 0 < first + second <= MOST_LANES and (abs(first - second) <= 2 if first * second else not hatched)
    ]
    return np.array(rows).T


def options(stretch: Stretch, median: Median | None, side: Side, prior: Prior) -> Options:
    width, usual = stretch.usual_width, prior.ring_lane if stretch.ring else prior.lane
    first, second, right, left, hatched = _usual()
    count = first + second
    mean, spread, margin_cost = np.array([prior.gutter, prior.shoulder, prior.parking, prior.parking_and_cycles]).T

    # Each part takes a share of the width that is left over, by how much it varies.
    variance = (count * usual.spread) ** 2 + spread[right] ** 2 + spread[left] ** 2 + hatched * prior.hatching.spread**2
    excess = (width - count * usual.mean - mean[right] - mean[left] - hatched * prior.hatching.mean) / variance
    right_width, left_width = ((mean[x] + excess * spread[x] ** 2).clip(0, width / 3) for x in (right, left))
    hatching = hatched * (prior.hatching.mean + excess * prior.hatching.spread**2).clip(0, width / 4)
    lane, number = (width - right_width - left_width - hatching) / count, np.arange(MOST_LANES)
    in_first = number < first[:, None]
    middles = right_width[:, None] + (number + 0.5) * lane[:, None] + hatching[:, None] * ~in_first

    # Student's t, since odd widths are far more common than a normal distribution has them.
    cost = 3.5 * np.log1p(excess**2 * variance / 6) + 0.5 * np.log(variance) + usual.cost * count
    outer, inner = np.where(first > 0, (right, left), (left, right))
    one_way = margin_cost[outer] + (prior.inner_margin + margin_cost[inner] / 2) * (inner > 0)
    two_ways = (margin_cost[right] + margin_cost[left]) / 2 + prior.uneven_margins * (right != left)
    two_ways += prior.uneven_lanes * np.abs(first - second) + prior.hatching.cost * hatched
    if stretch.ring:
        one_way, two_ways = np.where(second + right + left, np.inf, 0.0), np.inf
    elif median:
        one_way += prior.against_the_side * ((first > 0) != median.on_left)
        two_ways += prior.two_ways_beside_a_median
    else:
        one_way += prior.one_way
    cost += np.where(first * second, two_ways, one_way)
    cost[(lane < NARROWEST_LANE) & (count + right + left > 1)] = np.inf
    return Options(
        middles=np.where(number < count[:, None], middles / width, np.nan),
        forward=in_first == (side == "right"),
        lane=lane / width,
        cost=cost,
    )


def misfit(
    options: Options, width: float, route: Sightings, driven: Sightings, standing: Sightings, flow: Sightings
) -> np.ndarray:
    """(K,): the cost of what was seen on a stretch. Poses along one path are far from independent, hence the roots."""

    def nearest(seen: Sightings) -> tuple[np.ndarray, np.ndarray]:
        """(K, N): the metres to the nearest lane's middle, and whether that lane runs the other way."""
        rows = np.linspace(0, len(seen.share) - 1, min(len(seen.share), _MOST_SIGHTINGS)).astype(int)
        apart = np.abs(np.nan_to_num(options.middles, nan=np.inf)[:, None] - seen.share[rows, None]) * width
        return apart.min(2), np.take_along_axis(options.forward, apart.argmin(2), 1) != seen.forward[rows]

    def off_centre(apart: np.ndarray) -> np.ndarray:
        return np.log1p((apart / LANE_KEEPING) ** 2)

    cost = np.zeros(len(options.cost))
    for seen, weight in ((route, ROUTE), (driven, DRIVEN)):
        if len(seen.share):
            apart, opposed = nearest(seen)
            cost += weight * np.sqrt(len(seen.share)) * (WRONG_WAY * opposed + OFF_CENTRE * off_centre(apart)).mean(1)
    if len(flow.share):
        cost += FLOW * WRONG_WAY * np.sqrt(len(flow.share)) * nearest(flow)[1].mean(1)
    if len(standing.share):
        # A vehicle stands in a lane's middle, or beside the lanes.
        apart = nearest(standing)[0]
        parked = apart - options.lane[:, None] * width / 2 > LANE_KEEPING
        cost += STANDING * np.sqrt(len(standing.share)) * np.where(parked, 0.0, off_centre(apart)).mean(1)
    return cost
