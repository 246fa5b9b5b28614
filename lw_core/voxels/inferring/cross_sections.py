"""How each stretch is divided into lanes: the likeliest cross-section, given its width and whatever else shows.

No voxel shows paint, so this weighs every usual cross-section by how common it is, how well it fills the width, how
well it explains the vehicles seen on it, and how well its lanes line up with those of the stretches that it leads to.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lw_core.scene.roads.network import LaneKind
from lw_core.scene.roads.reference import Side
from lw_core.voxels.inferring.evidence import Evidence, Sightings, sightings
from lw_core.voxels.inferring.ground_plan import as_points
from lw_core.voxels.inferring.links import STRAIGHT_ON, End, RoadGraph
from lw_core.voxels.inferring.stretches import Stretch

MOST_LANES = 6
LANE, RING_LANE = (3.55, 0.28), (4.8, 0.7)
MARGINS = {"none": (0.05, 0.15), "narrow": (1.0, 0.5), "parking": (2.3, 0.25)}
"""The mean and the spread in metres of a lane's width, and of the road that is left beside the lanes."""
WIDEST_MEDIAN = 14.0
# The costs are negative logarithms of odds.
MARGIN_COST = {"none": 0.0, "narrow": 1.6, "parking": 0.5}
COST = {
    "one way": 2.5,
    "two ways beside a median": 4.0,
    "against the side": 6.0,
    "each lane": 0.35,
    "uneven lanes": 2.5,
    "uneven margins": 1.5,
    "inner margin": 1.2,
    "lane out of line": 0.8,
    "keeping left": 0.5,
}
SIDES: tuple[Side, ...] = ("right", "left")
_SHORTLIST = 40


class Strip(NamedTuple):
    kind: LaneKind
    right: float
    left: float
    """Its edges, as shares of the stretch's width from the right kerb."""
    forward: bool


@dataclass(frozen=True, eq=False)
class _Options:
    """Cross-sections for one stretch. Lanes are counted from its right, and rows are padded with NaN."""

    middles: np.ndarray  # (K, L): shares of the width
    forward: np.ndarray  # (K, L) bool
    lane: np.ndarray  # (K,): a lane's share of the width
    cost: np.ndarray  # (K,)

    def best(self, cost: np.ndarray, count: int) -> _Options:
        rows = cost.argsort(kind="stable")[:count]
        return _Options(self.middles[rows], self.forward[rows], self.lane[rows], cost[rows])


def cross_sections(graph: RoadGraph, medians: np.ndarray, side: Side, evidence: Evidence) -> list[list[Strip]]:
    """Each stretch's strips from its right to its left. `medians` is what `median_widths` gives."""
    options = _shortlists(graph, medians, side, evidence)
    costs = _agreed(graph, options)
    return [
        _strips(own.best(cost, 1), stretch.usual_width)
        for own, cost, stretch in zip(options, costs, graph.stretches, strict=True)
    ]


def likelier_side(graph: RoadGraph, medians: np.ndarray, evidence: Evidence) -> Side:
    """The side under which what was seen is the likelier. Most countries keep right."""
    right, left = (sum(own.cost[0] for own in _shortlists(graph, medians, side, evidence)) for side in SIDES)
    return "left" if left + COST["keeping left"] < right else "right"


def _shortlists(graph: RoadGraph, medians: np.ndarray, side: Side, evidence: Evidence) -> list[_Options]:
    """The best options for each stretch by itself, the cheapest first."""
    seen = (sightings(graph.stretches, getattr(evidence, name)) for name in ("route", "driven", "standing", "flow"))
    options = []
    for stretch, median, *own in zip(graph.stretches, medians, *seen, strict=True):
        every = _options(stretch, np.isfinite(median), side)
        options.append(every.best(every.cost + _misfit(every, stretch.usual_width, *own), _SHORTLIST))
    return options


def median_widths(stretches: list[Stretch]) -> np.ndarray:
    """(N, 2): the gap to a twin carriageway on each stretch's right and on its left, or NaN."""
    gaps = np.full((len(stretches), 2), np.nan)
    if not stretches:
        return gaps
    middle, along, width = (np.concatenate([getattr(s, n) for s in stretches]) for n in ("middle", "along", "width"))
    owner = np.repeat(np.arange(len(stretches)), [len(stretch.width) for stretch in stretches])
    kerbs = np.concatenate([middle - 0.5j * along * width, middle + 0.5j * along * width])
    outward, widths, owner = np.concatenate([-1j * along, 1j * along]), np.tile(width, 2), np.tile(owner, 2)
    a, b = KDTree(as_points(kerbs)).query_pairs(WIDEST_MEDIAN, output_type="ndarray").T
    a, b = np.concatenate([a, b]), np.concatenate([b, a])
    offset = (kerbs[b] - kerbs[a]) / outward[a]
    twins = ((outward[b] / outward[a]).real < -0.94) & (offset.real > -0.5) & (np.abs(offset.imag) < 2.0)
    twins &= np.abs(np.log(widths[a] / widths[b])) < np.log(2.2)
    gap = np.full(len(kerbs), np.inf)
    np.minimum.at(gap, a[twins], offset.real[twins].clip(0.2))
    first = np.cumsum([0, *(len(stretch.width) for stretch in stretches)])
    for number, stretch in enumerate(stretches):
        for hand, own in enumerate(gap.reshape(2, -1)[:, first[number] : first[number + 1]]):
            if np.isfinite(own).mean() > 0.4 and not stretch.ring:
                gaps[number, hand] = np.median(own[np.isfinite(own)])
    both = np.isfinite(gaps).all(1)
    gaps[both, gaps[both].argmax(1)] = np.nan
    return gaps


@cache
def _usual() -> tuple[np.ndarray, ...]:
    """Every cross-section for traffic that keeps right: its lanes forward and back, and its two margins' numbers."""
    counts, margins = range(MOST_LANES + 1), range(len(MARGINS))
    rows = [
        (forward, back, right, left)
        for forward, back, right, left in itertools.product(counts, counts, margins, margins)
        if 0 < forward + back <= 8 and (abs(forward - back) <= 2 or not forward * back)
    ]
    return tuple(np.array(rows).T)


def _options(stretch: Stretch, median: np.ndarray, side: Side) -> _Options:
    first, second, right, left = _usual()
    count, width = first + second, stretch.usual_width
    mean, spread = np.array(list(MARGINS.values())).T
    usual = RING_LANE if stretch.ring else LANE
    variance = (count * usual[1]) ** 2 + spread[right] ** 2 + spread[left] ** 2
    stretched = (width - count * usual[0] - mean[right] - mean[left]) / variance
    right_width, left_width = (
        (mean[edge] + stretched * spread[edge] ** 2).clip(0, width / 3) for edge in (right, left)
    )
    # Student's t, since odd widths are far more common than a normal distribution has them.
    cost = 3.5 * np.log1p(stretched**2 * variance / 6) + 0.5 * np.log(variance) + COST["each lane"] * count

    one_way, margin_cost = first * second == 0, np.array(list(MARGIN_COST.values()))
    outer, inner = np.where(first > 0, right, left), np.where(first > 0, left, right)
    two_way_cost = margin_cost[[right, left]].mean(0) + COST["uneven margins"] * (right != left)
    two_way_cost += COST["uneven lanes"] * np.abs(first - second)
    cost += np.where(one_way, margin_cost[outer] + COST["inner margin"] * (inner > 0), two_way_cost)
    # The lanes that are counted first are on the right, so they should have the median on the left.
    if stretch.ring:
        cost += np.where(second + right + left > 0, np.inf, 0.0)
    elif median.any():
        wrong_way = (first > 0) != median[1]
        cost += np.where(one_way, COST["against the side"] * wrong_way, COST["two ways beside a median"])
    else:
        cost += COST["one way"] * one_way

    lane, number = (width - right_width - left_width) / count / width, np.arange(count.max())
    middles = np.where(number < count[:, None], right_width[:, None] / width + (number + 0.5) * lane[:, None], np.nan)
    return _Options(middles, (number < first[:, None]) == (side == "right"), lane, cost)


def _misfit(
    options: _Options, width: float, route: Sightings, driven: Sightings, standing: Sightings, flow: Sightings
) -> np.ndarray:
    """(K,): the cost of what was seen on a stretch. Poses along one path are far from independent, hence the roots."""

    def nearest(seen: Sightings) -> tuple[np.ndarray, np.ndarray]:
        """(K, N): the metres to the nearest lane's middle, and whether that lane runs the other way."""
        rows = np.linspace(0, len(seen.share) - 1, min(len(seen.share), 64)).astype(int)
        apart = np.nan_to_num(np.abs(options.middles[:, None] - seen.share[rows, None]), nan=np.inf) * width
        return apart.min(2), np.take_along_axis(options.forward, apart.argmin(2), 1) != seen.forward[rows]

    cost = np.zeros(len(options.cost))
    for seen, weight in ((route, 1.0), (driven, 0.5)):
        if len(seen.share):
            apart, opposed = nearest(seen)
            cost += weight * np.sqrt(len(seen.share)) * (4.0 * opposed + 0.6 * np.log1p((apart / 0.6) ** 2)).mean(1)
    if len(flow.share):
        cost += 2.0 * np.sqrt(len(flow.share)) * nearest(flow)[1].mean(1)
    if len(standing.share):
        # A vehicle stands in a lane's middle, or beside the lanes.
        apart = nearest(standing)[0]
        parked = apart - options.lane[:, None] * width / 2 > 0.6
        cost += np.sqrt(len(standing.share)) * np.where(parked, 0.0, np.log1p((apart / 0.6) ** 2)).mean(1)
    return cost


def _agreed(graph: RoadGraph, options: list[_Options], rounds: int = 4) -> list[np.ndarray]:
    """Each option's cost, once stretches in line have told each other what they are (belief propagation)."""
    clashes = {}
    for a, b in _straight_through(graph):
        clashes[a, b] = COST["lane out of line"] * _out_of_line(graph, a, b, options)
        clashes[b, a] = clashes[a, b].T
    told = {(a, b): np.zeros(len(options[b.stretch].cost)) for a, b in clashes}
    costs = [own.cost.copy() for own in options]
    for _ in range(rounds):
        for (a, b), clash in clashes.items():
            message = ((costs[a.stretch] - told[b, a])[:, None] + clash).min(0)
            message -= message.min()
            costs[b.stretch] += message - told[a, b]
            told[a, b] = message
    return costs


def _straight_through(graph: RoadGraph) -> list[tuple[End, End]]:
    """The links between ends that lie one behind the other."""
    return [
        (a, b)
        for a, b in graph.links
        if abs(graph.turn(a, b)) < STRAIGHT_ON
        and abs(graph.sidestep(a, b)) < max(graph.mouth(a)[2], graph.mouth(b)[2]) / 2
    ]


def _out_of_line(graph: RoadGraph, a: End, b: End, options: list[_Options]) -> np.ndarray:
    """(K, K): by how many lanes each pair of options fails to line up where the two roads overlap."""

    def lanes(end: End, onward: bool) -> tuple[np.ndarray, np.ndarray, float]:
        own, width = options[end.stretch], graph.mouth(end)[2]
        return (own.middles - 0.5) * width * (1 if onward else -1), own.forward == onward, width

    (here, here_on, here_width), (there, there_on, there_width) = lanes(a, a.last), lanes(b, not b.last)
    shift = graph.sidestep(a, b)
    apart = np.abs(here[:, None, :, None] - there[None, :, None, :] - shift)
    opposed = here_on[:, None, :, None] != there_on[None, :, None, :]
    miss = np.fmin(np.minimum(apart / 1.5, 1.0) + 3.0 * opposed * (apart < 2.0), 9.0)
    closest = np.where(np.isnan(apart), np.inf, apart)
    ahead = np.take_along_axis(miss, closest.argmin(3)[..., None], 3)[..., 0]
    behind = np.take_along_axis(miss, closest.argmin(2)[:, :, None], 2)[:, :, 0]
    here_faces, there_faces = np.abs(here - shift) < there_width / 2, np.abs(there + shift) < here_width / 2
    return ((ahead * here_faces[:, None]).sum(2) + (behind * there_faces[None]).sum(2)) / 2


def _strips(option: _Options, width: float) -> list[Strip]:
    half, there = option.lane[0] / 2, np.isfinite(option.middles[0])
    lanes = [
        Strip("driving", middle - half, middle + half, forward)
        for middle, forward in zip(option.middles[0, there].tolist(), option.forward[0, there].tolist(), strict=True)
    ]

    def margin(right: float, left: float, forward: bool) -> list[Strip]:
        metres = (left - right) * width
        return [Strip("parking" if metres > 1.8 else "shoulder", right, left, forward)] * bool(metres > 0.5)

    return [*margin(0.0, lanes[0].right, lanes[0].forward), *lanes, *margin(lanes[-1].left, 1.0, lanes[-1].forward)]
