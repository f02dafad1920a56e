"""An installation as a test or the demo holds it."""

import os
import sqlite3
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Literal

from ..wire import timestamp
from . import installer
from .faults import LocalFault
from .layout_b import LayoutB
from .model import Namespace
from .sidecar import Call, Launch, Sidecar
from .store import Store


class LocalCairn:
    """Installs into `root/.cairn-memory`, so that `root` can also serve as HOME.

    It starts no process: a client does, from `command` or from the installation record. The methods
    that change memories go straight to the database: they ignore faults and are not logged.
    """

    def __init__(
        self, root: Path, layout: Literal["A", "B"] = "A", project: str | None = None
    ) -> None:
        if layout not in ("A", "B"):
            raise ValueError(f"layout must be A or B, not {layout!r}")
        self.home = root.resolve() / ".cairn-memory"
        self.owner = f"local-{os.urandom(8).hex()}"
        self.project = project
        self._namespace = Namespace(self.owner, project)
        executable, self.database = installer.install(self.home, self._namespace)
        Store(self.database, self._namespace).close()
        if layout == "B":
            executable, self.database = installer.cut_over(self.home, self._namespace)
            Store(self.database, self._namespace, LayoutB).close()
        options = installer.options(self.database, self._namespace)
        self.command = [sys.executable, str(executable), *(w for o in options.items() for w in o)]
        self._sidecar = Sidecar(self.database)
        self._backup = self.home.with_name("cairn-backup.sqlite")

    @property
    def calls(self) -> list[Call]:
        return self._sidecar.calls()

    @property
    def launches(self) -> list[Launch]:
        return self._sidecar.launches()

    @property
    def faults(self) -> frozenset[LocalFault]:
        return frozenset(self._sidecar.faults())

    def set_faults(self, *faults: LocalFault) -> None:
        """Replace the faults. Running processes see the change at their next request."""
        self._sidecar.set_faults(faults)

    def remember(self, content: str) -> str:
        with self._store() as store:
            return store.remember(content).id

    def forget(self, memory_id: str) -> None:
        with self._store() as store:
            if memory := store.get(memory_id):
                store.forget(memory_id, memory.revision)

    def restore(self, memory_id: str) -> None:
        with self._store() as store:
            store.restore(memory_id)

    def is_live(self, memory_id: str) -> bool:
        with self._store() as store:
            return store.get(memory_id) is not None

    def save_conversation(self, text: str, at: datetime | None = None) -> None:
        """Add plaintext that no forget removes. One within 30 minutes of the memory hides it."""
        with self._store() as store:
            store.save_conversation(text, timestamp(at))

    def backup(self) -> Path:
        """Copy the database to a file outside the home, over any earlier backup."""
        self._backup.touch(mode=0o600)
        _copy(self.database, self._backup)
        return self._backup

    def restore_backup(self) -> None:
        """Roll everything back, suppressions and `indexRevision` included."""
        if not self._backup.exists():
            raise FileNotFoundError(self._backup)
        _copy(self._backup, self.database)

    def _store(self) -> closing[Store]:
        return closing(Store(self.database, self._namespace))


def _copy(source: Path, target: Path) -> None:
    # Through SQLite, so that it is safe under a running server and includes B's write-ahead log.
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
