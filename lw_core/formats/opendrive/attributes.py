"""The numbers in OpenDRIVE's attributes."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

import numpy as np

LARGEST = 1e11
SPEED_UNITS = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704}


def number(element: Element, name: str, default: float | None = None) -> float:
    text = element.get(name, "").strip()
    if not text:
        if default is None:
            raise KeyError(f"'{name}' in <{element.tag}>")
        return default
    try:
        value = float(text)
    except ValueError:
        value = np.nan
    if not abs(value) < LARGEST:
        raise ValueError(f"{name}='{text[:40]}' in <{element.tag}> is not a number within ±{LARGEST:g}")
    return value


def whole(element: Element, name: str, default: int | None = None) -> int:
    return round(number(element, name, default))


def identifier(element: Element, name: str = "id") -> str:
    if not (text := element.get(name, "").strip()):
        raise KeyError(f"'{name}' in <{element.tag}>")
    return text


def cubics(elements: Iterable[Element], start: str = "s") -> np.ndarray:
    rows = [[number(each, name, 0.0) for name in (start, "a", "b", "c", "d")] for each in elements]
    return np.array(sorted(rows, key=lambda row: row[0])).reshape(-1, 5)


def speed(element: Element | None, name: str = "max", unit: str = "m/s") -> float | None:
    """In m/s. None is no limit."""
    if element is None or element.get(name, "").strip() in ("", "no limit", "undefined"):
        return None
    unit = element.get("unit") or unit
    if unit not in SPEED_UNITS:
        raise ValueError(f"'{unit[:40]}' in <{element.tag}> is not a unit of speed")
    return value * SPEED_UNITS[unit] if (value := number(element, name)) > 0 else None
