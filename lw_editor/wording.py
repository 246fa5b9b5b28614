"""What the window calls things."""

import re

from lw_core.scenarios.parameters import KMH
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import Label
from lw_core.scene.objects import Kind
from lw_core.scene.orders import Miss
from lw_core.scene.scene import Scene

_SHORT = {
    Label.DRIVEABLE_SURFACE: "Road",
    Label.TRAFFIC_CONE: "Cone",
    Label.CONSTRUCTION_VEHICLE: "Machine",
    Label.MANMADE: "Structure",
    Label.OTHERS: "Other",
}
_MISSED = {
    "speed": "Speed off by",
    "waypoint": "Missed by",
    "goal": "Goal missed by",
    "parked": "Parked, but moves",
    "placed": "Out of place by",
    "meeting": "Meeting missed by",
    "template": "In the template's way:",
}


def class_name(label: int) -> str:
    return _SHORT.get(Label(label)) or Label(label).text.replace("_", " ").capitalize()


def actor_name(actor: Actor) -> str:
    return actor.name or ("Ego" if actor.id == EGO else f"{class_name(actor.label)} {actor.id}")


def kind_name(kind: int) -> str:
    return Kind(kind).text.replace("_", " ").capitalize()


def shape_state(actor: Actor) -> str:
    return "edited" if actor.stale else "box" if actor.shape is None else "recorded" if actor.recorded else "generated"


def actor_state(actor: Actor) -> str:
    held = {"recording": ", pinned", "parked": ", parked", "script": ", scripted"}
    return shape_state(actor) + held.get(actor.controller, "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(message: str) -> str:
    """A message from the core, which starts in lower case and has no full stop."""
    first, *_ = message.split(" ")
    return (capitalised(message) if first.isalpha() else message).rstrip(".") + "."


def miss_size(miss: Miss) -> str:
    """A marker's few words."""
    if miss.actor is None:
        return "No voxels"
    if miss.kind == "action" or (miss.kind == "meeting" and not miss.size):
        return "Not carried out"
    size = f"{miss.size * KMH:.0f} km/h" if miss.unit == "m/s" else f"{miss.size:.1f} {miss.unit}"
    return f"{_MISSED[miss.kind]} {size}"


def file_stem(scene: Scene) -> str:
    """The scene's name, which may have come from any file, as a safe name for a new one."""
    return re.sub(r"[^\w-]+", "-", scene.name).strip("-")[:60] or "scene"
