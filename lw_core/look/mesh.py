"""Coloured triangles. Light is baked into the colours, since that is all that software GL has time for."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class LightMap(NamedTuple):
    """A picture from above, by which a mesh's colours are multiplied."""

    pixels: np.ndarray  # (Y, X, 3) uint8
    low: np.ndarray  # (2,): its corner in the world
    side: float

    def places(self, points: np.ndarray) -> np.ndarray:
        """(P, 2), from 0 to 1 across the picture."""
        return (points[:, :2] - self.low) / self.side


@dataclass(frozen=True, eq=False)
class Mesh:
    points: np.ndarray  # (P, 3)
    colours: np.ndarray  # (P, 3), 0 to 255; a shadow has its opacity as a fourth
    triangles: np.ndarray | None = None  # (T, 3), anticlockwise from outside; None draws the points as dots
    edges: np.ndarray | None = None  # (P, 3), of paint: the unit vector to its left, and each corner's way along that
    light: LightMap | None = None
    far: bool = False
    """It is behind everything else, and has its haze painted on."""


@dataclass(frozen=True)
class Part:
    slot: Hashable
    version: object
    """The mesh is built again when this changes."""
    build: Callable[[], Mesh]
    matrix: np.ndarray | None = None


def joined(meshes: Sequence[Mesh]) -> Mesh:
    """Of meshes of triangles, of which all or none are paint."""
    firsts, none = np.cumsum([0, *(len(mesh.points) for mesh in meshes)]), np.empty((0, 3), int)
    edges = [mesh.edges for mesh in meshes if mesh.edges is not None]
    return Mesh(
        np.concatenate([none, *(mesh.points for mesh in meshes)]),
        np.concatenate([none, *(mesh.colours for mesh in meshes)]),
        np.concatenate([none, *(mesh.triangles + first for mesh, first in zip(meshes, firsts, strict=False))]),
        np.concatenate(edges) if edges else None,
    )


def shifted_to(point: np.ndarray) -> np.ndarray:
    """(4, 4)"""
    return np.column_stack([np.eye(4, 3), np.append(point, 1.0)])


def rgb(colour: str) -> np.ndarray:
    """Of `#rrggbb`."""
    return np.array(list(bytes.fromhex(colour[1:])), float)
