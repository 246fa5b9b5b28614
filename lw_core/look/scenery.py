"""What there is to draw of a view, as parts that keep their meshes for as long as nothing changes them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from lw_core.caching import weak_cache
from lw_core.look import objects
from lw_core.look.bodies import body_mesh
from lw_core.look.cubes import body_grid, tile_cubes
from lw_core.look.land import loose_mesh, shaded_ground
from lw_core.look.mesh import Mesh, Part, joined, shifted_to
from lw_core.look.paint import LANE_COLOURS, beyond_mesh, lanes_mesh, network_mesh, paint_mesh
from lw_core.look.plots import Plot
from lw_core.look.road_tiles import road_tiles
from lw_core.look.shadows import actor_shadows
from lw_core.look.signs import glow_mesh, signs_mesh
from lw_core.look.sky import hills
from lw_core.look.style import Style
from lw_core.look.view import View
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background, Block, TileKey
from lw_core.scene.classes import Label
from lw_core.scene.latents import Latents
from lw_core.scene.lattice import RATE, TILE, VOXEL, voxel_index
from lw_core.scene.objects import Objects
from lw_core.scene.roads.network import Lane, RoadNetwork
from lw_core.scene.shapes import Gaussians
from lw_core.scene.track import Pose, Track
from lw_core.simulation.signals import scripted_signals
from lw_core.voxels.paving import paving

PATCH = 3
"""The paint of a square of this many tiles a side is one part, as each part costs more than its few triangles."""
NETWORK_STEP = 4
"""In tiles: how far the view moves or widens before other lanes are picked to show beyond the ground."""
_NEIGHBOURS = list(product((-1, 0, 1), repeat=2))


class Scenery:
    """With `aids`, a light's state is also shown on the road."""

    def __init__(self, *, aids: bool = False) -> None:
        self._aids = aids
        self._plots: dict[TileKey, Plot] = {}
        self._checked: set[TileKey] = set()
        self._world: tuple[object, object] = None, None

    def parts(self, view: View) -> Iterator[Part]:
        scene, patches = view.scene, _patches(view)
        if self._world != (view.land, scene.roads):
            self._world, self._checked = (view.land, scene.roads), set()
        self._plots = {key: self._plot(view.land, scene.roads, key) for keys in patches.values() for key in keys}
        self._checked = set(self._plots)
        if "occupancy" in view.look.layers:
            yield from self._actors(view)
            yield from self._cubes(view) if view.look.exact else self._land(view)
            if view.camera.sees_far and not view.look.exact:
                yield Part("hills", None, hills, shifted_to(view.camera.eye))
        if "lanes" in view.look.layers and scene.roads.lanes:
            yield _network(view)
        elif "occupancy" in view.look.layers and scene.roads.lanes and not view.look.exact:
            yield _roads_beyond(view)
        yield from self._paint(view, patches)
        if "markings" in view.look.layers and scene.roads.signals:
            yield from self._signals(view)

    def _plot(self, land: Background, roads: RoadNetwork, key: TileKey) -> Plot:
        old = self._plots.get(key)
        if old and key in self._checked:
            return old
        tiles, parts = land.tiles, road_tiles(roads).paved(key)
        around = {near: tiles[near] for i, j in _NEIGHBOURS if (near := (key[0] + i, key[1] + j)) in tiles}
        if old and (old.around.tiles, old.parts, old.network.inferred) == (around, parts, roads.inferred):
            return old
        return Plot(key, Background(around), roads, parts)

    def _actors(self, view: View) -> Iterator[Part]:
        look = view.look
        for i, box in zip(view.poses, view.boxes, strict=True):
            actor = view.scene.actors[i]
            version = (
                actor.shape,
                actor.label,
                tuple(round(side, 1) for side in actor.size),
                body_grid(actor),
                look.palette,
                look.exact,
            )
            yield Part(("body", i), version, partial(body_mesh, actor, look), box)
        if view.poses and not look.exact:
            yield Part("shadows", view.boxes.tobytes(), partial(actor_shadows, view.boxes))

    def _cubes(self, view: View) -> Iterator[Part]:
        look = view.look
        for key, tile in view.tiles.items():
            yield Part(("tile", key), (tile, look.palette, look.hidden, look.cut), partial(tile_cubes, tile, look))

    def _land(self, view: View) -> Iterator[Part]:
        look, every = view.look, view.land.objects
        placed, style = objects.placed(view.scene.background.objects), (look.hidden, look.cut)
        # An object's middle may be just off the ground that it stands on.
        near = dict.fromkeys(
            ((i + di) // objects.PATCH, (j + dj) // objects.PATCH) for i, j in view.tiles for di, dj in _NEIGHBOURS[::2]
        )
        for patch in near:
            if things := placed.in_patch(patch):
                yield Part(("objects", patch), (things, style), partial(objects.things_mesh, things, look))
        ground, casting = [], objects.placed(_at_rest(every, view.dragged) if view.dragged else every)
        for key in view.tiles:
            plot, things = self._plots[key], casting.shading(key)
            build = partial(shaded_ground, plot, every, things, look)
            ground.append(Part(("ground", key), (plot, things, style), build))
            standing = objects.placed(every).shading(key)
            yield Part(("tile", key), (plot, standing, style), partial(loose_mesh, plot, every, look))
        # Last, since its light map costs nothing where something hides it.
        yield from ground

    def _paint(self, view: View, patches: dict[TileKey, list[TileKey]]) -> Iterator[Part]:
        filed, layers, exact = road_tiles(view.scene.roads), view.look.layers, view.look.exact
        for patch, keys in patches.items():
            plots = [self._plots[key] for key in keys]
            if "lanes" in layers and (lanes := [(p, own, exact) for p in plots if (own := filed.lanes[p.key])]):
                yield Part(("lanes", patch), lanes, partial(_together, lanes_mesh, lanes))
            if "markings" in layers and (paint := [(p, some, exact) for p in plots if (some := filed.painted(p.key))]):
                yield Part(("paint", patch), paint, partial(_together, paint_mesh, paint))

    def _signals(self, view: View) -> Iterator[Part]:
        scene, seconds, exact = view.scene, view.time / RATE, view.look.exact
        filed, played = road_tiles(scene.roads), scripted_signals(scene)
        for key in view.tiles:
            plot = self._plots[key]
            if self._aids and (signals := filed.stop_lines[key]):
                states = [played.get(signal.id, signal).state(seconds) for signal in signals]
                glow = plot, signals, states, exact
                yield Part(("glow", key), glow, partial(glow_mesh, *glow))
            if signals := filed.posts[key]:
                signs = plot, scene.side, signals, [played.get(signal.id, signal).state(seconds) for signal in signals]
                yield Part(("signs", key), signs, partial(signs_mesh, *signs))


def load_kernels() -> None:
    """Draw a speck of everything, so that no picture waits for compiled code."""
    shape = Gaussians(np.zeros((1, 3)), np.eye(3)[None], np.ones(1))
    car = Actor(EGO, Label.CAR, (1.0, 1.0, 1.0), Track.standing(Pose(0, 0, 0, 0)), shape)
    speck = Block(np.full((1, 1, 1), Label.OTHERS, np.uint8), (0, 0, 0), np.ones((1, 1), bool))
    plot = Plot((0, 0), Background().pasted(speck, Latents.join([])), RoadNetwork(), ())
    body_mesh(car, Style())
    loose_mesh(plot, Objects.of_table(np.array([[0, *plot.low, 0, 1, 1, 1, 0, 0]])), Style())
    paving(plot.network, (0, 0), (1, 1))


@weak_cache(1)
def _at_rest(every: Objects, dragged: frozenset[int]) -> Objects:
    return every.without(np.array(list(dragged)))


def _network(view: View) -> Part:
    """The lanes around the view, with ground or without."""
    near = _surroundings(view)
    return Part("network", near, lambda: network_mesh(lane for lane in _lanes_in(*near) if lane.kind in LANE_COLOURS))


def _roads_beyond(view: View) -> Part:
    """So that a road does not stop dead where the ground does."""
    near, land = _surroundings(view), view.land
    return Part("beyond", (*near, len(land.tiles)), lambda: beyond_mesh(_lanes_in(*near), land))


def _surroundings(view: View) -> tuple[RoadNetwork, TileKey, int]:
    """The network, a tile near the view's middle, and how many tiles from that it can show."""
    camera, side = view.camera, NETWORK_STEP * TILE
    i, j = (np.rint(voxel_index(camera.target[:2]) / side).astype(int) * NETWORK_STEP).tolist()
    return view.scene.roads, (i, j), (int(camera.reach / VOXEL / side) + 2) * NETWORK_STEP


def _lanes_in(roads: RoadNetwork, key: TileKey, reach: int) -> tuple[Lane, ...]:
    return road_tiles(roads).lanes.near(key, reach)


def _patches(view: View) -> dict[TileKey, list[TileKey]]:
    """The squares of tiles that are in reach, each with all its tiles, so that it is the same as the camera moves."""
    tiles, offsets = view.scene.background.tiles, list(product(range(PATCH), repeat=2))
    return {
        (i, j): [key for di, dj in offsets if (key := (i * PATCH + di, j * PATCH + dj)) in tiles]
        for i, j in dict.fromkeys((i // PATCH, j // PATCH) for i, j in view.tiles)
    }


def _together(build: Callable[..., Mesh], each: Sequence[tuple]) -> Mesh:
    return joined([build(*arguments) for arguments in each])
