"""The types in a scene file's header. A key that is not named is not checked. Programs have saved 20.0 for step 20."""

from typing import NotRequired, TypedDict

Reference = tuple[str, int, list[int]]
"""An array: its pool, where it starts there, and its shape."""
Point = tuple[float, float]
Triple = tuple[float, float, float]
Pose = tuple[float, float, float, float, float, float]


class Waypoint(TypedDict):
    step: float
    x: float
    y: float


class Intent(TypedDict):
    speed: float | None
    goal: Point | None
    waypoints: list[Waypoint]
    speed_from: NotRequired[float | None]
    parked_from: NotRequired[float | None]
    assertiveness: NotRequired[float | None]


class Actor(TypedDict("Actor", {"class": str})):
    id: float
    size: Triple
    start: float
    poses: Reference
    shape: dict[str, Reference] | None
    feature: Reference | None
    intent: Intent
    footprint: tuple[Pose, Reference] | None
    bay: NotRequired[Point | None]
    placed: NotRequired[tuple[float, float, float, float] | None]
    recording: NotRequired[tuple[float, float | None] | None]


class Trigger(TypedDict):
    kind: str
    value: float
    step: float


class Scenario(TypedDict):
    settings: dict[str, str | bool | float]
    solved: dict[str, str | bool | float]
    cast: list[float]
    plans: NotRequired[list[tuple[float, Reference, float, int, float | None]]]
    scripts: NotRequired[list[tuple[float, Reference, float, int, Trigger | None]]]
    home: NotRequired[Pose | None]
    set_aside: list[Actor]
    own_ego: NotRequired[Actor | None]
    own_steps: NotRequired[float]
    notes: list[str]


class Source(TypedDict):
    origin: Pose
    notes: list[str]


class Versioned(TypedDict):
    """All that can be expected of a later release's file."""

    version: int


class Header(Versioned):
    next_id: float
    steps: float
    mount: Triple
    stale_from: float | None
    seeds: dict[str, float]
    inserted_latents: NotRequired[list[Triple]]
    source: Source
    scenario: NotRequired[Scenario | None]
    ground: NotRequired[str | None]
    masks: tuple[Reference, Reference, int] | None
    actors: list[Actor]
    tiles: list[tuple[tuple[int, int, int], Reference, Reference, int]]
    latents: dict[str, Reference]
    objects: NotRequired[dict[str, Reference]]
    bare: NotRequired[Reference]
