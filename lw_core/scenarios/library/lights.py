"""The traffic lights of the new junction, standing in for those of the scenario's own."""

import math
from typing import Any

from lw_core.scenarios.library.anchors import Anchor
from lw_core.scenarios.templates.layout import MisfitError
from lw_core.scene.scene import Scene
from lw_core.scene.signal_edits import program
from lw_core.scene.story_edits import add_event
from lw_core.scene.storyboard import do, when
from lw_core.scene.storyboard.actions import TrafficSignalStateAction
from lw_core.scene.storyboard.story import Event, Storyboard
from lw_core.scene.storyboard.walking import mapped


def counterpart(name: str, old: Scene, anchor: Anchor) -> str:
    if (twin := _twins(old, anchor).get(name)) is None:
        raise MisfitError("it sets or watches a traffic light, which has no counterpart here")
    return twin


def without_other_lights(storyboard: Storyboard, old: Scene, anchor: Anchor) -> Storyboard:
    """Without the actions that set lights at other junctions or on missing arms, if this junction has lights at all."""
    twins = _twins(old, anchor)

    def is_idle(part: Any) -> bool:
        does = getattr(part, "does", None) or getattr(part, "action", part)
        is_emptied = isinstance(part, Event) and not part.actions
        return is_emptied or (isinstance(does, TrafficSignalStateAction) and does.signal not in twins)

    def pruned(part: Any) -> Any:
        return tuple(each for each in part if not is_idle(each)) if isinstance(part, tuple) else part

    return mapped(storyboard, pruned) if twins else storyboard


def with_old_programs(scene: Scene, old: Scene, anchor: Anchor) -> Scene:
    """Each shows what its old one did: by the storyboard's own events, and before those by the clock."""
    told = old.storyboard.outcome.signals if old.storyboard.outcome else ()
    firsts = dict(anchor.lights[::-1])
    for now, was in {now: was for was, now in anchor.lights[::-1]}.items():
        changes = [(each.time, each.state) for each in told if each.signal == was]
        until = changes[0][0] if changes else math.inf
        wanted = [each for each in program(old.roads.signals[was], old.seconds) if each[0] < until]
        wanted += changes if firsts[was] != now else []
        if wanted != [each for each in program(scene.roads.signals[now], old.seconds) if each[0] < until]:
            for time, colour in wanted:
                scene = add_event(scene, None, when.at(time), do.signal(now, colour))
    return scene


def _twins(old: Scene, anchor: Anchor) -> dict[str, str]:
    """By every name that an old light has."""
    return {name: now for was, now in anchor.lights[::-1] for name in (was, *old.roads.signals[was].heads)}
