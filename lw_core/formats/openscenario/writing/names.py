"""Names that a player cannot mistake: each is used once, and none reads as a parameter or a path."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.conditions import StoryboardElementStateCondition
from lw_core.scene.storyboard.story import Storyboard
from lw_core.scene.storyboard.walking import mapped

Address = tuple[int, ...]
"""An element's number among its siblings, after those of its parents."""
KINDS = ("story", "act", "maneuverGroup", "maneuver", "event", "action")
_HELD = ("stories", "acts", "groups", "maneuvers", "events", "actions")
_PRECEDENCE = ("event", "maneuver", "action", "maneuverGroup", "act", "story")
_UNFIT = re.compile("^\\$|::|[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Names:
    def __init__(self, storyboard: Storyboard | None = None) -> None:
        """Those of the storyboard's elements are taken."""
        self.taken = {element.name for _, element in _elements(storyboard)} if storyboard else set()
        self._repeats: Counter[str] = Counter()

    def claim(self, name: str, kind: str = "") -> str:
        """The name, or if that is taken, the name with its kind or a number."""
        free = name = _UNFIT.sub("_", name).strip() or "_"
        if free in self.taken and kind:
            free = name = f"{name} {kind}"
        while free in self.taken:
            self._repeats[name] += 1
            free = f"{name} {self._repeats[name] + 1}"
        self.taken.add(free)
        return free


def actor_titles(scene: Scene) -> dict[int, str]:
    names = Names()
    return {number: names.claim(scene.actors[number].title) for number in sorted(scene.actors)}


def with_unique_names(storyboard: Storyboard) -> Storyboard:
    """Conditions follow the elements that they wait for. Of those that share a name, an event keeps it."""
    elements, names, new = dict(_elements(storyboard)), Names(), dict[Address, str]()
    by_name: dict[tuple[str, str], list[Address]] = {}
    for address in sorted(elements, key=lambda address: _PRECEDENCE.index(KINDS[len(address) - 1])):
        kind, name = KINDS[len(address) - 1], elements[address].name
        new[address] = names.claim(name or new.get(address[:-1], kind), kind)
        by_name.setdefault((kind, name), []).append(address)

    def lineage(address: Address) -> set[Address]:
        return {address[:depth] for depth in range(1, len(address) + 1)}

    def followed(part: Any, asker: Address) -> Any:
        if not isinstance(part, StoryboardElementStateCondition):
            return part
        *parents, name = part.name.split("::")
        found = by_name.get((part.element, part.name)) or [
            address
            for address in by_name.get((part.element, name), ())
            if set(parents) <= {elements[each].name for each in lineage(address)}
        ]
        nearest = max(found, key=lambda address: len(lineage(address) & lineage(asker)), default=None)
        return replace(part, name=new[nearest]) if nearest else part

    def renamed(element: Any, address: Address) -> Any:
        triggers = {side: getattr(element, side) for side in ("start", "stop") if hasattr(element, side)}
        changes = {side: mapped(each, lambda part: followed(part, address)) for side, each in triggers.items()}
        for held in _HELD[len(address) :][:1]:
            changes[held] = tuple(renamed(each, (*address, row)) for row, each in enumerate(getattr(element, held)))
        return replace(element, **changes, **({"name": new[address]} if address else {}))

    return renamed(storyboard, ())


def _elements(parent: Any, address: Address = ()) -> Iterator[tuple[Address, Any]]:
    for row, element in enumerate(getattr(parent, _HELD[len(address)]) if len(address) < len(_HELD) else ()):
        yield (*address, row), element
        yield from _elements(element, (*address, row))
