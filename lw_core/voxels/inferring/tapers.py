"""Where a road gains or loses a lane."""

import numpy as np

from lw_core.voxels.inferring.links import End, Link, RoadGraph
from lw_core.voxels.inferring.stretches import SPACING, Stretch

SAME_WIDTH = 1.6
"""A road that widens by more metres than this may have gained a lane."""
TAPER = 8.0
"""A lane moves sideways by a metre in this many."""


def split_by_width(graph: RoadGraph) -> RoadGraph:
    """With each stretch cut where its width changes by enough for a lane, and the parts linked."""
    stretches: list[Stretch] = []
    links: list[Link] = []
    moved: dict[End, End] = {}
    for number, stretch in enumerate(graph.stretches):
        first = len(stretches)
        stretches += _even_parts(stretch)
        links += [(End(row, True), End(row + 1, False)) for row in range(first, len(stretches) - 1)]
        moved |= {End(number, False): End(first, False), End(number, True): End(len(stretches) - 1, True)}
    return RoadGraph(stretches, links + [(moved[a], moved[b]) for a, b in graph.links])


def _even_parts(stretch: Stretch, least: int = 10, taper: int = 3) -> list[Stretch]:
    """Parts of at least `least` stations, less the `taper` on either side of each cut."""
    count = len(stretch.width)
    if count <= 2 * least or np.ptp(np.quantile(stretch.width, [0.05, 0.95])) < 1.5 * SAME_WIDTH:
        return [stretch]
    cuts = np.arange(least, count - least)
    excess = (stretch.width - stretch.width.mean()).cumsum()[cuts - 1]
    cut = cuts[(excess**2 / (cuts * (count - cuts))).argmax()]
    return _even_parts(stretch[: cut - taper]) + _even_parts(stretch[cut + taper :])


def tapered(graph: RoadGraph) -> RoadGraph:
    """With ends drawn back from each other, where lanes need room to move sideways between them."""
    back = dict.fromkeys(graph.ends, 0.0)
    for node in graph.nodes:
        for a, b in (link for link in node if len(node) == 1 or graph.in_line(*link)):
            (start, out, here), (stop, _, there) = graph.mouth(a), graph.mouth(b)
            # A road that divides shares its width out, and one that does not has lanes that must close up.
            shift = abs(graph.sidestep(a, b)) + abs(here - there) / 2 * (1 if len(node) == 1 else -1)
            lacking = TAPER * np.clip(shift, 1.0, 3.5) - ((stop - start) / out).real
            back[a], back[b] = max(back[a], lacking / 2), max(back[b], lacking / 2)
    stretches = []
    for row, stretch in enumerate(graph.stretches):
        count = len(stretch.width)
        first, last = (int(np.clip(back[End(row, last)] / SPACING, 0, (count - 2) / 2.5)) for last in (False, True))
        stretches.append(stretch[first : count - last])
    return RoadGraph(stretches, graph.links)
