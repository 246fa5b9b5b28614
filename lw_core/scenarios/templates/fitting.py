"""Finding the place in the road network where a template fits, or the constraint that keeps it from fitting."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.parameters import KMH, with_defaults
from lw_core.scenarios.templates import in_lane, junctions, lane_changes, pedestrians
from lw_core.scenarios.templates.layout import Layout, MisfitError, Options, Part, Site, Values
from lw_core.scenarios.templates.ways import SHIFTS, Limit, Stretch, Ways, holds
from lw_core.scenarios.templates.writing import written
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import Setting
from lw_core.scene.scene import Scene
from lw_core.scene.surface import off_road

SOLVERS: dict[str, Callable[[Site, Values], Options]] = {
    "cut-in": lane_changes.cut_in,
    "cut-out": lane_changes.cut_out,
    "merge": lane_changes.merge,
    "hard-brake": in_lane.hard_brake,
    "stopped-car": in_lane.stopped_car,
    "slower-car": in_lane.slower_car,
    "head-on": in_lane.head_on,
    "reversing-car": in_lane.reversing_car,
    "road-works": in_lane.road_works,
    "crossing-pedestrian": pedestrians.crossing_pedestrian,
    "occluded-child": pedestrians.occluded_child,
    "turn-into-pedestrian": pedestrians.turn_into_pedestrian,
    "turn-across-path": junctions.turn_across_path,
    "crossing-car": junctions.crossing_car,
    "crossing-cyclist": junctions.crossing_cyclist,
    "red-light-runner": junctions.red_light_runner,
}
MOST_PLACES = 6000
PATIENCE = (0, 24, 400)
"""Further places that are looked at after one that is flawless, that is flawed, and that ends before its conflict."""
MOST_GROWTH = 16
_PLAYED = 12
"""Layouts that are played before the storyboard's own failure is given as the cause."""

Numbering = Callable[[Scene, Sequence[Part]], Sequence[int]]
Grow = Callable[[Scene, np.ndarray], Scene]
"""The scene with the road that ends at x, y and yaw carried on, or else the same scene."""


class Fit(NamedTuple):
    scene: Scene
    """As it was given, with any road that was added."""
    layout: Layout
    played: Scene
    """The ego and the template's actors alone."""


def fitted(
    scene: Scene,
    template: str,
    settings: Mapping[str, Setting],
    ids: Numbering,
    grow: Grow | None = None,
) -> Fit:
    """The template at the best place near the ego. `ids` numbers its actors."""
    given = with_defaults(template, settings)
    if "start" in given:
        given["start"] = round(float(given["start"]) * RATE) / RATE
    for growth in range(MOST_GROWTH + 1):
        found = _search(scene, template, given, ids, grow if growth < MOST_GROWTH else None)
        if isinstance(found, Fit):
            break
        scene = found
    assert isinstance(found, Fit)
    return found


def _search(scene: Scene, template: str, given: Values, ids: Numbering, grow: Grow | None) -> Fit | Scene:
    """Or the scene with more road, to be searched afresh."""
    site = Site(scene, Ways(scene.roads, scene.ego.first_pose))
    best: Fit | None = None
    laid_out = False
    best_rank, cause, dead_ends, last, plays = (len(PATIENCE), 0), "", set(), MOST_PLACES, 0
    for number, option in enumerate(islice(SOLVERS[template](site, given), MOST_PLACES)):
        if number > last or plays > _PLAYED:
            break
        try:
            layout = option()
        except MisfitError as error:
            cause = cause or str(error)
            continue
        ego = Stretch("the ego", layout.ego.way, layout.ego.s + given["ego_speed"] / KMH * layout.time)
        limit = min(map(holds, (ego, *layout.stretches)), key=lambda each: each.steps)
        if grow and limit.road_end is not None and limit.road_end.tobytes() not in dead_ends:
            if (longer := grow(scene, limit.road_end)) is not scene:
                return longer
            dead_ends.add(limit.road_end.tobytes())
        needed = layout.conflict if layout.until is None else layout.until
        if limit.steps <= min(needed * RATE + 3, len(layout.time) - 1):
            # A place that has the lanes, and lacks only room, tells the most.
            cause, laid_out = cause if laid_out else limit.cause, True
            continue
        is_flawed = bool(limit.cause or layout.awkward or _leaves_the_paving(scene, ego, *layout.stretches))
        flaw = 2 if limit.cause and limit.steps < (layout.conflict + 1) * RATE else int(is_flawed)
        if (rank := (flaw, -limit.steps * (flaw == 2))) < best_rank:
            layout = _cut_short(scene, layout, limit)
            try:
                best = Fit(scene, layout, written(scene, layout, ids(scene, layout.cast)))
            except MisfitError as error:
                cause, plays = str(error), plays + 1
                continue
            last = number + PATIENCE[flaw] if flaw < best_rank[0] else last
            best_rank = rank
            if not flaw:
                break
    if best is None:
        raise LatentWorldError(cause)
    return best


def _leaves_the_paving(scene: Scene, *stretches: Stretch) -> bool:
    """Inferred lanes can be wrong, and the voxels are the truth."""
    places = (each.way.line.position(each.s)[:, :2] for each in stretches)
    return scene.roads.inferred and any(off_road(scene.background, points).any() for points in places)


def _cut_short(scene: Scene, layout: Layout, limit: Limit) -> Layout:
    """With notes on where it differs from what the user would expect."""
    notes = [*layout.notes, *[f"the scene ends early: {limit.cause}"] * bool(limit.cause)]
    home, (way, s) = scene.ego.first_pose, layout.ego
    moved = math.dist(home[:2], way.line.position(s)[:2])
    if moved > max(SHIFTS) + 10 or math.cos(way.line.heading(s) - home.yaw) < 0:
        notes.append(f"the ego starts in another lane, {moved:.0f} m from where it stood")
    return replace(layout, time=layout.time[: limit.steps], notes=tuple(notes))
