"""Keeping a storyboard in step with edits of its actors."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from lw_core.scene.storyboard.actions import SpeedAction, TeleportAction
from lw_core.scene.storyboard.paths import is_solved, story_name
from lw_core.scene.storyboard.story import Act, InitAction, Maneuver, ManeuverGroup, Storyboard
from lw_core.scene.storyboard.walking import actors_in, mapped


def without_actor(storyboard: Storyboard, actor: int) -> Storyboard:
    """Without the events and first actions that move it or depend on it."""

    def others(items: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(item for item in items if actor not in actors_in(item))

    def pruned(part: Any) -> Any:
        if isinstance(part, Maneuver):
            return replace(part, events=others(part.events))
        if isinstance(part, ManeuverGroup):
            maneuvers = () if part.actors == (actor,) else tuple(each for each in part.maneuvers if each.events)
            return replace(part, actors=tuple(each for each in part.actors if each != actor), maneuvers=maneuvers)
        if isinstance(part, Act):
            never_starts = part.start and not others(part.start)
            groups = () if never_starts else tuple(group for group in part.groups if group.maneuvers)
            return replace(part, groups=groups, start=others(part.start), stop=others(part.stop))
        return part

    if actor not in actors_in(storyboard):
        return storyboard
    stories = (
        replace(story, acts=tuple(act for act in story.acts if act.groups))
        for story in mapped(storyboard.stories, pruned)
    )
    return replace(
        storyboard,
        init=others(storyboard.init),
        stories=tuple(story for story in stories if story.acts),
        stop=others(storyboard.stop),
        entities=others(storyboard.entities),
        paths=tuple(replace(path, start=others(path.start)) for path in storyboard.paths if path.actor != actor),
        meetings=others(storyboard.meetings),
        outcome=None,
    )


def without_path(storyboard: Storyboard, actor: int) -> Storyboard:
    """Without its path, what was written from that, and the meetings that timed it."""
    if storyboard.path(actor) is None:
        return storyboard
    return replace(
        storyboard,
        init=tuple(each for each in storyboard.init if each.actor != actor or not isinstance(each.action, SpeedAction)),
        stories=tuple(story for story in storyboard.stories if story.name != story_name(actor)),
        paths=tuple(path for path in storyboard.paths if path.actor != actor),
        meetings=tuple(meeting for meeting in storyboard.meetings if meeting.actor != actor),
        outcome=None,
    )


def unsolved(storyboard: Storyboard) -> Storyboard:
    """Without the stories that were written from its paths."""
    return replace(storyboard, stories=tuple(each for each in storyboard.stories if not is_solved(each)), outcome=None)


def interacting(storyboard: Storyboard) -> set[int]:
    """The actors that have logic or a meeting, or that another heeds. The rest move the same whoever else is there."""
    heeding = (each for each in storyboard.init if actors_in(each) != {each.actor})
    cued = (path for path in storyboard.paths if path.start)
    return actors_in((unsolved(storyboard).stories, storyboard.stop, storyboard.meetings, *heeding, *cued))


def for_actors(storyboard: Storyboard, actors: Collection[int]) -> Storyboard:
    """Unsolved, and without the paths and first actions of the others, none of which may be `interacting`."""
    init = tuple(each for each in storyboard.init if each.actor is None or each.actor in actors)
    return replace(
        unsolved(storyboard), init=init, paths=tuple(each for each in storyboard.paths if each.actor in actors)
    )


def unplaced(storyboard: Storyboard, actor: int) -> Storyboard:
    """With the actor starting where its track does."""
    init = tuple(each for each in storyboard.init if each.actor != actor or not isinstance(each.action, TeleportAction))
    return storyboard if len(init) == len(storyboard.init) else replace(storyboard, init=init, outcome=None)


def with_start_speed(storyboard: Storyboard, actor: int, speed: float) -> Storyboard:
    """Unless the storyboard already says how the actor starts."""
    if actor in actors_in(storyboard.entities) or any(each.actor == actor for each in storyboard.init):
        return storyboard
    return replace(storyboard, init=(*storyboard.init, InitAction(SpeedAction(speed), actor)), outcome=None)
