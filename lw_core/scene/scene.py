"""A scene: background, actors and their motion, in one world frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.reference import Side as Side
from lw_core.scene.scenario import Scenario
from lw_core.scene.storyboard.distributions import Distribution
from lw_core.scene.storyboard.story import Storyboard
from lw_core.scene.track import Pose

FREE_KINDS = ("street", "curve", "t-junction", "crossroads", "roundabout", "motorway")
"""The kinds of road that G_L can invent."""
ROAD_KINDS = (*FREE_KINDS, "on-ramp", "off-ramp", "car-park")
SETTINGS = ("city", "suburb", "countryside", "motorway")
MAX_SECONDS = 3600
_NO_OFFSET = Pose(0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Conditions:
    """What the user asks of generated ground and traffic. None leaves the choice to the seed."""

    road: str | None = None
    """One of ROAD_KINDS."""
    traffic: float | None = None
    """Vehicle density, from 0 (none) to 1 (dense)."""
    pedestrians: float | None = None
    """Pedestrian density, from 0 (none) to 1 (a crowd)."""
    _: KW_ONLY
    lanes: int | None = None
    """Each way."""
    lane_width: float | None = None
    speed_limit: float | None = None
    """In m/s."""
    radius: float | None = None
    """Of a roundabout's lane, or else of the road's bend."""
    signals: bool | None = None
    """Whether junctions have traffic lights. Left open, three in ten do."""
    setting: str | None = None
    """One of SETTINGS: what stands beside the roads."""
    free_roads: bool = False
    """G_L invents the roads too, and their lanes are inferred."""
    flow_speed: float | None = None
    """What the speeds of drivers on a free road are multiplied by. At 1 they are just under the limit."""
    assertiveness: float | None = None
    """From 0 to 1: how closely drivers follow, how hard they speed up and corner, and how small a gap they take."""
    parked: float | None = None
    """The share of bays, and of places in parking lanes, that are taken."""
    mix: tuple[tuple[str, float], ...] = ()
    """Classes of vehicle, each with its share of those that drive. A dict will do."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "mix", tuple((name, float(share)) for name, share in dict(self.mix).items()))


@dataclass(frozen=True, eq=False)
class Masks:
    """An imported frame's own visibility masks, on the lattice's first 200 × 200 × 16 voxels."""

    lidar: np.ndarray
    camera: np.ndarray
    checksum: int = 0
    """The CRC-32 of the frame's semantics. The masks hold for no other frame."""


@dataclass(frozen=True)
class Source:
    """What a scene was imported from."""

    format: str = ""
    origin: Pose = _NO_OFFSET
    """Our world frame within the source's, as a shift and a yaw. Exports that use the source's coordinates apply it."""
    notes: tuple[str, ...] = ()
    """What import converted, guessed or left out, in words for the user."""


@dataclass(frozen=True, eq=False)
class Scene:
    background: Background
    actors: Mapping[int, Actor]
    """By id. The ego is actor 0 and is always there."""
    next_id: int
    """Ids are never reused."""
    steps: int = 1
    """Frames at 10 Hz, counting the one at time 0."""
    side: Side = "right"
    """The side of the road that traffic keeps to."""
    mount: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The origin of the ego's occupancy grid, in the frame of the ego's box."""
    stale_from: int | None = None
    """The first step whose motion an edit has put out of date."""
    seeds: Mapping[str, int] = field(default_factory=dict)
    """The last seed of each stage: layout, geometry, motion."""
    weights: str = ""
    """The identity of the weights that the features belong to."""
    conditions: Conditions = Conditions()
    masks: Masks | None = None
    name: str = "scene"
    source: Source = Source()
    scenario: Scenario | None = None
    inserted_latents: tuple[tuple[int, int, int], ...] = ()
    """The class and the cell of each background latent that the user inserted. No repair by rule removes them."""
    roads: RoadNetwork = field(default_factory=RoadNetwork)
    storyboard: Storyboard = field(default_factory=Storyboard)
    variations: Mapping[str, Distribution] = field(default_factory=dict)
    """What a sweep or a search of this scene varies. `vary` sets them."""

    @property
    def ego(self) -> Actor:
        return self.actors[EGO]

    @property
    def seconds(self) -> float:
        return (self.steps - 1) / RATE

    @property
    def latent_count(self) -> int:
        return len(self.actors) + sum(len(tile.latents) for tile in self.background.tiles.values())

    def actor(self, actor_id: int) -> Actor:
        if actor_id not in self.actors:
            raise LatentWorldError(f"the scene has no actor {actor_id}")
        return self.actors[actor_id]

    def with_actors(self, *actors: Actor) -> Scene:
        """With these actors added, or in place of those of the same id."""
        next_id = max([self.next_id, *(actor.id + 1 for actor in actors)])
        return replace(self, actors={**self.actors, **{actor.id: actor for actor in actors}}, next_id=next_id)
