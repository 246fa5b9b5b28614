"""A scene's verdict, its criticality and its template's outcome, as plain data for JSON and tables."""

from dataclasses import asdict
from typing import Any

from lw_core.scenarios.achieved import outcomes
from lw_core.scenarios.blame import described
from lw_core.scenarios.closed_loop import careful_avoids
from lw_core.scenarios.criticality import TTC_DEFINITION, criticality
from lw_core.scenarios.parameters import METRICS
from lw_core.scenarios.verdicts import judge
from lw_core.scene.scene import Scene


def report(scene: Scene) -> dict[str, Any]:
    """In SI units, but for the template's parameters. What is undefined is None."""
    found, scenario = criticality(scene), scene.scenario
    extremes = {name: getattr(found, name) for name in METRICS}
    return {
        "verdict": asdict(judge(scene, found=found)),
        "collision": found.collision and {**asdict(found.collision), "text": described(scene, found.collision)},
        **{name: extreme and extreme.value for name, extreme in extremes.items()},
        "careful_driver_avoids": careful_avoids(scene, found),
        "critical_moment": found.critical and {"time": found.critical.time, "actor": found.critical.actor},
        "moments": {name: {"time": at.time, "actor": at.actor} for name, at in extremes.items() if at},
        "flags": [asdict(flag) for flag in found.flags],
        "ttc_definition": TTC_DEFINITION,
        "out_of_date": scene.stale_from is not None and scene.steps > 1,
        "scenario": scenario
        and {
            "template": scenario.template or None,
            "driver": scenario.driver,
            "actors": list(scenario.cast),
            "set_aside": [actor.id for actor in scenario.set_aside],
            "notes": list(scenario.notes),
            "parameters": [asdict(outcome) for outcome in outcomes(scene)],
        },
    }


def shown(value: float | str | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else f"{round(value, 2) + 0.0:g}"
