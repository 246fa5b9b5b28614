"""What OpenDRIVE has no place for, kept in its <userData> so that our own exports read back whole."""

from typing import Any
from xml.etree.ElementTree import Element

import msgspec

_PREFIX = "latentworld:"


def user_data(code: str, value: Any) -> Element:
    return Element("userData", code=_PREFIX + code, value=msgspec.json.encode(value).decode())


def stored(element: Element, code: str, shape: Any) -> Any:
    """The value of that type, or None if the element has none."""
    for each in element.findall("userData"):
        if each.get("code") == _PREFIX + code:
            try:
                return msgspec.json.decode(each.get("value", ""), type=shape)
            except msgspec.DecodeError as error:
                raise ValueError(f"the userData '{_PREFIX}{code}': {error}") from error
    return None
