"""Forecasts of recorded tracks from one second of history, beside two extrapolations."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from lw_core.evaluation.driving import MOVING
from lw_core.evaluation.tables import Table, Tables
from lw_core.generation import animate
from lw_core.generation.motion.history import kinematics
from lw_core.models.weights import Models
from lw_core.roads.stop_lines import from_time
from lw_core.scene.actor import EGO, Intent
from lw_core.scene.classes import VEHICLES, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import Signal
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, turned

HISTORY, HORIZONS, FUTURES = RATE, (2, 5), 6
AHEAD = max(HORIZONS) * RATE
STRIDE = 15
"""Steps between two forecasts of one recording."""
_ROWS = ("default forecast", "best of six", "G_M alone", "constant velocity", "fading acceleration and turn")


def excerpt(scene: Scene, start: int, stop: int) -> Scene:
    """Those steps of a recording, with no trace of what comes after or of who is parked."""
    actors = {}
    for actor in scene.actors.values():
        poses = actor.track.during(start, stop)
        if len(seen := np.flatnonzero(np.isfinite(poses[:, 0]))):
            track = Track(poses[seen[0] : seen[-1] + 1], int(seen[0]))
            actors[actor.id] = replace(actor, track=track, intent=Intent())
    roads = from_time(scene.roads, start / RATE)
    signals = {name: _until(signal, (stop - 1 - start) / RATE) for name, signal in roads.signals.items()}
    return replace(
        scene,
        roads=replace(roads, signals=signals),
        actors=actors,
        steps=stop - start,
        seeds={},
        stale_from=None,
        scenario=None,
    )


def _until(signal: Signal, time: float) -> Signal:
    """A recorded light, with no word of its later states."""
    return replace(signal, states=tuple(change for change in signal.states if change[0] <= time), cycle=None)


def cases(scenes: Iterable[Scene], ahead: int) -> Iterator[tuple[Scene, Scene]]:
    """A second of history, and the same with the `ahead` steps that follow, wherever the ego is there throughout."""
    for scene in scenes:
        for start in range(0, scene.steps - HISTORY - ahead, STRIDE):
            stop = start + HISTORY + 1
            if np.isfinite(scene.actors[EGO].track.during(start, stop + ahead)).all():
                yield excerpt(scene, start, stop), excerpt(scene, start, stop + ahead)


def forecast(history: Scene, steps: int, seed: int, models: Models, repair: bool = True) -> Scene:
    return animate(history, steps / RATE, seed=seed, keep=HISTORY, outpaint=False, repair=repair, models=models)


def forecasts(scenes: Iterable[Scene], models: Models) -> Tables:
    """ADE and FDE in metres, of the actors that are recorded from the last step of history to the horizon."""
    errors: dict[str, list[np.ndarray]] = {"moving vehicles": [], "all vehicles": [], "pedestrians": []}
    for history, truth in cases(scenes, AHEAD):
        guesses = [forecast(history, AHEAD, seed, models) for seed in range(FUTURES)]
        guesses.append(forecast(history, AHEAD, 0, models, repair=False))
        for actor in truth.actors.values():
            poses = actor.track.during(0, truth.steps)[:, [0, 1, 3]]
            if np.isnan(poses[HISTORY - 1 :]).any():
                continue
            walks = actor.label == Label.PEDESTRIAN
            paths = [guess.actors[actor.id].track.during(HISTORY + 1, truth.steps)[:, :2] for guess in guesses]
            error = np.linalg.norm(
                [*paths, *_extrapolated(poses[: HISTORY + 1], walks)] - poses[HISTORY + 1 :, :2], axis=2
            )
            moves = np.linalg.norm(poses[HISTORY, :2] - poses[HISTORY - 1, :2]) * RATE > MOVING
            vehicle = actor.label in VEHICLES
            for group, member in zip(errors, (vehicle and moves, vehicle, walks), strict=True):
                errors[group] += [error] if member else []
    return {group: _table(np.array(rows)) for group, rows in errors.items() if rows}


def _extrapolated(past: np.ndarray, walks: bool) -> list[np.ndarray]:
    """The last step repeated; and the fitted acceleration and turn rate, fading over 3 and 1.5 s."""
    seconds, known = np.arange(1, AHEAD + 1) / RATE, kinematics(past, walks)
    assert known
    course, speed, acceleration, turn_rate = np.nan_to_num(known)
    speeds = np.maximum(speed + 3 * acceleration * (1 - np.exp((0.5 / RATE - seconds) / 3)), 0)
    moves = turned([1.0, 0.0], course + 1.5 * turn_rate * (1 - np.exp(-seconds / 1.5))) * speeds[:, None] / RATE
    return [past[-1, :2] + np.outer(seconds * RATE, past[-1, :2] - past[-2, :2]), past[-1, :2] + moves.cumsum(0)]


def _table(errors: np.ndarray) -> Table:
    """From errors (actors, paths, steps): six seeds, G_M alone, and the two extrapolations."""
    scores = {f"ADE {s} s": errors[..., : s * RATE].mean(2) for s in HORIZONS}
    scores |= {f"FDE {s} s": errors[..., s * RATE - 1] for s in HORIZONS}
    table: Table = {row: {"cases": len(errors)} for row in _ROWS}
    for column, score in scores.items():
        for row, values in zip(_ROWS, [score[:, 0], score[:, :FUTURES].min(1), *score[:, FUTURES:].T], strict=True):
            table[row][column] = float(values.mean())
    for column in (f"ADE {s} s" for s in HORIZONS):
        strongest = min(table[baseline][column] for baseline in _ROWS[3:])
        for figures in table.values():
            figures[f"{column} ÷ the better baseline"] = figures[column] / max(strongest, 1e-9)
            figures[f"{column} ÷ constant velocity"] = figures[column] / max(table[_ROWS[3]][column], 1e-9)
    return table
