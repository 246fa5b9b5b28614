"""A sweep's finished cases, a line each, so that an interrupted sweep can be finished."""

import json
import os
import shutil
import zlib
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from lw_core.errors import LatentWorldError
from lw_core.scenarios.sweeps.cases import LEFT_OUT, Row
from lw_core.scenarios.sweeps.dependencies import Dependency, change

JOURNAL, LOCK, PREVIOUS, CASES = "journal.jsonl", ".lock", "previous", "cases"
RECORD = "sweep.json"
"""In CASES: what it takes to make a case again."""
UNFINISHED = ".unfinished"
"""What the cases so far depend on. It names the user's files, so it goes when the sweep ends."""
REPORTS = ("results.csv", "report.html", "worse.csv", "failures.csv", "boundary.csv")
OUTPUTS = (*REPORTS, CASES, JOURNAL)
FORMAT = 3
_BY_CHANCE = ("sketch", "file")
"""Whether a row has these depends on the cases that finished before it."""


class Journal:
    """Only each line's place is kept in memory. A case whose line is damaged, or that could not run, is run again."""

    def __init__(self, stream: BinaryIO, unfinished: BinaryIO, known: set[Dependency], refusal: str | None) -> None:
        self._stream, self._unfinished, self._known = stream, unfinished, known
        self._starts, self._count = array("q"), 0
        """By the case's number, and 0 for one that has not run."""
        self._first = start = stream.tell()
        last = None
        while (line := stream.readline()).endswith(b"\n"):
            if (row := _checked(line)) and "case" in row and row["result"] != "error":
                self._place(row["case"], start)
                last = last if row["result"] == LEFT_OUT else row
            start += len(line)
        # A kill can leave half a line.
        stream.truncate(start)
        # Compiled code reads files unseen, so a user's driver must first repeat one of its results.
        self._trial = last if known else None
        if self._trial:
            self._place(self._trial["case"], 0)
        self.reused = self._count
        self.refusal = refusal
        """Why an interrupted sweep's results were not reused."""

    def __len__(self) -> int:
        return self._count

    def __contains__(self, case: int) -> bool:
        return case < len(self._starts) and self._starts[case] > 0

    def add(self, rows: Iterable[Row], dependencies: Iterable[Dependency] = ()) -> None:
        """The dependencies are stored first, so that no kill leaves a result without them."""
        if new := [each for each in dependencies if each not in self._known]:
            self._known.update(new)
            self._unfinished.write(_line({"dependencies": new}))
            self._unfinished.flush()
        end = self._stream.seek(0, os.SEEK_END)
        for row in rows:
            if self._trial and row["case"] == self._trial["case"] and _outcome(row) != _outcome(self._trial):
                self._stream.truncate(end := self._stream.seek(self._first))
                self._starts, self._count, self._trial, self.reused = array("q"), 0, None, 0
                self.refusal = f"case {row['case']} gave another result when it was run again"
            self._place(row["case"], end)
            end += self._stream.write(_line(row))
        self._stream.flush()

    def rows(self) -> Iterator[Row]:
        """In the order of the cases."""
        return (self.row(case) for case, start in enumerate(self._starts) if start)

    def row(self, case: int) -> Row:
        self._stream.seek(self._starts[case])
        return json.loads(self._stream.readline())[1]

    def _place(self, case: int, start: int) -> None:
        self._starts.extend([0] * (case + 1 - len(self._starts)))
        self._count += bool(start) - bool(self._starts[case])
        self._starts[case] = start


def find_row(path: Path, case: int) -> Row | None:
    """The last row of that case in a journal."""
    mark = b'{"case": %d,' % case
    with path.open("rb") as stream:
        rows = [row for line in stream if mark in line[:40] and (row := _checked(line))]
    return rows[-1] if rows else None


@contextmanager
def open_journal(folder: Path, identity: str, fingerprint: str) -> Iterator[Journal]:
    """The folder must be new, empty, or this sweep's. The sweep counts as finished if the block ends normally."""
    path, header = folder / JOURNAL, _line({"sweep": identity, "format": FORMAT})
    if folder.exists() and not path.exists() and {entry.name for entry in folder.iterdir()} - {LOCK, UNFINISHED}:
        raise LatentWorldError(f"{folder} is not empty and is not a sweep's folder; choose a new or empty one")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / LOCK, timeout=0):
            with path.open("a+b") as stream:
                stream.seek(0)
                first = stream.readline()
            if first != header and _checked(first):
                raise LatentWorldError(
                    f"{folder} holds a sweep of other scenes, ranges or driver; choose another folder"
                )
            interrupted = first == header and (folder / UNFINISHED).exists()
            known, refusal = _dependencies(folder / UNFINISHED, fingerprint) if interrupted else (set(), None)
            if refusal or not interrupted:
                _start_again(folder, header, fingerprint, keep=bool(first) and not interrupted)
            with path.open("r+b") as stream, (folder / UNFINISHED).open("ab") as unfinished:
                stream.readline()
                yield Journal(stream, unfinished, known, refusal)
            (folder / UNFINISHED).unlink()
    except Timeout as error:
        raise LatentWorldError(f"another sweep is writing to {folder}") from error


def _dependencies(path: Path, fingerprint: str) -> tuple[set[Dependency], str | None]:
    """What an interrupted sweep depends on, or else why it cannot go on."""
    records = [_checked(line) or {} for line in path.read_bytes().splitlines(keepends=True)]
    if not records or not all(records):
        return set(), "its record is damaged"
    if records[0] != {"fingerprint": fingerprint}:
        return set(), "the sweep's file, its scenes, the weights, the working folder or the installation has changed"
    known = {(kind, name, state) for record in records[1:] for kind, name, state in record["dependencies"]}
    refusal = next(filter(None, map(change, sorted(known))), None)
    return set() if refusal else known, refusal


def _start_again(folder: Path, header: bytes, fingerprint: str, keep: bool) -> None:
    """Leave nothing that could pass for a result of this run. Finished results move aside."""
    if keep:
        (folder / PREVIOUS).mkdir(exist_ok=True)
        for name in OUTPUTS:
            if name in REPORTS:
                (folder / PREVIOUS / name).unlink(missing_ok=True)
            if (folder / name).exists():
                if (folder / PREVIOUS / name).is_dir():
                    shutil.rmtree(folder / PREVIOUS / name)
                (folder / name).replace(folder / PREVIOUS / name)
    (folder / JOURNAL).write_bytes(header)
    cases = folder / CASES
    for stale in (*cases.glob("road-*.lws"), *cases.glob("case-*.lws"), *(folder / name for name in REPORTS)):
        stale.unlink(missing_ok=True)
    (folder / UNFINISHED).write_bytes(_line({"fingerprint": fingerprint}))


def _outcome(row: Row) -> bytes:
    return _line({name: value for name, value in row.items() if name not in _BY_CHANCE})


def _line(row: Row) -> bytes:
    text = json.dumps(row).encode()
    return b"[%d, %b]\n" % (zlib.crc32(text), text)


def _checked(line: bytes) -> Row | None:
    try:
        _, row = json.loads(line)
    except (ValueError, TypeError, RecursionError):
        return None
    return row if line == _line(row) else None
