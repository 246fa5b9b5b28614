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
