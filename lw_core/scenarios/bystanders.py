"""Who is in the way of a scenario's cast."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lw_core.scenarios.contact import first_overlaps
from lw_core.scene.actor import Actor
from lw_core.scene.track import Track

CLEARANCE = 0.25
"""Whoever comes nearer than this to the cast is in their way."""


def in_the_way(cast: Sequence[Actor], others: Sequence[Actor], steps: int) -> list[int]:
    """Free actors that start anywhere on the cast's paths, and pinned ones that would meet them."""
    waiting = [a if a.intent.pinned else replace(a, track=Track.standing(a.first_pose, steps)) for a in others]
    return met_by(cast, waiting, steps)


def met_by(cast: Sequence[Actor], others: Sequence[Actor], steps: int) -> list[int]:
    if not others:
        return []
    these, those = (np.array([actor.track.during(0, steps) for actor in actors]) for actors in (cast, others))
    own_sizes, sizes = (np.array([actor.size for actor in actors]) for actors in (cast, others))
    met = first_overlaps(these, own_sizes, those, sizes, CLEARANCE) >= 0
    return [others[column].id for column in np.flatnonzero(met.any(0)).tolist()]
