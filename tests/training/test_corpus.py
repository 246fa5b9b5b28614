from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely

from lw_core.errors import LatentWorldError
from lw_core.models.patches import GROUND_LAYER
from lw_core.roads.queries import locate
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import VOXEL, voxel_index
from lw_core.scene.track import wrap
from lw_core.training.corpus import build
from lw_core.training.corpus.build import build_corpus, make_town
from lw_core.training.corpus.town import Town
from lw_core.training.windows import Window
from lw_core.voxels.paving import paving
from lw_core.voxels.polygons import columns
from tests.formats.osm_by_hand import MAIN, SIDE, osm_text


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


def test_a_towns_file_holds_the_network_that_its_road_and_traffic_follow(town, tmp_path):
    town.save(tmp_path / "a.npz")
    roads = Town.load(tmp_path / "a.npz", voxels=False).roads
    paved = paving(roads, tuple(voxel_index([0.2, 0.2])), town.flow.shape)
    assert ((paved.label == ROAD) == (town.labels[:, :, GROUND_LAYER] == ROAD)).all()
    poses = town.poses[::10, (town.classes == Label.CAR) & ~town.scripted & ~town.parked]
    poses = poses[np.isfinite(poses[..., 0])]
    assert np.quantile(locate(roads, poses[:, :2], poses[:, 2]).distance, 0.8) < 0.3


def test_a_maps_lights_are_kept_and_show_what_its_traffic_obeyed(tmp_path):
    (tmp_path / "a.osm").write_text(osm_text(MAIN, SIDE, nodes={2: {"highway": "traffic_signals"}}))
    town = make_town(tmp_path / "a.osm", 150, np.random.default_rng(0))
    poses, seen = town.poses[:, (town.classes == Label.CAR) & ~town.scripted & ~town.parked], []
    for light in town.roads.signals.values():
        lane = town.roads.lanes[light.lanes[0]]
        s, t = lane.line.locate(np.nan_to_num(poses[..., :2]))
        past = s - lane.line.locate(light.stop_line.mean(0))[0] > 0
        crosses = ~past[:-1] & past[1:] & (np.abs(t[1:]) < 0.5) & np.isfinite(poses[:-1, :, 0] + poses[1:, :, 0])
        seen += [light.state(step / 10) for step in np.nonzero(crosses)[0]]
    assert town.signals and len(seen) > 20 and seen.count("red") == 0


def test_a_corpus_without_networks_can_be_read_but_not_added_to(town, tmp_path):
    (tmp_path / "train").mkdir()
    arrays = {name: array for name, array in vars(town).items() if not name.startswith("road")}
    np.savez(tmp_path / "train" / "0000.npz", **arrays)
    assert not Town.load(tmp_path / "train" / "0000.npz").roads.lanes
    with pytest.raises(LatentWorldError, match=r"earlier version.*choose a new folder"):
        build_corpus(tmp_path, 2)


def test_a_windows_fast_latents_are_those_of_its_voxels(town):
    window = Window(town, town.lanes[40, :2], 0.7, 12)
    fast, slow = window.latents(), Latents.of_voxels(window.labels(), (0, 0, 0), Origin.RECORDED)
    fast, slow = (some[np.lexsort((some.label, *some.cell.T))] for some in (fast, slow))
    assert fast.label.tolist() == slow.label.tolist()
    assert np.allclose(fast.position, slow.position) and np.allclose(fast.cover, slow.cover)


def test_a_third_of_the_maps_is_held_out_and_none_changes_sides(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))

    def splits(*names):
        for name in names:
            (tmp_path / f"{name}.osm").write_text(osm_text(SIDE))
        build_corpus(tmp_path / "out", 0, tmp_path, seconds=1, workers=1)
        return sorted(f"{path.name[4]} {path.parent.name}" for path in (tmp_path / "out").rglob("*.npz"))

    assert splits("b", "c", "d") == ["b train", "c held-out", "d train"]
    assert splits("a") == ["a train", "b train", "c held-out", "d train"]


def test_the_corpus_holds_whole_towns_out_resumes_and_names_a_bad_map(tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "broken.xodr").write_text("<OpenDRIVE")
    (refusal,) = build_corpus(tmp_path / "out", 2, tmp_path / "maps", seconds=2, workers=1)
    files = sorted((tmp_path / "out").rglob("*.npz"))
    assert [path.parent.name for path in files] == ["held-out", "train"]
    assert refusal.startswith("broken.xodr: ") and "damaged" in refusal
    assert Town.load(files[0]).labels.shape != Town.load(files[1]).labels.shape
    written = [path.stat().st_mtime_ns for path in files]
    build_corpus(tmp_path / "out", 2, seconds=2, workers=1)
    assert [path.stat().st_mtime_ns for path in files] == written
