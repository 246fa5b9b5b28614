"""An interface's spaces, as Gymnasium states them."""

import numpy as np
from gymnasium import spaces

from lw_core.scenarios.environment.features import BOUND, OTHERS, SIZE
from lw_core.scenarios.environment.policies import Interface
from lw_core.scene.classes import FREE
from lw_core.scene.lattice import GRID


def observation_space(interface: Interface) -> spaces.Space:
    if interface.observation == "vector":
        return spaces.Box(-BOUND, BOUND, (SIZE,))
    return spaces.Dict(ego=spaces.Box(-BOUND, BOUND, (OTHERS,)), occupancy=spaces.Box(0, int(FREE), GRID, np.uint8))


def action_space(interface: Interface) -> spaces.Space:
    if interface.action == "discrete":
        return spaces.Discrete(interface.choices)
    return spaces.Box(-1.0, 1.0, (1 + interface.steering,))
