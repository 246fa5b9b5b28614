"""From a plan to a network.

Each drawn road is an axis. Where axes meet there is a node, which takes a span out of each. What is left of an axis
is its stretches, and a node is built between their mouths. Every step is cached by content, so an edit costs only
what it changes.
"""

from lw_core.roads.building.assembly import with_plan
from lw_core.roads.building.lane_groups import open_ends
from lw_core.roads.building.numbering import drawn_road_of, junction_places
from lw_core.roads.building.sketching import Bend, Sketch, course, sketch

__all__ = ["Bend", "Sketch", "course", "drawn_road_of", "junction_places", "open_ends", "sketch", "with_plan"]
