"""Lanes along the stretches, and across the junctions between them."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lw_core.scene.roads.network import Junction, Lane, LaneKind
from lw_core.scene.roads.reference import Side
from lw_core.voxels.inferring.cross_sections import Strip
from lw_core.voxels.inferring.ground_plan import Cover, GroundPlan, as_complex, as_points
from lw_core.voxels.inferring.links import STRAIGHT_ON, End, Link, RoadGraph, curve
from lw_core.voxels.inferring.medians import Median
from lw_core.voxels.inferring.stretches import SPACING, smoothed

HEIGHT_STIFFNESS = 100.0
"""Voxels climb in steps, and roads do not."""


class _Band(NamedTuple):
    kind: LaneKind
    offset: np.ndarray
    """Of its middle, to the left of the stretch's, at each station."""
    width: np.ndarray
    forward: bool


class _Mouth(NamedTuple):
    """The driving lanes at an end, each from the kerb inwards."""

    arriving: list[Lane]
    leaving: list[Lane]


def lanes_and_junctions(
    plan: GroundPlan, graph: RoadGraph, sections: list[list[Strip]], medians: list[Median | None], side: Side
) -> tuple[dict[str, Lane], dict[str, Junction]]:
    lanes: dict[str, Lane] = {}
    mouths: dict[End, _Mouth] = {}
    for number, strips in enumerate(sections):
        bands = _bands(strips, graph.stretches[number].width, medians[number])
        own = _stretch_lanes(plan, graph, number, bands)
        lanes |= {lane.id: lane for lane in own}
        driving = [(lane, band.forward) for lane, band in zip(own, bands, strict=True) if lane.kind == "driving"]
        from_kerb = driving[:: 1 if side == "right" else -1]
        forward, back = [lane for lane, way in from_kerb if way], [lane for lane, way in from_kerb[::-1] if not way]
        mouths |= {End(number, True): _Mouth(forward, back), End(number, False): _Mouth(back, forward)}

    junctions: dict[str, Junction] = {}
    onward: dict[str, list[str]] = defaultdict(list)
    for number, links in enumerate(graph.nodes):
        name, ways = f"j{number}", _ways_across(graph, links, mouths, side)
        # Where a road only bends, gains a lane or is divided by a median, no two streams of traffic meet.
        merges = len({after.id for _, after in ways}) < len(ways)
        is_junction = len(links) > 1 and bool(ways) and (merges or not all(graph.in_line(*link) for link in links))
        if is_junction:
            ring = any(graph.stretches[end.stretch].ring for link in links for end in link)
            junctions[name] = Junction(name, "roundabout" if ring else "priority")
        for row, (before, after) in enumerate(ways):
            lane = replace(connecting_lane(f"{name}/{row}", before, after), junction=name if is_junction else None)
            lanes[lane.id] = lane
            onward[before.id].append(lane.id)
    return lanes | {name: replace(lanes[name], successors=tuple(ids)) for name, ids in onward.items()}, junctions


def connecting_lane(name: str, before: Lane, after: Lane) -> Lane:
    (behind, start), (stop, beyond) = as_complex(before.centre[-2:]), as_complex(after.centre[:2])
    count = int(abs(stop - start)) + 3
    places = curve(start, np.sign(start - behind), stop, np.sign(beyond - stop), count)
    centre = np.column_stack([as_points(places), np.linspace(before.centre[-1, 2], after.centre[0, 2], count)])
    return Lane(name, "driving", centre, np.linspace(before.width[-1], after.width[0], count), successors=(after.id,))


def _bands(strips: list[Strip], width: np.ndarray, median: Median | None) -> list[_Band]:
    """The strips in metres, with this carriageway's half of a median."""
    bands = [
        _Band(strip.kind, (strip.right + strip.left - 1) / 2 * width, (strip.left - strip.right) * width, strip.forward)
        for strip in strips
    ]
    if median is None or strips[0].forward != strips[-1].forward:
        return bands
    offset = (width / 2 + median.width / 4) * (1 if median.on_left else -1)
    half = _Band("median", offset, median.width / 2, strips[0].forward)
    return [*bands, half] if median.on_left else [half, *bands]


def _stretch_lanes(plan: GroundPlan, graph: RoadGraph, number: int, bands: list[_Band]) -> list[Lane]:
    stretch = graph.stretches[number]
    known = plan.cover(stretch.middle) != Cover.BEYOND
    rows = np.flatnonzero(known | ~known.any())
    height = np.interp(stretch.stations, stretch.stations[rows], plan.height(stretch.middle[rows]))
    height = smoothed(height, HEIGHT_STIFFNESS)
    names = [None, *(f"{number}/{row}" for row in range(len(bands))), None]
    lanes = []
    for row, band in enumerate(bands):
        table = np.column_stack([as_points(stretch.beside(band.offset)), height, band.width])
        for last in (False, True):
            table = (table if End(number, last) in graph.linked else _from_the_edge(plan, table))[::-1]
        way = 1 if band.forward else -1
        lanes.append(
            Lane(
                id=f"{number}/{row}",
                kind=band.kind,
                centre=table[::way, :3].copy(),
                width=table[::way, 3].copy(),
                left=names[row + 1 + way],
                right=names[row + 1 - way],
            )
        )
    return lanes


def _from_the_edge(plan: GroundPlan, table: np.ndarray) -> np.ndarray:
    """Rows of x, y, z and width that start at the edge of the scene, if they started beyond it or just short of it."""
    first = int((plan.cover(as_complex(table[:-1])) != Cover.BEYOND).argmax())
    table = table[first:]
    start, following = as_complex(table[:2])
    back = start + np.sign(start - following) * np.arange(0.1, 2 * SPACING, 0.1)
    steps = int((plan.cover(back) == Cover.BEYOND).argmax())
    return np.vstack([(*as_points(back[steps - 1]), *table[0, 2:]), table]) if steps else table


def _ways_across(graph: RoadGraph, links: list[Link], mouths: dict[End, _Mouth], side: Side) -> list[tuple[Lane, Lane]]:
    """Which lane leads to which. Turns to the kerb's side keep to the kerb, and the others to the middle."""
    exits: dict[End, list[End]] = defaultdict(list)
    for a, b in [*links, *(link[::-1] for link in links)]:
        if mouths[a].arriving and mouths[b].leaving:
            exits[a].append(b)
    ways = []
    for a, others in exits.items():
        arriving, own = mouths[a].arriving, []
        turns = [graph.turn(a, b) * (1 if side == "right" else -1) for b in others]
        straightest = int(np.abs(turns).argmin())
        for row, (b, turn) in enumerate(zip(others, turns, strict=True)):
            if len(others) == 1 or (row == straightest and abs(turn) < STRAIGHT_ON):
                own += _in_order(arriving, mouths[b].leaving)
            else:
                lane = 0 if turn < (turns[straightest] if row != straightest else 0) else -1
                own.append((arriving[lane], mouths[b].leaving[lane]))
        leaving, served = mouths[others[straightest]].leaving, {before.id for before, _ in own}
        own += [
            (lane, leaving[min(row, len(leaving) - 1)]) for row, lane in enumerate(arriving) if lane.id not in served
        ]
        ways += own
    return ways


def _in_order(arriving: list[Lane], leaving: list[Lane]) -> list[tuple[Lane, Lane]]:
    """Side by side. Where the numbers differ, the lanes that are left over merge or fork on the side that is nearer."""
    most = max(len(arriving), len(leaving))

    def shifted(by: int) -> list[tuple[Lane, Lane]]:
        before, after = (
            [lanes[np.clip(row - by * (len(lanes) < most), 0, len(lanes) - 1)] for row in range(most)]
            for lanes in (arriving, leaving)
        )
        return list(zip(before, after, strict=True))

    def length(pairs: list[tuple[Lane, Lane]]) -> float:
        return sum(float(np.square(before.centre[-1] - after.centre[0]).sum()) for before, after in pairs)

    return min(map(shifted, range(abs(len(arriving) - len(leaving)) + 1)), key=length)
