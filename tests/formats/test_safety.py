"""Nothing is lost by a failed write, and no damaged file gets past the readers as a traceback."""

import os
import re
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.progress import Cancelled
from lw_core.voxels.frames import frame
from tests.formats import logs_by_hand
from tests.samples import draw_box, street, street_labels, write_frame

DAMAGED_FILES = int(os.environ.get("LW_FUZZ", "10"))
"""For each format."""
KILLS = int(os.environ.get("LW_KILLS", "4"))
FORMATS = [name for name in formats.EXPORTS if name != "ply"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@contextmanager
def full_disk(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("format", FORMATS)
def test_a_cancelled_export_and_a_full_disk_leave_the_earlier_one(format, tmp_path):
    def cancel(share, step):
        if share > 0:
            raise Cancelled

    scene, out = street(2), tmp_path / f"out{formats.EXPORTS[format].suffix}"
    formats.export(street(1), format, out)
    before = contents(tmp_path)
    with pytest.raises(Cancelled):
        formats.export(scene, format, out, progress=cancel)
    assert contents(tmp_path) == before
    with pytest.raises(LatentWorldError, match="cannot write"), full_disk(300):
        formats.export(scene, format, out)
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_last_save(tmp_path):
    formats.save(street(1), tmp_path / "a.lws")
    before = contents(tmp_path)
    with pytest.raises(LatentWorldError, match="cannot write"), full_disk(300):
        formats.save(street(), tmp_path / "a.lws")
    assert contents(tmp_path) == before


SAVER = """
import sys, lw_core
scene = lw_core.load(sys.argv[1])
while True:
    lw_core.save(scene, sys.argv[1])
    print(flush=True)
"""


def test_a_process_killed_while_it_saves_leaves_a_file_that_opens(tmp_path):
    formats.save(street(), tmp_path / "a.lws")
    for delay in np.random.default_rng(0).uniform(0, 0.02, KILLS):
        with subprocess.Popen([sys.executable, "-c", SAVER, tmp_path / "a.lws"], stdout=subprocess.PIPE) as saver:
            assert saver.stdout.readline()
            time.sleep(delay)
            saver.kill()
        assert formats.load(tmp_path / "a.lws").steps == 11


def test_tracks_past_the_limit_are_refused_before_they_are_built(tmp_path):
    path = logs_by_hand.commonroad(tmp_path)
    text = path.read_text().replace("<exact>5</exact>", "<exact>35000</exact>")
    obstacle = text[text.index("<dynamicObstacle") : text.index("</commonRoad>")]
    path.write_text(text.replace(obstacle, obstacle * 200))
    with pytest.raises(LatentWorldError, match="limit of 10000000 steps"):
        formats.load(path)


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    monkeypatch.delitem(sys.modules, "lw_core.formats.gltf", raising=False)
    with pytest.raises(LatentWorldError, match=r"trimesh.*\[formats\]"):
        formats.export(street(1), "gltf", tmp_path / "a.glb")


def test_only_an_earlier_export_is_replaced(tmp_path):
    formats.export(street(3), "occ3d", tmp_path / "out")
    formats.export(street(1), "occ3d", tmp_path / "out")
    assert len(list(tmp_path.rglob("labels.npz"))) == 1
    (tmp_path / "out" / "gts" / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for format, out, cause in (
        ("occ3d", tmp_path / "out", "holds gts/notes.txt"),
        ("occ3d", tmp_path / "out" / "gts", "not an earlier export"),
        ("occ3d", tmp_path / "out" / "annotations.json", "is a file"),
        ("tracks", tmp_path / "out", "is a folder"),
    ):
        with pytest.raises(LatentWorldError, match=cause):
            formats.export(street(1), format, out)
    assert contents(tmp_path) == before


def test_an_export_fills_the_working_directory_in_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for steps in (2, 1):
        formats.export(street(steps), "occ3d", ".")
        assert sorted(os.listdir()) == ["annotations.json", "gts", "latentworld.json"]
        assert len(os.listdir("gts/street")) == steps


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe_is_neither_replaced_nor_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for act in (lambda path: formats.save(street(1), path), formats.load):
        with pytest.raises(LatentWorldError, match="not a regular file"):
            act(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


def scene_file(folder):
    formats.save(street(), folder / "a.lws")
    return folder / "a.lws"


def occ3d_frame(folder):
    labels = street_labels()
    draw_box(labels, 4, 15, 0)
    return write_frame(folder / "a.npz", labels)


def annotations(folder):
    formats.export(street(2), "occ3d", folder)
    return folder / "annotations.json"


def carla_poses(folder):
    labels = np.zeros((128, 128, 8), "<u4")
    labels[:, :, 0] = 7
    (folder / "evaluation").mkdir()
    for number in range(2):
        labels.tofile(folder / "evaluation" / f"{number:06d}.label")
    (folder / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n1 0 0 1 0 1 0 0.2 0 0 1 0\n")
    return folder / "poses.txt"


def damaged(data, rng):
    """Cut off, with a byte changed, or with a number swapped for an awkward one."""
    at, kind, numbers = rng.integers(len(data)), rng.integers(4), list(re.finditer(rb"-?\d[\d.]*", data[:50_000]))
    if kind >= 2 and numbers:
        number = numbers[rng.integers(len(numbers))]
        swap = rng.choice([b"0", b"-1", b"1e30", b"NaN", b"null", b"99999999", b"[]", b'"x"', b"1e-30", b"1e999"])
        return data[: number.start()] + swap + data[number.end() :]
    return data[:at] + (bytes([rng.integers(256)]) + data[at + 1 :] if kind else b"")


@pytest.mark.parametrize(
    "write",
    [
        scene_file,
        occ3d_frame,
        annotations,
        carla_poses,
        *logs_by_hand.WRITERS,
        logs_by_hand.north_road,
        logs_by_hand.osm_street,
    ],
)
def test_a_damaged_file_gives_a_usable_scene_or_a_message(write, tmp_path):
    path, rng, refused = write(tmp_path), np.random.default_rng(0), 0
    data, members = path.read_bytes(), {}
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
    for number in range(DAMAGED_FILES):
        if members and number % 4:
            # Inside the archive, where its checksum does not catch the damage first.
            target = next(iter(members)) if number % 2 else rng.choice(list(members))
            with zipfile.ZipFile(path, "w") as archive:
                for name, member in members.items():
                    archive.writestr(name, damaged(member, rng) if name == target else member)
        else:
            path.write_bytes(damaged(data, rng))
        try:
            scene = formats.load(tmp_path if write is carla_poses else path)
        except LatentWorldError as error:
            assert str(tmp_path) in str(error) or "actor class" in str(error)
            refused += 1
        else:
            assert frame(scene, 0).semantics.max() <= 17
    assert refused
