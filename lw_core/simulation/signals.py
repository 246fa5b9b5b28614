"""What the traffic lights of one world show: their own programs, until a storyboard sets them."""

from dataclasses import replace
from typing import get_args

from lw_core.scene.roads.network import RoadNetwork, Signal, SignalState
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.story import SignalChange

STATES: tuple[SignalState, ...] = get_args(SignalState)
RED, AMBER, GREEN, OFF = range(4)
_WORDS: dict[str, SignalState] = {"yellow": "amber", "stop": "red", "attention": "amber", "go": "green"}
_LAMPS: dict[int, tuple[SignalState, ...]] = {1: ("green",), 2: ("red", "green"), 3: ("red", "amber", "green")}


def colour(state: str) -> SignalState | None:
    """Of a state as a storyboard has it: a word, or lamps from the top down, as in `on;off;off`."""
    words = [word.strip() for word in state.lower().split(";")]
    if named := next((each for word in words for each in STATES[:3] if each == _WORDS.get(word, word)), None):
        return named
    if not set(words) <= {"on", "off", "flashing", "true", "false"}:
        return None
    lamps = zip(_LAMPS.get(len(words), _LAMPS[3]), words, strict=False)
    return next((lamp for lamp, word in lamps if word not in ("off", "false")), "off")


class Lights:
    def __init__(self, network: RoadNetwork) -> None:
        self.network = network
        self.changes: list[SignalChange] = []
        self.told: dict[str, str] = {}
        """The last state that the storyboard gave each name, in its own words."""
        self._set: dict[str, SignalState] = {}

    def named(self, name: str) -> list[Signal]:
        """By a head's id, as an imported scenario names them, or else by the signal's own."""
        signals = self.network.signals.values()
        return [each for each in signals if name in each.heads] or [each for each in signals if name == each.id]

    def state(self, signal: Signal, time: float) -> SignalState:
        return self._set.get(signal.id) or signal.state(time)

    def set(self, name: str, state: str, time: float) -> None:
        self.told[name] = state
        for signal in self.named(name):
            if (shown := colour(state)) and self._set.get(signal.id) != shown:
                self._set[signal.id] = shown
                self.changes.append(SignalChange(signal.id, time, shown))


def played_signals(scene: Scene) -> dict[str, Signal]:
    """The scene's signals, with the states that its last run gave them."""
    return {**scene.roads.signals, **scripted_signals(scene)}


def scripted_signals(scene: Scene) -> dict[str, Signal]:
    """Only those that its storyboard set."""
    signals, outcome, played = scene.roads.signals, scene.storyboard.outcome, {}
    scripted: dict[str, dict[float, SignalState]] = {}
    for change in outcome.signals if outcome else ():
        scripted.setdefault(change.signal, {})[change.time] = change.state
    for name in scripted.keys() & signals.keys():
        signal, until = signals[name], min(min(scripted[name]), scene.seconds)
        rounds = [number * signal.cycle for number in range(int(until / signal.cycle) + 1)] if signal.cycle else [0.0]
        own = [(start + time, state) for start in rounds for time, state in signal.states if start + time < until]
        played[name] = replace(signal, states=(*own, *scripted[name].items()), cycle=None)
    return played
