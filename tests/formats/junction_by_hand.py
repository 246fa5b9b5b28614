"""One T-junction in each log format, with all that the format can say of it, and the drive of `logs_by_hand`.

Lanes 1 to 3 run along the main road and 4 to 6 back. Lane 7 is the side road, which turns left by lane 8. A light
governs lane 1, and a stop sign lane 7.
"""

import json
import struct

import numpy as np

from tests.formats import logs_by_hand as plain
from tests.formats.logs_by_hand import nested, numbers, points

WIDTH, MPH = 3.2, 25
_ARC = np.linspace(0, np.pi / 2, 9)
CENTRES = {
    1: [(-40, 0), (0, 0)],
    2: [(0, 0), (14, 0)],
    3: [(14, 0), (50, 0)],
    4: [(50, 3.2), (14, 3.2)],
    5: [(14, 3.2), (0, 3.2)],
    6: [(0, 3.2), (-40, 3.2)],
    7: [(9, -40), (9, -5.8)],
    8: list(zip(9 * np.cos(_ARC), 9 * np.sin(_ARC) - 5.8, strict=True)),
}
SUCCESSORS = {1: [2], 2: [3], 3: [], 4: [5], 5: [6], 6: [], 7: [8], 8: [6]}
OPPOSITE = {1: 6, 6: 1, 3: 4, 4: 3}
INNER = {2, 5, 8}
KERBS = [[(-40, -2.5), (6, -2.5), (6, -40)], [(12, -40), (12, -2.5), (50, -2.5)], [(50, 8), (-40, 8)]]
MIDDLE_LINES = [[(-40, 1.6), (0, 1.6)], [(14, 1.6), (50, 1.6)]]
CROSSING = [(-6, -2.5), (-3, -2.5), (-3, 8), (-6, 8)]
SIGN = (12.5, -7)
LIGHT = ["stop"] * 3 + ["go"] * 3


def edges(lane):
    centre = np.array(CENTRES[lane], float)
    course = np.gradient(centre, axis=0)
    left = course[:, ::-1] * (-1, 1) / np.linalg.norm(course, axis=1, keepdims=True) * WIDTH / 2
    return points(*centre + left), points(*centre - left)


def gpudrive(folder):
    def road(kind, element, line, name=0):
        return {"type": kind, "map_element_id": element, "id": name, "geometry": points(*line)}

    path = plain.gpudrive(folder)
    roads = [road("lane", 2, line, name) for name, line in CENTRES.items()]
    roads += [road("road_edge", 15, line) for line in KERBS] + [road("road_line", 12, line) for line in MIDDLE_LINES]
    roads += [road("crosswalk", 18, CROSSING), road("stop_sign", 17, [SIGN])]
    light = {"state": LIGHT, "time_index": list(range(6))} | {k: [v] * 6 for k, v in points((0, 0))[0].items()}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"roads": roads, "tl_states": {"2": light}}, indent=1))
    return path


def waymo(folder):
    def whole(number, *values):
        return b"".join(bytes([number << 3, value]) for value in values)

    def line(number, pairs):
        return b"".join(nested(number, numbers(1, "d", *point.values())) for point in points(*pairs))

    features = [
        whole(1, name) + nested(3, numbers(1, "d", MPH) + line(8, centre) + nested(10, bytes(SUCCESSORS[name])))
        for name, centre in CENTRES.items()
    ]
    features += [nested(5, line(2, kerb)) for kerb in KERBS]
    features += [nested(4, whole(1, 7) + line(2, middle)) for middle in MIDDLE_LINES]
    features += [nested(8, line(1, CROSSING)), nested(7, whole(1, 8) + line(2, [SIGN]))]
    lights = (nested(1, whole(1, 2) + whole(2, {"stop": 4, "go": 6}[state]) + line(3, [(0, 0)])) for state in LIGHT)
    data = plain.waymo_drive() + b"".join(nested(8, each) for each in features)
    data += b"".join(nested(7, light) for light in lights)
    (folder / "log.tfrecord").write_bytes(struct.pack("<QI", len(data), 0) + data + bytes(4))
    return folder / "log.tfrecord"


def argoverse(folder):
    path = plain.argoverse(folder)
    lanes = {
        name: {
            "lane_type": "VEHICLE",
            "is_intersection": name in INNER,
            "left_lane_boundary": edges(name)[0],
            "right_lane_boundary": edges(name)[1],
            "left_lane_mark_type": "DOUBLE_SOLID_YELLOW" if name in OPPOSITE else "NONE",
            "successors": SUCCESSORS[name] or [99],
            "left_neighbor_id": OPPOSITE.get(name),
        }
        for name in CENTRES
    }
    content = {
        "lane_segments": lanes,
        "drivable_areas": {0: {"area_boundary": points(*(point for kerb in KERBS for point in kerb))}},
        "pedestrian_crossings": {0: {"edge1": points(*CROSSING[::3]), "edge2": points(*CROSSING[1:3])}},
    }
    (folder / "log_map_archive_a.json").write_text(json.dumps(content))
    return path


def commonroad(folder):
    def bounds(left, right, marking="no_marking"):
        left, right = (
            "".join("<point><x>{x}</x><y>{y}</y></point>".format(**p) for p in side) for side in (left, right)
        )
        return f"<leftBound>{left}<lineMarking>{marking}</lineMarking></leftBound><rightBound>{right}</rightBound>"

    def sign(name, code, value=""):
        part = f"<trafficSignElement><trafficSignID>{code}</trafficSignID>{value}</trafficSignElement>"
        return f'<trafficSign id="{name}">{part}</trafficSign>'

    text = ""
    for name in CENTRES:
        text += f'<lanelet id="{name}">' + bounds(*edges(name), "solid_solid" if name in OPPOSITE else "no_marking")
        text += "".join(f'<successor ref="{other}"/>' for other in SUCCESSORS[name]) + '<trafficSignRef ref="20"/>'
        text += f'<adjacentLeft ref="{OPPOSITE[name]}" drivingDir="opposite"/>' if name in OPPOSITE else ""
        text += {1: '<trafficLightRef ref="30"/>', 7: '<trafficSignRef ref="21"/>'}.get(name, "") + "</lanelet>\n"
    text += f'<lanelet id="9">{bounds(points(*CROSSING[::3]), points(*CROSSING[1:3]))}'
    text += "<laneletType>crosswalk</laneletType></lanelet>\n"
    text += sign(20, 274, f"<additionalValue>{MPH * 0.44704}</additionalValue>") + sign(21, 206)
    phases = "".join(
        f"<cycleElement><duration>100</duration><color>{colour}</color></cycleElement>" for colour in ("green", "red")
    )
    text += f'<trafficLight id="30"><cycle>{phases}<timeOffset>3</timeOffset></cycle></trafficLight>'
    return plain.commonroad(folder, text)


WRITERS = [gpudrive, waymo, argoverse, commonroad]
