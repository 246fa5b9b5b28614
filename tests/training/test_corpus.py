import numpy as np
import shapely

from lw_core.models.patches import GROUND_LAYER
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import VOXEL
from lw_core.scene.track import wrap
from lw_core.training.corpus.build import build_corpus
from lw_core.training.corpus.dressing import columns
from lw_core.training.corpus.town import Town
from lw_core.training.windows import Window


def test_the_scan_fills_the_columns_that_a_polygon_holds():
    shape = shapely.Point(9.13, 7.71).buffer(8.3) - shapely.box(5.1, 5.3, 9.5, 8.1) | shapely.box(18.1, -3, 30, 2.1)
    filled = np.zeros((60, 50), bool)
    filled[columns(shape, filled.shape)] = True
    assert (filled == shapely.contains_xy(shape, *(np.indices(filled.shape) + 0.5) * VOXEL)).all()


def test_a_town_has_ground_everywhere_and_no_dead_end(town):
    assert (town.labels[:, :, GROUND_LAYER] != FREE).all()
    assert {ROAD, Label.SIDEWALK, Label.TERRAIN, Label.MANMADE, Label.VEGETATION} <= set(np.unique(town.labels))
    assert set(town.junctions[:, 2]) & {3, 4}


def test_vehicles_drive_on_the_road_facing_forwards(town):
    poses = town.poses[:, (town.classes != Label.PEDESTRIAN) & ~town.scripted & ~town.parked]
    step = np.diff(poses[..., :2], axis=0)
    moving = np.linalg.norm(step, axis=2) > 0.2
    i, j = (poses[:-1][moving][:, :2] / VOXEL).astype(int).T
    assert (town.labels[i, j, GROUND_LAYER] == ROAD).mean() > 0.99
    assert np.quantile(np.abs(wrap(np.arctan2(step[..., 1], step[..., 0]) - poses[:-1, :, 2])[moving]), 0.99) < 0.1


def test_a_windows_fast_latents_are_those_of_its_voxels(town):
    window = Window(town, town.lanes[40, :2], 0.7, 12)
    fast, slow = window.latents(), Latents.of_voxels(window.labels(), (0, 0, 0), Origin.RECORDED)
    fast, slow = (some[np.lexsort((some.label, *some.cell.T))] for some in (fast, slow))
    assert fast.label.tolist() == slow.label.tolist()
    assert np.allclose(fast.position, slow.position) and np.allclose(fast.cover, slow.cover)


def test_the_corpus_holds_whole_towns_out_resumes_and_names_a_bad_map(tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "broken.xodr").write_text("<OpenDRIVE")
    (refusal,) = build_corpus(tmp_path / "out", 2, tmp_path / "maps", seconds=2, workers=1)
    files = sorted((tmp_path / "out").rglob("*.npz"))
    assert [path.parent.name for path in files] == ["held-out", "train"]
    assert refusal.startswith("broken.xodr: netconvert failed")
    assert Town.load(files[0]).labels.shape != Town.load(files[1]).labels.shape
    written = [path.stat().st_mtime_ns for path in files]
    build_corpus(tmp_path / "out", 2, seconds=2, workers=1)
    assert [path.stat().st_mtime_ns for path in files] == written
