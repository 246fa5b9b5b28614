"""The objects beside the roads at their true heights, each drawn by rule from its box."""

import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from lw_core.look.buildings import building, is_house
from lw_core.look.mesh import Mesh, joined, rgb
from lw_core.look.solids import SLANT, Faces, ball, block, box, lid, lit, loft, rectangle, ring, turned_solid
from lw_core.look.style import Style
from lw_core.scene.background import TileKey
from lw_core.scene.lattice import TILE, voxel_index
from lw_core.scene.objects import LABELS, LONGEST_ARM, Kind, Objects
from lw_core.scene.track import Pose, turned

STEEL, WHITE = rgb("#9aa0a8"), rgb("#f4f4f0")
LEAVES = [rgb(colour) for colour in ("#5f9a55", "#74a856", "#4f8c58", "#86ae58")]
_BARK, _STONE, _WOOD, _ORANGE = rgb("#7a5f48"), rgb("#c9bfae"), rgb("#b08f68"), rgb("#ff7a2e")
_BLUE, _BIN, _RED = rgb("#2f6fc4"), rgb("#4a6b5c"), rgb("#d9483b")
_POST_SPACING = 2.0
_HOUSE_PATH, _FORECOURT = 0.8, 3.5
PATCH = 2

Drawn = tuple[list[Faces], list[Faces]]
"""Convex masses that cast the shadow, and the faces that are seen."""


class Thing(NamedTuple):
    """One object as a value, so that it keeps its mesh through edits of the others."""

    kind: int
    pose: tuple[float, ...]
    size: tuple[float, ...]
    form: tuple[float, ...]


class Placed:
    """Objects by where they are. Only those that are asked for are made things, as a long drive has thousands."""

    def __init__(self, objects: Objects) -> None:
        middle, reach, fall = objects.position[:, :2], objects.reach + 1.0, objects.size[:, 2:] * SLANT
        self._low = voxel_index(middle - reach + np.minimum(fall, 0)) // TILE
        self._high = voxel_index(middle + reach + np.maximum(fall, 0)) // TILE
        self._patch = voxel_index(middle) // (TILE * PATCH)
        self._columns = objects.kind, np.column_stack([objects.position, objects.yaw]), objects.size, objects.form
        self._found: dict[tuple[str, TileKey], tuple[Thing, ...]] = {}

    def in_patch(self, patch: TileKey) -> tuple[Thing, ...]:
        """Those whose middles are in a square of PATCH tiles."""
        return self._things(("patch", patch), self._patch, self._patch)

    def shading(self, key: TileKey) -> tuple[Thing, ...]:
        """Those that may stand on a tile, or shade it."""
        return self._things(("tile", key), self._low, self._high)

    def every(self) -> tuple[Thing, ...]:
        return self._of_rows(np.arange(len(self._patch)))

    def _of_rows(self, rows: np.ndarray) -> tuple[Thing, ...]:
        kinds, *numbers = (column[rows].tolist() for column in self._columns)
        return tuple(map(Thing, kinds, *(map(tuple, column) for column in numbers)))

    def _things(self, name: tuple[str, TileKey], low: np.ndarray, high: np.ndarray) -> tuple[Thing, ...]:
        if name not in self._found:
            self._found[name] = self._of_rows(np.flatnonzero(((low <= name[1]) & (name[1] <= high)).all(1)))
        return self._found[name]


_placed: WeakKeyDictionary[Objects, Placed] = WeakKeyDictionary()


def placed(objects: Objects) -> Placed:
    if objects not in _placed:
        _placed[objects] = Placed(objects)
    return _placed[objects]


def shown(things: tuple[Thing, ...], style: Style) -> list[Thing]:
    return [thing for thing in things if LABELS[thing.kind] not in style.hidden]


def things_mesh(things: tuple[Thing, ...], style: Style) -> Mesh:
    return joined([drawn(thing, style.cut)[0] for thing in shown(things, style)])


@lru_cache(maxsize=2048)
def drawn(thing: Thing, cut: float | None) -> tuple[Mesh, list[np.ndarray]]:
    """Its mesh, and the outlines (K, 2) of its shadow on level ground. Under a `cut` it is drawn no taller."""
    size = np.minimum(thing.size, (np.inf, np.inf, np.inf if cut is None else max(cut, 0.1)))
    # Its size picks its colours, so that it keeps them when it is dragged.
    rng = np.random.default_rng(zlib.crc32(np.array(thing.size, np.float32).tobytes()))
    masses, faces = _SHAPES[Kind(thing.kind)](size, np.array(thing.form), rng)
    to_world = Pose(*thing.pose).matrix()
    points = [mass.corners.reshape(-1, 3) for mass in masses]
    fallen = [each[:, :2] @ to_world[:2, :2].T + to_world[:2, 3] + each[:, 2:] * SLANT for each in points]
    return lit(faces, to_world), [shapely.get_coordinates(shapely.LineString(each).convex_hull) for each in fallen]


@lru_cache(maxsize=2048)
def forecourt(thing: Thing) -> shapely.Geometry | None:
    """The gravel around a building. A block of flats has enough to reach the sidewalk and its neighbours."""
    if thing.kind != Kind.BUILDING:
        return None
    size = np.array(thing.size)
    outline = turned(rectangle(-size[:2] / 2, size[:2] / 2), thing.pose[3]) + thing.pose[:2]
    return shapely.Polygon(outline).buffer(_HOUSE_PATH if is_house(size) else _FORECOURT, quad_segs=2)


def _foliage(centre: tuple, radii: np.ndarray, colour: np.ndarray, rng: np.random.Generator, corners: int) -> Faces:
    unit = ball((0, 0, 0), 1.0, colour, corners, bands=(corners + 2) // 2)
    # A smooth function of place, so that faces which share a corner move it alike.
    lumps = 1 + 0.09 * np.sin(unit.corners @ rng.normal(0, 4, (3, 3)) + rng.uniform(0, 6, 3))
    return Faces(unit.corners * lumps * radii + centre, colour * rng.uniform(0.93, 1.07, (len(unit.corners), 1)))


def _tree(size: np.ndarray, form: np.ndarray, rng: np.random.Generator) -> Drawn:
    leaves, height, side = LEAVES[rng.integers(len(LEAVES))], size[2], rng.uniform(0, 2 * np.pi)
    bough = size[:2] * 0.22 * (np.cos(side), np.sin(side))
    faces = [
        turned_solid((0.2, 0.12), (-0.4, 0.6 * height), 4, _BARK),
        _foliage((*-0.2 * bough, 0.72 * height), size * (0.47, 0.47, 0.29), leaves, rng, corners=8),
        _foliage((*bough, 0.58 * height), size * (0.3, 0.3, 0.18), leaves * 0.92, rng, corners=5),
    ]
    return faces, faces


def _bush(size: np.ndarray, form: np.ndarray, rng: np.random.Generator) -> Drawn:
    leaves = LEAVES[rng.integers(len(LEAVES))] * 0.92
    faces = [_foliage((0, 0, 0.3 * size[2]), size * (0.52, 0.52, 0.7), leaves, rng, corners=6)]
    return faces, faces


def _tapered(size: np.ndarray, shoulder: float, top: float, colour: np.ndarray) -> list[Faces]:
    """A bar that narrows to the share `top` of its width, from the share `shoulder` of its height up."""
    foot = rectangle(-size[:2] / 2, size[:2] / 2)
    crest = ring(foot * (1, top), size[2])
    return [loft([ring(foot, -0.3), ring(foot, shoulder * size[2]), crest], colour), lid(crest, colour)]


def _hedge(size: np.ndarray, form: np.ndarray, rng: np.random.Generator) -> Drawn:
    faces = _tapered(size, 0.8, 0.6, LEAVES[0] * rng.uniform(0.9, 1.05))
    return faces[:1], faces


def _wall(size: np.ndarray, form: np.ndarray, rng: np.random.Generator) -> Drawn:
    faces = _tapered(size, 0.94, 0.7, _STONE)
    return faces[:1], faces


def _railing(size: np.ndarray, rails: list[tuple[float, float]], colour: np.ndarray) -> Drawn:
    """`rails` are from and to shares of its height."""
    length, _, height = size
    bars = [block((-length / 2, length / 2), 0.06, (low * height, high * height), colour) for low, high in rails]
    count = max(round(length / _POST_SPACING), 1)
    places = ((np.arange(count) + 0.5) / count - 0.5) * length
    return bars, bars + [block((x - 0.06, x + 0.06), 0.05, (-0.3, 0.98 * height), colour * 0.8) for x in places]


def _pole(size: np.ndarray, form: np.ndarray, rng: np.random.Generator) -> Drawn:
    height, arm, radius = size[2], form[0] * LONGEST_ARM, max(size[:2]) / 3
    faces = [turned_solid((radius, 0.6 * radius, 0), (-0.3, height, height), 5, STEEL * 0.8)]
    if arm > 0.4:
        faces.append(box((0, -arm / 2, height - 0.05), (0.08, arm, 0.08), STEEL * 0.8, underside=True))
        faces.append(box((0, 0.3 - arm, height - 0.1), (0.28, 0.7, 0.13), WHITE, underside=True))
    return faces, faces


def _sign(size: np.ndarray, form: np.ndarray, rng: np.random.Generator) -> Drawn:
    width, height = 0.8 * size[1], size[2]
    faces = [
        block((-0.035, 0.035), 0.035, (-0.3, height - 0.1), STEEL),
        box((0, 0, height - 0.35), (0.09, width, 0.7), WHITE),
        box((0, 0, height - 0.35), (0.13, 0.88 * width, 0.6), _BLUE),
        box((0, 0, height - 0.35), (0.17, 0.55 * width, 0.1), WHITE),
    ]
    return faces[:2], faces


def _bin(size: np.ndarray, form: np.ndarray, rng: np.random.Generator) -> Drawn:
    x, y, z = size * (0.4, 0.4, 1.0)
    faces = [block((-x, x), y, (0, 0.9 * z), _BIN), block((-1.1 * x, 1.1 * x), 1.1 * y, (0.9 * z, z), _BIN * 0.7)]
    return faces[:1], faces


def barrier(size: np.ndarray) -> list[Faces]:
    """In red and white lengths."""
    piece = size / (3, 1, 1)
    lengths = [(-1, _RED), (0, WHITE), (1, _RED)]
    return [part.moved((n * piece[0], 0, 0)) for n, colour in lengths for part in _tapered(piece, 0.2, 0.35, colour)]


def cone(size: np.ndarray) -> list[Faces]:
    radius, shares = min(size[:2]) / 2, np.array([0.0, 0.45, 0.68, 1.0])
    bands = np.array([_ORANGE, WHITE, _ORANGE])[:, None]
    foot = block((-radius, radius), radius, (0, 0.05), _ORANGE * 0.7)
    return [turned_solid(0.85 * radius * (1 - 0.92 * shares), shares * size[2], 8, bands), foot]


_SHAPES: dict[Kind, Callable[[np.ndarray, np.ndarray, np.random.Generator], Drawn]] = {
    Kind.BUILDING: building,
    Kind.TREE: _tree,
    Kind.BUSH: _bush,
    Kind.HEDGE: _hedge,
    Kind.WALL: _wall,
    Kind.FENCE: lambda size, *_: _railing(size, [(0.12, 0.5), (0.56, 0.94)], _WOOD),
    Kind.GUARD_RAIL: lambda size, *_: _railing(size, [(0.55, 1.0)], STEEL * 1.25),
    Kind.POLE: _pole,
    Kind.SIGN: _sign,
    Kind.BIN: _bin,
    Kind.BARRIER: lambda size, *_: (barrier(size), barrier(size)),
    Kind.CONE: lambda size, *_: (cone(size), cone(size)),
}
