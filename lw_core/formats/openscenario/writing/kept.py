"""XML that import kept, with no effect on motion, fitted to the version that is written."""

from dataclasses import replace
from xml.etree.ElementTree import Element, tostring

from lw_core.formats.openscenario.writing.draft import Draft, kept_element, node
from lw_core.formats.openscenario.writing.names import Names
from lw_core.formats.openscenario.writing.rewriting import with_actions
from lw_core.scene.storyboard.actions import AnyAction, KeptAction
from lw_core.scene.storyboard.story import Storyboard

_SINCE = {
    name: minor
    for minor, names in {
        1: "Wind mass model3d atmosphericPressure temperature precipitationIntensity",
        2: "DomeImage SensorReferenceSet CustomContent role controllerType wetness fractionalCloudCover illuminance",
        3: "TrailerHitch TrailerCoupler",
    }.items()
    for name in names.split()
}
"""The first minor version of each element and attribute."""
_KIND_SINCE = {"ControllerAction": 1, "LightStateAction": 3, "AnimationAction": 3, "SetMonitorAction": 3}
"""1.0's ControllerAction must also override the pedals, and 1.2's schema wants a lamp and an animation together."""
_ENVIRONMENT_OF_1_0 = (
    "TimeOfDay RoadCondition Weather[@cloudState] Weather/Sun[@intensity] Weather/Fog Weather/Precipitation[@intensity]"
).split()


def with_kept_actions_fitted(storyboard: Storyboard, draft: Draft) -> Storyboard:
    return with_actions(storyboard, lambda does, *_: _action(does, draft) if isinstance(does, KeptAction) else [does])


def fitted(element: Element, draft: Draft) -> Element:
    """In place."""
    for each in list(element.iter()):
        for name in [name for name in each.attrib if _SINCE.get(name, 0) > draft.minor]:
            if name != "mass" or each.tag == "Vehicle":
                draft.leave_out(f"{name} in a {each.tag}")
                del each.attrib[name]
        for child in [child for child in each if _SINCE.get(child.tag, 0) > draft.minor]:
            draft.leave_out(child.tag)
            each.remove(child)
        if each.tag == "ObjectController" and draft.minor < 3:
            each.attrib.pop("name", None)
        if each.tag == "Controller" and each.find("Properties") is None:
            each.append(node("Properties"))
        if each.tag == "Properties":
            _name_each_once(each, draft)
    return element


def _name_each_once(properties: Element, draft: Draft) -> None:
    names = Names()
    for each in properties.iter("Property"):
        if (name := names.claim(old := each.get("name", ""))) != old:
            draft.note(f"The property '{old}' is also written as '{name}', as no two may share a name.")
            each.set("name", name)


def _action(does: KeptAction, draft: Draft) -> list[AnyAction]:
    element = kept_element(does.xml)
    if draft.minor < _KIND_SINCE.get(does.kind, 0):
        draft.leave_out(f"{does.kind} by itself" if draft.minor == 2 or does.kind == "ControllerAction" else does.kind)
        return []
    is_partial = any(element.find(f"*/Environment/{path}") is None for path in _ENVIRONMENT_OF_1_0)
    if does.kind == "EnvironmentAction" and draft.minor < 1 and is_partial:
        draft.leave_out("Environment that states only some of its parts")
        return []
    if does.kind == "ControllerAction":
        # Import made an action of its own of any activation, and overrides that are not active do nothing.
        if (controller := element.find(".//Controller")) is None:
            return []
        element = node("PrivateAction/ControllerAction/AssignControllerAction", controller)
    return [replace(does, xml=tostring(fitted(element, draft), "unicode"))]
