"""Periodic jobs. Each has its own task, so that a slow one delays no other."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger

from forgetwatch.clock import Clock
from forgetwatch.errors import StoreUnavailable
from forgetwatch.logs import describe, log
from forgetwatch.rules.schedule import backoff
from forgetwatch.words import MINUTE

Work = Callable[[], Awaitable[float | None]]
"""Does what is due, and returns in how many seconds there is more, if it knows."""

# Longer than any round, with a listing that is begun three times.
_STUCK_AFTER = 60 * MINUTE
_SILENT_AFTER = 20.0


class _Every(BaseTrigger):  # type: ignore[misc]
    """Counts from now. An interval trigger lists every missed turn: millions after a clock jump."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, _previous: datetime | None, now: datetime) -> datetime:
        return now + self._interval


class Job:
    def __init__(self, name: str, work: Work, every: float, clock: Clock) -> None:
        self.name, self.work, self.every, self._clock = name, work, every, clock
        self.task: asyncio.Task[None] | None = None
        self.busy_since: float | None = None
        self.turn_at = clock.running()
        self._again = False
        self._timer: asyncio.TimerHandle | None = None

    async def turn(self) -> None:
        self.turn_at = self._clock.running()
        if self.task is None or self.task.done():
            self.wake()

    def wake(self) -> None:
        self._again = True
        if self.task is None or self.task.done():
            self.task = asyncio.create_task(self._run(), name=self.name)

    def cancel(self) -> None:
        for pending in (self._timer, self.task):
            if pending:
                pending.cancel()

    async def _run(self) -> None:
        failures = 0
        while self._again:
            self._again, self.busy_since = False, self._clock.running()
            if self._timer:
                self._timer.cancel()
            try:
                wait, failures = await self.work(), 0
            except Exception as error:
                if not isinstance(error, StoreUnavailable):
                    log.error("internal_error", job=self.name, **describe(error))
                # A round whose verdicts cannot be stored must not be repeated at full speed.
                failures += 1
                await asyncio.sleep(backoff(failures, 1, 10))
                wait = 0
            finally:
                self.busy_since = None
            if wait is not None and wait <= 0:
                self._again = True
            elif wait is not None and wait < self.every:
                self._timer = asyncio.get_running_loop().call_later(wait + 0.002, self.wake)
            await asyncio.sleep(0)


class Jobs:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.by_name: dict[str, Job] = {}
        # With APScheduler's default grace of one second, a busy loop would drop turns.
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})

    def add(self, name: str, work: Work, every: float) -> None:
        if name not in self.by_name:
            job = self.by_name[name] = Job(name, work, every, self._clock)
            self._scheduler.add_job(job.turn, _Every(every), id=name)

    def wake(self, name: str) -> None:
        if self._scheduler.running and name in self.by_name:
            self.by_name[name].wake()

    def is_busy(self, name: str) -> bool:
        return name in self.by_name and self.by_name[name].busy_since is not None

    def start(self) -> None:
        self._scheduler.start()
        self.wake_all()

    def wake_all(self) -> None:
        for name in self.by_name:
            self.wake(name)

    def restart_turns(self) -> None:
        """APScheduler keeps wall time, so after a jump back it would wait out the difference."""
        for job in self.by_name.values():
            self._scheduler.reschedule_job(job.name, trigger=_Every(job.every))
        self.wake_all()

    def making_progress(self) -> bool:
        now = self._clock.running()
        return all(
            now - job.turn_at < job.every + _SILENT_AFTER
            and now - (job.busy_since or now) < _STUCK_AFTER
            for job in self.by_name.values()
        )

    async def stop(self, within: float) -> None:
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)
            await asyncio.sleep(0)  # APScheduler stops on the loop's next pass.
        for job in self.by_name.values():
            job.cancel()
        if tasks := [job.task for job in self.by_name.values() if job.task]:
            await asyncio.wait(tasks, timeout=within)
