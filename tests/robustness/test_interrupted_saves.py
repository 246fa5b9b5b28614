"""The last good file always opens."""

import subprocess
import sys
import time

import numpy as np
import pytest

from lw_core import formats
from lw_core.assets import ASSETS
from lw_core.errors import LatentWorldError
from tests.disk import contents, full_disk
from tests.formats.full_scene import assert_same
from tests.samples import street

SAVER = """
import sys, lw_core
scene = lw_core.load(sys.argv[1])
print(flush=True)
while True:
    lw_core.save(scene, sys.argv[1])
"""


def test_a_process_killed_while_it_saves_leaves_a_file_that_opens(tmp_path, long, tell):
    scene, path, kills = formats.load(ASSETS / "example.lws"), tmp_path / "a.lws", 0
    formats.save(scene, path)
    # Each kill between a save's first byte and its end leaves a hidden folder. Only those count.
    while len(list(tmp_path.glob(".lw-*"))) < (100 if long else 3):
        with subprocess.Popen([sys.executable, "-c", SAVER, path], stdout=subprocess.PIPE) as saver:
            assert saver.stdout.readline()
            time.sleep(np.random.default_rng(kills).uniform(0, 0.1))
            saver.kill()
        kills += 1
        assert_same(formats.load(path), scene)
        assert kills < 1000
    tell(f"{kills} kills, 100 of them while a file was being written")


def test_a_disk_that_fills_at_any_point_leaves_the_last_save(tmp_path, long):
    formats.save(street(), tmp_path / "a.lws")
    size = (tmp_path / "a.lws").stat().st_size
    formats.save(street(1), tmp_path / "a.lws")
    before = contents(tmp_path)
    for room in np.linspace(0, size - 1, 100 if long else 5).astype(int).tolist():
        with pytest.raises(LatentWorldError, match="cannot write"), full_disk(room):
            formats.save(street(), tmp_path / "a.lws")
        assert contents(tmp_path) == before
