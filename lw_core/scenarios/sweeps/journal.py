"""A sweep's finished cases, a line each, so that an interrupted sweep can be finished."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from lw_core.errors import LatentWorldError
from lw_core.scenarios.sweeps.dependencies import Dependency, change

JOURNAL, LOCK, PREVIOUS = "journal.jsonl", ".lock", "previous"
UNFINISHED = ".unfinished"
"""What the cases so far depend on. It names the user's files, so it goes when the sweep ends."""
OUTPUTS = ("results.csv", "report.html", "cases", JOURNAL)
FORMAT = 2
Row = dict[str, Any]


class Journal:
    """Only each line's place is kept in memory. A case whose line is damaged, or that could not run, is run again."""

    def __init__(self, stream: BinaryIO, unfinished: BinaryIO, known: set[Dependency], refusal: str | None) -> None:
        self._stream, self._unfinished, self._known = stream, unfinished, known
        self._starts: dict[int, int] = {}
        self._first = start = stream.tell()
        while (line := stream.readline()).endswith(b"\n"):
            if (row := _checked(line)) and "case" in row and "error" not in row:
                self._starts[row["case"]] = start
            start += len(line)
        # A kill can leave half a line.
        stream.truncate(start)
        # Compiled code reads files unseen, so a user's driver must first repeat one of its results.
        self._trial = self._row(self._starts.pop(max(self._starts))) if known and self._starts else None
        self.reused = len(self._starts)
        self.refusal = refusal
        """Why an interrupted sweep's results were not reused."""

    def __len__(self) -> int:
        return len(self._starts)

    def __contains__(self, case: int) -> bool:
        return case in self._starts

    def add(self, row: Row) -> None:
        """The row's `dependencies` are stored first, so that no kill leaves a result without them."""
        if new := [each for each in row.pop("dependencies", ()) if each not in self._known]:
            self._known.update(new)
            self._unfinished.write(_line({"dependencies": new}))
            self._unfinished.flush()
        if self._trial and row["case"] == self._trial["case"] and _line(row) != _line(self._trial):
            self._stream.truncate(self._first)
            self._starts, self._trial, self.reused = {}, None, 0
            self.refusal = f"case {row['case']} gave another result when it was run again"
        self._starts[row["case"]] = self._stream.seek(0, os.SEEK_END)
        self._stream.write(_line(row))
        self._stream.flush()

    def rows(self) -> Iterator[Row]:
        """In the order of the cases."""
        return (self._row(self._starts[case]) for case in sorted(self._starts))

    def _row(self, start: int) -> Row:
        self._stream.seek(start)
        return json.loads(self._stream.readline())[1]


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
            if (folder / name).exists():
                if (folder / PREVIOUS / name).is_dir():
                    shutil.rmtree(folder / PREVIOUS / name)
                (folder / name).replace(folder / PREVIOUS / name)
    (folder / JOURNAL).write_bytes(header)
    cases = folder / "cases"
    for stale in (*cases.glob("road-*.lws"), *cases.glob("case-*.lws"), folder / "results.csv", folder / "report.html"):
        stale.unlink(missing_ok=True)
    (folder / UNFINISHED).write_bytes(_line({"fingerprint": fingerprint}))


def _line(row: Row) -> bytes:
    return json.dumps([zlib.crc32(json.dumps(row).encode()), row]).encode() + b"\n"


def _checked(line: bytes) -> Row | None:
    try:
        _, row = json.loads(line)
    except (ValueError, TypeError, RecursionError):
        return None
    return row if line == _line(row) else None
