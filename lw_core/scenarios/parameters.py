"""The templates' parameters and the metrics' thresholds, and the checking of what users give for them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from lw_core.errors import LatentWorldError
from lw_core.scene.scenario import TRIGGERS, Setting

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
_WALK = (
    _ego(30.0, 80),
    Parameter("target_speed", "The walking speed: by default 5, or 8 for an adult from afar", None, "km/h", 2, 20),
    _impact("the side that the pedestrian comes from"),
    Parameter("side", "Where the pedestrian comes from; near is the kerb's side", "near", choices=_SIDES),
    _START,
    _TRIGGER,
    _SECONDS,
)
TEMPLATES: dict[str, tuple[Parameter, ...]] = {
    "cut-in": (
        _ego(60.0),
        Parameter("target_speed", "The target's speed along the road: by default 20 less", None, "km/h", 5, 130),
        Parameter("gap", "Bumper to bumper, when the lane change starts", 30.0, "m", 0, 150),
        Parameter("lateral_speed", "The peak of a sinusoidal lane change", 2.0, "m/s", 0.3, 4),
        Parameter("side", "Where the target comes from; near is the kerb's side", None, choices=_SIDES),
        _START,
        _TRIGGER,
        _SECONDS,
    ),
    "hard-brake": (
        _ego(50.0),
        Parameter("target_speed", "The target's speed: by default the ego's", None, "km/h", 5, 130),
        Parameter("gap", "Bumper to bumper, when the braking starts", 12.0, "m", 1, 150),
        Parameter("deceleration", "How hard the target brakes, down to a stop", 6.0, "m/s²", 0.5, 10),
        _START,
        _TRIGGER,
        _SECONDS,
    ),
    "stopped-car": (
        _ego(50.0),
        Parameter("gap", "Bumper to bumper at the start: by default 5 s of driving", None, "m", 1, 200),
        _impact("the kerb's side"),
        _SECONDS,
    ),
    "crossing-pedestrian": _WALK,
    "occluded-child": _WALK,
    "turn-across-path": (
        _ego(15.0, 40),
        Parameter("target_speed", "The oncoming car's speed", 45.0, "km/h", 5, 100),
        Parameter("radius", "Of the ego's turn: by default NCAP's for its speed, or tighter", None, "m", 5, 30),
        _impact("the kerb's side"),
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
