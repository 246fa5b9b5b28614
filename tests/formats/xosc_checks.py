"""Three judges of an exported scenario: ASAM's schema, ASAM's checker, and playing it again."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from lw_core.formats.clip import Clip
from lw_core.formats.openscenario import read_scenario
from lw_core.progress import silent
from lw_core.simulation.playing import play
from tests.formats.opendrive_checks import checker_issues

VERSIONS = ("1.0", "1.2", "1.3")
_ABSENT = "ASAM's checker, asam-qc-openscenarioxml, is not installed"


@cache
def _schema(minor):
    etree, checker = (pytest.importorskip(name, reason=_ABSENT) for name in ("lxml.etree", "qc_openscenario"))
    return etree.XMLSchema(etree.parse(next((Path(checker.__file__).parent / "schema" / f"1.{minor}.0").glob("*.xsd"))))


def valid(path):
    """The file's root, once it has passed the schema of the version that it states."""
    tree = pytest.importorskip("lxml.etree", reason=_ABSENT).parse(path)
    _schema(tree.find("FileHeader").get("revMinor")).assertValid(tree)
    return tree.getroot()


def asam_issues(path):
    pytest.importorskip("qc_openscenario", reason=_ABSENT)
    return checker_issues("qc_openscenario", "xoscBundle", path)


def replayed(path, seconds=None, **parameters):
    return play(read_scenario(path, parameters), seconds)


def furthest_apart(scene, other):
    """In the source's frame, over all actors and all of the first scene's steps at which both have them."""
    steps, twins = np.arange(float(scene.steps)), {actor.title: actor for actor in other.actors.values()}
    ours, theirs = Clip(scene, steps, 10, silent), Clip(other, steps, 10, silent)
    gaps = np.array([ours.motion(each) - theirs.motion(twins[each.title]) for each in scene.actors.values()])
    return np.nanmax(np.hypot(gaps[..., 0], gaps[..., 1]))
