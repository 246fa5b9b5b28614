"""A scenario as it plays on its own road: its cast, its conflict, and the ways that its actors take."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.roads.queries import lane_at, lane_index, locate
from lw_core.scenarios.contact import encounter
from lw_core.scenarios.plans import plan_of, planned_steps
from lw_core.scenarios.templates.ways import Passage, Place, Way, Ways
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import VEHICLES
from lw_core.scene.lattice import RATE
from lw_core.scene.orders import is_users
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.walking import actors_in, parts
from lw_core.simulation.playing import play

SAMPLES = 40
"""Of a track, where its lanes are looked up."""
LANE_REACH, BESIDE, IN_LANE = 30.0, 8.0, 1.2
"""Metres from a way's middle within which the ego can be tied to it, another actor goes with it, and is in its lane."""
QUEUE = 40.0
"""Whoever stands in a lane within so many metres of a junction is waiting for it."""
TURN = math.radians(35)
STANDING = 0.1
"""In m/s."""


def cast_of(scene: Scene) -> set[int]:
    """The ego, whoever the storyboard names, and whoever the user has placed or given an order."""
    own = {actor.id for actor in scene.actors.values() if actor.scripted or is_users(scene, actor)}
    staged = scene.scenario.cast if scene.scenario else ()
    return {EGO, *own, *staged, *actors_in(scene.storyboard)} & scene.actors.keys()


def scenario_of(scene: Scene) -> Scene:
    """The cast alone, played with no driver."""
    cast = cast_of(scene)
    for number in actors_in(scene.storyboard):
        scene.actor(number)
    if len(cast) == 1 and not scene.storyboard:
        raise LatentWorldError("the scene has no scenario yet; place an actor, or give one a path or an action")
    seconds = (planned_steps(scene) - 1) / RATE
    actors = {number: _as_planned(scene, number) for number in sorted(cast)}
    alone = replace(scene, actors=actors, scenario=None, masks=None, source=replace(scene.source, notes=()))
    return play(alone, None if scene.storyboard.stop else seconds or None)


def _as_planned(scene: Scene, number: int) -> Actor:
    """A run pins the ego to what its driver did."""
    actor = scene.actors[number]
    if not (scene.scenario and number in scene.scenario.plans):
        return actor
    intent = replace(actor.intent, pinned=actor.intent.pinned and not actor.scripted)
    return replace(actor, track=plan_of(scene, number).track, intent=intent)


class Approach(NamedTuple):
    """How near an actor comes to the ego. Steps are fractional."""

    actor: int
    distance: float
    step: float


def approaches(scene: Scene) -> list[Approach]:
    """The nearest first; and of those that touch the ego, the earliest."""
    ego, found = scene.ego.track.during(0, scene.steps), []
    for actor in (actor for actor in scene.actors.values() if actor.id != EGO):
        poses = actor.track.during(0, scene.steps)
        *_, least, step = encounter(ego, np.array(scene.ego.size), poses, np.array(actor.size))
        found += [Approach(actor.id, least, step)] * math.isfinite(step)
    return sorted(found, key=lambda each: (each.distance, each.step))


def conflict_of(scene: Scene) -> Approach:
    """A collision comes first, and then the nearest of those who move, since the ego passes cones and parked cars."""
    found = approaches(scene)
    ranked = sorted(found, key=lambda each: each.distance > 0 and scene.actors[each.actor].stands)
    return ranked[0] if ranked else Approach(EGO, 0.0, (scene.steps - 1) / 2)


def sampled(actor: Actor) -> tuple[np.ndarray, np.ndarray]:
    """Steps (N,) and poses (N, 6) from all along its track."""
    rows = np.flatnonzero(np.isfinite(actor.track.poses[:, 0]))
    rows = np.unique(rows[np.linspace(0, len(rows) - 1, 1 if actor.stands else SAMPLES).round().astype(int)])
    return rows + actor.track.start, actor.track.poses[rows]


def turn_of(passage: Passage) -> int:
    """1 to the left, -1 to the right, and 0 straight on."""
    return 0 if abs(passage.turn) < TURN else 1 if passage.turn > 0 else -1


def passages_of(ways: Ways, junction: str) -> list[Passage]:
    """A cyclist goes by the driving lane beside it, since another road need not have a cycle lane."""
    return [each for each in ways.passages_of(junction) if each.way.lane_at(each.entry).kind == "driving"]


class Crossing(NamedTuple):
    """An actor's way through the junction."""

    passage: Passage
    enters: bool
    waits: bool


class Original:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene = scenario_of(scene)
        self.ways = Ways(scene.roads, scene.ego.first_pose)
        self.conflict = conflict_of(scene)
        self.samples = {number: sampled(actor) for number, actor in scene.actors.items()}

    @cached_property
    def start(self) -> Place:
        """The ego's, on the straightest way."""
        pose = self.scene.ego.first_pose
        if (here := lane_at(self.scene.roads, pose[:3], pose.yaw, reach=LANE_REACH)) is None:
            raise LatentWorldError("its ego starts near no lane, so nothing ties it to a road")
        return self.ways.through(here.lane, here.s)

    @cached_property
    def names_lights(self) -> bool:
        return any(hasattr(part, "signal") for part in parts(replace(self.scene.storyboard, outcome=None)))

    @cached_property
    def junction(self) -> str | None:
        """Of those on the ego's way, the nearest to the conflict."""
        roads, poses = self.scene.roads, self.samples[EGO][1]
        under = locate(roads, poses[:, :3], poses[:, 3]).lane
        way, s = self.start
        ahead = way.between(s, max(float(way.line.locate(poses[-1])[0]), s) + QUEUE)
        lanes = [*(lane_index(roads).lanes[row] for row in under[under >= 0]), *ahead]
        known = {name for name in {lane.junction for lane in lanes} if name and passages_of(self.ways, name)}
        place = (self.scene.ego.track.at(self.conflict.step) or self.scene.ego.first_pose)[:2]
        inside = (lane for lane in lanes if lane.junction in known)
        nearest = min(inside, key=lambda lane: np.hypot(*(lane.centre[:, :2] - place).T).min(), default=None)
        return nearest.junction if nearest else None

    @cached_property
    def crossings(self) -> dict[int, Crossing]:
        """Of the ego, and of each vehicle that does not simply go along with it."""
        if self.junction is None or (own := self._crossing(EGO)) is None:
            return {}
        found = {EGO: own}
        for actor in (each for each in self.scene.actors.values() if each.id != EGO and each.label in VEHICLES):
            crossing = self._crossing(actor.id)
            if crossing and (crossing.waits or not (actor.stands or self._goes_along(actor.id, own.passage.way))):
                found[actor.id] = crossing
        return found

    @property
    def needs_a_junction(self) -> bool:
        own = self.crossings.get(EGO)
        return bool(own and (len(self.crossings) > 1 or self.names_lights or (own.enters and turn_of(own.passage))))

    @cached_property
    def guides(self) -> dict[int, int]:
        """For each actor, the one whose way through the junction it goes with: its own, the ego's, or the nearest."""

        def remoteness(number: int, guide: int) -> float:
            aside = np.abs(self.crossings[guide].passage.way.line.locate(self.samples[number][1])[1]).min()
            return -math.inf if guide == number else float(aside) - IN_LANE * (guide == EGO)

        return {number: min(self.crossings, key=partial(remoteness, number)) for number in self.scene.actors}

    def _goes_along(self, number: int, way: Way) -> bool:
        poses = self.samples[number][1]
        s, t = way.line.locate(poses)
        return bool((np.abs(t) < BESIDE).all() and (np.abs(np.cos(way.line.heading(s) - poses[:, 3])) > 0.7).all())

    def _crossing(self, number: int) -> Crossing | None:
        actor, (steps, poses) = self.scene.actors[number], self.samples[number]

        def misfit(passage: Passage) -> float:
            s, t = passage.way.line.locate(poses)
            against = np.cos(passage.way.line.heading(s) - poses[:, 3]) < 0.5
            # Of ways that fit alike, the straightest is the one that a script takes.
            return float(np.mean(np.abs(t) + 2 * BESIDE * against)) + 0.01 * abs(passage.turn)

        passage = min(passages_of(self.ways, self.junction or ""), key=misfit)
        if misfit(passage) > BESIDE:
            return None
        s, t = passage.way.line.locate(poses)
        is_slow = np.hypot(*actor.track.velocities()[steps - actor.track.start].T) < STANDING
        queues = is_slow & (np.abs(t) < IN_LANE) & (s < passage.entry) & (s > passage.entry - QUEUE)
        return Crossing(
            passage, enters=bool(s.max() > passage.entry + 1 and s.min() < passage.exit), waits=queues.any()
        )
