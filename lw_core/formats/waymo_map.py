"""Waymo's map features as a road network. GPUDrive's JSON has the same features, less what links them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lw_core.formats.log_maps import check_lines, finished
from lw_core.roads.completing import crossing_lanes, joined_end_to_end, linked, measured
from lw_core.roads.routes import beside
from lw_core.roads.samples import Relief, sampled
from lw_core.roads.stop_lines import Control, changes, with_signals
from lw_core.roads.surfaces import between_kerbs, polygon, strips
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Area, Lane, Marking, RoadNetwork, SignalState
from lw_core.scene.roads.reference import MarkingKind
from lw_core.scene.track import turned

BIKE_LANE = 3
LIGHTS: dict[str, SignalState] = {
    "unknown": "off",
    "arrow_stop": "red",
    "arrow_caution": "amber",
    "arrow_go": "green",
    "stop": "red",
    "caution": "amber",
    "go": "green",
    "flashing_stop": "red",
    "flashing_caution": "off",
}
"""In the order of their numbers."""
_LINES: dict[int, tuple[MarkingKind, str]] = {
    1: ("broken", "white"),
    2: ("solid", "white"),
    3: ("solid solid", "white"),
    4: ("broken", "yellow"),
    5: ("broken broken", "yellow"),
    6: ("solid", "yellow"),
    7: ("solid solid", "yellow"),
    8: ("solid broken", "yellow"),
}
_SIGN_REACH_M = 12.0


@dataclass(frozen=True, eq=False)
class Light:
    stop_point: np.ndarray
    states: dict[int, str]
    """The steps at which it was recorded, each with a key of `LIGHTS`."""


@dataclass(eq=False)
class Features:
    """Lines and polygons are (N, 3), with at least one point."""

    lanes: list[Lane] = field(default_factory=list)
    kerbs: list[np.ndarray] = field(default_factory=list)
    lines: list[tuple[np.ndarray, int]] = field(default_factory=list)
    """Each with Waymo's number for its type."""
    crossings: list[np.ndarray] = field(default_factory=list)
    paved: list[np.ndarray] = field(default_factory=list)
    """Driveways and speed bumps."""
    stop_signs: list[tuple[np.ndarray, Sequence[str]]] = field(default_factory=list)
    """Each one's place, and the lanes that start at it if they are known."""
    lights: dict[str, Light] = field(default_factory=dict)
    """By the lane that each governs."""


def bare_lane(name: str, centre: np.ndarray, kind: int) -> Lane:
    return Lane(name, "biking" if kind == BIKE_LANE else "driving", centre, np.zeros(len(centre)))


def road_network(features: Features, *, links_known: bool) -> RoadNetwork:
    centres, painted = [lane.centre for lane in features.lanes], [points for points, _ in features.lines]
    places = [place for place, _ in features.stop_signs] + [light.stop_point for light in features.lights.values()]
    surfaces = [*features.crossings, *features.paved]
    check_lines([*centres, *painted, *features.kerbs, *surfaces, *(place[None] for place in places)])
    kerbs = [kerb for kerb in features.kerbs if Line(kerb).length > 0]
    network = measured(linked(features.lanes if links_known else joined_end_to_end(features.lanes)), painted + kerbs)
    inner, lanes = crossing_lanes(network), list(network.lanes.values())
    controls = [_light(network, name, light) for name, light in features.lights.items()] if lanes else []
    for place, names in features.stop_signs:
        controls += [Control(name, 0.0, "stop") for name in names if name in network.lanes]
        controls += [] if names else _stop_sign(network, inner, place)
    network = replace(
        with_signals(network, controls),
        markings=tuple(Marking(line, *_LINES.get(kind, _LINES[2])) for line, kind in features.lines if len(line) > 1),
        areas=tuple(_crossing(n, outline) for n, outline in enumerate(features.crossings) if len(outline) > 2),
    )
    relief = Relief(sampled([*(lane.line for lane in lanes), *map(Line, kerbs)], 2.0).points)
    road = [between_kerbs(kerbs, lanes), strips(lanes), *map(polygon, features.paved)]
    return finished(network, road=road, inner=inner, relief=relief, kerbs=kerbs)


def _crossing(number: int, outline: np.ndarray) -> Area:
    """People cross along its longest side."""
    longest = np.linalg.norm(np.roll(outline, -1, 0) - outline, axis=1).argmax()
    return Area(f"crossing-{number}", "crossing", np.roll(outline, -longest, 0))


def _light(network: RoadNetwork, name: str, light: Light) -> Control:
    """It is off while it is not recorded. One that only ever flashes red is a stop sign."""
    lane = network.lanes.get(name) or min(
        network.lanes.values(), key=lambda lane: float(np.linalg.norm(lane.centre[0, :2] - light.stop_point[:2]))
    )
    s = float(np.clip(lane.line.locate(light.stop_point)[0], 0, lane.length))
    if set(light.states.values()) - {"unknown"} == {"flashing_stop"}:
        return Control(lane.id, s, "stop")
    gaps = {step + 1 for step in light.states if step < max(light.states)}
    steps = sorted({0, *light.states, *gaps})
    return Control(lane.id, s, "light", changes((n / RATE, LIGHTS[light.states.get(n, "unknown")]) for n in steps))


def _stop_sign(network: RoadNetwork, inner: set[str], place: np.ndarray) -> list[Control]:
    """It stops the lane that enters a junction nearest to it with the sign on its right, and that lane's neighbours."""

    def distance(lane: Lane) -> float:
        along, aside = turned(place[:2] - lane.centre[-1, :2], -lane.line.heading(lane.length))
        return float(np.hypot(along / 2 if along < 0 else along, aside)) + _SIGN_REACH_M / 2 * (aside > 0)

    entries = [
        lane
        for lane in network.lanes.values()
        if lane.kind == "driving" and lane.id not in inner and not inner.isdisjoint(lane.successors)
    ]
    nearest = min(entries, key=distance, default=None)
    if nearest is None or distance(nearest) > _SIGN_REACH_M:
        return []
    stopped = [nearest]
    for lane in stopped:
        stopped += [other for other in beside(network, lane) if other in entries and other not in stopped]
    return [Control(lane.id, lane.length, "stop") for lane in stopped]
