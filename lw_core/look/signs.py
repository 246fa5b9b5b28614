"""Traffic lights and signs. They are pictures of the network's signals, and no part of the voxels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lw_core.look.mesh import Mesh, joined, rgb
from lw_core.look.paint import beside_stop_line, draped, strokes
from lw_core.look.plots import Plot
from lw_core.look.solids import Faces, box, circle, lid, lit, ring, turned_solid
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import Signal, SignalState
from lw_core.scene.roads.reference import Side
from lw_core.scene.surface import on_road
from lw_core.scene.track import Pose
from lw_core.voxels.paving import STOREY

LAMPS: dict[SignalState, str] = {"red": "#ff3b30", "amber": "#ffb300", "green": "#22e06a"}
"""From the top of a light down."""
HEAD_HEIGHT, SIGN_HEIGHT, REPEATER_HEIGHT = 5.2, 2.5, 2.9
LAMP_SPACING, GLOW_WIDTH = 0.46, 0.45
_STEEL, _HOUSING, _RED, _WHITE = rgb("#7c828b"), rgb("#24262b"), rgb("#e02c22"), rgb("#f4f4f0")
_UNLIT, _HALO = 0.16, 0.5
"""The shares of a lamp's colour that it has when off, and that its rim has when on."""
_TO_THE_KERB = np.arange(0.0, 12.0, 0.4)


def glow_mesh(plot: Plot, signals: Sequence[Signal], states: Sequence[SignalState], exact: bool) -> Mesh:
    """A bar in each light's colour just past its stop line, which shows its state from above and from afar."""
    bars = []
    for signal, state in zip(signals, states, strict=True):
        if signal.kind == "light" and state in LAMPS:
            half = Line(signal.stop_line).length / 2
            ends = beside_stop_line(signal, [(GLOW_WIDTH, half), (GLOW_WIDTH, -half)])
            bars.append(strokes(ends, GLOW_WIDTH, LAMPS[state]))
    return draped(plot, bars, lift=0.05, exact=exact)


def signs_mesh(plot: Plot, side: Side, signals: Sequence[Signal], states: Sequence[SignalState]) -> Mesh:
    """A sign stands at the kerb, and a light hangs over its lanes from a post there."""
    meshes, background = [], plot.around
    for signal, state in zip(signals, states, strict=True):
        x, y, z = signal.stop_line.mean(0)
        ground = background.ground_height(x, y)
        if ground is None or abs(ground - z) > STOREY:
            continue
        aside = (Line(signal.stop_line).length / 2 + _TO_THE_KERB) * (1 if side == "left" else -1)
        paved = on_road(background, beside_stop_line(signal, aside[:, None] * (0.0, 1.0))[:, :2])
        kerb = float(aside[paved.argmin()] + np.sign(aside[-1]) * 0.4)
        middle, ahead, post = beside_stop_line(signal, [(0.0, 0.0), (1.0, 0.0), (0.0, kerb)])
        if not background.has(np.array([middle[:2], post[:2]])).all():
            continue
        pose = Pose(x, y, ground, float(np.arctan2(*(ahead - middle)[1::-1])))
        meshes.append(lit(_light(kerb, state) if signal.kind == "light" else _sign(kerb, signal.kind), pose.matrix()))
    return joined(meshes)


def _light(kerb: float, state: SignalState) -> list[Faces]:
    top = HEAD_HEIGHT + 0.3
    return [
        turned_solid((0.11, 0.08, 0), (-0.4, top + 0.2, top + 0.2), 6, _STEEL).moved((0.2, kerb, 0)),
        box((0.2, kerb / 2, top), (0.1, abs(kerb), 0.1), _STEEL, underside=True),
        *(part.moved((0, 0, HEAD_HEIGHT)) for part in _head(state, 1.0)),
        *(part.moved((0, kerb, REPEATER_HEIGHT)) for part in _head(state, 0.7)),
    ]


def _head(state: SignalState, scale: float) -> list[Faces]:
    parts = [box((0, 0, 0), (0.3, 0.56, 3.3 * LAMP_SPACING), _HOUSING, underside=True)]
    for row, (name, colour) in enumerate(LAMPS.items()):
        z, on = (1 - row) * LAMP_SPACING, name == state
        parts.append(_plate((-0.21, 0, z), 12, 0.19, rgb(colour) * (1.0 if on else _UNLIT), glows=True))
        if on:
            parts.append(_plate((-0.18, 0, z), 12, 0.26, rgb(colour) * _HALO, glows=True))
    return [part._replace(corners=part.corners * scale) for part in parts]


def _sign(kerb: float, kind: str) -> list[Faces]:
    corners, radius = (8, 0.6) if kind == "stop" else (3, 0.72)
    rim, face, inner = (_WHITE, _RED, 0.88) if kind == "stop" else (_RED, _WHITE, 0.6)
    back = _plate((-0.06, kerb, SIGN_HEIGHT), corners, radius, _STEEL)
    parts = [
        box((0, kerb, SIGN_HEIGHT / 2 - 0.2), (0.1, 0.1, SIGN_HEIGHT + 0.4), _STEEL),
        back._replace(corners=back.corners[:, ::-1]),
        _plate((-0.07, kerb, SIGN_HEIGHT), corners, radius, rim, glows=True),
        _plate((-0.1, kerb, SIGN_HEIGHT), corners, radius * inner, face, glows=True),
    ]
    letters = (-0.3, -0.1, 0.1, 0.3) if kind == "stop" else ()
    return parts + [box((-0.11, kerb + y, SIGN_HEIGHT), (0.03, 0.13, 0.3), _WHITE) for y in letters]


def _plate(centre: ArrayLike, corners: int, radius: float, colour: np.ndarray, *, glows: bool = False) -> Faces:
    """A regular polygon with a level top, which faces the driver."""
    return lid(ring(radius * circle(corners)[:, ::-1], 0.0), colour, glows=glows).along(0).moved(centre)
