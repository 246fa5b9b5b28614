"""A small OpenSCENARIO file with its map and a catalog: a van cuts in ahead of the ego, and brakes."""

MAP = """<OpenDRIVE><header revMajor="1" revMinor="6"/><road id="1" length="400" junction="-1">
<planView><geometry s="0" x="{x}" y="0" hdg="0" length="400"><line/></geometry></planView>
<lanes><laneSection s="0"><center><lane id="0" type="none"/></center><right>
<lane id="-1" type="driving"><width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane>
<lane id="-2" type="driving"><width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane>
</right></laneSection></lanes></road></OpenDRIVE>"""
HEADER = '<OpenSCENARIO><FileHeader revMajor="1" revMinor="2" author="" date="2026-01-01T00:00:00" description="x"/>'
CATALOG = f"""{HEADER}<Catalog name="Fleet"><Vehicle name="box" vehicleCategory="van">
<ParameterDeclarations><ParameterDeclaration name="Brakes" parameterType="double" value="9"/></ParameterDeclarations>
<BoundingBox><Center x="1.5" y="0" z="1"/><Dimensions length="5" width="2" height="2"/></BoundingBox>
<Performance maxSpeed="60" maxAcceleration="4" maxDeceleration="$Brakes"/></Vehicle></Catalog></OpenSCENARIO>"""
AT_ONCE = '<SpeedActionDynamics dynamicsShape="step" dynamicsDimension="time" value="0"/>'
CUT_IN = """<PrivateAction><LateralAction><LaneChangeAction>
<LaneChangeActionDynamics dynamicsShape="cubic" dynamicsDimension="time" value="2"/>
<LaneChangeTarget><RelativeTargetLane entityRef="Ego" value="0"/></LaneChangeTarget>
</LaneChangeAction></LateralAction></PrivateAction>"""
NEAR = """<RelativeDistanceCondition entityRef="Van" relativeDistanceType="longitudinal" freespace="true"
rule="lessThan" value="$Gap"/>"""


def speed(value, dynamics=AT_ONCE):
    target = f'<SpeedActionTarget><AbsoluteTargetSpeed value="{value}"/></SpeedActionTarget>'
    action = f"<SpeedAction>{dynamics}{target}</SpeedAction>"
    return f"<PrivateAction><LongitudinalAction>{action}</LongitudinalAction></PrivateAction>"


def teleport(position):
    return f"<PrivateAction><TeleportAction><Position>{position}</Position></TeleportAction></PrivateAction>"


def trigger(tag, condition, delay=0):
    one = f'<Condition name="c" delay="{delay}" conditionEdge="none">{condition}</Condition>'
    return f"<{tag}><ConditionGroup>{one}</ConditionGroup></{tag}>"


def done(event):
    state = f'storyboardElementType="event" storyboardElementRef="{event}" state="completeState"'
    return f"<ByValueCondition><StoryboardElementStateCondition {state}/></ByValueCondition>"


def scenario(folder, action=CUT_IN, condition=NEAR, x=0, changes=()):
    asked = '<TriggeringEntities triggeringEntitiesRule="any"><EntityRef entityRef="Ego"/></TriggeringEntities>'
    start = trigger(
        "StartTrigger", f"<ByEntityCondition>{asked}<EntityCondition>{condition}</EntityCondition></ByEntityCondition>"
    )
    braking = speed(5, '<SpeedActionDynamics dynamicsShape="linear" dynamicsDimension="rate" value="8"/>')
    text = f"""{HEADER}<ParameterDeclarations>
<ParameterDeclaration name="Kmh" parameterType="double" value="72"><ConstraintGroup>
<ValueConstraint rule="lessOrEqual" value="130"/></ConstraintGroup></ParameterDeclaration>
<ParameterDeclaration name="Speed" parameterType="double" value="${{$Kmh / 3.6}}"/>
<ParameterDeclaration name="Gap" parameterType="double" value="35"/>
<ParameterDeclaration name="Model" parameterType="string" value="box"/></ParameterDeclarations>
<VariableDeclarations><VariableDeclaration name="count" variableType="int" value="0"/></VariableDeclarations>
<CatalogLocations><VehicleCatalog><Directory path="catalogs"/></VehicleCatalog></CatalogLocations>
<RoadNetwork><LogicFile filepath="road.xodr"/></RoadNetwork><Entities>
<ScenarioObject name="Van"><CatalogReference catalogName="Fleet" entryName="$Model"><ParameterAssignments>
<ParameterAssignment parameterRef="Brakes" value="${{$Speed / 4}}"/></ParameterAssignments>
</CatalogReference></ScenarioObject>
<ScenarioObject name="Ego"><CatalogReference catalogName="Fleet" entryName="box"/></ScenarioObject></Entities>
<Storyboard><Init><Actions>
<Private entityRef="Van">{teleport('<RelativeLanePosition entityRef="Ego" dLane="-1" ds="50"/>')}
{speed("${$Speed - 5}")}</Private>
<Private entityRef="Ego">{teleport(f'<WorldPosition x="{x + 20}" y="-1.75" h="0"/>')}{speed("$Speed")}</Private>
</Actions></Init><Story name="s"><Act name="a"><ManeuverGroup name="g" maximumExecutionCount="1">
<Actors selectTriggeringEntities="false"><EntityRef entityRef="Van"/></Actors><Maneuver name="m">
<Event name="first" priority="overwrite"><Action name="one">{action}</Action>{start}</Event>
<Event name="brake" priority="parallel"><Action name="two">{braking}</Action>
{trigger("StartTrigger", done("first"))}</Event>
</Maneuver></ManeuverGroup></Act></Story>{trigger("StopTrigger", done("brake"), 2)}</Storyboard></OpenSCENARIO>"""
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / "catalogs").mkdir(exist_ok=True)
    (folder / "catalogs" / "vehicles.xosc").write_text(CATALOG)
    (folder / "road.xodr").write_text(MAP.format(x=x))
    (folder / "cut-in.xosc").write_text(text)
    return folder / "cut-in.xosc"


def private(group, inner):
    return f"<PrivateAction><{group}>{inner}</{group}></PrivateAction>"


def followed(shape):
    mode = '<TimeReference><None/></TimeReference><TrajectoryFollowingMode followingMode="follow"/>'
    line = f'<Trajectory name="t" closed="false"><Shape>{shape}</Shape></Trajectory>'
    return private("RoutingAction", f"<FollowTrajectoryAction>{line}{mode}</FollowTrajectoryAction>")


def variations(folder, body):
    scenario(folder)
    text = (
        f'{HEADER}<ParameterValueDistribution><ScenarioFile filepath="cut-in.xosc"/>{body}</ParameterValueDistribution>'
    )
    (folder / "many.xosc").write_text(f"{text}</OpenSCENARIO>")
    return folder / "many.xosc"


def at(x, y=-5.25):
    return f'<Position><WorldPosition x="{x}" y="{y}" h="0"/></Position>'


def timed_event(seconds, action, runs=1):
    clock = f'<ByValueCondition><SimulationTimeCondition value="{seconds}" rule="greaterThan"/></ByValueCondition>'
    head = f'<Event name="at {seconds}" priority="parallel" maximumExecutionCount="{runs}">'
    return f'{head}<Action name="do {seconds}">{action}</Action>{trigger("StartTrigger", clock)}</Event>'


def _limits(low, high):
    return f'<Range lowerLimit="{low}" upperLimit="{high}"/>'


_KNOTS = "".join(f'<Knot value="{knot}"/>' for knot in (0, 0, 1, 1))
_WAYPOINTS = "".join(f'<Waypoint routeStrategy="shortest">{at(x)}</Waypoint>' for x in (100, 300))
COUNTING = """<GlobalAction><VariableAction variableRef="count"><ModifyAction><Rule><AddValue value="1"/></Rule>
</ModifyAction></VariableAction></GlobalAction>"""
_MORE = [
    followed(f'<Clothoid curvature="0.001" curvaturePrime="0.0001" length="5">{at(75)}</Clothoid>'),
    followed(
        f'<Nurbs order="2"><ControlPoint weight="2">{at(83)}</ControlPoint><ControlPoint>{at(88)}</ControlPoint>'
        f"{_KNOTS}</Nurbs>"
    ),
    followed(f'<Polyline><Vertex time="0">{at(90)}</Vertex><Vertex time="1">{at(95)}</Vertex></Polyline>'),
    teleport('<LanePosition roadId="1" laneId="-2" s="100" offset="0.1"/>'),
    private(
        "RoutingAction", f'<AssignRouteAction><Route name="r" closed="false">{_WAYPOINTS}</Route></AssignRouteAction>'
    ),
    private(
        "LongitudinalAction",
        """<SpeedProfileAction followingMode="follow"><DynamicConstraints maxAcceleration="3"
    maxAccelerationRate="4"/><SpeedProfileEntry speed="16" time="1"/></SpeedProfileAction>""",
    ),
    private(
        "LateralAction",
        """<LaneOffsetAction continuous="false"><LaneOffsetActionDynamics maxLateralAcc="2"
    dynamicsShape="sinusoidal"/><LaneOffsetTarget><AbsoluteTargetLaneOffset value="0.3"/></LaneOffsetTarget>
    </LaneOffsetAction>""",
    ),
    private(
        "LongitudinalAction",
        """<LongitudinalDistanceAction entityRef="Ego" timeGap="1.5" freespace="true"
    continuous="false"><DynamicConstraints maxSpeed="30"/></LongitudinalDistanceAction>""",
    ),
    private("SynchronizeAction", "").replace(
        "<SynchronizeAction>",
        """<SynchronizeAction masterEntityRef="Ego">
    <TargetPositionMaster><RoadPosition roadId="1" s="150" t="-1.75"/></TargetPositionMaster>
    <TargetPosition><RoadPosition roadId="1" s="170" t="-5.25"/></TargetPosition>
    <FinalSpeed><AbsoluteSpeed value="12"><TargetTimeSteadyState time="0.5"/></AbsoluteSpeed></FinalSpeed>""",
    ),
    COUNTING,
]
MORE_EVENTS = "".join(timed_event(number / 2, action) for number, action in enumerate(_MORE))
"""One action after another, of the kinds that have the most numbers."""

_ONE = "DeterministicSingleParameterDistribution"
GRID = f"""<Deterministic><{_ONE} parameterName="Gap"><DistributionRange stepWidth="0.5">{_limits(30, 32)}
</DistributionRange></{_ONE}><DeterministicMultiParameterDistribution><ValueSetDistribution><ParameterValueSet>
<ParameterAssignment parameterRef="Kmh" value="50"/><ParameterAssignment parameterRef="Model" value="box"/>
</ParameterValueSet></ValueSetDistribution></DeterministicMultiParameterDistribution></Deterministic>"""
DRAWN = f"""<Stochastic numberOfTestRuns="9" randomSeed="3"><StochasticDistribution parameterName="Gap">
<LogNormalDistribution expectedValue="30" variance="4">{_limits(20, 40)}</LogNormalDistribution>
</StochasticDistribution><StochasticDistribution parameterName="Kmh"><PoissonDistribution expectedValue="60"/>
</StochasticDistribution><StochasticDistribution parameterName="Speed"><Histogram><Bin weight="1">{_limits(9, 12)}</Bin>
<Bin weight="2">{_limits(12, 20)}</Bin></Histogram></StochasticDistribution></Stochastic>"""
