"""A ParameterValueDistribution: the cases of a scenario, each made on demand, so that any number takes no memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lw_core.formats.openscenario.documents import document, named_file
from lw_core.formats.openscenario.nodes import Context, Node
from lw_core.formats.reading import reading
from lw_core.scene.storyboard.expressions import Value

Case = dict[str, Value]
MOST_DRAWS = 10_000
"""Of one value, before its range is found to be out of its distribution's reach."""


@dataclass(frozen=True)
class Variations:
    scenario: Path
    count: int
    """Those that the scenario's constraints rule out are counted too."""
    case: Callable[[int], Case]
    """By its number, from 0. The last parameter of a deterministic distribution changes fastest."""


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

    def case(number: int) -> Case:
        values: Case = {}
        for count, value in reversed(axes):
            number, index = divmod(number, count)
            values = value(index) | values
        return values

    return Variations(scenario, math.prod(count for count, _ in axes), case)


def _axis(node: Node) -> tuple[int, Callable[[int], Case]]:
    inner = node.only()
    if inner.tag == "ValueSetDistribution":
        sets: list[Case] = [{each.raw("parameterRef"): each.raw("value") for each in values} for values in inner]
        return len(sets), sets.__getitem__
    name = node.raw("parameterName")
    if inner.tag == "DistributionSet":
        elements = [each.raw("value") for each in inner]
        return len(elements), lambda index: {name: elements[index]}
    if inner.tag != "DistributionRange":
        inner.refuse()
    (low, high), step = _range(inner), inner.number("stepWidth")
    if not (step > 0 and math.isfinite(high - low)):
        inner.wrong("needs a range, and a stepWidth above 0")
    return int((high - low) / step + 1e-9) + 1, lambda index: {name: round(low + index * step, 12)}


def _stochastic(scenario: Path, node: Node) -> Variations:
    seed = abs(round(node.number("randomSeed", 0.0)))

    def case(number: int) -> Case:
        rng = np.random.default_rng([seed, number])
        with reading(node.document.path):
            return {each.raw("parameterName"): _drawn(each.only(), rng) for each in node}

    return Variations(scenario, node.whole("numberOfTestRuns"), case)


def _drawn(node: Node, rng: np.random.Generator) -> Value:
    if node.tag in ("ProbabilityDistributionSet", "Histogram"):
        options = list(node)
        weights = np.array([each.number("weight") for each in options])
        chosen = options[rng.choice(len(options), p=weights / weights.sum())]
        return rng.uniform(*_range(chosen)) if node.tag == "Histogram" else chosen.raw("value")
    low, high = _range(node)
    for _ in range(MOST_DRAWS):
        if low <= (value := _unbounded(node, rng)) <= high:
            return value
    node.wrong("hardly ever falls within its range")


def _unbounded(node: Node, rng: np.random.Generator) -> float:
    match node.tag:
        case "UniformDistribution":
            return rng.uniform(*_range(node))
        case "PoissonDistribution":
            return float(rng.poisson(node.number("expectedValue")))
        case "NormalDistribution":
            return rng.normal(node.number("expectedValue"), math.sqrt(node.number("variance")))
        case "LogNormalDistribution":
            mean = node.number("expectedValue")
            spread = math.log1p(node.number("variance") / mean**2)
            return rng.lognormal(math.log(mean) - spread / 2, math.sqrt(spread))
    node.refuse()


def _range(node: Node) -> tuple[float, float]:
    if not (limits := node.find("Range")):
        return -math.inf, math.inf
    low, high = limits.number("lowerLimit"), limits.number("upperLimit")
    return (low, high) if low <= high else limits.wrong("has its limits the wrong way round")
