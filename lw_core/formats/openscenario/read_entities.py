"""The entities of a scenario as actors, and which of them is the ego."""

import re

from lw_core.formats.openscenario.nodes import Node
from lw_core.formats.openscenario.read_actions import constraints
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import Label
from lw_core.scene.edits import SIZE_RANGE
from lw_core.scene.lattice import FLOOR
from lw_core.scene.storyboard.actions import DynamicConstraints
from lw_core.scene.storyboard.story import Entity
from lw_core.scene.track import Pose, Track

MOST_ENTITIES = 2000
CONE = 0.8
"""An object that is no longer or wider than this is a traffic cone, and any other a barrier."""
_VEHICLES = {
    "car": Label.CAR,
    "van": Label.CAR,
    "truck": Label.TRUCK,
    "trailer": Label.TRAILER,
    "semitrailer": Label.TRAILER,
    "bus": Label.BUS,
    "train": Label.BUS,
    "tram": Label.BUS,
    "motorbike": Label.MOTORCYCLE,
    "bicycle": Label.BICYCLE,
}
_TYPES = {"Vehicle": "vehicle", "Pedestrian": "pedestrian", "MiscObject": "miscellaneous"}
_ESMINI_MOTION = {"refpoint_x_offset": r"[-+0.]*", "ignoreHeadingForTrajMotion": r"false", "plineInterpolation": r""}
"""Properties by which esmini moves an entity otherwise, with the values that change nothing."""
_EGO_NAMES = (r"ego", r"ego[\W_]?(vehicle|car)?\d*|hero|host|vut|sut", r"ego.*")
"""From the surest to the least sure."""


def read_entities(entities: Node) -> tuple[list[Actor], list[Entity]]:
    """It also tells the context their names."""
    objects = entities.allow("ScenarioObject", "EntitySelection").all("ScenarioObject")
    if not 0 < len(objects) <= MOST_ENTITIES:
        entities.wrong(f"has {len(objects)} entities, and from 1 to {MOST_ENTITIES} are read")
    things = {node: _thing(node) for node in objects}
    ego = min(objects, key=lambda node: _unlikeness_to_an_ego(node, things[node]))
    if not re.fullmatch(_EGO_NAMES[0], ego.text("name"), re.IGNORECASE):
        entities.note(f"'{ego.text('name')}' is the ego.")
    actors, facts, named = [], [], entities.context.actors
    for number, node in enumerate([ego, *(node for node in objects if node is not ego)], EGO):
        name, thing = node.text("name"), things[node]
        if named.setdefault(name, (number,)) != (number,):
            node.wrong("has the name of another")
        if number != EGO and node.find("ObjectController"):
            node.note(f"The controller of '{name}' is kept and not run, so its actions move it throughout.")
        actors.append(_actor(number, name, thing))
        center, performance = thing.child("BoundingBox/Center"), thing.find("Performance")
        facts.append(
            Entity(
                actor=number,
                center=(center.number("x"), center.number("y")),
                performance=constraints(performance) if performance else DynamicConstraints(),
                bound_to_road=True,
                xml=node.xml(),
            )
        )
    for selection in entities.all("EntitySelection"):
        selection.count(len(objects))
        types = {each.text("objectType", each.text("type", "")) for each in selection.all("Members/ByType")}
        members = [actor for each in selection.all("Members/EntityRef") for actor in each.actors()]
        members += [node.actor("name") for node in objects if _TYPES[things[node].tag] in types]
        named[selection.text("name")] = tuple(dict.fromkeys(members))
    return actors, facts


def _thing(node: Node) -> Node:
    thing = next((each for each in node if each.tag != "ObjectController"), None) or node.wrong("is empty")
    if (thing := thing.looked_up()).tag not in _TYPES:
        thing.refuse()
    if thing.find("Trailer/Trailer") or any(each.text("entityRef") for each in thing.all("Trailer/TrailerRef")):
        thing.refuse("<Trailer>")
    for each in thing.all("Properties/Property"):
        name = each.element.get("name", "")
        if name in _ESMINI_MOTION and not re.fullmatch(_ESMINI_MOTION[name], each.text("value", ""), re.IGNORECASE):
            thing.refuse(f"esmini's property '{name}'")
    return thing


def _unlikeness_to_an_ego(node: Node, thing: Node) -> tuple[bool, ...]:
    names = (not re.fullmatch(pattern, node.text("name"), re.IGNORECASE) for pattern in _EGO_NAMES)
    return *names, thing.tag != "Vehicle", not node.find("ObjectController")


def _actor(number: int, name: str, thing: Node) -> Actor:
    box = thing.child("BoundingBox/Dimensions")
    length, width, height = (box.fixed_number(side) for side in ("length", "width", "height"))
    if not 0 <= min(length, width, height) <= max(length, width, height) <= 2 * SIZE_RANGE[1]:
        box.wrong(f"of '{name}' must be from 0 to {2 * SIZE_RANGE[1]:g} m")
    size = max(length, 0.01), max(width, 0.01), max(height, 0.01)
    if thing.tag == "Vehicle":
        category = thing.text("vehicleCategory")
        label = _VEHICLES.get(category) or thing.wrong(f"has the unknown vehicleCategory '{category}'")
    elif thing.tag == "Pedestrian":
        label = Label.PEDESTRIAN
    else:
        label = Label.TRAFFIC_CONE if max(length, width) <= CONE else Label.BARRIER
    track = Track.standing(Pose(0.0, 0.0, FLOOR + size[2] / 2, 0.0))
    return Actor(number, label, size, track, size_pinned=True, name=name, scripted=True)
