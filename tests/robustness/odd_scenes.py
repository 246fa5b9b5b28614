"""Scenes that are valid, and unlike any street."""

from dataclasses import replace

import numpy as np

from lw_core.scene import edits
from lw_core.scene.actor import EGO, Intent
from lw_core.scene.background import Background
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.track import Track
from tests.samples import background_of, street, street_labels


def nothing():
    """The ego, with no ground and no motion."""
    scene = street(1)
    return replace(scene, background=Background(), actors={EGO: scene.ego})


def air():
    """As a frame of free voxels is imported."""
    return replace(street(1), background=background_of(np.full_like(street_labels(), FREE)))


def no_road():
    labels = street_labels()
    labels[labels == ROAD] = Label.TERRAIN
    return replace(street(31), background=background_of(labels))


def far_actor():
    return edits.move(street(31), 1, edits.MAX_COORDINATE, -edits.MAX_COORDINATE)


def far_ego():
    return edits.move(street(31), EGO, edits.MAX_COORDINATE, edits.MAX_COORDINATE)


def parked_nowhere():
    return edits.set_intent(nothing(), EGO, Intent(parked=True))


def brief_ego():
    """A log in which the ego enters late and leaves early."""
    scene = street(31)
    return scene.with_actors(replace(scene.ego, track=Track(scene.ego.track.poses[2:9], 2), intent=Intent(pinned=True)))


ODD_SCENES = [nothing, air, no_road, far_actor, far_ego, parked_nowhere, brief_ego]
