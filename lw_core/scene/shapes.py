"""An actor's geometry, in the frame where its box runs from -0.5 to 0.5 on each axis, so that it follows the box."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Gaussian i has density `weight[i] * exp(-½ |whitening[i] (p - centre[i])|²)`. Their sum above 1 is occupied."""

    centre: np.ndarray  # (K, 3) float32
    whitening: np.ndarray  # (K, 3, 3) float32
    weight: np.ndarray  # (K,) float32

    def transformed(self, matrix: np.ndarray) -> "Gaussians":
        """The same densities after the affine map `matrix` (4, 4)."""
        linear = matrix[:3, :3]
        return Gaussians(self.centre @ linear.T + matrix[:3, 3], self.whitening @ np.linalg.inv(linear), self.weight)


@dataclass(frozen=True, eq=False)
class RecordedShape:
    """The source's own voxels."""

    occupied: np.ndarray  # (A, B, C) bool
    to_box: np.ndarray  # (4, 4) float64, from an index into `occupied` to that voxel's centre in the unit box


Shape = RecordedShape | Gaussians
