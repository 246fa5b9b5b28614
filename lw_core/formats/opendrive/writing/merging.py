"""An edited map: the source's XML, changed only where the network has changed."""

from collections.abc import Hashable
from math import isclose
from xml.etree.ElementTree import Element

CHILDREN = {
    "OpenDRIVE": "header road controller junction junctionGroup station",
    "road": "link type planView elevationProfile lateralProfile lanes objects signals surface railroad",
    "link": "predecessor successor",
    "lateralProfile": "superelevation crossfall shape",
    "lanes": "laneOffset laneSection",
    "laneSection": "left center right",
    "lane": "link border width roadMark visibility material speed access height rule",
    "objects": "object objectReference tunnel bridge",
    "signals": "signal signalReference",
    "junction": "connection crossPath roadSection priority controller surface",
}
"""The order in which the schema wants an element's children. Any others come after them."""
_BY_ID = ("road", "junction", "lane")
_HOLDERS = ("link", "lateralProfile", "lanes", "laneSection", "left", "center", "right")
_REFERENCES = (
    ("road/signals", "signalReference", "id", "road/signals/signal"),
    ("road/signals/signal", "dependency", "id", "road/signals/signal"),
    ("road/objects", "objectReference", "id", "road/objects/object"),
    ("controller", "control", "signalId", "road/signals/signal"),
    ("junction", "controller", "id", "controller[control]"),
    ("junction", "priority", "high", "road"),
    ("junction", "priority", "low", "road"),
    ("junctionGroup", "junctionReference", "junction", "junction"),
)


def insert(parent: Element, child: Element) -> None:
    """After its like, in the schema's order."""
    order = CHILDREN.get(parent.tag, "").split()
    earlier = set(order[: order.index(child.tag) + 1] if child.tag in order else [each.tag for each in parent])
    parent.insert(next((row + 1 for row in reversed(range(len(parent))) if parent[row].tag in earlier), 0), child)


def same(a: Element, b: Element) -> bool:
    """But for the rounding that a change of frame brings."""
    return (
        a.tag == b.tag
        and all(_same_value(a.get(name), b.get(name)) for name in {*a.attrib, *b.attrib})
        and len(a) == len(b)
        and all(map(same, a, b))
    )


def merge(source: Element, old: Element, new: Element) -> None:
    """Change `source` as `new` differs from `old`, which is what we would have written for it."""
    for name in {**old.attrib, **new.attrib}:
        if name not in new.attrib:
            source.attrib.pop(name, None)
        elif not _same_value(old.get(name), new.get(name)):
            source.set(name, new.attrib[name])
    for tag in dict.fromkeys(child.tag for child in (*old, *new)):
        own, before, after = (_keyed(parent, tag) for parent in (source, old, new))
        if before.keys() == after.keys() and all(same(before[key], after[key]) for key in before):
            continue
        # Records such as widths depend on each other, and are replaced together.
        if tag not in _BY_ID and not (tag in _HOLDERS and own.keys() == before.keys() == after.keys()):
            before, after = own, {(key,): child for key, child in after.items()}
        for key in (before.keys() - after.keys()) & own.keys():
            source.remove(own[key])
        for key, child in after.items():
            if key in before and key in own:
                merge(own[key], before[key], child)
            else:
                insert(source, child)


def prune(root: Element) -> None:
    """Remove what refers to something that is gone."""
    for parents, tag, attribute, targets in _REFERENCES:
        known = {each.get("id") for each in root.iterfind(targets)}
        for parent in root.iterfind(parents):
            parent[:] = [child for child in parent if child.tag != tag or child.get(attribute) in known]
    root[:] = [child for child in root if child.tag not in ("controller", "junctionGroup") or len(child)]


def _keyed(parent: Element, tag: str) -> dict[Hashable, Element]:
    return {
        child.get("id", "").strip() if tag in _BY_ID else row: child for row, child in enumerate(parent.findall(tag))
    }


def _same_value(a: str | None, b: str | None) -> bool:
    if a == b or a is None or b is None:
        return a == b
    try:
        return isclose(float(a), float(b), rel_tol=1e-11, abs_tol=1e-6)
    except ValueError:
        return False
