"""Remembering what was worked out from a piece of ground, without keeping a closed scene in memory."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast
from weakref import ref

Function = TypeVar("Function", bound=Callable[..., Any])


def weak_cache(size: int) -> Callable[[Function], Function]:
    """Like `lru_cache`, but it holds the first argument weakly."""

    def decorate(function: Function) -> Function:
        cached = lru_cache(size)(lambda first, *rest: function(first(), *rest))
        return cast(Function, wraps(function)(lambda first, *rest: cached(ref(first), *rest)))

    return decorate
