"""Nothing is lost by a failed write, and no damaged file gets past the readers as a traceback."""

import os
import re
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

DAMAGED_FILES = int(os.environ.get("LW_FUZZ", "25"))
"""For each format."""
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


def damaged(data, rng):
    """Cut off, with a byte changed, or with a number swapped for an awkward one."""
    at, kind, numbers = rng.integers(len(data)), rng.integers(4), list(re.finditer(rb"-?\d[\d.]*", data[:50_000]))
    if kind >= 2 and numbers:
        number = numbers[rng.integers(len(numbers))]
        swap = rng.choice([b"0", b"-1", b"1e30", b"NaN", b"null", b"99999999", b"[]", b'"x"', b"1e-30", b"1e999"])
        return data[: number.start()] + swap + data[number.end() :]
    return data[:at] + (bytes([rng.integers(256)]) + data[at + 1 :] if kind else b"")


@pytest.mark.parametrize("write", [scene_file, occ3d_frame, annotations, *logs_by_hand.WRITERS])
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
            scene = formats.load(path)
        except LatentWorldError as error:
            assert str(tmp_path) in str(error) or "actor class" in str(error)
            refused += 1
        else:
            assert frame(scene, 0).semantics.max() <= 17
    assert refused
