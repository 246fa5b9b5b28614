"""Named parameters and expressions, in OpenSCENARIO's syntax: `$speed` or `${$speed / 3.6}`."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Literal

from lw_core.errors import LatentWorldError

Value = float | bool | str
Rule = Literal["equalTo", "notEqualTo", "greaterThan", "greaterOrEqual", "lessThan", "lessOrEqual"]
_Term = Callable[[Mapping[str, Value]], Any]

MAX_LENGTH = 4000
MAX_DEPTH = 60
EQUAL_WITHIN = 1e-6
NAME = re.compile(r"\$([A-Za-z_]\w*)")
_TOKEN = re.compile(r"\$?[A-Za-z_]\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\S")
_CONSTANTS = {"pi": math.pi, "true": True, "false": False}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in "sin cos tan asin acos atan sqrt pow floor ceil".split()},
    "round": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
    "sign": lambda x: (x > 0) - (x < 0),
    "abs": abs,
    "min": min,
    "max": max,
}
_BINARY: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "or": (1, lambda a, b: bool(a or b)),
    "and": (2, lambda a, b: bool(a and b)),
    "+": (4, operator.add),
    "-": (4, operator.sub),
    "*": (5, operator.mul),
    "/": (5, operator.truediv),
    "%": (5, math.fmod),
}
"""Each operator's precedence and function."""
_NOT, _SIGN = 3, 6


class Expression(float):
    """A number that remembers the text that gave it. It can stand wherever a storyboard has a float or an int."""

    text: str

    def __new__(cls, value: float, text: str = "") -> Expression:
        number = super().__new__(cls, value)
        number.text = text
        return number

    @staticmethod
    def of(text: str, parameters: Mapping[str, Value]) -> Expression:
        return Expression(as_number(evaluate(text, parameters), text), text)


def evaluate(text: str, parameters: Mapping[str, Value]) -> Value:
    """The value of `$name` or `${...}`."""
    try:
        if NAME.fullmatch(text):
            return parameters[text[1:]]
        value = _compiled(text)(parameters)
    except KeyError as error:
        raise LatentWorldError(f"{text[:80]} uses the parameter {error}, which is not declared") from error
    except (ArithmeticError, ValueError, TypeError, RecursionError) as error:
        raise LatentWorldError(f"cannot evaluate {text[:80]}: {error}") from error
    return value if isinstance(value, bool) else as_number(value, text)


def as_number(value: Value, what: str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    except OverflowError:
        number = value = math.inf
    if not abs(number) < 1e12:
        raise LatentWorldError(f"{what[:80]} must be a finite number, not '{str(value)[:80]}'")
    return number


def term(value: Value) -> str:
    """A value as part of a longer expression."""
    if isinstance(value, Expression):
        return value.text if NAME.fullmatch(value.text) else f"({value.text[2:-1]})"
    return str(value).lower() if isinstance(value, bool) else f"({as_number(value, 'a parameter')!r})"


def plus(number: float, shift: float) -> float:
    """A sum that stays an expression."""
    if isinstance(number, Expression) and shift:
        return Expression(number + shift, f"${{{term(number)} + {term(shift)}}}")
    return number + shift if shift else number


def holds(value: Any, rule: Rule, other: Any) -> bool:
    """Texts that are both numbers, as lane ids are, compare as numbers."""
    try:
        margin = float(value) - float(other)
    except ValueError:
        return COMPARISONS[rule](str(value), str(other))
    return COMPARISONS[rule](0.0 if abs(margin) < EQUAL_WITHIN else margin, 0.0)


COMPARISONS: dict[Rule, Callable[[Any, Any], bool]] = {
    "equalTo": operator.eq,
    "notEqualTo": operator.ne,
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
}


@lru_cache(maxsize=4096)
def _compiled(text: str) -> _Term:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is longer than the limit of {MAX_LENGTH} characters")
    if not (text.startswith("${") and text.endswith("}")):
        raise ValueError("write a parameter as $name, and a formula as ${...}")
    tokens = ["", *reversed(_TOKEN.findall(text[2:-1]))]
    whole = _formula(tokens, 0, 0)
    _take(tokens, "")
    return whole


def _formula(tokens: list[str], precedence: int, depth: int) -> _Term:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    left = _operand(tokens, depth + 1)
    while tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] > precedence:
        rank, function = _BINARY[tokens.pop()]
        left = _applied(function, left, _formula(tokens, rank, depth + 1))
    return left


def _operand(tokens: list[str], depth: int) -> _Term:
    if not tokens[-1]:
        raise ValueError("it ends too soon")
    token = tokens.pop()
    if token == "(":
        inner = _formula(tokens, 0, depth)
        _take(tokens, ")")
        return inner
    if token in ("-", "+"):
        return _applied(operator.neg if token == "-" else operator.pos, _formula(tokens, _SIGN, depth))
    if token == "not":
        return _applied(operator.not_, _formula(tokens, _NOT, depth))
    if token in _FUNCTIONS:
        _take(tokens, "(")
        arguments = [_formula(tokens, 0, depth)]
        while tokens[-1] == ",":
            tokens.pop()
            arguments.append(_formula(tokens, 0, depth))
        _take(tokens, ")")
        return _applied(_FUNCTIONS[token], *arguments)
    if NAME.fullmatch(token):
        return lambda parameters: _numeric(parameters[token[1:]])
    if token not in _CONSTANTS and token[0] not in "0123456789.":
        raise ValueError(f"'{token}' is not a number, a $parameter or a known function")
    constant = _CONSTANTS[token] if token in _CONSTANTS else float(token)
    return lambda parameters: constant


def _numeric(value: Value) -> float:
    return value if isinstance(value, bool) else float(value)


def _applied(function: Callable[..., Any], *terms: _Term) -> _Term:
    return lambda parameters: function(*[each(parameters) for each in terms])


def _take(tokens: list[str], expected: str) -> None:
    if tokens[-1] != expected:
        raise ValueError(f"'{tokens[-1]}' is out of place" if tokens[-1] else f"'{expected}' is missing")
    tokens.pop()
