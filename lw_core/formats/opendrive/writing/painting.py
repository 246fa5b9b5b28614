"""The network's markings as road marks on the edges of fitted lanes, where they lie along those."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import cast

import numpy as np

from lw_core.roads.pieces import DX, DY, LENGTH, Pieces
from lw_core.roads.queries import marking_index
from lw_core.roads.reference_line import lane_edges, reference, road_position
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Marking, RoadNetwork
from lw_core.scene.roads.reference import MarkingKind, Road, RoadMark, Section

REACH_M = 0.4
"""A line this near to a lane's edge is that edge's."""
_PARALLEL = 0.97
_STEP_M = 0.5


def painted(road: Road, network: RoadNetwork) -> Road:
    if not network.markings:
        return road
    sections = []
    for index, section in enumerate(road.sections):
        start, stop = road.span(index)
        joints = np.linspace(start, stop, int((stop - start) / _STEP_M) + 2)
        s = (joints[1:] + joints[:-1]) / 2
        edges, headings = lane_edges(road, section, s), reference(road, s)[1]
        lanes = (
            replace(
                lane,
                marks=_marks(network, road_position(road, s, edges[lane.id][1]), headings, joints - start, lane.id),
            )
            for lane in section.lanes
        )
        sections.append(Section(section.s, tuple(lanes)))
    return replace(road, sections=tuple(sections))


def unpainted(markings: Iterable[Marking], road_marks: Iterable[Marking]) -> list[Marking]:
    """The markings that the road marks do not show, or only in part."""
    pieces = Pieces.of([mark.points for mark in road_marks])
    every = np.ones(pieces.owner.max(initial=0) + 1, bool)
    left = []
    for marking in markings:
        line = Line(marking.points)
        points = line.position(line.evenly(_STEP_M))
        missed = pieces.nearest(np.column_stack([points, np.full(len(points), np.nan)]), REACH_M + 0.1, every)[0] < 0
        spans = np.flatnonzero(np.diff(missed, prepend=False, append=False)).reshape(-1, 2)
        if missed.all():
            left.append(marking)
        else:
            left += [replace(marking, points=points[first:stop]) for first, stop in spans if stop - first > 3]
    return left


def _marks(
    network: RoadNetwork, edge: np.ndarray, headings: np.ndarray, ds: np.ndarray, number: int
) -> tuple[RoadMark, ...]:
    pieces = marking_index(network)
    if not len(pieces.table):
        return ()
    rows = pieces.nearest(
        np.column_stack([edge, np.full(len(edge), np.nan)]), REACH_M, np.ones(len(network.markings), bool)
    )[0]
    piece = pieces.table[rows]
    along = (piece[:, DX] * np.cos(headings) + piece[:, DY] * np.sin(headings)) / piece[:, LENGTH]

    def paint(row: int) -> tuple[MarkingKind, str]:
        if rows[row] < 0 or abs(along[row]) < _PARALLEL:
            return "none", "white"
        marking = network.markings[pieces.owner[rows[row]]]
        # Left of the reference line, the inner of two lines is the right one.
        way = -1 if (along[row] < 0) != (number > 0) else 1
        return cast(MarkingKind, " ".join(marking.kind.split()[::way])), marking.colour

    marks = tuple(RoadMark(float(ds[next(run)]), *key) for key, run in groupby(range(len(edge)), paint))
    return marks if any(mark.kind != "none" for mark in marks) else ()
