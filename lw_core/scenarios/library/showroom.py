"""Each template, staged with its defaults on a plain road, to be pictured."""

from dataclasses import replace
from functools import cache

from lw_core.roads.building import with_plan
from lw_core.scenarios.templates.fitting import fitted
from lw_core.scene.edits import place
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import CrossSection, DrawnRamp, DrawnRoad, JunctionSetting, RoadPlan, RoadPoint
from lw_core.scene.scene import Scene
from lw_core.voxels.empty_ground import empty_scene

_ALONG, _ACROSS = (RoadPoint(-200, 0), RoadPoint(500, 0)), (RoadPoint(100, -150), RoadPoint(100, 150))
_STREET = RoadPlan(roads=(DrawnRoad(1, _ALONG),))
_DUAL = RoadPlan(roads=(DrawnRoad(1, _ALONG, CrossSection(lanes=2, oncoming=0, sidewalk=0)),))
_RAMP = replace(_DUAL, ramps=(DrawnRamp(1, (100, -5), "on"),))
_CROSSROADS = RoadPlan(roads=(*_STREET.roads, DrawnRoad(2, _ACROSS)))
_LIGHTS = replace(_CROSSROADS, junctions=(JunctionSetting((100, 0), "signals"),))
_PLANS = {
    **dict.fromkeys(("cut-in", "cut-out", "road-works"), _DUAL),
    **dict.fromkeys(("turn-into-pedestrian", "turn-across-path", "crossing-car", "crossing-cyclist"), _CROSSROADS),
    "merge": _RAMP,
    "red-light-runner": _LIGHTS,
}


@cache
def shown(template: str) -> Scene:
    """Its cast alone, played on lanes that have no ground under them."""
    scene = _scene(_PLANS.get(template, _STREET))
    return fitted(scene, template, {}, lambda _, cast: range(1, len(cast) + 1)).played


@cache
def _scene(plan: RoadPlan) -> Scene:
    return place(replace(empty_scene(), roads=with_plan(RoadNetwork(), plan, "right")), 0, 0, -1.75, 0)
