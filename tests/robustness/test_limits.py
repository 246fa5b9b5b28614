"""Input past each stated limit is refused by a process that may hold only 2 GB."""

import io
import json
import os
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from lw_core import formats
from lw_core.formats import lws
from lw_core.formats.grids import MAX_FRAME
from lw_core.formats.reading import MAX_TEXT, MAX_UNPACKED
from lw_core.formats.request import MAX_ACTORS
from lw_core.formats.sequences import MAX_ANNOTATIONS
from tests.formats import logs_by_hand
from tests.samples import street

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
OPENER = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
import lw_core
for path in sys.argv[1:]:
    started = time.process_time()
    try:
        lw_core.load(path)
        said = "accepted"
    except lw_core.LatentWorldError as error:
        said = str(error)
    print(json.dumps([said, time.process_time() - started]))
"""


def grown(path, size):
    os.truncate(path, size + 1)
    return path


def edited(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path


def scene_with(folder, change):
    formats.save(street(1), folder / "a.lws")
    arrays = dict(np.load(folder / "a.lws"))
    header = json.loads(arrays[lws.HEADER].tobytes())
    text = change if isinstance(change, str) else json.dumps(header | change(header))
    np.savez(folder / "a.npz", **arrays | {lws.HEADER: np.frombuffer(text.encode(), np.uint8)})
    return folder / "a.npz"


def swollen(path, member, size):
    """The archive with a member that claims to unpack to more than `size`. Nothing beyond the claim may be read."""
    np.save(array := io.BytesIO(), np.zeros(1, np.uint8))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{member}.npy", array.getvalue())
        archive.filelist[-1].file_size = size + 1
    return path


def annotations(folder):
    formats.export(street(2), "occ3d", folder)
    return folder / "annotations.json"


def long_record(folder):
    path = logs_by_hand.waymo(folder)
    path.write_bytes(struct.pack("<Q", MAX_TEXT + 1) + path.read_bytes()[8:])
    return grown(path, MAX_TEXT + 16)


def long_table(folder):
    from pyarrow import feather, table

    path = logs_by_hand.argoverse_sensor(folder)
    feather.write_feather(table({"qx": np.zeros(1_000_001)}), path, "zstd")
    return path


def crowd(folder):
    content = json.loads((path := logs_by_hand.gpudrive(folder)).read_text())
    path.write_text(json.dumps(content | {"objects": content["objects"][:1] * (MAX_ACTORS + 1)}))
    return path


def obstacles(folder, copies, last_step):
    path = edited(logs_by_hand.commonroad(folder), "<exact>5</exact>", f"<exact>{last_step}</exact>")
    text = path.read_text()
    pair = text[text.index("<dynamicObstacle") : text.index("</commonRoad>")]
    return edited(path, pair, pair * copies)


ENTITY = '<!DOCTYPE commonRoad [<!ENTITY other SYSTEM "other.txt">]>\n<commonRoad'
PAST_THE_LIMITS = {
    "scene's duration": (lambda f: scene_with(f, lambda h: {"steps": 36_002}), "at most 3600 s"),
    "scene's actors": (lambda f: scene_with(f, lambda h: {"actors": h["actors"] * 5001}), "at most 20000"),
    "scene unpacked": (lambda f: swollen(scene_with(f, lambda h: {}), "int64", MAX_UNPACKED), "limit of 1024 MB"),
    "scene's header": (lambda f: swollen(f / "a.lws", lws.HEADER, MAX_TEXT), "limit of 64 MB"),
    "scene's nesting": (lambda f: scene_with(f, "[" * 10**6), "nested too deeply"),
    "frame unpacked": (lambda f: swollen(f / "a.npz", "semantics", MAX_FRAME), "limit of 64 MB"),
    "annotations' size": (lambda f: grown(annotations(f), MAX_ANNOTATIONS), "limit of 512 MB"),
    "sequence's duration": (lambda f: edited(annotations(f), '"100000"', '"3600100000"'), "limit of 3600 s"),
    "JSON's size": (lambda f: grown(logs_by_hand.gpudrive(f), MAX_TEXT), "limit of 64 MB"),
    "JSON's nesting": (lambda f: edited(logs_by_hand.gpudrive(f), '"roads": ', '"roads": ' + "[" * 10**6), "nested"),
    "XML's size": (lambda f: grown(logs_by_hand.commonroad(f), MAX_TEXT), "limit of 64 MB"),
    "XML's nesting": (lambda f: edited(logs_by_hand.commonroad(f), "<leftBound>", "<a>" * 10**6), "nested too deeply"),
    "XML's entities": (lambda f: edited(logs_by_hand.commonroad(f), "<commonRoad", ENTITY), "DOCTYPE"),
    "tfrecord's message": (long_record, "limit of 64 MB"),
    "table's rows": (long_table, "limit of 1000000"),
    "log's actors": (crowd, "limit of 20000"),
    "log's duration": (lambda f: obstacles(f, 1, 36_001), "0 to 3600 s"),
    "log's steps": (lambda f: obstacles(f, 200, 35_000), "limit of 10000000 steps"),
    "log's map": (lambda f: edited(logs_by_hand.commonroad(f), "<x>39", "<x>9939"), "50 km across"),
    "map's roads": (lambda f: edited(logs_by_hand.north_road(f), 'length="200"', 'length="2000001"'), "2000 km"),
    "map's lanes": (lambda f: edited(logs_by_hand.osm_street(f), 'v="2"', 'v="99999999"'), "limit of 100 lanes"),
}


def test_input_past_a_limit_is_refused_under_a_cap_of_2_gb(tmp_path, tell):
    paths = []
    for number, (write, _) in enumerate(PAST_THE_LIMITS.values()):
        (tmp_path / str(number)).mkdir()
        paths.append(write(tmp_path / str(number)))
    # Every thread of a numerical library reserves address space, which the cap counts.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run([sys.executable, "-c", OPENER, *paths], env=environment, capture_output=True, timeout=300)
    assert run.returncode == 0, run.stderr.decode()
    answers = dict(zip(PAST_THE_LIMITS, map(json.loads, run.stdout.splitlines()), strict=True))
    tell("\n".join(f"{name}: refused in {seconds:.2f} s of CPU" for name, (_, seconds) in answers.items()))
    assert not {name: said for name, (said, _) in answers.items() if PAST_THE_LIMITS[name][1] not in said}
