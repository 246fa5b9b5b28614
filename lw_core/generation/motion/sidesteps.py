"""A rule: people step aside for one another. G_M can only steer and brake them, which is too little in a group."""

import numpy as np

from lw_core.generation.motion.lines import clearance, on_one_level
from lw_core.models.kernels import Record, inner, kernel
from lw_core.scene.lattice import RATE

ELBOW_ROOM, SIDESTEP = 0.06, 0.08
"""In metres: the gap that they keep between boxes, and by how much a step aside may exceed a step ahead."""
NEAR = 4.0
"""Those who are more metres apart do not meet before the next plan."""
CRAWLING = 2.0
"""In m/s. A faster vehicle is G_M's to avoid, or a pedestrian would be swept along by it."""


@kernel
def step_aside(moves: np.ndarray, agents: np.ndarray, indices: np.ndarray) -> None:
    """Shift the coming moves of the pedestrians among `indices` (N, 2) away from those that they would brush."""
    for step in range(1, moves.shape[2]):
        for world, row in indices:
            for number in range(agents.shape[1] if agents[world, row].walks else 0):
                if number != row and _may_brush(agents[world, row], agents[world, number]):
                    _make_room(agents[world, row], moves[world, row], agents[world, number], moves[world, number], step)


@inner
def _make_room(me: Record, own: np.ndarray, other: Record, theirs: np.ndarray, step: int) -> None:
    size, other_size = (me.length, me.width), (other.length, other.width)
    pose, other_pose = _place(me, own, step), _place(other, theirs, step)
    lack = ELBOW_ROOM - clearance(pose, size, other_pose, other_size)
    if lack > 0 and other.walks and not np.isnan(me.set_speed):
        # A tracker's boxes are wider than people are, so those who were recorded side by side may overlap.
        lack -= max(ELBOW_ROOM - clearance(_place(me, own, 0), size, _place(other, theirs, 0), other_size), 0.0)
    if lack > 0:
        dx, dy, cos, sin = pose[0] - other_pose[0], pose[1] - other_pose[1], other_pose[2], other_pose[3]
        # Away from the nearest point of a long box's spine, and not along its side.
        spine = max(other.length - other.width, 0.0) / 2
        along = min(max(dx * cos + dy * sin, -spine), spine)
        dx, dy = dx - along * cos, dy - along * sin
        share = min(1.5 * lack, SIDESTEP + me.speed / RATE) / (np.hypot(dx, dy) + 1e-9)
        for later in range(step, len(own)):
            own[later, 0], own[later, 1] = own[later, 0] + share * dx, own[later, 1] + share * dy


@inner
def _may_brush(me: Record, other: Record) -> bool:
    near = max(abs(other.x - me.x), abs(other.y - me.y)) < NEAR + other.length / 2
    return near and other.present and (other.walks or other.speed < CRAWLING) and on_one_level(me, other)


@inner
def _place(agent: Record, moves: np.ndarray, step: int) -> tuple[float, float, float, float]:
    """x, y, and the cosine and sine of the yaw. One that G_M does not drive is taken to keep its velocity."""
    cos, sin, gone = np.cos(moves[step, 3]), np.sin(moves[step, 3]), 0.0 if agent.driven else agent.speed * step / RATE
    return moves[step, 0] + gone * cos, moves[step, 1] + gone * sin, cos, sin
