"""`lw report`"""

import argparse
import json
from typing import Any

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.errors import LatentWorldError
from lw_core.scenarios.parameters import METRICS, impact_note, metric_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    parser.add_argument("--json", action="store_true", help="for programs: SI units, and null where undefined")
    add_strict(parser)


def add_strict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="exit with 1 unless the verdict is pass")


def run(args: argparse.Namespace) -> None:
    show(formats.load(args.scene), strict=args.strict, as_json=args.json)


def show(scene: Any, *, strict: bool, as_json: bool = False) -> None:
    report = lw_core.report(scene)
    if as_json:
        print(json.dumps(report, indent=1, allow_nan=False))
    else:
        _print(report)
    options.show_misses(scene)
    if strict and (result := report["verdict"]["result"]) != "pass":
        raise LatentWorldError(f"the verdict is {result}")


def _print(report: dict[str, Any]) -> None:
    from lw_core.scenarios.report import shown

    if (scenario := report["scenario"]) and scenario["parameters"]:
        print(f"{scenario['template']:22}{'requested':>10}{'achieved':>10}")
        for each in scenario["parameters"]:
            print(f"  {each['name']:20}{shown(each['requested']):>10}{shown(each['achieved']):>10}  {each['unit']}")
        beyond = (impact_note(each["achieved"]) for each in scenario["parameters"] if each["name"] == "impact")
        print(*(f"Note: {note}\n" for note in (*scenario["notes"], *beyond) if note), sep="", end="")
        print(f"{'Set aside':22}{', '.join(map(str, scenario['set_aside'])) or 'nobody'}")
    hit = report["collision"]
    blame = "" if hit and hit["at_fault"] else "; not the driver's failure"
    words = hit and f"{hit['text']} (actor {hit['actor']}, x {hit['x']:z.1f} m, y {hit['y']:z.1f} m){blame}"
    print(f"{'Collision':22}{words or 'none'}")
    for name, (title, _) in METRICS.items():
        at = report["moments"].get(name)
        words = at and f"{metric_text(name, report[name])} at {at['time']:.1f} s, actor {at['actor']}"
        print(f"{title:22}{words or '-'}")
    verdict = {True: "avoids it", False: "collides", None: "-"}[report["careful_driver_avoids"]]
    print(f"{'Careful driver':22}{verdict}")
    for flag in report["flags"]:
        other = "" if flag["other"] is None else f" and {flag['other']}"
        print(f"{'Infeasible':22}{flag['kind'].replace('_', ' ')} at {flag['time']:g} s, actor {flag['actor']}{other}")
    if report["out_of_date"]:
        print("The scene was edited after its motion was made.")
    print(f"{'Verdict':22}{report['verdict']['result']}: {report['verdict']['reason']}")
