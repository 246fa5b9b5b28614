"""The speed at which an actor that has none joins the traffic."""

import numpy as np

from lw_core.generation.motion.fleet import Fleet
from lw_core.models import motion_inputs as inputs

BRAKING, HEADWAY = 1.8, 1.1
"""It could stop for whatever is ahead at this many m/s², and is at least this many seconds behind its leader."""


def start_moving(fleet: Fleet, fresh: np.ndarray, signals: np.ndarray) -> None:
    """Give the routed agents that are `fresh` (worlds, actors) the speeds that suit their places."""
    agents = fleet.agents
    agents["speed"][fresh] = np.minimum(agents["top_speed"][fresh], 30.0)
    for attempt in range(3):
        views = fleet.views_at(np.argwhere(fresh), signals, due=np.any(fresh, axis=1))
        fitting = _fitting(views)
        agents["speed"][fresh] = fitting if attempt < 1 else np.minimum(fitting, views["speed"])
        # Each depends on the speeds of the others, so one that joins alone needs no second look.
        if not (fresh := fresh & (fresh.sum(1, keepdims=True) > 1)).any():
            break


def _fitting(views: np.ndarray) -> np.ndarray:
    def slowing(gap: np.ndarray, end_speed: np.ndarray | float) -> np.ndarray:
        return np.sqrt(np.square(end_speed) + 2 * BRAKING * np.maximum(gap, 0))

    leaders, conflicts = views["leaders"], views["conflicts"]
    gives_way = (conflicts["priority"] < 0.5) | (conflicts["other_entry"] < 2)
    meeting = np.where(gives_way, conflicts["entry"], inputs.FAR).min(1)
    stop = np.where(views["stop_kind"] > inputs.GREEN, views["stop_gap"], inputs.FAR)
    stop = np.minimum.reduce([stop, views["end_gap"] - 9, meeting - 4])
    gap = leaders["gap"] - np.where(views["walks"], 0.3, 2.0 + 4 * leaders["fixed"].T).T
    behind = np.minimum(slowing(np.where(leaders["speed"] < -1, gap / 3, gap), leaders["speed"].clip(0)), gap / HEADWAY)
    speeds = [
        views["desired_speed"],
        slowing(views["limit_gap"], views["limit_speed"]) + (views["limit_gap"] >= inputs.FAR) * inputs.FAR,
        slowing(views["bend_gap"], views["bend_speed"]) + (views["bend_gap"] >= inputs.FAR) * inputs.FAR,
        np.where(stop < inputs.FAR - 10, slowing(stop - 1, 0.0), inputs.FAR),
        np.where(leaders["gap"] < inputs.FAR, behind, inputs.FAR).min(1),
    ]
    return np.maximum(np.minimum.reduce(speeds), 0)
