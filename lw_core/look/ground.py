"""A tile's smooth ground and kerbs, in the network's outlines, or else in those traced round the voxels."""

from dataclasses import replace
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

import contourpy
import numpy as np
import shapely
from scipy import ndimage

from lw_core.look.mesh import Mesh, joined, rgb
from lw_core.look.plots import MARGIN, OWN, SIDE, SPACING, WINDOW, Plot
from lw_core.look.solids import Faces, lit, ring
from lw_core.roads.surfaces import footprint, polygon
from lw_core.scene.classes import FREE, GROUND, ROAD, Label
from lw_core.scene.lattice import VOXEL
from lw_core.scene.palette import CALM
from lw_core.scene.roads.network import Area, Lane
from lw_core.voxels.paving import OVERLAP, class_of

KERB_HEIGHT = 0.12
_KERB = np.array([(0.0, -0.02), (0.03, KERB_HEIGHT), (0.22, KERB_HEIGHT), (0.6, -0.02)])
"""Its section, outwards from the road. It falls again, since people walk at the road's height."""
_KERBSTONE, _GRAVEL = rgb("#cfcec8"), rgb("#c2bbab")
_PAVED = (ROAD, Label.SIDEWALK, Label.OTHER_FLAT)
"""Where two overlap, the first wins."""
_SMOOTHING, _TOLERANCE = 1.3, 0.02
"""Of traced outlines in columns, and of all outlines in metres."""
_CELLS = np.stack(np.meshgrid(*[np.arange(0, SIDE - 1, SPACING)] * 2), -1).reshape(-1, 2)
_outlines: WeakKeyDictionary[Lane | Area, shapely.Geometry] = WeakKeyDictionary()


class Ground(NamedTuple):
    meshes: dict[Label, Mesh]
    grass: shapely.Geometry
    """Where its terrain is drawn."""


def ground_of(plot: Plot, hidden: frozenset[int]) -> Ground:
    if np.isnan(plot.tile.ground).all() and plot.tile.pending:
        return Ground({}, shapely.Polygon())
    left = shapely.box(*plot.low, *plot.low + SIDE)
    if not plot.tile.known.all():
        left = _surface(left & _traced(plot, plot.block.known.astype(np.float32)))
    meshes, covers = {}, _from_network(plot) if follows_network(plot) else _from_voxels(plot)
    for label, cover in covers.items():
        own, left = _surface(left & cover), _surface(left - cover)
        if label not in hidden and own.area:
            kerbs = [_kerbs(plot, own)] if label == ROAD and Label.SIDEWALK not in hidden else []
            meshes[label] = joined([_filled(plot, own, CALM[label]), *kerbs])
    # Where no ground was recorded it is taken for grass too, or a real frame would show as a patch in new ground.
    if not left.area or Label.TERRAIN in hidden:
        return Ground(meshes, shapely.Polygon())
    return Ground(meshes | {Label.TERRAIN: _filled(plot, left, CALM[Label.TERRAIN])}, left)


def forecourts_mesh(plot: Plot, grass: shapely.Geometry, outlines: list[shapely.Geometry | None]) -> Mesh:
    """Gravel on the grass within those outlines."""
    if not (gravel := _surface(grass & shapely.union_all(outlines)) if any(outlines) else None):
        return joined([])
    mesh = _filled(plot, gravel, _GRAVEL)
    return replace(mesh, points=mesh.points + np.array([0, 0, 0.02]))


def follows_network(plot: Plot) -> bool:
    """Whether the network paves the tile as its voxels have it, to within a column."""
    if not plot.paving:
        return False
    have, wanted = (np.where(np.isin(each, _PAVED), each, FREE) for each in (plot.surface.label, plot.paving.label))
    wrong = ((have != wanted) & np.isin(plot.surface.label, GROUND))[OWN]
    return not (wrong[1:, 1:] & wrong[:-1, 1:] & wrong[1:, :-1] & wrong[:-1, :-1]).any()


def _from_network(plot: Plot) -> dict[Label, shapely.Geometry]:
    window, height, covers = shapely.box(*plot.low - 1, *plot.low + SIDE + 1), plot.nodes, {}
    for label in _PAVED:
        parts = [part for part in plot.parts if class_of(plot.network, part.kind) == label and _on_level(part, height)]
        if parts:
            pieces = _polygons(shapely.intersection([_outline(part) for part in parts], window))
            covers[label] = _surface(shapely.union_all(pieces))
    return covers


def _on_level(part: Lane | Area, nodes: np.ndarray) -> bool:
    """A bridge is not drawn on the ground below it."""
    z = (part.centre if isinstance(part, Lane) else part.outline)[:, 2]
    return bool(z.min() < nodes.max() + 2.0 and z.max() > nodes.min() - 2.0)


def _outline(part: Lane | Area) -> shapely.Geometry:
    if part not in _outlines:
        shape = footprint(part) if isinstance(part, Lane) else polygon(part.outline)
        _outlines[part] = shape.simplify(_TOLERANCE).buffer(OVERLAP / 3, join_style="mitre", mitre_limit=2.0)
    return _outlines[part]


def _from_voxels(plot: Plot) -> dict[Label, shapely.Geometry]:
    label, known = plot.surface.label, plot.block.known
    if not known.all():
        label = label[tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))]
    # Each cover holds those before it too, so that no sliver of grass opens between two.
    masks = {each: np.isin(label, _PAVED[: n + 1]) for n, each in enumerate(_PAVED) if (label == each).any()}
    return {each: _traced(plot, ndimage.gaussian_filter(mask * 1.0, _SMOOTHING)) for each, mask in masks.items()}


def _traced(plot: Plot, share: np.ndarray) -> shapely.Geometry:
    """Where `share`, a value for each column of the plot's block, is above a half."""
    x, y = plot.low[:, None] + (np.arange(WINDOW) + 0.5 - MARGIN) * VOXEL
    filled = contourpy.contour_generator(x, y, share.T, fill_type="OuterOffset").filled(0.5, 2.0)
    points, offsets = cast(tuple[list[np.ndarray], list[np.ndarray]], filled)
    rings = [np.split(own, starts[1:-1]) for own, starts in zip(points, offsets, strict=True)]
    shape = shapely.MultiPolygon([shapely.Polygon(outer, holes) for outer, *holes in rings])
    return _surface(shapely.make_valid(shape.simplify(3 * _TOLERANCE), method="structure", keep_collapsed=False))


def _polygons(shapes: shapely.Geometry | np.ndarray) -> np.ndarray:
    parts = shapely.get_parts(shapely.get_parts(shapes))
    return parts[shapely.area(parts) > 1e-6]


def _surface(shape: shapely.Geometry) -> shapely.MultiPolygon:
    """Without the lines and points that cutting leaves, which GEOS cannot cut again."""
    return shapely.MultiPolygon(list(_polygons(shape)))


def _filled(plot: Plot, shape: shapely.Geometry, colour: np.ndarray) -> Mesh:
    pieces = _polygons(shape)
    if not plot.level:
        cells = shapely.box(*(plot.low + _CELLS).T, *(plot.low + _CELLS + SPACING).T)
        shapely.prepare(shape)
        whole = shapely.covers(shape, cells)
        pieces = np.append(cells[whole], _polygons(shapely.intersection(shape, cells[~whole])))
    corners = shapely.get_coordinates(shapely.constrained_delaunay_triangles(pieces)).reshape(-1, 4, 2)[:, :3]
    (ax, ay), (bx, by) = (corners[:, 1] - corners[:, 0]).T, (corners[:, 2] - corners[:, 0]).T
    corners = np.where((ax * by < ay * bx)[:, None, None], corners[:, ::-1], corners).reshape(-1, 2)
    triangles = np.arange(len(corners)).reshape(-1, 3)
    return Mesh(ring(corners, plot.height(corners)), np.tile(colour, (len(corners), 1)), triangles)


def _kerbs(plot: Plot, road: shapely.Geometry) -> Mesh:
    """Along those sides of the road that have a sidewalk or an island beyond them."""
    rings = shapely.segmentize(shapely.get_rings(shapely.orient_polygons(_polygons(road))), 2 * SPACING)
    points, owner = shapely.get_coordinates(rings, return_index=True)
    ends = np.stack([points[:-1], points[1:]], 1)[owner[1:] == owner[:-1]]
    course = ends[:, 1] - ends[:, 0]
    course /= np.maximum(np.linalg.norm(course, axis=1, keepdims=True), 1e-9)
    outwards, middle = course[:, ::-1] * (1, -1), ends.mean(1) - plot.low
    beyond = np.floor((middle + 1.2 * VOXEL * outwards) / VOXEL).astype(int) + MARGIN
    on_rim = (np.abs(middle - SIDE / 2) > SIDE / 2 - 1e-6).any(1)
    label = plot.surface.label[tuple(beyond.T)]
    kept = np.isin(label, _PAVED[1:]) & ~on_rim
    if not kept.any():
        return joined([])
    # Each stone is a little long, which closes the joints on a bend.
    ends = (ends + 0.02 * course[:, None] * np.array([[-1], [1]]))[kept]
    across = ends[:, :, None] + outwards[kept, None, None] * _KERB[:, :1]
    grid = ring(across, plot.height(ends)[..., None] + _KERB[:, 1])
    corners = np.stack([grid[:, 0, :-1], grid[:, 0, 1:], grid[:, 1, 1:], grid[:, 1, :-1]], 2)
    stones = lit([Faces(corners[:, :2].reshape(-1, 4, 3), _KERBSTONE)], np.eye(4))
    return joined([stones, lit([Faces(corners[:, 2], CALM[label[kept]], glows=True)])])
