"""The part that gives roads and storyboards ten times the input."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path

import lw_core as lw
from lw_core.benchmarks.inputs import Inputs
from lw_core.benchmarks.rows import Sheet
from lw_core.formats.opendrive import read_map
from lw_core.formats.openscenario import read_scenario
from lw_core.scene.roads.network import Lane
from lw_core.scene.roads.plan import DrawnRoad, JunctionSetting, RoadPlan, RoadPoint
from lw_core.scene.scene import Scene

BLOCK, SIDE_ROAD = 100.0, 60.0
"""Metres from one junction to the next, and from it to a side road's end."""
RUNS = 3
Job = Callable[[], object]
Task = Callable[[int], Job]
"""Given a size, it prepares one run."""


def growth(sheet: Sheet, inputs: Inputs) -> None:
    def compare(tasks: dict[str, Task], size: int, what: str, detail: str = "") -> None:
        for name, task in tasks.items():
            jobs = {each: iter([task(each) for _ in range(sheet.fewer(RUNS) + 1)]) for each in (size, 10 * size)}
            smaller, larger = (sheet.time(name, f"{n} {what}{detail}", partial(_next, jobs[n]), RUNS) for n in jobs)
            larger.grown(smaller, 10, what)

    size = 2 if sheet.quick else 6
    compare(road_tasks(inputs), size, "junctions")
    compare(story_tasks(inputs, lambda actors: convoy(actors, 3, 20.0)), 2 * size, "actors", ", 3 events each, 20 s")
    compare(story_tasks(inputs, lambda n: convoy(2, n // 2, float(n))), 4 * size, "events", ", one a second")
    compare(story_tasks(inputs, lambda n: convoy(4, 3, float(n))), 4 * size, "seconds", ", 4 actors, 12 events")


def road_tasks(inputs: Inputs) -> dict[str, Task]:
    # Each avenue lies elsewhere, since what has been built or written once is kept.
    ground, places = lw.empty_scene(), count()

    def built(junctions: int) -> Scene:
        return replace(ground, roads=lw.set_plan.outline(ground, avenue(junctions, 0.37 * next(places))))

    @cache
    def written(junctions: int, suffix: str) -> Path:
        _write(built(junctions), path := inputs.output(suffix))
        return path

    def way(junctions: int) -> Job:
        roads = built(junctions).roads
        lanes = [lane for lane in roads.lanes.values() if lane.kind == "driving" and not lane.junction]
        onward = sorted((lane for lane in lanes if lane.centre[-1, 0] > lane.centre[0, 0] + 1), key=_start)
        return partial(lw.shortest_way, roads, onward[0], onward[-1])

    return {
        "Build roads": lambda n: partial(built, n),
        "Build roads with their voxels": lambda n: partial(lw.set_plan, ground, avenue(n, 0.37 * next(places))),
        "Find a way through them": way,
        "Write them as OpenDRIVE": lambda n: partial(_write, built(n), inputs.output(".xodr")),
        "Read them from OpenDRIVE": lambda n: partial(read_map, written(n, ".xodr")),
        "Save them": lambda n: partial(_write, built(n), inputs.output(".lws")),
        "Open them": lambda n: partial(lw.load, written(n, ".lws")),
    }


def story_tasks(inputs: Inputs, make: Callable[[int], Scene]) -> dict[str, Task]:
    scene = cache(make)

    @cache
    def written(size: int, suffix: str) -> Path:
        _write(scene(size), path := inputs.output(suffix))
        return path

    def read(path: Path) -> None:
        # So that it is not found parsed already.
        path.touch()
        read_scenario(path)

    return {
        "Play a storyboard": lambda n: partial(lw.play, scene(n), scene(n).seconds),
        "Set a parameter of it": lambda n: partial(lw.set_parameters, scene(n), {"speed": 9.0}),
        "Write it as OpenSCENARIO": lambda n: partial(_write, scene(n), inputs.output(".xosc")),
        "Read it from OpenSCENARIO": lambda n: partial(read, written(n, ".xosc")),
        "Save it": lambda n: partial(_write, scene(n), inputs.output(".lws")),
        "Open it": lambda n: partial(lw.load, written(n, ".lws")),
    }


def avenue(junctions: int, y: float = 0.0) -> RoadPlan:
    """One long road with crossroads, of which every second has lights and crossings."""
    places = [BLOCK * number for number in range(junctions)]
    main = DrawnRoad(1, (RoadPoint(-BLOCK / 2, y), RoadPoint(places[-1] + BLOCK / 2, y)), lw.CrossSection(2, 2))
    sides = (
        DrawnRoad(number, (RoadPoint(x, y - SIDE_ROAD), RoadPoint(x, y + SIDE_ROAD)))
        for number, x in enumerate(places, 2)
    )
    return RoadPlan((main, *sides), tuple(JunctionSetting((x, y), "signals", crossings=True) for x in places[::2]))


def convoy(actors: int, events: int, seconds: float) -> Scene:
    """Cars in two lanes, each of which changes its speed so many times, in turn by the clock and by its distance."""
    scene = lw.empty_scene()
    ends = [(-20, 0), (10 * actors + 15 * seconds, 0)]
    scene = replace(scene, roads=lw.add_road.outline(scene, ends, lw.CrossSection(lanes=2)))
    scene = lw.set_parameters(lw.place(scene, lw.EGO, 0, -1.75, 0), {"speed": 10.0}, declare=True)
    for number in range(1, actors):
        scene = lw.insert(scene, "car", 10.0 * number, -1.75 - 3.5 * (number % 2), 0.0)
    for number, actor in enumerate(scene.actors):
        scene = lw.set_start_speed(lw.set_controller(scene, actor, "script"), actor, "$speed")
        for step in range(events):
            due = (step + (number + 1) / (actors + 1)) * seconds / (events + 1)
            trigger = lw.when.travelled(10 * due) if step % 2 else lw.when.at(due)
            scene = lw.add_event(scene, actor, trigger, lw.do.speed(f"${{$speed + {1 - step % 2 * 2}}}", rate=2))
    return lw.play(scene, seconds)


def _write(scene: Scene, path: Path) -> None:
    if path.suffix == ".lws":
        lw.save(scene, path)
    else:
        lw.export(scene, path.suffix[1:], path)


def _start(lane: Lane) -> float:
    return lane.centre[0, 0]


def _next(jobs: Iterator[Job], run: int) -> None:
    next(jobs)()
