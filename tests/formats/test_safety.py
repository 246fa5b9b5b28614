"""Nothing is lost by a failed write, and nothing of the user's is replaced."""

import os
import sys

import pytest

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.progress import Cancelled
from tests.disk import contents, full_disk
from tests.samples import street, street_labels, write_frame

FORMATS = [name for name in formats.EXPORTS if name not in ("ply", "splats")]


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


def test_a_private_file_stays_private(tmp_path):
    formats.save(street(1), tmp_path / "a.lws")
    (tmp_path / "a.lws").chmod(0o600)
    before = (tmp_path / "a.lws").stat().st_mode
    formats.save(street(2), tmp_path / "a.lws")
    assert (tmp_path / "a.lws").stat().st_mode == before


def test_a_scene_never_replaces_the_frame_that_it_came_from(tmp_path):
    before = write_frame(tmp_path / "labels.npz", street_labels()).read_bytes()
    with pytest.raises(LatentWorldError, match="not a scene file"):
        formats.save(formats.load(tmp_path / "labels.npz"), tmp_path / "labels.npz")
    assert (tmp_path / "labels.npz").read_bytes() == before
    for steps in (1, 2):
        formats.save(street(steps), tmp_path / "no suffix")
    assert formats.load(tmp_path / "no suffix").steps == 2
