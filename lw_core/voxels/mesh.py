"""The outside of labelled voxels as few rectangles: neighbouring faces of one label and plane are merged."""

from dataclasses import dataclass

import numba
import numpy as np

from lw_core.scene.classes import FREE

UNDERSIDE = 4


@dataclass(frozen=True, eq=False)
class Quads:
    corners: np.ndarray  # (Q, 4, 3) float32, anticlockwise from outside; voxel (i, j, k) is centred on (i, j, k)
    label: np.ndarray  # (Q,) uint8
    face: np.ndarray  # (Q,) uint8: 0 to 5 face -x, +x, -y, +y, -z and +z

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: np.ndarray) -> "Quads":
        return Quads(self.corners[rows], self.label[rows], self.face[rows])

    @property
    def triangles(self) -> np.ndarray:
        """(2Q, 3) indices into `corners.reshape(-1, 3)`."""
        return quad_triangles(len(self))


def quad_triangles(count: int) -> np.ndarray:
    """Two triangles for each run of four points."""
    return (4 * np.arange(count)[:, None] + np.array([0, 1, 2, 0, 2, 3])).reshape(-1, 3)


def exposed_quads(labels: np.ndarray) -> Quads:
    """The faces of `labels` (X, Y, Z) that border on FREE voxels or on the array's edge."""
    padded = np.pad(labels.astype(np.uint8), 1, constant_values=FREE)
    parts = []
    for face in range(6):
        axis, positive = divmod(face, 2)
        order = [axis, (axis + 1) % 3, (axis + 2) % 3]
        turned = padded.transpose(order)
        covered = (turned[2:] if positive else turned[:-2]) != FREE
        rows = _rectangles(np.ascontiguousarray(np.where(covered, np.uint8(FREE), turned[1:-1])))
        u, v = ([1, 2, 2, 1], [3, 3, 4, 4]) if positive else ([1, 1, 2, 2], [3, 4, 4, 3])
        corners = np.empty((len(rows), 4, 3), np.float32)
        corners[..., order[0]] = rows[:, :1] + (positive - 0.5)
        corners[..., order[1]] = rows[:, u] - 1.5
        corners[..., order[2]] = rows[:, v] - 1.5
        parts.append((corners, rows[:, 5].astype(np.uint8), np.full(len(rows), face, np.uint8)))
    return Quads(*(np.concatenate(column) for column in zip(*parts, strict=True)))


@numba.njit(cache=True, nogil=True)
def _rectangles(faces: np.ndarray) -> np.ndarray:
    """Rows of plane, u from, u to, v from, v to and label that cover `faces`, whose rims are FREE. Empties it."""
    count = 0
    for value in faces.flat:
        count += value != FREE
    rows, count = np.empty((count, 6), np.int32), 0
    for plane in range(faces.shape[0]):
        for u in range(faces.shape[1]):
            for v in range(faces.shape[2]):
                label = faces[plane, u, v]
                if label == FREE:
                    continue
                v_to = v + 1
                while faces[plane, u, v_to] == label:
                    v_to += 1
                u_to, run = u, v_to
                while run == v_to:
                    for column in range(v, v_to):
                        faces[plane, u_to, column] = FREE
                    u_to, run = u_to + 1, v
                    while run < v_to and faces[plane, u_to, run] == label:
                        run += 1
                row = rows[count]
                row[0], row[1], row[2], row[3], row[4], row[5] = plane, u, u_to, v, v_to, label
                count += 1
    return rows[:count]
