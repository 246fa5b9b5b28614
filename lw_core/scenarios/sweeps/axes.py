"""What a sweep varies. An axis is named after a parameter, or `ACTOR.CHANGE`, or `driver.SETTING`."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.parameters import Parameter, parameter, parameters
from lw_core.scenarios.sweeps.actor_changes import CHANGES, changes_of, named_actor
from lw_core.scenarios.sweeps.tables import check_keys, listed, of_type, whole
from lw_core.scene.scene import Scene
from lw_core.scene.story_edits import start_speed
from lw_core.scene.storyboard import story
from lw_core.scene.storyboard.distributions import (
    Cases,
    Distribution,
    DistributionError,
    Normal,
    Range,
    Values,
    combined,
    extremes,
    levels,
)
from lw_core.scene.storyboard.expressions import NAME, Value, as_number
from lw_core.scene.storyboard.parameters import typed

DRIVER = "driver."
MAX_CASES = 1_000_000
SAMPLES = 100
"""How many cases are drawn where an axis cannot be counted, unless the user says."""
SAMPLINGS = ("sobol", "random")
WHOLE_TYPES = ("int", "unsignedInt", "unsignedShort")
_BLOCK = 1024
"""Samples are drawn so many at a time. A Sobol sequence is balanced over powers of two."""
_DIGITS = 5
"""A drawn number is rounded to this many digits of its range, so that a table shows it exactly."""


@dataclass(frozen=True)
class Axis:
    name: str
    distribution: Distribution
    unit: str = ""
    whole: bool = False
    """It takes only whole numbers."""

    @property
    def count(self) -> int | None:
        """Of its values. None if it can take any in its range."""
        return getattr(self.distribution, "count", None)

    @property
    def bounds(self) -> tuple[float, float] | None:
        """None unless all its values are numbers."""
        ends = extremes(self.distribution)
        try:
            numbers = [as_number(end, self.name) for end in ends]
        except LatentWorldError:
            return None
        return None if any(isinstance(end, bool) for end in ends) else (min(numbers), max(numbers))

    def at(self, share: float) -> Value:
        """The value below which that share of its distribution lies."""
        value = self.distribution.at(share)
        if self.count or not (bounds := self.bounds) or bounds[0] == bounds[1]:
            return value
        low, high = bounds
        if self.whole:
            return float(min(max(round(float(value)), math.ceil(low)), math.floor(high)))
        return min(max(round(float(value), _DIGITS - math.ceil(math.log10(high - low))), low), high)


class Subject(NamedTuple):
    """What is swept, as far as it says which names there are."""

    scene: Scene | None = None
    template: str = ""
    declared: Sequence[story.Parameter] = ()


def subject_of(scene: Scene, template: str = "") -> Subject:
    """The scene's own template, unless another is named."""
    return Subject(scene, template or (scene.scenario.template if scene.scenario else ""), scene.storyboard.parameters)


def vary(scene: Scene, variations: Mapping[str, object]) -> Scene:
    """The scene with these added to what a sweep of it varies. None takes a name away.

    Each is a distribution, a list, or a dict as in a sweep's file.
    """
    stored = dict(scene.variations)
    for name, given in variations.items():
        actor, _, change = name.rpartition(".")
        # An id outlasts a new name.
        if actor and not name.startswith(DRIVER) and not (given is None and name in stored):
            name = f"{named_actor(scene, actor).id}.{change}"
        if given is None:
            stored.pop(name, None)
        else:
            stored[name] = axis_of(name, given, subject_of(scene)).distribution
    return replace(scene, variations=stored)


def axis_of(name: str, given: object, subject: Subject) -> Axis:
    """Checked against the subject, so that a wrong name, unit or range is refused before any case runs."""
    actor, _, change = name.rpartition(".")
    declared = next((each for each in subject.declared if each.name == name), None)
    if name.startswith(DRIVER):
        return Axis(name, _distribution(name, given, partial(_setting, name)))
    if subject.template and name in (each.name for each in parameters(subject.template)):
        return _limited_axis(parameter(subject.template, name), given)
    if declared:
        if declared.fixed:
            raise LatentWorldError(f"{name} was used up on import; sweep the .xosc file itself to vary it")
        if subject.scene:
            _check_heeded(subject.scene, name)
        is_whole = declared.type in WHOLE_TYPES
        return Axis(name, _distribution(name, given, partial(_typed, declared), is_whole), whole=is_whole)
    if actor and subject.scene:
        if change not in CHANGES:
            raise LatentWorldError(f"an actor has no '{change}' to vary; it has {', '.join(CHANGES)}")
        varied = named_actor(subject.scene, actor)
        if change not in changes_of(subject.scene, varied):
            raise LatentWorldError(f"{varied.title} follows the storyboard, so vary one of its parameters instead")
        return _limited_axis(replace(CHANGES[change], name=f"{varied.title}.{change}"), given)
    if subject.template:
        parameter(subject.template, name)
    names = [each.name for each in subject.declared]
    near = ", ".join(get_close_matches(name, names, 3) or names[:12]) or "none"
    raise LatentWorldError(f"the scenario has no parameter '{name}'; it has {near}")


def cases_of(axes: Sequence[Axis], samples: int | None, sampling: str, seed: int) -> Cases:
    """All combinations if every axis can be counted and no number of samples is given, and otherwise samples."""
    if sampling not in SAMPLINGS:
        raise LatentWorldError(f"sampling must be one of {', '.join(SAMPLINGS)}, not {sampling!r}")
    grids = [grid for axis in axes if (grid := levels(axis.name, axis.distribution))]
    drawn = [axis.name for axis in axes if axis.count != 1]
    if len(grids) == len(axes) and (samples is None or not drawn):
        return combined(grids)

    def values(number: int) -> dict[str, Value]:
        block = _shares(sampling, seed, len(drawn), number // _BLOCK)
        shares = dict(zip(drawn, block[number % _BLOCK].tolist(), strict=True))
        return {axis.name: axis.at(shares.get(axis.name, 0.0)) for axis in axes}

    return Cases(SAMPLES if samples is None else whole(samples, "samples", 1, MAX_CASES), values)


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads `car_7.delay = 1` as a table in a table."""
    for name, entry in table.items():
        if isinstance(entry, dict) and entry and not prefix and (entry.keys() & CHANGES.keys() or name == "driver"):
            yield from flattened(entry, f"{name}.")
        else:
            yield prefix + name, entry


@lru_cache(maxsize=2)
def _shares(sampling: str, seed: int, dimensions: int, block: int) -> np.ndarray:
    if sampling == "random":
        return np.random.default_rng([seed, block]).random((_BLOCK, dimensions))
    from scipy.stats import qmc

    sequence = qmc.Sobol(dimensions, seed=seed)
    return (sequence.fast_forward(block * _BLOCK) if block else sequence).random(_BLOCK)


def _check_heeded(scene: Scene, name: str) -> None:
    """All the cases would be the same."""
    for actor in scene.actors.values():
        if actor.controller != "script" and name in NAME.findall(getattr(start_speed(scene, actor.id), "text", "")):
            raise LatentWorldError(f"{name} is the start speed of {actor.title}, which heeds it only on a script")


def _limited_axis(each: Parameter, given: object) -> Axis:
    if isinstance(given, dict):
        table = {"from": each.low, "to": each.high, **given} if "mean" in given else dict(given)
        each.check_unit(str(table.pop("unit", each.unit)))
        for key in table.keys() & {"step", "mean", "deviation"}:
            table[key] = replace(each, name=f"{each.name}.{key}", low=-1e9, high=1e9).parsed(table[key])
        given = table
    if isinstance(given, Normal):
        low, high = (each.low if given.low is None else given.low), (each.high if given.high is None else given.high)
        given = replace(given, low=low, high=high)
    return Axis(each.name, _distribution(each.name, given, each.parsed), each.unit)


def _distribution(name: str, given: object, parsed: Callable[[Any], Value], is_whole: bool = False) -> Distribution:
    try:
        if isinstance(given, Values):
            return replace(given, values=tuple(map(parsed, given.values)))
        if isinstance(given, dict):
            given = _from_table(name, given, parsed)
        if not isinstance(given, Distribution):
            return Values(tuple(dict.fromkeys(map(parsed, listed(given, name)))))
    except DistributionError as error:
        raise LatentWorldError(f"{name} {error.fault}") from error
    for end in extremes(given):
        parsed(round(float(end)) if is_whole and not isinstance(given, Values) else end)
    return given


def _from_table(name: str, table: dict[str, Any], parsed: Callable[[Any], Value]) -> Distribution:
    def number(key: str) -> float:
        return _number(table[key], f"{name}.{key}")

    if "values" in table:
        check_keys(table, f"{name}.", ("values", "weights"), ())
        weights = (_number(weight, f"{name}.weights") for weight in listed(table["weights"], f"{name}.weights"))
        return Values(tuple(map(parsed, listed(table["values"], name))), tuple(weights))
    ends = {key: _number(parsed(table[key]), f"{name}.{key}") for key in ("from", "to") if key in table}
    if "mean" in table:
        check_keys(table, f"{name}.", ("mean", "deviation"), ("from", "to", "log"))
        log = of_type(table.get("log", False), bool, f"{name}.log")
        return Normal(number("mean"), number("deviation"), ends.get("from"), ends.get("to"), log)
    check_keys(table, f"{name}.", ("from", "to"), ("step", "count"))
    low, high = ends["from"], ends["to"]
    if low >= high or ("step" in table and "count" in table):
        raise LatentWorldError(f"{name} must go from a lower to a higher value, with a step, a count or neither")
    if "step" not in table:
        return Range(low, high, whole(table["count"], f"{name}.count", 2, MAX_CASES) if "count" in table else None)
    if not number("step") > 0:
        raise LatentWorldError(f"{name}.step must be above 0")
    return Range.stepped(low, high, number("step"))


def _number(value: object, key: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise LatentWorldError(f"{key} must be a number, not {value!r}")
    return as_number(value, key)


def _setting(name: str, value: object) -> Value:
    if not isinstance(value, int | float | str):
        raise LatentWorldError(f"{name} takes numbers, text, true or false, not {value!r}")
    return value


def _typed(declared: story.Parameter, value: object) -> Value:
    value = _setting(declared.name, value)
    # An expression is worked out in each case, from the parameters before it.
    is_expression = isinstance(value, str) and value.strip().startswith("$")
    return value if is_expression else typed(value, declared.type, declared.name, {})
