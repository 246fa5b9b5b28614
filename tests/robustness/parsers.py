"""For each parser, a function that writes a good input, and gives the file to damage and what reads and uses it."""

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import lw_core
from lw_core import formats
from lw_core.formats import lws
from lw_core.formats.openscenario import read_variations
from lw_core.scenarios.parameters import checked
from lw_core.scenarios.search.settings import read_settings
from lw_core.scenarios.sweeps.baseline import compare, read_baseline
from lw_core.scenarios.sweeps.dependencies import identity
from lw_core.scenarios.sweeps.journal import JOURNAL, open_journal
from lw_core.scenarios.sweeps.plan_files import read_plan
from lw_core.scene.lattice import GRID
from lw_core.scene.storyboard.expressions import evaluate
from lw_core.scene.storyboard.parameters import as_text
from tests.formats import junction_by_hand, logs_by_hand, maps_by_hand, osm_by_hand, scenario_by_hand
from tests.formats.full_scene import full_scene
from tests.formats.version_2 import VERSION_2, crossroads
from tests.samples import draw_box, street, street_labels, write_frame

PLAN = Path(__file__).parents[2] / "examples" / "cut-in.toml"
SEARCH = """scenes = ["cut-in.xosc"]
samples = 4
sampling_seed = 1
[parameters]
Kmh = { mean = 60, deviation = 10, from = 20, to = 120, log = true }
Gap = { from = 5, to = 50, count = 4 }
Model = { values = ["box"], weights = [2] }
[driver]
reaction = { from = 0.5, to = 1.5 }
[search]
budget = 40
seed = 3
steer = false
"""
ROWS = [{"case": number, "result": "pass", "min_ttc": 1.5 + number} for number in range(4)]


def use_scene(path):
    """A scene that is accepted can be drawn, measured, exported, saved and opened again."""
    scene, out = formats.load(path), Path("..", "out")
    assert lw_core.frame(scene, 0).semantics.max() <= 17
    json.dumps(lw_core.report(scene), allow_nan=False)
    formats.export(scene, "tracks", out / "a.csv", stop=0.0)
    formats.save(scene, out / "a.lws")
    try:
        return formats.load(out / "a.lws")
    except lw_core.LatentWorldError as error:
        raise AssertionError("a scene that was saved does not open") from error


def opening(victim, source=None):
    return victim, partial(use_scene, source or victim)


def scene_file(folder):
    def use():
        scene = use_scene(folder / "a.lws")
        lw_core.animate(lw_core.regenerate(scene), 0.5, outpaint=False)

    formats.save(full_scene(), folder / "a.lws")
    return folder / "a.lws", use


def opendrive(folder):
    path = maps_by_hand.furnished_crossroads(folder)

    def use():
        scene = use_scene(path)
        formats.export(replace(scene, roads=replace(scene.roads, areas=())), "xodr", Path("..", "out", "a.xodr"))

    return path, use


def openscenario(victim, folder):
    return opening(folder / victim, scenario_by_hand.scenario(folder))


def many_actions(folder):
    def use():
        with TemporaryDirectory() as scratch:
            formats.export(formats.load(path), "xosc", Path(scratch, "a.xosc"))

    path = scenario_by_hand.scenario(folder, changes=[("</Maneuver>", f"{scenario_by_hand.MORE_EVENTS}</Maneuver>")])
    return path, use


def shared_ground(folder):
    lws.save(street(), folder / "road.lws")
    lws.save(street(), folder / "case.lws", "road.lws")
    return opening(folder / "road.lws", folder / "case.lws")


def with_car():
    labels = street_labels()
    draw_box(labels, 4, 15, 0)
    return labels


def occ3d_frame(folder):
    return opening(write_frame(folder / "a.npz", with_car(), instances=(with_car() == 4).astype(np.uint8)))


def openocc_frame(folder):
    np.savez(folder / "a.npz", semantics=np.where(with_car() == 4, 0, with_car() - 1).astype(np.uint8))
    return opening(folder / "a.npz")


def waymo_frame(folder):
    labels = np.select([with_car() == 4, with_car() == 17], [1, 23], 13).astype(np.uint8)
    np.savez(folder / "0_04.npz", voxel_label=labels, origin_voxel_state=np.ones(GRID, np.uint8))
    return opening(folder / "0_04.npz")


def uniocc_frames(folder):
    for number in range(2):
        labels = np.where(with_car() == 17, 10, 7).astype(np.uint8)
        np.savez(folder / f"{number}.npz", ego_to_world_transformation=np.eye(4), occ_label=labels)
    return opening(folder / "1.npz", folder)


def annotations(folder):
    formats.export(street(2), "occ3d", folder)
    return opening(folder / "annotations.json")


def label_files(name, folder, *, kitti):
    labels = np.zeros((256, 256, 32), "<u2") if kitti else np.zeros((128, 128, 8), "<u4")
    labels[:60, 50:70, 0] = 40 if kitti else 7
    (folder / "voxels").mkdir()
    for number in range(2):
        labels.tofile(folder / "voxels" / f"{number:06d}.label")
    (folder / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n1 0 0 1 0 1 0 0 0 0 1 0.2\n")
    (folder / "calib.txt").write_text("Tr: 0 -1 0 0 0 0 -1 0 1 0 0 0\n")
    return opening(folder / name, folder)


def log(write, name, folder):
    source = write(folder)
    return opening(folder / name if name else source, source)


def export_manifest(folder):
    def check():
        # Cancelled at once: whether the folder may be replaced has been decided by then.
        try:
            formats.export(scene, "occ3d", folder, progress=cancel)
        except lw_core.Cancelled:
            return

    def cancel(share, step):
        raise lw_core.Cancelled

    formats.export(scene := street(1), "occ3d", folder)
    return folder / "latentworld.json", check


def sweep_plan(folder):
    def use():
        plan = read_plan(folder / "a.toml")
        settings = plan.case(len(plan) - 1).values
        assert identity(plan) and plan.suites[0].name and checked(plan.suites[0].template, settings) == settings

    scenes = '[{ road = "motorway", seed = 0, traffic = 0.5 }, "a.toml"]'
    lines = [line.partition("#")[0].strip() for line in PLAN.read_text().splitlines()]
    text = "\n".join(f"scenes = {scenes}" if line.startswith("scenes") else line for line in lines if line)
    (folder / "a.toml").write_text(text)
    return folder / "a.toml", use


def sweep_journal(folder):
    def use():
        with TemporaryDirectory() as copy, open_journal(shutil.copytree(folder, Path(copy, "a")), "a", "b") as journal:
            assert all(row in ROWS for row in journal.rows())

    with suppress(InterruptedError), open_journal(folder, "a", "b") as journal:
        journal.add(ROWS)
        raise InterruptedError
    return folder / JOURNAL, use


def sweep_results(folder):
    """As a baseline, and as the run that is compared with one."""

    def use():
        with TemporaryDirectory() as new:
            table = Path(shutil.copy(folder / "results.csv", new))
            assert compare(table, read_baseline(folder)).worse == 0

    text = 'case,scene,seed,gap,result,reason,impact_speed\n0,a,0,3,fail,hit,4.5\n1,a,0,6.5,error,"a, b",\n'
    (folder / "results.csv").write_text(text, "utf-8-sig")
    return folder / "results.csv", use


def search_plan(folder):
    def use():
        read_settings(folder / "a.toml", None, None, None, None)
        plan = read_plan(folder / "a.toml")
        assert len(plan) and json.dumps(dict(plan.case(len(plan) - 1).values), allow_nan=False)

    scenario_by_hand.scenario(folder)
    (folder / "a.toml").write_text(SEARCH)
    return folder / "a.toml", use


def variation_file(stochastic, folder):
    def use():
        if (cases := read_variations(path)) and cases.count:
            json.dumps([dict(cases.case(number)) for number in (0, cases.count - 1)], allow_nan=False)
        assert len(read_plan(path))

    path = scenario_by_hand.variations(folder, scenario_by_hand.DRAWN if stochastic else scenario_by_hand.GRID)
    return path, use


def expression(folder):
    def use():
        text = (folder / "formula").read_bytes().decode(errors="replace")
        assert as_text(evaluate(text, {"a": 6.0, "text": "9", "yes": True})) not in ("nan", "inf", "-inf")

    formula = "${pow($a - 4, 3) % 5 + floor(2.5) * ceil(7) / max(1, 2e1) - sqrt($text) * acos(0.5) + (not $yes or 1)}"
    (folder / "formula").write_text(formula)
    return folder / "formula", use


def authored_scene(folder):
    """Only its roads, storyboard and variations are damaged. It is played, varied, edited and exported."""

    def use():
        with TemporaryDirectory() as scratch:
            scene = formats.load(with_parts(folder / "parts.json", Path(scratch, "a.npz")))
            scene = lw_core.play(lw_core.set_parameters(scene, {}), 3)
            assert len(lw_core.plan_sweep(scene, samples=2))
            formats.save(scene, Path(scratch, "b.lws"))
            formats.export(scene, "xosc", Path(scratch, "a.xosc"))

    return parts_of_the_sample(folder, "storyboard", "variations"), use


def drawn_roads(folder):
    def use():
        with TemporaryDirectory() as scratch:
            scene = formats.load(with_parts(folder / "parts.json", Path(scratch, "a.npz")))
            lw_core.add_road.outline(scene, [(0, 200), (50, 200)])
            formats.export(lw_core.play(scene, 1), "xodr", Path(scratch, "a.xodr"))

    return parts_of_the_sample(folder, "roads"), use


def library_file(folder):
    def use():
        with TemporaryDirectory() as scratch:
            sent = formats.load(with_parts(folder / "parts.json", Path(scratch, "a.npz")))
            lw_core.apply_scenario(road, sent, outpaint=False)

    road = crossroads()
    return parts_of_the_sample(folder, "storyboard"), use


def parts_of_the_sample(folder, *keys):
    header = json.loads(np.load(VERSION_2)[lws.HEADER].tobytes())
    (folder / "parts.json").write_text(json.dumps({key: header[key] for key in keys}))
    return folder / "parts.json"


def with_parts(parts, path):
    """The sample of version 2, with those keys of its header last, so that they count."""
    arrays = dict(np.load(VERSION_2))
    header = arrays[lws.HEADER].tobytes()[:-1] + b", " + parts.read_bytes()[1:]
    np.savez(path, **arrays | {lws.HEADER: np.frombuffer(header, np.uint8)})
    return path


def scenario_parameters(folder):
    def use():
        lines = (folder / "settings").read_bytes().decode(errors="surrogateescape").splitlines()
        settings = checked("cut-in", dict(line.partition("=")[::2] for line in lines))
        json.dumps(settings, allow_nan=False)

    (folder / "settings").write_text("ego_speed=60 km/h\ngap=30\nlateral_speed=2.5 m/s\nside=left\ntrigger=ttc")
    return folder / "settings", use


_FEW = [openocc_frame, waymo_frame, uniocc_frames, occ3d_frame, shared_ground]
_MANY = [scene_file, sweep_plan, sweep_journal, sweep_results, scenario_parameters, export_manifest]
_LOGS = [*junction_by_hand.WRITERS, logs_by_hand.old_gpudrive, logs_by_hand.argoverse_sensor]
PARSERS = {
    **{write.__name__: (write, 200) for write in _FEW},
    **{write.__name__: (write, 800) for write in _MANY},
    "annotations": (annotations, 300),
    "carla_labels": (partial(label_files, "voxels/000001.label", kitti=False), 100),
    "carla_poses": (partial(label_files, "poses.txt", kitti=False), 200),
    "kitti_labels": (partial(label_files, "voxels/000001.label", kitti=True), 50),
    "kitti_calibration": (partial(label_files, "calib.txt", kitti=True), 150),
    **{write.__name__: (partial(log, write, ""), 400) for write in _LOGS},
    "argoverse_map": (partial(log, junction_by_hand.argoverse, "log_map_archive_a.json"), 300),
    "argoverse_poses": (partial(log, logs_by_hand.argoverse_sensor, "city_SE3_egovehicle.feather"), 200),
    "opendrive": (opendrive, 250),
    "openscenario": (partial(openscenario, "cut-in.xosc"), 400),
    "openscenario_catalog": (partial(openscenario, "catalogs/vehicles.xosc"), 100),
    "openscenario_actions": (many_actions, 300),
    "openscenario_map": (partial(openscenario, "road.xodr"), 100),
    "variations_on_a_grid": (partial(variation_file, False), 400),
    "variations_drawn": (partial(variation_file, True), 400),
    "expression": (expression, 2000),
    "search_plan": (search_plan, 400),
    "authored_scene": (authored_scene, 200),
    "drawn_roads": (drawn_roads, 200),
    "library_file": (library_file, 90),
    "openstreetmap": (partial(log, osm_by_hand.junction, ""), 250),
}
"""With the number of damaged inputs that each gets in the long run: fewer where one takes long."""
