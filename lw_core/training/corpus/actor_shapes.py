"""The sizes and the solid figures of the corpus's actors."""

import numpy as np

from lw_core.scene.classes import TYPICAL_SIZE, Label

# Share, then length, width and height in metres, for each build of a class.
_BUILDS: dict[Label, list[tuple[float, float, float, float]]] = {
    Label.CAR: [(0.15, 4.1, 1.82, 1.5), (0.38, 4.6, 2.0, 1.55), (0.35, 4.75, 2.08, 1.78), (0.12, 5.5, 2.3, 2.05)],
    Label.TRUCK: [(0.5, 6.2, 2.5, 2.5), (0.35, 7.4, 2.7, 3.1), (0.15, 10.0, 2.8, 3.5)],
    Label.BUS: [(0.2, 8.0, 2.45, 2.9), (0.72, 11.8, 2.7, 3.3), (0.08, 17.5, 2.7, 3.3)],
    Label.PEDESTRIAN: [(0.9, 0.7, 0.68, 1.74), (0.1, 0.55, 0.45, 1.2)],
}


def random_size(label: Label, rng: np.random.Generator) -> tuple[float, float, float]:
    builds = np.array(_BUILDS.get(label, [(1.0, *TYPICAL_SIZE[label])]))
    spread = rng.normal(0, 0.025) + rng.normal(0, [0.035, 0.02, 0.035])
    length, width, height = builds[rng.choice(len(builds), p=builds[:, 0]), 1:] * np.exp(spread)
    return round(float(length), 2), round(float(width), 2), round(float(height), 2)


def random_figure(label: Label, size: tuple[float, float, float], rng: np.random.Generator) -> np.ndarray:
    """A solid (32, 16, 16) that fills the actor's box: x from tail to nose, y across, z up."""
    along, across, up = np.meshgrid(*((np.arange(n) + 0.5) / n for n in (32, 16, 16)), indexing="ij", sparse=True)
    side, u = np.abs(2 * across - 1), rng.uniform
    width: float | np.ndarray = 1.0
    if label == Label.CAR:
        belt, screen = u(0.55, 0.68), u(0.66, 0.8)
        tail = rng.choice([u(0.12, 0.2), u(-0.1, 0.0)], p=[0.7, 0.3] if size[2] < 1.65 else [0.1, 0.9])
        roof = [(tail, belt), (tail + u(0.1, 0.18), 1), (screen - u(0.12, 0.2), 1), (screen, belt), (1, belt - 0.12)]
        width = np.where(up > belt, 1 - u(0.1, 0.3) * (up - belt) / (1 - belt), 1.0)
    elif label == Label.TRUCK:
        cab = 1 - u(1.8, 2.6) / size[0]
        load, top = (u(0.4, 0.55), 1.0) if rng.random() < 0.3 else (1.0, u(0.68, 0.9))
        roof = [(cab - 0.01, load), (cab, top), (0.92, top), (1, top * u(0.6, 0.9))]
    elif label == Label.CONSTRUCTION_VEHICLE:
        deck, cab = u(0.45, 0.65), u(0.15, 0.4)
        roof = [(cab, deck), (cab + 0.02, 1), (cab + 0.3, 1), (cab + 0.32, deck), (1, u(0.35, 0.9))]
    elif label in (Label.MOTORCYCLE, Label.BICYCLE):
        seat, rider = u(0.52, 0.65), u(0.25, 0.35)
        roof = [(rider - 0.08, seat), (rider, 1), (rider + u(0.25, 0.35), 1), (0.8, seat + 0.1), (1, seat)]
    elif label in (Label.BUS, Label.TRAILER):
        roof = [(0, u(0.88, 1)), (0.1, 1), (u(0.85, 0.96), 1), (1, u(0.8, 1))]
    else:
        roof = [(0, u(0.75, 0.9)), (0.25, 1), (0.75, 1), (1, u(0.75, 0.9))]
    solid = (up < np.interp(along, *np.array(roof).T)) & (side < width)
    if size[0] > 3:
        solid &= np.abs(2 * along - 1) ** (size[0] * u(1.5, 3)) + side**6 < 1.15
    return solid
