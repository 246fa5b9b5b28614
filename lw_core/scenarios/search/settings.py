"""What a search is asked for, from its arguments and from the `[search]` table of its file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lw_core.errors import LatentWorldError
from lw_core.scenarios.aims import adversary_in
from lw_core.scenarios.drivers import Ego
from lw_core.scenarios.search.space import Space, space_of
from lw_core.scenarios.sweeps.axes import MAX_CASES
from lw_core.scenarios.sweeps.plan import Plan, Unreadable
from lw_core.scenarios.sweeps.plan_files import is_toml, read_plan, read_table
from lw_core.scenarios.sweeps.tables import check_keys, listed, whole
from lw_core.scene.scene import Scene

RUNS, STEERED_RUNS, MOST_RUNS = 300, 32, 5_000
"""For each scene: the default budgets, and the limit."""

Steer = bool | str | int | Sequence[str | int]
"""Whether G_M steers a nearby actor at the ego, or the names or ids of those that it may steer."""


@dataclass(frozen=True)
class Settings:
    plan: Plan
    spaces: tuple[Space, ...]
    budgets: tuple[int, ...]
    """Both for each of the plan's suites."""
    steered: bool
    actors: tuple[str, ...]
    """Those that may be steered. Empty for any that comes near."""
    seed: int


def read_settings(
    source: str | Path | Plan, ego: Ego | None, budget: int | None, steer: Steer | None, seed: int | None
) -> Settings:
    """What is given takes the place of what the file says."""
    given = {
        name: value for name, value in {"budget": budget, "steer": steer, "seed": seed}.items() if value is not None
    }
    if isinstance(source, Plan):
        return _settings(replace(source, ego=ego or source.ego), given)
    if not is_toml(path := Path(source)):
        return _settings(read_plan(path, ego), given)
    # One sample stands in for the grid, which may be too fine to be swept.
    plan, table = read_plan(path, ego, samples=1), read_table(path).get("search", {})
    if not isinstance(table, dict):
        raise LatentWorldError(f"{path}: search must be a table, not {table!r}")
    try:
        check_keys(table, "search.", (), ("budget", "steer", "seed"))
        return _settings(plan, table | given)
    except LatentWorldError as error:
        raise LatentWorldError(f"{path}: {error}") from error


def _settings(plan: Plan, given: dict[str, Any]) -> Settings:
    spaces = tuple(space_of(suite, plan.seeds) for suite in plan.suites)
    steer = given.get("steer", not any(axis.count != 1 for axis in plan.axes.values()))
    actors = () if isinstance(steer, bool) else tuple(_name(each) for each in listed(steer, "steer"))
    steered, scenes = steer is not False, len(plan.suites)
    if not steered and not any(space.dimensions for space in spaces):
        raise LatentWorldError("there is nothing to search; give a parameter a range, or let an actor be steered")
    for scene in (suite.source for suite in plan.suites if isinstance(suite.source, Scene)):
        for name in actors:
            adversary_in(scene, name)
    budget = given.get("budget", min(scenes * (STEERED_RUNS if steered else RUNS), MAX_CASES))
    budget = whole(budget, "budget", scenes, min(scenes * MOST_RUNS, MAX_CASES))
    # A scene that has few cases leaves the rest of its share to the others.
    sizes = [
        1 if isinstance(suite.source, Unreadable) else MOST_RUNS if steered else min(space.size, MOST_RUNS)
        for suite, space in zip(plan.suites, spaces, strict=True)
    ]
    budgets = [0] * scenes
    for done, index in enumerate(sorted(range(scenes), key=sizes.__getitem__)):
        budgets[index] = int(min(sizes[index], budget // (scenes - done)))
        budget -= budgets[index]
    return Settings(plan, spaces, tuple(budgets), steered, actors, whole(given.get("seed", 0), "seed"))


def _name(actor: object) -> str:
    if isinstance(actor, bool) or not isinstance(actor, str | int):
        raise LatentWorldError(f"steer takes true, false, or actors' names or ids, not {actor!r}")
    return str(actor)
