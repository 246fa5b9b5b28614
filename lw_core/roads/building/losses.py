"""What the user had made that an edit leaves no place for."""

from collections import Counter
from collections.abc import Iterator

from lw_core.roads.building.nodes import junction_near
from lw_core.roads.building.numbering import owner
from lw_core.roads.building.paths import near
from lw_core.scene.roads.network import Area, RoadNetwork
from lw_core.scene.roads.plan import JunctionSetting, Place

_NAMES = {"roundabout": "roundabout", "signals": "junction with signals", "stop": "all-way stop"}


def losses(before: RoadNetwork, after: RoadNetwork) -> list[str]:
    """In words. What was itself taken out of the plan is no loss."""
    return [*_settings(before, after), *_fittings(before, after), *_corrections(before, after)]


def junction_after(before: RoadNetwork, after: RoadNetwork, at: Place) -> str | None:
    """The name of the junction that the one at that place has become."""
    key = junction_near(before, at)
    return key if key in after.drawn.places else junction_near(after, at)


def _settings(before: RoadNetwork, after: RoadNetwork) -> Iterator[str]:
    """Where two junctions become one, the later setting holds."""
    settings = [each for each in before.plan.junctions if junction_near(before, each.at)]
    keys = [junction_after(before, after, each.at) for each in settings]
    for row, (setting, key) in enumerate(zip(settings, keys, strict=True)):
        if (not key or key in keys[row + 1 :]) and setting != JunctionSetting(setting.at):
            yield f"the {_NAMES.get(setting.control, 'junction')} {near(complex(*setting.at))} has gone"


def _fittings(before: RoadNetwork, after: RoadNetwork) -> Iterator[str]:
    old, new = before.plan, after.plan
    if [(row.road, row.angle) for row in old.bays] == [(row.road, row.angle) for row in new.bays]:
        for row, count in (_built(before, before.bays, "bays") - _built(after, after.bays, "bays")).items():
            yield f"the row of bays {near(complex(*new.bays[row].start))} has lost {count} of them"
    if len(old.crossings) == len(new.crossings):
        for row in _built(before, before.crossings, "drawn") - _built(after, after.crossings, "drawn"):
            yield f"the crossing {near(complex(*old.crossings[row].at))} has gone"


def _built(network: RoadNetwork, areas: list[Area], kind: str) -> Counter[int]:
    """How many areas each of the plan's crossings, or rows of bays, has."""
    drawn = set(network.drawn.added)
    names = (area.id.split("/") for area in areas if owner(area.id) in drawn)
    return Counter(int(name[2]) for name in names if name[1] == kind)


def _corrections(before: RoadNetwork, after: RoadNetwork) -> Iterator[str]:
    for correction in before.plan.corrections:
        if correction not in after.plan.corrections:
            yield f"the correction to lane {correction.lane} {near(complex(*correction.at))} has lapsed"
