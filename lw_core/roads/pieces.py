"""Polylines cut into short straight pieces, and filed by place, so that those near a point are found at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

LONGEST = 4.0
CELL = 8.0
"""The longest piece, and the side of the squares that pieces are filed under, in metres."""
_ROW = 1 << 32

# A piece is a row of these:
X, Y, Z, DX, DY, DZ, LENGTH, S, WIDTH, WIDENING = range(10)


@dataclass(frozen=True, eq=False)
class Pieces:
    table: np.ndarray  # (N, 10), in the order of `keys`
    owner: np.ndarray  # (N,) the number of each piece's line
    keys: np.ndarray  # (N,) rising: the square that each piece's middle lies in

    @staticmethod
    def of(lines: Sequence[np.ndarray], widths: Sequence[np.ndarray] | None = None) -> Pieces:
        points = np.concatenate([np.empty((0, 3)), *lines])
        width = np.concatenate([np.empty(0), *widths]) if widths else np.zeros(len(points))
        line = np.repeat(np.arange(len(lines)), [len(each) for each in lines])
        moves = np.diff(np.column_stack([points, width]), axis=0) * (line[1:] == line[:-1])[:, None]
        lengths = np.hypot(moves[:, 0], moves[:, 1])
        travelled = lengths.cumsum() - lengths
        counts = np.ceil(lengths / LONGEST - 1e-6).astype(int)
        side = np.repeat(np.arange(len(counts)), counts)
        done = np.arange(len(side)) - (counts.cumsum() - counts)[side]
        move, length = moves[side] / counts[side, None], lengths[side] / counts[side]
        start = points[side] + done[:, None] * move[:, :3]
        s = travelled[side] - travelled[line.searchsorted(line[side])] + done * length
        table = np.column_stack([start, move[:, :3], length, s, width[side] + done * move[:, 3], move[:, 3]])
        keys = np.floor((start[:, :2] + move[:, :2] / 2) / CELL).astype(np.int64) @ (_ROW, 1)
        order = keys.argsort(kind="stable")
        return Pieces(table[order], line[side][order], keys[order])

    def within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The rows of the pieces that may reach into a rectangle."""
        first, last = (np.floor(corner / CELL).astype(np.int64) for corner in (low - LONGEST / 2, high + LONGEST / 2))
        rows = np.arange(first[0], last[0] + 1) * _ROW
        spans = zip(
            self.keys.searchsorted(rows + first[1]), self.keys.searchsorted(rows + last[1], "right"), strict=True
        )
        return np.concatenate([np.arange(*span) for span in spans])

    def nearest(self, points: np.ndarray, reach: float, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row of the best piece for each point, or -1, and the share of that piece at which it is nearest.

        `points` (N, 4) are x, y, z and yaw, and the last two may be NaN. `allowed` has a truth value for each line.
        """
        return _nearest(self.table, self.owner, self.keys, np.ascontiguousarray(points, float), float(reach), allowed)


ASKEW = 4.0
"""A piece at right angles to a point's yaw counts as this many metres further away, and an opposed one twice."""
HEADROOM = 2.5
"""A piece within this many metres of a point's height is on its level."""


@numba.njit(cache=True, nogil=True)
def _nearest(
    table: np.ndarray, owner: np.ndarray, keys: np.ndarray, points: np.ndarray, reach: float, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    found, shares = np.full(len(points), -1), np.zeros(len(points))
    span = reach + LONGEST / 2
    for n in range(len(points)):
        x, y, z, yaw = points[n, 0], points[n, 1], points[n, 2], points[n, 3]
        if not abs(x) + abs(y) < 1e9:
            continue
        least, cos, sin = np.inf, np.cos(yaw), np.sin(yaw)
        low, high = int(np.floor((y - span) / CELL)), int(np.floor((y + span) / CELL))
        for i in range(int(np.floor((x - span) / CELL)), int(np.floor((x + span) / CELL)) + 1):
            row = np.searchsorted(keys, i * _ROW + low) - 1
            while row + 1 < len(keys) and keys[row + 1] <= i * _ROW + high:
                row += 1
                if not allowed[owner[row]]:
                    continue
                piece = table[row]
                dx, dy = x - piece[X], y - piece[Y]
                share = min(max((dx * piece[DX] + dy * piece[DY]) / piece[LENGTH] ** 2, 0.0), 1.0)
                cost = np.sqrt((dx - share * piece[DX]) ** 2 + (dy - share * piece[DY]) ** 2)
                if cost > reach:
                    continue
                if yaw == yaw:
                    cost += ASKEW * (1 - (cos * piece[DX] + sin * piece[DY]) / piece[LENGTH])
                if z == z:
                    cost += 4 * max(abs(z - piece[Z]) - HEADROOM, 0.0)
                if cost < least:
                    least, found[n], shares[n] = cost, row, share
    return found, shares
