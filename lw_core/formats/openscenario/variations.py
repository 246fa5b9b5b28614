"""A ParameterValueDistribution: the cases of a scenario, each made on demand, so that any number takes no memory."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lw_core.formats.openscenario.documents import document, named_file
from lw_core.formats.openscenario.nodes import Context, Node
from lw_core.formats.reading import reading
from lw_core.scene.storyboard.distributions import (
    Cases,
    Distribution,
    DistributionError,
    Histogram,
    Normal,
    Poisson,
    Range,
    Values,
    combined,
    levels,
)
from lw_core.scene.storyboard.expressions import Value

Case = Mapping[str, Value]


@dataclass(frozen=True)
class Variations:
    scenario: Path
    count: int
    """Those that the scenario's constraints rule out are counted too."""
    case: Callable[[int], Case]
    """By its number, from 0. The last parameter of a deterministic distribution changes fastest."""
    distributions: Mapping[str, Distribution]
    """Each parameter on its own. Those of a value set take their values only together."""
    value_sets: tuple[Cases, ...] = ()


def read_variations(path: Path) -> Variations | None:
    """None for any other OpenSCENARIO file."""
    with reading(path):
        file = document(path)
        if not (node := Node(file.root, {}, file, Context()).find("ParameterValueDistribution")):
            return None
        scenario = named_file(node.child("ScenarioFile").raw("filepath"), path, "scenario")
        if stochastic := node.find("Stochastic"):
            return _stochastic(scenario, stochastic)
        axes = [_axis(each) for each in node.child("Deterministic")]
    cases = combined([cases for cases, _ in axes])
    distributions = {name: each for _, named in axes for name, each in named.items()}
    return Variations(scenario, *cases, distributions, tuple(own for own, named in axes if len(named) > 1))


def _axis(node: Node) -> tuple[Cases, dict[str, Distribution]]:
    inner = node.only()
    if inner.tag == "ValueSetDistribution":
        sets = [{_name(each, "parameterRef"): each.raw("value") for each in values} for values in inner]
        names = dict.fromkeys(name for each in sets for name in each)
        columns = {name: dict.fromkeys(each[name] for each in sets if name in each) for name in names}
        return Cases(len(sets), sets.__getitem__), {name: Values(tuple(column)) for name, column in columns.items()}
    name, distribution = _name(node, "parameterName"), _distribution(inner)
    return levels(name, distribution) or inner.refuse(), {name: distribution}


def _stochastic(scenario: Path, node: Node) -> Variations:
    seed = abs(round(node.number("randomSeed", 0.0)))
    named = {_name(each, "parameterName"): _distribution(each.only()) for each in node}

    def case(number: int) -> Case:
        shares = np.random.default_rng([seed, number]).random(len(named)).tolist()
        return {name: each.at(share) for (name, each), share in zip(named.items(), shares, strict=True)}

    return Variations(scenario, max(node.whole("numberOfTestRuns"), 0), case, named)


def _distribution(node: Node) -> Distribution:
    try:
        match node.tag:
            case "DistributionSet":
                return Values(tuple(each.raw("value") for each in node))
            case "DistributionRange":
                return Range.stepped(*_range(node), node.number("stepWidth"))
            case "ProbabilityDistributionSet":
                return Values(tuple(each.raw("value") for each in node), tuple(each.number("weight") for each in node))
            case "Histogram":
                bins = tuple(Range(*_range(each)) for each in node)
                return Histogram(bins, tuple(each.number("weight") for each in node))
            case "UniformDistribution":
                return Range(*_range(node))
            case "PoissonDistribution":
                return Poisson(node.number("expectedValue"), *_limits(node))
            case "NormalDistribution" | "LogNormalDistribution":
                mean, variance = node.number("expectedValue"), node.number("variance")
                if not variance:
                    return Values((mean,))
                return Normal(mean, math.sqrt(max(variance, 0)), *_limits(node), log=node.tag.startswith("Log"))
    except DistributionError as error:
        node.wrong(error.fault)
    node.refuse()


def _name(node: Node, attribute: str) -> str:
    return node.raw(attribute).strip().lstrip("$")


def _limits(node: Node) -> tuple[float | None, float | None]:
    return _range(node) if node.find("Range") else (None, None)


def _range(node: Node) -> tuple[float, float]:
    limits = node.child("Range")
    low, high = limits.number("lowerLimit"), limits.number("upperLimit")
    return (low, high) if low <= high else limits.wrong("has its limits the wrong way round")
