"""What the roaming network sees in one actor's frame. Training and generation both build it here."""

import numba
import numpy as np
from scipy import ndimage

from lw_core.scene.classes import PROPS, ROAD, Label
from lw_core.scene.lattice import VOXEL

# A road map is (X, Y, 4) int8. Its channels:
EDGE, KIND, FLOW_X, FLOW_Y = range(4)
EDGE_STEP = 1 / 16
"""Metres to a unit of EDGE, the distance to the road's edge, which is positive on the road."""
UNSEEN, PLAIN, WALKWAY = range(3)
_FARTHEST = 21
"""Columns from the edge at which EDGE is at its limit."""
_EDGES = np.rint(
    np.clip((np.outer(np.sqrt(np.arange(_FARTHEST**2 + 1)), [-1, 1]) + 0.5) * VOXEL / EDGE_STEP, -127, 127)
).astype(np.int8)
"""EDGE for each squared distance in columns, off the road and on it."""

# An actor's state is a row of these:
X, Y, YAW, SPEED, LENGTH, WIDTH, WALKS, CYCLES, FIXED, ACCELERATION, TURN_RATE, LATER_X, LATER_Y, WAITED = range(14)
UNDER_LIGHTS, STATE = 14, 15
LATER = 20
"""LATER_X and LATER_Y are where a pinned actor will be after this many steps, and WAITED is for how many seconds it
has hardly moved. UNDER_LIGHTS is 1 in a training town with lights, which no voxel shows. Whatever is unknown is NaN."""

_AHEAD = np.array([-9, -5, -2.5, 0, 2, 4, 6, 8, 10, 12, 14.5, 17, 20, 23, 27, 31, 36, 42, 50, 60])
_ASIDE = np.array([-20, -14, -10, -7.5, -5.5, -4, -2.6, -1.3, 0, 1.3, 2.6, 4, 5.5, 7.5, 10, 14, 20])
POINTS = np.array([(ahead, aside) for ahead in _AHEAD for aside in _ASIDE])
"""Where an actor looks at the ground, in its own frame."""
WALKER_SCALE = 0.35
"""A pedestrian looks less far."""
_CHANNELS = 5
GROUND = len(POINTS) * _CHANNELS
OWN = 22
NEIGHBOURS, OTHER = 10, 21
OF_HEADINGS = [7, 8, 14, 15, 16]
"""The numbers about a neighbour that tell which way it faces."""


def road_map(label: np.ndarray, unseen: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """From each column's ground class, whether nothing is known of it, and its direction of travel or NaN."""
    view = np.zeros((*label.shape, 4), np.int8)
    if unseen.any() and not unseen.all():
        # A road does not end where the view of it does.
        i, j = ndimage.distance_transform_edt(unseen, return_distances=False, return_indices=True)
        label = label.take(i * label.shape[1] + j)
    road = label == int(ROAD)
    squared = np.full(road.shape, len(_EDGES) - 1, np.uint16)
    _squared_distances(np.argwhere(road ^ ndimage.binary_erosion(road, border_value=1)), squared)
    view[..., EDGE] = _EDGES.take(2 * squared + road)
    view[..., KIND] = np.int8(PLAIN) + (label == int(Label.SIDEWALK))
    view[unseen, KIND] = UNSEEN
    lanes = road & np.isfinite(flow)
    view[lanes, FLOW_X], view[lanes, FLOW_Y] = (np.rint(100 * part(flow[lanes])) for part in (np.cos, np.sin))
    return view


@numba.njit(cache=True, nogil=True)
def _squared_distances(points: np.ndarray, out: np.ndarray) -> None:
    """Lower `out` to each column's squared distance to the nearest of `points`, as far as EDGE can tell it."""
    for i, j in points:
        low = max(j - _FARTHEST, 0)
        for a in range(max(i - _FARTHEST, 0), min(i + _FARTHEST + 1, len(out))):
            row = out[a, low : j + _FARTHEST + 1]
            for b in range(len(row)):
                row[b] = min(row[b], (a - i) ** 2 + (low + b - j) ** 2)


def actor_states(poses: np.ndarray, sizes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(..., A, STATE) float32 from x, y and yaw (..., A, 3), with nothing known yet of anyone's motion."""
    states = np.full((*poses.shape[:-1], STATE), np.nan, np.float32)
    states[..., [X, Y, YAW]], states[..., [LENGTH, WIDTH]] = poses, sizes[:, :2]
    states[..., WALKS], states[..., CYCLES] = classes == Label.PEDESTRIAN, classes == Label.BICYCLE
    states[..., FIXED], states[..., [WAITED, UNDER_LIGHTS]] = np.isin(classes, PROPS), 0
    return states


def views_of(
    road: np.ndarray, states: np.ndarray, rows: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ground (N, GROUND), own (N, OWN) and others (N, NEIGHBOURS, OTHER) for `rows` of `states` (A, STATE).

    Positions are metres from the corner of `road`. A row of `targets` (N, 3) is a place to reach and the seconds
    until then; a goal has no time, and an actor with neither has no place.
    """
    ground, own, others = blank(len(rows))
    for n, row in enumerate(rows):
        look(road, states, row, targets[n], ground[n], own[n], others[n])
    return ground, own, others


def blank(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shapes = ((count, GROUND), (count, OWN), (count, NEIGHBOURS, OTHER))
    return np.zeros(shapes[0], np.float32), np.zeros(shapes[1], np.float32), np.zeros(shapes[2], np.float32)


@numba.njit(cache=True, nogil=True)
def look(
    road: np.ndarray,
    states: np.ndarray,
    row: int,
    target: np.ndarray,
    ground: np.ndarray,
    own: np.ndarray,
    others: np.ndarray,
) -> None:
    """Fill in one actor's view."""
    _look_at_ground(road, states[row], ground)
    _look_at_self(states[row], target, own)
    _look_at_others(states, row, others)


@numba.njit(cache=True, nogil=True)
def _look_at_ground(road: np.ndarray, me: np.ndarray, out: np.ndarray) -> None:
    """Five numbers a point: seen, distance to the road's edge, walkway, and the flow along and across the actor."""
    cos, sin = np.cos(me[YAW]), np.sin(me[YAW])
    scale = WALKER_SCALE if me[WALKS] else 1.0
    for number in range(len(POINTS)):
        ahead, aside = scale * POINTS[number, 0], scale * POINTS[number, 1]
        x, y = (me[X] + cos * ahead - sin * aside) / VOXEL, (me[Y] + sin * ahead + cos * aside) / VOXEL
        if 0 <= x < road.shape[0] and 0 <= y < road.shape[1] and road[int(x), int(y), KIND] != UNSEEN:
            i, j, at = int(x), int(y), number * _CHANNELS
            edge = road[i, j, EDGE] * EDGE_STEP
            out[at] = 0.5
            out[at + 1] = 1.5 * edge / (abs(edge) + 2.5)
            out[at + 2] = 0.7 * (road[i, j, KIND] == WALKWAY)
            out[at + 3] = (cos * road[i, j, FLOW_X] + sin * road[i, j, FLOW_Y]) / 150
            out[at + 4] = (cos * road[i, j, FLOW_Y] - sin * road[i, j, FLOW_X]) / 150


@numba.njit(cache=True, nogil=True)
def _look_at_self(me: np.ndarray, target: np.ndarray, out: np.ndarray) -> None:
    out[0], out[1], out[2], out[3] = np.log(me[LENGTH]) - 1.5, me[WIDTH] - 2, 2 * me[WALKS], 2 * me[CYCLES]
    out[21] = 2 * me[UNDER_LIGHTS]
    if np.isfinite(me[SPEED]):
        out[4], out[5], out[6], out[7] = 1, me[SPEED] / 5 - 1.5, 2 * np.exp(-me[SPEED]), 2 * np.exp(-me[SPEED] / 5)
    if np.isfinite(me[ACCELERATION]):
        out[8], out[9], out[10] = 1, min(max(me[ACCELERATION], -6), 4) / 1.5, min(max(me[TURN_RATE], -1), 1) * 4
    if np.isfinite(target[0]):
        x, y = _relative(me, target[0] - me[X], target[1] - me[Y])
        far = np.hypot(x, y) + 1
        out[11], out[12], out[13], out[14], out[15] = 1, 2 * x / far, 3 * y / far, np.log(far) - 2.5, np.tanh(y / 3)
        if np.isfinite(target[2]):
            seconds, speed = max(target[2], 0.5), me[SPEED] if np.isfinite(me[SPEED]) else 0.0
            out[16], out[17], out[18] = 1, np.log(seconds), min(far / seconds / 5, 8) - 1.5
            out[19], out[20] = 3 * np.tanh((x - speed * seconds) / seconds**2 / 2), 3 * np.tanh(y / seconds**2 / 2)


@numba.njit(cache=True, nogil=True)
def _look_at_others(states: np.ndarray, row: int, out: np.ndarray) -> None:
    """The nearest actors, where those ahead and in line count as nearer."""
    me = states[row]
    cos, sin = np.cos(me[YAW]), np.sin(me[YAW])
    speed = me[SPEED] if np.isfinite(me[SPEED]) else 0.0
    ranks, chosen = np.full(NEIGHBOURS, 45.0**2), np.full(NEIGHBOURS, -1)
    for other in range(len(states)):
        dx, dy = states[other, X] - me[X], states[other, Y] - me[Y]
        x, y = cos * dx + sin * dy, cos * dy - sin * dx
        rank = (x * (0.35 if x > 0 else 1.2)) ** 2 + y * y * (1.0 if states[other, SPEED] > 2 else 5.0)
        worst = ranks.argmax()
        if other != row and rank < ranks[worst]:
            ranks[worst], chosen[worst] = rank, other
    for n in range(NEIGHBOURS):
        if chosen[n] < 0:
            continue
        it, view = states[chosen[n]], out[n]
        x, y = _relative(me, it[X] - me[X], it[Y] - me[Y])
        along, across = np.cos(it[YAW] - me[YAW]), np.sin(it[YAW] - me[YAW])
        gap = max(abs(x) - (me[LENGTH] + it[LENGTH] * abs(along) + it[WIDTH] * abs(across)) / 2, 0.0)
        view[0], view[1], view[2], view[3], view[4] = 1, x / 20, y / 10, np.tanh(x / 5), 2 * np.tanh(y / 3)
        view[5], view[6], view[7], view[8] = 2 * np.exp(-y * y / 4), 3 * np.exp(-gap / 6), along, across
        view[9], view[10], view[11], view[12] = it[LENGTH] / 5 - 1, it[WIDTH] - 2, it[WALKS], it[FIXED]
        if np.isfinite(it[SPEED]):
            closing = speed - it[SPEED] * along
            view[13], view[14], view[15] = it[SPEED] / 8 - 1, closing / 8, it[SPEED] * across / 5
            view[16] = min(max(closing, 0.0) ** 2 / (2 * gap + 1), 9.0) / 3 * (x > 0)
            view[20] = min(max(it[ACCELERATION], -4), 3) / 1.5 if np.isfinite(it[ACCELERATION]) else 0
        if np.isfinite(it[LATER_X]):
            later_x, later_y = _relative(me, it[LATER_X] - it[X], it[LATER_Y] - it[Y])
            view[17], view[18], view[19] = 1, later_x / 16, np.tanh((y + later_y) / 4) * 2


@numba.njit(cache=True, nogil=True)
def _relative(me: np.ndarray, dx: float, dy: float) -> tuple[float, float]:
    cos, sin = np.cos(me[YAW]), np.sin(me[YAW])
    return cos * dx + sin * dy, cos * dy - sin * dx
