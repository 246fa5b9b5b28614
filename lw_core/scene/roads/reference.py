"""A road as OpenDRIVE has it: a reference line, and sections of lanes beside that. The names are the standard's."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

import numpy as np

Side = Literal["right", "left"]
Contact = Literal["start", "end"]
MarkingKind = Literal["none", "solid", "broken", "solid solid", "solid broken", "broken solid", "broken broken"]

Cubics = Annotated[np.ndarray, (None, 5)]
"""Rows of s, a, b, c and d: from each rising s on, the value is a + b ds + c ds² + d ds³. With no row it is 0."""


def no_cubics() -> np.ndarray:
    return np.empty((0, 5))


@dataclass(frozen=True)
class Segment:
    """A piece of a reference line."""

    s: float
    x: float
    y: float
    heading: float
    length: float
    kind: Literal["line", "arc", "spiral", "poly3", "paramPoly3"] = "line"
    parameters: tuple[float, ...] = ()
    """An arc's curvature; a spiral's at its start and its end; a to d of a poly3; or aU to dU, aV to dV and the last
    value of p, which is the length or 1."""


@dataclass(frozen=True)
class RoadMark:
    s: float
    """From the section's start."""
    kind: MarkingKind
    """Of a double line, the inner one is named first; on lane 0, the left one."""
    colour: str = "white"


@dataclass(frozen=True, eq=False)
class SectionLane:
    """Every s here counts from the section's start. Lane 0 has no width, and only carries the middle marking."""

    id: int
    type: str
    """OpenDRIVE's word for it."""
    widths: Cubics = field(default_factory=no_cubics)
    borders: Cubics = field(default_factory=no_cubics)
    """The t of its outer edge, before the lane offset. Widths take precedence."""
    predecessors: tuple[int, ...] = ()
    successors: tuple[int, ...] = ()
    marks: tuple[RoadMark, ...] = ()
    """On its outer edge."""
    speeds: tuple[tuple[float, float | None], ...] = ()
    """From each s on, the limit in m/s. Without any, the road's limits hold."""
    reversed: bool = False
    """Its traffic goes against that of its side of the road."""


@dataclass(frozen=True, eq=False)
class Section:
    s: float
    lanes: tuple[SectionLane, ...]


@dataclass(frozen=True)
class Link:
    kind: Literal["road", "junction"]
    id: str
    contact: Contact = "start"
    """The end of that road."""


@dataclass(frozen=True)
class Connection:
    """A way into a junction. In a direct junction, `connecting` is the road beyond it."""

    incoming: str
    connecting: str
    contact: Contact
    """The end of the connecting road."""
    lanes: tuple[tuple[int, int], ...]
    """Pairs of an incoming and a connecting lane."""


@dataclass(frozen=True, eq=False)
class Road:
    id: str
    length: float
    segments: tuple[Segment, ...]
    sections: tuple[Section, ...]
    side: Side = "right"
    junction: str | None = None
    predecessor: Link | None = None
    successor: Link | None = None
    elevation: Cubics = field(default_factory=no_cubics)
    superelevation: Cubics = field(default_factory=no_cubics)
    lane_offset: Cubics = field(default_factory=no_cubics)
    speeds: tuple[tuple[float, float | None], ...] = ()
    """From each s on, the limit in m/s."""
    name: str = ""

    @cached_property
    def segment_starts(self) -> np.ndarray:
        return np.array([segment.s for segment in self.segments])

    def runs_forward(self, lane: int, section: int | None = None) -> bool:
        """Whether traffic in that lane goes with the reference line. Without a section, that on its side."""
        turned = section is not None and any(each.reversed for each in self.sections[section].lanes if each.id == lane)
        return ((lane < 0) == (self.side == "right")) != turned

    def span(self, section: int) -> tuple[float, float]:
        """The s at which a section starts and ends."""
        last = section + 1 == len(self.sections)
        return self.sections[section].s, self.length if last else self.sections[section + 1].s
