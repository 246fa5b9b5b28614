"""Export for the window, the command line and Python alike: the formats, plus the models that decode Gaussians."""

import warnings
from typing import Any

import numpy as np

from lw_core import formats
from lw_core.errors import MissedOrderWarning
from lw_core.progress import Progress, silent
from lw_core.scene.orders import missed_orders, unfinished
from lw_core.scene.scene import Scene
from lw_core.scene.shapes import Gaussians


def export(
    scene: Scene,
    format: str,
    out: formats.AnyPath,
    *,
    start: float = 0.0,
    stop: float | None = None,
    rate: float | None = None,
    models: Any = None,
    progress: Progress = silent,
    **choices: str,
) -> list[str]:
    """Write the scene in one of `EXPORTS`, from `start` to `stop` seconds at `rate` Hz, all or nothing.

    It returns notes on what the format could not express, and also warns of each.
    """

    def decoder(scene: Scene, step: float, progress: Progress) -> tuple[Gaussians, np.ndarray]:
        from lw_core.generation import gaussians  # loads torch, which the other formats do without

        return gaussians(scene, step, models=models, progress=progress)

    notes = formats.export(
        scene, format, out, start=start, stop=stop, rate=rate, progress=progress, decoder=decoder, **choices
    )
    for lack in (*unfinished(scene), *missed_orders(scene), *notes):
        warnings.warn(str(lack), MissedOrderWarning, stacklevel=2)
    return notes
