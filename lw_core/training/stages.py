"""The stages of training, in the order that they depend on one another."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from lw_core.errors import LatentWorldError
from lw_core.models.weights import NETWORKS, best_device, load_network, network_path
from lw_core.progress import Progress, silent
from lw_core.training import features, layout, motion, vae
from lw_core.training.corpus.town import town_files
from lw_core.training.loop import Objective, Run, fit


@dataclass(frozen=True)
class Stage:
    objective: Callable[[Any, Run], Objective]
    steps: int
    rate: float


STAGES = {
    "vae": Stage(vae.objective, 7_500, 2e-3),
    "features": Stage(features.background_objective, 9_000, 3e-3),
    "bodies": Stage(features.body_objective, 3_000, 3e-3),
    "layout": Stage(layout.background_objective, 20_000, 3e-3),
    "traffic": Stage(layout.traffic_objective, 6_000, 4e-3),
    "motion": Stage(motion.objective, 30_000, 1.5e-3),
}


def train(
    corpus: Path,
    folder: Path,
    stages: Sequence[str] = tuple(STAGES),
    steps: int | None = None,
    start: Path | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> None:
    """Train stages into `folder`, from nothing or from the weights in `start`. A stopped run resumes."""
    if unknown := set(stages) - set(STAGES):
        raise LatentWorldError(f"'{unknown.pop()}' is not a stage; choose from {', '.join(STAGES)}")
    run = Run(corpus, folder, torch.device(device) if device else best_device(), progress)
    if run.device.type != "cpu" and run.device.type != best_device().type:
        raise LatentWorldError(f"torch finds no {run.device.type} device on this machine")
    town_files(corpus, "train")
    if start and start.resolve() == folder.resolve():
        raise LatentWorldError("fine-tune into another folder than the one that holds the starting weights")
    folder.mkdir(parents=True, exist_ok=True)
    for name in NETWORKS if start else ():
        # The stages that are not fine-tuned come along, so that the folder is a whole set.
        if start and name not in stages and not network_path(folder, name).exists():
            load_network(start, name, run.device)
            shutil.copyfile(network_path(start, name), network_path(folder, name))
    for name, stage in STAGES.items():
        if name in stages:
            torch.manual_seed(0)
            network = load_network(start, name, run.device) if start else NETWORKS[name]().to(run.device)
            fit(name, network, stage.objective(network, run), steps or stage.steps, stage.rate, run)
