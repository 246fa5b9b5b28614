"""OpenSCENARIO XML 1.0, 1.2 and 1.3, in the source's coordinates, with its map beside it.

The storyboard goes out as logic, and all other motion as trajectories. Before a file with logic is kept, it is read
back and played. An actor that would not move as it does in the scene follows its track instead, and a note says why.
"""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.clip import Clip
from lw_core.formats.files import staged_file
from lw_core.formats.opendrive.writing import opendrive
from lw_core.formats.openscenario.writing import document
from lw_core.formats.openscenario.writing.names import actor_titles, with_unique_names
from lw_core.formats.openscenario.writing.rewriting import first_firings
from lw_core.formats.openscenario.writing.roles import cue, scripted_from
from lw_core.formats.openscenario.writing.scenario import Scenario
from lw_core.formats.openscenario.writing.signals import heads_in
from lw_core.formats.openscenario.writing.trial import tried
from lw_core.progress import within
from lw_core.scene.actor import EGO
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.actions import AssignRouteAction, SpeedAction
from lw_core.scene.storyboard.expressions import NAME, Expression
from lw_core.scene.storyboard.story import InitAction
from lw_core.scene.storyboard.walking import parts
from lw_core.simulation.paths.ways import route_along
from lw_core.simulation.playing import play
from lw_core.simulation.simulation import has_script

MOST_TRIALS = 10
"""After these, every actor follows its track."""


def write(clip: Clip, out: Path, version: str, ego: str, motion: str) -> list[str]:
    """It returns what the file does not say as the scene does."""
    progress, is_whole = clip.progress, clip.steps[-1] + RATE / clip.rate > clip.scene.steps - 1
    wants_logic = motion == "logic" and has_script(clip.scene)
    has_logic = wants_logic and not clip.steps[0]
    fixed = _solved_for(clip.scene) if has_logic else []
    clip = _up_to_date(clip, free_ego=ego == "free") if has_logic else clip
    scene = clip.scene
    with staged_file(out) as staged:
        map_file = _written_map(replace(clip, progress=within(progress, 0.0, 0.3)), staged)
        scenario = Scenario(
            clip=clip,
            minor=int(version[-1]),
            titles=actor_titles(scene),
            map_file=map_file,
            heads=heads_in(map_file, scene.roads) if map_file else {},
            scripted=scripted_from(scene, first_firings(scene.storyboard)) if has_logic else {},
            has_logic=has_logic,
            is_whole=is_whole,
        )
        if has_logic:
            steps = np.arange(np.floor(clip.steps[-1]) + 1)
            _settle(scenario, replace(clip, steps=steps, rate=RATE, progress=within(progress, 0.3, 0.5)), staged.parent)
        elif wants_logic:
            scenario.notes.append("A storyboard cannot begin in mid-run, so every actor follows its track.")
        if ego == "free":
            scenario.reasons.pop(EGO, None)
        root, draft = scenario.drafted(replace(clip, progress=within(progress, 0.5, 0.6)), free_ego=ego == "free")
        for actor, lack in draft.lacking.items():
            raise LatentWorldError(f"cannot write what '{scenario.titles[actor]}' is to do: {lack}")
        notes = [*scenario.remarks(), *draft.notes, *_left_behind(scene, root), *fixed]
        notes += ["The ranges of what is varied are not written."] * bool(scene.variations)
        document.save(root, scenario.description(notes), draft, staged, within(progress, 0.6, 1.0))
    return notes


def _left_behind(scene: Scene, root: Element) -> list[str]:
    """What a template's test depends on here, and a run of the file would not."""
    if not (scene.scenario and scene.scenario.template):
        return []
    used = {name for part in root.iter() for text in part.attrib.values() for name in re.findall(r"\$(\w+)", text)}
    idle = [name for part in root.iter("ParameterDeclaration") if (name := part.attrib["name"]) not in used]
    notes = [f"Nothing in the file follows {', '.join(idle)}, so setting that changes nothing."] * bool(idle)
    hidden = "Walls and plants that are only voxels are not written, so a driver may see more in the file."
    return notes + [hidden] * scene.roads.inferred


def _solved_for(scene: Scene) -> list[str]:
    """The parameters that paths and meetings use, but for a path's one speed, which goes out as it is."""
    first = [each.action.value for each in scene.storyboard.init if isinstance(each.action, SpeedAction)]
    numbers = (
        each for part in parts((scene.storyboard.paths, scene.storyboard.meetings)) for each in vars(part).values()
    )
    texts = {each.text for each in numbers if isinstance(each, Expression)} - {
        getattr(each, "text", "") for each in first
    }
    names = sorted({name for text in texts for name in NAME.findall(text)})
    return [
        f"Paths and meetings are solved for the present {', '.join(names)}; in the file they do not follow."
    ] * bool(names)


def _up_to_date(clip: Clip, *, free_ego: bool) -> Clip:
    """With the storyboard played, if an edit came since, and with names that a file can use."""
    scene = clip.scene
    if scene.steps == 1:
        scene = play(_standing_still(scene))
        clip = Clip.of(scene, 0.0, None, clip.rate, clip.progress, None)
    elif scene.storyboard.outcome is None or scene.stale_from is not None:
        scene = play(scene, scene.seconds)
    # What paths and meetings were solved into is what goes out.
    route = [InitAction(AssignRouteAction(found), EGO)] if free_ego and (found := route_along(scene, EGO)) else []
    storyboard = replace(scene.storyboard, init=(*scene.storyboard.init, *route), paths=(), meetings=())
    return replace(clip, scene=replace(scene, storyboard=with_unique_names(storyboard)))


def _standing_still(scene: Scene) -> Scene:
    """In a scene with no motion yet, whom the storyboard does not move stays put."""
    unmoved = (actor for actor in scene.actors.values() if actor.controller != "script")
    return scene.with_actors(
        *(replace(each, intent=replace(each.intent, parked=True, pinned=False)) for each in unmoved)
    )


def _written_map(clip: Clip, staged: Path) -> Path | None:
    scene = clip.scene
    # A storyboard that was played with no roads must be played with none again.
    if (has_script(scene) and not scene.roads.lanes) or not (network := clip.network()).lanes:
        return None
    path = staged.with_name(f"{staged.stem}.roads.xodr")
    path.write_bytes(opendrive(network, scene.side, scene.name, clip.progress, clip.objects()))
    return path


def _settle(scenario: Scenario, clip: Clip, folder: Path) -> None:
    """Put actors on their tracks until what is left of the storyboard plays as the scene does."""
    titles, reason = scenario.titles, "the storyboard would not play as it does in the scene"
    for number in range(MOST_TRIALS):
        root, draft = scenario.drafted(clip, bystanders=False)
        reasons = draft.lacking
        if not reasons:
            path = folder / f".trial-{number}"
            document.save(root, "", draft, path)
            try:
                strays, halts, ends_elsewhere = tried(path, clip, titles, scenario.scripted)
            except LatentWorldError as error:
                reason = str(error).replace(str(path), "the file")
                break
            finally:
                path.unlink()
            if not strays:
                scenario.ends_on_time = ends_elsewhere
                scenario.notes += [
                    "It ends on the clock, as its stop trigger would fire at another time."
                ] * ends_elsewhere
                scenario.notes += [
                    f"'{titles[each]}' reaches the road's end at {halts[each]:g} s, and may halt there."
                    for each in halts
                ]
                return
            # The others may stray only because the first does.
            first = min(strays, key=strays.__getitem__)
            cause = f", as {draft.lacks(' and no '.join(draft.doubts))}" if draft.doubts else ""
            reasons = {first: f"its actions would move it differently from {strays[first]:g} s on{cause}"}
            if first == EGO and (run := clip.scene.scenario) and run.driver != "replay":
                reasons = {EGO: f"{run.driver} drove it, and no driver is part of the file"}
        if not reasons.keys() & scenario.scripted.keys():
            reason = next(iter(reasons.values()))
            break
        for actor in sorted(reasons.keys() & scenario.scripted.keys()):
            _give_up(scenario, actor, reasons[actor])
    scenario.scripted, scenario.reasons, scenario.has_logic = {}, {}, False
    scenario.notes = [f"Every actor follows its track and reacts to nobody: {reason}."]


def _give_up(scenario: Scenario, actor: int, reason: str) -> None:
    """First on its actions, and if that is not enough, on its trigger too."""
    storyboard = scenario.clip.scene.storyboard
    if actor not in scenario.repeating and (event := cue(storyboard, first_firings(storyboard), actor)):
        scenario.repeating[actor] = event
        scenario.reasons[actor] = reason
    else:
        scenario.repeating.pop(actor, None)
        del scenario.scripted[actor]
        scenario.reasons.setdefault(actor, reason)
