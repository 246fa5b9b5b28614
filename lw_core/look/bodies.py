"""Actors up close. A vehicle's roof line is measured from its shape; wheels, glass, lamps and people are by rule.

Each is drawn in metres, with x forward from its middle and z up from the ground.
"""

from dataclasses import replace

import numpy as np

from lw_core.look.cubes import body_cubes, body_voxels
from lw_core.look.mesh import Mesh, rgb
from lw_core.look.objects import STEEL, WHITE, barrier, cone
from lw_core.look.solids import Faces, ball, block, box, circle, lid, lit, loft, ring, turned_solid
from lw_core.look.style import Style
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import MOTOR_VEHICLES, TYPICAL_SIZE, Label

STATIONS, LEVELS = 32, 24
LEAST_SEEN = 0.6
"""A recorded vehicle of less than this share of its class's usual length was only partly seen, and keeps its voxels."""
LOWEST_RIDER = 1.3
"""A lower bicycle or motorcycle has nobody on it."""
_ABOVE_THE_SEAT = 0.74
_PLACES = (np.arange(STATIONS) + 0.5) / STATIONS - 0.5
_USUAL_ROOF = np.interp(_PLACES, (-0.45, -0.25, 0.08, 0.28), (0.62, 1.0, 1.0, 0.58))
_GLASS, _TYRE, _TRIM, _SKIN = rgb("#2c3b4c"), rgb("#26272b"), rgb("#3a3d44"), rgb("#e0b08c")
_HEADLAMP, _TAIL_LAMP, _TROUSERS = rgb("#fff6d8"), rgb("#d42a26"), rgb("#3d475c")
_TONES = (1.0, 0.8, 1.12, 0.9, 1.25)
"""Actors of one class differ a little in brightness."""


def body_mesh(actor: Actor, style: Style) -> Mesh:
    """In the actor's unit box."""
    size, label = np.array(actor.size), actor.label
    partly_seen = actor.recorded and label in MOTOR_VEHICLES and size[0] < LEAST_SEEN * TYPICAL_SIZE[label][0]
    if style.exact or partly_seen:
        return body_cubes(actor, style)
    colour = style.actor_colour(actor) * (1.0 if actor.id == EGO else _TONES[actor.id % len(_TONES)])
    # Parts have their real sizes on an actor of the usual height, and are scaled with it on any other.
    usual = size * TYPICAL_SIZE[label][2] / size[2]
    match label:
        case Label.CAR:
            faces = _car(usual, roof_line(actor), colour)
        case Label.TRUCK | Label.CONSTRUCTION_VEHICLE:
            faces = _truck(usual, roof_line(actor), colour)
        case Label.BUS:
            faces = _bus(usual, colour)
        case Label.TRAILER:
            faces = _load(usual, usual[0] / 2, usual[2], colour) + _wheels(usual, (-0.36, -0.24), 0.5)
        case Label.BICYCLE | Label.MOTORCYCLE:
            usual = np.array(TYPICAL_SIZE[label])
            faces, rider = _two_wheeler(usual, colour, motor=label == Label.MOTORCYCLE)
            if size[2] < LOWEST_RIDER:
                usual[2], rider = usual[2] - _ABOVE_THE_SEAT + 0.12, []
            faces += rider
        case Label.PEDESTRIAN:
            usual, faces = np.array(TYPICAL_SIZE[label]), _walker(colour)
        case _:
            faces = cone(usual) if label == Label.TRAFFIC_CONE else barrier(usual)
    mesh = lit(faces)
    return replace(mesh, points=mesh.points / usual - (0, 0, 0.5))


def roof_line(actor: Actor) -> np.ndarray:
    """(STATIONS,): the height of its shape from tail to nose, as a share of the greatest."""
    if actor.shape is None:
        return _USUAL_ROOF
    occupied = body_voxels(actor, (STATIONS, 3, LEVELS)).any(1)
    tops = (occupied * np.arange(1, LEVELS + 1)).max(1)
    return tops / tops.max()


def _hull(x: np.ndarray, sections: np.ndarray, colours: np.ndarray, ends: np.ndarray) -> list[Faces]:
    """Through the left halves (R, K, 2) of cross sections, each from its sill up. `colours` are (R - 1, K, 3)."""
    rings = ring(np.concatenate([sections, sections[:, ::-1] * (-1, 1)], 1), x[:, None])
    around = np.concatenate([colours, colours[:, -2::-1], np.broadcast_to(_TYRE, (len(colours), 1, 3))], 1)
    return [each.along(0) for each in (loft(rings, around), lid(rings[0, ::-1], ends), lid(rings[-1], ends))]


def _cabin(
    x: np.ndarray, half: np.ndarray, belt: np.ndarray, top: np.ndarray, sill: float, lean: float, colour: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sections and colours for `_hull`, with glass wherever the top is clear of the belt line."""
    rise = top - belt
    shoulder = half - 0.05 - lean * rise
    points = [
        (half - 0.04, np.full(len(x), sill)),
        (half, sill + 0.55 * (belt - sill)),
        (half - 0.05, belt - 0.02),
        (shoulder, top - np.minimum(0.1, 0.5 * rise + 0.01)),
        (shoulder - 0.1, top + 0.01),
    ]
    colours = np.tile(colour, (len(x) - 1, len(points), 1))
    glazed = np.maximum(rise[:-1], rise[1:]) > 0.2
    colours[glazed & (np.diff(x) > 0.2), 2] = _GLASS
    colours[glazed & (np.minimum(rise[:-1], rise[1:]) < 0.2), 4] = _GLASS * 1.25
    return np.array(points).transpose(2, 0, 1), colours


def _car(size: np.ndarray, roof: np.ndarray, colour: np.ndarray) -> list[Faces]:
    length, width, height = size
    bonnet, boot = np.clip(roof[-6:-2].mean(), 0.5, 0.6), np.clip(roof[1:4].mean(), 0.54, 0.64)
    high, raised = _PLACES[roof > 0.9], _PLACES[roof > max(bonnet, boot) + 0.06]
    roof_from, roof_to = np.clip(high[0], -0.4, -0.17), np.clip(high[-1], 0.04, 0.18)
    tail, scuttle = np.clip(raised[0], -0.47, roof_from - 0.07), np.clip(raised[-1], roof_to + 0.13, 0.34)
    pillar = (roof_from + roof_to) / 2 + 0.02
    x = length * np.array([-0.5, -0.48, tail, roof_from, pillar - 0.012, pillar + 0.012, roof_to, scuttle, 0.45, 0.5])
    belt = height * np.array([boot - 0.06, boot, boot, boot, boot, boot, bonnet, bonnet, bonnet - 0.05, bonnet - 0.14])
    top = np.where([0, 0, 0, 1, 1, 1, 1, 0, 0, 0], height * np.array([0, 0, 0, 0.96, 1, 1, 0.97, 0, 0, 0]), belt)
    half = width / 2 * np.array([0.88, 0.97, 0.98, 0.98, 0.98, 0.98, 0.98, 0.98, 0.96, 0.82])
    return [
        *_hull(x, *_cabin(x, half, belt, top, 0.24, 0.25, colour), colour),
        *_wheels(size, (-0.3, 0.31), 0.36),
        *_lamps(x[0], half[0], belt[0] - 0.17, _TAIL_LAMP),
        *_lamps(x[-1], half[-1], belt[-1] - 0.12, _HEADLAMP),
    ]


def _truck(size: np.ndarray, roof: np.ndarray, colour: np.ndarray) -> list[Faces]:
    length, width, height = size
    nose, cab_top = length / 2, height * np.clip(roof[-8:-3].mean(), 0.74, 0.9)
    load_top = height * np.clip(np.median(roof[2 : STATIONS // 2]), 0.5, 1.0)
    cab = np.clip(nose - length * _PLACES[roof > 0.95][-1], min(1.7, 0.3 * length), min(2.3, 0.4 * length))
    x = nose - cab * np.array([0.95, 0.86, 0.28, 0.05, 0.0])
    belt, half = cab_top * np.array([0.6, 0.6, 0.6, 0.6, 0.52]), width / 2 * np.array([0.94, 0.94, 0.94, 0.94, 0.9])
    top = np.array([cab_top, cab_top, 0.98 * cab_top, *belt[3:]])
    grille = Faces(_panel(nose + 0.02, (-0.22 * width, 0.22 * width), (0.72, 0.88 * belt[-1])), _TRIM)
    mirror = box((x[2] + 0.1, 0.5 * width, 0.72 * cab_top), (0.08, 0.16, 0.38), _TRIM)
    axles = (-0.28, 0.5 - 0.55 * cab / length) + ((-0.28 + 1.1 / length,) if length > 7.5 else ())
    return [
        *_hull(x, *_cabin(x, half, belt, top, 0.4, 0.08, colour), colour),
        *_load(size, nose - cab, load_top, colour),
        *_wheels(size, axles, 0.48),
        *_lamps(nose, half[-1], 0.85, _HEADLAMP),
        grille,
        mirror,
        mirror.mirrored(),
    ]


def _load(size: np.ndarray, front: float, top: float, colour: np.ndarray) -> list[Faces]:
    """A box body on its chassis, with two doors at the back."""
    tail, half, floor, pale = -size[0] / 2, size[1] / 2, 1.0, 0.3 * colour + 0.7 * WHITE
    doors = [_panel(tail - 0.02, y, (floor + 0.3, top - 0.12)) for y in ((half - 0.1, 0.03), (-0.03, 0.1 - half))]
    return [
        block((tail + 0.03, front + 0.15), 0.8 * half, (0.42, floor), _TRIM),
        block((tail, front), half, (floor, floor + 0.22), colour),
        block((tail, front), half, (floor + 0.22, top), pale),
        Faces(np.concatenate(doors), pale * 0.88),
        *_lamps(tail, 0.85 * half, 0.78, _TAIL_LAMP),
    ]


def _bus(size: np.ndarray, colour: np.ndarray) -> list[Faces]:
    length, width, height = size
    nose, half, top = length / 2, width / 2, 0.94 * height
    posts = np.linspace(-nose, nose - 0.35, max(round(length / 1.7), 2))
    x = np.append(np.column_stack([posts, posts + 0.14]), nose)
    belt = np.full(len(x), 0.44 * height)
    sections, colours = _cabin(x, np.full(len(x), half - 0.02), belt, np.full(len(x), top), 0.32, 0.03, colour)
    sections[:, 3, 1], colours[:, 4] = 0.82 * height, 0.35 * colour + 0.65 * WHITE
    wide = half - 0.22
    return [
        *_hull(x, sections, colours, colour),
        Faces(_panel(nose + 0.02, (-wide, wide), (0.36 * height, 0.84 * height)), _GLASS * 1.25),
        Faces(_panel(-nose - 0.02, (wide, -wide), (0.56 * height, 0.82 * height)), _GLASS * 1.25),
        block((-0.3 * length, -0.05 * length), 0.6 * half, (top, height), WHITE * 0.9),
        *_wheels(size, (-0.26, 0.3), 0.5),
        *_lamps(nose, half, 0.85, _HEADLAMP),
        *_lamps(-nose, half, 1.1, _TAIL_LAMP),
    ]


def _panel(x: float, y: tuple[float, float], z: tuple[float, float]) -> np.ndarray:
    """(1, 4, 3): upright and across the vehicle. It faces forwards if `y` rises."""
    return np.array([[(x, y[0], z[0]), (x, y[1], z[0]), (x, y[1], z[1]), (x, y[0], z[1])]])


def _lamps(x: float, half: float, z: float, colour: np.ndarray) -> list[Faces]:
    """A pair, above the bumper and the number plate at that end."""
    out = np.sign(x)
    lamp = Faces(_panel(x + 0.02 * out, (out * (half - 0.48), out * (half - 0.08)), (z - 0.07, z + 0.07)), colour, True)
    bumper = _panel(x + 0.02 * out, (out * (0.06 - half), out * (half - 0.06)), (max(z - 0.5, 0.24), z - 0.22))
    plate = _panel(x + 0.04 * out, (-0.24 * out, 0.24 * out), (z - 0.3, z - 0.19))
    return [lamp, lamp.mirrored(), Faces(bumper, _TRIM), Faces(plate, WHITE)]


def _wheel(radius: float, width: float, hub: float) -> list[Faces]:
    """About the y axis, from -`width` to its face at 0."""
    tread = turned_solid((radius, radius), (-width, 0), 10, _TYRE)
    face = lid(ring(radius * circle(10), 0.0), _TYRE * 1.2)
    cap = lid(ring(hub * radius * circle(8), 0.015), STEEL * 1.2)
    return [each.along(1) for each in (tread, face, cap)]


def _wheels(size: np.ndarray, axles: tuple[float, ...], radius: float) -> list[Faces]:
    """`axles` are shares of the length."""
    wheel = _wheel(radius, 0.7 * radius, 0.55)
    left = [part.moved((share * size[0], size[1] / 2, 0.97 * radius)) for share in axles for part in wheel]
    return _both_sides(left)


def _both_sides(left: list[Faces]) -> list[Faces]:
    return left + [part.mirrored() for part in left]


def _limb(start: tuple, end: tuple, thickness: float, colour: np.ndarray) -> Faces:
    """`end` is the higher."""
    section = ring(circle(4) * thickness * 0.7, 0.0)
    return loft([section + start, section * 1.15 + end], colour)


def _trunk(hip: tuple[float, float], neck: tuple[float, float], colour: np.ndarray, head: np.ndarray) -> list[Faces]:
    """From and to those x and z, with its head."""
    (x0, z0), (x1, z1), section = hip, neck, circle(6)[:, ::-1][::-1]
    levels = [(x0, z0, (0.13, 0.18)), (x1, z1 - 0.08, (0.14, 0.23)), (x1, z1, (0.04, 0.05))]
    chest = loft([ring(section * radii + (x, 0), z) for x, z, radii in levels], colour)
    return [chest, ball((x1 + 0.02, 0, z1 + 0.12), (0.115, 0.105, 0.135), head)]


def _walker(colour: np.ndarray) -> list[Faces]:
    faces = _trunk((0.0, 0.86), (0.01, 1.5), colour, np.array([_SKIN, _SKIN, _SKIN, _TYRE * 1.8])[:, None])
    for side in (-1, 1):
        faces.append(_limb((0.17 * side, 0.09 * side, 0), (0, 0.085 * side, 0.9), 0.135, _TROUSERS))
        faces.append(_limb((-0.13 * side, 0.27 * side, 0.84), (0, 0.23 * side, 1.42), 0.085, colour * 0.9))
    return faces


def _two_wheeler(size: np.ndarray, colour: np.ndarray, *, motor: bool) -> tuple[list[Faces], list[Faces]]:
    """Itself, and its rider."""
    radius, tyre = 0.33, 0.14 if motor else 0.05
    axle, seat = size[0] / 2 - radius, size[2] - _ABOVE_THE_SEAT
    left = [part.moved((x, tyre / 2, radius)) for x in (-axle, axle) for part in _wheel(radius, tyre / 2, 0.7)]
    limbs = [
        _limb((0.0, 0.14, 0.25), (0.12, 0.17, seat - 0.18), 0.1, _TROUSERS),
        _limb((0.12, 0.17, seat - 0.18), (-0.22, 0.1, seat + 0.04), 0.17, _TROUSERS),
        _limb((axle - 0.2, 0.26, seat + 0.1), (0.0, 0.2, seat + 0.42), 0.09, colour * 0.9),
    ]
    frame = [
        _limb((axle, 0, radius), (axle - 0.2, 0, seat + 0.12), 0.06, STEEL),
        _limb((-axle, 0, radius), (-0.22, 0, seat), 0.06, STEEL),
        block((-0.8, 0.6), 0.15, (0.4, seat), colour * 0.8) if motor else block((-0.3, 0.45), 0.02, (0.7, 0.76), STEEL),
    ]
    rider = _trunk((-0.24, seat), (0.02, seat + 0.5), colour, WHITE if motor else _SKIN)
    return _both_sides(left) + frame, _both_sides(limbs) + rider
