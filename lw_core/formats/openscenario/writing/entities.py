"""Actors as ScenarioObjects."""

from dataclasses import replace
from xml.etree.ElementTree import Element

from lw_core.formats.openscenario.writing.actions import limits
from lw_core.formats.openscenario.writing.draft import Draft, kept_element, node
from lw_core.formats.openscenario.writing.kept import fitted
from lw_core.scene.actor import Actor
from lw_core.scene.classes import VEHICLES, Label
from lw_core.scene.storyboard.actions import DynamicConstraints
from lw_core.scene.storyboard.story import Entity

AXLE_TO_CENTRE = 0.32
"""The share of a vehicle's length by which its box's centre is ahead of its rear axle."""
CENTRE_TO_FRONT_AXLE = 0.28
"""Likewise a share of its length."""
CONTROLLER = "driver"
_USUAL_LIMITS = DynamicConstraints(max_speed=70.0, max_acceleration=10.0, max_deceleration=10.0)
_NO_LIMITS = DynamicConstraints(max_speed=100.0, max_acceleration=100.0, max_deceleration=100.0)
"""For a scripted vehicle that has none, since a player stretches a change of speed to keep within them."""
_CATEGORY = {
    Label.CAR: "car",
    Label.TRUCK: "truck",
    Label.BUS: "bus",
    Label.TRAILER: "trailer",
    Label.CONSTRUCTION_VEHICLE: "truck",
    Label.MOTORCYCLE: "motorbike",
    Label.BICYCLE: "bicycle",
}


def on_its_rear_axle(actor: Actor) -> Entity:
    return Entity(actor.id, (AXLE_TO_CENTRE * actor.size[0] * (actor.label in VEHICLES), 0.0), _USUAL_LIMITS)


def scenario_object(actor: Actor, entity: Entity, has_slot: bool, draft: Draft) -> Element:
    """What import kept of it goes over what we would say, except for its size, centre and performance."""
    name = draft.titles[actor.id]
    thing = _thing(actor, entity, name, draft)
    kept = fitted(kept_element(entity.xml), draft) if entity.xml else node("ScenarioObject")
    if (old := kept.find(thing.tag)) is not None:
        _take_over(thing, old)
    controllers = kept.findall("ObjectController")
    if len(controllers) > 1 and draft.minor < 2:
        draft.leave_out("second ObjectController")
        del controllers[1:]
    if not controllers and has_slot:
        controllers = [node("ObjectController/Controller", node("Properties"), name=CONTROLLER)]
    return node("ScenarioObject", thing, *controllers, name=name)


def _thing(actor: Actor, entity: Entity, name: str, draft: Draft) -> Element:
    (length, width, height), (ahead, aside) = actor.size, entity.center
    centre = node("Center", x=ahead, y=aside, z=height / 2)
    box = node("BoundingBox", centre, node("Dimensions", length=length, width=width, height=height))
    properties = node("Properties")
    if actor.label == Label.PEDESTRIAN:
        model = None if draft.minor else "pedestrian"
        return node("Pedestrian", box, properties, name=name, mass=75.0, pedestrianCategory="pedestrian", model=model)
    if actor.label not in VEHICLES:
        category = "barrier" if actor.label == Label.BARRIER else "obstacle"
        return node("MiscObject", box, properties, name=name, mass=10.0, miscObjectCategory=category)
    stated = {limit: value for limit, value in vars(entity.performance).items() if value is not None}
    performance = limits("Performance", replace(_NO_LIMITS, **stated), draft)
    axles = _axles(wheelbase=ahead + CENTRE_TO_FRONT_AXLE * length, width=width)
    return node("Vehicle", box, performance, axles, properties, name=name, vehicleCategory=_CATEGORY[actor.label])


def _axles(wheelbase: float, width: float) -> Element:
    """The rear one is at the reference point, wherever that is: esmini moves the box if it is not."""
    wheels = {"wheelDiameter": 0.7, "trackWidth": round(0.85 * width, 3) if width > 1.2 else 0.0, "positionZ": 0.35}
    front = node("FrontAxle", maxSteering=0.6, positionX=round(wheelbase, 3), **wheels)
    return node("Axles", front, node("RearAxle", maxSteering=0.0, positionX=0.0, **wheels))


def _take_over(thing: Element, old: Element) -> None:
    thing.attrib.update(old.attrib)
    for part in old:
        own = thing.find(part.tag)
        if part.tag in ("TrailerHitch", "TrailerCoupler"):
            thing.append(part)
        elif own is not None and (part.tag == "Properties" or part.find("FrontAxle") is not None):
            own[:] = part
