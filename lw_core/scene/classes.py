"""Occ3D-nuScenes' classes, which are ours."""

from enum import IntEnum

from lw_core.errors import LatentWorldError


class Label(IntEnum):
    OTHERS = 0
    BARRIER = 1
    BICYCLE = 2
    BUS = 3
    CAR = 4
    CONSTRUCTION_VEHICLE = 5
    MOTORCYCLE = 6
    PEDESTRIAN = 7
    TRAFFIC_CONE = 8
    TRAILER = 9
    TRUCK = 10
    DRIVEABLE_SURFACE = 11
    OTHER_FLAT = 12
    SIDEWALK = 13
    TERRAIN = 14
    MANMADE = 15
    VEGETATION = 16
    FREE = 17

    @property
    def text(self) -> str:
        """The name as files and users write it."""
        return self.name.lower()


FREE = int(Label.FREE)
ROAD = Label.DRIVEABLE_SURFACE
GROUND = (ROAD, Label.OTHER_FLAT, Label.SIDEWALK, Label.TERRAIN)
PROPS = (Label.BARRIER, Label.TRAFFIC_CONE)
"""Background where they are recorded or generated, and actors that never move where a user places them."""
BACKGROUND = (*GROUND, Label.MANMADE, Label.VEGETATION, *PROPS, Label.OTHERS)
VEHICLES = (
    Label.CAR,
    Label.TRUCK,
    Label.BUS,
    Label.TRAILER,
    Label.CONSTRUCTION_VEHICLE,
    Label.MOTORCYCLE,
    Label.BICYCLE,
)
MOTOR_VEHICLES = tuple(label for label in VEHICLES if label != Label.BICYCLE)
MOVERS = (*VEHICLES, Label.PEDESTRIAN)
ACTORS = (*MOVERS, *PROPS)

TYPICAL_SIZE: dict[Label, tuple[float, float, float]] = {
    Label.CAR: (4.6, 1.9, 1.65),
    Label.TRUCK: (7.0, 2.5, 2.9),
    Label.BUS: (11.5, 2.7, 3.3),
    Label.TRAILER: (10.0, 2.6, 3.6),
    Label.CONSTRUCTION_VEHICLE: (6.4, 2.7, 3.1),
    Label.MOTORCYCLE: (2.1, 0.8, 1.5),
    Label.BICYCLE: (1.8, 0.6, 1.7),
    Label.PEDESTRIAN: (0.65, 0.65, 1.75),
    Label.BARRIER: (2.4, 0.5, 1.0),
    Label.TRAFFIC_CONE: (0.4, 0.4, 0.8),
}
"""Length, width and height in metres."""
PRESETS = {"van": (Label.CAR, (5.4, 2.0, 2.4)), "child": (Label.PEDESTRIAN, (0.4, 0.4, 1.15))}
"""Actors that Occ3D has no class for: each is a class at another size."""


def vehicle_class(length: float, height: float | None) -> Label:
    """Car, truck or bus, for a source that has one class for them all."""
    if length < 6.2 or (height is not None and height < 2.5):
        return Label.CAR
    return Label.TRUCK if length < 10.5 else Label.BUS


def usual_size(thing: str | Label) -> tuple[float, float, float]:
    return PRESETS[thing][1] if isinstance(thing, str) and thing in PRESETS else TYPICAL_SIZE[actor_class(thing)]


def actor_class(name: str | Label) -> Label:
    """The class of that name, if an actor can have it."""
    text = name.text if isinstance(name, Label) else name.strip().lower().replace("-", "_").replace(" ", "_")
    if text in PRESETS:
        return PRESETS[text][0]
    for label in ACTORS:
        if label.text == {"cone": "traffic_cone"}.get(text, text):
            return label
    raise LatentWorldError(f"'{text}' is not an actor class; choose from {', '.join(c.text for c in ACTORS)}")
