"""Following a timed polyline with no jump in speed: each side is driven at one acceleration."""

from lw_core.simulation.script.paths import place_in


class Pacing:
    """An actor that has more time for a side than it needs to stop there waits at its end."""

    def __init__(self, times: list[float], stations: list[float], speed: float) -> None:
        self._times = times
        self._rates: list[float] = []
        """The speed at each side's start, over the side's mean speed."""
        for row in range(len(times) - 1):
            seconds, length = times[row + 1] - times[row], stations[row + 1] - stations[row]
            mean = length / seconds if seconds > 0 else 0.0
            self._rates.append(speed / mean if mean > 1e-6 else 1.0)
            speed = max(2 * mean - speed, 0.0)

    def at(self, clock: float) -> tuple[float, float]:
        """When an actor at each side's mean speed would be where this one is; and its speed over that mean."""
        if not self._rates:
            return clock, 1.0
        row, share = place_in(self._times, clock)
        rate = self._rates[row]
        if rate > 2:
            share, rate, stretch = min(share * rate / 2, 1.0), 2.0, rate / 2
        else:
            stretch = 1.0
        made = rate * share + (1 - rate) * share**2
        start, end = self._times[row : row + 2]
        return start + made * (end - start), (rate + 2 * (1 - rate) * share) * stretch
