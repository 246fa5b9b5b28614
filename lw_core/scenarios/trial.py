"""One case of a sweep or a search: a scene is driven, measured and judged. Its result depends on no other case."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from lw_core.formats.maps.ground import ground_along
from lw_core.formats.openscenario import FORMAT, played
from lw_core.scenarios.closed_loop import drive
from lw_core.scenarios.criticality import Criticality, criticality
from lw_core.scenarios.drivers import Ego
from lw_core.scenarios.verdicts import Limits, Verdict, judge
from lw_core.scene.scene import Scene
from lw_core.simulation.playing import needs_diffusion

if TYPE_CHECKING:
    from lw_core.models.weights import Models


class Trial(NamedTuple):
    scene: Scene
    criticality: Criticality
    verdict: Verdict


def trial(
    scene: Scene, ego: Ego = "replay", limits: Limits | None = None, seed: int = 0, models: "Models | None" = None
) -> Trial:
    """The scene may come straight from `read_scenario`. No network is loaded where a storyboard moves everybody."""
    scene = ready(scene)
    is_its_own_replay = scene.storyboard.outcome and not (scene.scenario or needs_diffusion(scene))
    if not (ego == "replay" and is_its_own_replay and scene.stale_from is None):
        scene = drive(scene, ego, seed=seed, models=models)
    found = criticality(scene)
    return Trial(scene, found, judge(scene, limits, found))


def ready(scene: Scene) -> Scene:
    """An OpenSCENARIO scene that is new, or has new parameters, is played and given ground as on import."""
    if scene.source.format != FORMAT or scene.storyboard.outcome or scene.scenario or needs_diffusion(scene):
        return scene
    scene = played(scene)
    return replace(scene, background=ground_along(scene))
