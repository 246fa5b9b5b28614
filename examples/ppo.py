"""Train Stable-Baselines3's PPO on cut-ins, and test it on others beside the careful driver.

pip install '.[gym]' stable-baselines3
python examples/ppo.py                                   # writes ppo.safetensors into the working folder
lw sweep examples/ppo.toml --ego examples/ppo.py:Driver  # the policy as any other driver
"""

import tomllib
from functools import cache
from pathlib import Path

import gymnasium
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.policies import ActorCriticPolicy

import lw_core as lw
from lw_core.scenarios.environment import spaces
from lw_core.scenarios.environment.policies import Interface

NAME = "lw_core:LatentWorld-v0"
UNSEEN, WEIGHTS = Path(__file__).with_suffix(".toml"), Path("ppo.safetensors")
SETTINGS = {"steering": False, "hold": 2}
"""The policy works the pedals five times a second, and the ego keeps its lane."""
DECISIONS, ROADS, CASES, SEED = 200_000, 16, 256, 0
NETWORK = {"log_std_init": -1.5}


def reward(seen: lw.Observation, progress: float, verdict: lw.Verdict | None) -> float:
    """An inconclusive run is no better than a failure, so that holding back from the start does not pay."""
    return progress + (0.0 if verdict is None else 1.0 if verdict.result == "pass" else -1.0)


def train() -> None:
    ranges, seeds = tomllib.loads(UNSEEN.read_text())["parameters"], iter(range(ROADS))

    def environment() -> gymnasium.Env:
        # A policy that has seen one road learns that road: the side that the cut-in comes from, and its speed limit.
        road = lw.generate(next(seeds), lw.Conditions("motorway", 0, 0))
        return gymnasium.make(NAME, scene=road, template="cut-in", parameters=ranges, reward=reward, **SETTINGS)

    model = PPO(
        "MlpPolicy",
        make_vec_env(environment, ROADS, SEED),
        learning_rate=lambda left: 1e-3 * left,
        n_steps=128,
        batch_size=256,
        policy_kwargs=NETWORK,
        seed=SEED,
        device="cpu",
        verbose=1,
    )
    model.learn(DECISIONS, log_interval=10)
    # PPO's own files are pickles, which can run code when they are opened.
    save_file(model.policy.state_dict(), WEIGHTS)


@cache
def trained() -> ActorCriticPolicy:
    interface = Interface(**SETTINGS)
    policy = ActorCriticPolicy(spaces.observation_space(interface), spaces.action_space(interface), lambda _: 0.0)
    policy.load_state_dict(load_file(WEIGHTS))
    return policy


class Driver(lw.PolicyDriver):
    def __init__(self) -> None:
        policy = trained()
        super().__init__(lambda observation: policy.predict(observation, deterministic=True)[0], **SETTINGS)


def metres(scene: lw.Scene, steps: int) -> float:
    return np.linalg.norm(np.diff(scene.ego.track.poses[:steps, :2], axis=0), axis=1).sum()


def compare() -> None:
    """A policy could pass by stopping, so its distance is held against the careful driver's in the same time."""
    env = gymnasium.make(NAME, scene=UNSEEN, **SETTINGS)
    passable, shares = 0, []
    for seed in range(CASES):
        observation, info = env.reset(seed=seed)
        while "result" not in info:
            observation, _, _, _, info = env.step(trained().predict(observation, deterministic=True)[0])
        own = env.unwrapped.scene()
        careful = lw.drive(own, "careful")
        if lw.judge(careful).result == "pass":
            passable += 1
            if info["result"] == "pass":
                steps = min(own.steps, careful.steps)
                shares.append(metres(own, steps) / metres(careful, steps))
    print(f"Of {CASES} unseen cases the careful driver passes {passable}, and the policy {len(shares)} of those.")
    print(f"It covers {np.mean(shares):.0%} of the careful driver's distance, and at least {min(shares):.0%}.")


if __name__ == "__main__":
    torch.set_num_threads(1)
    train()
    compare()
