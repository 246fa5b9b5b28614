"""Small tools for changing a storyboard into one that the standard can hold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from lw_core.formats.openscenario.writing.names import Names
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard import story
from lw_core.scene.storyboard.actions import AnyAction
from lw_core.scene.storyboard.conditions import Condition, ElementState, StoryboardElementStateCondition, Trigger
from lw_core.scene.storyboard.story import Storyboard
from lw_core.scene.storyboard.walking import actors_in
from lw_core.simulation.script.stage import Stage
from lw_core.simulation.signals import Lights
from lw_core.simulation.state import State

Change = Callable[[AnyAction, tuple[int, ...], story.Event | None], Sequence[AnyAction]]
"""From an action, its actors and its event, which is None in Init, to the actions that take its place."""


def with_actions(storyboard: Storyboard, change: Change) -> Storyboard:
    """An element that this leaves empty is dropped."""

    def rebuilt(element: Any, held: Sequence[str], actors: tuple[int, ...]) -> Any:
        old, actors = getattr(element, held[0]), getattr(element, "actors", actors)
        if isinstance(element, story.Event):
            new = [replace(each, does=does) for each in old for does in change(each.does, actors, element)]
        else:
            new = [kept for each in old if (kept := rebuilt(each, held[1:], actors))]
        return replace(element, **{held[0]: tuple(new)}) if new or not old else None

    init = (
        replace(each, action=does)
        for each in storyboard.init
        for does in change(each.action, () if each.actor is None else (each.actor,), None)
    )
    stories = (rebuilt(each, ("acts", "groups", "maneuvers", "events", "actions"), ()) for each in storyboard.stories)
    return replace(storyboard, init=tuple(init), stories=tuple(filter(None, stories)))


def new_event(name: str, start: Trigger, does: Iterable[AnyAction], names: Names) -> story.Event:
    name = names.claim(name)
    return story.Event(name, tuple(story.Action(each, names.claim(f"{name}_action")) for each in does), start)


def new_group(name: str, actors: tuple[int, ...], events: Iterable[story.Event], names: Names) -> story.ManeuverGroup:
    maneuver = story.Maneuver(names.claim(f"{name}_maneuver"), tuple(events))
    return story.ManeuverGroup(names.claim(f"{name}_group"), actors, (maneuver,) if maneuver.events else ())


def with_story(
    storyboard: Storyboard, name: str, groups: Sequence[story.ManeuverGroup], names: Names, stop: Trigger = ()
) -> Storyboard:
    """It comes first, so that what the scene's own events start at the same moment replaces its actions."""
    if not groups:
        return storyboard
    act = story.Act(names.claim(f"{name}_act"), tuple(groups), stop=stop)
    return replace(storyboard, stories=(story.Story(names.claim(name), (act,)), *storyboard.stories))


def event_state(event: story.Event, state: ElementState, delay: float = 0.0) -> Condition:
    return Condition(StoryboardElementStateCondition(event.name, state), delay=delay)


def first_firings(storyboard: Storyboard) -> dict[str, story.Firing]:
    """By the event's name, which must be unique."""
    names = [event.name for _, event in storyboard.events()]
    return {names[firing.event]: firing for firing in reversed((storyboard.outcome or story.Outcome()).firings)}


def stage_at(scene: Scene, time: float, *only: int) -> Stage:
    """With the storyboard's actors, or only those, where their tracks have them, to resolve positions as then."""
    cast = only or actors_in(scene.storyboard) | {actor.id for actor in scene.actors.values() if actor.scripted}
    stage = Stage(scene, State.empty(1, 1), 0, dict.fromkeys(cast, 0), Lights(scene.roads), ())
    for body in stage.bodies.values():
        pose = body.actor.track.at(min(round(time * RATE, 6), scene.steps - 1))
        body.present = pose is not None
        body.take_pose(*(pose or body.actor.first_pose)[:4])
    return stage
