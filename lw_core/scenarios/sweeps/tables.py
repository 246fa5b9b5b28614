"""Checks of what a user typed in a TOML table."""

from collections.abc import Collection, Mapping
from typing import Any

from lw_core.errors import LatentWorldError


def check_keys(table: Mapping[str, object], prefix: str, needed: Collection[str], optional: Collection[str]) -> None:
    for key in table:
        if key not in (*needed, *optional):
            raise LatentWorldError(
                f"unknown key {prefix + key!r}; the keys there are {', '.join((*needed, *optional))}"
            )
    for key in needed:
        if key not in table:
            raise LatentWorldError(f"the key '{prefix}{key}' is missing")


def listed(value: object, key: str) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise LatentWorldError(f"{key} is empty")
    return values


def whole(value: object, key: str, low: int = 0, high: int = 2**32 - 1) -> int:
    if type(value) is not int or not low <= value <= high:
        raise LatentWorldError(f"{key} takes whole numbers from {low} to {high:,}, not {value!r}")
    return value


def of_type(value: Any, kind: type, key: str) -> Any:
    if not isinstance(value, kind):
        wanted = {str: "text in quotes", dict: "a table", bool: "true or false"}[kind]
        raise LatentWorldError(f"{key} must be {wanted}, not {value!r}")
    return value
