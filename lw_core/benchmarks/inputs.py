"""The scenes and files that the benchmarks work on. Each is made once, on first need and outside any timing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

import lw_core as lw
from lw_core.scene.actor import EGO
from lw_core.scene.classes import VEHICLES
from lw_core.scene.edits import unpinned
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned

KINDS = ("crossroads", "street", "t-junction", "curve", "roundabout")
"""The road of each numbered crowd."""
FEW, USUAL = 8, 32
"""Actors, with the ego."""
SECONDS, HIGHWAY_SECONDS = 8.0, 30.0
TEMPLATE = "cut-in"
_ROUNDS_OF_TRAFFIC = 40


@dataclass(frozen=True)
class Sizes:
    many: int
    """Actors."""
    clip: float
    """The seconds of the longer export. The shorter is a tenth of it."""
    drive: float
    """The seconds of the longest drive."""
    cases: int
    """Of the larger sweep."""


FULL, QUICK = Sizes(256, 10.0, 600.0, 100), Sizes(64, 2.0, 20.0, 20)


class Inputs:
    def __init__(self, folder: Path, sizes: Sizes, sources: Sequence[Path] = ()) -> None:
        self.folder, self.sizes, self.sources = folder, sizes, [source.absolute() for source in sources]
        self._scenes: dict[tuple[object, ...], Scene] = {}
        self._files: dict[Scene, Path] = {}
        self._outputs = 0

    def crowd(self, actors: int, number: int = 0) -> Scene:
        """A generated 80 m scene without motion, filled up or cut down to so many actors."""

        def make() -> Scene:
            scene = lw.generate(number, lw.Conditions(KINDS[number], 0.8, 0.3))
            for seed in range(_ROUNDS_OF_TRAFFIC):
                if len(scene.actors) >= actors:
                    return replace(scene, actors=dict(islice(scene.actors.items(), actors)))
                scene = lw.add_traffic(scene, lw.Conditions(None, 1.0, 1.0), seed=seed)
            raise lw.LatentWorldError(f"these weights do not fit {actors} actors into a scene")

        return self._once(make, "crowd", actors, number)

    def moving(self, actors: int, number: int = 0, *, outpaint: bool = False) -> Scene:
        """That crowd after 8 s of motion."""
        key = "moving", actors, number, outpaint
        return self._once(lambda: lw.animate(self.crowd(actors, number), SECONDS, outpaint=outpaint), *key)

    def street(self) -> Scene:
        """Where every drive starts."""
        return self._once(lambda: lw.generate(0, lw.Conditions("street")), "street")

    def drive(self, seconds: float, *, again: bool = False) -> Scene:
        if again:
            self._scenes.pop(("drive", seconds), None)
        return self._once(lambda: lw.animate(self.street(), seconds), "drive", seconds)

    def motorway(self) -> Scene:
        return self._once(lambda: lw.generate(0, lw.Conditions("motorway")), "motorway")

    def highway(self) -> Scene:
        """As highway-env's `highway-fast-v0`: 30 s on three lanes, with 20 vehicles ahead of the ego."""

        def make() -> Scene:
            empty = lw.generate(0, lw.Conditions("motorway", 0.0, 0.0, lanes=3))
            scene = lw.animate(empty, HIGHWAY_SECONDS * 1.5)
            for number, pose in enumerate(scene.ego.track.poses[4:104:5]):
                across = pose[:2] + turned([0.0, 3.6], pose[3]) * np.arange(-2, 3)[:, None]
                lanes = across[np.cos(lw.locate(scene.roads, across, reach=1.5).heading - pose[3]) > 0.9]
                scene = lw.insert(scene, "car", *lanes[number % len(lanes)])
            return lw.animate(scene, HIGHWAY_SECONDS, outpaint=False)

        return self._once(make, "highway")

    def staged(self) -> Scene:
        return self._once(lambda: lw.apply_template(self.motorway(), TEMPLATE), "staged")

    def storyboard(self) -> Scene:
        """A van cuts in ahead of the ego, stops and goes on, while the ego keeps its distance."""

        def make() -> Scene:
            scene = lw.add_road(lw.empty_scene(), [(-20, 0), (400, 0)], lw.CrossSection(lanes=2))
            van, when, do = scene.next_id, lw.when, lw.do
            scene = lw.insert(lw.place(scene, EGO, 0, -1.75, 0), "car", 60, -5.25)
            scene = lw.add_event(lw.add_event(scene, EGO, None, do.speed(20)), van, None, do.speed(12))
            scene = lw.set_parameters(scene, {"gap": 30.0}, declare=True)
            scene = lw.add_event(scene, van, when.within("$gap"), do.change_lane("left", rate=1.5), name="cut in")
            scene = lw.add_event(scene, EGO, when.within(20, of=van), do.keep_gap(van, metres=10))
            scene = lw.add_event(scene, van, when.after("cut in", 1), do.stop(), do.wait(2), do.speed(12, rate=2))
            return lw.play(scene, 20.0)

        return self._once(make, "storyboard")

    def scenario_file(self) -> Path:
        """That storyboard as OpenSCENARIO. It is touched, with its map, so that no import finds it parsed already."""
        path = self.folder / "storyboard.xosc"
        if not path.exists():
            lw.export(self.storyboard(), "xosc", path)
        for each in self.folder.glob("storyboard.*"):
            each.touch()
        return path

    def real(self, source: Path) -> Scene:
        """A source as it is imported, with its actors handed to the motion model."""
        return self._once(lambda: unpinned(lw.load(source)), "real", source)

    def file(self, scene: Scene) -> Path:
        if scene not in self._files:
            self._files[scene] = self.output(".lws")
            lw.save(scene, self._files[scene])
        return self._files[scene]

    def occ3d(self, seconds: float) -> Path:
        """A drive as an Occ3D folder."""
        folder = self.output()
        lw.export(self.drive(seconds), "occ3d", folder, rate=2)
        return folder

    def sweep(self, cases: int) -> Path:
        path = self.output(".toml")
        path.write_text(
            f'template = "{TEMPLATE}"\nscenes = ["{self.file(self.motorway()).name}"]\n'
            f"[parameters]\ngap = {np.linspace(5, 60, cases).round(3).tolist()}\nseconds = {SECONDS}\n"
        )
        return path

    def scenario_sweep(self, cases: int) -> Path:
        path = self.output(".toml")
        path.write_text(
            f'scenes = ["{self.scenario_file().name}"]\nsamples = {cases}\n'
            "[parameters]\ngap = { from = 5, to = 50 }\n"
        )
        return path

    def output(self, suffix: str = "") -> Path:
        """A new name in the scratch folder."""
        self._outputs += 1
        return self.folder / f"{self._outputs}{suffix}"

    def _once(self, make: Callable[[], Scene], *key: object) -> Scene:
        if key not in self._scenes:
            self._scenes[key] = make()
        return self._scenes[key]


def subject(scene: Scene) -> int:
    """The actor to edit: a template's target, or else the vehicle that starts nearest to the ego, or else the ego."""
    if scene.scenario and (scripted := set(scene.scenario.plans) - {EGO}):
        return min(scripted)
    home = np.array(scene.ego.first_pose[:2])
    others = [a for a in scene.actors.values() if a.id != EGO and a.label in VEHICLES and a.track.start == 0]
    return min(others, key=lambda actor: np.hypot(*(actor.first_pose[:2] - home)), default=scene.ego).id


def nudged(scene: Scene) -> Scene:
    """With its subject half a metre further along x."""
    actor = scene.actor(subject(scene))
    return lw.move(scene, actor.id, actor.first_pose.x + 0.5, actor.first_pose.y)


def describe(scene: Scene) -> str:
    actors = f"{len(scene.actors):,} actors"
    return f"{actors}, {scene.seconds:g} s" if scene.steps > 1 else actors


def source_name(source: Path) -> str:
    """With its folder, since every Occ3D frame has the same name."""
    name = f"{source.parent.name}/{source.name}"
    return name if len(name) <= 28 else f"{name[:16]}…{name[-11:]}"
