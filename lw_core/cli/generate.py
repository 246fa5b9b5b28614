"""`lw generate`"""

import argparse

import lw_core
from lw_core import formats
from lw_core.cli import options
from lw_core.scene.scene import ROAD_KINDS, SETTINGS, Conditions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--road", choices=ROAD_KINDS, help="the kind of road (by default the seed chooses)")
    parser.add_argument("--setting", choices=SETTINGS, help="what stands beside the road (city or suburb, by the seed)")
    parser.add_argument("--lanes", type=int, metavar="N", help="lanes each way")
    parser.add_argument("--lane-width", type=float, metavar="M")
    parser.add_argument("--speed-limit", type=float, metavar="KMH")
    parser.add_argument("--radius", type=float, metavar="M", help="of a roundabout, or else of the road's bend")
    parser.add_argument("--signals", action=argparse.BooleanOptionalAction, help="lights at the junctions (at some)")
    parser.add_argument("--free-roads", action="store_true", help="let G_L invent the roads, and infer their lanes")
    options.add_traffic_settings(parser)
    parser.add_argument("--side", choices=("right", "left"), default="right", help="the side that traffic keeps to")
    parser.add_argument("--layout", action="store_true", help="stop at the layout; 'lw edit --regenerate' finishes it")
    options.add_seed(parser)
    options.add_weights(parser)
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    conditions = Conditions(
        args.road,
        lanes=args.lanes,
        lane_width=args.lane_width,
        speed_limit=None if args.speed_limit is None else args.speed_limit / 3.6,
        radius=args.radius,
        signals=args.signals,
        setting=args.setting,
        free_roads=args.free_roads,
        **options.traffic_settings(args),
    )
    scene = lw_core.generate(
        args.seed, conditions, side=args.side, geometry=not args.layout, models=options.models(args)
    )
    formats.save(scene, args.output)
