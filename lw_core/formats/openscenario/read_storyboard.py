"""A scenario file as a scene that has not been played, and has no voxels."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import get_type_hints

from lw_core.errors import LatentWorldError
from lw_core.formats.openscenario.documents import Catalogs, document, named_file, no_map, placed_map
from lw_core.formats.openscenario.nodes import Context, Node
from lw_core.formats.openscenario.read_actions import read_actions
from lw_core.formats.openscenario.read_conditions import trigger
from lw_core.formats.openscenario.read_entities import read_entities
from lw_core.formats.openscenario.read_parameters import declare
from lw_core.formats.reading import reading
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background
from lw_core.scene.lattice import FLOOR
from lw_core.scene.scene import Scene, Source
from lw_core.scene.storyboard import actions, story
from lw_core.scene.storyboard.expressions import Value
from lw_core.scene.storyboard.positions import WorldPosition

FORMAT = "OpenSCENARIO"
_PRIORITY = get_type_hints(story.Event)["priority"]
_PLACING = (actions.TeleportAction, actions.FollowTrajectoryAction)
_SECTIONS = "FileHeader VariableDeclarations MonitorDeclarations CatalogLocations RoadNetwork Entities Storyboard"


def read_scenario(path: Path, values: Mapping[str, Value] | None = None) -> Scene:
    """Files are parsed once, and scenes on one map share its network, so this is the quick way to each case of many."""
    with reading(path):
        file, context = document(path), Context()
        root = Node(file.root, {}, file, context)
        if root.find("Catalog"):
            raise LatentWorldError(f"{path} is a catalog; open a scenario that uses it")
        parameters = declare(root.allow(*_SECTIONS.split()), values or {})
        context.catalogs = Catalogs([each.text("path") for each in root.all("CatalogLocations/*/Directory")], path)
        logic = root.find("RoadNetwork/LogicFile")
        name = logic.text("filepath") if logic else ""
        place = placed_map(named_file(name, path, "map")) if name else no_map()
        context.origin = place.origin
        actors, entities = read_entities(root.child("Entities"))
        storyboard = _storyboard(root, actors)
        parameters = [replace(each, fixed=True) if each.name in context.fixed else each for each in parameters]
        parameters += [parameter for _, parameter in context.raised.values()]
    return Scene(
        background=Background(objects=place.objects),
        actors={actor.id: actor for actor in actors},
        next_id=len(actors),
        side=place.side,
        mount=(0.0, 0.0, -FLOOR - actors[EGO].size[2] / 2),
        name=path.stem,
        source=Source(FORMAT, place.origin, (*context.notes, *place.notes)),
        roads=place.network,
        storyboard=replace(storyboard, parameters=tuple(parameters), entities=tuple(entities)),
    )


def _storyboard(root: Node, actors: list[Actor]) -> story.Storyboard:
    variables = tuple(
        story.Parameter(each.text("name"), each.value("value", kind := each.kind("variableType")), kind)
        for each in root.all("VariableDeclarations/VariableDeclaration")
    )
    root.context.variables = {variable.name: variable.type for variable in variables}
    board = root.child("Storyboard").allow("Init", "Story", "StopTrigger")
    init = list(_init(board.child("Init/Actions")))
    _check_speeds(board, init)
    stories = (story.Story(each.text("name"), tuple(map(_act, each.allow("Act")))) for each in board.all("Story"))
    storyboard = story.Storyboard(
        init=tuple(init),
        stories=tuple(stories),
        stop=trigger(board.find("StopTrigger")),
        variables=variables,
        signal_controllers=tuple(map(_signal_controller, root.all("RoadNetwork/TrafficSignals/*"))),
        description=root.child("FileHeader").element.get("description", ""),
    )
    return replace(storyboard, init=(*_unplaced(storyboard, actors), *init))


def _init(node: Node) -> Iterator[story.InitAction]:
    for each in node.allow("GlobalAction", "UserDefinedAction", "Private"):
        if each.tag != "Private":
            yield from map(story.InitAction, read_actions(each))
            continue
        own = [action for private in each.allow("PrivateAction") for action in read_actions(private)]
        each.count(len(own) * len(actors := each.actors()))
        yield from (story.InitAction(action, actor) for actor in actors for action in own)


def _check_speeds(board: Node, init: list[story.InitAction]) -> None:
    """Speeds that follow one another in a ring depend on the order in which a player takes them."""
    speeds = ((each.actor, each.action) for each in init if isinstance(each.action, actions.SpeedAction))
    follows = {actor: {does.entity} - {actor} for actor, does in speeds if does.entity is not None}
    try:
        TopologicalSorter(follows).prepare()
    except CycleError:
        board.refuse("first speeds that are relative to each other in a ring")


def _unplaced(storyboard: story.Storyboard, actors: list[Actor]) -> Iterator[story.InitAction]:
    """An entity that is given no place starts where its route does, or else is absent until it is added.

    One that is never added, but that an event places, waits for that at the origin.
    """
    init = storyboard.init
    later = [(group.actors, action.does) for group, event in storyboard.events() for action in event.actions]
    told = [*(each.action for each in init), *(does for _, does in later)]
    added = {does.entity for does in told if isinstance(does, actions.AddEntityAction)}
    waiting = {actor for cast, does in later if isinstance(does, _PLACING) for actor in cast} - added
    placed = {each.actor for each in init if isinstance(each.action, _PLACING)}
    routes = {each.actor: each.action.route for each in init if isinstance(each.action, actions.AssignRouteAction)}
    for actor in (actor.id for actor in actors if actor.id not in placed):
        if actor in routes and routes[actor].waypoints:
            yield story.InitAction(actions.TeleportAction(routes[actor].waypoints[0]), actor)
        elif actor in waiting:
            yield story.InitAction(actions.TeleportAction(WorldPosition(0.0, 0.0)), actor)
        else:
            yield story.InitAction(actions.DeleteEntityAction(actor))


def _act(node: Node) -> story.Act:
    groups = tuple(map(_group, node.allow("ManeuverGroup", "StartTrigger", "StopTrigger").all("ManeuverGroup")))
    return story.Act(node.text("name"), groups, trigger(node.find("StartTrigger")), trigger(node.find("StopTrigger")))


def _group(node: Node) -> story.ManeuverGroup:
    actors = node.allow("Actors", "CatalogReference", "Maneuver").child("Actors")
    maneuvers = [each.looked_up().allow("Event") for each in node if each.tag != "Actors"]
    return story.ManeuverGroup(
        name=node.text("name"),
        actors=tuple(actor for each in actors for actor in each.actors()),
        maneuvers=tuple(story.Maneuver(each.text("name"), tuple(map(_event, each))) for each in maneuvers),
        select_triggering_entities=actors.flag("selectTriggeringEntities", False),
        maximum_execution_count=node.whole("maximumExecutionCount", 1),
    )


def _event(node: Node) -> story.Event:
    named = node.allow("Action", "StartTrigger").all("Action")
    return story.Event(
        name=node.text("name"),
        actions=tuple(story.Action(does, each.text("name")) for each in named for does in read_actions(each.only())),
        start=trigger(node.find("StartTrigger")),
        priority=node.choice("priority", _PRIORITY, overwrite="override"),
        maximum_execution_count=node.whole("maximumExecutionCount", 1),
    )


def _signal_controller(node: Node) -> story.SignalController:
    def phase(each: Node) -> story.Phase:
        states = each.allow("TrafficSignalState")
        told = (
            actions.TrafficSignalStateAction(state.text("trafficSignalId"), state.text("state")) for state in states
        )
        return story.Phase(each.text("name"), each.number("duration"), tuple(told))

    phases, reference = tuple(map(phase, node.allow("Phase"))), node.text("reference", "") or None
    return story.SignalController(node.text("name"), phases, node.number("delay", 0.0), reference)
