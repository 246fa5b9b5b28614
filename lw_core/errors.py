"""The one exception and the warnings whose messages are meant for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class LatentWorldError(Exception):
    """A refusal that names its cause. The window and the command line show it without a traceback."""


class MissedOrderWarning(UserWarning):
    """A result does not do something that the user asked for. `missed_orders` has the details."""


class RoadEditWarning(UserWarning):
    """A road edit has left no place for something else that the user made."""


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Around imports that need one of the project's extras."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise LatentWorldError(f"this needs {error.name}; in the checkout, run: pip install '.[{name}]'") from error


@contextmanager
def loading_kernels() -> Iterator[None]:
    """Around whatever may import a compiled kernel. numba refuses to define one that it has nowhere to cache."""
    try:
        yield
    except RuntimeError as error:
        if not str(error).startswith("cannot cache function"):
            raise
        raise LatentWorldError(
            "the compiled kernels cannot be cached, because the installation and ~/.cache are both read-only; "
            "set NUMBA_CACHE_DIR to a folder that you can write to"
        ) from error
