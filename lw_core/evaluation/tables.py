"""The one shape that every result has."""

from collections.abc import Mapping

Table = dict[str, dict[str, float]]
"""Rows by name, each with its figures by column."""
Tables = dict[str, Table]
"""By title."""


def percent(totals: Mapping[str, float], part: str, whole: str) -> float:
    return 100 * totals[part] / totals[whole] if totals[whole] else float("nan")


def transposed(table: Table) -> Table:
    rows = dict.fromkeys(row for figures in table.values() for row in figures)
    return {row: {name: figures[row] for name, figures in table.items() if row in figures} for row in rows}
