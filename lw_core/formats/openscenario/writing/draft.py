"""What the parts of one attempt at a file share, and how they say that its version lacks something."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from lw_core.formats.reading import parse_xml
from lw_core.formats.xml_writing import element
from lw_core.scene.storyboard.expressions import NAME, Expression
from lw_core.scene.storyboard.story import Parameter
from lw_core.scene.storyboard.walking import mapped

DIGITS = 9


class Inexpressible(Exception):
    """Its text names what cannot be written."""


@dataclass(eq=False)
class Draft:
    minor: int
    titles: dict[int, str]
    """Each actor's name in the file."""
    is_imported: bool
    """The storyboard came from a file, and so was not made for our player."""
    notes: dict[str, None] = field(default_factory=dict)
    lacking: dict[int, str] = field(default_factory=dict)
    """The actors whose actions cannot be written, and why."""
    doubts: dict[str, None] = field(default_factory=dict)
    """What the version lacks, and was done without although it can change the motion."""
    pinned: set[str] = field(default_factory=set)
    """Parameters whose present values went into numbers of the file."""
    added: list[Parameter] = field(default_factory=list)
    elements: set[str] = field(default_factory=set)
    """The names of the stories, acts, groups, maneuvers, events and actions that are written."""
    polylines: list[np.ndarray] = field(default_factory=list)
    """The rows of each empty <Polyline>, in the file's order."""

    def lacks(self, what: str) -> str:
        return f"OpenSCENARIO 1.{self.minor} has no {what}"

    def note(self, text: str) -> None:
        self.notes[text] = None

    def leave_out(self, what: str) -> None:
        self.note(f"{self.lacks(what)}, so it is left out.")

    def do_without(self, what: str, how: str = "it is left out") -> None:
        self.doubts[what] = None
        self.note(f"{self.lacks(what)}, so {how}.")

    def need(self, minor: int, what: str) -> None:
        if self.minor < minor:
            raise Inexpressible(self.lacks(what))

    def since(self, minor: int, owner: str, usual: tuple[object, ...] = (), **attributes: object) -> dict[str, Any]:
        """The attributes, if the version has them. Without one, a player assumes a `usual` value."""
        if self.minor >= minor:
            return attributes
        for name, value in attributes.items():
            if value and value not in usual:
                self.do_without(f"{name} in a {owner}")
        return {}

    def pin(self, value: Any) -> None:
        self.pinned |= parameters_in(value)


def parameters_in(value: Any) -> set[str]:
    names: set[str] = set()

    def noted(part: Any) -> Any:
        names.update(NAME.findall(part.text) if isinstance(part, Expression) else ())
        return part

    mapped(value, noted)
    return names


def kept_element(xml: str) -> Element:
    """What import kept of a file. It comes out of a scene file, so it is trusted no more than that."""
    return parse_xml(xml.encode(), Path("the scene's imported OpenSCENARIO"))


def node(tag: str, /, *children: Element | None, **attributes: object) -> Element:
    """What is None is left out, and an expression stays one. A tag such as `A/B` nests B, with all the rest, in A."""
    outer, _, inner = tag.partition("/")
    if inner:
        return element(outer, node(inner, *children, **attributes))
    spelled = {name: _spelled(value) for name, value in attributes.items()}
    return element(tag, *(child for child in children if child is not None), **spelled)


def _spelled(value: object) -> object:
    if isinstance(value, Expression):
        return value.text
    if isinstance(value, bool):
        return str(value).lower()
    return round(float(value), DIGITS) if isinstance(value, float) else value
