"""A damaged input gives a usable result or a message: never a traceback, a hang, or a write anywhere else."""

import os
import signal
import time
import traceback
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import lw_core
from lw_core.errors import LatentWorldError
from tests.disk import contents
from tests.formats.version_2 import FOLLOWER, VERSION_2
from tests.robustness.damage import damaged
from tests.robustness.parsers import PARSERS

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="a hang is caught with an alarm signal")
HANG_SECONDS = 120


@contextmanager
def no_hang():
    before = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it hangs"))
    signal.alarm(HANG_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("fault", [TypeError, AttributeError, RuntimeError])
def test_a_readers_own_fault_is_not_blamed_on_the_file(fault, tmp_path, monkeypatch):
    _, use = PARSERS["occ3d_frame"][0](tmp_path)
    monkeypatch.setattr("lw_core.formats.grids._converted", Mock(side_effect=fault))
    with pytest.raises(fault):
        use()


def test_the_long_run_has_ten_thousand_inputs():
    assert sum(count for _, count in PARSERS.values()) >= 10_000


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_input_gives_a_usable_result_or_a_message(name, tmp_path, monkeypatch, long, tell):
    (write, count), folder = PARSERS[name], tmp_path / "in"
    folder.mkdir()
    monkeypatch.chdir(folder)
    path, use = write(folder)
    use()
    good, before = path.read_bytes(), contents(folder)
    refused, longest, faults = 0, 0.0, {}
    for number in range(count if long else 2 + min(count // 100, 8)):
        data = damaged(good, np.random.default_rng([int(os.environ.get("LW_SEED", "0")), number]))
        path.write_bytes(data)
        started = time.monotonic()
        try:
            with no_hang():
                use()
        except LatentWorldError:
            refused += 1
        except (Exception, pytest.fail.Exception):
            (tmp_path / f"fault-{number}").write_bytes(data)
            faults[f"{tmp_path}/fault-{number}"] = traceback.format_exc(-3)
        longest = max(longest, time.monotonic() - started)
    tell(f"{name}: {count} inputs, {refused} refused, {len(faults)} faults, longest {longest:.1f} s")
    path.write_bytes(good)
    assert not faults, "\n".join(f"{file}\n{fault}" for file, fault in faults.items())
    assert contents(folder) == before and {entry.name for entry in tmp_path.iterdir()} <= {"in", "out"}


def test_a_scene_that_contradicts_itself_is_told_so_where_that_matters():
    scene = lw_core.load(VERSION_2)
    drawn = replace(scene.roads.drawn, added=scene.roads.drawn.added[1:])
    with pytest.raises(LatentWorldError, match="record of its drawn roads is damaged"):
        lw_core.add_road(replace(scene, roads=replace(scene.roads, drawn=drawn)), [(0, 200), (50, 200)])
    with pytest.raises(LatentWorldError, match=f"no actor {FOLLOWER}"):
        lw_core.apply_scenario(scene, replace(scene, actors=dict(list(scene.actors.items())[:FOLLOWER])))
