"""What the user asks of an import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from lw_core.errors import LatentWorldError
from lw_core.progress import Progress, silent
from lw_core.scene.scene import Side

MAX_ACTORS = 20_000
MAX_POSES = 10_000_000
"""Steps in all of an import's tracks together."""
MAX_OFFSET_M = 1e8
"""From the origin of a source's own coordinates."""
T = TypeVar("T")


def check_tracks(lengths: Sequence[float], path: Path) -> None:
    """Refuse tracks, given as their numbers of steps, that are past the limits, before any is built."""
    if len(lengths) > MAX_ACTORS:
        raise LatentWorldError(f"{path} has {len(lengths)} actors, beyond the limit of {MAX_ACTORS}")
    if sum(lengths) > MAX_POSES:
        raise LatentWorldError(f"the tracks in {path} have more than the limit of {MAX_POSES} steps in all")


@dataclass(frozen=True)
class Request:
    scene: str | None = None
    """Which of a source's scenes. None takes the first."""
    frame: int | None = None
    """One frame of a sequence, counted from 0. None takes them all."""
    side: Side | None = None
    rate: float | None = None
    """Frames a second, for a sequence that has no clock."""
    at: tuple[float, float] | None = None
    """Where on a map the ego starts, in the map's metres."""
    progress: Progress = silent
    values: Mapping[str, float | bool | str] = field(default_factory=dict)
    """For a scenario's parameters."""

    def chosen_scene(self, names: Sequence[str], path: Path) -> tuple[str, list[str]]:
        """One of the source's scenes, and a note if there was a choice that the user did not make."""
        listed = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
        if not names:
            raise LatentWorldError(f"{path} holds no scene")
        if self.scene is None:
            return names[0], [f"Took the first of {len(names)} scenes: {listed}."] * (len(names) > 1)
        if self.scene not in names:
            raise LatentWorldError(f"{path} has no scene '{self.scene}'; it has {listed}")
        return self.scene, []

    def chosen_frames(self, frames: Sequence[T], path: Path) -> Sequence[T]:
        if self.frame is None:
            return frames
        if not 0 <= self.frame < len(frames):
            raise LatentWorldError(f"{path} has no frame {self.frame}; its frames are 0 to {len(frames) - 1}")
        return frames[self.frame : self.frame + 1]
