"""Seeded random actions in the real window. When a job ends is left to the machine, so no two runs are the same."""

import gc
import logging
import os
import shutil
import sys
import threading
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import pytest
from PySide6.QtCore import QObject

from lw_core import formats
from lw_editor.files import EXAMPLE
from lw_editor.hand import run_events
from lw_editor.worker import Worker
from tests.formats.full_scene import assert_same
from tests.formats.scenario_by_hand import scenario
from tests.formats.version_2 import VERSION_2
from tests.robustness.odd_scenes import no_road, nothing
from tests.robustness.random_user import RandomUser
from tests.samples import draw_box, street_labels, write_frame

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="threads and memory are read from /proc")
GROWTH_MB = 100
"""What the second half of a long run may add. The first half loads libraries, compiles shaders and fills caches."""


@pytest.fixture(autouse=True)
def fence(tmp_path, monkeypatch):
    """The user has a library of their own, and starts no browser."""
    monkeypatch.setenv("LW_LIBRARY", str(tmp_path / "library"))
    monkeypatch.setattr("lw_editor.variations.results.QDesktopServices", Mock())


@pytest.fixture
def files(tmp_path):
    labels = street_labels()
    draw_box(labels, 4, 15, 0)
    for scene in (no_road, nothing):
        formats.save(scene(), tmp_path / f"{scene.__name__}.lws")
    formats.save(formats.load(EXAMPLE), tmp_path / "example.lws")
    (tmp_path / "cut.lws").write_bytes(EXAMPLE.read_bytes()[:999])
    write_frame(tmp_path / "frame.npz", labels)
    names = "example.lws", "frame.npz", "no_road.lws", "nothing.lws", "cut.lws", ""
    return [*(tmp_path / name for name in names), Path(shutil.copy(VERSION_2, tmp_path)), scenario(tmp_path)]


@pytest.fixture
def jobs(monkeypatch):
    """Counts the jobs that were started, and those that were cancelled before they ended."""
    counts, submit, cancel = Counter(), Worker.submit, Worker.cancel

    def counted_submit(worker, title, *work, **options):
        counts["started"] += title not in ("Measure criticality", "Autosave", "Check the roads", "Preview")
        return submit(worker, title, *work, **options)

    def counted_cancel(worker, job):
        counts["cancelled"] += (cancelled := cancel(worker, job))
        return cancelled

    monkeypatch.setattr(Worker, "submit", counted_submit)
    monkeypatch.setattr(Worker, "cancel", counted_cancel)
    return counts


def threads():
    """The system's threads of this process, by name, so that a failure says whose they are."""
    own = {str(thread.native_id): thread.name for thread in threading.enumerate()}
    names = [own.get(task.name) or (task / "comm").read_text().strip() for task in Path("/proc/self/task").iterdir()]
    return Counter(names)


def holdings(window):
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return {
        "MB": pages * os.sysconf("SC_PAGE_SIZE") >> 20,
        "threads": threads(),
        "Qt objects": len(window.findChildren(QObject)),
    }


def test_random_use_breaks_nothing_and_leaks_nothing(open_window, files, jobs, long, tell, caplog, tmp_path):
    rounds, actions = (20, 250) if long else (1, 80)
    before, hand = set(threading.enumerate()), open_window()
    window, held = hand.window, []
    window.resize(1000, 620)
    user = RandomUser(hand, int(os.environ.get("LW_SEED", "0")), files, tmp_path)
    window.document.open(formats.load(EXAMPLE))
    window.generator.warm_up()
    for number in range(1, rounds + 1):
        for _ in range(actions):
            user.act()
        user.leave_everything()
        window.variations.runs.stop()
        formats.save(window.document.scene, tmp_path / "left.lws")
        assert_same(formats.load(tmp_path / "left.lws").actors, window.document.scene.actors)
        # The undo history rightly holds every scene since the last Open, so memory is compared just after one.
        window.document.open(formats.load(VERSION_2 if number % 2 else EXAMPLE))
        for dock in window.docks.values():
            dock.show()
        hand.settle()
        run_events(100)
        held.append(holdings(window))
        tell(f"{number * actions} actions, {dict(jobs)} jobs: {held[-1]}")
    tell(dict(user.done))
    assert not [record.getMessage() for record in caplog.records if record.levelno >= logging.ERROR]
    assert not [message for message in user.messages if "unexpected" in message]
    assert jobs["started"] and len(user.done) > 8
    middle, last = held[(len(held) - 1) // 2], held[-1]
    assert last["MB"] - middle["MB"] < GROWTH_MB and last["Qt objects"] - middle["Qt objects"] < 100
    assert last["threads"].total() <= max(each["threads"].total() for each in held[: len(held) // 2 + 1])
    window.close_unasked()
    assert set(threading.enumerate()) <= before
