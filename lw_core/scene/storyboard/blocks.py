"""A storyboard's events and triggers, each with its address, and which event waits for which."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from lw_core.scene.storyboard import actions
from lw_core.scene.storyboard.conditions import (
    Condition,
    SimulationTimeCondition,
    StoryboardElementStateCondition,
    Trigger,
)
from lw_core.scene.storyboard.paths import is_solved
from lw_core.scene.storyboard.story import Act, Event, InitAction, Maneuver, ManeuverGroup, Storyboard
from lw_core.scene.storyboard.walking import Address, part_at

ACT_DEPTH, EVENT_DEPTH = 4, 10
"""The lengths of their addresses, as in ("stories", 0, "acts", 0, "groups", 0, "maneuvers", 0, "events", 0)."""
_ENDS = ("completeState", "endTransition")


class Block(NamedTuple):
    """An event in its place."""

    address: Address
    number: int
    """In `Storyboard.events()`."""
    event: Event
    maneuver: Maneuver
    group: ManeuverGroup
    act: Act

    @property
    def is_solved(self) -> bool:
        """It was written from a path, as each run does again. So the path is what to show and to edit."""
        return is_solved(self.act)

    @property
    def signals(self) -> list[str]:
        """Those that it sets, if it does nothing else."""
        does = [action.does for action in self.event.actions]
        names = [each.signal for each in does if isinstance(each, actions.TrafficSignalStateAction)]
        return names if len(names) == len(does) else []

    @property
    def actors(self) -> tuple[int, ...]:
        """Whose action it is."""
        does = (action.does for action in self.event.actions)
        return self.group.actors or tuple(each.entity for each in does if isinstance(each, actions.ComingOrGoing))


def blocks(storyboard: Storyboard) -> list[Block]:
    found: list[Block] = []
    for s, story in enumerate(storyboard.stories):
        for a, act in enumerate(story.acts):
            for g, group in enumerate(act.groups):
                for m, maneuver in enumerate(group.maneuvers):
                    for e, event in enumerate(maneuver.events):
                        address = ("stories", s, "acts", a, "groups", g, "maneuvers", m, "events", e)
                        found.append(Block(address, len(found), event, maneuver, group, act))
    return found


def found_again(address: Address | None, old: Storyboard, new: Storyboard) -> Address | None:
    """Where a part is after an edit, which may have added or removed the stories or first actions before it."""
    if not address or old is new:
        return address
    was, now = part_at(old, address[:2]), part_at(new, address[:1])
    if address[0] == "stories" and getattr(part_at(new, address[:2]), "name", None) != getattr(was, "name", None):
        rows = [row for row, story in enumerate(now) if was and story.name == was.name]
    elif len(now) != len(part_at(old, address[:1])):
        rows = [row for row, each in enumerate(now) if each is was or (address[0] == "stories" and row == address[1])]
    else:
        rows = [int(address[1])]
    moved = (address[0], *rows[:1], *address[2:])
    return moved if rows and part_at(new, moved) is not None else None


def triggers(storyboard: Storyboard) -> Iterator[tuple[Address, Trigger]]:
    yield ("stop",), storyboard.stop
    for s, story in enumerate(storyboard.stories):
        for a, act in enumerate(story.acts):
            yield ("stories", s, "acts", a, "start"), act.start
            yield ("stories", s, "acts", a, "stop"), act.stop
    for row, path in enumerate(storyboard.paths):
        yield ("paths", row, "start"), path.start
    for block in blocks(storyboard):
        yield (*block.address, "start"), block.event.start


def first_actions(storyboard: Storyboard, actor: int | None) -> list[tuple[Address, InitAction]]:
    return [(("init", row), each) for row, each in enumerate(storyboard.init) if subject(each) == actor]


def subject(each: InitAction) -> int | None:
    return each.action.entity if isinstance(each.action, actions.ComingOrGoing) else each.actor


def sole(trigger: Trigger) -> Condition | None:
    return trigger[0][0] if len(trigger) == 1 and len(trigger[0]) == 1 else None


def clock_time(trigger: Trigger) -> float | None:
    """When a trigger fires that asks only the clock, or nothing."""
    if not any(trigger):
        return 0.0
    condition = sole(trigger)
    if condition and isinstance(test := condition.test, SimulationTimeCondition) and not test.rule.startswith("less"):
        return test.value + condition.delay
    return None


def awaited(trigger: Trigger) -> StoryboardElementStateCondition | None:
    """What a trigger waits for, if that is only the end of something."""
    condition = sole(trigger)
    if condition and isinstance(test := condition.test, StoryboardElementStateCondition) and test.state in _ENDS:
        return test
    return None


def own_name(test: StoryboardElementStateCondition) -> str:
    """Without the names of its parents."""
    return test.name.rpartition("::")[2]


def names_of(block: Block, storyboard: Storyboard) -> list[tuple[str, str]]:
    """The kind and the name of each element that the block is, lies in or holds."""
    story = storyboard.stories[int(block.address[1])]
    outer = {"story": story, "act": block.act, "maneuverGroup": block.group, "maneuver": block.maneuver}
    named = [(kind, getattr(part, "name")) for kind, part in {**outer, "event": block.event}.items()]  # noqa: B009
    return named + [("action", action.name) for action in block.event.actions if action.name]


def predecessors(storyboard: Storyboard, listed: list[Block]) -> dict[int, Block]:
    """By a block's number, the one whose end it waits for. Of a whole maneuver or act, that is its last."""
    waiting = [(block, test) for block in listed if (test := awaited(block.event.start))]
    named: dict[tuple[str, str], list[Block]] = {}
    for block in listed if waiting else ():
        for key in names_of(block, storyboard):
            named.setdefault(key, []).append(block)
    found = {}
    for block, test in waiting:
        others = named.get((test.element, test.name)) or named.get((test.element, own_name(test)))
        if others:
            found[block.number] = next((o for o in others[::-1] if o.maneuver is block.maneuver), others[-1])
    return found


def with_entrances(old: Storyboard, new: Storyboard) -> Storyboard:
    """With an actor absent at the start just if an edit has made its first coming or going an entrance."""
    before, after = _entering(old), _entering(new)
    if before == after:
        return new
    absences = {actor: InitAction(actions.DeleteEntityAction(actor)) for actor in before ^ after}
    kept = (each for each in new.init if each not in absences.values())
    return replace(new, init=(*(absences[actor] for actor in sorted(after - before)), *kept))


def _entering(storyboard: Storyboard) -> set[int]:
    first: dict[int, bool] = {}
    for _, event in storyboard.events():
        for action in event.actions:
            if isinstance(action.does, actions.ComingOrGoing):
                first.setdefault(action.does.entity, isinstance(action.does, actions.AddEntityAction))
    return {actor for actor, enters in first.items() if enters}
