"""How each stretch is divided into lanes. Stretches that lead into each other choose together."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from lw_core.scene.roads.network import LaneKind
from lw_core.scene.roads.reference import Side
from lw_core.voxels.inferring.evidence import Evidence, sightings
from lw_core.voxels.inferring.links import End, RoadGraph
from lw_core.voxels.inferring.medians import Median
from lw_core.voxels.inferring.options import PRIOR, Options, Prior, misfit, options

NARROWEST_STRIP, NARROWEST_PARKING = 0.5, 1.6
SAME_LANE = 0.7
"""The metres within which two options' lanes count as one."""
_PLAUSIBLE, _SHORTLIST, _ROUNDS = 200, 24, 3
_SIDES: tuple[Side, ...] = ("right", "left")


class Strip(NamedTuple):
    kind: LaneKind
    right: float
    left: float
    """Its edges, as shares of the stretch's width from the right kerb."""
    forward: bool


def cross_sections(
    graph: RoadGraph, medians: list[Median | None], side: Side, evidence: Evidence, prior: Prior = PRIOR
) -> list[list[Strip]]:
    """Each stretch's strips, from its right to its left."""
    shortlists = _shortlists(graph, medians, side, evidence, prior)
    chosen = zip(shortlists, _agreed(graph, shortlists, prior), graph.stretches, strict=True)
    return [_strips(own, row, stretch.usual_width) for own, row, stretch in chosen]


def likelier_side(graph: RoadGraph, medians: list[Median | None], evidence: Evidence) -> Side:
    """The side under which what was seen is the likelier. Most countries keep right."""
    right, left = (sum(own.cost[0] for own in _shortlists(graph, medians, side, evidence, PRIOR)) for side in _SIDES)
    return "left" if left + PRIOR.keeping_left < right else "right"


def _shortlists(
    graph: RoadGraph, medians: list[Median | None], side: Side, evidence: Evidence, prior: Prior
) -> list[Options]:
    """The best options for each stretch by itself, the cheapest first."""
    kinds = evidence.route, evidence.driven, evidence.standing, evidence.flow
    shortlists = []
    for stretch, median, *seen in zip(
        graph.stretches, medians, *(sightings(graph.stretches, x) for x in kinds), strict=True
    ):
        plausible = _cheapest(options(stretch, median, side, prior), _PLAUSIBLE)
        cost = plausible.cost + misfit(plausible, stretch.usual_width, *seen)
        shortlists.append(_cheapest(replace(plausible, cost=cost), _SHORTLIST))
    return shortlists


def _cheapest(every: Options, count: int) -> Options:
    best = every[every.cost.argsort(kind="stable")[: min(count, np.isfinite(every.cost).sum())]]
    lanes = np.isfinite(best.middles).sum(1).max()
    return replace(best, middles=best.middles[:, :lanes], forward=best.forward[:, :lanes])


def _agreed(graph: RoadGraph, shortlists: list[Options], prior: Prior) -> list[int]:
    """Each stretch's choice, by belief propagation along the links that go straight on."""
    clashes: dict[int, dict[tuple[End, End], np.ndarray]] = defaultdict(dict)
    for a, b in (link for node in graph.nodes for link in node if len(node) == 1 or graph.in_line(*link)):
        clash = prior.lane_out_of_line * _out_of_line(graph, a, b, shortlists)
        clashes[a.stretch][a, b], clashes[b.stretch][b, a] = clash, clash.T
    told = {link: np.zeros(clash.shape[1]) for own in clashes.values() for link, clash in own.items()}
    costs = [own.cost.copy() for own in shortlists]

    def tell(link: tuple[End, End], message: np.ndarray) -> None:
        costs[link[1].stretch] += message - message.min() - told[link]
        told[link] = message - message.min()

    longest_first = sorted(range(len(costs)), key=lambda row: -graph.stretches[row].length)
    for row in longest_first * _ROUNDS:
        for (a, b), clash in clashes[row].items():
            tell((a, b), ((costs[row] - told[b, a])[:, None] + clash).min(0))
    # One at a time, so that a one-way street that could run either way runs one way from end to end.
    chosen = [0] * len(costs)
    for row in longest_first:
        chosen[row] = _safest(shortlists[row], costs[row], graph.stretches[row].usual_width, prior)
        for link, clash in clashes[row].items():
            tell(link, clash[chosen[row]])
    return chosen


def _safest(own: Options, cost: np.ndarray, width: float, prior: Prior) -> int:
    """The option that is expected to have the most lanes right."""
    apart = np.abs(own.middles[:, None, :, None] - own.middles[None, :, None, :]) * width
    same_way = own.forward[:, None, :, None] == own.forward[None, :, None, :]
    shared = np.nansum(same_way * (1 - (apart / SAME_LANE) ** 2 / 2).clip(0), (2, 3))
    return int((shared @ softmax(-cost) - prior.wrong_lane * np.isfinite(own.middles).sum(1)).argmax())


def _out_of_line(graph: RoadGraph, a: End, b: End, shortlists: list[Options]) -> np.ndarray:
    """(K, K): by how many lanes each pair of options fails to line up, where the two roads face each other."""

    def lanes(end: End, onward: bool) -> tuple[np.ndarray, np.ndarray, float]:
        own, width = shortlists[end.stretch], graph.mouth(end)[2]
        return (own.middles - 0.5) * width * (1 if onward else -1), own.forward == onward, width

    (here, here_on, here_width), (there, there_on, there_width) = lanes(a, a.last), lanes(b, not b.last)
    shift = graph.sidestep(a, b) if graph.in_line(a, b) else 0.0
    apart = np.abs(here[:, None, :, None] - there[None, :, None, :] - shift)
    apart[np.isnan(apart)] = np.inf
    opposed = here_on[:, None, :, None] != there_on[None, :, None, :]
    miss = np.minimum(apart / (2 * SAME_LANE), 1.0) + 3.0 * (opposed & (apart < 3 * SAME_LANE))
    ahead = np.take_along_axis(miss, apart.argmin(3)[..., None], 3)[..., 0]
    behind = np.take_along_axis(miss, apart.argmin(2)[:, :, None], 2)[:, :, 0]
    here_faces, there_faces = np.abs(here - shift) < there_width / 2, np.abs(there + shift) < here_width / 2
    return ((ahead * here_faces[:, None]).sum(2) + (behind * there_faces[None]).sum(2)) / 2


def _strips(own: Options, row: int, width: float) -> list[Strip]:
    half, there = own.lane[row] / 2, np.isfinite(own.middles[row])
    lanes = [
        Strip("driving", middle - half, middle + half, forward)
        for middle, forward in zip(own.middles[row, there].tolist(), own.forward[row, there].tolist(), strict=True)
    ]

    def margin(right: float, left: float, forward: bool) -> Strip:
        return Strip("parking" if (left - right) * width > NARROWEST_PARKING else "shoulder", right, left, forward)

    spare = [margin(0.0, lanes[0].right, lanes[0].forward), margin(lanes[-1].left, 1.0, lanes[-1].forward)]
    spare += [Strip("restricted", a.left, b.right, a.forward) for a, b in pairwise(lanes)]
    spare = [strip for strip in spare if (strip.left - strip.right) * width > NARROWEST_STRIP]
    return sorted(lanes + spare, key=lambda strip: strip.right)
