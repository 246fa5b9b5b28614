"""One small drive, written in each log format: the ego and a car on a straight road that heads north-east."""

import json
import struct

import numpy as np
import pytest

YAW, STEPS = 0.6, 6


def place(along, across):
    return 4000 + along * np.cos(YAW) - across * np.sin(YAW), -900 + along * np.sin(YAW) + across * np.cos(YAW)


def points(*pairs):
    return [dict(zip("xyz", (*place(*pair), 10.0), strict=True)) for pair in pairs]


TRACKS = {1: [place(step, 0) for step in range(STEPS)], 42: [place(20 - step / 2, 3.5) for step in range(STEPS)]}
HEADINGS = {1: YAW, 42: YAW - np.pi}
LANES = [points((-30, 0), (60, 0)), points((60, 3.5), (-30, 3.5))]
KERBS = [points((-30, -2), (60, -2)), points((60, 5.5), (-30, 5.5))]


def gpudrive(folder, current=True):
    objects = [
        {
            "id": name,
            "type": "vehicle",
            "position": [{"x": x, "y": y, "z": 10.8} for x, y in track],
            "heading": [HEADINGS[name] if current else np.degrees(HEADINGS[name]) + 360] * STEPS,
            "valid": [True] * STEPS,
            "length": 4.5,
            "width": 2.0,
            "height": 1.6,
        }
        for name, track in TRACKS.items()
    ]
    roads = [
        {"type": kind, "geometry": line} for kind, lines in (("lane", LANES), ("road_edge", KERBS)) for line in lines
    ]
    metadata = {"metadata": {"sdc_track_index": 0}} if current else {}
    (folder / "log.json").write_text(json.dumps({"objects": objects, "roads": roads, **metadata}, indent=1))
    return folder / "log.json"


def old_gpudrive(folder):
    return gpudrive(folder, current=False)


def commonroad(folder):
    def point(x, y, z=None):
        return f"<point><x>{x}</x><y>{y}</y></point>"

    def state(tag, name, step):
        exact = f"<orientation><exact>{HEADINGS[name]}</exact></orientation><time><exact>{step}</exact></time>"
        return f"<{tag}><position>{point(*TRACKS[name][step])}</position>{exact}</{tag}>"

    text = '<?xml version="1.0" encoding="UTF-8"?>\n<commonRoad timeStepSize="0.1" benchmarkID="DEU_Test-1">\n'
    for start, stop, kerb in ((-30, 60, -2), (60, -30, 5.5)):
        left, right = ("".join(point(**p) for p in points((start, y), (stop, y))) for y in (1.75, kerb))
        text += f"<lanelet><leftBound>{left}</leftBound><rightBound>{right}</rightBound></lanelet>\n"
    for name in TRACKS:
        shape = "<type>car</type><shape><rectangle><length>4.5</length><width>2</width></rectangle></shape>"
        states = "".join(state("state", name, step) for step in range(1, STEPS))
        text += f'<dynamicObstacle id="{name}">{shape}{state("initialState", name, 0)}'
        text += f"<trajectory>{states}</trajectory></dynamicObstacle>\n"
    (folder / "log.xml").write_text(text + "</commonRoad>\n")
    return folder / "log.xml"


def waymo(folder):
    def nested(number, data):
        length = bytes([len(data)]) if len(data) < 128 else bytes([len(data) & 127 | 128, len(data) >> 7])
        return bytes([number << 3 | 2]) + length + data

    def numbers(first, code, *values):
        return b"".join(
            struct.pack(f"<B{code}", n << 3 | {"d": 1, "f": 5}[code], v) for n, v in enumerate(values, first)
        )

    data = numbers(1, "d", 0.0) + nested(5, b"by-hand") + bytes([6 << 3, 0])
    for name, track in TRACKS.items():
        box = numbers(5, "f", 4.5, 2.0, 1.6, HEADINGS[name]) + bytes([11 << 3, 1])
        states = b"".join(nested(3, numbers(2, "d", x, y, 10.8) + box) for x, y in track)
        data += nested(2, bytes([1 << 3, name, 2 << 3, 1]) + states)
    for kind, field, lines in ((3, 8, LANES), (5, 2, KERBS)):
        for line in lines:
            data += nested(8, nested(kind, b"".join(nested(field, numbers(1, "d", *p.values())) for p in line)))
    (folder / "log.tfrecord-00000").write_bytes(struct.pack("<QI", len(data), 0) + data + bytes(4))
    return folder / "log.tfrecord-00000"


def argoverse(folder):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    keys = "track_id", "object_type", "timestep", "position_x", "position_y", "heading"
    rows = [
        dict(zip(keys, ("AV" if name == 1 else str(name), "vehicle", step, x, y, HEADINGS[name]), strict=True))
        for name, track in TRACKS.items()
        for step, (x, y) in enumerate(track)
    ]
    parquet.write_table(pyarrow.Table.from_pylist(rows[::-1]), folder / "scenario_a.parquet")
    lanes = {n: {"left_lane_boundary": lane, "right_lane_boundary": lane} for n, lane in enumerate(LANES)}
    areas = {0: {"area_boundary": KERBS[0] + KERBS[1]}}
    (folder / "log_map_archive_a.json").write_text(json.dumps({"drivable_areas": areas, "lane_segments": lanes}))
    return folder / "scenario_a.parquet"


WRITERS = [gpudrive, old_gpudrive, commonroad, waymo, argoverse]
