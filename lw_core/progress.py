"""How long jobs report progress, and how they are cancelled."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and the step's name. It cancels the job by raising `Cancelled`."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""


def silent(share: float, step: str) -> None:
    """The progress callback that shows nothing."""


def within(progress: Progress, start: float, stop: float) -> Progress:
    """A callback for one part of a job, which maps that part's 0..1 onto `start`..`stop`."""
    return lambda share, step: progress(start + share * (stop - start), step)


def never_back(progress: Progress) -> Progress:
    """For a job that may begin a part again: the share stays where it was until that has caught up."""
    most = 0.0

    def report(share: float, step: str) -> None:
        nonlocal most
        progress(most := max(most, share), step)

    return report
