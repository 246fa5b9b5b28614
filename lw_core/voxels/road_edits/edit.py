"""What all road edits share."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from lw_core.errors import LatentWorldError, RoadEditWarning
from lw_core.roads.building import with_plan
from lw_core.roads.building.assembly import built
from lw_core.roads.building.losses import junction_after, losses
from lw_core.roads.building.roadside import point_of
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import CrossSection, DrawnRoad, JunctionSetting, Place, RoadPlan
from lw_core.scene.scene import Scene
from lw_core.voxels.road_ground import with_roads

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value", CrossSection, JunctionSetting)


class RoadEdit(Generic[Arguments]):
    """Makes an edit of the scene from a function that gives its new network. That function stays, as `outline`."""

    over_recorded = True
    """Recorded voxels make way for the change."""

    def __init__(self, outline: Callable[Concatenate[Scene, Arguments], RoadNetwork]) -> None:
        self.outline = outline
        functools.update_wrapper(self, outline)

    def __call__(self, scene: Scene, /, *args: Arguments.args, **options: Arguments.kwargs) -> Scene:
        network = self.outline(scene, *args, **options)
        for loss in losses(scene.roads, network):
            warnings.warn(loss, RoadEditWarning, stacklevel=2)
        return with_roads(scene, network, recorded=self.over_recorded)

    def __reduce__(self) -> str:
        """Process pools find it again by its name."""
        return self.outline.__name__


class Correction(RoadEdit[Arguments]):
    """Under an inferred network the recorded voxels are the truth, and correcting it leaves them alone."""

    over_recorded = False


def replanned(scene: Scene, **changes: Any) -> RoadNetwork:
    """The network with those parts of its plan changed. Junctions that move take their settings with them."""
    old, plan = scene.roads, replace(scene.roads.plan, **changes)
    network = with_plan(old, plan, scene.side)
    settings = []
    for setting in plan.junctions:
        if key := junction_after(old, network, setting.at):
            settings.append(replace(setting, at=network.drawn.places[key]))
    if tuple(settings) == plan.junctions:
        return network
    return with_plan(network, replace(plan, junctions=tuple(settings)), scene.side)


def rebased(scene: Scene, base: RoadNetwork, plan: RoadPlan | None = None) -> RoadNetwork:
    """The drawn roads on another imported part."""
    plan = plan or scene.roads.plan
    return base if plan == RoadPlan() else built(base, plan, scene.side, scene.roads.drawn)


def drawn_road(scene: Scene, road: int) -> DrawnRoad:
    for each in scene.roads.plan.roads:
        if each.id == road:
            return each
    raise LatentWorldError(f"the scene has no drawn road {road!r}")


def place(at: Any) -> Place:
    """From an x and a y, or from anything longer that begins with them."""
    try:
        point = point_of((at[0], at[1]))
    except (TypeError, IndexError, KeyError) as error:
        raise LatentWorldError("a place must be an x and a y") from error
    return point.real, point.imag


def changed(value: Value, changes: dict[str, Any], what: str) -> Value:
    names = [field.name for field in fields(value) if field.name != "at"]
    for name in changes.keys() - set(names):
        raise LatentWorldError(f"{what} has no '{name}'; it has {', '.join(names)}")
    return replace(value, **changes)
