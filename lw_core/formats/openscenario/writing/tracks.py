"""Actors that follow their tracks: diffusion's traffic, recordings, and whoever's actions cannot be written."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from lw_core.formats.clip import Clip
from lw_core.formats.openscenario.writing.names import Names
from lw_core.formats.openscenario.writing.positions import TrackPolyline, TrackPosition
from lw_core.formats.openscenario.writing.rewriting import new_event, new_group, with_story
from lw_core.scene.actor import Actor
from lw_core.scene.lattice import RATE
from lw_core.scene.storyboard import actions, when
from lw_core.scene.storyboard.positions import Trajectory
from lw_core.scene.storyboard.story import Event, InitAction, Storyboard

STILL = 1e-5


def with_tracks(
    storyboard: Storyboard, clip: Clip, until: Mapping[int, float], titles: Mapping[int, str]
) -> Storyboard:
    """Each actor follows its track `until` so many seconds, from where the storyboard's own actions move it on."""
    names, init, groups = Names(storyboard), list[InitAction](), []
    centres = {entity.actor: entity.center for entity in storyboard.entities}
    for number, (actor_id, seconds) in enumerate(until.items()):
        clip.progress(number / len(until), "the scenario")
        actor, title, events = clip.scene.actors[actor_id], titles[actor_id], list[Event]()
        for part, (rows, speed, leaves) in enumerate(_stays(clip, actor, centres[actor_id], seconds)):
            name, time, place = f"{title}_{part}", float(rows[0, 0]), _position(rows[0])
            if time:
                events.append(
                    new_event(f"{name}_enters", when.at(time), [actions.AddEntityAction(actor_id, place)], names)
                )
            else:
                init.append(InitAction(actions.TeleportAction(place), actor_id))
                init += [InitAction(actions.SpeedAction(speed), actor_id)] if speed else []
            if np.ptp(rows[:, 1:], axis=0).max() > STILL:
                line = Trajectory(TrackPolyline((), rows=rows), f"{name}_path")
                follow = actions.FollowTrajectoryAction(line, actions.Timing(absolute=True))
                events.append(new_event(f"{name}_moves", when.at(time), [follow], names))
            if leaves is not None:
                events.append(
                    new_event(f"{name}_leaves", when.at(leaves), [actions.DeleteEntityAction(actor_id)], names)
                )
        groups += [new_group(title, (actor_id,), events, names)] if events else []
    return with_story(replace(storyboard, init=(*init, *storyboard.init)), "tracks", groups, names)


def appears(clip: Clip, actor: Actor) -> bool:
    low, high = clip.steps.searchsorted([actor.track.start, actor.track.stop])
    return bool(np.isfinite(clip.motion(actor, clip.steps[low:high])[:, 0]).any())


def _stays(
    clip: Clip, actor: Actor, centre: tuple[float, float], until: float
) -> Iterator[tuple[np.ndarray, float, float | None]]:
    """For each time that it is present: rows of a `TrackPolyline`, its speed at the first, and when it has left."""
    low, high = clip.steps.searchsorted([actor.track.start, min(actor.track.stop, until * RATE + clip.steps[0] + 1e-6)])
    motion = clip.motion(actor, clip.steps[low:high])
    times = np.round((clip.steps[low : high + 1] - clip.steps[0]) / RATE, 6)
    spans = np.flatnonzero(np.diff(np.isfinite(motion[:, 0]), prepend=False, append=False)).reshape(-1, 2)
    for first, stop in spans.tolist():
        own = motion[first:stop]
        angles, (yaw, _, _, east, north) = own[:, 3:6], own[0, 3:].tolist()
        points = own[:, :3] - Rotation.from_euler("ZYX", angles).apply((*centre, actor.size[2] / 2))
        speed = round(east * math.cos(yaw) + north * math.sin(yaw), 6)
        leaves = float(times[stop]) if stop < len(times) and times[stop] <= until else None
        yield np.column_stack([times[first:stop], points.round(4), angles.round(6)]), speed, leaves


def _position(row: np.ndarray) -> TrackPosition:
    _, x, y, z, h, p, r = row.tolist()
    return TrackPosition(x=x, y=y, z=z, h=h, p=p, r=r)
