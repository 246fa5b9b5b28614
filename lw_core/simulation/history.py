"""Where everybody has been, step by step, and the tracks that this gives."""

import numpy as np

from lw_core.scene.track import Track


class History:
    """Of one world."""

    def __init__(self, first_step: int) -> None:
        self._first_step = first_step
        self._spans: list[tuple[list[int], list[np.ndarray]]] = []
        """Runs of steps in which the same actors held the columns: their ids, and blocks of poses (T, A, 6)."""

    def add(self, ids: list[int], poses: np.ndarray) -> None:
        """The next steps (T, A, 6)."""
        if not self._spans or self._spans[-1][0] != ids:
            self._spans.append((ids, []))
        self._spans[-1][1].append(poses)

    def tracks(self) -> dict[int, Track]:
        """Of every actor that has been present."""
        pieces: dict[int, list[tuple[int, np.ndarray]]] = {}
        step = self._first_step
        for ids, blocks in self._spans:
            blocks[:] = [np.concatenate(blocks)]
            for actor, poses in zip(ids, blocks[0].swapaxes(0, 1), strict=True):
                pieces.setdefault(actor, []).append((step, poses))
            step += len(blocks[0])
        pieces.pop(-1, None)
        return {actor: track for actor, own in pieces.items() if (track := joined(own))}


def joined(pieces: list[tuple[int, np.ndarray]]) -> Track | None:
    """One track from poses that begin at rising steps, without the absence at either end."""
    first = pieces[0][0]
    poses = np.full((pieces[-1][0] + len(pieces[-1][1]) - first, 6), np.nan)
    for step, part in pieces:
        poses[step - first : step - first + len(part)] = part
    rows = np.flatnonzero(np.isfinite(poses[:, 0]))
    return Track(poses[rows[0] : rows[-1] + 1], first + int(rows[0])) if len(rows) else None
