"""Scenes that get an inferred network."""

from dataclasses import replace

import numpy as np

from lw_core.scene.actor import EGO
from lw_core.scene.background import Background
from lw_core.scene.classes import MOTOR_VEHICLES
from lw_core.scene.lattice import CELL, TILE
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.voxels.inferring.network import inferred_network
from lw_core.voxels.paving import paving

NOTE = "The lanes were inferred from the shape of the road and its traffic. Correct them with the Road tool."


def with_inferred_roads(scene: Scene) -> Scene:
    """With a network read from its ground, and from the motion that was recorded on it. Nothing else changes."""
    recorded = {
        actor.id: actor.track.poses[:, [0, 1, 3]]
        for actor in scene.actors.values()
        if actor.label in MOTOR_VEHICLES and actor.intent.pinned and not scene.scenario
    }
    route = recorded.pop(EGO, None)
    return replace(scene, roads=inferred_network(scene.background, scene.side, route, list(recorded.values())))


def with_flow(background: Background, roads: RoadNetwork) -> Background:
    """With each road latent facing the way that the network's traffic goes there."""
    tiles = {}
    for key, tile in background.tiles.items():
        level = float(np.median(tile.latents.position[:, 2])) if len(tile.latents) else 0.0
        flow = paving(roads, tile.corner[:2], (TILE, TILE), level).cell_flow()
        tiles[key] = replace(tile, latents=tile.latents.along(flow, (key[0] * TILE // CELL, key[1] * TILE // CELL)))
    return replace(background, tiles=tiles)
