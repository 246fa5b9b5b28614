"""The stages of training, in the order that they depend on one another."""

import math
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from lw_core.errors import LatentWorldError
from lw_core.models.devices import chosen_device
from lw_core.models.weights import (
    NETWORKS,
    ON_THE_VAE,
    has_network,
    load_network,
    network_path,
    read_models,
    stored_path,
)
from lw_core.progress import Progress, silent
from lw_core.training import features, forecast, layout, ranks, roadside, roaming, vae
from lw_core.training.corpus.town import town_files
from lw_core.training.loop import Objective, Run, fit
from lw_core.training.motion import objective as motion
from lw_core.training.own_data import add_to_corpus

FINE_TUNING = 0.4
"""The share of a stage's learning rate that fine-tuning uses."""


@dataclass(frozen=True)
class Stage:
    objective: Callable[[Any, Run], Objective]
    steps: int
    rate: float


STAGES = {
    "vae": Stage(vae.objective, 19_500, 2e-3),
    "features": Stage(features.background_objective, 9_500, 3e-3),
    "bodies": Stage(features.body_objective, 6_000, 3e-3),
    "layout": Stage(layout.background_objective, 20_000, 3e-3),
    "roadside": Stage(roadside.objective, 10_000, 3e-3),
    "traffic": Stage(layout.traffic_objective, 9_000, 4e-3),
    "motion": Stage(motion.objective, 30_000, 2e-3),
    "roaming": Stage(roaming.objective, 30_000, 1.5e-3),
    "forecast": Stage(forecast.objective, 12_000, 3e-3),
}


def train(
    corpus: Path,
    folder: Path,
    stages: Sequence[str] = tuple(STAGES),
    steps: int | None = None,
    start: Path | None = None,
    data: Path | None = None,
    device: str | None = None,
    progress: Progress = silent,
    *,
    minutes: float | None = None,
    batch: int | None = None,
    workers: int = 0,
    rate: float | None = None,
) -> list[str]:
    """Train stages into `folder`, from nothing or from the weights in `start`. A stopped run resumes.

    Whatever `data` holds is added to the corpus first. Returns a line for each of its files that was left out.
    `steps` and `minutes` hold for each stage, which ends with whichever runs out first.
    """
    if unknown := set(stages) - set(STAGES):
        raise LatentWorldError(f"'{unknown.pop()}' is not a stage; choose from {', '.join(STAGES)}")
    if start and start.resolve() == folder.resolve():
        raise LatentWorldError("fine-tune into another folder than the one that holds the starting weights")
    if any(value is not None and value <= 0 for value in (minutes, rate)):
        raise LatentWorldError("the minutes and the learning rate must be above 0")
    if start and "vae" in stages:
        stages = [*stages, *ON_THE_VAE]
    with ranks.joined(chosen_device(device)) as own:
        shown = silent if ranks.rank() else progress
        run, refusals = Run(corpus, folder, own, shown, data, minutes=minutes, batch=batch, workers=workers), []
        if not ranks.rank():
            # G_M makes its own traffic, and reads `data` itself.
            refusals = add_to_corpus(data, corpus, progress) if data and set(stages) - {"motion", "forecast"} else []
            if set(stages) - {"roadside", "motion", "forecast"}:
                town_files(corpus, "train")
            folder.mkdir(parents=True, exist_ok=True)
            if start:
                _bring_along(start, folder, set(STAGES) - set(stages))
        ranks.wait_for_all()
        for name, stage in STAGES.items():
            if name in stages:
                torch.manual_seed(0)
                source = start if start and has_network(start, name) else None
                network = load_network(source, name, own) if source else NETWORKS[name]().to(own)
                own_rate = rate or stage.rate * (FINE_TUNING if source else 1)
                own_steps = steps or (math.inf if minutes else stage.steps)
                run = replace(run, began=time.monotonic())
                fit(name, network, stage.objective(network, run), own_steps, own_rate, run)
    return refusals


def _bring_along(start: Path, folder: Path, names: set[str]) -> None:
    """Copy the stages that are not fine-tuned, so that the folder is a whole set."""
    read_models(start, torch.device("cpu"))
    for name in names:
        if has_network(start, name) and not network_path(folder, name).exists():
            shutil.copyfile(stored_path(start, name), network_path(folder, name))
