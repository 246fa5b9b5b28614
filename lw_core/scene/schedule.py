"""When each event ran in the last run or, with no run, is expected to; and why one never did."""

from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from lw_core.scene.actor import EGO
from lw_core.scene.scene import Scene
from lw_core.scene.signal_edits import light_names
from lw_core.scene.storyboard import actions, conditions
from lw_core.scene.storyboard.blocks import Block, blocks, clock_time, own_name, predecessors
from lw_core.scene.storyboard.conditions import Condition, Trigger
from lw_core.scene.storyboard.paths import Path
from lw_core.scene.storyboard.sentences import Voice, condition_words
from lw_core.scene.storyboard.story import Approach, Firing
from lw_core.scene.storyboard.units import figure

_READINGS: dict[type, tuple[str, str]] = {
    conditions.SpeedCondition: ("speed", "km/h"),
    conditions.RelativeSpeedCondition: ("difference in speed", "km/h"),
    conditions.AccelerationCondition: ("acceleration", "m/s²"),
    conditions.CollisionCondition: ("gap", "m"),
    conditions.TraveledDistanceCondition: ("distance gone", "m"),
    conditions.ReachPositionCondition: ("distance", "m"),
    conditions.DistanceCondition: ("distance", "m"),
    conditions.RelativeDistanceCondition: ("gap", "m"),
    conditions.TimeHeadwayCondition: ("headway", "s"),
    conditions.TimeToCollisionCondition: ("TTC", "s"),
    conditions.AngleCondition: ("error in the angle", "°"),
    conditions.StandStillCondition: ("time stood", "s"),
    conditions.EndOfRoadCondition: ("time at the road's end", "s"),
    conditions.OffroadCondition: ("time off the road", "s"),
}
"""What each kind of condition reads, and the unit to tell it in."""
_NOTHING_TO_READ = {
    conditions.TimeHeadwayCondition: "the one never followed the other",
    conditions.TimeToCollisionCondition: "they were never closing",
}


class Slot(NamedTuple):
    block: Block
    state: Literal["fired", "never", "planned"]
    start: float
    end: float
    """Of its first firing. For one that has not fired, these are where it is expected or came nearest."""
    firings: tuple[Firing, ...] = ()
    before: Block | None = None
    """The one whose end it waits for."""
    approaches: tuple[Approach, ...] = ()


def voice_of(scene: Scene, subject: int | None = None) -> Voice:
    names = light_names(scene)
    names |= {head: names[each.id] for each in scene.roads.signals.values() if each.id in names for head in each.heads}
    return Voice(partial(_actor_name, scene), lambda name: names.get(name, f"light {name}"), subject)


def schedule(scene: Scene) -> list[Slot]:
    """By the events' numbers."""
    storyboard, outcome = scene.storyboard, scene.storyboard.outcome
    listed = blocks(storyboard)
    before = predecessors(storyboard, listed)
    firings: dict[int, list[Firing]] = {}
    approaches: dict[tuple[int, bool], list[Approach]] = {}
    for firing in outcome.firings if outcome else ():
        firings.setdefault(firing.event, []).append(firing)
    for approach in outcome.approaches if outcome else ():
        approaches.setdefault((approach.event, approach.of_act), []).append(approach)
    slots: list[Slot] = []
    first_of_act = 0
    for block in listed:
        first_of_act = first_of_act if block.act is listed[first_of_act].act else block.number
        earlier = before.get(block.number)
        if runs := firings.get(block.number):
            end = scene.seconds if runs[0].end is None else runs[0].end
            slots.append(Slot(block, "fired", runs[0].start, end, tuple(runs), earlier))
            continue
        near = approaches.get((first_of_act, True)) or approaches.get((block.number, False), [])
        if (start := clock_time(block.event.start)) is None:
            is_chained = earlier is not None and earlier.number < block.number
            start = slots[earlier.number].end + block.event.start[0][0].delay if earlier and is_chained else 0.0
        start = max(start, clock_time(block.act.start) or 0.0, *(a.time for a in near if a.reading is not None))
        state: Literal["never", "planned"] = "never" if outcome else "planned"
        slots.append(Slot(block, state, start, start + _duration(block), (), earlier, tuple(near)))
    return slots


def report(scene: Scene, slots: list[Slot], number: int, voice: Voice) -> str:
    """When that event fired, or why it never did."""
    slot = slots[number]
    if slot.state == "planned":
        return "it has not been played since the last edit"
    if slot.state == "never":
        return f"it never fired: {_why_not(scene, slots, slot, voice)}"
    first = slot.firings[0]
    again = f"; it fired {len(slot.firings)} times, last at {figure(slot.firings[-1].start, 's')}"
    lasted = ", and ran to the end" if first.end is None else f", and ended at {figure(first.end, 's')}"
    is_instant = first.end is not None and first.end - first.start < 0.05
    return f"it fired at {figure(first.start, 's')}" + lasted * (not is_instant) + again * (len(slot.firings) > 1)


def unfired(scene: Scene) -> dict[str, str]:
    """For each event that never fired in the last run, by its name, why not."""
    slots, voice = schedule(scene), voice_of(scene)
    return {slot.block.event.name: _why_not(scene, slots, slot, voice) for slot in never_fired(scene, slots)}


def never_fired(scene: Scene, slots: list[Slot]) -> list[Slot]:
    """Of a path's events, only the one that waits for the path's own trigger counts.

    Nor does a light's change by the clock, which a program has for long after the run, or once an event has taken over.
    """
    stated = [slot for slot in slots if not slot.block.is_solved and not _is_of_a_program(slot.block)]
    cues = (cue_of(path, slots) for path in scene.storyboard.paths)
    return [slot for slot in (*stated, *cues) if slot and slot.state == "never"]


def cue_of(path: Path, slots: list[Slot]) -> Slot | None:
    """The event that waits for the path's trigger, if it has one."""
    own = (slot for slot in slots if slot.block.is_solved and path.actor in slot.block.actors) if path.start else ()
    return next((slot for slot in own if any(path.start[0][0] in group for group in slot.block.event.start)), None)


def _is_of_a_program(block: Block) -> bool:
    return bool(block.signals) and clock_time(block.event.start) is not None


def _why_not(scene: Scene, slots: list[Slot], slot: Slot, voice: Voice) -> str:
    block, end = slot.block, figure(scene.seconds, "s")
    if slot.before and (earlier := slots[slot.before.number]).state == "never":
        return f"it waits for “{slot.before.event.name}”, which never did"
    if slot.before and earlier.firings[-1].end is None:
        return f"it waits for “{slot.before.event.name}”, which was still running when the scene ended at {end}"
    if slot.start >= scene.seconds and (slot.before or clock_time(block.event.start) is not None):
        return f"it is due at {figure(slot.start, 's')}, and the scene ends at {end}"
    of_act = bool(slot.approaches) and slot.approaches[0].of_act
    trigger = block.act.start if of_act else block.event.start
    if not slot.approaches:
        return "its act was stopped first" if block.act.stop else f"its trigger had not fired by {end}"
    reasons = _shortfalls(scene, trigger, slot.approaches, voice)
    return ("its act never started, as " if of_act else "") + reasons


def _shortfalls(scene: Scene, trigger: Trigger, approaches: tuple[Approach, ...], voice: Voice) -> str:
    listed = [condition for group in trigger for condition in group]
    unmet = [_shortfall(scene, listed[each.condition], each, voice) for each in approaches if not each.held]
    if unmet:
        return ", and ".join(unmet)
    if any(len(group) > 1 for group in trigger):
        return "its conditions never held at the same time"
    if any(condition.edge != "none" for condition in listed):
        return "its condition was true, but its edge waits for a change that never came"
    return "its condition held, but the scene ended within its delay" if listed[0].delay else "it was passed over"


def _shortfall(scene: Scene, condition: Condition, approach: Approach, voice: Voice) -> str:
    test = condition.test
    if isinstance(test, conditions.SimulationTimeCondition):
        return f"the scene ends at {figure(scene.seconds, 's')}, before {figure(test.value, 's')}"
    if approach.reading is not None and type(test) in _READINGS:
        noun, unit = _READINGS[type(test)]
        wanted = next((getattr(test, key) for key in ("tolerance", "duration", "value") if hasattr(test, key)), 0.0)
        nearest = f"{figure(approach.reading, unit, 1)}, at {figure(approach.time, 's', 1)}"
        return f"the {noun} came no nearer to {figure(wanted, unit)} than {nearest}"
    if isinstance(test, conditions.StoryboardElementStateCondition):
        return f"“{own_name(test)}” never reached the state that it waits for"
    words = condition_words(replace(condition, edge="none"), voice)
    return _NOTHING_TO_READ.get(type(test), f"it was never so that {words}")


def _duration(block: Block) -> float:
    """As far as it is stated."""
    paces = (getattr(action.does, "dynamics", None) for action in block.event.actions)
    stated = [pace for pace in paces if isinstance(pace, actions.Dynamics) and pace.shape != "step"]
    return max((pace.value for pace in stated if pace.dimension == "time"), default=0.0)


def _actor_name(scene: Scene, actor_id: int) -> str:
    if actor_id == EGO:
        return "the ego"
    actor = scene.actors.get(actor_id)
    return actor.name or f"{actor.label.text.replace('_', ' ')} {actor_id}" if actor else f"actor {actor_id}"
