"""One case, from its values to its row. All of this runs in a worker, and loads torch only if a case needs it."""

import contextlib
import itertools
import sys
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.formats import lws
from lw_core.formats.openscenario import read_scenario
from lw_core.scenarios.aims import ADVERSARY, AIM
from lw_core.scenarios.criticality import criticality
from lw_core.scenarios.drivers import Ego, with_settings
from lw_core.scenarios.feasibility import infeasibility
from lw_core.scenarios.parameters import METRICS, parameters
from lw_core.scenarios.plans import plan_of
from lw_core.scenarios.sweeps.actor_changes import CHANGES, named_actor, with_changed_actor
from lw_core.scenarios.sweeps.axes import DRIVER, Axis
from lw_core.scenarios.sweeps.plan import Generated
from lw_core.scenarios.trial import Trial, ready, trial
from lw_core.scenarios.verdicts import Limits, judge
from lw_core.scene.actor import EGO
from lw_core.scene.scenario import Setting
from lw_core.scene.scene import Scene
from lw_core.scene.story_edits import set_parameters
from lw_core.scene.storyboard.distributions import extremes
from lw_core.scene.storyboard.expressions import Value
from lw_core.simulation.playing import needs_diffusion

if TYPE_CHECKING:
    from lw_core.models.weights import Models

Row = dict[str, Any]
"""A case's `case`, `suite`, `seed` and `values`, its `result` and `reason`, and those measures that are defined."""
LEFT_OUT = "left_out"
"""The result of a case that its scenario's constraints rule out."""
MEASURES = ("collision", "critical_actor", "collision_time", "impact_speed", *METRICS, "flags", "notes")
DETAILS = ("causes", "at_fault", "striker", "ego_side", "seconds_run")


@dataclass(frozen=True)
class Setup:
    """All that a suite's cases share. It can be sent to a worker that has no folder in common with the sweep."""

    source: Scene | bytes | Path
    """A scene, the bytes of its file, or the path of an OpenSCENARIO file."""
    template: str
    settings: Mapping[str, Setting]
    ego: Ego
    limits: Limits
    weights: Path | None

    @property
    def base(self) -> Scene | None:
        if isinstance(self.source, bytes):
            return unpacked(self.source)
        return self.source if isinstance(self.source, Scene) else None

    def models(self) -> "Models | None":
        """None where no network is needed."""
        base = self.base
        if not (self.template or self.weights or self.ego == "planner" or (base and needs_diffusion(base))):
            return None
        from lw_core.generation.loading import load_models

        return load_models(self.weights)

    def driver(self, values: Mapping[str, Value]) -> Ego:
        settings = {name.removeprefix(DRIVER): value for name, value in values.items() if name.startswith(DRIVER)}
        return with_settings(self.ego, settings)

    def opening(self, values: Mapping[str, Value], seed: int = 0) -> Scene:
        """A case's scene, ready to be driven. It raises `ConstraintError` for values that the scenario rules out."""
        scene, settings = self._varied(values)
        if not self.template:
            return ready(scene)
        from lw_core.scenarios.staging import staged

        return staged(scene, self.template, settings, seed=seed, models=self.models())

    def tried(self, values: Mapping[str, Value], seed: int = 0) -> Trial:
        """A case, driven and judged."""
        ego, models = self.driver(values), self.models()
        if ADVERSARY in values:
            from lw_core.generation.loading import load_models
            from lw_core.scenarios.adversary import steered_trial

            own = {name: value for name, value in values.items() if name not in (ADVERSARY, *AIM)}
            return steered_trial(self.opening(own, seed), values, ego, self.limits, seed, load_models(self.weights))
        if not self.template:
            return trial(self.opening(values, seed), ego, self.limits, seed, models)
        from lw_core.scenarios.staging import apply_template

        scene, settings = self._varied(values)
        scene = apply_template(scene, self.template, settings, ego=ego, seed=seed, outpaint=False, models=models)
        found = criticality(scene)
        return Trial(scene, found, judge(scene, self.limits, found))

    def _varied(self, values: Mapping[str, Value]) -> tuple[Scene, dict[str, object]]:
        """The scene with its parameters and actors changed, and the template's settings."""
        values = {name: value for name, value in values.items() if not name.startswith(DRIVER)}
        if isinstance(self.source, Path):
            return read_scenario(self.source, values), {}
        own = {each.name for each in parameters(self.template)} if self.template else set()
        settings = {**self.settings, **{name: values.pop(name) for name in own & values.keys()}}
        changes: dict[str, dict[str, float]] = defaultdict(dict)
        for name in list(values):
            actor, _, change = name.rpartition(".")
            if actor and change in CHANGES:
                changes[actor][change] = float(CHANGES[change].parsed(values.pop(name)))
        scene = unpacked(self.source) if isinstance(self.source, bytes) else self.source
        scene = set_parameters(scene, values) if values else scene
        for actor, change_of in changes.items():
            # What a driver made of the ego's plan is not what the next one is to follow.
            found = named_actor(scene, actor)
            scene = with_changed_actor(scene, replace(found, track=plan_of(scene, found.id).track), **change_of)
        return scene, dict(sorted(settings.items()))


def load_networks(weights: Path | None) -> None:
    """With the code that stages a template, which takes longer to import."""
    from lw_core.scenarios import staging

    staging.load_models(weights)


def make_base(
    source: bytes | Path | Generated,
    name: str,
    template: str,
    settings: Mapping[str, Setting],
    axes: tuple[Axis, ...],
    seed: int,
    weights: Path | None,
) -> bytes:
    """The scene file that a suite's cases start from. For a template it has the road that the ranges' corners need."""
    if isinstance(source, bytes) and not (template or needs_diffusion(unpacked(source))):
        return source
    from lw_core.generation import generate, load_models
    from lw_core.generation.features.codec import adopted
    from lw_core.scenarios.staging import cleared, prepared

    models = load_models(weights)
    if isinstance(source, Generated):
        scene = generate(source.seed, source.conditions, models=models)
    else:
        scene = formats.load(source) if isinstance(source, Path) else unpacked(source)
    if not template:
        return lws.as_bytes(adopted(scene, models))
    own = {each.name for each in parameters(template)}
    values: dict[str, Any] = {axis.name: extremes(axis.distribution) for axis in axes if axis.name in own}
    for corner in itertools.product(*(sorted({min(ends), max(ends)}, reverse=True) for ends in values.values())):
        # A case that cannot fit says why in its own row.
        with contextlib.suppress(LatentWorldError):
            scene = prepared(scene, template, {**settings, **dict(zip(values, corner, strict=True))}, seed, models)
    return lws.as_bytes(replace(cleared(scene), name=name))


def measured(done: Trial) -> Row:
    scene, found, verdict = done
    hit, scenario = found.collision, scene.scenario
    cast = (
        scenario.cast
        if scenario and scenario.template
        else [i for i, a in scene.actors.items() if a.scripted or a.directed]
    )
    row = {
        "result": verdict.result,
        "reason": verdict.reason,
        "causes": " ".join(verdict.causes),
        "seconds_run": scene.seconds,
        "at_fault": hit and hit.at_fault,
        "striker": hit and hit.striker,
        "ego_side": hit and hit.ego_side,
        "collision": hit is not None,
        "collision_time": hit and hit.time,
        "critical_actor": found.critical and ("target" if found.critical.actor in cast else "traffic"),
        "impact_speed": hit and hit.impact_speed,
        **{name: (extreme := getattr(found, name)) and extreme.value for name in METRICS},
        "flags": " ".join(sorted({flag.kind for flag in found.flags if flag.actor in (EGO, *cast)})),
        "notes": "; ".join(scenario.notes if scenario else ()),
        "infeasible": _infeasibility(done, cast) if verdict.result == "fail" else None,
    }
    return {name: value for name, value in row.items() if value is not None and value != ""}


def _infeasibility(done: Trial, cast: Collection[int]) -> str | None:
    """A log's tracks jitter, so of its changed actors only the places count."""
    scene, found, verdict = done
    recorded = {actor.id for actor in scene.actors.values() if actor.intent.pinned and scene.source.format}
    flags = [flag for flag in found.flags if flag.actor not in recorded or flag.kind in ("off_road", "overlap")]
    return infeasibility(scene, flags, cast, verdict.time)


def not_run(reason: str) -> Row:
    return {"result": "error", "reason": reason, "causes": "error"}


def severity(row: Row) -> tuple[int, float, float, float]:
    """Higher is worse: by the verdict, then the impact speed, then the least TTC and distance."""
    rank = {"pass": 0, "inconclusive": 1, "error": 2, "fail": 3}[row["result"]]
    far = sys.float_info.max
    return rank, row.get("impact_speed", 0.0), -row.get("min_ttc", far), -row.get("min_distance", far)


@lru_cache(maxsize=2)
def unpacked(data: bytes) -> Scene:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "scene.lws")).write_bytes(data)
        return formats.load(path)
