import numpy as np
import pytest

import lw_core
from lw_core import formats
from lw_core.scene.actor import EGO
from lw_core.scene.classes import Label
from lw_core.scene.surface import built_on, off_road

CAR = "<rectangle><length>4</length><width>2</width></rectangle>"
TRUCK = (
    "<truckShape><truckDims><length>6</length><width>2.5</width><distFromRearToRearAxle>1</distFromRearToRearAxle>"
    "<distFromRearAxleToHitch>0.5</distFromRearAxleToHitch></truckDims><originXShift>-2</originXShift></truckShape>"
)
SEMI = (
    f"<semiTrailerTruckShape>{TRUCK}<trailerDims><length>12</length><width>2.6</width>"
    "<distFromFrontToHitch>1</distFromFrontToHitch></trailerDims></semiTrailerTruckShape>"
)


def points(*pairs):
    return "".join(f"<point><x>{x}</x><y>{y}</y></point>" for x, y in pairs)


def state(tag, x, step=0, speed=0, y=0, **more):
    values = {"orientation": 0, "time": step, "velocity": speed} | more
    exact = "".join(f"<{name}><exact>{value}</exact></{name}>" for name, value in values.items())
    return f"<{tag}><position>{points((x, y))}</position>{exact}</{tag}>"


def driving(x, speed, shape=CAR, kind="car", first=1, later=None, **more):
    states = "".join(state("state", x + speed * step / 10, step, speed, **more) for step in range(first, 21))
    body = state("initialState", x, 0, speed, **more) + (later or f"<trajectory>{states}</trajectory>")
    return f'<dynamicObstacle id="5"><type>{kind}</type><shape>{shape}</shape>{body}</dynamicObstacle>'


def scenario(folder, *parts, speed=0, country="ZAM", road=((-50, 0), (150, 0))):
    """One lane along x, and a planning problem that starts at the origin."""
    left, right = (points(*((x, y + t) for x, y in road)) for t in (2, -2))
    lanelet = f'<lanelet id="1"><leftBound>{left}</leftBound><rightBound>{right}</rightBound></lanelet>'
    problem = f'<planningProblem id="9">{state("initialState", 0, 0, speed)}</planningProblem>'
    head = f'<commonRoad timeStepSize="0.1" benchmarkID="{country}_Test-1">'
    (folder / "a.xml").write_text(f"{head}{lanelet}{''.join(parts)}{problem}</commonRoad>")
    return formats.load(folder / "a.xml")


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize("polygonal", [False, True])
def test_an_obstacle_moves_through_its_occupancy_set(every, polygonal, tmp_path):
    def shape(x):
        if polygonal:
            return f"<polygon>{points((x - 2, -1), (x + 2, -1), (x + 2, 1), (x - 2, 1))}</polygon>"
        return CAR.replace("</rect", f"<center><x>{x}</x><y>0</y></center></rect")

    steps = range(every, 21, every)
    later = "".join(f"<occupancy><shape>{shape(40 + n / 2)}</shape><time>{n}</time></occupancy>" for n in steps)
    poses = scenario(tmp_path, driving(40, 5, later=f"<occupancySet>{later}</occupancySet>")).actors[5].track.poses
    assert poses[:, 0] == pytest.approx(np.linspace(40, 50, 21)) and poses[:, [1, 3]] == pytest.approx(0)


def test_an_obstacle_at_the_planning_problems_state_is_the_ego(tmp_path):
    scene = scenario(tmp_path, driving(0, 10), speed=10)
    assert list(scene.actors) == [EGO] and scene.ego.track.poses[-1, 0] == pytest.approx(20)


def test_the_planning_problems_ego_keeps_its_speed(tmp_path):
    scene = scenario(tmp_path, driving(-12, 15), speed=15)
    assert scene.ego.track.poses[:, 0] == pytest.approx(np.arange(21) * 1.5)
    assert not lw_core.report(scene)["collision"]
    later = lw_core.animate(scene, 0.3, keep=10, outpaint=False).ego.track
    assert np.linalg.norm(later.velocities()[10:], axis=1) == pytest.approx(15, abs=1)


def test_the_planning_problems_ego_keeps_its_lane(tmp_path):
    scene = scenario(tmp_path, driving(-12, 5), speed=15, road=((-50, 0), (5, 0), (105, 30)))
    assert scene.ego.track.poses[-1, :2] == pytest.approx((5, 0) + 25 * np.array([100, 30]) / np.hypot(100, 30))


def test_a_trajectory_may_repeat_the_initial_state(tmp_path):
    poses = scenario(tmp_path, driving(40, 10, first=0)).actors[5].track.poses
    assert poses[:, 0] == pytest.approx(np.arange(40, 61))


@pytest.mark.parametrize(
    ("shape", "x", "size"),
    [
        (CAR.replace("</rect", "<originXShift>-1.4</originXShift></rect"), 41.4, (4, 2)),
        (TRUCK, 42, (6, 2.5)),
        (SEMI, 37.25, (15.5, 2.6)),
        (
            f"<shapeGroup><shape>{CAR}</shape><shape><circle><radius>1.5</radius></circle></shape></shapeGroup>",
            40,
            (4, 3),
        ),
    ],
)
def test_a_box_is_centred_on_its_shape(shape, x, size, tmp_path):
    actor = scenario(tmp_path, driving(40, 0, shape, "truck")).actors[5]
    assert (actor.label, actor.first_pose.x) == (Label.TRUCK, pytest.approx(x))
    assert actor.size[:2] == pytest.approx(size)


def test_a_semi_trailers_box_runs_from_its_nose_to_its_tail(tmp_path):
    pose = scenario(tmp_path, driving(40, 0, SEMI, "truck", hitchAngle=0.3)).actors[5].first_pose
    nose, tail = np.array([45, 0]), np.array([40.5 - 11 * np.cos(0.3), -11 * np.sin(0.3)])
    assert pose[:2] == pytest.approx((nose + tail) / 2) and pose.yaw == pytest.approx(np.arctan2(*(nose - tail)[::-1]))


def test_boundaries_are_kerbs_and_environment_obstacles_are_buildings(tmp_path):
    boundary = f"<shape><polygon>{points((0, 2), (30, 2), (30, 12))}</polygon></shape>{state('initialState', 0)}"
    house = f"<shape><polygon>{points((10, -8), (20, -8), (20, -18), (10, -18))}</polygon></shape>"
    scene = scenario(
        tmp_path,
        f'<staticObstacle id="6"><type>roadBoundary</type>{boundary}</staticObstacle>',
        f'<environmentObstacle id="7"><type>building</type>{house}</environmentObstacle>',
    )
    places = np.array([(25.0, 0), (25, 2.5), (28, 9), (15, -13)])
    assert list(scene.actors) == [EGO] and off_road(scene.background, places).tolist() == [False, True, True, False]
    assert built_on(scene.background, places).tolist() == [False, False, False, True]


@pytest.mark.parametrize(("country", "side"), [("DEU", "right"), ("C-GBR", "left"), ("KEN", "left")])
def test_the_benchmarks_country_gives_the_side(country, side, tmp_path):
    assert scenario(tmp_path, country=country).side == side
