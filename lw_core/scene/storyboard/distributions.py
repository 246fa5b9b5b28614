"""The values that a parameter takes in a sweep. `at` is each one's quantile function, so any sampler can draw them."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

from lw_core.errors import LatentWorldError
from lw_core.scene.storyboard.expressions import Value

TAIL = 1e-9
"""The share of an unbounded distribution that is left off each end."""
MOST_EXPECTED = 10_000


@dataclass(frozen=True)
class Values:
    """A list. Weights count only where it is sampled."""

    values: tuple[Value, ...]
    weights: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        _require(self.values, "needs a value")
        _check_weights(self.weights or (1.0,) * len(self.values), len(self.values))

    @property
    def count(self) -> int:
        return len(self.values)

    def level(self, index: int) -> Value:
        return self.values[index]

    def at(self, share: float) -> Value:
        return self.values[_pick(self.weights, share)[0] if self.weights else _index(self.count, share)]


@dataclass(frozen=True)
class Range:
    """So many evenly spaced values, or without a count any value, all equally likely."""

    low: float
    high: float
    count: int | None = None

    def __post_init__(self) -> None:
        _require(0 <= self.high - self.low < math.inf, "must go from a lower to a higher value")
        _require(self.count is None or self.count >= 1, "needs a count of 1 or more")

    @staticmethod
    def stepped(low: float, high: float, step: float) -> "Range":
        _require(step > 0 and math.isfinite((high - low) / step), "needs a range, and a step above 0")
        steps = math.floor((high - low) / step + 1e-9)
        return Range(low, low + steps * step, steps + 1)

    def level(self, index: int) -> float:
        return round(self.low + (self.high - self.low) * index / max((self.count or 1) - 1, 1), 12)

    def at(self, share: float) -> float:
        return self.level(_index(self.count, share)) if self.count else self.low + share * (self.high - self.low)


@dataclass(frozen=True)
class Normal:
    """Cut off at `low` and `high`. With `log` it is log-normal, and still has this mean and deviation."""

    mean: float
    deviation: float
    low: float | None = None
    high: float | None = None
    log: bool = False

    def __post_init__(self) -> None:
        _require(0 < self.deviation < math.inf and math.isfinite(self.mean), "needs a deviation above 0")
        _require(not self.log or self.mean > TAIL, "needs a mean above 0")
        _, first, last = self._curve()
        _require(last - first > 1000 * TAIL, "hardly ever falls within its range")

    def at(self, share: float) -> float:
        curve, first, last = self._curve()
        value = curve.inv_cdf(first + share * (last - first))
        return _clipped(math.exp(value) if self.log else value, self.low, self.high)

    def _curve(self) -> tuple[NormalDist, float, float]:
        """The normal curve, and its shares at the two limits."""
        curve = NormalDist(self.mean, self.deviation)
        if self.log:
            variance = max(math.log1p(min(self.deviation / self.mean, 1e6) ** 2), TAIL**2)
            curve = NormalDist(math.log(self.mean) - variance / 2, math.sqrt(variance))

        def share(limit: float) -> float:
            return _clipped(curve.cdf(math.log(max(limit, 1e-300)) if self.log else limit), TAIL, 1 - TAIL)

        return curve, TAIL if self.low is None else share(self.low), 1 - TAIL if self.high is None else share(self.high)


@dataclass(frozen=True)
class Poisson:
    mean: float
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        _require(0 < self.mean <= MOST_EXPECTED, f"needs a mean above 0, and at most {MOST_EXPECTED:,}")
        _require(sum(self._chances()[1]) > 1000 * TAIL, "hardly ever falls within its range")

    def at(self, share: float) -> float:
        numbers, chances = self._chances()
        return float(numbers[_pick(chances, share)[0]])

    def _chances(self) -> tuple[list[int], list[float]]:
        reach = 7 * math.sqrt(self.mean) + 7
        likely = range(max(int(self.mean - reach), 0), int(self.mean + reach))
        numbers = [number for number in likely if _clipped(number, self.low, self.high) == number]
        return numbers, [math.exp(k * math.log(self.mean) - self.mean - math.lgamma(k + 1)) for k in numbers]


@dataclass(frozen=True)
class Histogram:
    bins: tuple[Range, ...]
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        _check_weights(self.weights, len(self.bins))

    def at(self, share: float) -> float:
        index, within = _pick(self.weights, share)
        return self.bins[index].at(within)


Distribution = Values | Range | Normal | Poisson | Histogram


class Cases(NamedTuple):
    """Sets of values, each made on demand from its number, so that any number of them takes no memory."""

    size: int
    values: Callable[[int], Mapping[str, Value]]


def levels(name: str, distribution: Distribution) -> Cases | None:
    """Each of its values in turn, if they can be counted."""
    if isinstance(distribution, Values | Range) and distribution.count:
        level = distribution.level
        return Cases(distribution.count, lambda index: {name: level(index)})
    return None


def combined(factors: Sequence[Cases]) -> Cases:
    """All combinations. The last factor changes fastest."""

    def values(number: int) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for factor in reversed(factors):
            number, index = divmod(number, factor.size)
            found = {**factor.values(index), **found}
        return found

    return Cases(math.prod(factor.size for factor in factors), values)


def extremes(distribution: Distribution) -> tuple[Value, ...]:
    """Values among which are its least and its greatest."""
    if isinstance(distribution, Histogram):
        return tuple(end for each in distribution.bins for end in (each.low, each.high))
    return distribution.values if isinstance(distribution, Values) else (distribution.at(0), distribution.at(1))


def _index(count: int, share: float) -> int:
    return min(int(share * count), count - 1)


def _pick(weights: Sequence[float], share: float) -> tuple[int, float]:
    """The index that a share falls on, and how far into its weight."""
    sums = list(itertools.accumulate(weights))
    place = min(share, 1 - 1e-12) * sums[-1]
    index = bisect_right(sums, place)
    return index, 1 - (sums[index] - place) / weights[index]


def _clipped(value: float, low: float | None, high: float | None) -> float:
    return min(value if low is None else max(value, low), math.inf if high is None else high)


def _check_weights(weights: Sequence[float], count: int) -> None:
    holds = len(weights) == count and 1e-300 < sum(weights) < math.inf and min(weights) >= 0
    _require(holds, "needs a weight of 0 or more for each value, and one above 0")


class DistributionError(LatentWorldError):
    """`fault` can follow a parameter's name."""

    def __init__(self, fault: str) -> None:
        super().__init__(fault)
        self.fault = fault

    def __str__(self) -> str:
        return f"a distribution {self.fault}"


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise DistributionError(fault)
