"""Giving a storyboard's parameters other values."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches

from lw_core.errors import LatentWorldError
from lw_core.scene.storyboard.expressions import Expression, Value, as_number, evaluate, holds
from lw_core.scene.storyboard.story import Parameter, ParameterType, Storyboard
from lw_core.scene.storyboard.walking import mapped

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


class ConstraintError(LatentWorldError):
    """Values that a scenario itself rules out, so that a sweep can leave the case out."""


def with_parameters(storyboard: Storyboard, changes: Mapping[str, Value]) -> Storyboard:
    """With every expression worked out again. A new value can itself be an expression of earlier parameters."""
    check_names(changes, [parameter.name for parameter in storyboard.parameters])
    values: dict[str, Value] = {}
    declared = []
    for parameter in storyboard.parameters:
        name, old = parameter.name, parameter.value
        given = changes.get(name, old.text if isinstance(old, Expression) else old)
        values[name] = typed(given, parameter.type, name, values)
        if parameter.fixed and values[name] != old:
            raise LatentWorldError(f"{name} was used up on import; import the file again to change it")
        declared.append(replace(parameter, value=values[name]))
    changed = mapped(
        replace(storyboard, parameters=tuple(declared), outcome=None),
        lambda value: Expression.of(value.text, values) if isinstance(value, Expression) else value,
    )
    for parameter in changed.parameters:
        check_constraints(parameter)
    return changed


def typed(given: Value, kind: ParameterType, name: str, earlier: Mapping[str, Value]) -> Value:
    """A parameter's value, from a number, or from text as a file or a command line has it."""
    text = given.strip() if isinstance(given, str) and given.strip().startswith("$") else None
    value = evaluate(text, earlier) if text else given
    if kind in ("string", "dateTime"):
        return value if isinstance(value, str) else as_text(value)
    if kind == "boolean":
        if (truth := _TRUTHS.get(as_text(value).strip().lower())) is None:
            raise LatentWorldError(f"{name} must be true or false, not '{value}'")
        return truth
    number = as_number(value, name)
    if kind != "double" and (number % 1 or (number < 0 and kind != "int")):
        raise LatentWorldError(f"{name} must be a whole number{'' if kind == 'int' else ' from 0 up'}, not {number:g}")
    return Expression(number, text) if text else number


def as_text(value: Value) -> str:
    if isinstance(value, str | bool):
        return value if isinstance(value, str) else str(value).lower()
    return repr(float(value)).removesuffix(".0")


def check_names(given: Mapping[str, Value], declared: list[str]) -> None:
    for name in given:
        if name not in declared:
            near = get_close_matches(name, declared, 3) or declared[:12]
            hint = f"; it has {', '.join(near)}" if near else ""
            raise LatentWorldError(f"the scenario has no parameter '{name}'{hint}")


def check_constraints(parameter: Parameter) -> None:
    groups, value = parameter.constraints, parameter.value
    if groups and not any(all(holds(value, each.rule, each.value) for each in group) for group in groups):
        allowed = " or ".join(" and ".join(f"{each.rule} {as_text(each.value)}" for each in group) for group in groups)
        raise ConstraintError(f"{parameter.name} is {as_text(value)}, but the scenario wants it {allowed}")
