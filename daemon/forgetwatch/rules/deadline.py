"""An erasure and its purge deadline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from forgetwatch.rules.chain import Entry
from forgetwatch.words import DAY, AlertType, ErasureState


@dataclass(slots=True)
class Erasure:
    id: int
    target: str
    whole_account: bool
    requested_at: float
    due_at: float
    created_at: float
    reference: str | None = None
    memories: int = 0
    confirmed_at: float | None = None
    confirmation: str | None = None
    reply_digest: str | None = None
    withdrawn_at: float | None = None
    withdrawal: str | None = None
    notice_at: float | None = None
    """When to look at it next. None once it is closed."""
    noticed: float | None = None
    """The moment of the last notice that went out."""

    @property
    def is_open(self) -> bool:
        return self.confirmed_at is None and self.withdrawn_at is None

    @property
    def late(self) -> bool:
        return self.confirmed_at is not None and self.confirmed_at > self.due_at

    def entry(self, kind: str, **detail: Any) -> Entry:
        return Entry(kind, self.target, detail, erasure_id=self.id)


class Notice(NamedTuple):
    alert: AlertType
    moment: float


def state_of(erasure: Erasure, warnings: Sequence[float], now: float) -> ErasureState:
    if erasure.withdrawn_at is not None:
        return ErasureState.WITHDRAWN
    if erasure.confirmed_at is not None:
        return ErasureState.CONFIRMED
    if now >= erasure.due_at:
        return ErasureState.OVERDUE
    if now >= erasure.due_at - max(warnings, default=0):
        return ErasureState.DUE_SOON
    return ErasureState.OPEN


def latest_notice(due_at: float, warnings: Sequence[float], now: float) -> Notice | None:
    """The last notice that has fallen due. Any earlier ones that were missed are not sent."""
    if now >= due_at:
        return Notice(AlertType.OVERDUE, due_at + (now - due_at) // DAY * DAY)
    passed = [due_at - before for before in warnings if due_at - before <= now]
    return Notice(AlertType.DUE_SOON, max(passed)) if passed else None


def next_notice_at(due_at: float, warnings: Sequence[float], now: float) -> float:
    if now >= due_at:
        return due_at + ((now - due_at) // DAY + 1) * DAY
    return min([due_at, *(due_at - before for before in warnings if due_at - before > now)])
