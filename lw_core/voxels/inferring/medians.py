"""Dual carriageways: stretches that run side by side, with a median between them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lw_core.voxels.inferring.ground_plan import as_points
from lw_core.voxels.inferring.stretches import SPACING, STIFFNESS, Stretch, smoothed

WIDEST_MEDIAN = 14.0
MOST_UNEQUAL = 2.2
"""One carriageway's width over its twin's."""
LEAST_SHARE = 0.4
"""Of a stretch's length that its twin runs beside."""
_PARALLEL = np.cos(np.radians(20))


class Median(NamedTuple):
    on_left: bool
    width: np.ndarray
    """At each of the stretch's stations."""


def medians(stretches: list[Stretch]) -> list[Median | None]:
    if not stretches:
        return []
    # Kerb 2n is the right one of stretch n, and 2n + 1 its left one.
    gaps, twins = _across_the_kerbs(stretches)
    usual = np.array([np.median(gap[np.isfinite(gap)]) if _has_twin(gap) else np.inf for gap in gaps]).reshape(-1, 2)
    # A service road beside a dual carriageway is no twin: its neighbour has a nearer one.
    chosen = (np.isfinite(usual) & (usual.argmin(1)[:, None] == [0, 1])).ravel()
    spoken_for = np.isfinite(usual).any(1).repeat(2) & ~chosen
    found: list[Median | None] = [None] * len(stretches)
    for kerb in np.flatnonzero(chosen).tolist():
        gap, stretch = np.where(spoken_for[twins[kerb]], np.inf, gaps[kerb]), stretches[kerb // 2]
        if _has_twin(gap) and not stretch.ring:
            width = np.interp(stretch.stations, stretch.stations[np.isfinite(gap)], gap[np.isfinite(gap)])
            found[kerb // 2] = Median(on_left=bool(kerb % 2), width=smoothed(width, STIFFNESS).clip(0.2))
    return found


def _has_twin(gaps: np.ndarray) -> bool:
    return bool(np.isfinite(gaps).mean() > LEAST_SHARE)


def _across_the_kerbs(stretches: list[Stretch]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """At each station of each kerb, the gap to the nearest kerb that is back to back with it, and its number."""
    sides = [(stretch, sign) for stretch in stretches for sign in (-1, 1)]
    places = np.concatenate([stretch.beside(sign * stretch.width / 2) for stretch, sign in sides])
    outward = np.concatenate([1j * sign * stretch.along for stretch, sign in sides])
    width, counts = np.concatenate([stretch.width for stretch, _ in sides]), [len(each.width) for each, _ in sides]
    pairs = KDTree(as_points(places)).query_pairs(WIDEST_MEDIAN, output_type="ndarray")
    a, b = np.concatenate([pairs, pairs[:, ::-1]]).T
    offset = (places[b] - places[a]) / outward[a]
    twins = ((outward[b] / outward[a]).real < -_PARALLEL) & (offset.real > -0.5) & (np.abs(offset.imag) < SPACING)
    twins &= np.maximum(width[a] / width[b], width[b] / width[a]) < MOST_UNEQUAL
    rows = np.flatnonzero(twins)[offset.real[twins].argsort()]
    rows = rows[np.unique(a[rows], return_index=True)[1]]
    gap, twin = np.full(len(places), np.inf), np.zeros(len(places), int)
    gap[a[rows]], twin[a[rows]] = offset.real[rows], np.repeat(np.arange(len(sides)), counts)[b[rows]]
    return np.split(gap, np.cumsum(counts)[:-1]), np.split(twin, np.cumsum(counts)[:-1])
