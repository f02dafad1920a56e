"""What server processes and a test share: files in a directory beside the database."""

import fcntl
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from .faults import LocalFault
from .model import Memory, Namespace


class Call(NamedTuple):
    """One tool call. It never holds content or a query."""

    tool: str
    memory_id: str | None
    intent: str | None
    semantic: bool | None
    pid: int


class Launch(NamedTuple):
    pid: int
    argv: list[str]
    env: list[str]  # Names only. Python itself may add LC_CTYPE.


class Sidecar:
    def __init__(self, database: Path) -> None:
        self._directory = database.with_name(f"{database.name}.sandbox")
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)

    def faults(self) -> set[LocalFault]:
        with self._open("faults") as file:
            return {LocalFault(name) for name in file.read().split()}

    def set_faults(self, faults: Iterable[LocalFault]) -> None:
        with self._open("faults") as file:
            file.truncate(0)
            file.write(" ".join(faults))

    def take(self, fault: LocalFault) -> bool:
        """Lift a fault. True for exactly one caller, however many processes ask."""
        with self._open("faults") as file:
            names = file.read().split()
            file.truncate(0)
            file.write(" ".join(name for name in names if name != fault))
        return fault in names

    def log_call(self, call: Call) -> None:
        self._append("calls", call)

    def calls(self) -> list[Call]:
        return [Call(*row) for row in self._rows("calls")]

    def log_launch(self) -> None:
        self._append("launches", Launch(os.getpid(), sys.orig_argv, sorted(os.environ)))

    def launches(self) -> list[Launch]:
        return [Launch(*row) for row in self._rows("launches")]

    def keep_forgotten(self, namespace: Namespace, memory: Memory) -> None:
        # A forget empties the row, yet faults and `restore` need the text. It is kept in hex so
        # that a scan of the disk finds only what Cairn itself would have left.
        self._append("forgotten", [namespace, json.dumps(memory).encode().hex()])

    def forgotten(self, namespace: Namespace) -> dict[str, Memory]:
        """Each memory as it was at its latest forget, even if it is live again."""
        kept = (text for held, text in self._rows("forgotten") if Namespace(*held) == namespace)
        memories = (Memory(*json.loads(bytes.fromhex(text))) for text in kept)
        return {memory.id: memory for memory in memories}

    def _append(self, name: str, row: object) -> None:
        with self._open(name) as file:
            file.write(json.dumps(row) + "\n")

    def _rows(self, name: str) -> list[Any]:
        with self._open(name) as file:
            return [json.loads(line) for line in file]

    @contextmanager
    def _open(self, name: str) -> Iterator[TextIO]:
        with (self._directory / name).open("a+", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            yield file
