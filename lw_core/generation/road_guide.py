"""Guidance by rule for G_L's first steps: a road that reaches new ground runs on into it, at about its width.

Without it, small errors add up from window to window, until the road narrows, spreads or curls into a dead end.
Everything here is in cells, for right-hand traffic.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lw_core.models import layout
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.track import turned, wrap

STREET_WIDTHS, MOTORWAY_WIDTHS = (2.7, 4.7), (6.0, 9.5)
"""A road outside its range, not counting a median, is eased back into it."""
JUNCTION_SHARE = 0.35
"""How often a lone street gets side roads. G_L shapes the junction itself."""
_ROAD, _SIDEWALK = 4 * layout.SLOT[ROAD], 4 * layout.SLOT[Label.SIDEWALK]
_ACROSS = np.arange(-13, 13.01, 0.25)
_EIGHT = np.ones((3, 3))


class Guide(NamedTuple):
    target: np.ndarray  # (X, Y, layout.CHANNELS)
    weight: np.ndarray  # the same shape: how far each prediction is moved to the target
    until: float
    """The flow time at which guidance ends. What follows is the network's alone."""
    kind: str | None
    """The kind of road to ask for."""

    @property
    def road(self) -> np.ndarray:
        """(X, Y) bool: the cells that should come out as road."""
        return self.target[..., _ROAD] > 0.8 * layout.FULL[ROAD]


class _Section(NamedTuple):
    """A road where it meets new ground."""

    start: np.ndarray
    heading: float
    width: float
    median: float
    direction: int
    """1 or -1 for a one-way road along or against the heading, and 0 for a two-way one."""
    overlap: float
    """How far behind `start` it begins, to cover a slanting edge."""


def road_guide(given: np.ndarray, known: np.ndarray, home: np.ndarray, until: float, rng: np.random.Generator) -> Guide:
    """For the cells `given`, which are real where they are `known`. `home` is the cell where the scene began."""
    road = known & (given[..., _ROAD] > 0.45 * layout.FULL[ROAD])
    front = road & ndimage.binary_dilation(~known)
    # Two carriageways and their median are one road.
    groups, count = ndimage.label(ndimage.binary_dilation(front), _EIGHT)
    motorway = (given[known, _SIDEWALK] > 0).sum() < 0.06 * road.sum()
    sections = [_section(given, known, road, front & (groups == group), motorway) for group in range(1, count + 1)]
    cells = np.moveaxis(np.indices(known.shape), 0, -1)
    # Roads bend away from where the scene began, so that a long drive does not run into its own past.
    astray = [
        wrap(np.arctan2(*(s.start - home)[::-1]) - s.heading) * (np.linalg.norm(s.start - home) > 40) for s in sections
    ]
    bends = [
        np.clip(rng.choice([0, rng.normal(0, 0.02)]) + 0.012 * off, -0.03, 0.03) / (1 + 2 * motorway) for off in astray
    ]
    kind, free = "motorway" if motorway and sections else None, np.zeros(known.shape, bool)
    if count == 1 and not motorway and (~known).mean() > 0.45:
        kind, ahead = "street", rng.uniform(7, 11)
        crossing = sections[0].start + turned([ahead, bends[0] * ahead**2 / 2], sections[0].heading)
        if rng.random() < JUNCTION_SHARE and (crossing > 6).all() and (crossing < np.array(known.shape) - 7).all():
            sides = [[1], [-1], [1, -1]][rng.integers(3)]
            kind, free = "crossroads" if len(sides) == 2 else "t-junction", np.linalg.norm(cells - crossing, axis=2) < 5
            heading, width = sections[0].heading + rng.normal(0, 0.12), rng.uniform(*STREET_WIDTHS)
            sections += [_Section(crossing, heading + side * np.pi / 2, width, 0.0, 0, 0.0) for side in sides]
            bends += [0.0] * len(sides)

    cover, walk, flow = np.zeros(known.shape), np.zeros(known.shape), np.zeros((*known.shape, 2))
    for (start, heading, width, median, direction, overlap), bend in zip(sections, bends, strict=True):
        along, across = np.moveaxis(turned(cells - start, -heading), -1, 0)
        across = across - bend * np.maximum(along, 0) ** 2 / 2
        change = np.clip(width - median, *(MOTORWAY_WIDTHS if motorway else STREET_WIDTHS)) + median - width
        half = (width + change * np.clip(along / (3 + 3 * abs(change)), 0, 1)) / 2
        reached = along > -overlap
        own = reached * (_covered(across, half) - _covered(across, median / 2) * ~free)
        way = turned([1.0, 0.0], heading + bend * np.maximum(along, 0)) * (direction or -np.sign(across)[..., None])
        flow = np.where((own > np.maximum(cover, 0.1))[..., None], way, flow)
        walk = np.maximum(walk, reached * (_covered(across, half + 0.95) - _covered(across, half)) * (not motorway))
        cover = np.maximum(cover, own)
    target, weight = np.zeros_like(given), np.zeros_like(given)
    target[..., _ROAD], target[..., -2:] = cover * layout.FULL[ROAD], flow
    target[..., _SIDEWALK] = np.minimum(walk, 1 - cover) * layout.FULL[Label.SIDEWALK]
    pull = np.where(cover > 0.5, 0.8, np.where(free, 0, 0.7)) * ~known * known.any()
    weight[..., [_ROAD, -2, -1]], weight[..., _SIDEWALK] = pull[..., None], 0.6 * pull
    weight[free, -2:] = 0
    return Guide(target, weight, until, kind)


def _covered(across: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    """The share of each cell that lies within `half` of the middle line."""
    return np.clip(np.minimum(across + 0.5, half) - np.maximum(across - 0.5, -half), 0, 1)


def _section(given: np.ndarray, known: np.ndarray, road: np.ndarray, mouth: np.ndarray, motorway: bool) -> _Section:
    """The road behind `mouth`."""
    cells = np.moveaxis(np.indices(known.shape), 0, -1)
    behind = ndimage.binary_dilation(mouth, _EIGHT, 3, mask=road)
    start, doubled = cells[mouth].mean(0), (given[behind][:, -2:] @ [1, 1j]) ** 2
    if abs(doubled.sum()) < max(0.6 * np.abs(doubled).sum(), 1.5):
        # Where the lanes disagree, as in a junction, a road leads straight out.
        outwards = [slope[mouth].mean() for slope in np.gradient(ndimage.gaussian_filter(~known * 1.0, 1.5))]
        return _Section(start, np.arctan2(outwards[1], outwards[0]), min(mouth.sum(), 9.0), float(motorway), 0, 3.0)
    heading = np.angle(doubled.sum()) / 2
    heading += np.pi * (turned([1.0, 0.0], heading) @ (start - cells[behind].mean(0)) < 0)
    along, across = turned(cells[known] - start, -heading).T
    # At each offset across the road, the old cells that are nearest to the new ground speak loudest.
    nearness = np.exp(np.minimum(along, 0) / 1.5) * (np.abs(along + 3) < 7)
    kernel = np.exp(-0.5 * ((_ACROSS[:, None] - across) / 0.22) ** 2) * nearness
    seen = kernel.sum(1) > 1e-3
    section = kernel @ given[known] / (kernel.sum(1, keepdims=True) + 1e-9)
    cover = seen * section[:, _ROAD] / layout.FULL[ROAD]
    runs = ndimage.label(ndimage.binary_closing(cover > 0.4, np.ones(10)) | (np.abs(_ACROSS) < 1))[0]
    rows = np.flatnonzero(runs == runs[len(runs) // 2])
    low, high = _ACROSS[rows[0]] - 0.125, _ACROSS[rows[-1]] + 0.125
    median = float((1 - cover[rows[3:-3]]).sum() / 4)
    lanes = np.sign(section[rows, -2:] @ turned([1.0, 0.0], heading)).mean()
    # A road that runs along the new ground's edge has some of its width still to come.
    cut = [not seen[max(rows[0] - 3, 0)], not seen[min(rows[-1] + 3, len(seen) - 1)]]
    missing = max(np.mean(MOTORWAY_WIDTHS if motorway else STREET_WIDTHS) - high + low, 0) / max(sum(cut), 1)
    low, high = low - missing * cut[0], high + missing * cut[1]
    direction = int(np.sign(lanes)) if abs(lanes) > 0.9 and high - low < 3 and not any(cut) else 0
    median = np.clip(median, 0.9, 1.4) if motorway or (median > 0.5 and not direction) else 0.0
    middle = start + turned([0.0, (low + high) / 2], heading)
    return _Section(
        middle, heading, high - low, median, direction, 2 - turned(cells[mouth] - start, -heading)[:, 0].min()
    )
