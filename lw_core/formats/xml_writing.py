"""Building XML."""

from xml.etree.ElementTree import Element


def element(tag: str, /, *children: Element, **attributes: object) -> Element:
    """An attribute that is None is left out, and a trailing underscore lets one be a Python keyword."""
    node = Element(tag, {name.rstrip("_"): _text(value) for name, value in attributes.items() if value is not None})
    node.extend(children)
    return node


def _text(value: object) -> str:
    return f"{value + 0.0:.13g}" if isinstance(value, float) else str(value)
