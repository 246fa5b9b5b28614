"""Positions from the scene's world and lanes to the source's frame and the ids of the map that is written."""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lw_core.formats.openscenario.documents import PlacedMap, placed_map
from lw_core.formats.openscenario.writing.draft import Draft
from lw_core.formats.openscenario.writing.rewriting import stage_at
from lw_core.roads.queries import lane_at
from lw_core.roads.reference_line import road_position
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard import positions
from lw_core.scene.storyboard.conditions import AngleCondition
from lw_core.scene.storyboard.expressions import Expression, plus, term
from lw_core.scene.storyboard.positions import LanePosition, NetworkPosition, Orientation, RoadPosition
from lw_core.scene.storyboard.story import Constraint, Parameter, Storyboard
from lw_core.scene.storyboard.walking import mapped
from lw_core.simulation.script.lanes import Lanes, Spot
from lw_core.simulation.script.positions import resolve
from lw_core.simulation.script.trajectories import Place

SAME_LANE = 0.2
"""In metres. The map's lanes are fitted to within half of this."""


class Places:
    def __init__(self, scene: Scene, map_file: Path | None, draft: Draft) -> None:
        self._scene, self._origin, self._map_file, self._draft = scene, scene.source.origin, map_file, draft
        self._stage = stage_at(scene, 0.0)

    def moved(self, storyboard: Storyboard) -> Storyboard:
        return mapped(mapped(storyboard, self._on_the_map), self._in_the_source)

    @cached_property
    def _map(self) -> PlacedMap:
        assert self._map_file
        return placed_map(self._map_file)

    def _in_the_source(self, part: Any) -> Any:
        origin = self._origin
        match part:
            case positions.WorldPosition():
                x, y = _turned(part.x, part.y, origin.yaw)
                h = None if part.h is None else plus(part.h, origin.yaw)
                z = None if part.z is None else plus(part.z, origin.z)
                return positions.WorldPosition(plus(x, origin.x), plus(y, origin.y), h, z)
            case positions.RelativeWorldPosition():
                dx, dy = _turned(part.dx, part.dy, origin.yaw)
                return replace(part, dx=dx, dy=dy)
            case Orientation(relative=False):
                return replace(part, h=plus(part.h, origin.yaw))
            case AngleCondition(angle_type="heading", coordinate_system="world", entity=None):
                return replace(part, angle=plus(part.angle, origin.yaw))
        return part

    def _on_the_map(self, part: Any) -> Any:
        if not isinstance(part, NetworkPosition | LanePosition | RoadPosition):
            return part
        if not isinstance(part, NetworkPosition) and self._has_road(part.road):
            return part
        place = resolve(part, self._stage)
        if not (place.spot and (found := self._found(place.spot))):
            self._draft.pin(part)
            return positions.WorldPosition(place.x, place.y, place.yaw, place.z)
        spot, sense = found
        assert spot.path.lane.source and place.spot
        source, flip = spot.path.lane.source, spot.path.flip
        ours = 1 if isinstance(part, NetworkPosition) else place.spot.path.flip
        aside = part.t if isinstance(part, RoadPosition) else part.offset
        stretch = (
            spot.path.axis(spot.s + 0.5) - spot.path.axis(spot.s - 0.5) if isinstance(part, NetworkPosition) else 1
        )
        s = _following(part.s, flip * spot.path.axis(spot.s), ours * sense * flip * stretch)
        offset = _following(aside, place.spot.t * sense * flip, ours * sense * flip)
        self._draft.pin(getattr(part, "lane", None))
        facing = self._facing(part, place, sense)
        return LanePosition(source.road, source.number, self._within(source.road, s), offset, facing)

    def _has_road(self, road: str) -> bool:
        """Whether the map has it under the same id, as an imported map does."""
        ours, theirs = self._scene.roads.roads.get(road), self._map.network.roads.get(road)
        if not (ours and theirs and abs(ours.length - theirs.length) < 1e-3):
            return False
        return math.dist(self._in_map_frame(*road_position(ours, 0.0).tolist()), road_position(theirs, 0.0)) < 0.01

    def _in_map_frame(self, x: float, y: float, z: float) -> list[float]:
        return ((self._origin.matrix() @ (x, y, z, 1.0))[:3] - self._map.origin[:3]).tolist()

    def _found(self, spot: Spot) -> tuple[Spot, int] | None:
        """The middle of the map's lane there, and -1 if that runs the other way."""
        lane, network = spot.path.lane, self._map.network
        x, y, z, heading, _ = spot._replace(t=0.0).sample()
        point, heading = self._in_map_frame(x, y, z), heading + self._origin.yaw
        nearby = (lane_at(network, point, yaw, kinds=(lane.kind,), reach=1.0) for yaw in (heading, math.nan))
        for each in filter(None, (network.lanes.get(lane.id), *(place and place.lane for place in nearby))):
            path = Lanes.of(network).path(each.id)
            s, t = path.project(point[0], point[1], float(each.line.locate(point[:2])[0]))
            if abs(t) < SAME_LANE and -SAME_LANE < s < path.length + SAME_LANE:
                # Off its very ends, where a road's s would name the next section.
                s = min(max(s, 1e-3), path.length - 1e-3)
                return Spot(path, s, 0.0), 1 if math.cos(path.at(s)[3] - heading) > 0 else -1
        return None

    def _facing(
        self, part: NetworkPosition | LanePosition | RoadPosition, place: Place, sense: int
    ) -> Orientation | None:
        facing = part.orientation or Orientation()
        if isinstance(part, RoadPosition):
            self._draft.pin(facing)
            return Orientation(place.yaw, relative=False)
        return replace(facing, h=plus(facing.h, math.pi)) if facing.relative and sense < 0 else part.orientation

    def _within(self, road: str, s: float) -> float:
        """A player puts an s beyond the road at its end, so values of the parameters that lead there are ruled out."""
        if not isinstance(s, Expression) or self._draft.minor < 1:
            return s
        name, length = f"_s{len(self._draft.added) + 1}_on_its_road", self._map.network.roads[road].length
        bounds = Constraint("greaterOrEqual", 0.0), Constraint("lessOrEqual", length)
        self._draft.added.append(Parameter(name, s, constraints=(bounds,)))
        return Expression(s, f"${name}")


def _following(number: float, value: float, slope: float) -> float:
    """`value`, which changes by `slope` with each unit of `number` if that is an expression."""
    if not isinstance(number, Expression):
        return value
    slope = round(slope, 6)
    return Expression(value, f"${{{term(round(value - slope * number, 6))} + {term(slope)} * {term(number)}}}")


def _turned(x: float, y: float, yaw: float) -> tuple[float, float]:
    def mixed(a: float, b: float) -> float:
        if isinstance(x, Expression) or isinstance(y, Expression):
            return Expression(a * x + b * y, f"${{{term(a)} * {term(x)} + {term(b)} * {term(y)}}}")
        return a * x + b * y

    cos, sin = math.cos(yaw), math.sin(yaw)
    return (mixed(cos, -sin), mixed(sin, cos)) if yaw else (x, y)
