"""Traffic lights and signs. They are pictures of the network's signals, and no part of the voxels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lw_core.scene.background import Background, Tile
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Signal, SignalState
from lw_core.scene.roads.reference import Side
from lw_core.scene.surface import on_road
from lw_core.scene.track import turned
from lw_core.voxels.mesh import quad_triangles
from lw_core.voxels.paving import STOREY
from lw_editor.viewport.meshes import Mesh, joined
from lw_editor.viewport.road_paint import beside_stop_line, draped, strokes

LAMPS: dict[SignalState, str] = {"red": "#ff3b30", "amber": "#ffb300", "green": "#22e06a"}
"""From the top of a light down."""
HEAD_HEIGHT, SIGN_HEIGHT, LAMP_SPACING = 5.0, 2.5, 0.52
GLOW_WIDTH = 0.7
_STEEL, _HOUSING, _UNLIT, _RED, _WHITE = "#8d939c", "#1d1f23", "#3a3d44", "#d3281f", "#f4f4f0"
_TO_THE_KERB = np.arange(0.0, 12.0, 0.4)
_CUBE = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_CUBE_FACES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
_CUBE_LIGHT = np.array([0.9, 0.7, 0.8, 0.8, 0.6, 1.0])


def glow_mesh(tile: Tile, signals: Sequence[Signal], states: Sequence[SignalState]) -> Mesh:
    """A bar in each light's colour just past its stop line, which shows its state from above and from afar."""
    bars = []
    for signal, state in zip(signals, states, strict=True):
        if signal.kind == "light" and state in LAMPS:
            half = Line(signal.stop_line).length / 2
            ends = beside_stop_line(signal, [(GLOW_WIDTH, half), (GLOW_WIDTH, -half)])
            bars.append(strokes(ends, GLOW_WIDTH, LAMPS[state]))
    return draped(tile, bars, lift=0.05)


def signs_mesh(background: Background, side: Side, signals: Sequence[Signal], states: Sequence[SignalState]) -> Mesh:
    """A sign stands at the kerb, and a light hangs over its lanes from a post there."""
    meshes = []
    for signal, state in zip(signals, states, strict=True):
        x, y, z = signal.stop_line.mean(0)
        ground = background.ground_height(x, y)
        if ground is None or abs(ground - z) > STOREY:
            continue
        aside = (Line(signal.stop_line).length / 2 + _TO_THE_KERB) * (1 if side == "left" else -1)
        paved = on_road(background, beside_stop_line(signal, aside[:, None] * (0.0, 1.0))[:, :2])
        kerb = float(aside[paved.argmin()] + np.sign(aside[-1]) * 0.4)
        for part in _light(kerb, state) if signal.kind == "light" else _sign(kerb, signal.kind):
            points = beside_stop_line(signal, part.points[:, :2])
            points[:, 2] = ground + part.points[:, 2]
            meshes.append(Mesh(points, part.colours, part.triangles))
    return joined(meshes)


def _light(kerb: float, state: SignalState) -> list[Mesh]:
    top = HEAD_HEIGHT + 0.9
    parts = [
        _box((0, kerb, top / 2), (0.16, 0.16, top), _STEEL),
        _box((0, kerb / 2, top), (0.12, abs(kerb), 0.12), _STEEL),
        _box((0, 0, HEAD_HEIGHT), (0.36, 0.62, 1.7), _HOUSING),
    ]
    for row, (name, colour) in enumerate(LAMPS.items()):
        centre = (-0.22, 0, HEAD_HEIGHT + (1 - row) * LAMP_SPACING)
        parts.append(_plate(centre, 12, 0.23, colour if name == state else _UNLIT))
    return parts


def _sign(kerb: float, kind: str) -> list[Mesh]:
    corners, radius = (8, 0.6) if kind == "stop" else (3, 0.72)
    rim, face, inner = (_WHITE, _RED, 0.88) if kind == "stop" else (_RED, _WHITE, 0.6)
    back = _plate((-0.06, kerb, SIGN_HEIGHT), corners, radius, _STEEL)
    parts = [
        _box((0, kerb, SIGN_HEIGHT / 2), (0.1, 0.1, SIGN_HEIGHT), _STEEL),
        Mesh(back.points, back.colours, np.fliplr(np.asarray(back.triangles))),
        _plate((-0.07, kerb, SIGN_HEIGHT), corners, radius, rim),
        _plate((-0.1, kerb, SIGN_HEIGHT), corners, radius * inner, face),
    ]
    letters = (-0.3, -0.1, 0.1, 0.3) if kind == "stop" else ()
    return parts + [_box((-0.11, kerb + y, SIGN_HEIGHT), (0.03, 0.13, 0.3), _WHITE) for y in letters]


def _box(centre: ArrayLike, size: ArrayLike, colour: str) -> Mesh:
    points = (_CUBE * size + centre)[_CUBE_FACES].reshape(-1, 3)
    return Mesh(points, _rgb(colour) * _CUBE_LIGHT.repeat(4)[:, None], quad_triangles(len(_CUBE_FACES)))


def _plate(centre: ArrayLike, corners: int, radius: float, colour: str) -> Mesh:
    """A regular polygon with a level top, which faces the driver."""
    rim = turned([0.0, radius], -2 * np.pi * (np.arange(corners) + 0.5) / corners)
    fan = np.array([(0, corner, corner + 1) for corner in range(1, corners - 1)])
    return Mesh(np.pad(rim, ((0, 0), (1, 0))) + centre, np.tile(_rgb(colour), (corners, 1)), fan)


def _rgb(colour: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(colour[1:])))
