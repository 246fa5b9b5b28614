import pytest

import lw_core as lw


def test_an_export_names_what_it_leaves_behind_and_keeps_its_side(tmp_path):
    street = lw.generate(0, lw.Conditions("street", 0, 0))
    scene = lw.apply_template(street, "stopped-car", {"ego_speed": 30}, ego="careful")
    notes = " ".join(lw.export(scene, "xosc", tmp_path / "a.xosc"))
    assert "Nothing in the file follows ego_speed" in notes
    assert lw.load(tmp_path / "a.xosc", side="right").side == "right"
    with pytest.raises(lw.LatentWorldError, match="other side"):
        lw.load(tmp_path / "a.xosc", side="left")
