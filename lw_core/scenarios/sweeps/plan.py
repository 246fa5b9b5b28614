"""A sweep's plan: its suites, their axes, and the cases that those stand for."""

import itertools
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.formats.openscenario.documents import document
from lw_core.formats.openscenario.variations import read_variations
from lw_core.formats.reading import reading
from lw_core.scenarios.drivers import Ego
from lw_core.scenarios.parameters import Parameter, parameters
from lw_core.scenarios.sweeps.axes import DRIVER, MAX_CASES, Axis, Subject, axis_of, cases_of, subject_of
from lw_core.scenarios.sweeps.tables import listed, whole
from lw_core.scenarios.verdicts import Limits
from lw_core.scene.scenario import Setting
from lw_core.scene.scene import Conditions, Scene
from lw_core.scene.storyboard import story
from lw_core.scene.storyboard.distributions import Cases, combined
from lw_core.scene.storyboard.expressions import Value

TIME_LIMIT = Parameter("time_limit", "", 120.0, "s", 1, 86_400)


@dataclass(frozen=True)
class Generated:
    seed: int
    conditions: Conditions


@dataclass(frozen=True)
class ScenarioFile:
    """An OpenSCENARIO file, which is read again for each case, since a parameter can choose a map or a vehicle."""

    path: Path


@dataclass(frozen=True)
class Unreadable:
    """One bad file does not stop a folder's sweep. It is a case that cannot be run."""

    reason: str


Source = Scene | Path | Generated | ScenarioFile | Unreadable


@dataclass(frozen=True)
class Suite:
    """One scene or scenario, and what is varied in it."""

    name: str
    source: Source
    axes: tuple[Axis, ...] = ()
    cases: Cases = field(default_factory=lambda: combined([]))
    template: str = ""
    """Staged anew for each case, with `settings` for the parameters that have no axis."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    file: Path | None = None
    """The variation file that its cases come from."""


class Case(NamedTuple):
    number: int
    suite: int
    seed: int
    values: Mapping[str, Value]


@dataclass(frozen=True)
class Plan:
    name: str
    suites: tuple[Suite, ...]
    ego: Ego
    seeds: tuple[int, ...]
    limits: Limits
    time_limit: float
    """Seconds on the clock for one case."""
    sampling: tuple[int | None, str, int]
    """The number of samples, their method and their seed."""

    @property
    def axes(self) -> dict[str, Axis]:
        """Of all suites, by name."""
        return {axis.name: axis for suite in self.suites for axis in suite.axes}

    @cached_property
    def starts(self) -> list[int]:
        """The number of each suite's first case, and then the number of all cases."""
        return [0, *itertools.accumulate(suite.cases.size * len(self.seeds) for suite in self.suites)]

    def __len__(self) -> int:
        """Those that a scenario's constraints rule out are counted too."""
        return self.starts[-1]

    def case(self, number: int) -> Case:
        suite = bisect_right(self.starts, number) - 1
        index, seed = divmod(number - self.starts[suite], len(self.seeds))
        return Case(number, suite, self.seeds[seed], self.suites[suite].cases.values(index))


def plan_sweep(
    scenes: Source | Sequence[Source],
    variations: Mapping[str, object] | None = None,
    *,
    template: str = "",
    ego: Ego = "careful",
    samples: int | None = None,
    sampling: str = "sobol",
    sampling_seed: int = 0,
    seeds: int | Sequence[int] = 0,
    limits: Limits | None = None,
    time_limit: float = 120.0,
    name: str = "",
    root: Path | None = None,
) -> Plan:
    """A checked plan. `variations` are as for `vary`. Any but the driver's replace those that a scene stores.

    OpenSCENARIO files are named by their paths from `root`.
    """
    if template:
        parameters(template)
    drawing = samples, sampling, whole(sampling_seed, "sampling_seed")
    suites = tuple(_suite(each, variations or {}, template, drawing, root) for each in listed(scenes, "scenes"))
    plan = Plan(
        name=name or suites[0].name,
        suites=suites,
        ego=ego,
        seeds=tuple(whole(seed, "seeds") for seed in listed(seeds, "seeds")),
        limits=limits or Limits(),
        time_limit=float(TIME_LIMIT.parsed(time_limit)),
        sampling=drawing,
    )
    if (count := plan.starts[-1]) > MAX_CASES:
        many = f"{count:,}" if count < 10**15 else "over 10^15"
        raise LatentWorldError(f"scenes, parameters and seeds make {many} cases, and the limit is {MAX_CASES:,}")
    if not count:
        raise LatentWorldError("there is no case to run")
    return plan


def _suite(
    source: Source, given: Mapping[str, object], template: str, drawing: tuple[int | None, str, int], root: Path | None
) -> Suite:
    if isinstance(source, ScenarioFile):
        return _scenario_suite(source.path, given, drawing, root)
    if isinstance(source, Unreadable):
        raise LatentWorldError(source.reason)
    if isinstance(source, Generated) and not template:
        raise LatentWorldError("a generated road needs a template to stage on it")
    name = f"{source.conditions.road or 'scene'}-{source.seed}" if isinstance(source, Generated) else source.name
    own = {each.name for each in parameters(template)} if template else set()
    if isinstance(source, Path) and not (template and all(key in own or key.startswith(DRIVER) for key in given)):
        source = formats.load(source)
    subject = subject_of(source, template) if isinstance(source, Scene) else Subject(template=template)
    replaced = template or any(not key.startswith(DRIVER) for key in given)
    stored = source.variations if isinstance(source, Scene) and not replaced else {}
    axes = tuple({(axis := axis_of(*each, subject)).name: axis for each in {**stored, **given}.items()}.values())
    suite = Suite(name, source, axes, cases_of(axes, *drawing), template)
    if template or not isinstance(source, Scene):
        return suite
    if source.steps < 3 and source.ego.controller != "script":
        raise LatentWorldError(f"the ego has no motion in {name}; generate motion, or name a template")
    if source.scenario and subject.template:
        own = {each.name for each in parameters(subject.template)}
        if any(axis.name in own for axis in axes):
            return replace(suite, template=subject.template, settings=source.scenario.settings)
    return suite


def _scenario_suite(
    path: Path, given: Mapping[str, object], drawing: tuple[int | None, str, int], root: Path | None
) -> Suite:
    """A variation file's own cases, each with all those of the given axes."""
    name = path.relative_to(root).with_suffix("").as_posix() if root and path.is_relative_to(root) else path.stem
    try:
        variations = read_variations(path)
        scenario = variations.scenario if variations else path
        subject = Subject(declared=_declared(scenario))
        own = [axis_of(*each, subject) for each in variations.distributions.items()] if variations else []
    except LatentWorldError as error:
        if root is None:
            raise
        return Suite(name, Unreadable(str(error)), file=path)
    added = [axis_of(*each, subject) for each in given.items()]
    if twice := [axis.name for axis in own if axis.name in given]:
        raise LatentWorldError(f"{path.name} varies {twice[0]} already; to vary it here, name {scenario.name} instead")
    cases = cases_of(added, *drawing)
    if variations:
        cases = combined([Cases(variations.count, variations.case), cases])
    return Suite(name, ScenarioFile(scenario.resolve()), (*own, *added), cases, file=path)


def _declared(path: Path) -> list[story.Parameter]:
    """Only their names and types, which need no map."""
    with reading(path):
        root = document(path).root
    if root.find("Catalog") is not None:
        raise LatentWorldError(f"{path} is a catalog; name a scenario that uses it")
    declarations = root.findall("ParameterDeclarations/ParameterDeclaration")
    kinds: dict[str, story.ParameterType] = {"double": "double", "boolean": "boolean"}
    kinds |= dict.fromkeys(("int", "integer", "unsignedInt", "unsignedShort"), "int")
    return [
        story.Parameter(each.get("name", "").lstrip("$"), 0.0, kinds.get(each.get("parameterType", ""), "string"))
        for each in declarations
    ]
