"""What a tile shows besides its objects: ground under their shadows, and whatever else stands there as voxels."""

from dataclasses import replace

import numpy as np

from lw_core.caching import weak_cache
from lw_core.look import objects
from lw_core.look.cubes import loose_voxels, tile_cubes
from lw_core.look.foliage import foliage_mesh
from lw_core.look.ground import forecourts_mesh, ground_of
from lw_core.look.mesh import Mesh, joined
from lw_core.look.plots import OWN, Plot
from lw_core.look.shadows import light_map
from lw_core.look.style import Style
from lw_core.scene.classes import FREE, Label
from lw_core.scene.objects import Objects

_KEPT = 32
"""Tiles: those that a dragged building and its shadow pass over."""
_ground, _loose = weak_cache(_KEPT)(ground_of), weak_cache(_KEPT)(loose_voxels)


def shaded_ground(plot: Plot, drawn: Objects, things: tuple[objects.Thing, ...], look: Style) -> Mesh:
    """`drawn` are the objects whose voxels the plot has, and `things` those that are shown near it."""
    things, ground = tuple(objects.shown(things, look)), _ground(plot, look.hidden)
    outlines = [outline for thing in things for outline in objects.drawn(thing, look.cut)[1]]
    forecourts = forecourts_mesh(plot, ground.grass, [objects.forecourt(thing) for thing in things])
    light = light_map(plot, outlines, _loose(plot, drawn, look) != FREE)
    return replace(joined([*ground.meshes.values(), forecourts]), light=light)


def loose_mesh(plot: Plot, drawn: Objects, look: Style) -> Mesh:
    """Of the voxels that are neither ground nor an object's."""
    tile, first = plot.tile, plot.tile.corner[2] - plot.block.corner[2]
    labels = _loose(plot, drawn, look)[OWN][..., first : first + tile.labels.shape[2]]
    if not tile.pending and (labels == FREE).all():
        return joined([])
    green = labels == Label.VEGETATION
    cubes = tile_cubes(tile, look, np.where(green, np.uint8(FREE), labels))
    # A floor would otherwise be in the very plane of the ground.
    cubes = replace(cubes, points=cubes.points + np.array([0, 0, 0.02]))
    return joined([cubes, foliage_mesh(np.argwhere(green) + tile.corner)])
