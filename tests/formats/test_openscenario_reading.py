import csv
import json
import math
import warnings

import numpy as np
import pytest
from pytest import approx

import lw_core
from lw_core import LatentWorldError
from lw_core.formats.openscenario import read_scenario, read_variations
from lw_core.scene.storyboard import actions as a
from lw_core.scene.storyboard import conditions as c
from lw_core.scene.storyboard import positions as p
from lw_core.scene.storyboard.expressions import evaluate
from tests.formats.full_scene import assert_same
from tests.formats.scenario_by_hand import (
    CATALOG,
    HEADER,
    MORE_EVENTS,
    followed,
    private,
    scenario,
    speed,
    teleport,
    timed_event,
    variations,
)
from tests.formats.xosc_checks import VERSIONS, furthest_apart, replayed


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("${1 + 2 * 3 - -4 / 8}", 7.5),
        ("${-$a % 4}", -2),
        ("${pow($a - 4, 3) + round(2.5) * sign(-3) + max(1, 2e1)}", 25),
        ("${cos(pi) * sqrt($text)}", -3),
        ("${not $yes or $yes and false}", False),
    ],
)
def test_expressions(text, value):
    assert evaluate(text, {"a": 6.0, "text": "9", "yes": True}) == value


@pytest.mark.parametrize(
    "text",
    ["${1 / 0}", "${len(1)}", "${(1}", "${1 2}", "${}", "$b", "${pow(9, 999)}", "${" + "(" * 99 + "}", "${sin()}"],
)
def test_a_wrong_expression_is_refused(text):
    with pytest.raises(LatentWorldError):
        evaluate(text, {})


def test_the_command_imports_an_ordinary_scene(lw, tmp_path):
    scenario(tmp_path, x=500_000)
    assert lw("import cut-in.xosc --set Kmh=90 --set Gap=${$Speed+5} -o a.lws")[0] == 0
    facts = json.loads(lw("info a.lws --json")[1])
    assert [(each["name"], each["controller"]) for each in facts["actors"]] == [("Ego", "script"), ("Van", "script")]
    scene = lw_core.load(tmp_path / "a.lws")
    # The gap of 45 m closes at 5 m/s. The van's brakes then give a quarter of the ego's speed each second.
    assert scene.storyboard.fired("first") == approx([3], abs=0.011)
    assert scene.storyboard.outcome.stopped == approx(3 + 2 + 15 / 6.25 + 2, abs=0.03)
    assert lw("export a.lws --format tracks -o a.csv")[0] == 0
    with (tmp_path / "a.csv").open() as stream:
        first = next(csv.DictReader(stream))
    assert (first["name"], float(first["x"]), float(first["z"])) == ("Ego", 500_021.5, 1.0)
    last = lw_core.frame(scene, 40).semantics
    assert (last == lw_core.Label.CAR).any() and last[100, 100, 2] == lw_core.Label.DRIVEABLE_SURFACE


def test_a_saved_scene_takes_other_values_as_another_import_does(tmp_path):
    path = scenario(tmp_path)
    lw_core.save(scene := lw_core.load(path), tmp_path / "a.lws")
    assert_same((opened := lw_core.load(tmp_path / "a.lws")).storyboard, scene.storyboard)
    again, fresh = lw_core.play(lw_core.set_parameters(opened, {"Kmh": 50})), lw_core.load(path, set={"Kmh": 50})
    assert again.steps == fresh.steps != scene.steps
    assert all(np.allclose(again.actors[i].track.poses, fresh.actors[i].track.poses) for i in (0, 1))
    with pytest.raises(LatentWorldError, match="Model was used up"):
        lw_core.set_parameters(opened, {"Model": "bus"})
    moved = lw_core.play(lw_core.move(opened, 1, 100.0, -5.25))
    assert moved.actors[1].first_pose[:2] == approx((100, -5.25))


def test_any_driver_takes_the_ego_and_can_be_replaced(tmp_path):
    class Slow:
        def step(self, seen):
            return lw_core.Controls(-1.0 * (seen.speed > 18), seen.keep_lane())

    scene = lw_core.load(scenario(tmp_path))
    assert lw_core.judge(scene).result == "fail"
    slow = lw_core.drive(scene, Slow)
    step = slow.storyboard.fired("first")[0] * 10
    assert step > 25 and slow.actors[1].track.at(step).x - slow.ego.track.at(step).x - 5 == approx(35, abs=0.05)
    careful = lw_core.drive(slow, "careful")
    assert np.array_equal(careful.ego.track.poses, lw_core.drive(scene, "careful").ego.track.poses)


def test_diffusion_drives_around_a_script_and_takes_an_actor_over(tmp_path):
    scene = lw_core.load(scenario(tmp_path))
    busy = lw_core.add_traffic(scene, lw_core.Conditions(traffic=0.5, pedestrians=0.0))
    busy = lw_core.add_event(busy, 1, lw_core.when.at(1), lw_core.do.hand_to("diffusion"))
    busy = lw_core.animate(busy, 6, outpaint=False)
    assert np.allclose(busy.ego.track.poses, scene.ego.track.poses[:61])
    assert any(not actor.stands for actor in busy.actors.values() if actor.id > 1)
    # The cut-in takes the van back from diffusion, and ends in the ego's lane.
    van = busy.actors[1].track
    assert np.abs(np.diff(np.linalg.norm(van.velocities(), axis=1))).max() < 1 and van.poses[-1, 1] == approx(-1.75)
    assert not np.allclose(van.poses[10:20], scene.actors[1].track.poses[10:20])


HERE = '<Position><WorldPosition x="1" y="2"/></Position>'
PLACE = p.WorldPosition(1, 2)


def following(value, other):
    relative = f'<RelativeTargetSpeed entityRef="{other}" value="1" speedTargetValueType="delta" continuous="true"/>'
    return f'<AbsoluteTargetSpeed value="{value}"/>', relative


def routed(strategy):
    waypoints = f'<Waypoint routeStrategy="{strategy}">{HERE}</Waypoint>' * 2
    return private("RoutingAction", f'<AssignRouteAction><Route name="r">{waypoints}</Route></AssignRouteAction>')


def test_a_route_keeps_its_strategy_through_saving_and_export(tmp_path):
    lw_core.save(lw_core.load(scenario(tmp_path, action=routed("fastest"))), tmp_path / "a.lws")
    lw_core.export(lw_core.load(tmp_path / "a.lws"), "xosc", tmp_path / "out.xosc")
    (_, event), *_ = read_scenario(tmp_path / "out.xosc").storyboard.events()
    assert event.actions[0].does.route.strategies == ("fastest", "fastest")


def test_a_name_can_be_joined_from_parameters_and_a_controller_need_not_keep_to_its_types(tmp_path):
    mode = '<ParameterDeclaration name="Mode" parameterType="double" value="time"/>'
    controller = f'<Controller name="c"><ParameterDeclarations>{mode}</ParameterDeclarations></Controller>'
    changes = [
        ('<Event name="first"', '<Event name="${$Model + _at_ + $Gap}"'),
        ('Ref="first"', 'Ref="box_at_35"'),
        (
            "</ScenarioObject></Entities>",
            f"<ObjectController>{controller}</ObjectController></ScenarioObject></Entities>",
        ),
    ]
    assert lw_core.load(scenario(tmp_path, changes=changes)).storyboard.fired("box_at_35") == approx([2], abs=0.011)


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        (
            private(
                "LateralAction",
                '<LateralDistanceAction entityRef="Ego" distance="1" freespace="false" continuous="1"/>',
            ),
            a.LateralDistanceAction(0, 1.0, False, True),
        ),
        (
            followed(f'<Clothoid curvature="0.1" curvatureDot="0.2" length="9">{HERE}</Clothoid>'),
            a.FollowTrajectoryAction(p.Trajectory(p.Clothoid(PLACE, 0.1, 0.2, 9), "t"), None, "follow"),
        ),
        (
            followed(f'<Nurbs order="2"><ControlPoint weight="2">{HERE}</ControlPoint><Knot value="3"/></Nurbs>'),
            a.FollowTrajectoryAction(
                p.Trajectory(p.Nurbs(2, (p.ControlPoint(PLACE, None, 2),), (3,)), "t"), None, "follow"
            ),
        ),
        (
            teleport(
                '<RelativeWorldPosition entityRef="Ego" dx="1" dy="2"><Orientation h="3"/></RelativeWorldPosition>'
            ),
            a.TeleportAction(p.RelativeWorldPosition(0, 1, 2, p.Orientation(3, relative=False))),
        ),
        (
            f'<GlobalAction><EntityAction entityRef="Van"><AddEntityAction>{HERE}</AddEntityAction>'
            "</EntityAction></GlobalAction>",
            a.AddEntityAction(1, PLACE),
        ),
        (
            '<GlobalAction><ParameterAction parameterRef="Gap"><ModifyAction><Rule><MultiplyByValue value="2"/></Rule>'
            "</ModifyAction></ParameterAction></GlobalAction>",
            a.ParameterAction("Gap", 2.0, "multiply"),
        ),
        (
            '<PrivateAction><VisibilityAction graphics="$Model"/></PrivateAction>',
            a.KeptAction(
                "VisibilityAction", '<PrivateAction><VisibilityAction graphics="box" /></PrivateAction>', True
            ),
        ),
    ],
)
def test_actions_that_no_public_file_has(tmp_path, xml, expected):
    (_, event), _ = read_scenario(scenario(tmp_path, action=xml)).storyboard.events()
    assert event.actions[0].does == expected


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        ('<OffroadCondition duration="2"/>', c.OffroadCondition(2)),
        ('<EndOfRoadCondition duration="2"/>', c.EndOfRoadCondition(2)),
        ('<AngleCondition angleType="heading" angle="${pi}" angleTolerance="0.1"/>', c.AngleCondition(math.pi, 0.1)),
        (
            '<CollisionCondition><ByType type="pedestrian"/></CollisionCondition>',
            c.CollisionCondition(None, "pedestrian"),
        ),
        (
            '<TimeToCollisionCondition value="2" freespace="false" alongRoute="true" rule="lessThan">'
            f"<TimeToCollisionConditionTarget>{HERE}</TimeToCollisionConditionTarget></TimeToCollisionCondition>",
            c.TimeToCollisionCondition(2, None, PLACE, "lessThan", c.Measure("longitudinal", False, "road")),
        ),
    ],
)
def test_conditions_that_no_public_file_has(tmp_path, xml, expected):
    (_, event), _ = read_scenario(scenario(tmp_path, condition=xml)).storyboard.events()
    assert event.start[0][0].test == expected


@pytest.mark.parametrize(
    ("options", "values", "words"),
    [
        (
            {"action": "<GlobalAction><TrafficAction><TrafficSwarmAction/></TrafficAction></GlobalAction>"},
            {},
            "<TrafficSwarmAction>",
        ),
        ({"action": private("TrailerAction", "<DisconnectTrailerAction/>")}, {}, "<DisconnectTrailerAction>"),
        ({"action": teleport("<GeoPosition/>")}, {}, "<GeoPosition>"),
        ({"condition": "<RelativeClearanceCondition/>"}, {}, "<RelativeClearanceCondition>"),
        ({"changes": [('"cubic"', '"cubic" followingMode="follow"')]}, {}, '"follow" in <LaneChangeActionDynamics>'),
        ({"action": routed("random")}, {}, 'routeStrategy="random"'),
        ({"changes": [('value="$Gap"', 'value="${$Gap + far}"')]}, {}, "'far' is not a number"),
        ({"changes": [('revMinor="2"', 'revMinor="4"')]}, {}, "versions 1.0 to 1.3"),
        ({"changes": [("road.xodr", "gone.xodr")]}, {}, "needs its map"),
        ({"changes": [('dLane="-1"', 'dLane="-3"')]}, {}, "Van cannot start: .* no lane 3"),
        ({"changes": [('Ref="first"', 'Ref="frist"')]}, {}, "the event 'frist'"),
        ({"condition": '<AngleCondition angleType="roll" angle="1" angleTolerance="0"/>'}, {}, "on the roll"),
        ({"changes": [following("$Speed", "Van"), following("${$Speed - 5}", "Ego")]}, {}, "in a ring"),
        ({}, {"Model": "bus"}, "no entry 'bus'"),
        ({}, {"Kmh": 131}, "lessOrEqual 130"),
        ({}, {"Kmh": "fast"}, "Kmh must be a finite number"),
        ({}, {"kmh": 1}, "no parameter 'kmh'; it has Kmh"),
    ],
)
def test_what_cannot_be_played_is_refused_by_name(tmp_path, options, values, words):
    with pytest.raises(LatentWorldError, match=words):
        lw_core.load(scenario(tmp_path, **options), set=values)


def test_a_file_as_windows_tools_save_it_gives_the_same(tmp_path):
    clean = lw_core.load(path := scenario(tmp_path))
    text = path.read_text().replace('"road.xodr"', r'".\road.xodr"').replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_bytes(text.encode(encoding))
        assert np.array_equal(lw_core.load(path).actors[1].track.poses, clean.actors[1].track.poses)


def test_a_deterministic_distribution_is_a_grid(tmp_path):
    single = "DeterministicSingleParameterDistribution"
    path = variations(
        tmp_path,
        f'<Deterministic><{single} parameterName="Kmh"><DistributionSet><Element value="50"/><Element value="60"/>'
        f'</DistributionSet></{single}><{single} parameterName="Gap"><DistributionRange stepWidth="0.1">'
        f'<Range lowerLimit="30" upperLimit="30.3"/></DistributionRange></{single}></Deterministic>',
    )
    assert read_variations(path).count == 8
    values = {each.name: each.value for each in lw_core.load(path, scene="8").storyboard.parameters}
    assert (values["Kmh"], values["Gap"]) == (60, 30.3)


def test_a_stochastic_distribution_has_its_moments_and_its_range(tmp_path):
    limits = '<Range lowerLimit="22" upperLimit="38"/>'
    normal = f'<NormalDistribution expectedValue="30" variance="4">{limits}</NormalDistribution>'
    draws = f'<StochasticDistribution parameterName="Gap">{normal}</StochasticDistribution>'
    cases = read_variations(
        variations(tmp_path, f'<Stochastic numberOfTestRuns="500" randomSeed="3">{draws}</Stochastic>')
    )
    gaps = np.array([cases.case(number)["Gap"] for number in range(cases.count)])
    assert (gaps.mean(), gaps.std()) == approx((30, 2), abs=0.25) and cases.case(7)["Gap"] == gaps[7]


@pytest.mark.parametrize(
    ("stated", "kind", "system"),
    [
        ('alongRoute="true"', "longitudinal", "road"),
        ('coordinateSystem="road"', "euclidianDistance", "road"),
        ('alongRoute="true" relativeDistanceType="lateral"', "lateral", "entity"),
    ],
)
def test_along_route_counts_only_where_nothing_newer_is_stated(tmp_path, stated, kind, system):
    headway = f'<TimeHeadwayCondition entityRef="Van" freespace="true" rule="lessThan" value="1" {stated}/>'
    (_, event), _ = read_scenario(scenario(tmp_path, condition=headway)).storyboard.events()
    assert event.start[0][0].test.measure == c.Measure(kind, True, system)


def test_an_entity_that_only_an_event_places_is_there_from_then_on(tmp_path):
    first_place = teleport('<RelativeLanePosition entityRef="Ego" dLane="-1" ds="50"/>')
    leap, moved = teleport('<WorldPosition x="200" y="-5.25" h="0"/>'), '<TraveledDistanceCondition value="20"/>'
    scene = lw_core.load(scenario(tmp_path, leap, moved, changes=[(first_place, "")]))
    assert scene.actors[1].track.at(11)[:2] == approx((203, -5.25), abs=0.2)


def test_an_import_names_idle_events(tmp_path):
    path = scenario(tmp_path, condition='<TraveledDistanceCondition value="9000"/>')
    assert "never started: first, brake." in " ".join(lw_core.load(path).source.notes)


def test_a_property_by_which_esmini_would_move_an_entity_is_refused(tmp_path):
    def loaded(metres):
        own = f'<Properties><Property name="refpoint_x_offset" value="{metres}"/></Properties></Vehicle>'
        (tmp_path / "catalogs" / "vehicles.xosc").write_text(CATALOG.replace("</Vehicle>", own))
        return lw_core.load(path)

    path = scenario(tmp_path)
    assert "refpoint" not in " ".join(loaded("0.0").source.notes)
    with pytest.raises(LatentWorldError, match="esmini's property 'refpoint_x_offset'"):
        loaded(3)


def test_a_timed_trajectory_needs_a_time_at_every_point_or_at_none(tmp_path):
    def loaded(*times):
        vertices = "".join(
            f'<Vertex {time}><Position><WorldPosition x="{x}" y="-5.25"/></Position></Vertex>'
            for time, x in zip(times, (100, 160), strict=True)
        )
        action = f"""<PrivateAction><RoutingAction><FollowTrajectoryAction>
        <Trajectory name="t" closed="false"><Shape><Polyline>{vertices}</Polyline></Shape></Trajectory>
        <TimeReference><Timing domainAbsoluteRelative="relative" scale="1" offset="0"/></TimeReference>
        <TrajectoryFollowingMode followingMode="position"/></FollowTrajectoryAction></RoutingAction></PrivateAction>"""
        storyboard = lw_core.load(scenario(tmp_path, action)).storyboard
        return storyboard.fired("brake")[0] - storyboard.fired("first")[0]

    assert (loaded('time="0"', 'time="2"'), loaded("", "")) == approx((2, 4), abs=0.03)
    with pytest.raises(LatentWorldError, match="lacks a time"):
        loaded('time="0"', "")


def test_a_catalogs_maneuver_moves_a_selection_with_its_own_parameter(tmp_path):
    declared = '<ParameterDeclaration name="To" parameterType="double" value="1"/>'
    maneuver = f"<ParameterDeclarations>{declared}</ParameterDeclarations>{timed_event(0.5, speed('$To'))}"
    given = '<ParameterAssignments><ParameterAssignment parameterRef="To" value="${$Kmh / 9}"/></ParameterAssignments>'
    group = f"""<ManeuverGroup name="h" maximumExecutionCount="1"><Actors><EntityRef entityRef="Both"/></Actors>
    <CatalogReference catalogName="Moves" entryName="slow">{given}</CatalogReference></ManeuverGroup>"""
    both = '<EntitySelection name="Both"><Members><ByType objectType="vehicle"/></Members></EntitySelection>'
    path = scenario(tmp_path, changes=[("</Entities>", f"{both}</Entities>"), ("</Act>", f"{group}</Act>")])
    catalog = f'<Catalog name="Moves"><Maneuver name="slow">{maneuver}</Maneuver></Catalog>'
    (tmp_path / "catalogs" / "other.xosc").write_text(f"{HEADER}{catalog}</OpenSCENARIO>")
    scene = lw_core.play(lw_core.set_parameters(read_scenario(path), {"Kmh": 36}), 2)
    assert [actor.track.speed_after(10) for actor in scene.actors.values()] == approx([4, 4])


@pytest.mark.parametrize("version", VERSIONS)
def test_an_imported_file_with_many_kinds_of_action_goes_out_and_plays_the_same(version, tmp_path):
    scene = replayed(scenario(tmp_path, changes=[("</Maneuver>", f"{MORE_EVENTS}</Maneuver>")]), 8)
    assert len(scene.storyboard.outcome.firings) == 12 and not scene.storyboard.outcome.failures
    with warnings.catch_warnings(action="ignore"):
        lw_core.export(scene, "xosc", tmp_path / "out.xosc", version=version)
    back = replayed(tmp_path / "out.xosc", 8)
    assert furthest_apart(scene, back) < 0.25 and (version == "1.0" or len(back.storyboard.outcome.firings) == 12)
