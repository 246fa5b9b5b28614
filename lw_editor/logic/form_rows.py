"""The rows of a form for any part of a storyboard, worked out from its types. Nothing here is a widget."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass, replace
from functools import cached_property, partial
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from lw_core.scene.schedule import voice_of
from lw_core.scene.signal_edits import light_names
from lw_core.scene.story_edits import COLOURS
from lw_core.scene.storyboard import actions, conditions, story
from lw_core.scene.storyboard.blocks import ACT_DEPTH, EVENT_DEPTH, blocks, clock_time, names_of
from lw_core.scene.storyboard.conditions import Condition, Trigger
from lw_core.scene.storyboard.positions import Position
from lw_core.scene.storyboard.sentences import action_words
from lw_core.scene.storyboard.walking import Address, part_at, with_part
from lw_editor.logic.captions import EITHER, caption, choice_text, is_seldom
from lw_editor.logic.kinds import Context, action_kinds, blank, hints, kinds_in, new_condition, title
from lw_editor.wording import actor_name, capitalised

Options = tuple[tuple[str, Any], ...]
MOST_LISTED = 2
"""A longer list shows one item at a time."""
TESTS = kinds_in(conditions.ValueCondition | conditions.EntityCondition)
PACES = (("At once", None), ("In a time", "time"), ("Over a distance", "distance"), ("At a rate", "rate"))
_USUAL_PACE = {"time": 3.0, "distance": 50.0, "rate": 2.0}
_SIDES = (("2 to the left", 2), ("Left", 1), ("The same", 0), ("Right", -1), ("2 to the right", -2))


@dataclass(frozen=True)
class Button:
    icon: str
    tip: str
    address: Address
    make: Callable[[], Any] | None
    """What goes to the address. None asks for a place in the view."""


@dataclass(frozen=True)
class Row:
    kind: Literal["number", "whole", "text", "choice", "tick", "page", "heading"]
    label: str
    address: Address = ()
    value: Any = None
    options: Options = ()
    unit: str = ""
    optional: bool = False
    make: Callable[[Any], Any] = lambda entered: entered
    """From what was typed or chosen, the part that goes to the address."""
    buttons: tuple[Button, ...] = ()
    leads: bool = False
    """It begins a condition or an action."""


class FormRows:
    def __init__(self, context: Context, pages: Mapping[Address, int], *, everything: bool) -> None:
        self._context, self._pages, self._everything = context, pages, everything
        self._storyboard = context.scene.storyboard

    def of(self, address: Address) -> list[Row]:
        """For an event, a first action, any other part, or with () the storyboard's own settings."""
        part = part_at(self._storyboard, address)
        if isinstance(part, story.Event):
            return list(self._event(address, part))
        if isinstance(part, story.InitAction):
            kinds = kinds_in(actions.GlobalAction if part.actor is None else actions.PrivateAction)
            return list(self._one_of((*address, "action"), "At the start", kinds, leads=True))
        if address:
            return list(self._fields(address))
        rows = [*self._trigger(("stop",), "End when", "Never")]
        return rows + list(self._fields((), only=("variables", "signal_controllers", "description")))

    def _event(self, address: Address, event: story.Event) -> Iterator[Row]:
        act = address[:ACT_DEPTH]
        if self._everything or clock_time(self._at(act).start) != 0:
            yield from self._trigger((*act, "start"), "Act starts", "At once")
        yield from self._trigger((*address, "start"), "When", "At once")
        held, has_actor = (*address, "actions"), self._at(address[: EVENT_DEPTH - 4]).actors
        kinds = action_kinds(self._context.own if has_actor else None)
        for row in range(len(event.actions)):
            remove = self._remover(held, row, "Remove this action") * (len(event.actions) > 1)
            yield from self._one_of((*held, row, "does"), "And" if row else "Do", kinds, buttons=remove, leads=True)
        if self._everything or self._at(act).stop:
            yield from self._trigger((*act, "stop"), "Act stops", "Never")
        yield from self._fields(address, only=("priority", "maximum_execution_count"))

    def _trigger(self, address: Address, label: str, without: str) -> Iterator[Row]:
        trigger: Trigger = self._at(address)
        tests = tuple((title(kind), kind) for kind in TESTS)
        new = partial(new_condition, context=self._context)
        if not any(trigger):
            options = ((without, None), *tests)
            yield Row("choice", label, address, None, options, make=lambda kind: ((new(kind),),), leads=True)
        for g, group in enumerate(trigger):
            for n, condition in enumerate(group):
                rest = (*group[:n], *group[n + 1 :])
                fewer = (*trigger[:g], *[rest] * bool(rest), *trigger[g + 1 :])
                more = partial(self._with_another, trigger, g)
                buttons = (
                    Button("ampersand", "And another condition", address, partial(more, together=True)),
                    Button("call-split", "Or another condition", address, partial(more, together=False)),
                    Button("close", "Remove this condition", address, partial(tuple, fewer)),
                )
                word, here = "And" if n else "Or" if g else label, (*address, g, n)
                yield Row("choice", word, here, type(condition.test), tests, make=new, leads=True)
                yield from self._condition(here, condition, buttons)

    def _with_another(self, trigger: Trigger, group: int, *, together: bool) -> Trigger:
        added = new_condition(conditions.SimulationTimeCondition, self._context)
        return with_part(trigger, (group,), (*trigger[group], added)) if together else (*trigger, (added,))

    def _condition(self, address: Address, condition: Condition, buttons: tuple[Button, ...]) -> Iterator[Row]:
        held = (*address, "triggering")
        for row, actor in enumerate(condition.triggering):
            extra = self._remover(held, row, "Remove this actor") * (len(condition.triggering) > 1)
            if self._everything and not row:
                extra += (Button("plus", "Ask it of another actor too", held, partial(self._more_actors, condition)),)
            make = partial(_asked_of, condition, row)
            yield Row("choice", "Who", address, actor, self._actors, make=make, buttons=extra)
        yield from self._fields((*address, "test"))
        yield from self._fields(address, only=("edge", *["all_of_them"] * (len(condition.triggering) > 1)))
        yield Row("number", "Delay", (*address, "delay"), condition.delay, unit="s", buttons=buttons)

    def _more_actors(self, condition: Condition) -> tuple[int, ...]:
        taken = (*condition.triggering, getattr(condition.test, "entity", None))
        return (*condition.triggering, *[actor for _, actor in self._actors if actor not in taken][:1])

    def _one_of(self, address: Address, label: str, kinds: list[Any], **how: Any) -> Iterator[Row]:
        """A choice of kind, and the fields of the one that is there."""
        value = self._at(address)
        row = Row("choice", label, address, None if value is None else type(value), **how)
        options = (("None", None),) * (row.optional or value is None) + tuple((title(kind), kind) for kind in kinds)
        if value is not None and type(value) not in kinds:
            options += ((title(type(value)), type(value)),)
        picker = (Button("crosshairs", "Click the place in the view", address, None),) * isinstance(value, Position)
        yield replace(row, options=options, make=self._blank, buttons=picker + row.buttons)
        if value is not None and not isinstance(value, actions.KeptAction):
            yield from self._fields(address)

    def _fields(self, address: Address, only: tuple[str, ...] = ()) -> Iterator[Row]:
        owner = self._at(address)
        names = only or sorted(hints(type(owner)), key=lambda name: name not in _FIRST)
        last = ("entity",) if isinstance(owner, _ENTITY_LAST) else ("points",)
        for name in sorted(names, key=last.__contains__):
            if name != "actor" and (self._everything or not is_seldom(owner, name)):
                for row in self._value((*address, name), hints(type(owner))[name], owner, name):
                    is_own = row.address == (*address, name) and name in EITHER.get(type(owner), ())
                    yield _as_either(row, owner, name) if is_own else row

    def _value(self, address: Address, hint: Any, owner: Any, name: str) -> Iterator[Row]:
        value, kinds, optional = self._at(address), kinds_in(hint), NoneType in get_args(hint)
        (label, unit), kind = caption(owner, name), kinds[0]
        none = (("None", None),) * optional
        if options := self._named(owner, name, value):
            listed = value is None or any(each == value for _, each in options)
            yield Row("choice", label, address, value, none + options + ((str(value), value),) * (not listed))
        elif hint == Trigger:
            yield from self._trigger(address, "When", "At once")
        elif isinstance(value, actions.Dynamics):
            yield from self._dynamics(address, value, "m/s" if isinstance(owner, actions.LaneChangeAction) else "m/s²")
        elif get_origin(kind) is Literal:
            yield Row("choice", label, address, value, none + tuple((choice_text(w), w) for w in get_args(kind)))
        elif get_origin(kind) is tuple:
            yield from self._list(address, get_args(kind)[0], owner, name)
        elif is_dataclass(kind) and len(kinds) > 1:
            yield from self._one_of(address, label, kinds, optional=optional)
        elif is_dataclass(kind):
            if optional:
                yield Row("tick", label, address, value is not None, make=lambda on: self._blank(kind if on else None))
            yield from self._fields(address) if value is not None else ()
        elif isinstance(value, bool):
            yield Row("tick", label, address, value)
        elif isinstance(value, str) or kind is str:
            yield Row("text", label, address, value, optional=optional)
        else:
            yield Row("whole" if kind is int else "number", label, address, value, unit=unit, optional=optional)

    def _dynamics(self, address: Address, dynamics: actions.Dynamics, rate_unit: str) -> Iterator[Row]:
        def paced(dimension: Any) -> actions.Dynamics:
            usual: actions.DynamicsShape = "sinusoidal" if rate_unit == "m/s" else "linear"
            shape = usual if dynamics.shape == "step" else dynamics.shape
            return actions.Dynamics(shape, _USUAL_PACE[dimension], dimension) if dimension else actions.Dynamics()

        dimension = None if dynamics.shape == "step" else dynamics.dimension
        yield Row("choice", "How", address, dimension, PACES, make=paced)
        if dimension:
            unit = {"time": "s", "distance": "m", "rate": rate_unit}[dimension]
            yield Row("number", dimension.capitalize(), (*address, "value"), dynamics.value, unit=unit)
            yield from self._fields(address, only=("shape",))

    def _list(self, address: Address, hint: Any, owner: Any, name: str) -> Iterator[Row]:
        items, (label, _) = self._at(address), caption(owner, name)
        shown = min(self._pages.get(address, 0), len(items) - 1)
        is_named = not items or hasattr(items[-1], "name")
        add = Button("plus", "Add one", address, lambda: (*items, self._blank(hint) if is_named else items[-1]))
        if len(items) > MOST_LISTED:
            yield Row("page", label, address, shown + 1, unit=f"of {len(items)}", buttons=(add,))
        else:
            yield Row("heading", label, buttons=(add,))
        may_shrink = len(items) > 1 or len(address) == 1 or name == "strategies"
        for place in [shown] if len(items) > MOST_LISTED else range(len(items)):
            first, *rest = self._value((*address, place), hint, owner, name.removesuffix("s"))
            yield replace(first, buttons=first.buttons + self._remover(address, place, "Remove it") * may_shrink)
            yield from rest

    def _named(self, owner: Any, name: str, value: Any) -> Options:
        """The choices for a field that names something of the scene's."""
        storyboard = self._storyboard
        if name in ("entity", "master", "other"):
            return self._actors
        if name == "signal":
            return tuple((capitalised(text), light) for light, text in light_names(self._context.scene).items())
        if name == "lane" and isinstance(owner, actions.LaneChangeAction) and owner.entity is not None:
            return () if hasattr(value, "text") else _SIDES
        words: list[str] = []
        if name == "state" and hasattr(owner, "signal"):
            return tuple((colour.capitalize(), colour) for colour in COLOURS)
        if name == "name" and isinstance(owner, conditions.StoryboardElementStateCondition):
            return self._elements(owner.element)
        if name == "name" and isinstance(owner, actions.ParameterAction | conditions.ParameterCondition):
            words = [each.name for each in storyboard.parameters]
        elif name == "controller" and hasattr(owner, "phase"):
            words = [each.name for each in storyboard.signal_controllers]
        elif name == "phase" and hasattr(owner, "controller"):
            words = [
                p.name for each in storyboard.signal_controllers if each.name == owner.controller for p in each.phases
            ]
        return tuple((word, word) for word in dict.fromkeys(words))

    def _elements(self, element: str) -> Options:
        """An event is offered with whose it is and what it does, since its name may be only a number."""
        scene, texts = self._context.scene, {}
        for block in (each for each in blocks(self._storyboard) if not each.is_solved):
            for kind, name in names_of(block, self._storyboard):
                if kind == element and name != self._context.event:
                    whose = "".join(f" of {actor_name(scene.actors[each])}" for each in block.actors[:1])
                    does = (action_words(each.does, voice_of(scene, *block.actors[:1])) for each in block.event.actions)
                    texts[name] = f"{name}{whose}: {next(does, '')}" if kind == "event" else name
        return tuple((text, name) for name, text in texts.items())

    @cached_property
    def _actors(self) -> Options:
        return tuple((actor_name(actor), number) for number, actor in sorted(self._context.scene.actors.items()))

    def _at(self, address: Address) -> Any:
        return part_at(self._storyboard, address)

    def _blank(self, hint: Any) -> Any:
        return None if hint is None else blank(hint, self._context)

    def _remover(self, address: Address, place: int, tip: str) -> tuple[Button, ...]:
        items = self._at(address)
        return (Button("close", tip, address, lambda: (*items[:place], *items[place + 1 :])),)


_FIRST = ("entity", "rule", "position", "start")
_ENTITY_LAST = (actions.SpeedAction, actions.SpeedProfileAction, actions.LaneChangeAction, actions.LaneOffsetAction)
"""Their other actor is seldom changed."""


def _asked_of(condition: Condition, row: int, actor: int) -> Condition:
    """Choosing the actor that it measures to swaps the two."""
    if getattr(condition.test, "entity", None) == actor:
        condition = with_part(condition, ("test", "entity"), condition.triggering[row])
    return with_part(condition, ("triggering", row), actor)


def _as_either(row: Row, owner: Any, name: str) -> Row:
    """Giving this field clears the other of the two, and it cannot be cleared itself."""
    cleared = dict.fromkeys(EITHER[type(owner)])
    return replace(
        row,
        address=row.address[:-1],
        options=tuple(option for option in row.options if option[1] is not None or row.value is None),
        optional=False,
        make=lambda entered: replace(owner, **cleared | {name: row.make(entered)}),
    )
