"""The Gymnasium environment under a policy that keeps to the plan's speed. Resets and verdicts are in every time."""

from typing import Any

import numpy as np

from lw_core.benchmarks.inputs import HIGHWAY_SECONDS, TEMPLATE, Inputs
from lw_core.benchmarks.rows import Row, Sheet, figure
from lw_core.benchmarks.runs import Run, timed
from lw_core.errors import extra
from lw_core.scenarios.environment.features import EGO
from lw_core.scene.lattice import RATE

SIMULATED, TARGET, WORLDS = 100.0, 285.0, 16
"""Times are for this many simulated seconds, and the target is so many of those in one."""
NAME = "lw_core:LatentWorld-v0"


def gymnasium(sheet: Sheet, inputs: Inputs) -> None:
    with extra("gym"):
        from gymnasium import make, make_vec

    def add(task: str, described: str, worlds: int, **settings: Any) -> Row:
        def measure() -> list[Run]:
            env = make_vec(NAME, worlds, **settings) if worlds else make(NAME, **settings)
            _played(env, 1.0, settings.get("hold", 1))
            return [_timed(env, settings.get("hold", 1)) for _ in range(sheet.fewer(3))]

        row = sheet.add(task, described, measure)
        if row.cpu_seconds:
            row.note = f"{figure(SIMULATED / row.cpu_seconds)} simulated seconds a second of one core"
        return row

    traffic: dict[str, Any] = {"scene": inputs.highway(), "steering": False}
    cut_ins: dict[str, Any] = {"template": TEMPLATE, "parameters": {"gap": {"from": 10, "to": 80}}, "steering": False}
    forms = ("Single", 0), (f"{WORLDS} worlds", WORLDS)
    for task, worlds in forms:
        add(task, "20 vehicles of G_M", worlds, **traffic).within(SIMULATED / TARGET)
        add(f"{task}, an action a second", "20 vehicles of G_M", worlds, hold=RATE, **traffic).within(
            SIMULATED / TARGET
        )
        add(task, f"a new {TEMPLATE} at each reset", worlds, **cut_ins)
    add("Single, observing occupancy", "20 vehicles of G_M", 0, observation="occupancy", **traffic)


def _timed(env: Any, hold: int) -> Run:
    simulated = []
    run = timed(lambda: simulated.append(_played(env, HIGHWAY_SECONDS, hold)))
    scale = SIMULATED / simulated[0]
    return run._replace(seconds=run.seconds * scale, cpu_seconds=run.cpu_seconds * scale)


def _played(env: Any, seconds: float, hold: int) -> float:
    """Run from a reset for so long, and until each world has ended an episode. Gives the seconds simulated."""
    if hasattr(env, "num_envs"):
        return _played_together(env, seconds, hold)
    finished = 0.0
    while finished < seconds:
        observation, info = env.reset(seed=None if finished else 0)
        while "seconds" not in info:
            observation, _, _, _, info = env.step(_pedals(observation))
        finished += info["seconds"]
    return finished


def _played_together(env: Any, seconds: float, hold: int) -> float:
    observation, steps = env.reset(seed=0)[0], 0
    finished, running, over = np.zeros((3, env.num_envs))
    while steps * hold < seconds * RATE or not finished.all():
        observation, _, terminated, truncated, info = env.step(_pedals(observation))
        # A vector environment spends a step on each reset.
        steps, running, over = steps + 1, running + (1 - over) * hold / RATE, terminated | truncated
        finished, running = finished + info.get("seconds", 0.0), running * (1 - over)
    return float(finished.sum() + running.sum())


def _pedals(observation: Any) -> np.ndarray:
    return (observation["ego"] if isinstance(observation, dict) else observation)[..., EGO + 1 : EGO + 2]
