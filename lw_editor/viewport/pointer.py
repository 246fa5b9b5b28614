"""A gesture is a generator that is sent the pointer from press to release, or closed by Esc."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Pointer:
    pixel: np.ndarray  # (2,)
    down: bool = True
    shift: bool = False


Gesture = Generator[None, Pointer, None]
