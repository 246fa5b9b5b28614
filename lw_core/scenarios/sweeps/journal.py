"""A sweep's finished cases, a line each, so that a killed sweep resumes."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from lw_core.errors import LatentWorldError

JOURNAL, LOCK = "journal.jsonl", ".lock"
Row = dict[str, Any]


class Journal:
    """Only each line's place is kept in memory. A case whose line is damaged, or that could not run, is run again."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._starts: dict[int, int] = {}
        start = stream.tell()
        while (line := stream.readline()).endswith(b"\n"):
            if (row := _checked(line)) and "error" not in row:
                self._starts[row["case"]] = start
            start += len(line)
        # A kill can leave half a line.
        stream.truncate(start)

    def __len__(self) -> int:
        return len(self._starts)

    def __contains__(self, case: int) -> bool:
        return case in self._starts

    def add(self, row: Row) -> None:
        self._starts[row["case"]] = self._stream.seek(0, os.SEEK_END)
        self._stream.write(_line(row))
        self._stream.flush()

    def rows(self) -> Iterator[Row]:
        """In the order of the cases."""
        for case in sorted(self._starts):
            self._stream.seek(self._starts[case])
            yield json.loads(self._stream.readline())[1]


@contextmanager
def open_journal(folder: Path, fingerprint: str) -> Iterator[Journal]:
    """The folder must be new, empty, or that of the sweep with this fingerprint."""
    path, header = folder / JOURNAL, json.dumps({"sweep": fingerprint}).encode() + b"\n"
    if folder.exists() and not path.exists() and any(entry.name != LOCK for entry in folder.iterdir()):
        raise LatentWorldError(f"{folder} is not empty and is not a sweep's folder; choose a new or empty one")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / LOCK, timeout=0), path.open("a+b") as stream:
            stream.seek(0)
            if not (first := stream.readline()):
                stream.write(header)
                stream.flush()
            elif first != header:
                raise LatentWorldError(
                    f"{folder} holds a sweep of other scenes, ranges, driver or weights; choose another folder"
                )
            yield Journal(stream)
    except Timeout as error:
        raise LatentWorldError(f"another sweep is writing to {folder}") from error


def _line(row: Row) -> bytes:
    return json.dumps([zlib.crc32(json.dumps(row).encode()), row]).encode() + b"\n"


def _checked(line: bytes) -> Row | None:
    try:
        _, row = json.loads(line)
    except (ValueError, TypeError, RecursionError):
        return None
    return row if line == _line(row) else None
