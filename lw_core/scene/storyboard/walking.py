"""Going through all the values in a storyboard, or in any part of one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from lw_core.scene.storyboard.conditions import Condition
from lw_core.scene.storyboard.expressions import Expression
from lw_core.scene.storyboard.story import ManeuverGroup

T = TypeVar("T")
Address = tuple[str | int, ...]
"""The way to a part: the names of fields, and places in tuples."""
_PLAIN = frozenset({str, float, int, bool, type(None), Expression})


def part_at(value: Any, address: Address) -> Any:
    """None if there is no such part."""
    for key in address:
        if isinstance(key, str):
            value = getattr(value, key, None)
        else:
            value = value[key] if isinstance(value, tuple) and key < len(value) else None
    return value


def with_part(value: T, address: Address, part: Any) -> T:
    """All else is shared, so it costs the same in a storyboard of any size."""
    if not address:
        return part
    whole: Any = value
    key = address[0]
    if isinstance(key, str):
        whole = replace(whole, **{key: with_part(getattr(whole, key), address[1:], part)})
    else:
        whole = (*whole[:key], with_part(whole[key], address[1:], part), *whole[key + 1 :])
    return whole


def parts(value: Any) -> Iterator[Any]:
    """Every dataclass in it, itself included."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, tuple):
            waiting += value[::-1]
        elif hasattr(value, "__dataclass_fields__"):
            yield value
            waiting += reversed(vars(value).values())


def mapped(value: T, change: Callable[[Any], Any]) -> T:
    """With `change` applied to everything in it, from the inside out. What does not change is shared."""
    inner: Any = value
    if type(inner) in _PLAIN:
        return change(inner)
    if isinstance(inner, tuple):
        items = tuple([mapped(item, change) for item in inner])
        inner = items if any(new is not old for new, old in zip(items, inner, strict=True)) else inner
    elif hasattr(inner, "__dataclass_fields__"):
        changed = {name: new for name, old in vars(inner).items() if (new := mapped(old, change)) is not old}
        inner = replace(inner, **changed) if changed else inner
    return change(inner)


def actors_in(value: Any) -> set[int]:
    """The actors that it moves or refers to."""
    found: set[int | None] = set()
    for part in parts(value):
        own = vars(part)
        found.update((own.get("entity"), own.get("master"), own.get("actor"), own.get("other")))
        if isinstance(part, Condition | ManeuverGroup):
            found.update(part.triggering if isinstance(part, Condition) else part.actors)
    return {actor for actor in found if actor is not None}
