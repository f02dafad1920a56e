"""One round: the control, a batch of requests, and the control again."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field

from forgetwatch.errors import Failure
from forgetwatch.rounds.reader import Reader, find
from forgetwatch.rules.request import Subject
from forgetwatch.rules.verdict import Observation
from forgetwatch.targets.base import Probe, Read, Target
from forgetwatch.targets.replies import Memory
from forgetwatch.words import MINUTE, Reason, Role

_START_CALLS_FOR = MINUTE
_FAILURES_IN_A_ROW = 5
# So few gets cost less than the chance of missing a store whose get and listing disagree.
_ALWAYS_GET = 4
_NO_CONNECTION = (Reason.UNREACHABLE, Reason.TIMEOUT, Reason.PROCESS_FAILED, Reason.STORE_MISSING)


@dataclass
class Result:
    seen: dict[int, Observation] = field(default_factory=dict)
    """By place in the batch. A request that the round did not get to is left out."""
    controls: list[Reason | None] = field(default_factory=list)
    """For each control that was asked for, what went wrong."""

    @property
    def problem(self) -> Reason | None:
        """Set if no control at all came back."""
        return self.controls[0] if self.controls and all(self.controls) else None


def control_of(target: Target, subject: Subject) -> Probe:
    own = target.config.control
    return Probe(subject.control_id or own.id, subject.control_topic or own.topic, subject.scope)


def group_of(subject: Subject) -> object:
    """Requests of one group share their controls."""
    if subject.control_id is None:
        return None
    return subject.control_id, subject.control_topic, *sorted((subject.scope or {}).items())


async def run(reader: Reader, batch: Sequence[Subject]) -> Result:
    target, result = reader.target, Result()
    stop_at = target.clock.running() + _START_CALLS_FOR
    groups: dict[object, dict[int, Subject]] = defaultdict(dict)
    can_look_up = target.has(Role.GET, Role.LIST, Role.HISTORY)
    for place, subject in enumerate(batch):
        if subject.topic or can_look_up:
            groups[group_of(subject)][place] = subject
        else:
            result.seen[place] = Observation()

    async def check(members: dict[int, Subject]) -> None:
        if result.controls and target.clock.running() > stop_at:
            return
        group = _Group(reader, members, stop_at, workers // min(workers, len(groups)))
        result.seen.update(await group.run())
        result.controls.append(group.problem)

    # Under a limit, groups run in turn, so that none takes the calls for another's last control.
    workers = target.config.concurrency
    await _each(list(groups.values()), check, workers if reader.limit is None else 1)
    for read in target.reads:
        if read.role == Role.EXTRA:
            await reader.ask(read, Probe("", None))
    for place, subject in enumerate(batch):
        if subject.memory_id in reader.returned:
            result.seen[place] = result.seen.get(place, Observation())._replace(returned=True)
    return result


async def ask_control(
    reader: Reader, read: Read, control: Probe, page: object = None
) -> Reason | None:
    reply = await reader.ask(read, control, page)
    if reply.failure and reply.failure.reason in _NO_CONNECTION:
        reader.halt(read, reply.failure)
    return control_problem(reader.target, reply.failure, find(reply, control.memory_id))


def control_problem(target: Target, failure: Failure | None, found: Memory | None) -> Reason | None:
    if failure:
        return failure.reason
    if found is None:
        return Reason.CONTROL_MISSING
    return None if target.in_scope(found) else Reason.CONTROL_SCOPE


class _Group:
    def __init__(
        self, reader: Reader, members: dict[int, Subject], stop_at: float, workers: int
    ) -> None:
        self._reader, self._members = reader, members
        self._stop_at, self._workers = stop_at, workers
        self._control = control_of(reader.target, next(iter(members.values())))
        self._reads = {role: [r for r in reader.target.reads if r.role == role] for role in Role}
        self._seen: dict[int, Observation] = {}
        self._failures = self._promised = 0
        self.problem: Reason | None = None

    async def run(self) -> dict[int, Observation]:
        reads = self._reads
        controls: list[tuple[Read, object]] = [
            (read, None) for read in reads[Role.GET] + reads[Role.SEARCH] + reads[Role.HISTORY]
        ]
        # The batch is read even after a failed control: one sighting counts.
        for read, _ in controls:
            self._note(await ask_control(self._reader, read, self._control))
        listed = bool(reads[Role.LIST])
        for read in reads[Role.LIST]:
            listing = await self._reader.walk(read, self._control)
            self._note(control_problem(self._reader.target, listing.failure, listing.found))
            listed = listed and not listing.failure
            if listing.pages > 1:
                # A store that went blind halfway would look like one whose listing had ended.
                controls.append((read, listing.found_on))
        self._promised = self._reader.calls + len(controls)
        few = len(self._members) <= _ALWAYS_GET and self._reader.limit is None
        by_id = reads[Role.HISTORY] + ([] if listed and not few else reads[Role.GET])
        await self._read_batch(by_id)
        for read, page in controls:
            self._note(self.problem or await ask_control(self._reader, read, self._control, page))
        if not self._seen:
            self._note(Reason.BUDGET)
        if self.problem:
            return dict.fromkeys(self._members, Observation(problem=self.problem))
        return self._seen

    def _note(self, problem: Reason | None) -> None:
        self.problem = self.problem or problem

    async def _read_batch(self, by_id: list[Read]) -> None:
        by_topic: dict[str | None, list[int]] = defaultdict(list)
        for place, subject in self._members.items():
            by_topic[subject.topic or None].append(place)
        searches = self._reads[Role.SEARCH]
        looked_up = self._reader.target.has(Role.GET, Role.LIST)
        # Named as configured, so that a listing standing in for gets is no change of evidence.
        used = [read for read in self._reader.target.reads if read.role != Role.EXTRA]
        names = {
            True: ",".join(read.name for read in used),
            False: ",".join(read.name for read in used if read.role != Role.SEARCH),
        }

        async def check(topic: str | None) -> None:
            asked = searches if topic else []
            if not self._may_spend(len(asked) + len(by_id)):
                return
            first = Probe("", topic, self._control.scope)
            problem, full = await self._ask_all(asked, first)
            seen = Observation(False, problem, bool(asked), looked_up, full, names[bool(asked)])
            for count, place in enumerate(by_topic[topic]):
                if count and not self._may_spend(len(by_id)):
                    return
                own = None
                if by_id:
                    memory_id = self._members[place].memory_id or ""
                    own, _ = await self._ask_all(by_id, first._replace(memory_id=memory_id))
                self._seen[place] = seen._replace(problem=own) if own and not problem else seen

        await _each(list(by_topic), check, self._workers)

    def _may_spend(self, calls: int) -> bool:
        if calls == 0:
            return True
        reader = self._reader
        late = bool(self._seen) and reader.target.clock.running() > self._stop_at
        over = reader.limit is not None and self._promised + calls > reader.limit
        if late or over or self._failures >= _FAILURES_IN_A_ROW:
            return False
        self._promised += calls
        return True

    async def _ask_all(self, reads: list[Read], probe: Probe) -> tuple[Reason | None, bool]:
        problem, full, answered = None, False, not reads
        for read in reads:
            reply = await self._reader.ask(read, probe)
            problem = problem or (reply.failure.reason if reply.failure else None)
            full |= reply.page_full
            answered |= not reply.failure
        if reads:
            self._failures = 0 if answered else self._failures + 1
        return problem, full


async def _each[T](items: list[T], work: Callable[[T], Awaitable[None]], workers: int) -> None:
    async def drain(queue: Iterable[T]) -> None:
        for item in queue:
            await work(item)

    queue = iter(items)
    if min(workers, len(items)) <= 1:
        return await drain(queue)
    async with asyncio.TaskGroup() as group:
        for _ in range(min(workers, len(items))):
            group.create_task(drain(queue))
