"""Public scenarios, exported and read back, against what esmini made of the originals. --long takes all 117."""

import pytest

from lw_core import formats
from tests.formats.test_openscenario_reference import CASES, DATA, assert_agrees
from tests.formats.xosc_checks import VERSIONS, asam_issues, replayed, valid

pytestmark = pytest.mark.skipif(not CASES, reason="the public scenarios in ../shared/data are absent")
QUICK = 13
"""Without --long, every so many cases are taken, and the checker, which takes a second to start, is left out."""


@pytest.mark.parametrize("number", range(len(CASES)), ids=[case["trace"].removesuffix(".csv.gz") for case in CASES])
def test_an_exported_reference_case_agrees_again(number, tmp_path, request):
    case, long = CASES[number], request.config.getoption("--long")
    if number % QUICK != QUICK - 1 and not long:
        pytest.skip("the other cases need --long")
    scene, path = replayed(DATA / case["scenario"], **case["parameters"]), tmp_path / "a.xosc"
    for version in VERSIONS:
        notes = formats.export(scene, "xosc", path, version=version)
        valid(path)
        back = replayed(path)
        assert_agrees(back, case)
        # Of 1.0 the checker checks only the schema, and 1.0 cannot say all that these cases do.
        if version != "1.0":
            assert not long or asam_issues(path) == []
            assert not [note for note in notes if "its track" in note or "trigger" in note or " once " in note]
            assert len(back.storyboard.outcome.firings) == len(scene.storyboard.outcome.firings)
