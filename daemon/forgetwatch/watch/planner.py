"""Choosing a round's requests, within the budget."""

from dataclasses import dataclass, field

from forgetwatch.rounds.round import group_of
from forgetwatch.rules import budget, schedule
from forgetwatch.rules.budget import Calls
from forgetwatch.rules.request import Request, Subject
from forgetwatch.store import requests, targets
from forgetwatch.store.database import Tx
from forgetwatch.watch.context import Context, Setup, target_duty
from forgetwatch.words import MINUTE, Role

_MOST_CALLS = 500
_MOST_REQUESTS = 10_000
_LONGEST_ROUND = 15 * MINUTE


@dataclass
class Plan:
    requests: list[Request] = field(default_factory=list)
    subjects: list[Subject] = field(default_factory=list)
    reserved: Calls | None = None
    reservation: str = ""


class _Picker:
    def __init__(self, ctx: Context, tx: Tx, setup: Setup, now: float) -> None:
        self._ctx, self._tx, self._target, self._now = ctx, tx, setup.target, now
        self._searches = sum(read.role == Role.SEARCH for read in setup.target.reads)
        self._topics: dict[object, set[str | None]] = {}
        self._picked: set[int] = set()
        self.plan, self.calls = Plan(), 0

    async def fill(self, *, is_new: bool, limit: int) -> bool:
        """Add requests until the round takes `limit` calls. True if no due one was left out."""
        gaps, now = self._target.config.schedule, self._now
        until, offset = schedule.sharing_horizon(gaps, now), 0
        size = max(10, min(limit, _MOST_CALLS) // max(1, self._target.cost.per_request))
        while True:
            page = await requests.due(
                self._tx, self._target.name, is_new=is_new, until=until, limit=size, offset=offset
            )
            more = len(page) == size
            for request in page:
                due = request.next_due or now
                if (
                    now < schedule.earliest_shared(gaps, request.step, due)
                    and request.step + request.failures
                ):
                    more = False
                elif not self._add(request, limit):
                    return due > now
            if not more:
                return True
            offset, size = offset + size, min(2 * size, 2000)

    def _add(self, request: Request, limit: int) -> bool:
        if request.id in self._ctx.forgetting or request.id in self._picked:
            return True
        subject, cost = self._ctx.subject(request), self._target.cost
        group = group_of(subject)
        topics = self._topics.get(group)
        calls = cost.per_request - self._searches + (cost.per_round if topics is None else 0)
        if subject.topic and (topics is None or subject.topic not in topics):
            calls += self._searches
        if self.calls + calls > limit or len(self._picked) == _MOST_REQUESTS:
            return False
        self._topics.setdefault(group, set()).add(subject.topic)
        self._picked.add(request.id)
        self.calls += calls
        self.plan.requests.append(request)
        self.plan.subjects.append(subject)
        return True


async def plan(ctx: Context, tx: Tx, setup: Setup, due: requests.NextDue) -> Plan:
    """Under a cap, `tx` must be a write: the calls are reserved in it."""
    now = ctx.clock.now()
    picker = _Picker(ctx, tx, setup, now)
    target, cap = setup.target, setup.cap
    if cap is None:
        for is_new, first in ((True, due.new), (False, due.old)):
            if first is not None:
                await picker.fill(is_new=is_new, limit=_MOST_CALLS)
        return picker.plan

    if ctx.unfollowed_jump():
        return Plan()  # The calls of the last 24 hours would look older than they are.
    spent = await targets.spent(tx, setup.account, now)
    room, left = budget.room(cap, target.cost, spent), budget.left(cap, spent)
    if due.new is not None and room.new >= target.cost.per_round:
        await picker.fill(is_new=True, limit=min(room.new, _MOST_CALLS))
    new = picker.calls
    if due.old is not None and room.old and await _has_waited_longest(ctx, tx, setup, due.old):
        whole = await picker.fill(is_new=False, limit=min(new + room.old, left, _MOST_CALLS))
        if not (
            new
            or whole
            or room.old >= _MOST_CALLS
            or budget.worth_a_round(cap, target.cost, room.old)
        ):
            return Plan()
    chosen = picker.plan
    if not any((request.next_due or now) <= now for request in chosen.requests):
        return Plan()
    chosen.reserved = Calls(new, picker.calls - new)
    if target.has(Role.LIST):
        # How many pages a listing has is known only afterwards. What is not used is given back.
        old = chosen.reserved.old
        chosen.reserved = Calls(min(room.new, left - old), old) if new else Calls(0, room.old)
    chosen.reservation = await targets.reserve(
        tx, target.name, chosen.reserved, now + _LONGEST_ROUND
    )
    return chosen


async def _has_waited_longest(ctx: Context, tx: Tx, setup: Setup, due: float) -> bool:
    """Targets on one account take turns by whose check is the most overdue."""
    for name in setup.account:
        if name != setup.target.name and ctx.duties.covered(target_duty(name)):
            other = (await requests.next_due(tx, name)).old
            if other is not None and other < due and not (await targets.get(tx, name)).failures:
                return False
    return True
