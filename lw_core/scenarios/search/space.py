"""The cases that a search may choose from, as the points of a unit cube."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.openscenario.variations import read_variations
from lw_core.scenarios.sweeps.axes import Axis
from lw_core.scenarios.sweeps.plan import ScenarioFile, Suite
from lw_core.scenarios.sweeps.table import value_text
from lw_core.scene.storyboard.distributions import Normal, Poisson, Range, Values
from lw_core.scene.storyboard.expressions import Value

SEED = "(seed)"
"""The other traffic's seed, among a point's values. No parameter has this name."""
TAIL = 0.001
"""The share of an unbounded distribution that is left off each end."""
_QUANTILES = np.linspace(0, 1, 1025)


@dataclass(frozen=True)
class Dimension:
    """Any value of an axis, or else one of some choices. A choice can set several parameters together."""

    axis: Axis
    choices: tuple[Mapping[str, Value], ...] = ()
    ordered: bool = True
    """Neighbouring choices are alike."""

    def values(self, share: float) -> Mapping[str, Value]:
        if self.choices:
            return self.choices[min(int(share * len(self.choices)), len(self.choices) - 1)]
        return {self.axis.name: self.axis.at(share)}

    def label(self, share: float) -> str:
        values = self.values(share).values()
        return ", ".join(f"{value:.4g}" if isinstance(value, float) else value_text(value) for value in values)

    def share(self, values: Mapping[str, Value]) -> float:
        """The inverse of `values`."""
        if not self.choices and self.axis.name in values:
            return float(np.interp(float(values[self.axis.name]), self._quantiles, _QUANTILES))
        for index, choice in enumerate(self.choices):
            if choice.items() <= values.items():
                return (index + 0.5) / len(self.choices)
        raise LatentWorldError(f"{self.axis.name} needs one of the values that were searched")

    @cached_property
    def _quantiles(self) -> list[float]:
        return [float(self.axis.distribution.at(share)) for share in _QUANTILES.tolist()]


@dataclass(frozen=True)
class Space:
    dimensions: tuple[Dimension, ...]
    fixed: Mapping[str, Value]

    @property
    def size(self) -> float:
        """How many cases it has."""
        return math.prod(len(each.choices) or math.inf for each in self.dimensions)

    def values(self, point: np.ndarray) -> dict[str, Value]:
        parts = (each.values(share) for each, share in zip(self.dimensions, point.tolist(), strict=True))
        return {name: value for part in (self.fixed, *parts) for name, value in part.items()}

    def point(self, values: Mapping[str, Value]) -> np.ndarray:
        return np.array([each.share(values) for each in self.dimensions])

    def snapped(self, points: np.ndarray) -> np.ndarray:
        """Points (..., D), each in the middle of its choices."""
        counts = np.array([len(each.choices) for each in self.dimensions])
        middles = (np.minimum(np.floor(points * counts), counts - 1) + 0.5) / np.maximum(counts, 1)
        return np.where(counts > 0, middles, points)

    def features(self, points: np.ndarray) -> np.ndarray:
        """(N, F), in which distance means unlikeness. Choices with no order are as far apart as a range's ends."""
        columns = [
            shares[:, None]
            if each.ordered
            else ((shares[:, None] * len(each.choices)).astype(int) == np.arange(len(each.choices))) * math.sqrt(0.5)
            for each, shares in zip(self.dimensions, self.snapped(points).T, strict=True)
        ]
        return np.hstack([np.empty((len(points), 0)), *columns])

    def with_dimensions(self, dimensions: Sequence[Dimension]) -> "Space":
        return replace(self, dimensions=(*self.dimensions, *dimensions))


def space_of(suite: Suite, seeds: Sequence[int]) -> Space:
    """A range is searched between its steps too. A list keeps to its values, and a value set's stay together."""
    variations = read_variations(suite.file) if suite.file and isinstance(suite.source, ScenarioFile) else None
    axes = {axis.name: axis for axis in suite.axes}
    dimensions = []
    for sets in variations.value_sets if variations else ():
        choices = tuple(sets.values(index) for index in range(sets.size))
        names = dict.fromkeys(name for choice in choices for name in choice)
        if own := [axes.pop(name) for name in names if name in axes]:
            named = replace(max(own, key=lambda axis: axis.count or 0), unit="")
            dimensions.append(Dimension(named, choices, ordered=False))
    dimensions += map(dimension_of, axes.values())
    dimensions.append(replace(dimension_of(Axis(SEED, Values(tuple(seeds)))), ordered=False))
    fixed = {name: value for each in dimensions if len(each.choices) == 1 for name, value in each.choices[0].items()}
    return Space(tuple(each for each in dimensions if len(each.choices) != 1), fixed)


def dimension_of(axis: Axis) -> Dimension:
    distribution, bounds = axis.distribution, axis.bounds
    levels: Sequence[Value] = ()
    if isinstance(distribution, Values):
        weights = distribution.weights or (1.0,) * distribution.count
        levels = [value for value, weight in zip(distribution.values, weights, strict=True) if weight]
    elif axis.count == 1 or axis.whole or isinstance(distribution, Poisson) or (bounds and bounds[0] == bounds[1]):
        levels = [axis.at(share) for share in _QUANTILES.clip(TAIL, 1 - TAIL).tolist()]
    elif isinstance(distribution, Range):
        axis = replace(axis, distribution=replace(distribution, count=None))
    elif isinstance(distribution, Normal):
        low, high = distribution.at(TAIL), distribution.at(1 - TAIL)
        # Failures are mostly in the tails, where equal shares of the distribution are far apart.
        axis = replace(axis, distribution=Range(low, high))
    levels = sorted(set(levels), key=float) if bounds else list(dict.fromkeys(levels))
    return Dimension(axis, tuple({axis.name: level} for level in levels), ordered=bool(bounds))
