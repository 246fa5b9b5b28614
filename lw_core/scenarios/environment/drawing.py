"""The case that each episode plays, drawn from a sweep's plan and made as a sweep makes it."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats import lws
from lw_core.scenarios.parameters import TEMPLATES, parameters
from lw_core.scenarios.sweeps.axes import DRIVER
from lw_core.scenarios.sweeps.cases import Setup, make_base, unpacked
from lw_core.scenarios.sweeps.plan import Generated, Plan, ScenarioFile, Suite, Unreadable, plan_sweep
from lw_core.scenarios.sweeps.plan_files import read_plan
from lw_core.scenarios.sweeps.tables import check_keys, of_type, whole
from lw_core.scenarios.verdicts import Limits
from lw_core.scene.scene import Conditions, Scene
from lw_core.scene.storyboard.expressions import Value

if TYPE_CHECKING:
    from lw_core.models.weights import Models

MOST_DRAWS = 200
"""A case that does not fit, or that its scenario rules out, is drawn again, but at most this often."""
_AT_JUNCTIONS = ("turn-across-path", "turn-into-pedestrian", "crossing-car", "crossing-cyclist", "red-light-runner")
_ROADS = {"cut-in": "motorway", "cut-out": "motorway", "merge": "on-ramp"} | dict.fromkeys(_AT_JUNCTIONS, "crossroads")
"""For a template that is given no scene. The others get a street."""


class Drawn(NamedTuple):
    scene: Scene
    name: str
    seed: int
    parameters: Mapping[str, Value]


class Drawer:
    def __init__(
        self,
        scene: Scene | Plan | str | Path | None = None,
        template: str = "",
        parameters: Mapping[str, object] | None = None,
        limits: Limits | None = None,
        weights: str | Path | None = None,
    ) -> None:
        self._plan = plan = _plan(scene, template, parameters or {})
        self.limits, self._weights = limits or plan.limits, Path(weights) if weights else None
        for suite in plan.suites:
            if isinstance(suite.source, Unreadable):
                raise LatentWorldError(suite.source.reason)
        self._setups: dict[int, Setup] = {}

    @property
    def models(self) -> "Models":
        from lw_core.generation.loading import load_models

        return load_models(self._weights)

    def drawn(self, rng: np.random.Generator, options: Mapping[str, Any]) -> Drawn:
        """`options` may fix `parameters`, and the traffic's `seed`."""
        check_keys(options, "options.", (), ("parameters", "seed"))
        given, plan = of_type(options.get("parameters", {}), dict, "options.parameters"), self._plan
        seed = int(rng.integers(2**32) if plan.seeds == (0,) else rng.choice(plan.seeds))
        seed = whole(np.asarray(options["seed"]).tolist(), "options.seed") if "seed" in options else seed
        draws = 0
        while True:
            index = int(rng.integers(len(plan.suites)))
            suite, setup = plan.suites[index], self._setup(index)
            values = _values(suite, rng) | given
            try:
                return Drawn(setup.opening(values, seed), suite.name, seed, values)
            except LatentWorldError:
                draws += 1
                if draws == MOST_DRAWS or (len(plan.suites) == 1 and given.keys() == values.keys()):
                    raise

    def _setup(self, index: int) -> Setup:
        if index not in self._setups:
            suite, seed = self._plan.suites[index], self._plan.seeds[0]
            source = suite.source.path if isinstance(suite.source, ScenarioFile) else _base(suite, seed, self._weights)
            self._setups[index] = Setup(source, suite.template, suite.settings, "replay", self.limits, self._weights)
        return self._setups[index]


def _plan(scene: Scene | Plan | str | Path | None, template: str, varied: Mapping[str, object]) -> Plan:
    if isinstance(scene, str) and scene in TEMPLATES and not template and not Path(scene).exists():
        return _plan(None, scene, varied)
    if scene is None:
        if not template:
            raise LatentWorldError(
                "give the environment a scene, a scenario or a sweep's file as `scene`, or a `template`"
            )
        parameters(template)
        road = Conditions(_ROADS.get(template, "street"), 0.0, 0.0, signals=template == "red-light-runner" or None)
        return plan_sweep(Generated(0, road), varied, template=template)
    if isinstance(scene, Scene):
        return plan_sweep(scene, varied, template=template)
    if isinstance(scene, Plan) or Path(scene).suffix.lower() == ".toml":
        if template or varied:
            raise LatentWorldError("a sweep names its own template and parameters")
        return scene if isinstance(scene, Plan) else read_plan(scene)
    if not (template or varied):
        return read_plan(scene)
    is_scenario = Path(scene).suffix.lower() == ".xosc" and not template
    return plan_sweep(ScenarioFile(Path(scene)) if is_scenario else Path(scene), varied, template=template)


def _values(suite: Suite, rng: np.random.Generator) -> dict[str, Value]:
    """A variation file ties parameters together, so one of its own cases is taken."""
    if suite.file:
        values = suite.cases.values(int(rng.integers(suite.cases.size)))
    else:
        values = {axis.name: axis.at(rng.random()) for axis in suite.axes}
    return {name: value for name, value in values.items() if not name.startswith(DRIVER)}


def _base(suite: Suite, seed: int, weights: Path | None) -> Scene:
    if isinstance(suite.source, Generated):
        return _generated(suite.source, suite.name, suite.template, suite.axes, seed, weights)
    source = lws.as_bytes(suite.source) if isinstance(suite.source, Scene) else suite.source
    assert isinstance(source, bytes | Path)
    return unpacked(make_base(source, suite.name, suite.template, suite.settings, suite.axes, seed, weights))


@lru_cache(maxsize=16)
def _generated(road: Generated, name: str, template: str, *rest: Any) -> Scene:
    """Environments that are made side by side share their roads."""
    return unpacked(make_base(road, name, template, {}, *rest))
