"""Reading a file back and playing it, to find the actors that it would move differently."""

import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lw_core.formats.clip import Clip
from lw_core.formats.openscenario.read_storyboard import read_scenario
from lw_core.formats.openscenario.writing.rewriting import stage_at
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import MAX_SECONDS, Scene
from lw_core.scene.storyboard.story import Outcome
from lw_core.scene.track import wrap
from lw_core.simulation.playing import play
from lw_core.simulation.script.body import ALIGNED

SAME_PLACE, SAME_HEADING, SAME_END = 0.25, 0.35, 0.2
"""In metres, radians and seconds."""


class Findings(NamedTuple):
    strays: dict[int, float]
    """Each actor that leaves its track, with the time."""
    halts: dict[int, float]
    """Likewise those that drive past the road's end, where a player may halt them."""
    ends_elsewhere: bool


def tried(path: Path, clip: Clip, titles: Mapping[int, str], scripted: Collection[int]) -> Findings:
    """The clip has every step from 0 on."""
    scene, seconds = clip.scene, float(clip.steps[-1]) / RATE
    back = play(read_scenario(path), min(seconds + 2 * SAME_END, MAX_SECONDS), progress=clip.progress)
    twins, replay = {actor.name: actor for actor in back.actors.values()}, Clip(back, clip.steps, RATE, clip.progress)
    strays, halts = dict[int, float](), dict[int, float]()
    for actor in scripted:
        ours, theirs = clip.motion(scene.actors[actor]), replay.motion(twins[titles[actor]])
        if (end := _past_the_road(scene, actor, len(ours))) is not None:
            halts[actor] = end / RATE
        if (step := _parting(ours[:end], theirs[:end])) is not None:
            strays[actor] = step / RATE
    due, ended = ((each.storyboard.outcome or Outcome()).stopped for each in (scene, back))
    is_early = ended is not None and ended < min(seconds if due is None else due, seconds) - SAME_END
    is_due = due <= seconds if due is not None else not scene.storyboard.stop
    is_late = is_due and (ended is None or ended > (seconds if due is None else due) + SAME_END)
    return Findings(strays, halts, is_early or is_late)


def _parting(ours: np.ndarray, theirs: np.ndarray) -> int | None:
    """The first step at which two rows of `Clip.motion` differ. A leap or a turn on the spot may be a step late."""
    differs = np.hypot(*(ours[:, :2] - theirs[:, :2]).T) > SAME_PLACE
    differs |= np.abs(wrap(ours[:, 3] - theirs[:, 3])) > SAME_HEADING
    differs |= np.isnan(ours[:, 0]) != np.isnan(theirs[:, 0])
    lasting = np.flatnonzero(differs[:-1] & differs[1:])
    return int(lasting[0]) if len(lasting) else None


def _past_the_road(scene: Scene, actor: int, steps: int) -> int | None:
    """The step at which it drives on beyond the end of its lane, if it does."""
    stage = stage_at(scene, 0.0, actor)
    body, was_on_it = stage.body(actor), False
    for step, pose in enumerate([] if body.bound else body.actor.track.during(0, steps)[:, :4].tolist()):
        if not math.isnan(pose[0]):
            body.take_pose(*pose)
            spot = body.spot()
            is_on_it = spot is None or 0 <= spot.s <= spot.path.length
            if spot and was_on_it and not is_on_it and not stage.lanes.onward(spot.path.lane, 1 if spot.s > 0 else -1):
                return step if abs(math.cos(body.askew)) > ALIGNED else None
            was_on_it = is_on_it
    return None
