"""The one exception whose message is meant for the user."""


class LatentWorldError(Exception):
    """A refusal that names its cause. The window and the command line show it without a traceback."""
