"""An element of a scenario together with the parameters that it can see.

A number that comes from parameters keeps its expression, rewritten in terms of the scenario's own parameters, so that
the scene can be given other values. A parameter that is used in any other way is noted as fixed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, NamedTuple, NoReturn, get_args
from xml.etree.ElementTree import Element, tostring

from lw_core.errors import LatentWorldError
from lw_core.formats.openscenario.documents import Catalogs, Document
from lw_core.scene.storyboard.expressions import MAX_LENGTH, NAME, Expression, Value, as_number, evaluate, term
from lw_core.scene.storyboard.parameters import as_text, typed
from lw_core.scene.storyboard.story import Parameter, ParameterType
from lw_core.scene.track import Pose

MOST_ELEMENTS = 2_000_000
"""In a scenario, with each catalog entry and each selection of entities counted as often as it is used."""
MOST_REFERENCES, DEEPEST_REFERENCE = 20_000, 8
"""To catalogs: in all, and within one another."""
_HELD_AS_NUMBERS = ("Center", "Performance")
"""An `Entity` has these too, with their expressions, so a copy of them fixes no parameter."""
_REQUIRED: Any = object()
_words = cache(get_args)


class _Copy(NamedTuple):
    """An element, in a form that a cache can key on."""

    tag: str
    attributes: tuple[tuple[str, str], ...]
    text: str
    children: tuple[_Copy, ...]

    def element(self) -> Element:
        element = Element(self.tag, dict(self.attributes))
        element.text = self.text
        element.extend([child.element() for child in self.children])
        return element


@lru_cache(maxsize=256)
def _written(copy: _Copy) -> str:
    return tostring(copy.element(), encoding="unicode")


@lru_cache(maxsize=4096)
def _literal(element: Element) -> tuple[_Copy, int] | None:
    """A copy of an element that uses no parameter and no catalog, and how many elements it holds."""
    if element.tag in ("CatalogReference", "ParameterDeclarations") or "$" in "".join(element.attrib.values()):
        return None
    inner = [found for each in element if (found := _literal(each))]
    if len(inner) < len(element):
        return None
    attributes = tuple((name, text.strip()) for name, text in element.items())
    copy = _Copy(element.tag, attributes, (element.text or "").strip(), tuple(copy for copy, _ in inner))
    return copy, len(inner) + sum(count for _, count in inner)


@lru_cache(maxsize=4096)
def _found(element: Element, path: str) -> list[Element]:
    return element.findall(path)


class Binding(NamedTuple):
    value: Value
    text: str = ""
    """How it follows from the scenario's own parameters, if it does."""
    type: ParameterType = "string"


@dataclass(eq=False)
class Context:
    """What the whole of one import shares."""

    catalogs: Catalogs | None = None
    origin: Pose = field(default_factory=lambda: Pose(0.0, 0.0, 0.0, 0.0))
    actors: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """By the name of an entity or of a selection."""
    variables: dict[str, ParameterType] = field(default_factory=dict)
    fixed: set[str] = field(default_factory=set)
    raised: dict[int, tuple[Binding, Parameter]] = field(default_factory=dict)
    """Local parameters that an action or a condition names, which therefore become the scenario's."""
    notes: dict[str, None] = field(default_factory=dict)
    elements: int = 0
    references: int = 0


class Node:
    def __init__(self, element: Element, scope: Mapping[str, Binding], document: Document, context: Context) -> None:
        self.element, self.tag, self.scope, self.document, self.context = element, element.tag, scope, document, context
        self.count(1)

    def __iter__(self) -> Iterator[Node]:
        return (self._inner(element) for element in self.element if element.tag != "ParameterDeclarations")

    def count(self, elements: int) -> None:
        self.context.elements += elements
        if self.context.elements > MOST_ELEMENTS:
            raise LatentWorldError(f"{self.document.path} unfolds to more than the limit of {MOST_ELEMENTS} elements")

    def all(self, path: str) -> list[Node]:
        return [self._inner(element) for element in _found(self.element, path)]

    def find(self, path: str) -> Node | None:
        found = _found(self.element, path)
        return self._inner(found[0]) if found else None

    def child(self, path: str) -> Node:
        return self.find(path) or self.wrong(f"lacks <{path}>")

    def only(self) -> Node:
        """The child of an element that is a choice among several."""
        children = list(self)
        return children[0] if len(children) == 1 else self.wrong(f"must hold one element, not {len(children)}")

    def allow(self, *tags: str) -> Node:
        for element in self.element:
            if element.tag not in tags and element.tag != "ParameterDeclarations":
                self.refuse(f"<{element.tag}> in <{self.tag}>")
        return self

    def entry(self, tag: str) -> Node:
        """The child of that tag, or what a reference to a catalog gives in its place."""
        found = self.find(tag) or self.child("CatalogReference").looked_up()
        return found if found.tag == tag else self.wrong(f"needs a {tag}, but its catalog entry is a {found.tag}")

    def looked_up(self) -> Node:
        """Itself or, if it is a CatalogReference, its entry."""
        if self.tag != "CatalogReference" or self.context.catalogs is None:
            return self
        element, document = self.context.catalogs.entry(self.text("catalogName"), self.text("entryName"))
        within = self.document.within
        if element in within:
            self.wrong(f"leads back to '{element.get('name')}', so that catalog entry refers to itself")
        self.context.references += 1
        if self.context.references > MOST_REFERENCES or len(within) == DEEPEST_REFERENCE:
            self.wrong(f"is past the limit of {MOST_REFERENCES} references, {DEEPEST_REFERENCE} within one another")
        document = Document(document.root, document.path, document.minor, (*within, element))
        assignments = self.all("ParameterAssignments/ParameterAssignment")
        given = {each.raw("parameterRef").lstrip("$"): each.binding("value") for each in assignments}
        return Node(element, self.scope, document, self.context).declaring(given)

    def declaring(self, given: Mapping[str, Binding]) -> Node:
        """With its own parameters in scope."""
        self.scope = scope = dict(self.scope)
        for each in self.all("ParameterDeclarations/ParameterDeclaration"):
            name, kind = each.raw("name").lstrip("$"), each.kind("parameterType")
            value, text, _ = given.get(name) or each.binding("value")
            # A controller is kept and not run, so it is not for us to hold its parameters to their types.
            kind = "string" if self.tag == "Controller" else kind
            scope[name] = Binding(value if kind == "string" else typed(value, kind, name, {}), text, kind)
        return self

    def raw(self, name: str) -> str:
        text = self.element.get(name)
        return self.wrong(f"lacks the attribute '{name}'") if text is None else text.strip()

    def binding(self, name: str) -> Binding:
        text = self.raw(name)
        if not text.startswith("$"):
            return Binding(text)
        if NAME.fullmatch(text) and text[1:] in self.scope:
            return Binding(*self.scope[text[1:]])
        used = {each: self.scope[each].value for each in NAME.findall(text) if each in self.scope}
        try:
            value, rewritten = evaluate(text, used), NAME.sub(self._rewritten, text)
        except LatentWorldError as error:
            self.wrong(f"has a wrong '{name}': {error}")
        if len(rewritten) > MAX_LENGTH:
            self.wrong(f"has a '{name}' that unfolds to more than the limit of {MAX_LENGTH} characters")
        return Binding(value, rewritten if NAME.search(rewritten) else "")

    def number(self, name: str, default: Any = _REQUIRED) -> Any:
        if default is not _REQUIRED and name not in self.element.attrib:
            return default
        value, text, _ = self.binding(name)
        if default is None and isinstance(value, str) and value.lower() in ("inf", "+inf"):
            return None
        number = as_number(value, f"'{name}' of <{self.tag}> in {self.document.path.name}")
        return Expression(number, text) if text else number

    def fixed_number(self, name: str) -> float:
        return as_number(self.text(name), f"'{name}' of <{self.tag}>")

    def whole(self, name: str, default: Any = _REQUIRED) -> Any:
        number = self.number(name, default)
        if number is not None and number % 1:
            self.wrong(f"needs a whole number as '{name}', not {number:g}")
        return number if number is None or isinstance(number, Expression) else int(number)

    def text(self, name: str, default: Any = _REQUIRED) -> str:
        stated = self.element.get(name)
        if stated is None and default is not _REQUIRED:
            return default
        if stated is not None and "$" not in stated:
            return stated.strip()
        try:
            bindings = [self.binding(name)]
        except LatentWorldError:
            if not (bindings := self._joined(self.raw(name))):
                raise
        self.context.fixed.update(used for each in bindings for used in NAME.findall(each.text))
        return "".join(as_text(each.value) for each in bindings)

    def flag(self, name: str, default: Any = _REQUIRED) -> bool:
        text = self.text(name, default if default is _REQUIRED else str(default))
        return bool(typed(text, "boolean", f"'{name}' of <{self.tag}>", {}))

    def choice(self, name: str, options: Any, default: Any = _REQUIRED, **synonyms: str) -> Any:
        """`options` is a Literal type."""
        word = self.text(name, default)
        if (word := synonyms.get(word, word)) != default and word not in _words(options):
            self.wrong(f'has {name}="{word}"; choose from {", ".join(_words(options))}')
        return word

    def kind(self, name: str) -> ParameterType:
        return self.choice(name, ParameterType, integer="int", bool="boolean")

    def value(self, name: str, kind: ParameterType) -> Value:
        if kind == "boolean":
            return self.flag(name)
        return self.text(name) if kind in ("string", "dateTime") else self.number(name)

    def actors(self, name: str = "entityRef") -> tuple[int, ...]:
        entity = self.text(name)
        actors = self.context.actors.get(entity) or self.wrong(f"refers to '{entity}', which is no entity")
        self.count(len(actors))
        return actors

    def actor(self, name: str = "entityRef") -> int:
        actors = self.actors(name)
        return actors[0] if len(actors) == 1 else self.wrong("needs one entity, not a selection")

    def parameter(self) -> tuple[str, ParameterType]:
        """The one that `parameterRef` names, by its name among the scenario's own."""
        name, raised = self.raw("parameterRef").lstrip("$"), self.context.raised
        own = self.scope.get(name) or self.wrong(f"refers to the parameter '{name}', which is not declared")
        if own.text == f"${name}":
            return name, own.type
        self.context.fixed.update(NAME.findall(own.text))
        local = Parameter(f"{name}_local_{len(raised) + 1}", own.value, own.type)
        return raised.setdefault(id(own), (own, local))[1].name, own.type

    def variable(self) -> tuple[str, ParameterType]:
        name = self.text("variableRef")
        return name, self.context.variables.get(name) or self.wrong(f"refers to the undeclared variable '{name}'")

    def xml(self) -> str:
        """A copy that needs no parameter and no catalog."""
        return _written(self._filled_in())

    def note(self, text: str) -> None:
        self.context.notes[text] = None

    def wrong(self, what: str) -> NoReturn:
        name = f" '{self.element.get('name')}'" if self.element.get("name") else ""
        raise LatentWorldError(f"in {self.document.path}, <{self.tag}>{name} {what}")

    def refuse(self, what: str = "") -> NoReturn:
        what = what or f"<{self.tag}>"
        raise LatentWorldError(f"{self.document.path} uses {what}, which is not supported and could change the motion")

    def _inner(self, element: Element) -> Node:
        node = Node(element, self.scope, self.document, self.context)
        return node if element.find("ParameterDeclarations") is None else node.declaring({})

    def _filled_in(self) -> _Copy:
        node = self.looked_up()
        if literal := _literal(node.element):
            self.count(literal[1])
            return literal[0]
        read = (lambda name: as_text(node.binding(name).value)) if node.tag in _HELD_AS_NUMBERS else node.text
        attributes = tuple([(name, read(name)) for name in node.element.keys()])  # noqa: SIM118
        return _Copy(node.tag, attributes, (node.element.text or "").strip(), tuple(map(Node._filled_in, node)))

    def _joined(self, text: str) -> list[Binding]:
        """The parts of `${$owner + _brakes}`, which is how esmini's users build a name; or none if it is not one."""
        parts = [part.strip() for part in text[2:-1].split("+")] if text.startswith("${") and text.endswith("}") else []
        if len(parts) < 2 or any("$" in part and part[1:] not in self.scope for part in parts):
            return []
        bindings = [self.scope[part[1:]] if "$" in part else Binding(part) for part in parts]
        if sum(len(as_text(each.value)) for each in bindings) > MAX_LENGTH:
            self.wrong(f"has a text that unfolds to more than the limit of {MAX_LENGTH} characters")
        return bindings

    def _rewritten(self, name: re.Match[str]) -> str:
        value, text, _ = self.scope[name[1]]
        return term(Expression(0.0, text) if text else value)
