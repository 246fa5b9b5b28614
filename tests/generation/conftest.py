import numpy as np
import pytest

import lw_core
from lw_core.scene.actor import Actor
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, Track


@pytest.fixture(scope="session")
def street():
    return lw_core.generate(1, lw_core.Conditions("street", 0.6, 0.2))


@pytest.fixture(scope="session")
def lane():
    """A recorded two-lane road along x, with the ego at x = -30 in its right lane."""
    labels = np.full((200, 200, 16), FREE, np.uint8)
    labels[:, :, 2], labels[:, 88:122, 2], labels[:, 95:115, 2] = Label.TERRAIN, Label.SIDEWALK, ROAD
    lanes = np.where(np.arange(25) > 12, np.pi, 0.0) * np.ones((25, 1))
    latents = Latents.of_voxels(labels, (0, 0, 0), Origin.RECORDED).along(lanes, (0, 0))
    ground = Background().pasted(Block(labels, (0, 0, 0), np.ones((200, 200), bool)), latents)
    ego = Actor(0, Label.CAR, (4.6, 1.9, 1.6), Track.standing(Pose(-30.0, 0.0, 1.0, 0.0)))
    return Scene(ground, {0: ego}, 1, mount=(0.0, 0.0, -1.0))
