"""Parameters and expressions, within what the version and ASAM's checker allow.

A parameter whose value went into a number is pinned: a constraint holds it at that value, or in 1.0 it is left out.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.formats.openscenario.writing.draft import Draft, node, parameters_in
from lw_core.scene.storyboard.actions import ParameterAction, VariableAction
from lw_core.scene.storyboard.conditions import ParameterCondition, VariableCondition
from lw_core.scene.storyboard.expressions import NAME, Expression, Value, evaluate
from lw_core.scene.storyboard.story import Constraint, Parameter, Storyboard
from lw_core.scene.storyboard.walking import mapped, parts

_CALL = re.compile(r"(?<![$\w])(abs|sign|min|max|a?sin|a?cos|a?tan)\s*\(")
_CONSTANT = re.compile(r"(?<![$\w.])(?:pi|true|false|(?:\d+\.?\d*|\.\d+)[eE][-+]?\d+)(?!\w)")
_SPELLED_OUT = {
    "abs": "sqrt(pow({0}, 2))",
    "sign": "(({0}) / sqrt(pow({0}, 2) + pow(10, -30)))",
    "min": "((({0}) + ({1}) - sqrt(pow(({0}) - ({1}), 2))) / 2)",
    "max": "((({0}) + ({1}) + sqrt(pow(({0}) - ({1}), 2))) / 2)",
}
"""1.2 lacks these, and ASAM's checker refuses them in 1.3 too, as it does trigonometry."""
_LONGEST = 1000
"""Spelling out repeats arguments. A call that grows beyond this many characters becomes a number."""


def with_plain_expressions(storyboard: Storyboard, draft: Draft) -> Storyboard:
    storyboard = replace(storyboard, parameters=(*storyboard.parameters, *draft.added))
    values = {each.name: each.value for each in storyboard.parameters}
    if draft.minor < 2:
        storyboard = _without_variables(storyboard, draft)

    def plain(value: Any) -> Any:
        if not isinstance(value, Expression):
            return value
        if draft.minor < 1 and not NAME.fullmatch(value.text):
            draft.pin(value)
            return float(value)
        return Expression(value, _plain(" ".join(value.text.split()), values, draft))

    sources = {each.name: parameters_in(each.value) for each in storyboard.parameters}
    if draft.minor < 1:
        draft.pinned |= {name for name, own in sources.items() if own}
    storyboard = mapped(storyboard, plain)
    fixed = _with_sources({each.name for each in storyboard.parameters if each.fixed}, sources)
    pinned = _with_sources(draft.pinned, sources)
    if named := ", ".join(name for name, own in sources.items() if name in pinned - fixed and not own):
        reason = "the file's numbers were worked out from them" if draft.minor else draft.lacks("expressions")
        draft.note(f"These parameters cannot be changed in the file, as {reason}: {named}.")
    return _pinned(storyboard, pinned | fixed) if draft.minor else _without(storyboard, pinned | fixed)


def declarations(storyboard: Storyboard, draft: Draft) -> list[Element]:
    variables = [
        node("VariableDeclaration", name=each.name, variableType=each.type, value=each.value)
        for each in storyboard.variables
    ]
    parameters = node("ParameterDeclarations", *(_declaration(each, draft) for each in storyboard.parameters))
    return [parameters, *([node("VariableDeclarations", *variables)] if variables else [])]


def _declaration(parameter: Parameter, draft: Draft) -> Element:
    if parameter.constraints and draft.minor < 1:
        draft.leave_out("ConstraintGroup")
    groups = (
        node("ConstraintGroup", *(node("ValueConstraint", rule=each.rule, value=each.value) for each in group))
        for group in (parameter.constraints if draft.minor else ())
    )
    kind = "integer" if parameter.type == "int" and draft.minor < 2 else parameter.type
    return node("ParameterDeclaration", *groups, name=parameter.name, parameterType=kind, value=parameter.value)


def _plain(text: str, values: Mapping[str, Value], draft: Draft) -> str:
    """From the last call backwards, so that a call's arguments hold no other."""
    for call in reversed(list(_CALL.finditer(text))):
        arguments, end = _arguments(text, call.end())
        template, whole = _SPELLED_OUT.get(call[1], ""), text[call.start() : end]
        if template and len(arguments) <= 2 and len(whole) < _LONGEST:
            spelled = template.format(arguments[0], arguments[-1])
        else:
            draft.pinned.update(NAME.findall(whole))
            spelled = f"({_digits(evaluate(f'${{{whole}}}', values))})"
        text = text[: call.start()] + spelled + text[end:]
    constants = {"pi": math.pi, "true": 1, "false": 0}
    return _CONSTANT.sub(lambda found: _digits(constants.get(found[0], found[0])), text)


def _arguments(text: str, start: int) -> tuple[list[str], int]:
    """Of the call whose first argument starts there, and where the call ends."""
    arguments, depth, place = [""], 0, start
    while depth or text[place] != ")":
        depth += (text[place] == "(") - (text[place] == ")")
        if text[place] == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += text[place]
        place += 1
    return [each.strip() for each in arguments], place + 1


def _digits(number: Value) -> str:
    return np.format_float_positional(float(number), trim="-")


def _with_sources(names: set[str], sources: dict[str, set[str]]) -> set[str]:
    """A parameter follows only from those before it."""
    names = set(names)
    for name in reversed(sources):
        names |= sources[name] if name in names else set()
    return names


def _pinned(storyboard: Storyboard, names: set[str]) -> Storyboard:
    """One that is worked out from others is held by theirs."""
    parameters = (
        replace(each, constraints=((Constraint("equalTo", each.value),),))
        if each.name in names and not isinstance(each.value, Expression)
        else each
        for each in storyboard.parameters
    )
    return replace(storyboard, parameters=tuple(parameters))


def _without(storyboard: Storyboard, names: set[str]) -> Storyboard:
    """Those that an action or a condition names stay declared."""
    watched = {part.name for part in parts(storyboard) if isinstance(part, ParameterAction | ParameterCondition)}
    kept = tuple(each for each in storyboard.parameters if each.name not in names - watched)
    return mapped(
        replace(storyboard, parameters=kept),
        lambda value: float(value) if isinstance(value, Expression) and value.text[1:] in names else value,
    )


def _without_variables(storyboard: Storyboard, draft: Draft) -> Storyboard:
    """Before there were variables, actions set parameters."""
    if not storyboard.variables:
        return storyboard
    draft.note(f"{draft.lacks('variables')}, so they are written as parameters.")
    taken = {each.name for each in storyboard.parameters}
    names = {each.name: f"{each.name}_variable" if each.name in taken else each.name for each in storyboard.variables}

    def changed(part: Any) -> Any:
        if isinstance(part, VariableAction):
            return ParameterAction(names[part.name], part.value, part.operation)
        if isinstance(part, VariableCondition):
            return ParameterCondition(names[part.name], part.value, part.rule)
        return part

    parameters = (*storyboard.parameters, *(replace(each, name=names[each.name]) for each in storyboard.variables))
    return mapped(replace(storyboard, parameters=parameters, variables=()), changed)
