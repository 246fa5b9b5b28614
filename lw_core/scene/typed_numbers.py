"""A storyboard's number as a field shows it and as a user types it: `50`, `$speed`, `$speed = 50` or `$speed - 20`."""

import re
from dataclasses import replace

from lw_core.errors import LatentWorldError
from lw_core.scene.scene import Scene
from lw_core.scene.story_edits import set_parameters
from lw_core.scene.storyboard.expressions import NAME, Expression, as_number
from lw_core.scene.storyboard.story import Parameter
from lw_core.scene.storyboard.units import Unit, figure, parameter_of, unit_of
from lw_core.scene.storyboard.walking import parts

DECIMALS = 4
_QUANTITY = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*([^\d\s][^\s]*)?")


def number_text(number: float, unit: str) -> str:
    if not isinstance(number, Expression):
        return figure(number, unit, DECIMALS)
    name, own_unit = parameter_of(number, unit)
    return f"{f'${name}' if name else number.text} = {figure(number, own_unit, DECIMALS)}"


def typed_number(scene: Scene, text: str, unit: str, present: float = 0.0) -> tuple[Scene, float]:
    """The number that the text means, and the scene with any parameter that it declares or sets.

    A new name takes the `present` value, in the field's unit. Names and formulas count in that unit, except for
    `${...}`, and for a parameter that the storyboard already uses unconverted.
    """
    formula, _, stated = (part.strip() for part in text.replace("\N{MINUS SIGN}", "-").partition("="))
    if "$" not in formula:
        return scene, typed_quantity(text, unit)
    scale, names = unit_of(unit), NAME.findall(formula)
    known = {parameter.name for parameter in scene.storyboard.parameters}
    if scale.formula and known.intersection(names) and _is_used_bare(scene, names):
        scale = Unit(scale.base)
    if NAME.fullmatch(formula):
        value = round((_quantity(stated, scale) if stated else present) * scale.per_base, 9)
        if names[0] not in known:
            declared = (*scene.storyboard.parameters, Parameter(names[0], value))
            scene = replace(scene, storyboard=replace(scene.storyboard, parameters=declared))
        elif stated:
            scene = set_parameters(scene, {names[0]: value})
        formula = f"${{{formula}{scale.formula}}}" if scale.formula else formula
    elif not formula.startswith("${"):
        formula = f"${{({formula}){scale.formula}}}" if scale.formula else f"${{{formula}}}"
    return scene, Expression.of(formula, {parameter.name: parameter.value for parameter in scene.storyboard.parameters})


def typed_quantity(text: str, unit: str) -> float:
    """A plain number in that unit or in one that it names, as a storyboard holds it. Either decimal mark will do."""
    return _quantity(text.replace("\N{MINUS SIGN}", "-").strip(), unit_of(unit))


def _quantity(text: str, wanted: Unit) -> float:
    if not (match := _QUANTITY.fullmatch(text.lower())):
        raise LatentWorldError(f"that field takes a number, not '{text[:40]}'")
    given = unit_of(match[2]) if match[2] else wanted
    if given.base != wanted.base:
        raise LatentWorldError(f"this number is in {wanted.base or 'no unit'}, and '{match[2]}' does not convert to it")
    return as_number(match[1].replace(",", "."), "a number") / given.per_base


def _is_used_bare(scene: Scene, names: list[str]) -> bool:
    bare = {f"${name}" for name in names}
    used = (value for part in parts((scene.storyboard.init, scene.storyboard.stories)) for value in vars(part).values())
    return any(isinstance(value, Expression) and value.text in bare for value in used)
