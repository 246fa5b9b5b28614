import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import lw_core
from lw_core.scene.actor import Intent
from lw_core.scene.classes import Label
from tests.samples import draw_box, street, street_labels, write_frame


@pytest.fixture
def lw(lw, tmp_path):
    """In a folder that holds frame.npz and street.lws."""
    labels = street_labels()
    draw_box(labels, Label.CAR, 15, 0)
    draw_box(labels, Label.TRUCK, -20, 4)
    write_frame(tmp_path / "frame.npz", labels)
    lw_core.save(street(), tmp_path / "street.lws")
    return lw


@pytest.fixture
def calls(monkeypatch):
    """What the commands ask of the models, which have tests of their own."""
    made = []

    def record(scene, *arguments, **options):
        made.append({"scene": scene, "arguments": arguments, **options})
        return scene

    for name in ("regenerate", "animate"):
        monkeypatch.setitem(vars(lw_core), name, record)
    return made


def test_import_edit_info_export(lw, tmp_path):
    assert lw("import frame.npz -o a.lws")[0] == 0
    assert lw("edit a.lws --move 1 9 9 --rotate 1 -90 --move 1 -1e1 -.5 --remove 2 -o a.lws")[0] == 0
    facts = json.loads(lw("info a.lws --json")[1])
    assert (facts["frames"], [actor["id"] for actor in facts["actors"]]) == (1, [0, 1]) and facts["latents"] > 625
    assert [facts["actors"][1][key] for key in ("x", "y", "yaw")] == pytest.approx([-10, -0.5, -np.pi / 2])
    assert "-90.0" in lw("info a.lws")[1]
    assert lw("export a.lws --format occ3d -o out") == (0, "", "")
    assert np.load(tmp_path / "out/gts/frame/00000000/labels.npz")["instances"][75, 98, 4] == 1


def test_the_main_job_runs_with_the_shipped_weights(lw, tmp_path):
    assert lw("edit frame.npz --move 1 10 0 --insert pedestrian 5 -3 0 --regenerate actors -o a.lws")[0] == 0
    before, after = (lw_core.frame(lw_core.load(name), 0).semantics for name in ("frame.npz", "a.lws"))
    changed = np.argwhere(before != after)
    assert len(changed) and (changed[:, 0] >= 105).all() and (changed[:, 0] <= 147).all()
    assert lw("animate a.lws --seconds 0.5 --no-outpaint -o b.lws")[0] == 0
    assert lw("export b.lws --format occ3d -o out")[0] == lw("export b.lws --format ply -o b.ply")[0] == 0
    assert len(list(tmp_path.glob("out/gts/*/*"))) == 6 and (tmp_path / "b.ply").stat().st_size > 100_000
    assert list(lw_core.load("out").actors) == [0, 1, 2, 3]


def test_edits_apply_in_the_order_typed(lw, calls):
    assert lw("edit street.lws --insert pedestrian 1 -3 90 --speed 8 1.5 --goal 8 -4 5 -o a.lws")[:2] == (
        0,
        "inserted pedestrian 8\n",
    )
    assert lw_core.load("a.lws").actors[8].intent == Intent(speed=1.5, goal=(-4, 5))
    assert "no actor 8" in lw("edit street.lws --speed 8 1.5 --insert pedestrian 1 -3 90 -o b.lws")[2]


@pytest.mark.parametrize(
    ("options", "actors", "background"),
    [
        ("--insert car 0 9 0", [8], False),
        ("--move 1 0 9 --regenerate actors", None, False),
        ("--regenerate actors", [1, 2, 5, 7], False),
        ("--move 1 0 9 --regenerate all", [1, 2, 5, 7], True),
    ],
)
def test_what_is_regenerated(lw, calls, options, actors, background):
    assert lw(f"edit street.lws {options} --seed 3 -o a.lws")[0] == 0
    assert [(call["actors"], call["background"], call["seed"]) for call in calls] == [(actors, background, 3)]


def test_history_frees_a_replayed_actor(lw, calls):
    lw_core.save(lw_core.set_intent(street(), 1, Intent(pinned=True)), "log.lws")
    lw("animate log.lws --seconds 2 -o a.lws")
    lw("animate log.lws --seconds 2 --history 0.7 --no-outpaint -o a.lws")
    asked = [(call["keep"], call["outpaint"], call["scene"].actors[1].intent.pinned) for call in calls]
    assert asked == [(0, True, True), (7, False, False)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("import missing.npz", "missing.npz does not exist"),
        ("import frame.npz --frame 2", "no frame 2"),
        ("import frame.npz --at 1 2", "'at' does not apply"),
        ("edit street.lws --remove 0", "ego"),
        ("edit street.lws --move 1 nan 0", "X must be a number"),
        ("edit street.lws --move one 0 0", "ID must be a whole number"),
        ("edit street.lws --insert tree 0 0 0", "not an actor class"),
        ("edit street.lws --seed -1", "a seed is a whole number"),
        ("animate street.lws --seconds 0", "above 0"),
        ("animate street.lws --seconds 1 --history 5", "lasts 1 s"),
        ("export street.lws --format las", "invalid choice"),
        ("export street.lws --format tracks --stop 9", "runs from 0 to 1 s"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_the_output(lw, line, cause, tmp_path):
    (tmp_path / "out").write_text("mine")
    status, output, errors = lw(f"{line} -o out")
    assert status and not output and cause in errors and errors.count("\n") == 1
    assert (tmp_path / "out").read_text() == "mine"


@pytest.mark.parametrize("line", ["export street.lws --format tracks -o street.lws", "import frame.npz -o frame.npz"])
def test_a_source_is_never_overwritten_by_another_kind_of_file(lw, line):
    assert "its own source" in lw(line)[2]


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "numpy"),
        ("info street.lws", "numba scipy torch"),
        ("export frame.npz --format occ3d -o out", "torch"),
    ],
)
def test_light_commands_load_no_heavy_library(lw, line, unwanted):
    script = (
        "import atexit, sys; from lw_core.cli.main import main; atexit.register(lambda: print(*sys.modules)); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *line.split()], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "lw_core.cli.main" in loaded and not loaded & set(unwanted.split()) and not done.stderr


def test_every_public_name_exists():
    assert all(getattr(lw_core, name) is not None for name in lw_core.__all__)
    assert not hasattr(lw_core, "nothing")


def process(line, stdout=subprocess.PIPE, **environment):
    command = [sys.executable, "-c", "import sys; from lw_core.cli.main import main; sys.exit(main())", *line.split()]
    return subprocess.run(command, env=os.environ | environment, stdout=stdout, stderr=subprocess.PIPE, text=True)


def test_a_name_that_the_terminal_cannot_show_is_escaped(lw):
    lw_core.save(replace(street(), name="路口"), "a.lws")
    done = process("info a.lws", PYTHONIOENCODING="cp1252")
    assert done.returncode == 0 and done.stdout.startswith(r"\u8def\u53e3: 11 frames")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk_is_refused_in_one_line(lw):
    with open("/dev/full", "w") as full:
        done = process("info street.lws --json", stdout=full)
    assert (done.returncode, done.stderr) == (1, "lw info: [Errno 28] No space left on device\n")


@pytest.mark.parametrize("line", ["info frame.npz", "report street.lws", "export street.lws --format gif -o a.gif"])
def test_kernels_with_nowhere_to_be_cached_say_what_to_set(lw, line):
    # Permissions do not stop root, so numba is told to try only the folder that is not named.
    done = process(line, NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator", NUMBA_CACHE_DIR="")
    assert done.returncode == 1 and "set NUMBA_CACHE_DIR" in done.stderr and done.stderr.count("\n") == 1
