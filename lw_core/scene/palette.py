"""Colours of the classes, as (18, 3) uint8 tables that a label indexes."""

import numpy as np

from lw_core.scene.classes import Label

_COLOURS = {
    # calm, Occ3D
    Label.OTHERS: ("8d8794", "000000"),
    Label.BARRIER: ("d9b56c", "ff7832"),
    Label.BICYCLE: ("e58fc0", "ffc0cb"),
    Label.BUS: ("f0c94a", "ffff00"),
    Label.CAR: ("4f9bea", "0096f5"),
    Label.CONSTRUCTION_VEHICLE: ("c9a227", "00ffff"),
    Label.MOTORCYCLE: ("c56be0", "c8b400"),
    Label.PEDESTRIAN: ("f2665e", "ff0000"),
    Label.TRAFFIC_CONE: ("ff9140", "fff096"),
    Label.TRAILER: ("b08260", "873c00"),
    Label.TRUCK: ("8f82ea", "a020f0"),
    Label.DRIVEABLE_SURFACE: ("63676f", "ff00ff"),
    Label.OTHER_FLAT: ("827d7c", "8b8989"),
    Label.SIDEWALK: ("b4b2ad", "4b004b"),
    Label.TERRAIN: ("8aa46c", "96f050"),
    Label.MANMADE: ("d3cabb", "e6e6fa"),
    Label.VEGETATION: ("5c9466", "00af00"),
    Label.FREE: ("ffffff", "ffffff"),
}

CALM, OCC3D = (np.array([list(bytes.fromhex(_COLOURS[label][i])) for label in Label], np.uint8) for i in range(2))
"""The calm palette mutes the background so that actors stand out. The other is the one of Occ3D's figures."""
PALETTES = {"calm": CALM, "occ3d": OCC3D}
EGO_COLOUR = np.array([62, 214, 180], np.uint8)
