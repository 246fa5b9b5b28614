"""results.csv: a row for each case."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lw_core.errors import LatentWorldError
from lw_core.formats.files import staged_file
from lw_core.formats.reading import reading
from lw_core.formats.tracks import text_cell
from lw_core.scenarios.sweeps.cases import DETAILS, MEASURES, Row
from lw_core.scenarios.sweeps.plan import Plan

CSV = "results.csv"
LEADING, TRAILING = ("case", "scene", "seed"), ("result", "reason", *MEASURES, *DETAILS, "file")
"""The parameters stand between them."""
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

Cells = dict[str, str]


def header(plan: Plan) -> list[str]:
    """A parameter that has the name of one of our columns gets a $ before it."""
    return [*LEADING, *(f"${name}" if name in (*LEADING, *TRAILING) else name for name in plan.axes), *TRAILING]


def cells(row: Row, scene: str, parameters: list[str]) -> list[str]:
    values = row["values"]
    given = (value_text(values[name]) if name in values else "" for name in parameters)
    return [str(row["case"]), scene, str(row["seed"]), *given, *(_measure_text(row.get(name)) for name in TRAILING)]


@contextmanager
def table_writer(path: Path, names: Iterable[str]) -> Iterator[Callable[[Iterable[str]], None]]:
    """Gives a function that writes a row."""
    # The mark at its start makes a spreadsheet read the file as UTF-8.
    with staged_file(path) as staged, staged.open("w", newline="", encoding="utf-8-sig", errors="replace") as stream:
        table = csv.writer(stream, lineterminator="\n")
        table.writerow(map(inert, names))
        yield lambda row: table.writerow(map(inert, row))


def inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return text_cell(text) if text and not _NUMBER.fullmatch(text) else text


def value_text(value: object) -> str:
    return (
        f"{value:.10g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)
    )


def as_float(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def read_rows(path: Path) -> Iterator[Cells]:
    """Of this release or the last, as it was written or as a spreadsheet saved it again."""
    with reading(path), path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        delimiter = stream.readline().replace('"', "").removeprefix("case")[:1]
        stream.seek(0)
        rows = csv.reader(stream, delimiter=delimiter if delimiter in (";", "\t") else ",")
        try:
            names = [name.strip() for name in next(rows, [])]
            if names[:3] != [*LEADING] or not {"result", "reason"} <= {*names}:
                raise LatentWorldError(
                    f"{path} is not the results.csv that a sweep wrote: its first line must start with "
                    f"{', '.join(LEADING)}, and have result and reason"
                )
            for row in (row for row in rows if "".join(row).strip()):
                if len(row) != len(names):
                    raise LatentWorldError(f"line {rows.line_num} of {path} is cut off, or has too many cells")
                yield dict(zip(names, (_as_typed(cell.strip(), delimiter) for cell in row), strict=True))
        except csv.Error as error:
            raise ValueError(error) from error


def parameters_in(row: Cells) -> Cells:
    names = list(row)
    return {name: row[name] for name in names[len(LEADING) : names.index("result")] if row[name]}


def _as_typed(cell: str, delimiter: str) -> str:
    if delimiter == ";" and _NUMBER.fullmatch(number := cell.replace(",", ".")):
        return number
    return cell[1:] if cell[:1] == "'" and text_cell(cell[1:]) == cell else cell


def _measure_text(value: object) -> str:
    return "" if value is None else f"{round(value, 3):g}" if isinstance(value, float) else value_text(value)
