"""What the store needs from a database layout."""

import sqlite3
from abc import ABC, abstractmethod
from datetime import datetime
from typing import ClassVar

from .model import Memory, Namespace

# A forget hides the conversations saved this long before or after each of the memory's receipts.
HIDE_WINDOW_MS = 30 * 60 * 1000


class Layout(ABC):
    """One namespace's rows. The caller owns the transaction."""

    APPLICATION_ID: ClassVar[int]
    USER_VERSION: ClassVar[int]
    PRAGMAS: ClassVar[str]
    TABLES: ClassVar[str]

    def __init__(self, db: sqlite3.Connection, namespace: Namespace) -> None:
        self.db = db
        self.namespace = namespace

    @abstractmethod
    def live(self, *, memory_id: str | None = None, digest: str | None = None) -> list[Memory]:
        """Live memories, newest change first: all, or the one with this ID or fingerprint."""

    @abstractmethod
    def put(self, memory: Memory) -> None:
        """Write a live memory and its receipts, over any row with its ID."""

    @abstractmethod
    def tombstone(self, memory_id: str, now: str) -> None:
        """Keep the row, but drop its text and receipts."""

    @abstractmethod
    def is_suppressed(self, digest: str) -> bool: ...

    @abstractmethod
    def set_suppressed(self, digest: str, suppressed: bool) -> None: ...

    @abstractmethod
    def epoch(self) -> int:
        """The wire's `indexRevision`."""

    @abstractmethod
    def advance_epoch(self) -> None: ...

    @abstractmethod
    def save_conversation(self, conversation_id: str, text: str, at_ms: int) -> None: ...

    @abstractmethod
    def hide_conversations(self, start_ms: int, end_ms: int) -> None:
        """Hide them from searches. Their text stays in the file."""

    @abstractmethod
    def conversations(self) -> list[tuple[str, str]]:
        """The ID and text of each that is not hidden."""


def milliseconds(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000)
