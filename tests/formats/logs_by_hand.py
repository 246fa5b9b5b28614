"""One small drive, written in each log format (the ego and a car on a road that heads north-east), and two maps."""

import json
import struct

import numpy as np
import pytest

from lw_core.scene.track import turned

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


def commonroad(folder, lanelets=""):
    def point(x, y, z=None):
        return f"<point><x>{x}</x><y>{y}</y></point>"

    def state(tag, name, step):
        exact = f"<orientation><exact>{HEADINGS[name]}</exact></orientation><time><exact>{step}</exact></time>"
        return f"<{tag}><position>{point(*TRACKS[name][step])}</position>{exact}</{tag}>"

    text = '<?xml version="1.0" encoding="UTF-8"?>\n<commonRoad timeStepSize="0.1" benchmarkID="DEU_Test-1">\n'
    text += lanelets
    for name, start, stop, kerb in () if lanelets else ((1, -30, 60, -2), (2, 60, -30, 5.5)):
        left, right = ("".join(point(**p) for p in points((start, y), (stop, y))) for y in (1.75, kerb))
        text += f'<lanelet id="{name}"><leftBound>{left}</leftBound><rightBound>{right}</rightBound></lanelet>\n'
    for name in TRACKS:
        shape = "<type>car</type><shape><rectangle><length>4.5</length><width>2</width></rectangle></shape>"
        states = "".join(state("state", name, step) for step in range(1, STEPS))
        text += f'<dynamicObstacle id="{name}">{shape}{state("initialState", name, 0)}'
        text += f"<trajectory>{states}</trajectory></dynamicObstacle>\n"
    (folder / "log.xml").write_text(text + "</commonRoad>\n")
    return folder / "log.xml"


def nested(number, data):
    length = bytes([len(data)]) if len(data) < 128 else bytes([len(data) & 127 | 128, len(data) >> 7])
    return bytes([number << 3 | 2]) + length + data


def numbers(first, code, *values):
    return b"".join(struct.pack(f"<B{code}", n << 3 | {"d": 1, "f": 5}[code], v) for n, v in enumerate(values, first))


def waymo_drive():
    data = numbers(1, "d", 0.0) + nested(5, b"by-hand") + bytes([6 << 3, 0])
    for name, track in TRACKS.items():
        box = numbers(5, "f", 4.5, 2.0, 1.6, HEADINGS[name]) + bytes([11 << 3, 1])
        states = b"".join(nested(3, numbers(2, "d", x, y, 10.8) + box) for x, y in track)
        data += nested(2, bytes([1 << 3, name, 2 << 3, 1]) + states)
    return data


def waymo(folder):
    data = waymo_drive()
    for kind, field, lines in ((3, 8, LANES), (5, 2, KERBS)):
        for name, line in enumerate(lines, 10 * kind):
            shape = b"".join(nested(field, numbers(1, "d", *p.values())) for p in line)
            data += nested(8, bytes([1 << 3, name]) + nested(kind, shape))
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
    middle = points((-30, 1.75), (60, 1.75))
    lanes = {n: {"left_lane_boundary": middle[::way], "right_lane_boundary": KERBS[n]} for n, way in enumerate((1, -1))}
    areas = {0: {"area_boundary": KERBS[0] + KERBS[1]}}
    (folder / "log_map_archive_a.json").write_text(json.dumps({"drivable_areas": areas, "lane_segments": lanes}))
    return folder / "scenario_a.parquet"


def argoverse_sensor(folder):
    pyarrow, feather = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.feather")
    argoverse(folder).unlink()
    (folder / "map").mkdir()
    (folder / "log_map_archive_a.json").rename(folder / "map" / "log_map_archive_a.json")

    def row(step, x, y, z, yaw):
        turn = {"qx": 0.0, "qy": 0.0, "qz": np.sin(yaw / 2), "qw": np.cos(yaw / 2)}
        return {"timestamp_ns": 10**17 + step * 10**8 + step % 2 * 10**6, "tx_m": x, "ty_m": y, "tz_m": z, **turn}

    car = {"track_uuid": "42", "category": "REGULAR_VEHICLE", "length_m": 4.5, "width_m": 2.0, "height_m": 1.6}
    axles = np.array(TRACKS[1]) - turned([1.425, 0.0], YAW)
    poses = [row(step, *axle, 10.34, YAW) for step, axle in enumerate(axles)]
    boxes = [row(step, *xy, 0.46, np.pi) | car for step, xy in enumerate(turned(TRACKS[42] - axles, -YAW))]
    for name, rows in (("city_SE3_egovehicle", poses), ("annotations", boxes)):
        feather.write_feather(pyarrow.Table.from_pylist(rows), folder / f"{name}.feather", "uncompressed")
    return folder / "annotations.feather"


def north_road(folder, rule="RHT"):
    """200 m north from (1000, 500), with one 4 m lane each way."""
    left, right = (
        f'<lane id="{n}" type="driving"><width sOffset="0" a="4" b="0" c="0" d="0"/></lane>' for n in (1, -1)
    )
    (folder / "a, b.XODR").write_text(
        f'<OpenDRIVE><header revMajor="1" revMinor="6"/><road id="1" length="200" junction="-1" rule="{rule}">'
        f'<planView><geometry s="0" x="1000" y="500" hdg="{np.pi / 2}" length="200"><line/></geometry></planView>'
        f'<lanes><laneSection s="0"><left>{left}</left><center><lane id="0" type="none"/></center>'
        f"<right>{right}</right></laneSection></lanes></road></OpenDRIVE>"
    )
    return folder / "a, b.XODR"


def osm_street(folder):
    pytest.importorskip("sumo")
    nodes = "".join(f'<node id="{n}" lat="48.110" lon="11.50{n}"/>' for n in (1, 2, 3))
    nodes += '<node id="4" lat="48.111" lon="11.502"/>'
    tags = '<tag k="highway" v="secondary"/><tag k="lanes" v="2"/>'
    ways = "".join(f'<way id="1{n}"><nd ref="2"/><nd ref="{n}"/>{tags}</way>' for n in (1, 3, 4))
    (folder / "a.osm").write_text(f'<osm version="0.6">{nodes}{ways}</osm>')
    return folder / "a.osm"


WRITERS = [gpudrive, old_gpudrive, commonroad, waymo, argoverse, argoverse_sensor]
