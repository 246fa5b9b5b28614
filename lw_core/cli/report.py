"""`lw report`"""

import argparse
import json
from typing import Any

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.scenarios.parameters import KMH


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scene(parser)
    parser.add_argument("--json", action="store_true", help="for programs: SI units, and null where undefined")


def run(args: argparse.Namespace) -> None:
    report = lw_core.report(formats.load(args.scene))
    if args.json:
        print(json.dumps(report, indent=1, allow_nan=False))
    else:
        show(report)


def show(report: dict[str, Any]) -> None:
    from lw_core.scenarios.report import METRICS, shown

    if (scenario := report["scenario"]) and scenario["parameters"]:
        print(f"{scenario['template']:22}{'requested':>10}{'achieved':>10}")
        for each in scenario["parameters"]:
            print(f"  {each['name']:20}{shown(each['requested']):>10}{shown(each['achieved']):>10}  {each['unit']}")
        print(*(f"Note: {note}\n" for note in scenario["notes"]), sep="", end="")
        print(f"{'Set aside':22}{', '.join(map(str, scenario['set_aside'])) or 'nobody'}")
    hit = report["collision"]
    words = hit and f"at {hit['time']:.2f} s with actor {hit['actor']}, at {KMH * hit['impact_speed']:.1f} km/h"
    print(f"{'Collision':22}{words or 'none'}")
    for name, (title, unit) in METRICS.items():
        at = report["moments"].get(name)
        print(f"{title:22}" + (f"{report[name]:.2f} {unit} at {at['time']:.1f} s, actor {at['actor']}" if at else "-"))
    verdict = {True: "avoids it", False: "collides", None: "-"}[report["careful_driver_avoids"]]
    print(f"{'Careful driver':22}{verdict}")
    for flag in report["flags"]:
        other = "" if flag["other"] is None else f" and {flag['other']}"
        print(f"{'Infeasible':22}{flag['kind'].replace('_', ' ')} at {flag['time']:g} s, actor {flag['actor']}{other}")
    if report["out_of_date"]:
        print("The scene was edited after its motion was made.")
