"""Which cells a generator is shown in training, so that one network generates, inpaints and outpaints."""

import numpy as np


def known_cells(size: int, rng: np.random.Generator) -> np.ndarray:
    """(size, size) bool: earlier windows that overlap this one, a half-plane, or all but a box."""
    x, y = np.indices((size, size)) / size
    draw = rng.random()
    if draw < 0.55:
        known = np.zeros((size, size), bool)
        angle = rng.integers(4) * np.pi / 2 if rng.random() < 0.5 else rng.uniform(0, 2 * np.pi)
        for turn in (0.0, *rng.normal(0, 0.9, rng.integers(2))):
            dx, dy = rng.uniform(0.25, 0.7) * np.array([np.cos(angle + turn), np.sin(angle + turn)])
            known |= (np.abs(x - 0.5 - dx) < 0.52) & (np.abs(y - 0.5 - dy) < 0.52)
        return known
    if draw < 0.8:
        angle = rng.uniform(0, 2 * np.pi)
        return (x - 0.5) * np.cos(angle) + (y - 0.5) * np.sin(angle) > rng.uniform(-0.25, 0.25)
    middle, half = rng.uniform(0.25, 0.75, 2), rng.uniform(0.08, 0.38, 2)
    return (np.abs(x - middle[0]) > half[0]) | (np.abs(y - middle[1]) > half[1])
