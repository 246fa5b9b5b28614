"""How a form words the storyboard's fields and choices. What is not listed goes by its own name."""

from typing import Any

from lw_core.scene.storyboard import actions as a
from lw_core.scene.storyboard import conditions as c
from lw_core.scene.storyboard import positions as p
from lw_core.scene.storyboard import story
from lw_core.scene.storyboard.expressions import Expression
from lw_core.scene.storyboard.pruning import unsolved
from lw_core.scene.storyboard.sentences import RULES, STATES, spaced
from lw_core.scene.storyboard.units import parameter_of
from lw_core.scene.storyboard.walking import parts

_UNITS = {
    "m": "x y z s t dx dy ds dt offset distance length tolerance master_tolerance steady_distance"
    " initial_distance_offset",
    "s": "time duration delay wait time_gap steady_time start_time stop_time time_start time_end",
    "km/h": "speed max_speed",
    "°": "h p r yaw angle h_offset",
    "m/s²": "rate max_acceleration max_deceleration max_lateral_acceleration",
    "m/s³": "max_acceleration_rate max_deceleration_rate",
    "1/m": "curvature curvature_start curvature_end",
    "1/m²": "curvature_prime",
}
_UNIT_OF = {name: unit for unit, names in _UNITS.items() for name in names.split()}
_PATH_UNITS = {"miss": "s", "impact": "%", "overlap": "%"}
_LABELS = {
    "entity": "Other",
    "master": "With",
    "master_target": "It is at",
    "master_tolerance": "Its tolerance",
    "target": "Place",
    "position": "Place",
    "rule": "Is",
    "h": "Heading",
    "p": "Pitch",
    "r": "Roll",
    "s": "Along",
    "t": "Aside",
    "ds": "Along",
    "dt": "Aside",
    "dx": "Ahead",
    "dy": "To the left",
    "d_lane": "Lanes over",
    "freespace": "Box to box",
    "coordinate_system": "Axes",
    "displacement": "Side",
    "constraints": "Limits",
    "duration": "For",
    "all_of_them": "All of them",
    "maximum_execution_count": "At most",
    "max_lateral_acceleration": "Sideways",
    "max_acceleration": "Speeds up",
    "max_deceleration": "Brakes",
    "max_acceleration_rate": "Jerk up",
    "max_deceleration_rate": "Jerk down",
    "initial_distance_offset": "Start along",
    "following_mode": "Keeps to",
    "signal": "Light",
    "signal_controllers": "Controllers",
}
_OWN: dict[tuple[type, str], tuple[str, str]] = {
    (a.SpeedAction, "value"): ("Speed", "km/h"),
    (a.SpeedAction, "entity"): ("Relative to", ""),
    (a.SpeedProfileAction, "entity"): ("Relative to", ""),
    (a.FinalSpeed, "value"): ("Speed", "km/h"),
    (a.LaneChangeAction, "entity"): ("From lane of", ""),
    (a.LaneOffsetAction, "entity"): ("Relative to", ""),
    (a.AddEntityAction, "entity"): ("Who", ""),
    (a.DeleteEntityAction, "entity"): ("Who", ""),
    (a.ActivateControllerAction, "controller"): ("To", ""),
    (a.Timing, "offset"): ("Offset", "s"),
    (c.SimulationTimeCondition, "value"): ("Time", "s"),
    (c.StoryboardElementStateCondition, "name"): ("Action", ""),
    (c.SpeedCondition, "value"): ("Speed", "km/h"),
    (c.RelativeSpeedCondition, "value"): ("Faster by", "km/h"),
    (c.AccelerationCondition, "value"): ("Acceleration", "m/s²"),
    (c.TraveledDistanceCondition, "value"): ("Distance", "m"),
    (c.DistanceCondition, "value"): ("Distance", "m"),
    (c.RelativeDistanceCondition, "value"): ("Distance", "m"),
    (c.TimeHeadwayCondition, "value"): ("Headway", "s"),
    (c.TimeToCollisionCondition, "value"): ("TTC", "s"),
    (c.ReachPositionCondition, "tolerance"): ("Within", "m"),
    (c.AngleCondition, "tolerance"): ("Within", "°"),
    (c.Measure, "kind"): ("Measured", ""),
    (p.RelativeWorldPosition, "dx"): ("X", "m"),
    (p.RelativeWorldPosition, "dy"): ("Y", "m"),
}
_CHOICES = {
    **RULES,
    **STATES,
    "euclidianDistance": "in a straight line",
    "trailingReferencedEntity": "behind",
    "leadingReferencedEntity": "ahead",
    "leftToReferencedEntity": "left",
    "rightToReferencedEntity": "right",
    "longitudinal": "lengthways",
    "lateral": "sideways",
}
_SELDOM = (
    "shape continuous factor following_mode coordinate_system freespace edge all_of_them priority direction z p r"
    " maximum_execution_count orientation closed strategies initial_distance_offset longitudinal lateral element"
    " master_tolerance steady_distance steady_time max_speed max_acceleration_rate max_deceleration_rate weight"
    " object_type along_lane angle_type type fixed"
)
_SELDOM_OWN = {
    (a.LaneChangeAction, "offset"),
    (a.SynchronizeAction, "tolerance"),
    (c.SimulationTimeCondition, "rule"),
    (story.Parameter, "constraints"),
    *((kind, "name") for kind in (c.Condition, p.Route, p.Trajectory)),
}
EITHER: dict[type, tuple[str, str]] = {
    a.LongitudinalDistanceAction: ("distance", "time_gap"),
    c.TimeToCollisionCondition: ("entity", "position"),
}
"""Of these two fields, exactly one is given."""


def caption(owner: Any, name: str) -> tuple[str, str]:
    """A field's label and its unit."""
    if name == "value" and (getattr(owner, "factor", False) or getattr(owner, "relative", None) == "factor"):
        return "Factor", ""
    return _OWN.get((type(owner), name)) or (_LABELS.get(name) or spaced(name).capitalize(), _UNIT_OF.get(name, ""))


def units_in_use(storyboard: story.Storyboard) -> dict[str, str]:
    """A parameter has no unit of its own, but the first field that holds it has."""
    units: dict[str, str] = {}
    for part in parts(unsolved(storyboard)):
        for field, value in vars(part).items():
            if isinstance(value, Expression):
                units.setdefault(*parameter_of(value, _PATH_UNITS.get(field) or caption(part, field)[1]))
    return units


def is_seldom(owner: Any, name: str) -> bool:
    """Whether the field waits behind "All settings"."""
    return (type(owner), name) in _SELDOM_OWN or (name in _SELDOM.split() and not isinstance(owner, p.Trajectory))


def choice_text(word: str) -> str:
    return (_CHOICES.get(word) or spaced(word)).capitalize()
