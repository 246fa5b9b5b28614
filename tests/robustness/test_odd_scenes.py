"""Every command gives a result that opens, or a message, for a scene or a number that nobody had in mind."""

import os

import pytest

import lw_core
from tests.robustness.odd_scenes import ODD_SCENES
from tests.samples import street

OUT = "-o out.lws"
COMMANDS = [
    "info {} --json",
    "report {} --json",
    f"import {{}} {OUT}",
    f"edit {{}} --insert car 9 0 0 --move 0 1 1 --regenerate actors {OUT}",
    f"animate {{}} --seconds 1 {OUT}",
    f"animate {{}} --history 2 --seconds 0.5 {OUT}",
    f"inpaint {{}} --region 0 0 9 9 {OUT}",
    f"inpaint {{}} --add-traffic {OUT}",
    f"drive {{}} {OUT}",
    "export {} --format occ3d --stop 0 -o occ3d",
    "export {} --format xosc -o out.xosc",
]
SLOW_COMMANDS = [
    f"edit {{}} --regenerate all {OUT}",
    f"inpaint {{}} --surroundings {OUT}",
    f"drive {{}} --ego planner {OUT}",
    f"critical {{}} 1 {OUT}",
    "compare {} --ego careful",
    *(f"scenario {{}} {template} {OUT}" for template in lw_core.TEMPLATES),
    *(f"export {{}} --format {name} --stop 0 -o {name}{entry.suffix}" for name, entry in lw_core.EXPORTS.items()),
]
WITH_A_NUMBER = [
    *(f"edit in.lws --{edit} {OUT}" for edit in ("move 1 {} 0", "rotate 1 {}", "resize 1 {} 1 1", "remove {}")),
    *(f"edit in.lws --{edit} {OUT}" for edit in ("speed 1 {}", "goal 1 0 {}", "insert car {} 0 0")),
    *(f"export in.lws --format tracks --{option} {{}} -o out.csv" for option in ("start", "stop", "rate")),
    *(f"inpaint in.lws --{option} {OUT}" for option in ("region 0 0 {} 9", "region {0} 0 {0} 9", "traffic {}")),
    *(f"animate in.lws --seconds {option} {OUT}" for option in ("{}", "1 --history {}", "1 --seed {}")),
    *(f"critical in.lws {option} {OUT}" for option in ("{}", "1 --ttc {}")),
    *(f"drive in.lws --trigger 1 {kind} {{}} {OUT}" for kind in ("time", "ttc")),
    *(f"import in.lws --{option} {OUT}" for option in ("frame {}", "rate {}", "at {} 0")),
    f"scenario in.lws cut-in --set gap={{}} {OUT}",
    f"generate --pedestrians {{}} {OUT}",
]


@pytest.fixture
def lw(lw):
    def run(line):
        status, _, said = lw(line)
        assert not status or (said.startswith("lw ") and not os.path.exists("out.lws")), line
        if os.path.exists("out.lws"):
            assert lw_core.frame(lw_core.load("out.lws"), 0).semantics.max() <= 17
            os.remove("out.lws")
        return said.strip() if status else "done"

    return run


@pytest.mark.parametrize("scene", ODD_SCENES)
def test_an_odd_scene_goes_through_every_command(scene, lw, long, tell):
    lw_core.save(scene(), "in.lws")
    commands = [command.format("in.lws") for command in COMMANDS + SLOW_COMMANDS * long]
    answers = {command: lw(command) for command in commands}
    tell(f"{scene.__name__}: {len(answers)} commands, {sum(said != 'done' for said in answers.values())} refused")
    assert [answers[command] for command in commands[:4]] == ["done"] * 4


@pytest.mark.parametrize("number", ["nan", "inf", "1e300", "-1e12", "9" * 30])
def test_a_number_that_is_none_or_huge_is_refused(number, lw):
    lw_core.save(street(31), "in.lws")
    accepted = [command for command in WITH_A_NUMBER if lw(command.format(number)) == "done"]
    assert all("--rotate" in command for command in accepted), accepted
