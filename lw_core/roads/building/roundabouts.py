"""A roundabout: a one-way ring of short roads, with a junction where each arm meets it."""

import cmath
import math
from functools import lru_cache

import numpy as np

from lw_core.roads.building import paths
from lw_core.roads.building.axes import CACHED
from lw_core.roads.building.junctions import CROSSING_WIDTH, beyond_kerb, crossing_at, junction
from lw_core.roads.building.layouts import RING_WIDTH, Ring, level_on
from lw_core.roads.building.paths import Spot
from lw_core.roads.building.sections import HAND, Band, lane_section
from lw_core.roads.building.stretches import Mouth, Part, mouth, speeds, tied
from lw_core.scene.roads.network import Area
from lw_core.scene.roads.plan import SignalProgram
from lw_core.scene.roads.reference import Road

RING_LIMIT = 30 / 3.6
_NUMBERS_AN_ARM = 30


@lru_cache(CACHED)
def roundabout(number: int, centre: complex, ring: Ring, mouths: tuple[Mouth, ...], crossings: bool) -> Part:
    firsts = [number + _NUMBERS_AN_ARM * row for row in range(len(mouths))]
    arcs = [_arc(first, centre, ring, mouths, row) for row, first in enumerate(firsts)]
    parts = [
        junction(
            number=first + 1,
            mouths=(mouth(arcs[row - 1], "end"), mouths[row], mouth(arcs[row], "start")),
            main=(0, 2),
            control="roundabout",
            program=SignalProgram(),
        )
        for row, first in enumerate(firsts)
    ]
    ring_roads = [
        tied(arc, parts[row].ties[2][1], parts[(row + 1) % len(arcs)].ties[0][1]) for row, arc in enumerate(arcs)
    ]
    rim = centre + (ring.radius - RING_WIDTH / 2) * np.exp(1j * np.linspace(0, math.tau, 48, endpoint=False))
    heights = [level_on(Spot(point, 0.0), centre, ring.z, ring.gradient)[0] for point in rim.tolist()]
    areas = [Area(f"{number}/island", "island", np.column_stack([paths.xy(rim), heights]))]
    if crossings:
        areas += [crossing_at(f"{number}/crossing/{row}", each, CROSSING_WIDTH) for row, each in enumerate(mouths)]
    return Part(
        roads=(*ring_roads, *(road for part in parts for road in part.roads)),
        junctions=tuple(part.junctions[0] for part in parts),
        signals=tuple(signal for part in parts for signal in part.signals),
        areas=(*areas, *(area for part in parts for area in part.areas)),
        ties=tuple(part.ties[1] for part in parts),
    )


def _arc(number: int, centre: complex, ring: Ring, mouths: tuple[Mouth, ...], row: int) -> Road:
    """From one arm to the next. Its reference line is the island's edge."""
    before, following = mouths[row], (row + 1) % len(mouths)
    turning, radius = -HAND[before.side], ring.radius - RING_WIDTH / 2
    first, last = ring.gates[row][1], ring.gates[following][0]
    length = radius * (turning * (last - first) % math.tau)
    path = paths.chain(
        Spot(centre + cmath.rect(radius, first), first + turning * math.pi / 2), [(length, turning / radius)]
    )
    footway = max(beyond_kerb(before.inward), beyond_kerb(mouths[following].outward), key=len)
    strips = [("driving", RING_WIDTH), *((strip.kind, strip.width) for strip in footway)]
    bands = [Band(kind, paths.eased(width, width, length)) for kind, width in strips]
    stations = np.linspace(0, length, int(length / radius) + 2).tolist()
    heights = [(s, *level_on(paths.spot_on(path, s), centre, ring.z, ring.gradient)) for s in stations]
    return Road(
        id=str(number),
        length=paths.length_of(path),
        segments=path,
        sections=(lane_section(0.0, before.side, bands, painted=False),),
        side=before.side,
        elevation=paths.cubics(heights),
        speeds=speeds(RING_LIMIT, *(each.limit for each in mouths)),
    )
