"""ASAM OpenSCENARIO XML 1.0 to 1.3, with its map and catalogs."""

from dataclasses import replace
from pathlib import Path

from lw_core.errors import LatentWorldError
from lw_core.formats.maps.ground import ground_along
from lw_core.formats.openscenario.read_storyboard import FORMAT, read_scenario
from lw_core.formats.openscenario.variations import Case, Variations, read_variations
from lw_core.formats.request import MAX_POSES, Request
from lw_core.progress import Progress, silent, within
from lw_core.scene.edits import MAX_COORDINATE
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import MAX_SECONDS, Scene
from lw_core.scene.schedule import never_fired, schedule
from lw_core.simulation.playing import play

__all__ = ["FORMAT", "played", "read", "read_scenario", "read_variations"]

MOST_NAMED = 8


def read(path: Path, request: Request) -> Scene:
    """The scenario, played to its stop trigger, with ground along the ego's way."""
    request.progress(0.0, "reading the scenario")
    values, notes = dict(request.values), list[str]()
    if variations := read_variations(path):
        case, notes = _chosen_case(variations, request, path)
        path, values = variations.scenario, {**case, **values}
    elif request.scene is not None:
        raise LatentWorldError(f"the option 'scene' chooses a case of a variation file, and {path} is one scenario")
    scene = read_scenario(path, values)
    if request.side not in (None, scene.side):
        # Its positions name lanes, so on the other side it would be another scenario.
        raise LatentWorldError(
            f"traffic keeps {scene.side} in {path}, and a scenario cannot be moved to the other side"
        )
    try:
        scene = played(scene, within(request.progress, 0.1, 0.5))
    except LatentWorldError as error:
        raise LatentWorldError(f"in {path}, {error}") from error
    request.progress(0.5, "laying the ground")
    notes = [*notes, *_remarks(scene), *scene.source.notes]
    return replace(scene, background=ground_along(scene), source=replace(scene.source, notes=tuple(notes)))


def played(scene: Scene, progress: Progress = silent) -> Scene:
    """To its stop trigger, within the limits of a scene."""
    scene = play(scene, longest=min(MAX_SECONDS, MAX_POSES // len(scene.actors) // RATE), progress=progress)
    if scene.ego.track.start:
        raise LatentWorldError(f"the ego '{scene.ego.name}' is given no place at the start")
    for actor in scene.actors.values():
        if (abs(actor.track.poses) > MAX_COORDINATE).any():
            raise LatentWorldError(f"'{actor.name}' goes beyond the limit of {MAX_COORDINATE / 1000:g} km")
    return scene


def _chosen_case(variations: Variations, request: Request, path: Path) -> tuple[Case, list[str]]:
    number = (request.scene or "1").strip()
    if not (number.isdecimal() and 1 <= int(number) <= variations.count):
        raise LatentWorldError(f"{path} has cases 1 to {variations.count}, and no case '{number}'")
    return variations.case(int(number) - 1), [f"This is case {number} of {variations.count} in {path.name}."]


def _remarks(scene: Scene) -> list[str]:
    storyboard, notes = scene.storyboard, []
    if storyboard.outcome and storyboard.outcome.stopped is None:
        reason = "Its stop trigger had not fired" if storyboard.stop else "It has no stop trigger"
        notes.append(f"{reason}, so it was ended at {scene.seconds:g} s.")
    if absent := [actor.name for actor in scene.actors.values() if actor.track.start >= scene.steps]:
        notes.append(f"Never in the scene: {_some(absent)}.")
    if idle := [slot.block.event.name for slot in never_fired(scene, schedule(scene))]:
        notes.append(f"Events that never started: {_some(idle)}.")
    return notes


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + " and more" * (len(names) > MOST_NAMED)
