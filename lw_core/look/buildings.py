"""A building's walls, windows and roof, drawn by rule from its box. Its front is on the side of -y."""

import numpy as np

from lw_core.look.mesh import rgb
from lw_core.look.solids import Faces, box, lid, loft, rectangle, ring
from lw_core.voxels.object_shapes import LEAST_NOTCH

STOREY, BAY = 3.1, 3.0
TALLEST_HOUSE, DEEPEST_HOUSE = 9.5, 15.0
"""A larger building has a flat roof."""
FOOTING = 1.0
"""Walls go this far into the ground, which may slope."""
_PARAPET, _EAVES, _PROUD = 0.35, 0.35, 0.04
_WALLS = [rgb(c) for c in ("#efe6d6", "#e6d2b5", "#d6a88c", "#f3f0ea", "#d9d5cf", "#e8c9a0", "#c39a88", "#c9d0d3")]
_TILES = [rgb(c) for c in ("#b3654a", "#9c5a48", "#6c7079", "#87624f")]
_FELT, _GLASS, _DOOR, _PLANT = rgb("#a3a3a2"), rgb("#566c82"), rgb("#5a4436"), rgb("#c8c9c8")


def is_house(size: np.ndarray) -> bool:
    return bool(size[2] < TALLEST_HOUSE and min(size[:2]) < DEEPEST_HOUSE)


def building(size: np.ndarray, form: np.ndarray, rng: np.random.Generator) -> tuple[list[Faces], list[Faces]]:
    """Its convex masses, which only cast its shadow, and its faces."""
    (x, y), height, colour = size[:2] / 2, size[2], _WALLS[rng.integers(len(_WALLS))]
    outline = rectangle((-x, -y), (x, y))
    wings = [outline]
    if min(abs(form[0]), form[1]) >= LEAST_NOTCH:
        end, front = x * (1 - 2 * abs(form[0])), -y * (1 - 2 * form[1])
        outline = np.array([(-x, -y), (end, -y), (end, front), (x, front), (x, y), (-x, y)])
        wings = [rectangle((-x, front), (x, y)), rectangle((-x, -y), (end, y))]
        if form[0] < 0:
            outline, *wings = (each[::-1] * (-1, 1) for each in (outline, *wings))
    house = is_house(size)
    eaves = height - min(0.3 * height, 0.28 * min(size[:2])) if house else height
    faces = [loft([ring(outline, -FOOTING), ring(outline, eaves)], colour), *_windows(outline, eaves, house, rng)]
    if house:
        tiles = _TILES[rng.integers(len(_TILES))]
        faces += [_hipped(wing, eaves, height, tiles) for wing in wings]
    else:
        faces += _flat_roof(outline, wings, height, colour, rng)
    return [loft([ring(wing, 0.0), ring(wing, (eaves + height) / 2)], colour) for wing in wings], faces


def _outwards(outline: np.ndarray) -> np.ndarray:
    """(K, 2): the unit normal of the wall from each corner."""
    sides = np.roll(outline, -1, 0) - outline
    return sides[:, ::-1] * (1, -1) / np.maximum(np.linalg.norm(sides, axis=1, keepdims=True), 1e-9)


def _grown(outline: np.ndarray, metres: float) -> np.ndarray:
    normals = _outwards(outline)
    return outline + metres * (normals + np.roll(normals, 1, 0))


def _hipped(wing: np.ndarray, eaves: float, ridge: float, colour: np.ndarray) -> Faces:
    half = np.ptp(wing, axis=0).min() / 2
    rim = _grown(wing, _EAVES)
    rings = [ring(wing, eaves - 0.1), ring(rim, eaves - 0.1), ring(rim, eaves + 0.05), ring(_grown(wing, -half), ridge)]
    return loft(rings, colour)


def _flat_roof(
    outline: np.ndarray, wings: list[np.ndarray], top: float, colour: np.ndarray, rng: np.random.Generator
) -> list[Faces]:
    outer, inner, deck = _grown(outline, 0.15), _grown(outline, -_PARAPET), top - _PARAPET
    steps = [(outline, top - 0.5), (outer, top - 0.5), (outer, top), (inner, top), (inner, deck)]
    felt, span = _FELT * rng.uniform(0.8, 1.1), np.ptp(wings[0], axis=0)
    stairs = wings[0].mean(0) + rng.uniform(-0.2, 0.2, 2) * span
    return [
        loft([ring(*step) for step in steps], (colour + 255) / 2),
        *(lid(ring(wing, deck), felt) for wing in wings),
        box((*stairs, deck + 0.5), (*np.minimum(0.3 * span, (4.0, 2.6)), 1.0), _PLANT),
    ]


def _windows(outline: np.ndarray, eaves: float, house: bool, rng: np.random.Generator) -> list[Faces]:
    storeys = max(round(eaves / STOREY), 1)
    pitch, width = (eaves - 0.6 * (not house)) / storeys, 1.2 if house else rng.choice([1.3, 1.7, 2.3])
    found = []
    for start, end, normal in zip(outline, np.roll(outline, -1, 0), _outwards(outline), strict=True):
        length = float(np.hypot(*(end - start)))
        if not (bays := int(length / BAY)) or pitch < 1.5:
            continue
        storey, bay = np.divmod(np.arange(storeys * bays), bays)
        street = (storey == 0) & (normal[1] < -0.5)
        door, shop = street & (bay == bays // 2), street & (not house)
        half = np.select([door, shop], [0.55, 1.25], width / 2)
        sill = np.select([door, shop], [0.0, 0.14], 0.34)
        along = ((bay + 0.5) * length / bays)[:, None] + half[:, None] * (-1, 1, 1, -1)
        z = (storey[:, None] + np.where([True, True, False, False], sill[:, None], 0.8)) * pitch
        places = start + along[..., None] * (end - start) / length + _PROUD * normal
        glass = _GLASS * rng.uniform(0.82, 1.25, (len(bay), 1))
        found.append(Faces(ring(places, z), np.where(door[:, None], _DOOR, glass)))
    return found
