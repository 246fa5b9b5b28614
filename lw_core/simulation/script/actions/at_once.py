"""Actions that take no time."""

import math

from lw_core.errors import LatentWorldError
from lw_core.scene.storyboard import actions
from lw_core.scene.storyboard.expressions import Value, as_number
from lw_core.scene.storyboard.positions import Position
from lw_core.scene.storyboard.walking import actors_in
from lw_core.simulation.script.body import Body
from lw_core.simulation.script.paths import wrapped
from lw_core.simulation.script.positions import resolve_for, spot_of
from lw_core.simulation.script.stage import Stage
from lw_core.simulation.state import CODES, DIFFUSION, DRIVER, RECORDING, SCRIPT


def teleport(action: actions.TeleportAction, stage: Stage, body: Body) -> None:
    """It ends what the actor was doing, except for a change of speed that starts with it."""
    if stage.controller(body) == DRIVER:
        stage.take(body, from_anyone=True)
        stage.hand_over(body, DRIVER)
    if stage.round:
        stage.halt(body, pace=body.pace is not None and body.pace.began < stage.round)
    if body.scripted:
        _put(body, action.position, stage)
        if body.bound:
            body.leapt = stage.round


def add_entity(action: actions.AddEntityAction, stage: Stage) -> None:
    body = stage.body(action.entity)
    if body.present and stage.round:
        raise LatentWorldError(f"{body.actor.title} is in the scene already")
    if stage.controller(body) not in (RECORDING, DRIVER):
        stage.take(body)
        # It can come back at a place that is relative to where it left.
        body.present |= action.entity in actors_in(action.position)
        _put(body, action.position, stage)
        body.present = True
        if body.actor.controller == "diffusion":
            stage.hand_over(body, DIFFUSION)


def delete_entity(action: actions.DeleteEntityAction, stage: Stage) -> None:
    body = stage.body(action.entity)
    if stage.controller(body) not in (RECORDING, DRIVER):
        stage.take(body)
        stage.halt(body)
        body.present = False


def activate_controller(action: actions.ActivateControllerAction, stage: Stage, body: Body) -> None:
    if action.longitudinal or action.lateral:
        if stage.controller(body) == SCRIPT or action.controller == "driver":
            stage.hand_over(body, CODES[action.controller])
    elif stage.controller(body) != RECORDING:
        stage.take(body, from_anyone=True)


def set_variable(action: actions.VariableAction, stage: Stage) -> None:
    _change(stage.variables, action)


def set_parameter(action: actions.ParameterAction, stage: Stage) -> None:
    _change(stage.parameters, action)


def set_signal(action: actions.TrafficSignalStateAction, stage: Stage) -> None:
    stage.lights.set(action.signal, action.state, stage.time)


def set_phase(action: actions.TrafficSignalControllerAction, stage: Stage) -> None:
    stage.signal_controllers.jump(action.controller, action.phase, stage.time)


def _put(body: Body, position: Position, stage: Stage) -> None:
    place = resolve_for(body, position, stage)
    if spot := spot_of(place, stage):
        body.put_in_lane(spot, wrapped(place.yaw - spot.sample()[3]))
        body.x, body.y, body.clearance = float(place.x), float(place.y), 0.0
    else:
        body.put(place.x, place.y, body.z if math.isnan(place.z) else place.z, place.yaw)


def _change(values: dict[str, Value], action: actions.VariableAction | actions.ParameterAction) -> None:
    if action.name not in values:
        raise LatentWorldError(f"'{action.name}' is not declared")
    if action.operation == "set":
        values[action.name] = action.value
        return
    old, by = as_number(values[action.name], action.name), as_number(action.value, action.name)
    values[action.name] = old + by if action.operation == "add" else old * by
