"""The forecast network: the speeds at which a recorded vehicle may go on along one route, and how likely that route is.

It is a regression, and no flow. Distances are from the vehicle's front bumper, and what is absent is FAR away.
"""

import numpy as np
import torch
from torch import Tensor, nn

from lw_core.models.layers import residuals, zeroed
from lw_core.models.motion_inputs import AMBER, FAR, GREEN, RED, STOP_SIGN
from lw_core.scene.lattice import RATE

TIMES = np.array([0, 0.5, 1, 2, 3, 4, 5, 6.5, 8])
"""The seconds ahead at which a future gives a speed."""
FUTURES = 6
"""The first is the median. The others lie so that one of the six is near to whatever happens."""
STRETCHES = np.array([-12.0, -3, 3, 9, 16, 25, 36, 50, 70])
"""The metres ahead of the vehicle's middle between which it is told how far its route turns."""
NEIGHBOUR = np.dtype([(name, float) for name in ("gap", "speed", "acceleration")])
SITUATION = np.dtype(
    [
        ("speeds", float, RATE),
        *((name, float) for name in ("length", "cycles", "on_lanes", "limit", "flow")),
        *((name, float) for name in ("stop_gap", "stop_kind", "junction_gap", "in_junction", "crossing")),
        ("turns", float, len(STRETCHES) - 1),
        ("leaders", NEIGHBOUR, 2),
        ("beside", NEIGHBOUR),
    ]
)
"""`speeds` are those of the last second's steps, and `flow` is that of the fastest other vehicle on the same road.
They and `limit` are NaN if unknown. The leaders are the next two ahead, and `beside` is the next in a lane beside.
`crossing` is 1 if traffic is moving across the next junction, which hints at a light that the map lacks."""
INPUTS, WIDTH = 80, 96


def latest_speed(situations: np.ndarray) -> np.ndarray:
    """A rough one, from which the network's speeds depart."""
    return np.nanmean(situations["speeds"][:, -3:], 1).clip(0)


def encoded(situations: np.ndarray) -> np.ndarray:
    """(N, INPUTS)."""
    speed, past = latest_speed(situations), situations["speeds"]
    jitter = np.nan_to_num(np.abs(np.diff(past, 2))).mean(1)
    columns = [speed / 8 - 1, _near(speed, 1.0), _near(speed, 4.0), np.log(jitter + 0.01) / 2 + 1]
    columns += [*_soft(2 * np.nan_to_num(past - speed[:, None])).T, *np.isnan(past[:, :-1:2]).T]
    columns += [situations["length"] > 7, situations["cycles"], situations["on_lanes"]]
    for usual in (situations["limit"], situations["flow"]):
        columns += [np.isfinite(usual), np.nan_to_num(_soft(usual - speed))]
    for kind in (GREEN, AMBER, RED, STOP_SIGN):
        columns += _place(speed, np.where(situations["stop_kind"] == kind, situations["stop_gap"], FAR))
    columns += [*_place(speed, situations["junction_gap"]), situations["in_junction"], situations["crossing"]]
    bends = np.abs(situations["turns"]) / np.diff(STRETCHES)
    columns += [*np.tanh(12 * bends).T, *np.tanh(bends * speed[:, None] ** 2 / 4).T]
    for other in (*situations["leaders"].T, situations["beside"]):
        gap, there = other["gap"], other["gap"] < FAR
        motion = _soft(other["speed"] - speed), _near(np.abs(other["speed"]), 1.5), other["acceleration"].clip(-3, 3)
        columns += [*_place(speed, gap), _near(gap / (speed + 2), 1.5), *(there * each for each in motion)]
    return np.stack(columns, 1).astype(np.float32)


def _place(speed: np.ndarray, gap: np.ndarray) -> list[np.ndarray]:
    """How near it is, and the braking that would stop there."""
    braking = np.tanh(speed**2 / (6 * np.maximum(gap + 1, 0.5)))
    return [(gap < FAR) * each for each in (_near(gap, 5.0), _near(gap, 35.0), 2 * braking)]


def _near(gap: np.ndarray, scale: float) -> np.ndarray:
    return 2 * np.exp(-np.maximum(gap, -0.4 * scale) / scale)


def _soft(value: np.ndarray) -> np.ndarray:
    return np.sign(value) * np.log1p(np.abs(value))


class ForecastNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.situation_in, self.blocks = nn.Linear(INPUTS, WIDTH), residuals(3, WIDTH, 128)
        self.speeds_out, self.odds_out = zeroed(nn.Linear(WIDTH, FUTURES * len(TIMES))), zeroed(nn.Linear(WIDTH, 1))

    def forward(self, inputs: Tensor, speed: Tensor) -> tuple[Tensor, Tensor]:
        """Speeds (N, FUTURES, len(TIMES)), which may be below 0, and the log odds (N,) of each route."""
        hidden = self.blocks(self.situation_in(inputs))
        changes = self.speeds_out(hidden).unflatten(1, (FUTURES, -1))
        times = torch.from_numpy(TIMES).float().to(hidden.device)
        # All futures start from one speed, and each has its own side of the median.
        spread = changes[:, 1:] + torch.tensor([-1.6, -0.9, -0.35, 0.4, 1.1], device=hidden.device)[:, None]
        departures = torch.cat([torch.zeros_like(spread[:, :1]), spread * times / 3], 1)
        return speed[:, None, None] + changes[:, :1] * (0.5 + times / 3) + departures, self.odds_out(hidden)[:, 0]
