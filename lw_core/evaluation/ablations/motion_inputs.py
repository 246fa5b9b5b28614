"""What the roaming network needs: it is trained briefly from nothing, with and without headings and background."""

from collections import defaultdict
from functools import partial

import numpy as np
import torch
from torch import Tensor

from lw_core.evaluation.driving import MOVING
from lw_core.evaluation.tables import Table
from lw_core.generation.motion.roaming import STEPS
from lw_core.models import flow, roaming, roaming_inputs
from lw_core.models.roaming import RoamingNet
from lw_core.models.roaming_inputs import SPEED, WALKS, YAW
from lw_core.scene.lattice import VOXEL
from lw_core.scene.track import turned, wrap
from lw_core.training import roaming as training
from lw_core.training.corpus.town import town_files
from lw_core.training.drives import Drives
from lw_core.training.loop import Run, fit
from lw_core.training.stages import STAGES

VARIANTS = {"all inputs": (True, True), "no headings": (False, True), "no background": (True, False)}
TOWNS, TRIALS = 60, 8
ASKEW = np.radians(20)


def motion_inputs(steps: int, run: Run) -> Table:
    """One 4 s plan for each moving vehicle in moments of held-out towns, with no replanning."""
    seen, unseen = (training.read_drives(town_files(run.corpus, split)[:TOWNS], run) for split in ("train", "held-out"))
    table = {}
    for name, inputs in VARIANTS.items():
        torch.manual_seed(0)
        network = RoamingNet().to(run.device)
        fit(f"motion, {name}", network, partial(_loss, network, seen, inputs, run), steps, STAGES["roaming"].rate, run)
        table[name] = _scores(network, unseen, inputs, run)
    return table


def _moments(
    towns: list[Drives], inputs: tuple[bool, bool], rng: np.random.Generator
) -> tuple[training.Moments, np.ndarray]:
    batch, states = training.moments(towns, rng, headings=inputs[0])
    return batch._replace(ground=batch.ground * inputs[1]), states


def _loss(
    network: RoamingNet, towns: list[Drives], inputs: tuple[bool, bool], run: Run, rng: np.random.Generator
) -> Tensor:
    return training.loss(network, _moments(training.drawn(towns, rng), inputs, rng)[0], run)


@torch.inference_mode()
def _scores(network: RoamingNet, towns: list[Drives], inputs: tuple[bool, bool], run: Run) -> dict[str, float]:
    rng, scores = np.random.default_rng(0), defaultdict(list)
    for chosen in [training.drawn(towns, rng) for _ in range(TRIALS)]:
        batch, me = _moments(chosen, inputs, rng)
        context = network.context(*(torch.from_numpy(view).float().to(run.device) for view in batch[:3]))
        plans = flow.sample(partial(network, context=context), flow.noise(rng, batch.plan.shape, run.device), STEPS)
        guess, truth = (
            roaming.from_plan(plan, np.nan_to_num(me[:, SPEED])) for plan in (plans.cpu().numpy(), batch.plan)
        )
        columns = ((me[:, None, :2] + turned(guess, me[:, None, YAW])) / VOXEL).astype(int)
        edges = [
            town.road[(*np.moveaxis(own.clip(0, np.array(town.road.shape[:2]) - 1), 2, 0), roaming_inputs.EDGE)]
            for town, own in zip(chosen, np.split(columns, len(chosen)), strict=True)
        ]
        bearings = (np.arctan2(path[:, 1, 1], path[:, 1, 0]) for path in (guess, truth))
        scored = (me[:, SPEED] > 2 * MOVING) & (me[:, WALKS] == 0)
        scores["error over 4 s, m"].append(np.linalg.norm(guess - truth, axis=2).mean(1)[scored])
        scores["set off over 20° askew %"].append(100 * (np.abs(wrap(np.subtract(*bearings))) > ASKEW)[scored])
        scores["leave the road %"].append(100 * (np.concatenate(edges).min(1) < 0)[scored])
    return {name: float(np.concatenate(values).mean()) for name, values in scores.items()}
