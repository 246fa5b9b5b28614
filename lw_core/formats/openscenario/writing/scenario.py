"""One clip as a scenario: the steps from the scene's storyboard to the standard's, and from there to a file."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element

from lw_core.formats.clip import SOURCE_FRAME, Clip
from lw_core.formats.openscenario.writing import document, paths, roles
from lw_core.formats.openscenario.writing.draft import Draft
from lw_core.formats.openscenario.writing.entities import on_its_rear_axle, scenario_object
from lw_core.formats.openscenario.writing.kept import with_kept_actions_fitted
from lw_core.formats.openscenario.writing.names import Names
from lw_core.formats.openscenario.writing.parameters import with_plain_expressions
from lw_core.formats.openscenario.writing.places import Places
from lw_core.formats.openscenario.writing.rewriting import event_state, first_firings, new_group, with_story
from lw_core.formats.openscenario.writing.signals import with_signals
from lw_core.formats.openscenario.writing.tracks import appears, with_tracks
from lw_core.roads.stop_lines import from_time
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard import when
from lw_core.scene.storyboard.actions import KeptAction, SpeedAction
from lw_core.scene.storyboard.conditions import CollisionCondition, Condition, SimulationTimeCondition, Trigger
from lw_core.scene.storyboard.story import Event, Firing, InitAction, Outcome, Storyboard
from lw_core.scene.storyboard.walking import actors_in, mapped, parts
from lw_core.simulation.playing import AFTERWARDS
from lw_core.simulation.signals import played_signals

PATIENCE = 60.0
"""Seconds beyond the scene's end for which a scenario waits for events that another ego reaches later."""
_MOST_UNFINISHED = 3
"""Waiting for an event that may or may not have ended doubles the stop trigger's groups."""


@dataclass(eq=False)
class Scenario:
    clip: Clip
    minor: int
    titles: Mapping[int, str]
    map_file: Path | None
    heads: Mapping[str, list[str]]
    scripted: dict[int, float]
    """As `roles.scripted_from` gives them. All other actors follow their tracks."""
    has_logic: bool
    is_whole: bool
    """The clip goes on to the scene's end."""
    repeating: dict[int, Event] = field(default_factory=dict)
    """Scripted actors that keep the trigger of one event, and from there only repeat their tracks."""
    reasons: dict[int, str] = field(default_factory=dict)
    """Why an actor's own actions are not written."""
    ends_on_time: bool = False
    notes: list[str] = field(default_factory=list)

    def drafted(self, clip: Clip, *, free_ego: bool = False, bystanders: bool = True) -> tuple[Element, Draft]:
        """Without `bystanders`, it has only the actors that the storyboard could notice."""
        scene = clip.scene
        draft = Draft(self.minor, dict(self.titles), is_imported=bool(scene.storyboard.entity(EGO).xml))
        firings, seconds = first_firings(scene.storyboard), _duration(clip)
        scripted = dict(self.scripted)
        if free_ego and self.has_logic and scene.ego.scripted:
            scripted[EGO] = 0.0
        elif free_ego:
            scripted.pop(EGO, None)
        storyboard = self._logic(scene, scripted, firings, free_ego, draft) if self.has_logic else _unmoving(scene)
        storyboard = with_kept_actions_fitted(storyboard, draft)
        storyboard = replace(storyboard, stop=self._stop(storyboard, firings, seconds))
        lights = scene.roads if self.has_logic else replace(scene.roads, signals=played_signals(scene))
        storyboard = with_signals(storyboard, from_time(lights, clip.steps[0] / RATE), self.heads, seconds + PATIENCE)

        cast = {EGO, *scripted, *actors_in(storyboard)}
        bystanders |= any(isinstance(part, CollisionCondition) and part.entity is None for part in parts(storyboard))
        actors = [scene.actors[number] for number in sorted(scene.actors)]
        actors = [actor for actor in actors if actor.id in cast or (bystanders and appears(clip, actor))]
        # The storyboard's distances and offsets count from the points that it was played with.
        own = (
            {entity.actor for entity in storyboard.entities}
            | scripted.keys()
            | roles.pointed_at((storyboard.init, storyboard.stories, storyboard.stop))
        )
        entities = [storyboard.entity(actor.id) if actor.id in own else on_its_rear_axle(actor) for actor in actors]
        until = {actor.id: scripted.get(actor.id, math.inf) for actor in actors if scripted.get(actor.id) != 0}
        if free_ego and EGO in until:
            until[EGO] = 0.0
        storyboard = with_tracks(replace(storyboard, entities=tuple(entities)), clip, until, self.titles)
        if free_ego:
            storyboard = roles.with_free_ego(_with_ego_speed(storyboard, scene))
        if not storyboard.stories and self.minor < 1:
            names = Names()
            storyboard = with_story(storyboard, "nothing", [new_group("nothing", (), (), names)], names)

        storyboard = with_plain_expressions(storyboard, draft)
        slots = roles.handed_to_a_driver(storyboard)
        objects = [
            scenario_object(actor, entity, actor.id in slots, draft)
            for actor, entity in zip(actors, storyboard.entities, strict=True)
        ]
        board = document.Board(firings, seconds, draft).element(storyboard)
        road = f"./{self.map_file.name}" if self.map_file else ""
        return document.scenario(storyboard, objects, board, road, draft), draft

    def remarks(self) -> list[str]:
        def fate(actor: int) -> str:
            if actor in self.repeating:
                return f"repeats the way that it went once '{self.repeating[actor].name}' starts"
            return "follows its track and reacts to nobody"

        return [*(f"'{self.titles[actor]}' {fate(actor)}: {why}." for actor, why in self.reasons.items()), *self.notes]

    def description(self, notes: list[str]) -> str:
        """As JSON, which can hold any name as text that XML can."""
        told = self.clip.scene.storyboard.description
        # One of our own, from a file that was read back, would only be out of date.
        own = {"description": told} if told and not told.startswith('{"generator"') else {}
        return json.dumps({**self.clip.description(SOURCE_FRAME), **own, "notes": notes})

    def _logic(
        self, scene: Scene, scripted: dict[int, float], firings: Mapping[str, Firing], free_ego: bool, draft: Draft
    ) -> Storyboard:
        led = {actor for actor, since in scripted.items() if since}
        storyboard = roles.without_orders(scene.storyboard, scene.actors.keys() - scripted.keys(), led)
        for actor, event in self.repeating.items():
            storyboard = roles.repeating(storyboard, scene, firings, actor, event)
        storyboard = roles.with_free_ego(storyboard) if free_ego else storyboard
        storyboard = roles.with_starts(storyboard, scene, sorted(scripted.keys() - led))
        storyboard = roles.with_ego_on_its_rear_axle(storyboard, scene.ego) if free_ego else storyboard
        storyboard = paths.with_paths_onward(storyboard, scene, firings, sorted(scripted.keys() - led))
        storyboard = roles.without_diffusion(roles.once_under_way(storyboard), scene, firings, draft)
        storyboard = paths.with_known_shapes(storyboard, scene, firings, draft)
        return Places(scene, self.map_file, draft).moved(storyboard)

    def _stop(self, storyboard: Storyboard, firings: Mapping[str, Firing], seconds: float) -> Trigger:
        """Without a stop trigger it lasts as the scene does, or longer if a slower ego has yet to set an event off."""
        on_time = ((Condition(SimulationTimeCondition(seconds, "greaterThan"), name="end"),),)
        if self.ends_on_time or not self.is_whole:
            return on_time
        fired = [(event, firings[event.name]) for _, event in storyboard.events() if event.name in firings]
        if storyboard.stop or not any(roles.waits_for_somebody(event) for event, _ in fired):
            return storyboard.stop or on_time
        awaited, unfinished = [on_time], []
        for event, firing in (each for each in fired if each[0].maximum_execution_count == 1):
            end = roles.repeats_until(event, firing.start) or firing.end
            wait = round(min(max(seconds - (firing.start if end is None else end) - 1 / RATE, 0.0), AFTERWARDS), 2)
            if end is not None:
                awaited.append(((event_state(event, "completeState", wait),),))
            elif roles.waits_for_somebody(event):
                unfinished.append(((event_state(event, "runningState", wait),), (event_state(event, "completeState"),)))
        return when.any_of(when.all_of(*awaited, *unfinished[:_MOST_UNFINISHED]), when.at(seconds + PATIENCE))


def _duration(clip: Clip) -> float:
    """A scene's last step is the one in which its stop trigger fired, so that moment can be a little earlier."""
    start, end = (clip.steps[[0, -1]] / RATE).tolist()
    stopped = (clip.scene.storyboard.outcome or Outcome()).stopped
    return round((stopped if stopped and 0 <= end - stopped <= 1.01 / RATE else end) - start, 6)


def _unmoving(scene: Scene) -> Storyboard:
    """What is left of a storyboard when every actor follows its track."""
    storyboard = scene.storyboard
    init = tuple(each for each in storyboard.init if isinstance(each.action, KeptAction))
    entities = mapped(storyboard.entities, lambda value: float(value) if isinstance(value, float) else value)
    return Storyboard(init=init, entities=entities)


def _with_ego_speed(storyboard: Storyboard, scene: Scene) -> Storyboard:
    if any(each.actor == EGO and isinstance(each.action, SpeedAction) for each in storyboard.init):
        return storyboard
    return replace(storyboard, init=(*storyboard.init, InitAction(SpeedAction(scene.ego.intent.speed or 0.0), EGO)))
