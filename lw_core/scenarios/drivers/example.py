"""A driver to copy and change. Run it with `--ego lw_core.scenarios.drivers.example:Wary`."""

import numpy as np

from lw_core import Controls, Label, Observation
from lw_core.scene.lattice import voxel_index

NO_OBSTACLE = [Label.DRIVEABLE_SURFACE, Label.OTHER_FLAT, Label.SIDEWALK, Label.TERRAIN, Label.FREE]


class Wary:
    """Keeps its lane, and brakes for whatever the occupancy grid shows straight ahead."""

    def step(self, seen: Observation) -> Controls:
        # The grid's origin is under the ego, with x forward and y left.
        (near, right, low), (_, left, high) = voxel_index([[2.5, -1.0, 0.7], [2.5, 1.0, 1.7]])
        taken = ~np.isin(seen.occupancy[near:, right : left + 1, low:high], NO_OBSTACLE).all((1, 2))
        room = 0.4 * taken.argmax() - 2.0 if taken.any() else np.inf
        safe_speed = np.sqrt(2 * 4.0 * max(room, 0.0))
        acceleration = 4 * (min(seen.wanted_speed, safe_speed) - seen.speed)
        return Controls(float(np.clip(acceleration, -8.0, 2.0)), seen.keep_lane())
