"""IoU by class, summed over any number of grids."""

import numpy as np

from lw_core.scene.classes import FREE, Label

_CLASSES = FREE + 1


class Overlap:
    def __init__(self) -> None:
        self._confusion = np.zeros((_CLASSES, _CLASSES))

    def add(self, truth: np.ndarray, guess: np.ndarray) -> None:
        pairs = (truth.astype(np.int16) * _CLASSES + guess).ravel()
        self._confusion += np.bincount(pairs, minlength=_CLASSES**2).reshape(_CLASSES, _CLASSES)

    def by_class(self) -> dict[str, float]:
        """In percent, for the classes that the truth holds."""
        counts = self._confusion
        union = counts.sum(0) + counts.sum(1) - counts.diagonal()
        return {Label(c).text: float(100 * counts[c, c] / union[c]) for c in range(FREE) if counts[c].any()}

    def mean(self) -> float:
        return float(np.mean([*self.by_class().values()] or np.nan))
