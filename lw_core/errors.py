"""The one exception whose message is meant for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class LatentWorldError(Exception):
    """A refusal that names its cause. The window and the command line show it without a traceback."""


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Around imports that need one of the project's extras."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise LatentWorldError(f"this needs {error.name}; in the checkout, run: pip install '.[{name}]'") from error
