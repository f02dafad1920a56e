"""What is remembered about each target: its health, its scopes and its calls."""

import secrets
from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import bindparam, func, select

from forgetwatch.rules.budget import Calls
from forgetwatch.store.database import Tx
from forgetwatch.store.tables import bindings, calls, targets
from forgetwatch.words import DAY


@dataclass
class Health:
    name: str
    kind: str
    binding: str
    blind_after: float
    max_gap: float
    """Copied from the config, for replicas that do not have the target in theirs."""
    failures: int = 0
    problem: str | None = None
    paused_until: float | None = None
    last_round_at: float | None = None
    last_conclusive_at: float | None = None
    seconds_per_check: float = 0.0
    unsure_for: float = 0.0
    """Running time for which some request has been inconclusive."""
    retired_at: float | None = None
    finder_problem: str | None = None
    """Why forgets cannot be found from the store's tombstones."""


_ALL = select(targets)
_ONE = select(targets).where(targets.c.name == bindparam("wanted"))
_UPDATE = targets.update().where(targets.c.name == bindparam("wanted"))


async def every(tx: Tx) -> dict[str, Health]:
    return {row.name: Health(**row._asdict()) for row in await tx.rows(_ALL)}


async def get(tx: Tx, name: str) -> Health:
    return Health(**(await tx.rows(_ONE, wanted=name))[0]._asdict())


async def update(tx: Tx, name: str, **values: object) -> None:
    await tx.run(_UPDATE, wanted=name, **values)


async def add(tx: Tx, health: Health) -> None:
    await tx.run(targets.insert(), **asdict(health))


async def sealed_bindings(tx: Tx) -> dict[str, bytes]:
    return {row.binding: row.sealed for row in await tx.rows(select(bindings))}


async def add_binding(tx: Tx, binding: str, sealed: bytes) -> None:
    await tx.run(bindings.insert(), binding=binding, sealed=sealed)


async def spent(tx: Tx, names: Collection[str], now: float) -> Calls:
    """Scheduled calls of the last 24 hours."""
    sums = select(func.sum(calls.c.new), func.sum(calls.c.old))
    recent = sums.where(calls.c.target.in_(names), calls.c.at >= now - DAY)
    return Calls(*(int(total or 0) for total in (await tx.rows(recent))[0]))


async def reserve(tx: Tx, target: str, planned: Calls, until: float) -> str:
    """Count calls before they are made, so that a crash cannot hand them back."""
    reservation = secrets.token_hex(8)
    await tx.run(calls.delete().where(calls.c.target == target, calls.c.at < until - 2 * DAY))
    await tx.run(calls.insert(), id=reservation, target=target, at=until, **planned._asdict())
    return reservation


async def settle(tx: Tx, reservation: str, made: Calls, now: float) -> None:
    await tx.run(calls.update().where(calls.c.id == reservation), at=now, **made._asdict())


async def shift_times(tx: Tx, seconds: float) -> None:
    await tx.run(calls.update().values(at=calls.c.at + seconds))
    await tx.run(targets.update().values(paused_until=targets.c.paused_until + seconds))


async def shift_shared_times(tx: Tx, seconds: float, now: float) -> None:
    """Safe to repeat, as several replicas may follow one jump."""
    await tx.run(calls.update().values(at=func.least(calls.c.at + max(seconds, 0), now)))
    await tx.run(targets.update().values(paused_until=targets.c.paused_until + min(seconds, 0)))
