"""Train Stable-Baselines3's PPO on cut-ins, and test it on others beside the careful driver.

pip install '.[gym]' stable-baselines3
python examples/ppo.py                                   # writes ppo.safetensors into the working folder
lw sweep examples/ppo.toml --ego examples/ppo.py:Driver  # what it ends with
"""

import tomllib
from functools import cache
from pathlib import Path

import gymnasium
import torch
from safetensors.torch import load_file, save_file
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.policies import ActorCriticPolicy

import lw_core as lw
from lw_core.scenarios.environment import spaces
from lw_core.scenarios.environment.policies import Interface

UNSEEN, WEIGHTS = Path(__file__).with_suffix(".toml"), Path("ppo.safetensors")
SETTINGS = {"steering": False, "hold": 2}
"""The policy works the pedals five times a second, and the ego keeps its lane."""
DECISIONS, SEED = 200_000, 0
NETWORK = {"log_std_init": -1.5}


def reward(seen: lw.Observation, progress: float, verdict: lw.Verdict | None) -> float:
    """An inconclusive run is no better than a failure, so that holding back from the start does not pay."""
    return progress + (0.0 if verdict is None else 1.0 if verdict.result == "pass" else -1.0)


def train() -> None:
    ranges = tomllib.loads(UNSEEN.read_text())["parameters"]

    def environment() -> gymnasium.Env:
        return gymnasium.make("lw_core:LatentWorld-v0", template="cut-in", parameters=ranges, reward=reward, **SETTINGS)

    model = PPO(
        "MlpPolicy",
        make_vec_env(environment, 16, SEED),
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


if __name__ == "__main__":
    torch.set_num_threads(1)
    train()
