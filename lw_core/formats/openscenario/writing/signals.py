"""Traffic lights, by the ids of their heads in the map that is written. OpenDRIVE has no place for their programs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from lw_core.formats.opendrive.attributes import identifier
from lw_core.formats.opendrive.document import document
from lw_core.formats.opendrive.user_data import stored
from lw_core.formats.openscenario.writing.names import Names
from lw_core.formats.openscenario.writing.rewriting import event_state, new_event, new_group, with_actions, with_story
from lw_core.scene.roads.network import RoadNetwork, Signal
from lw_core.scene.scene import MAX_SECONDS
from lw_core.scene.storyboard import when
from lw_core.scene.storyboard.actions import AnyAction, TrafficSignalStateAction
from lw_core.scene.storyboard.conditions import TrafficSignalCondition
from lw_core.scene.storyboard.story import InitAction, Phase, SignalController, Storyboard
from lw_core.scene.storyboard.walking import mapped, parts
from lw_core.simulation.signals import Lights, colour

_LAMPS = {"red": "on;off;off", "amber": "off;on;off", "green": "off;off;on", "off": "off;off;off"}
_THREE_LAMPS = ("1000001", "1000011")


def heads_in(map_file: Path, network: RoadNetwork) -> dict[str, list[str]]:
    """For each of the network's lights, its heads with a red, an amber and a green lamp."""
    lights = [signal for signal in network.signals.values() if signal.kind == "light"]
    if not lights:
        return {}
    heads = document(map_file.read_bytes(), map_file).iterfind("road/signals/signal")
    owners = {
        identifier(each): stored(each, "id", str)
        for each in heads
        if each.get("type", "").replace(".", "").strip() in _THREE_LAMPS
    }
    return {
        light.id: [head for head, owner in owners.items() if owner == light.id or (not owner and head in light.heads)]
        for light in lights
    }


def with_signals(
    storyboard: Storyboard, network: RoadNetwork, heads: Mapping[str, list[str]], seconds: float
) -> Storyboard:
    """A light's own program becomes a controller. Where events set or watch the light, it becomes events too."""
    lights, names = Lights(network), Names(storyboard)

    def ids(name: str) -> list[str]:
        own = [head for signal in lights.named(name) for head in heads.get(signal.id, ())]
        is_a_head = any(name in signal.heads for signal in lights.named(name))
        return own if own and not (is_a_head and name in own) else [name]

    def named_in(value: Any) -> set[str]:
        told = (part for part in parts(value) if isinstance(part, TrafficSignalStateAction | TrafficSignalCondition))
        return {signal.id for part in told for signal in lights.named(part.signal)}

    def for_each_head(does: AnyAction, *_: object) -> list[AnyAction]:
        if not isinstance(does, TrafficSignalStateAction):
            return [does]
        return [TrafficSignalStateAction(head, _lamps(does.state)) for head in ids(does.signal)]

    def watching_a_head(part: Any) -> Any:
        is_watch = isinstance(part, TrafficSignalCondition)
        return TrafficSignalCondition(ids(part.signal)[0], _lamps(part.state)) if is_watch else part

    taken_over = named_in((storyboard.init, storyboard.signal_controllers))
    scripted = named_in((storyboard.stories, storyboard.stop))
    setting = [(event, named_in(event.actions)) for _, event in storyboard.events()]
    storyboard = mapped(with_actions(storyboard, for_each_head), watching_a_head)
    controllers, titles = list(storyboard.signal_controllers), {each.name for each in storyboard.signal_controllers}
    for light in (network.signals[name] for name, own in heads.items() if own and name not in taken_over):
        title = names.claim(f"light_{light.id}")
        if light.id in scripted:
            first = (InitAction(does) for does in _showing(heads[light.id], light.state(0.0)))
            events = [
                new_event(f"{title}_{state}", when.at(time), _showing(heads[light.id], state), names)
                for time, state in _changes(light, seconds)
            ]
            stop = tuple((event_state(event, "startTransition"),) for event, its in setting if light.id in its)
            groups = [new_group(title, (), events, names)] if events else []
            storyboard = with_story(replace(storyboard, init=(*first, *storyboard.init)), title, groups, names, stop)
        elif light.states and title not in titles:
            controllers.append(SignalController(title, tuple(_phases(light, heads[light.id]))))
    return replace(storyboard, signal_controllers=tuple(controllers))


def _lamps(state: str) -> str:
    shown = colour(state)
    return _LAMPS[shown] if shown and ";" not in state and state not in ("on", "flashing") else state


def _showing(heads: list[str], state: str) -> tuple[TrafficSignalStateAction, ...]:
    return tuple(TrafficSignalStateAction(head, _LAMPS[state]) for head in heads)


def _changes(light: Signal, seconds: float) -> list[tuple[float, str]]:
    rounds = takewhile(lambda start: start < seconds, count(0.0, light.cycle or seconds))
    return [(start + time, state) for start in rounds for time, state in light.states if 0 < start + time < seconds]


def _phases(light: Signal, heads: list[str]) -> Iterator[Phase]:
    names, starts = Names(), sorted({0.0, *(time for time, _ in light.states)})
    for start, end in zip(starts, [*starts[1:], light.cycle or starts[-1] + MAX_SECONDS], strict=True):
        if end > start:
            yield Phase(names.claim(light.state(start)), end - start, _showing(heads, light.state(start)))
