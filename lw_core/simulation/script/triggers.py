"""Conditions with their edges and delays, and triggers made of them."""

from collections import deque
from collections.abc import Callable, Iterator

from lw_core.scene.storyboard import conditions
from lw_core.scene.storyboard.story import Approach
from lw_core.scene.storyboard.walking import actors_in
from lw_core.simulation.script.conditions import Test, entity_test, value_test
from lw_core.simulation.script.gauges import Gauge
from lw_core.simulation.script.stage import TICK, Stage

ElementTest = Callable[[conditions.StoryboardElementStateCondition], Test]


class Watch:
    """One condition through time. A delay shifts what the edge gives, and latches nothing."""

    def __init__(self, condition: conditions.Condition, stage: Stage, element_test: ElementTest) -> None:
        self._condition, self._stage, test = condition, stage, condition.test
        self.culprits: list[int] = []
        """The triggering actors for which it last held."""
        self.has_held = False
        self.gauges: list[Gauge] = []
        self._is_watched = isinstance(test, conditions.TrafficSignalCondition)
        if isinstance(test, conditions.StoryboardElementStateCondition):
            self._test = element_test(test)
        elif isinstance(test, conditions.ValueCondition) or not condition.triggering:
            self._test = value_test(test, stage)
        else:
            self._needed = [stage.body(actor) for actor in actors_in(test)]
            self._each = [(body, entity_test(test, stage, body)) for body in map(stage.body, condition.triggering)]
            self._test, self._is_watched = self._asked_of_each, True
            tests: list[object] = [each for _, each in self._each]
            self.gauges = [each for each in tests if isinstance(each, Gauge)]
        self.reset()

    def reset(self) -> None:
        self._last: bool | None = None
        self._sent = self._arrived = False
        self._on_the_way: deque[tuple[float, bool]] = deque()

    def holds(self) -> bool:
        condition, stage = self._condition, self._stage
        now = result = self._test()
        if self._is_watched:
            stage.watched.append(self._has_changed)
        if condition.edge != "none":
            turned = self._last is not None and now != self._last
            result = turned and (condition.edge == "risingOrFalling" or now == (condition.edge == "rising"))
        if now != self._last:
            # An edge and a transition last for one tick.
            self._last, self.has_held = now, self.has_held or now
            stage.wake_in(0.0)
        if condition.delay <= 0:
            return result
        if result != self._sent:
            self._sent = result
            self._on_the_way.append((stage.time + condition.delay, result))
        pulse = False
        while self._on_the_way and self._on_the_way[0][0] < stage.time + TICK / 2:
            self._arrived = self._on_the_way.popleft()[1]
            pulse |= self._arrived
        if self._on_the_way:
            stage.wake_in(self._on_the_way[0][0] - stage.time)
        return pulse or self._arrived

    def _has_changed(self) -> bool:
        return self._test() != self._last

    def _asked_of_each(self) -> bool:
        for body in self._needed:
            if not body.present:
                return False
        culprits = []
        for body, test in self._each:
            if body.present and test():
                culprits.append(body.actor.id)
        if not culprits:
            return False
        self.culprits = culprits
        return len(culprits) == len(self._each) or not self._condition.all_of_them


class Trigger:
    def __init__(self, groups: conditions.Trigger, stage: Stage, element_test: ElementTest) -> None:
        self._groups = [[Watch(condition, stage, element_test) for condition in group] for group in groups if group]
        self.culprits: list[int] = []
        self.was_asked = False

    def approaches(self, event: int, of_act: bool) -> Iterator[Approach]:
        for number, watch in enumerate(watch for group in self._groups for watch in group):
            nearest = min(watch.gauges, key=lambda gauge: gauge.least_margin, default=None)
            reading, time = (nearest.nearest, nearest.when) if nearest else (None, 0.0)
            yield Approach(event, number, reading, time, held=watch.has_held, of_act=of_act)

    def reset(self) -> None:
        for group in self._groups:
            for watch in group:
                watch.reset()

    def fires(self) -> bool:
        """Every condition is evaluated each time, since each keeps its own history."""
        fired, self.was_asked = False, True
        for group in self._groups:
            if all([watch.holds() for watch in group]):  # noqa: C419
                fired, self.culprits = True, [actor for watch in group for actor in watch.culprits]
        return fired
