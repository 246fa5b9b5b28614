"""Edits of one event of a storyboard, wherever it lies. An address is a `Block`'s, or leads into one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lw_core.errors import LatentWorldError
from lw_core.scene.edits import outdated
from lw_core.scene.scene import Scene
from lw_core.scene.story_edits import add_maneuver, checked, for_actor, free_name, with_storyboard, with_variables
from lw_core.scene.storyboard import actions, conditions, when
from lw_core.scene.storyboard.blocks import (
    EVENT_DEPTH,
    Block,
    awaited,
    blocks,
    clock_time,
    names_of,
    own_name,
    predecessors,
    sole,
    triggers,
    with_entrances,
)
from lw_core.scene.storyboard.conditions import Condition, StoryboardElementStateCondition, Trigger
from lw_core.scene.storyboard.do import Step
from lw_core.scene.storyboard.expressions import plus
from lw_core.scene.storyboard.paths import Path, check_path
from lw_core.scene.storyboard.story import Action, Event, Maneuver, Storyboard
from lw_core.scene.storyboard.walking import Address, mapped, part_at, with_part


def block_at(scene: Scene, address: Address) -> Block:
    if found := next((block for block in blocks(scene.storyboard) if block.address == address), None):
        return found
    raise LatentWorldError("the storyboard has no such event")


def set_part(scene: Scene, address: Address, value: Any) -> Scene:
    """Replace any part of the storyboard. A variable that it is the first to name is declared."""
    if address[0] == "parameters":
        return with_storyboard(scene, with_part(scene.storyboard, address, value))
    if "events" in address and address[EVENT_DEPTH:] == ("name",):
        return rename_block(scene, address[:EVENT_DEPTH], value)
    whole = address[: EVENT_DEPTH if address[0] == "stories" else 2]
    part = checked(scene, with_part(part_at(scene.storyboard, whole), address[len(whole) :], value))
    if isinstance(part, Path):
        check_path(part)
    return _edited(scene, with_variables(with_part(scene.storyboard, whole, part), part))


def add_step(scene: Scene, address: Address, step: Step) -> Scene:
    """Put a step in the chain, after that event and before any that followed it. It becomes its maneuver's next."""
    block, row = block_at(scene, address), int(address[-1])
    does = checked(scene, for_actor(step, next(iter(block.actors), None), scene))
    if not block.group.actors and any(isinstance(each, actions.PrivateAction) for each in does):
        raise LatentWorldError("that step needs an actor")
    name = free_name(scene.storyboard, f"{block.maneuver.name}, step", 2)
    added = Event(name, tuple(map(Action, does)), _after(block.event.name))
    later = tuple(
        replace(event, start=_renamed(event.start, block.event.name, name))
        if (test := awaited(event.start)) and test.element == "event"
        else event
        for event in block.maneuver.events[row + 1 :]
    )
    events = (*block.maneuver.events[: row + 1], added, *later)
    return _edited(scene, with_variables(with_part(scene.storyboard, address[:-1], events), added))


def remove_block(scene: Scene, address: Address) -> Scene:
    """Remove an event or a first action. Whatever waited for the event waits for its trigger instead."""
    old = scene.storyboard
    new = _without(old, address)
    if address[0] == "init":
        return _edited(scene, new)
    block = block_at(scene, address)
    gone = set(names_of(block, old)).difference(*(names_of(other, new) for other in blocks(new)))
    for place, trigger in list(triggers(new)):
        # A stop that inherited a start would end the run early.
        inherited = (block.event.start or when.at(0)) if place[-1] == "start" or awaited(block.event.start) else ()
        if (changed := _substituted(trigger, gone, inherited)) is not trigger:
            new = with_part(new, place, changed)
    return _edited(scene, new)


def shift_block(scene: Scene, address: Address, seconds: float) -> Scene:
    """Start an event so much later: by its time if it goes by the clock, and otherwise by its delay."""
    start = block_at(scene, address).event.start or when.at(0)
    condition, time = sole(start), clock_time(start)
    if condition and time is not None and isinstance(test := condition.test, conditions.SimulationTimeCondition):
        # An edge never comes at time 0.
        edge = condition.edge if time + seconds > 0 else "none"
        moved = replace(condition, test=replace(test, value=_later(test.value, seconds)), edge=edge)
        return set_part(scene, (*address, "start"), ((moved,),))
    if seconds < 0 and not any(each.delay for group in start for each in group):
        raise LatentWorldError("it already starts as soon as its trigger fires; change the trigger to start it earlier")
    delayed = tuple(tuple(replace(each, delay=_later(each.delay, seconds)) for each in group) for group in start)
    return set_part(scene, (*address, "start"), delayed)


def chain_block(scene: Scene, address: Address, after: Address) -> Scene:
    """Start one event when another has ended."""
    block, other, listed = block_at(scene, address), block_at(scene, after), blocks(scene.storyboard)
    if other.number in (each.number for each in chain_from(scene, address)):
        raise LatentWorldError(f"'{other.event.name}' waits for '{block.event.name}', which cannot also wait for it")
    is_shared = sum(each.event.name == other.event.name for each in listed) > 1
    name = f"{other.group.name}::{other.maneuver.name}::{other.event.name}" if is_shared else other.event.name
    return set_part(scene, (*address, "start"), _after(name))


def stretch_block(scene: Scene, address: Address, seconds: float) -> Scene:
    """Have an event's changes of speed and of lane take so long."""

    def timed(part: Any) -> Any:
        if isinstance(part, actions.Dynamics):
            return actions.Dynamics("linear" if part.shape == "step" else part.shape, seconds, "time")
        return part

    if not seconds > 0:
        raise LatentWorldError("an action must last more than 0 s")
    return set_part(scene, (*address, "actions"), mapped(block_at(scene, address).event.actions, timed))


def rename_block(scene: Scene, address: Address, name: str) -> Scene:
    old, name, storyboard = block_at(scene, address).event.name, name.strip(), scene.storyboard
    if not name or not name.isprintable() or name.startswith("$") or "::" in name:
        raise LatentWorldError("an event's name is one line, has no '::', and does not start with $")
    listed = blocks(storyboard)
    if name != old and any(name in (each.event.name, each.maneuver.name) for each in listed):
        raise LatentWorldError(f"the storyboard already has an event '{name}'")
    is_shared = sum(each.event.name == old for each in listed) > 1
    for place, trigger in list(triggers(storyboard)):
        is_meant = not is_shared or place[: EVENT_DEPTH - 1] == address[:-1]
        if is_meant and (changed := _renamed(trigger, old, name)) is not trigger:
            storyboard = with_part(storyboard, place, changed)
    return _edited(scene, with_part(storyboard, (*address, "name"), name))


def chain_from(scene: Scene, address: Address) -> list[Block]:
    """That event, and all that wait for it in turn."""
    listed = blocks(scene.storyboard)
    followers: dict[int, list[Block]] = {}
    for number, before in predecessors(scene.storyboard, listed).items():
        followers.setdefault(before.number, []).append(listed[number])
    chain = [block_at(scene, address)]
    for block in chain:
        chain += [each for each in followers.pop(block.number, ()) if each.number != chain[0].number]
    return chain


def paste_blocks(scene: Scene, copied: list[Block], actor_id: int | None, time: float | None = None) -> Scene:
    """Give an actor copies of events, in a new last story. If the first goes by the clock, it starts at `time`."""
    source = next(iter(copied[0].actors), None)
    swaps = {} if source is None or actor_id is None else {source: actor_id, actor_id: source}
    name = free_name(scene.storyboard)
    names = {each.event.name: f"{name}, step {n}" if n > 1 else name for n, each in enumerate(copied, 1)}

    def adapted(part: Any) -> Any:
        if isinstance(part, Event):
            return replace(part, name=names[part.name], actions=tuple(Action(each.does) for each in part.actions))
        if isinstance(part, StoryboardElementStateCondition) and own_name(part) in names:
            return replace(part, name=names[own_name(part)], element="event")
        if isinstance(part, Condition):
            return replace(part, triggering=tuple(swaps.get(each, each) for each in part.triggering))
        held = {key: swaps[getattr(part, key)] for key in ("entity", "master") if getattr(part, key, None) in swaps}
        return replace(part, **held) if held else part

    first, *rest = (mapped(each.event, adapted) for each in copied)
    if time is not None and (clock_time(first.start) is not None or awaited(first.start)):
        first = replace(first, start=when.at(time))
    return add_maneuver(scene, actor_id, Maneuver(name, (first, *rest)))


def _edited(scene: Scene, storyboard: Storyboard) -> Scene:
    return outdated(replace(scene, storyboard=replace(with_entrances(scene.storyboard, storyboard), outcome=None)), 0)


def _without(storyboard: Storyboard, address: Address) -> Storyboard:
    """And without the maneuver, group, act or story that this leaves empty."""
    siblings, row = part_at(storyboard, address[:-1]), int(address[-1])
    if len(siblings) == 1 and len(address) > 2:
        return _without(storyboard, address[:-2])
    return with_part(storyboard, address[:-1], (*siblings[:row], *siblings[row + 1 :]))


def _after(name: str) -> Trigger:
    return ((Condition(StoryboardElementStateCondition(name)),),)


def _later(time: float, seconds: float) -> float:
    shifted = plus(time, max(seconds, -time))
    return round(shifted, 6) if type(shifted) is float else shifted


def _changed(trigger: Trigger, is_meant: Callable[[Any], bool], change: Callable[[Condition], Trigger]) -> Trigger:
    """With a trigger in place of each condition that waits for an element that is meant."""

    def meant(each: Condition) -> bool:
        return isinstance(each.test, StoryboardElementStateCondition) and is_meant(each.test)

    if not any(meant(each) for group in trigger for each in group):
        return trigger
    groups = (when.all_of(*(change(each) if meant(each) else ((each,),) for each in group)) for group in trigger)
    return when.any_of(*groups)


def _renamed(trigger: Trigger, old: str, new: str) -> Trigger:
    return _changed(
        trigger,
        lambda test: test.element == "event" and own_name(test) == old,
        lambda each: ((with_part(each, ("test", "name"), new),),),
    )


def _substituted(trigger: Trigger, gone: set[tuple[str, str]], inherited: Trigger) -> Trigger:
    return _changed(
        trigger,
        lambda test: (test.element, own_name(test)) in gone,
        lambda each: tuple(tuple(replace(c, delay=plus(c.delay, each.delay)) for c in group) for group in inherited),
    )
