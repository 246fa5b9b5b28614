"""What a scene lets a user vary, under the names of `lw.vary`. Nothing here is a widget."""

import math
from dataclasses import replace

from lw_core.scenarios.parameters import TEMPLATES, Parameter
from lw_core.scenarios.sweeps.actor_changes import CHANGES, changes_of
from lw_core.scenarios.sweeps.axes import DRIVER, WHOLE_TYPES
from lw_core.scene.actor import Actor
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.distributions import Distribution, Range, Values
from lw_core.scene.storyboard.expressions import NAME
from lw_core.scene.storyboard.walking import parts
from lw_editor.logic.captions import units_in_use
from lw_editor.wording import actor_name

Variables = dict[str, Parameter]
"""By the name that a scene stores. Each has the name that the window shows, and its present value as its default."""
SPREAD = 0.25
"""A first range reaches so far to each side of the present value, as a share of it."""
_FIRST_REACH = {"along": 10.0, "across": 1.0, "speed_factor": 0.5, "delay": 2.0}


def own_parameters(scene: Scene) -> Variables:
    """The template's, or else the storyboard's."""
    found = {
        each.name: Parameter(each.name, "", each.value, low=-math.inf, high=math.inf)
        for each in scene.storyboard.parameters
        if not each.fixed
    }
    if (staged := scene.scenario) and staged.template in TEMPLATES:
        values = {**staged.solved, **staged.settings}
        found |= {e.name: replace(e, default=values.get(e.name, e.default)) for e in TEMPLATES[staged.template]}
    return found


def actor_changes(scene: Scene, actor: Actor) -> Variables:
    return {f"{actor.id}.{name}": _change(actor, name) for name in changes_of(scene, actor)}


def driver_settings(driver: str) -> Variables:
    """Another driver's are known only to its own code."""
    if driver != "careful":
        return {}
    from lw_core.scenarios.drivers.careful import SETTINGS  # loads numba, which start-up does not wait for

    return {DRIVER + each.name: replace(each, name=f"driver's {each.name}") for each in SETTINGS}


def variable(scene: Scene, name: str) -> Parameter:
    """Of any name, even one whose parameter or actor has gone."""
    owner, _, change = name.rpartition(".")
    if owner.isdecimal() and int(owner) in scene.actors and change in CHANGES:
        return _change(scene.actors[int(owner)], change)
    known = driver_settings("careful") if name.startswith(DRIVER) else own_parameters(scene)
    found = known.get(name) or Parameter(name, "", None, low=-math.inf, high=math.inf)
    return found if found.unit or owner else replace(found, unit=units_in_use(scene.storyboard).get(name, ""))


def is_unused(scene: Scene, name: str) -> bool:
    """Whether it is a parameter of the storyboard that no number holds, and no condition or action names."""
    if all(each.name != name for each in scene.storyboard.parameters) or (scene.scenario and scene.scenario.template):
        return False
    values = (value for part in parts(scene.storyboard) for value in vars(part).values())
    mentions = (
        name in NAME.findall(each.text) if hasattr(each, "text") else name == each
        for each in values
        if isinstance(each, str | float)
    )
    # Its own declaration is one.
    return sum(mentions) < 2


def first_distribution(scene: Scene, name: str) -> Distribution:
    each = variable(scene, name)
    if each.choices or isinstance(each.default, bool):
        return Values(each.choices or (False, True))
    if isinstance(each.default, str):
        return Values((each.default,))
    if each.default is None:
        return Range(each.low, each.high) if math.isfinite(each.high) else Range(0.0, 1.0)
    reach = _FIRST_REACH[name.rpartition(".")[2]] if name[0].isdecimal() else abs(each.default) * SPREAD or 1.0
    if each.unit == "m":
        # It may be a coordinate, whose size means nothing.
        reach = min(max(reach, _FIRST_REACH["across"]), _FIRST_REACH["along"])
    digits = 1 - math.floor(math.log10(reach))
    low, high = (round(each.default + side * reach, digits) for side in (-1, 1))
    if each.unit == "km/h" and each.default >= 0:
        low = max(low, 0.0)
    if any(declared.name == name and declared.type in WHOLE_TYPES for declared in scene.storyboard.parameters):
        low, high = math.floor(low), math.ceil(high)
    return Range(max(low, each.low), min(high, each.high))


def _change(actor: Actor, name: str) -> Parameter:
    each = CHANGES[name]
    unit = "" if each.unit == "times" else each.unit
    return replace(each, name=f"{actor_name(actor)} {name.replace('_', ' ')}", unit=unit)
