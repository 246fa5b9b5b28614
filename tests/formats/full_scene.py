"""A scene with everything that a file can hold, and the check that two scenes are the same."""

import dataclasses
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lw_core.scene.actor import Footprint, Intent, Placement, Recording, Waypoint
from lw_core.scene.lattice import FEATURES, GRID
from lw_core.scene.scenario import Plan, Scenario
from lw_core.scene.scene import Conditions, Masks, Source
from lw_core.scene.shapes import Gaussians, RecordedShape
from lw_core.scene.storyboard import actions, conditions, paths, positions, story
from lw_core.scene.storyboard.distributions import Normal, Range, Values
from lw_core.scene.storyboard.expressions import Expression
from lw_core.scene.track import Pose
from tests.samples import street


def full_scene():
    """No field is left at its default."""
    scene, ramp = street(), np.arange(36, dtype=np.float32)
    generated = replace(
        scene.actors[1],
        shape=Gaussians(ramp[:12].reshape(4, 3) / 40, ramp.reshape(4, 3, 3), ramp[:4]),
        feature=ramp[:FEATURES],
        size_pinned=True,
        stale=True,
        intent=Intent(
            3.5, True, True, (1.0, 2.0), (Waypoint(4, 5.0, 6.0),), speed_from=2, parked_from=3, assertiveness=0.8
        ),
        directed=True,
        name="Lead",
        scripted=True,
        placed=Placement(1, 25.0, 4.0, 3.0),
    )
    recorded = replace(
        scene.actors[2],
        shape=RecordedShape(ramp.reshape(3, 3, 4) % 2 > 0, np.diag([0.1, 0.2, 0.3, 1.0])),
        footprint=Footprint(scene.actors[2].first_pose, np.array([[60, 100, 2]], np.int32)),
        bay=(-15.0, 0.0),
        recording=Recording(4, 2.0),
    )
    return replace(
        scene.with_actors(generated, recorded),
        side="left",
        stale_from=3,
        conditions=Conditions("curve", 0.5, 0.25, flow_speed=0.9, mix={"bus": 1}),
        masks=Masks(np.ones(GRID, np.uint8), np.zeros(GRID, np.uint8), 99),
        name="Straße 1",
        scenario=Scenario(
            "cut-in",
            {"gap": 8.0},
            {"gap": 8.0, "from": "left"},
            (1,),
            "careful",
            {1: Plan(generated.track, 12, 3)},
            (replace(recorded, id=3),),
            ("a note",),
            own_ego=scene.ego,
            own_steps=7,
            own_start=storyboard(),
        ),
        storyboard=storyboard(),
        variations={"gap": Normal(8.0, 2.0, low=1.0), "kind": Values(("van", "bus")), "1.delay": Range(0.0, 2.0, 5)},
        inserted_latents=((11, 3, 12),),
        source=Source("test", Pose(1e5 / 3, 2.0, 3.0, 0.1), ("a note",)),
    )


def storyboard():
    line = positions.Polyline(tuple(positions.Vertex(positions.WorldPosition(x, 0.0)) for x in (0.0, 9.0)))
    place = positions.TrajectoryPosition(positions.Trajectory(line), Expression(4.0, "${$gap / 2}"))
    when = conditions.Condition(conditions.ReachPositionCondition(place, 1.0), (0,), edge="rising")
    does = actions.LaneChangeAction(Expression(8.0, "$gap"), actions.Dynamics("cubic", 2.0), entity=0)
    event = story.Event("cut in", (story.Action(does), story.Action(actions.VariableAction("done", True))), ((when,),))
    act = story.Act("act", (story.ManeuverGroup("group", (1,), (story.Maneuver("maneuver", (event,)),)),))
    return story.Storyboard(
        stories=(story.Story("story", (act,)),),
        parameters=(story.Parameter("gap", 8.0), story.Parameter("kind", "van", "string")),
        paths=(paths.Path(1, (paths.PathPoint(9.0, Expression(8.0, "$gap"), 2.0, 1.0, True, True, 0.5),), 3.0),),
        meetings=(paths.Meeting("crash", 1, 0, 9.0, 1.0, miss=0.5, solution=paths.Solution(2.0, (1.0, 2.0))),),
        outcome=story.Outcome((story.Firing(0, 0.5),), approaches=(story.Approach(0, 0, 9.5, 0.4),)),
    )


def assert_same(a, b):
    assert type(a) is type(b)
    if dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, Mapping):
        assert list(a) == list(b)
        for key in a:
            assert_same(a[key], b[key])
    elif isinstance(a, tuple):
        for own, other in zip(a, b, strict=True):
            assert_same(own, other)
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    else:
        assert a == b
