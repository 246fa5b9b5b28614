"""The whole file, from a storyboard that holds only what the standard has."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lw_core.formats.openscenario.writing.actions import action
from lw_core.formats.openscenario.writing.conditions import trigger
from lw_core.formats.openscenario.writing.draft import Draft, Inexpressible, node
from lw_core.formats.openscenario.writing.names import Names
from lw_core.formats.openscenario.writing.parameters import declarations
from lw_core.progress import Progress, silent
from lw_core.scene.actor import EGO
from lw_core.scene.storyboard import story, when
from lw_core.scene.storyboard.actions import AnyAction
from lw_core.scene.storyboard.conditions import Trigger
from lw_core.scene.storyboard.story import Storyboard
from lw_core.scene.storyboard.walking import actors_in

AUTHOR = "LatentWorld Editor"
_NEVER = 1e9
_VERTEX = '<Vertex time="{}"><Position><WorldPosition x="{}" y="{}" z="{}" h="{}" p="{}" r="{}"/></Position></Vertex>\n'


def scenario(storyboard: Storyboard, objects: Sequence[Element], board: Element, road: str, draft: Draft) -> Element:
    """Without its header."""
    monitors = dict.fromkeys(each.get("monitorRef") for each in board.iter("SetMonitorAction"))
    declared = (node("MonitorDeclaration", name=name, value=False) for name in monitors)
    controllers = [_signal_controller(each) for each in storyboard.signal_controllers]
    network = node(
        "RoadNetwork",
        node("LogicFile", filepath=road) if road else None,
        node("TrafficSignals", *controllers) if controllers else None,
    )
    return node(
        "OpenSCENARIO",
        *declarations(storyboard, draft),
        node("MonitorDeclarations", *declared) if monitors else None,
        node("CatalogLocations"),
        network,
        node("Entities", *objects),
        board,
    )


def save(root: Element, description: str, draft: Draft, path: Path, progress: Progress = silent) -> None:
    date = datetime.now(UTC).isoformat(timespec="seconds").removesuffix("+00:00")
    header = node("FileHeader", revMajor=1, revMinor=draft.minor, date=date, author=AUTHOR, description=description)
    root.insert(0, header)
    ElementTree.indent(root)
    *pieces, last = ElementTree.tostring(root, "unicode").split("<Polyline />")
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.write('<?xml version="1.0" encoding="utf-8"?>\n')
        for number, (piece, rows) in enumerate(zip(pieces, draft.polylines, strict=True)):
            progress(number / len(pieces), "tracks")
            stream.writelines([piece, "<Polyline>\n", *(_VERTEX.format(*row) for row in rows.tolist()), "</Polyline>"])
        stream.write(f"{last}\n")


class Board:
    """The <Storyboard>. A trigger that cannot be written gives way to the time at which it fired."""

    def __init__(self, firings: Mapping[str, story.Firing], seconds: float, draft: Draft) -> None:
        self._firings, self._seconds, self._draft = firings, seconds, draft

    def element(self, storyboard: Storyboard) -> Element:
        self._draft.elements = Names(storyboard).taken
        init = node("Init/Actions", *self._init(storyboard.init))
        stories = [node("Story", *map(self._act, each.acts), name=each.name) for each in storyboard.stories]
        stop = self._trigger("StopTrigger", storyboard.stop, "The scenario ends", self._seconds)
        return node("Storyboard", init, *stories, stop)

    def _init(self, init: Sequence[story.InitAction]) -> Iterator[Element]:
        """In the schema's order: global actions, commands, and then each actor's."""
        by_actor: dict[int | None, list[Element]] = {}
        for each in init:
            actors = () if each.actor is None else (each.actor,)
            by_actor.setdefault(each.actor, []).append(self._action(each.action, actors))
        yield from sorted(by_actor.pop(None, []), key=lambda element: element.tag)
        for actor, own in by_actor.items():
            yield node("Private", *own, entityRef=self._draft.titles[actor or EGO])

    def _act(self, act: story.Act) -> Element:
        try:
            start = trigger("StartTrigger", act.start or when.at(0.0), self._draft)
            stop = trigger("StopTrigger", act.stop, self._draft) if act.stop else None
        except Inexpressible as lack:
            self._draft.lacking |= dict.fromkeys(
                {actor for each in act.groups for actor in each.actors} or {EGO}, str(lack)
            )
            start = stop = node("StartTrigger")
        return node("Act", *map(self._group, act.groups), start, stop, name=act.name)

    def _group(self, group: story.ManeuverGroup) -> Element:
        actors = (node("EntityRef", entityRef=self._draft.titles[actor]) for actor in group.actors)
        maneuvers = (
            node("Maneuver", *(self._event(event, group.actors) for event in each.events), name=each.name)
            for each in group.maneuvers
        )
        return node(
            "ManeuverGroup",
            node("Actors", *actors, selectTriggeringEntities=group.select_triggering_entities),
            *maneuvers,
            name=group.name,
            maximumExecutionCount=group.maximum_execution_count,
        )

    def _event(self, event: story.Event, actors: tuple[int, ...]) -> Element:
        names, firing = Names(), self._firings.get(event.name)
        own = [node("Action", self._action(each.does, actors), name=names.claim(each.name)) for each in event.actions]
        start = event.start or when.at(0.0)
        return node(
            "Event",
            *own,
            self._trigger("StartTrigger", start, f"'{event.name}' starts", firing.start if firing else None),
            name=event.name,
            priority="overwrite" if event.priority == "override" and self._draft.minor < 2 else event.priority,
            maximumExecutionCount=event.maximum_execution_count,
        )

    def _action(self, does: AnyAction, actors: tuple[int, ...]) -> Element:
        try:
            return action(does, self._draft)
        except Inexpressible as lack:
            self._draft.lacking |= dict.fromkeys(actors or actors_in(does) or {EGO}, str(lack))
            return node("PrivateAction")

    def _trigger(self, tag: str, groups: Trigger, what: str, fired: float | None) -> Element:
        try:
            return trigger(tag, groups, self._draft)
        except Inexpressible as lack:
            moment = "at no time" if fired is None else f"at {fired:g} s"
            self._draft.note(f"{what} {moment}, as in the scene, and not on its trigger: {lack}.")
            return trigger(tag, when.at(_NEVER if fired is None else fired), self._draft)


def _signal_controller(controller: story.SignalController) -> Element:
    phases = (
        node(
            "Phase",
            *(node("TrafficSignalState", trafficSignalId=each.signal, state=each.state) for each in phase.states),
            name=phase.name,
            duration=phase.duration,
        )
        for phase in controller.phases
    )
    delay = controller.delay if controller.delay or controller.reference else None
    return node("TrafficSignalController", *phases, name=controller.name, delay=delay, reference=controller.reference)
