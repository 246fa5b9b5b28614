"""Actions in few words, for `add_event`. Each gives a step: actions that run together, and that `+` joins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lw_core.errors import LatentWorldError
from lw_core.scene.actor import EGO
from lw_core.scene.storyboard import actions, positions
from lw_core.scene.storyboard.actions import AnyAction, DynamicConstraints, Dynamics, DynamicsShape
from lw_core.scene.storyboard.phrases import SELF, Number, Place, number, position

Step = tuple[AnyAction, ...]
BRAKING = 3.0
"""In m/s², for a stop that is not told how to brake."""
LANE_CHANGE = 3.0
"""In seconds, likewise."""
FOLLOWING = DynamicConstraints(max_acceleration=2.5, max_deceleration=6.0)


@dataclass(frozen=True)
class Wait:
    seconds: float


def wait(seconds: Number) -> Wait:
    return Wait(number(seconds))


def speed(
    value: Number,
    *,
    rate: Number | None = None,
    seconds: Number | None = None,
    metres: Number | None = None,
    relative_to: int | None = None,
) -> Step:
    """Reach a speed evenly, at a rate or over a time or a distance; with none of them, at once. Below 0 it reverses."""
    return (actions.SpeedAction(number(value), _dynamics("linear", rate, seconds, metres) or Dynamics(), relative_to),)


def stop(*, rate: Number | None = None, seconds: Number | None = None, metres: Number | None = None) -> Step:
    return (
        actions.SpeedAction(0.0, _dynamics("linear", rate, seconds, metres) or Dynamics("linear", BRAKING, "rate")),
    )


def change_lane(
    to: Literal["left", "right"] | int,
    *,
    rate: Number | None = None,
    seconds: Number | None = None,
    metres: Number | None = None,
) -> Step:
    """To one side, or into the lane of the actor with that id. `rate` is the peak speed sideways."""
    dynamics = _dynamics("sinusoidal", rate, seconds, metres) or Dynamics("sinusoidal", LANE_CHANGE)
    if not isinstance(to, str):
        return (actions.LaneChangeAction(0, dynamics, to),)
    if to not in ("left", "right"):
        raise LatentWorldError(f"change lane to 'left', to 'right' or to an actor's id, not to '{to}'")
    return (actions.LaneChangeAction(1 if to == "left" else -1, dynamics, SELF),)


def keep_gap(behind: int = EGO, *, metres: Number | None = None, seconds: Number | None = None) -> Step:
    """Follow an actor, bumper to bumper, until another action sets the speed."""
    if (metres is None) == (seconds is None):
        raise LatentWorldError("give a gap in either metres or seconds")
    distance, time_gap = (None if each is None else number(each) for each in (metres, seconds))
    return (
        actions.LongitudinalDistanceAction(behind, distance, time_gap, coordinate_system="road", constraints=FOLLOWING),
    )


def route(*places: Place) -> Step:
    """From now on, take the lanes that lead through these places."""
    here = positions.RelativeObjectPosition(SELF, 0.0, 0.0, positions.Orientation())
    return (actions.AssignRouteAction(positions.Route((here, *map(position, places)))),)


def path(points: Sequence[Place], *, reverse: bool = False) -> Step:
    """Go from where it is through the points, on a smooth curve. In reverse it needs a speed below 0."""
    if not len(points):
        raise LatentWorldError("a path needs at least one point")
    return (
        actions.FollowTrajectoryAction(positions.Trajectory(positions.Spline(tuple(map(position, points)), reverse))),
    )


def meet(other: int, at: Place, *, other_at: Place | None = None, speed: Number | None = None) -> Step:
    """Set the pace so as to be at a place, at that speed, just as the other is there or at `other_at`."""
    final = None if speed is None else actions.FinalSpeed(number(speed))
    return (actions.SynchronizeAction(other, position(at if other_at is None else other_at), position(at), final),)


def enter(place: Place) -> Step:
    """Unless it leaves first, it is absent until then."""
    return (actions.AddEntityAction(SELF, position(place)),)


def leave() -> Step:
    return (actions.DeleteEntityAction(SELF),)


def signal(signal_id: str, colour: Literal["red", "amber", "green", "off"]) -> Step:
    return (actions.TrafficSignalStateAction(signal_id, colour),)


def hand_to(controller: Literal["diffusion", "driver"]) -> Step:
    return (actions.ActivateControllerAction(controller),)


def _dynamics(
    shape: DynamicsShape, rate: Number | None, seconds: Number | None, metres: Number | None
) -> Dynamics | None:
    if [rate, seconds, metres].count(None) < 2:
        raise LatentWorldError("give only one of rate, seconds and metres")
    if rate is not None:
        return Dynamics(shape, number(rate), "rate")
    if metres is not None:
        return Dynamics(shape, number(metres), "distance")
    return None if seconds is None else Dynamics(shape, number(seconds))
