"""For commands that reach a target themselves, and so work before any daemon runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from forgetwatch import logs
from forgetwatch.chunks import chunks
from forgetwatch.cli.client import Client, Unreachable
from forgetwatch.clock import Clock
from forgetwatch.config.load import load_own
from forgetwatch.errors import ConfigError, Refused
from forgetwatch.rounds.reader import Reader
from forgetwatch.targets import kinds
from forgetwatch.targets.base import Target
from forgetwatch.words import MAX_BATCH


def load_target(name: str) -> Target:
    config = load_own("targets", only=name)
    if name not in config.targets:
        raise ConfigError(f"the config has no target named {name}")
    return kinds.build(name, config.targets[name], Clock())


@asynccontextmanager
async def reading(target: Target, *, report: bool = True) -> AsyncIterator[Reader]:
    """A fresh connection. A running daemon is told the IDs, as any of them could be a sighting."""
    logs.configure("error")
    began = target.clock.running()
    async with target.connect() as connection:
        reader = Reader(target, connection, lambda _: None)
        try:
            yield reader
        finally:
            if report:
                _tell_daemon(target.name, reader.returned, target.clock.running() - began)


def _tell_daemon(target: str, returned: set[str], took: float) -> None:
    with suppress(Unreachable, Refused, ConfigError):
        for some in chunks(sorted(returned), MAX_BATCH):
            Client(30).post(
                "/v1/observations/recall",
                target=target,
                by="doctor",
                memories=[{"id": memory_id} for memory_id in some],
                took_seconds=min(took, 3600),
            )
