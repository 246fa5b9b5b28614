"""Traffic lights: their names, what they show through a scene, and timing them by the storyboard."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.block_edits import remove_block
from lw_core.scene.roads.network import Signal, SignalState
from lw_core.scene.scene import Scene
from lw_core.scene.story_edits import add_event
from lw_core.scene.storyboard import do, when
from lw_core.scene.storyboard.blocks import Block, blocks, clock_time
from lw_core.scene.track import turned, wrap

Change = tuple[float, SignalState]
COMPASS = ("eastbound", "northbound", "westbound", "southbound")
"""By quarter turns from +x."""
AHEAD, BESIDE = 300.0, 2.0
"""The ego's light has its stop line within so many metres ahead of its start, and to either side."""


def lights(scene: Scene) -> list[Signal]:
    return [signal for signal in scene.roads.signals.values() if signal.kind == "light"]


def light_names(scene: Scene) -> dict[str, str]:
    """By id, as in "the ego's light" and "northbound light 2"."""
    if not (signals := lights(scene)):
        return {}
    ego = scene.ego.first_pose
    ends = np.array([signal.stop_line[[0, -1], :2] for signal in signals])
    across = ends[:, 1] - ends[:, 0]
    headings = np.arctan2(across[:, 0], -across[:, 1])
    ahead, aside = np.moveaxis(turned(ends - (ego.x, ego.y), -ego.yaw), -1, 0)
    faced = (aside[:, 0] > -BESIDE) & (aside[:, 1] < BESIDE) & (abs(wrap(headings - ego.yaw)) < np.pi / 4)
    distances = np.where(faced & (ahead[:, 0] > 0), ahead[:, 0], np.inf)
    ways = [f"{COMPASS[round(heading / (np.pi / 2)) % 4]} light" for heading in headings.tolist()]
    if distances.min() < AHEAD:
        ways[distances.argmin()] = "the ego's light"
    totals, seen, names = Counter(ways), Counter[str](), {}
    for signal, way in zip(signals, ways, strict=True):
        seen[way] += 1
        names[signal.id] = f"{way} {seen[way]}" if totals[way] > 1 else way
    return names


def program(signal: Signal, seconds: float) -> list[Change]:
    """Its own changes of colour, from time 0 until then."""
    rounds = [number * signal.cycle for number in range(int(seconds / signal.cycle) + 1)] if signal.cycle else [0.0]
    changes = [(start + time, state) for start in rounds for time, state in signal.states if start + time <= seconds]
    return [change for row, change in enumerate(changes) if not row or change[1] != changes[row - 1][1]]


def timed_changes(scene: Scene, signal_id: str) -> list[Block]:
    """The events that set just that light, and go by the clock."""
    names = (signal_id, *_light(scene, signal_id).heads)
    own = (block for block in blocks(scene.storyboard) if len(block.signals) == 1 and block.signals[0] in names)
    return [block for block in own if clock_time(block.event.start) is not None]


def set_signal(scene: Scene, signal_id: str, changes: Iterable[Change]) -> Scene:
    """Time a light by pairs of seconds and a colour, in place of any earlier timing.

    It follows its own program until the first pair, and so with none throughout.
    """
    for block in timed_changes(scene, signal_id)[::-1]:
        scene = remove_block(scene, block.address)
    for time, colour in changes:
        scene = add_event(scene, None, when.at(time), do.signal(signal_id, colour))
    return scene


def _light(scene: Scene, signal_id: str) -> Signal:
    if (signal := scene.roads.signals.get(signal_id)) is None or signal.kind != "light":
        raise LatentWorldError(f"the scene has no traffic light '{signal_id}'")
    return signal
