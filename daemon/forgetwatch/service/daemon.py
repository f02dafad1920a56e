"""The daemon's parts, put together."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial

from forgetwatch import __version__, http_client, state_dir
from forgetwatch.alerts.courier import Courier
from forgetwatch.clock import Clock
from forgetwatch.config.load import Config
from forgetwatch.errors import ConfigError, Failure, StoreUnavailable
from forgetwatch.keys import Keys
from forgetwatch.logs import log
from forgetwatch.service import chores, registration, systemd
from forgetwatch.service.jobs import Jobs
from forgetwatch.store import duties, schema
from forgetwatch.store.database import Database
from forgetwatch.views.tally import Tally
from forgetwatch.watch import purges
from forgetwatch.watch.assistant import Assistant
from forgetwatch.watch.context import (
    CHORES,
    Context,
    receiver_duty,
    set_up,
    target_duty,
)
from forgetwatch.watch.supervisor import Supervisor
from forgetwatch.watch.tombstones import Finder
from forgetwatch.watch.watcher import Watcher
from forgetwatch.words import HOUR

_EVERY = 5.0
# Work that this process brings about wakes its duty at once. Only other replicas' must be polled.
_DUTIES_EVERY, _DUTIES_EVERY_IF_SHARED = 15.0, 1.0
_STOP_WITHIN = 4.0
_NEED_RESTART = ("listen", "state_dir", "database", "secret_key", "tls")


class Daemon:
    def __init__(self, ctx: Context) -> None:
        self.ctx, self.jobs = ctx, Jobs(ctx.clock)
        self.api_token = ctx.config.read_api_token()
        self.watchers: dict[str, Watcher] = {}
        self.tally, self.assistant = Tally(ctx), Assistant(ctx, self.watchers)
        self._chores = chores.Chores(ctx)
        self._heartbeat_at = float("-inf")
        self._every = _DUTIES_EVERY_IF_SHARED if ctx.database.shared else _DUTIES_EVERY
        self._clock_guard: asyncio.Task[None] | None = None
        ctx.wake = self.jobs.wake
        add = self.jobs.add
        add("duties", self._renew_duties, duties.RENEW_EVERY if ctx.database.shared else HOUR)
        add(CHORES, Supervisor(ctx).work, max(self._every, _EVERY))
        add(purges.DEADLINES, partial(purges.send_notices, ctx), _EVERY)
        add("upkeep", self._chores.work, _EVERY)
        add("tally", self.tally.keep_up, _EVERY)
        add("spool", self.assistant.take_in_spool, _EVERY)
        add("heartbeat", self._heartbeat, _EVERY)
        if period := systemd.watchdog_period():
            add("watchdog", self._watchdog, period)

    @classmethod
    @asynccontextmanager
    async def open(cls, config: Config, clock: Clock) -> AsyncIterator[Daemon]:
        """Ready to serve. Nothing happens by itself until `start`."""
        with state_dir.occupy(config.state_dir):
            location = config.database_location
            # A new key would make an existing database unreadable, and hide the real mistake.
            is_first = isinstance(location, str) or not location.exists()
            keys = Keys(config.read_secret_key(create=is_first))
            async with aclosing(Database(location)) as database:
                daemon = cls(Context(config, clock, database, keys))
                try:
                    async with duties.ending_hung_sessions(database):
                        await schema.migrate(database)
                        await daemon.apply(config)
                        if seconds := await chores.jump_while_stopped(daemon.ctx):
                            await chores.follow_jump(daemon.ctx, seconds)
                    yield daemon
                finally:
                    await daemon._stop()

    def start(self) -> None:
        self.jobs.start()
        self._clock_guard = asyncio.create_task(self._guard_clock(), name="clock")
        store = "postgresql" if self.ctx.database.shared else f"sqlite {sqlite3.sqlite_version}"
        log.info("started", version=__version__, listen=self.ctx.config.listen, store=store)

    async def apply(self, config: Config) -> None:
        """Switch to a config, or raise and keep the one that is running."""
        ctx = self.ctx
        if changed := [
            key for key in _NEED_RESTART if getattr(config, key) != getattr(ctx.config, key)
        ]:
            raise ConfigError(f"a change of {changed[0]} needs a restart")
        setups, api_token = set_up(config, ctx.clock, ctx.keys), config.read_api_token()
        await registration.register(ctx, setups)
        ctx.config, ctx.setups, self.api_token = config, setups, api_token
        ctx.meters.start((setup.target for setup in setups.values()), config.receivers)
        # A job whose target or receiver has left the config finds nothing to do.
        for name, section in config.targets.items():
            watcher = self.watchers.setdefault(name, Watcher(ctx, name))
            self.jobs.add(target_duty(name), watcher.work, self._every)
            if section.kind == "cairn-local":
                self.jobs.add(f"finder:{name}", Finder(ctx, name).work, _EVERY)
        for name in config.receivers:
            self.jobs.add(receiver_duty(name), Courier(ctx, name).work, self._every)
        await self._renew_duties()
        await self.assistant.adopt_unwatched()
        self.jobs.wake_all()

    async def readiness(self) -> tuple[list[str], list[str]]:
        """What makes the daemon not ready, and what is only worth knowing."""
        ctx = self.ctx
        if not ctx.database.writing:
            with suppress(StoreUnavailable):
                await self._chores.probe(unless_within=1)
        problems = [ctx.database.trouble] if ctx.database.trouble else []
        if not self.jobs.making_progress():
            problems.append("the scheduler is not making progress")
        return problems, ["the clock jumped within the last hour"] if ctx.clock_has_jumped() else []

    async def follow_clock(self) -> None:
        clock = self.ctx.clock
        offset = clock.now() - clock.steady()
        if seconds := self.ctx.unfollowed_jump():
            self.jobs.restart_turns()
            await chores.follow_jump(self.ctx, seconds)
            self.jobs.wake_all()
        self.ctx.clock_offset = offset

    async def _guard_clock(self) -> None:
        """Not a job, as the scheduler itself is what a jump would stop."""
        while True:
            await asyncio.sleep(1)
            with suppress(StoreUnavailable):
                await self.follow_clock()

    async def _renew_duties(self) -> None:
        config = self.ctx.config
        offered = [CHORES, *map(target_duty, config.targets), *map(receiver_duty, config.receivers)]
        await self.ctx.duties.renew(offered, self.jobs.is_busy)

    async def _watchdog(self) -> None:
        if self.jobs.making_progress():
            systemd.notify("WATCHDOG=1")

    async def _heartbeat(self) -> float | None:
        heartbeat, now = self.ctx.config.heartbeat, self.ctx.clock.steady()
        if heartbeat is None:
            return None
        if now - self._heartbeat_at >= heartbeat.every and not (await self.readiness())[0]:
            self._heartbeat_at, url = now, heartbeat.url.get_secret_value()
            try:
                async with http_client.client(url, {}, timeout=10, max_reply=1 << 20) as client:
                    if not (response := await client.get(url)).is_success:
                        log.warning("heartbeat_failed", cause=f"HTTP {response.status_code}")
            except Failure as failure:
                log.warning("heartbeat_failed", cause=failure.reason)
        return max(self._heartbeat_at + heartbeat.every - self.ctx.clock.steady(), 0.5)

    async def _stop(self) -> None:
        if self._clock_guard:
            self._clock_guard.cancel()
        await self.jobs.stop(_STOP_WITHIN)
        with suppress(StoreUnavailable, TimeoutError):
            async with asyncio.timeout(_STOP_WITHIN):
                for watcher in self.watchers.values():
                    await watcher.matcher.close()
        await self.ctx.duties.close()
