"""The road network as strokes of paint, laid on a tile's ground.

A stroke is a straight row of `START`, `END`, `WIDTH` and `COLOUR`. Each part of the network is turned into strokes
when a tile first shows it, so a town's map costs only what is on the ground in view.
"""

from collections.abc import Iterable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import shapely
from numpy.typing import ArrayLike

from lw_core.look.mesh import Mesh, rgb
from lw_core.look.plots import Plot
from lw_core.look.solids import ring
from lw_core.roads.building.numbering import is_inferred
from lw_core.scene.background import Background, Tile
from lw_core.scene.lattice import TILE, VOXEL, voxel_index
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import CARRIAGEWAY, Area, Lane, Marking, Signal
from lw_core.scene.track import turned
from lw_core.voxels.ground import relief
from lw_core.voxels.mesh import quad_triangles
from lw_core.voxels.paving import STOREY

START, END, WIDTH, COLOUR = slice(0, 3), slice(3, 6), 6, slice(7, 10)
NO_STROKES = np.empty((0, 10))

LINE_WIDTH, DOUBLE_GAP, STOP_WIDTH, ZEBRA_WIDTH = 0.15, 0.28, 0.45, 0.5
BROKEN, GIVE_WAY, INFERRED_DASH = (3.0, 9.0), (0.6, 1.0), (1.0, 1.8)
"""The length of a dash, and the distance from one to the next, in metres."""
ARROW_SPACING = 12.0
MOST_TURN, LONGEST_STROKE = 0.06, 15.0
"""In radians and metres: what one stroke of a lane's middle may stand for."""
SLOPING_PIECES = 8
"""On a slope, paint bends after this many half voxels."""
WHITE = "#f2f2ee"
PAINTS = {"yellow": "#f4c430", "orange": "#f08a24", "red": "#e0483c", "green": "#3fae6c", "blue": "#3f8cf0"}
LANE_COLOURS = {"driving": "#58c8ff", "biking": "#6fe39a"}
INFERRED_COLOUR, OTHER_LANE_COLOUR = "#ffb04a", "#a9a2c8"
UNPAVED_COLOUR, UNDER_GROUND = "#4a505c", 0.35
_BEYOND_COLOURS = {**dict.fromkeys(CARRIAGEWAY, "#777d83"), "sidewalk": "#aeb1a8"}
_BEYOND_DEPTH, _BEYOND_OVERLAP = 0.06, 0.3

# Symbols, with x along the direction of travel and y to the left.
_CHEVRON = np.array([[-0.6, 0.55], [0.4, 0.0], [-0.6, -0.55]])
_TRIANGLE = np.array([[-1.8, 0.8], [-1.8, -0.8], [-5.0, 0.0], [-1.8, 0.8]])
_LETTERS = (
    [(0, 0), (0, 1), (1, 1), (1, 0), (2, 0), (2, 1)],
    [(0, 0.5), (2, 0.5), (2, 0), (2, 1)],
    [(0, 0), (0, 1), (2, 1), (2, 0), (0, 0)],
    [(0, 0), (2, 0), (2, 1), (1, 1), (1, 0)],
)
_STOP = [np.array(letter) * (1.0, -0.42) + (-4.0, 1.23 - 0.68 * place) for place, letter in enumerate(_LETTERS)]
_HALVES = np.array([[-0.5], [-0.5], [0.5], [0.5]])

Painted = Marking | Area | Signal
_strokes: WeakKeyDictionary[Painted, np.ndarray] = WeakKeyDictionary()
_strips: WeakKeyDictionary[Lane, np.ndarray] = WeakKeyDictionary()
_pale_strips: WeakKeyDictionary[Lane, np.ndarray] = WeakKeyDictionary()


def paint_mesh(plot: Plot, parts: Iterable[Painted], exact: bool) -> Mesh:
    """Markings, stop lines, crossings and bays."""
    return draped(plot, [_painted(part) for part in parts], lift=0.03, exact=exact)


def lanes_mesh(plot: Plot, lanes: Iterable[Lane], exact: bool) -> Mesh:
    """Centre lines, with arrows on the lanes that carry traffic."""
    lines = [_centre_line(lane, is_inferred(plot.network, lane.id)) for lane in lanes]
    return draped(plot, lines, lift=0.07, exact=exact)


def network_mesh(lanes: Iterable[Lane]) -> Mesh:
    """Whole lanes with their middles, a little under the ground, so that they show only where there is none."""
    rows = np.concatenate([NO_STROKES, *map(_strip, lanes)])
    # Paint is blended in the order given, so the middles come last.
    return _ribbons(rows[(-rows[:, WIDTH]).argsort(kind="stable")])


def beyond_mesh(lanes: Iterable[Lane], land: Background) -> Mesh:
    """Pale road and sidewalks, where the network runs on past the ground."""
    rows = np.concatenate([NO_STROKES, *(_pale_strip(lane) for lane in lanes if lane.kind in _BEYOND_COLOURS)])
    return widened(_ribbons(rows[~(land.has(rows[:, START][:, :2]) & land.has(rows[:, END][:, :2]))]))


def widened(mesh: Mesh) -> Mesh:
    """Paint as plain triangles of its true width."""
    if mesh.edges is None:
        return mesh
    return replace(mesh, points=mesh.points + mesh.edges * mesh.edges[:, 2:] * (1, 1, 0), edges=None)


def _pale_strip(lane: Lane) -> np.ndarray:
    if lane not in _pale_strips:
        # Sidewalks lie lower, so that the road wins where they overlap.
        points = _thinned(lane.line) - (0, 0, _BEYOND_DEPTH * (1 + (lane.kind == "sidewalk")))
        rows = strokes(points, float(np.median(lane.width)) + _BEYOND_OVERLAP, _BEYOND_COLOURS[lane.kind])
        ahead = rows[:, END] - rows[:, START]
        rows[:, END] += _BEYOND_OVERLAP * ahead / np.linalg.norm(ahead, axis=1, keepdims=True).clip(1e-6)
        _pale_strips[lane] = rows
    return _pale_strips[lane]


def _ribbons(rows: np.ndarray) -> Mesh:
    moves = (rows[:, END] - rows[:, START])[:, :2]
    left = turned(moves / np.hypot(*moves.T).clip(1e-6)[:, None], np.pi / 2)
    points = np.stack([rows[:, START], rows[:, END], rows[:, END], rows[:, START]], 1)
    edges = np.concatenate([np.tile(left[:, None], (1, 4, 1)), rows[:, WIDTH, None, None] * _HALVES], -1)
    return Mesh(points.reshape(-1, 3), rows[:, COLOUR].repeat(4, 0), quad_triangles(len(rows)), edges.reshape(-1, 3))


def _strip(lane: Lane) -> np.ndarray:
    if lane not in _strips:
        points, width = _thinned(lane.line) - (0, 0, UNDER_GROUND), float(np.median(lane.width))
        middle = strokes(points + np.array([0, 0, 0.05]), 0.1, LANE_COLOURS[lane.kind])
        _strips[lane] = np.concatenate([strokes(points, width, UNPAVED_COLOUR), middle])
    return _strips[lane]


def strokes(points: np.ndarray, width: float, colour: str) -> np.ndarray:
    """Along each of the polylines (..., K, 3)."""
    start, end = points[..., :-1, :].reshape(-1, 3), points[..., 1:, :].reshape(-1, 3)
    return np.column_stack([start, end, np.tile([width, *rgb(colour)], (len(start), 1))])


def beside_stop_line(signal: Signal, offsets: ArrayLike) -> np.ndarray:
    """Points (..., 3) at `offsets` (..., 2) from the stop line's middle: ahead, and to a driver's left."""
    left, right = signal.stop_line
    ahead = np.arctan2(*(left - right)[1::-1]) - np.pi / 2
    return ring(turned(offsets, ahead), 0.0) + (left + right) / 2


def paint_height(tile: Tile) -> np.ndarray:
    """(X, Y): the height that paint lies at, carried over the gaps in recorded ground. NaN beyond the scene."""
    gaps = np.isnan(tile.ground) & tile.known
    return np.where(gaps, relief(tile), tile.ground) if gaps.any() else tile.ground


def draped(plot: Plot, parts: list[np.ndarray], *, lift: float, exact: bool) -> Mesh:
    """The pieces of strokes that are on a tile's ground. On the `exact` voxels, each is level on its own step."""
    tile, rows = plot.tile, np.concatenate([NO_STROKES, *parts])
    ends = voxel_index(np.stack([rows[:, START], rows[:, END]]))[..., :2] - tile.corner[:2]
    rows = rows[((ends.max(0) >= 0) & (ends.min(0) < TILE)).all(1)]
    moves = rows[:, END] - rows[:, START]
    lengths = np.hypot(moves[:, 0], moves[:, 1])
    counts = np.ceil(lengths / (VOXEL / 2)).astype(int)
    row = np.repeat(np.arange(len(rows)), counts)
    piece = np.arange(len(row)) - (counts.cumsum() - counts)[row]
    middles = rows[row, START] + moves[row] * ((piece + 0.5) / counts[row])[:, None]
    column = voxel_index(middles[:, :2]) - tile.corner[:2]
    height = paint_height(tile)[tuple(column.clip(0, TILE - 1).T)]
    # A bridge's paint does not belong on the road below it.
    shown = ((column >= 0) & (column < TILE)).all(1) & (np.abs(height - middles[:, 2]) < STOREY)
    goes_on = shown[1:] & shown[:-1] & (row[1:] == row[:-1])
    if exact:
        goes_on &= np.abs(np.diff(height)) < 0.01
    elif not plot.level:
        goes_on &= piece[1:] % SLOPING_PIECES > 0
    first = np.flatnonzero(shown & ~np.insert(goes_on, 0, False)[: len(shown)])
    last = np.flatnonzero(shown & ~np.append(goes_on, False)[: len(shown)])

    row = row[first]
    shares = np.column_stack([piece[first], piece[last] + 1, piece[last] + 1, piece[first]]) / counts[row, None]
    points = rows[row, None, START] + moves[row, None] * shares[..., None]
    points[..., 2] = (height[first, None] if exact else plot.height(points)) + lift
    left = turned(moves[row, :2] / lengths[row, None], np.pi / 2)
    edges = np.concatenate([np.tile(left[:, None], (1, 4, 1)), rows[row, WIDTH, None, None] * _HALVES], -1)
    return Mesh(points.reshape(-1, 3), rows[row, COLOUR].repeat(4, 0), quad_triangles(len(row)), edges.reshape(-1, 3))


def _painted(part: Painted) -> np.ndarray:
    if part not in _strokes:
        if isinstance(part, Marking):
            found = _marking(part)
        elif isinstance(part, Signal):
            found = _stop_line(part)
        else:
            found = _zebra(part) if part.kind == "crossing" else [strokes(_closed(part.outline), 0.1, WHITE)]
        _strokes[part] = np.concatenate([NO_STROKES, *found])
    return _strokes[part]


def _marking(marking: Marking) -> list[np.ndarray]:
    line, kinds, colour = Line(marking.points), marking.kind.split(), PAINTS.get(marking.colour, WHITE)
    offsets = (0.0,) if len(kinds) == 1 else (DOUBLE_GAP / 2, -DOUBLE_GAP / 2)
    return [
        strokes(line.position(_dashes(line, *BROKEN) if kind == "broken" else line.stations, t), LINE_WIDTH, colour)
        for kind, t in zip(kinds, offsets, strict=True)
        if kind != "none"
    ]


def _dashes(line: Line, dash: float, period: float) -> np.ndarray:
    """(N, 3): the s of each dash's start, middle and end. A whole number fit, so that lines join up evenly."""
    count = max(round(line.length / period), 1)
    shares = np.arange(count)[:, None] + 0.5 + np.array([-0.5, 0.0, 0.5]) * dash / period
    return shares * line.length / count


def _stop_line(signal: Signal) -> list[np.ndarray]:
    line = Line(signal.stop_line)
    across = line.position(_dashes(line, *GIVE_WAY)) if signal.kind == "yield" else signal.stop_line
    lanes = max(len(signal.lanes), 1)
    middles = ((np.arange(lanes) + 0.5) / lanes - 0.5)[:, None, None] * (0.0, line.length)
    symbols = {"light": [], "stop": _STOP, "yield": [_TRIANGLE]}[signal.kind]
    words = (strokes(beside_stop_line(signal, symbol + middles), LINE_WIDTH, WHITE) for symbol in symbols)
    return [strokes(across, STOP_WIDTH, WHITE), *words]


def _zebra(crossing: Area) -> list[np.ndarray]:
    """Bars across the way that people walk, cut to the outline."""
    if len(outline := crossing.outline) < 3:
        return []
    yaw = np.arctan2(*(outline[1] - outline[0])[1::-1])
    local = turned(outline[:, :2], -yaw)
    (first, low), (last, high) = local.min(0), local.max(0)
    count = max(int((last - first) / (2 * ZEBRA_WIDTH)), 1)
    rungs = [[(x, low), (x, high)] for x in first + (np.arange(count) + 0.5) / count * (last - first)]
    bars = shapely.bounds(shapely.intersection(shapely.linestrings(rungs), shapely.make_valid(shapely.Polygon(local))))
    ends = ring(turned(bars[np.isfinite(bars[:, 0])].reshape(-1, 2, 2), yaw), outline[:, 2].mean())
    return [strokes(ends, ZEBRA_WIDTH, WHITE)]


def _centre_line(lane: Lane, inferred: bool) -> np.ndarray:
    line = lane.line
    points = line.position(_dashes(line, *INFERRED_DASH)) if inferred else _thinned(line)
    if lane.kind not in LANE_COLOURS:
        return strokes(points, 0.05, OTHER_LANE_COLOUR)
    colour = INFERRED_COLOUR if inferred else LANE_COLOURS[lane.kind]
    s = _dashes(line, 0.0, ARROW_SPACING)[:, :1]
    arrows = line.position(s) + ring(turned(_CHEVRON, line.heading(s)), 0.0)
    return np.concatenate([strokes(points, 0.1, colour), strokes(arrows, 0.2, colour)])


def _thinned(line: Line) -> np.ndarray:
    """Its points, without those between which it hardly turns. A town's lanes have too many to draw."""
    sides = np.diff(line.points, axis=0)
    turned_so_far = np.abs(np.diff(np.unwrap(np.arctan2(sides[:, 1], sides[:, 0])))).cumsum()
    progress = (turned_so_far / MOST_TURN + line.stations[1:-1] / LONGEST_STROKE).astype(int)
    return line.points[np.concatenate([[True], np.diff(progress, prepend=0) > 0, [True]])]


def _closed(outline: np.ndarray) -> np.ndarray:
    return np.concatenate([outline, outline[:1]])
