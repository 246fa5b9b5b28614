"""Stretches: runs of one carriageway between junctions, each with a smooth middle line and a width."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.linalg import solveh_banded

from lw_core.voxels.inferring.ground_plan import as_points

SPACING = 2.0
"""Metres between a stretch's stations, at most."""
STIFFNESS = 10.0
"""Of the middle line between clean kerbs. Ragged ones make it stiffer."""
_USUAL = 0.35
_CLEAN_KERB = 0.07
"""The metres by which voxels alone make a width wander."""
_WIDTH_REACH = 10
"""The stations on either side over which a width is taken, between clean kerbs."""


@dataclass(frozen=True, eq=False)
class Stretch:
    middle: np.ndarray  # (N ≥ 2,) complex
    width: np.ndarray  # (N,)
    ring: bool = False
    """It is part of a roundabout, and runs anticlockwise."""

    @cached_property
    def stations(self) -> np.ndarray:
        return stations(self.middle)

    @property
    def length(self) -> float:
        return float(self.stations[-1])

    @cached_property
    def along(self) -> np.ndarray:
        """(N,) complex, of length 1."""
        steps = np.gradient(self.middle, edge_order=2 if len(self.middle) > 2 else 1)
        return steps / np.abs(steps)

    @cached_property
    def usual_width(self) -> float:
        return float(np.median(self.width))

    @cached_property
    def outline(self) -> shapely.Geometry:
        left, right = (self.beside(sign * self.width / 2) for sign in (1, -1))
        return shapely.make_valid(shapely.Polygon(as_points(np.concatenate([right, left[::-1]]))))

    def beside(self, offset: np.ndarray) -> np.ndarray:
        """The places that lie `offset` (..., N) to the left of the middle."""
        return self.middle + 1j * self.along * offset

    def __getitem__(self, rows: slice) -> Stretch:
        return replace(self, middle=self.middle[rows], width=self.width[rows])


def stations(places: np.ndarray) -> np.ndarray:
    return np.concatenate([[0.0], np.abs(np.diff(places)).cumsum()])


def runs(mask: np.ndarray, shortest: int) -> list[slice]:
    """Each run of at least so many true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return [slice(first, stop) for first, stop in edges.tolist() if stop - first >= shortest]


def smooth_stretch(middle: np.ndarray, width: np.ndarray) -> Stretch:
    """Through rough stations at any spacing. Where one kerb wanders, it keeps to the other."""
    s = stations(middle)
    even = np.linspace(0, s[-1], int(s[-1] / SPACING) + 2)
    middle, width = np.interp(even, s, middle), np.interp(even, s, width)
    swell = width - smoothed(width, 10 * STIFFNESS)
    raggedness = np.clip(np.abs(swell).mean() / _CLEAN_KERB, 1, 3)
    # Lanes keep to the part of the road that is there most of the way.
    reach = int(_WIDTH_REACH * raggedness)
    windows = np.sort(sliding_window_view(np.pad(width, reach, constant_values=np.inf), 2 * reach + 1))
    usual = smoothed(windows[range(len(width)), (_USUAL * np.isfinite(windows).sum(1)).astype(int)], 10 * STIFFNESS)
    rough = Stretch(smoothed(middle, 10 * STIFFNESS), usual)
    swerve = ((middle - rough.middle) / rough.along).imag
    together, alone = ndimage.gaussian_filter1d([swerve * swell, swell**2], _WIDTH_REACH)
    # Half of a swelling moves the middle if the left kerb alone made it, and minus a half if the right one did.
    middle = middle - 1j * rough.along * (width - usual) * np.clip(together / (alone + _CLEAN_KERB**2), -0.5, 0.5)
    return Stretch(smoothed(middle, STIFFNESS * raggedness**2), usual)


def smoothed(values: np.ndarray, stiffness: float) -> np.ndarray:
    """Whittaker's smoother: the nearest values whose second differences, weighed by `stiffness`, are small."""
    if len(values) < 3:
        return values
    rows, bands = np.ones(len(values) - 2), np.zeros((3, len(values)))
    bands[0], bands[1, :-1], bands[2, :-2] = np.convolve(rows, [1, 4, 1]), np.convolve(rows, [-2, -2]), rows
    return solveh_banded(stiffness * bands + [[1], [0], [0]], values - values[0], lower=True) + values[0]


def without_overlaps(found: list[Stretch]) -> list[Stretch]:
    """Less each stretch that lies across a longer or a narrower one."""
    found = sorted(found, key=lambda stretch: -stretch.length / np.sqrt(stretch.usual_width))
    outlines = np.array([stretch.outline for stretch in found], object)
    tree, kept = shapely.STRtree(outlines), np.zeros(len(found), bool)
    for row, outline in enumerate(outlines):
        rivals = tree.query(outline)
        shared = shapely.area(shapely.intersection(outlines[rivals[kept[rivals]]], outline)).sum()
        kept[row] = shared < 0.25 * outline.area
    return [stretch for stretch, keep in zip(found, kept, strict=True) if keep]
