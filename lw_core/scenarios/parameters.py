"""The templates' parameters and the metrics' thresholds, and the checking of what users give for them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from lw_core.errors import LatentWorldError
from lw_core.scene.scenario import Setting
from lw_core.scene.storyboard.ego_triggers import TRIGGERS

KMH = 3.6
"""Kilometres an hour in a metre a second."""
BUILT_IN = ("replay", "careful", "planner")
"""The ego's drivers."""
METRICS = {
    "min_distance": ("Least distance", "m"),
    "min_ttc": ("Least TTC", "s"),
    "min_thw": ("Least THW", "s"),
    "max_drac": ("Greatest DRAC", "m/s²"),
    "min_pet": ("Least PET", "s"),
    "ttc_at_first_sight": ("TTC at first sight", "s"),
}
"""The fields of `Criticality` that are an `Extreme`, with their titles and units."""
HORIZON = 10.0
"""A TTC or a THW of more seconds than this is undefined."""
HARDEST = 20.0
"""DRAC grows without bound before a collision, so it stops at this many m/s², twice what tyres can do."""
_SPELLINGS = {"m/s2": "m/s²", "m/s^2": "m/s²", "kph": "km/h", "kmh": "km/h"}


@dataclass(frozen=True)
class Parameter:
    name: str
    meaning: str
    default: Setting | None
    """None is solved from the other parameters and the road."""
    unit: str = ""
    low: float = 0.0
    high: float = 0.0
    choices: tuple[str, ...] = ()

    def parsed(self, value: object) -> Setting:
        """From a choice, a number, or a number's text with or without its unit."""
        if self.choices:
            if not isinstance(value, str) or value not in self.choices:
                raise LatentWorldError(f"{self.name} must be one of {', '.join(self.choices)}, not {value!r}")
            return value
        number, _, unit = str(value).strip().partition(" ")
        try:
            amount = float(number)
        except ValueError:
            amount = math.nan
        if math.isnan(amount):
            raise LatentWorldError(f"{self.name} must be a number in {self.unit}, not {value!r}")
        self.check_unit(unit.strip() or self.unit)
        if not self.low <= amount <= self.high:
            raise LatentWorldError(
                f"{self.name} must be from {self.low:g} to {self.high:g} {self.unit}, not {amount:g}"
            )
        return amount

    def check_unit(self, unit: str) -> None:
        if _SPELLINGS.get(unit, unit) != self.unit:
            raise LatentWorldError(f"{self.name} is in {self.unit}, not in {unit}")


THRESHOLDS = {
    name: Parameter(
        name,
        f"A case fails if it is {'above' if name.startswith('max') else 'below'} this",
        default=None,
        unit=unit,
        high=HORIZON if unit == "s" else 1000,
    )
    for name, unit in [*((name, unit) for name, (_, unit) in METRICS.items()), ("max_impact_speed", "m/s")]
}


def metric_text(name: str, value: float, digits: int = 2) -> str:
    amount = f"> {HARDEST:g}" if name == "max_drac" and value >= HARDEST else f"{value:.{digits}f}"
    return f"{amount} {METRICS[name][1]}"


def impact_note(achieved: object) -> str:
    """For an achieved impact that lies outside the range which can be asked for."""
    if not isinstance(achieved, float) or 0 <= achieved <= 100:
        return ""
    return (
        f"Impact runs from 0 to 100% across the ego's front. At {achieved:.0f}% the target's middle was beyond a corner"
        " when they touched, so it was clipped or struck the ego's side."
    )


def _ego(default: float, high: float = 130) -> Parameter:
    return Parameter("ego_speed", "The ego's speed", default, "km/h", 5, high)


def _impact(origin: str) -> Parameter:
    return Parameter("impact", f"Where the ego's front is hit, from {origin}; 50 is centred", 50.0, "%", 0, 100)


_SIDES = ("left", "right", "near", "far")
_START = Parameter("start", "When the action starts, if the ego keeps its speed", 1.5, "s", 0.5, 10)
_TRIGGER = Parameter("trigger", "What starts the action when the ego reacts", None, choices=tuple(TRIGGERS))
_SECONDS = Parameter(
    "seconds", "A fixed length: by default a run lasts until its conflict is decided", None, "s", 2, 30
)
_OVERLAP = Parameter(
    "overlap",
    "NCAP's: how much of the ego's width meets the target, which is to its left if positive",
    None,
    "%",
    -100,
    100,
)
_LATERAL = Parameter("lateral_speed", "The peak of a sinusoidal lane change", 2.0, "m/s", 0.3, 4)
_CHANGE_GAP = Parameter("gap", "Bumper to bumper, when the lane change starts", 30.0, "m", 0, 150)
_SLOWER = Parameter("target_speed", "The target's speed along the road: by default 20 less", None, "km/h", 5, 130)
_FIRST_GAP = Parameter("gap", "Bumper to bumper at the start: by default 5 s before they meet", None, "m", 1, 200)
_IN_LANE = (_impact("the kerb's side"), _OVERLAP, _SECONDS)


def _target(meaning: str, default: float | None, low: float, high: float) -> Parameter:
    return Parameter("target_speed", meaning, default, "km/h", low, high)


def _from_the_side(who: str) -> tuple[Parameter, Parameter]:
    side = Parameter("side", f"Where the {who} comes from; near is the kerb's side", "near", choices=_SIDES)
    return _impact(f"the side that the {who} comes from"), side


_WALK = (*_from_the_side("pedestrian"), _START, _TRIGGER, _SECONDS)
_CROSSING = (
    _ego(30.0, 80),
    _target("The walking speed: by default 5, or 8 for an adult from afar", None, 2, 20),
    *_WALK,
)
TEMPLATES: dict[str, tuple[Parameter, ...]] = {
    "cut-in": (
        _ego(60.0),
        _SLOWER,
        _CHANGE_GAP,
        _LATERAL,
        Parameter("side", "Where the target comes from; near is the kerb's side", None, choices=_SIDES),
        _START,
        _TRIGGER,
        _SECONDS,
    ),
    "cut-out": (
        _ego(60.0),
        Parameter("gap", "Bumper to bumper behind the lead car: by default 2 s of driving", None, "m", 2, 150),
        Parameter("obstacle_gap", "From the lead car to the stopped one, when it moves over", 50.0, "m", 5, 150),
        _LATERAL,
        Parameter("side", "Where the lead car goes; near is the kerb's side", None, choices=_SIDES),
        _START,
        _SECONDS,
    ),
    "merge": (
        _ego(80.0),
        _SLOWER,
        replace(_CHANGE_GAP, default=20.0),
        replace(_LATERAL, default=1.5),
        _START,
        _TRIGGER,
        _SECONDS,
    ),
    "hard-brake": (
        _ego(50.0),
        _target("The target's speed: by default the ego's", None, 5, 130),
        Parameter("gap", "Bumper to bumper, when the braking starts", 12.0, "m", 1, 150),
        Parameter("deceleration", "How hard the target brakes, down to a stop", 6.0, "m/s²", 0.5, 10),
        _OVERLAP,
        _START,
        _TRIGGER,
        _SECONDS,
    ),
    "stopped-car": (_ego(50.0), _FIRST_GAP, *_IN_LANE),
    "slower-car": (_ego(50.0), _target("The target's speed", 20.0, 2, 125), _FIRST_GAP, *_IN_LANE),
    "head-on": (
        _ego(50.0),
        _target("The speed of the target, which comes down the ego's lane", 50.0, 5, 130),
        replace(_FIRST_GAP, high=400),
        *_IN_LANE,
    ),
    "reversing-car": (
        _ego(25.0, 80),
        _target("How fast the target reverses down the ego's lane", 8.0, 2, 20),
        Parameter("gap", "Bumper to bumper, when the target sets off", 30.0, "m", 1, 150),
        Parameter("distance", "How far it reverses", 8.0, "m", 1, 50),
        _START,
        _TRIGGER,
        _SECONDS,
    ),
    "road-works": (
        _ego(50.0),
        replace(_FIRST_GAP, meaning="To the first cone in the ego's way: by default 5 s of driving"),
        Parameter("taper", "The length over which the cones close the lane", 20.0, "m", 5, 100),
        Parameter("length", "Of the closed lane after the taper", 20.0, "m", 10, 150),
        _SECONDS,
    ),
    "crossing-pedestrian": _CROSSING,
    "occluded-child": _CROSSING,
    "turn-into-pedestrian": (
        _ego(15.0, 40),
        _target("The walking speed", 5.0, 2, 20),
        Parameter("turn", "Which way the ego turns; near is the kerb's side", "far", choices=_SIDES),
        *_WALK,
    ),
    "turn-across-path": (
        _ego(15.0, 40),
        _target("The oncoming car's speed", 45.0, 5, 100),
        Parameter("radius", "Of the ego's turn: by default it keeps to its lane", None, "m", 5, 30),
        _impact("the kerb's side"),
        _SECONDS,
    ),
    "crossing-car": (
        _ego(40.0, 80),
        _target("The crossing car's speed", 30.0, 5, 80),
        *_from_the_side("car"),
        _SECONDS,
    ),
    "crossing-cyclist": (
        _ego(30.0, 80),
        _target("The cyclist's speed: by default 15, or 20 from the far side", None, 5, 40),
        *_from_the_side("cyclist"),
        _SECONDS,
    ),
    "red-light-runner": (
        _ego(50.0, 80),
        _target("The speed of the car that runs the light", 50.0, 5, 100),
        *_from_the_side("car"),
        _SECONDS,
    ),
}


def parameter(template: str, name: str) -> Parameter:
    for each in parameters(template):
        if each.name == name:
            return each
    names = ", ".join(each.name for each in TEMPLATES[template])
    raise LatentWorldError(f"{template} has no parameter '{name}'; it has {names}")


def parameters(template: str) -> tuple[Parameter, ...]:
    if template not in TEMPLATES:
        raise LatentWorldError(f"'{template}' is not a template; choose from {', '.join(TEMPLATES)}")
    return TEMPLATES[template]


def checked(template: str, settings: Mapping[str, object]) -> dict[str, Setting]:
    parameters(template)
    return {name: parameter(template, name).parsed(value) for name, value in settings.items()}


def with_defaults(template: str, settings: Mapping[str, Setting]) -> dict[str, Setting]:
    return {each.name: each.default for each in parameters(template) if each.default is not None} | dict(settings)
