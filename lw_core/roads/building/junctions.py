"""A junction between mouths: a connecting road for each turn, the sidewalks round its corners, and its paving."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.roads.building import paths
from lw_core.roads.building.axes import CACHED
from lw_core.roads.building.control import phases_of, stop_line, timed, yielding
from lw_core.roads.building.joints import paired, tapered
from lw_core.roads.building.layouts import CROSSING_ROOM
from lw_core.roads.building.paths import Path
from lw_core.roads.building.roadside import crossing
from lw_core.roads.building.sections import HAND, Band, lane_section
from lw_core.roads.building.stretches import Mouth, Part, Strip, Tie, of_kind, reach, road_between
from lw_core.roads.building.turns import Turn, turns_of
from lw_core.roads.deriving import lane_id
from lw_core.scene.roads.network import Area, Junction, Signal
from lw_core.scene.roads.plan import Control, SignalProgram
from lw_core.scene.roads.reference import Connection, Link, Road

CROSSING_WIDTH = 4.0
_SIGN: dict[Control, Literal["light", "stop", "yield"]] = {
    "priority": "yield",
    "roundabout": "yield",
    "stop": "stop",
    "signals": "light",
}


@lru_cache(CACHED)
def junction(
    number: int,
    mouths: tuple[Mouth, ...],
    main: tuple[int, ...],
    control: Control,
    program: SignalProgram,
    crossings: bool = False,
) -> Part:
    """A turn towards the kerb leads from each mouth to the next. Its roads take the numbers after its own."""
    lead = CROSSING_ROOM if crossings else 0.0
    corners = [(mouth, mouths[(row + 1) % len(mouths)]) for row, mouth in enumerate(mouths)]
    kerbs = [paths.joining(a.arriving(reach(a.inward)), b.leaving(reach(b.outward)), (lead, lead)) for a, b in corners]
    paved = _paved(number, corners, kerbs)
    turns = turns_of(mouths, lead, shapely.MultiLineString([paths.polyline(kerb) for kerb in kerbs]))
    roads = [_connecting(number + 1 + row, number, mouths, turn) for row, turn in enumerate(turns)]
    lanes = [lane_id(road.id, 0, HAND[road.side]) for road in roads]
    pairs = list(yielding(mouths, turns, main))
    governed = [row for row, mouth in enumerate(mouths) if of_kind(mouth.inward, "driving")]
    signals = {row: _signal(f"{number + 1 + row}", mouths[row], _SIGN[control]) for row in governed}
    if control == "signals":
        phases = phases_of(mouths, main, program.split)
        states, cycle = timed(mouths, turns, phases, program)
        signals = {row: replace(signal, states=states[row], cycle=cycle) for row, signal in signals.items()}
        pairs = [(a, b) for a, b in pairs if any({turns[a].source, turns[b].source} <= set(each) for each in phases)]
    elif control != "stop":
        signals = {row: signal for row, signal in signals.items() if row not in main}
    for (start, end), kerb in zip(corners, kerbs, strict=True):
        if bands := _footway(start, end, kerb):
            section = lane_section(0.0, start.side, bands, painted=False)
            roads.append(road_between(number + 1 + len(roads), start, end, kerb, section, number))
    return Part(
        roads=tuple(roads),
        junctions=(Junction(str(number), control, tuple((lanes[a], lanes[b]) for a, b in pairs), connections(roads)),),
        signals=tuple(signals.values()),
        areas=(paved, *(_crossings(number, mouths) if crossings else ())),
        ties=junction_ties(number, mouths),
    )


def junction_ties(number: int, mouths: Sequence[Mouth]) -> tuple[tuple[Mouth, Tie], ...]:
    return tuple((mouth, Tie(Link("junction", str(number)))) for mouth in mouths)


def connections(roads: Sequence[Road]) -> tuple[Connection, ...]:
    """Of connecting roads that are each driven from their start."""
    return tuple(
        Connection(
            incoming=road.predecessor.id,
            connecting=road.id,
            contact="start",
            lanes=tuple((other, lane.id) for lane in road.sections[0].lanes for other in lane.predecessors),
        )
        for road in roads
        if road.predecessor
    )


def _connecting(number: int, junction: int, mouths: tuple[Mouth, ...], turn: Turn) -> Road:
    """Its reference line is its lane's middle."""
    start, end = mouths[turn.source], mouths[turn.target]
    (band,) = tapered([(turn.start, turn.end)], paths.length_of(turn.path))
    road = road_between(number, start, end, turn.path, lane_section(0.0, start.side, [band], painted=False), junction)
    return replace(road, lane_offset=band.widths * np.array([1, *[-HAND[start.side] / 2] * 4]))


def _signal(name: str, mouth: Mouth, kind: Literal["light", "stop", "yield"]) -> Signal:
    lanes = tuple(
        lane_id(mouth.road, mouth.section, each.number) for each in of_kind(mouth.inward, "driving", "biking")
    )
    return Signal(name, lanes, stop_line(mouth), kind)


def beyond_kerb(strips: tuple[Strip, ...]) -> list[Strip]:
    return [strip for strip in strips if strip.offset > reach(strips)]


def _footway(start: Mouth, end: Mouth, kerb: Path) -> list[Band]:
    """What lies behind the kerb of a corner. A sidewalk that only one road has goes all the way round."""
    pairs, length = paired(beyond_kerb(start.inward), beyond_kerb(end.outward)), paths.length_of(kerb)
    bands = tapered(pairs, length)
    for row, (a, b) in enumerate(pairs):
        if bands[row].kind == "sidewalk" and not (a and b):
            width = max(strip.width for strip in (a, b) if strip)
            bands[row] = bands[row]._replace(widths=paths.eased(width, width, length))
    width = max(sum(strip.width for strip in side if strip) for side in zip(*pairs, strict=True)) if pairs else 0.0
    if any(HAND[start.side] * paths.curvature_of(segment) * width > 1 for segment in kerb):
        raise LatentWorldError(f"the roads {paths.near(start.spot.point)} leave no room for the sidewalk between them")
    return bands


def _paved(number: int, corners: list[tuple[Mouth, Mouth]], kerbs: list[Path]) -> Area:
    outline = []
    for (start, end), kerb in zip(corners, kerbs, strict=True):
        stations, points = paths.sampled(kerb)
        outline.append(np.column_stack([paths.xy(points), np.interp(stations, [0, stations[-1]], [start.z, end.z])]))
    area = Area(f"{number}/paving", "road", np.concatenate(outline))
    if not shapely.Polygon(area.outline).is_valid:
        raise LatentWorldError(
            f"the roads {paths.near(corners[0][0].spot.point)} are too close together for a junction"
        )
    return area


def crossing_at(name: str, mouth: Mouth, distance: float) -> Area:
    """With its middle `distance` into the road."""
    kerbs = -HAND[mouth.side] * reach(mouth.inward), HAND[mouth.side] * reach(mouth.outward)
    return crossing(name, mouth.spot.moved(distance), mouth.z + mouth.slope * distance, kerbs, CROSSING_WIDTH)


def _crossings(number: int, mouths: tuple[Mouth, ...]) -> Iterator[Area]:
    """Just inside the stop lines."""
    for row, mouth in enumerate(mouths):
        yield crossing_at(f"{number}/crossing/{row}", mouth, CROSSING_WIDTH / 2 - CROSSING_ROOM)
