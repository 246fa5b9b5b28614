"""Between the simulation and G_M's agents: what is observed at a plan, and the moves that are played until the next.

`moves` is (worlds, actors, REPLAN + 1, 9). A move is a pose, a speed, an acceleration and a curvature, and the first
is the state at the plan's start. `held` (worlds, actors, 2) has each column's id and controller as of that plan.
"""

import numpy as np

from lw_core.generation.motion.agents import rolled_out
from lw_core.generation.motion.paths import wrapped
from lw_core.generation.motion.sampling import REPLAN
from lw_core.models.kernels import Record, kernel
from lw_core.scene.classes import PROPS
from lw_core.simulation.state import DIFFUSION, PARKED
from lw_core.simulation.vehicle import HARDEST_ACCELERATION, HARDEST_BRAKING

SPEED, ACCELERATION, CURVATURE, COLUMNS = range(6, 10)
BROKEN_DOWN = 25.0
"""Others go round an actor that G_M does not drive once it has stood for this many seconds."""
_PROPS = tuple(map(int, PROPS))


@kernel
def lapsed(
    moves: np.ndarray,
    held: np.ndarray,
    since: np.ndarray,
    run_out: np.ndarray,
    ids: np.ndarray,
    controllers: np.ndarray,
    poses: np.ndarray,
) -> tuple[bool, np.ndarray]:
    """Whether any world needs a new plan, and which: its plan has run out, or an actor is new or was moved."""
    due = np.zeros(len(moves), np.bool_)
    for world, column in np.ndindex(ids.shape):
        if controllers[world, column] == DIFFUSION:
            x, planned = poses[world, column, 0], moves[world, column, min(max(since[world], 0), REPLAN), 0]
            is_new = held[world, column, 0] != ids[world, column] or held[world, column, 1] != DIFFUSION
            due[world] |= run_out[world] or is_new or (np.isfinite(x) and x != planned)
    return bool(due.any()), due


@kernel
def next_moves(moves: np.ndarray, since: np.ndarray, mine: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Poses (N, 6) and speeds (N,)."""
    worlds, columns = mine.nonzero()
    poses, speeds = np.empty((len(worlds), 6)), np.empty(len(worlds))
    for row in range(len(worlds)):
        move = moves[worlds[row], columns[row], since[worlds[row]] + 1]
        for axis in range(6):
            poses[row, axis] = move[axis]
        speeds[row] = move[SPEED]
    return poses, speeds


@kernel
def observe(
    agents: np.ndarray,
    is_new: np.ndarray,
    last: np.ndarray,
    seconds: float,
    hand: float,
    poses: np.ndarray,
    sizes: np.ndarray,
    speeds: np.ndarray,
    accelerations: np.ndarray,
) -> None:
    """Bring one world's agents up to its state, `seconds` after a plan. `last` (actors, 9) are their last moves."""
    for row in range(len(agents)):
        me, pose, speed = agents[row], poses[row], speeds[row]
        if me.driven:
            me.acceleration, me.curvature = last[row, ACCELERATION], last[row, CURVATURE]
        elif not is_new[row]:
            turn = wrapped(pose[3] * hand - me.yaw) / max(speed * seconds, 2.0)
            me.acceleration = min(max(accelerations[row], -HARDEST_BRAKING), HARDEST_ACCELERATION)
            me.curvature = turn if np.isfinite(turn) else 0.0
        me.x, me.y, me.z, me.yaw = (
            pose[0],
            pose[1] * hand,
            pose[2] - sizes[row, 2] / 2,
            pose[3] * hand + np.pi * (speed < 0),
        )
        me.speed, me.present = abs(speed), np.isfinite(pose[0])


@kernel
def note_who_stays(agents: np.ndarray, due: np.ndarray, labels: np.ndarray, controllers: np.ndarray) -> None:
    """Among those whom G_M does not drive."""
    for world, column in np.ndindex(agents.shape):
        me: Record = agents[world, column]
        controller = controllers[world, column]
        if due[world] and controller != DIFFUSION:
            me.fixed = controller == PARKED or labels[world, column] in _PROPS or me.waited > BROKEN_DOWN


@kernel
def work_out(
    moves: np.ndarray,
    due: np.ndarray,
    poses: np.ndarray,
    agents: np.ndarray,
    indices: np.ndarray,
    hands: np.ndarray,
    controls: np.ndarray,
) -> None:
    """The next moves of the worlds that are due. Only those at `indices` (N, 2) move, by controls (N, REPLAN, 2)."""
    for world in np.flatnonzero(due):
        for column, step, axis in np.ndindex(moves.shape[1:]):
            moves[world, column, step, axis] = poses[world, column, axis] if axis < SPEED else 0.0
    for row in range(len(indices)):
        world, column = indices[row]
        own, me, hand = moves[world, column], agents[world, column], hands[world]
        ahead = rolled_out(me, me.x, me.y, me.yaw, me.speed, controls[row])
        for step in range(REPLAN):
            move, (x, y, yaw, speed) = own[step + 1], ahead[step]
            move[0], move[1], move[3], move[SPEED] = x, y * hand, yaw * hand, speed
            move[ACCELERATION], move[CURVATURE] = controls[row, step, 0] * (speed > 0), controls[row, step, 1]
