"""`forgetwatch run`: the listener, signals, and telling systemd."""

import asyncio
import os
import signal
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
import uvicorn.server

from forgetwatch import logs
from forgetwatch.api.app import build_app
from forgetwatch.clock import Clock
from forgetwatch.config.file import split_listen
from forgetwatch.config.load import Config, Tls, load
from forgetwatch.errors import ConfigError, StoreUnavailable
from forgetwatch.logs import describe, log
from forgetwatch.service import garbage, systemd
from forgetwatch.service.daemon import Daemon

_REQUESTS_MAY_FINISH = 3


class _Server(uvicorn.server.Server):
    def __init__(self, config: uvicorn.Config, stop: asyncio.Event) -> None:
        super().__init__(config)
        self._stop = stop

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second, which is much of an idle daemon's CPU."""
        while not self._stop.is_set():
            await self.on_tick(0)  # Renews the Date header.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), 1)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again afterwards, and cut the shutdown short."""
        yield


async def serve(path: Path) -> None:
    config = load(path)
    logs.configure(config.log_level)
    stop, reload = asyncio.Event(), asyncio.Event()
    loop = asyncio.get_running_loop()
    for number, event in ((signal.SIGTERM, stop), (signal.SIGINT, stop), (signal.SIGHUP, reload)):
        loop.add_signal_handler(number, event.set)

    async with Daemon.open(config, Clock()) as daemon:
        server = _Server(_settings(daemon, config), stop)
        serving = asyncio.create_task(server.serve([_listen(config.listen)]), name="api")
        serving.add_done_callback(lambda _: stop.set())
        reloading = asyncio.create_task(_reload_on(reload, daemon, server, path), name="reload")
        collecting = asyncio.create_task(garbage.collect_by_the_clock(), name="garbage")
        daemon.start()
        systemd.notify("READY=1")
        await stop.wait()
        systemd.notify("STOPPING=1")
        reloading.cancel()
        collecting.cancel()
        await serving
    log.info("stopped")


def _listen(listen: str) -> socket.socket:
    host, port = split_listen(listen)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise ConfigError(f"cannot listen on {listen}: {cause}") from None


def _settings(daemon: Daemon, config: Config) -> uvicorn.Config:
    settings = uvicorn.Config(
        build_app(daemon),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_REQUESTS_MAY_FINISH,
        ssl_certfile=config.tls.cert if config.tls else None,
        ssl_keyfile=config.tls.key if config.tls else None,
    )
    _check_certificate(config.tls)
    settings.load()
    return settings


def _check_certificate(tls: Tls | None) -> None:
    """On a context of its own, as a failed load would spoil the one that is serving."""
    if tls is None:
        return
    try:
        # Without a password, OpenSSL would ask the terminal for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls.cert, tls.key, password="")
    except OSError as error:
        unfit = isinstance(error, ssl.SSLError)
        cause = "they must be a matching pair in PEM, with no password" if unfit else error.strerror
        raise ConfigError(f"cannot use tls.cert and tls.key: {cause}") from None


async def _reload_on(asked: asyncio.Event, daemon: Daemon, server: _Server, path: Path) -> None:
    while await asked.wait():
        asked.clear()
        systemd.reloading()
        try:
            config = load(path)
            _check_certificate(config.tls)
            await daemon.apply(config)
            if config.tls and server.config.ssl:
                server.config.ssl.load_cert_chain(config.tls.cert, config.tls.key)
        except (ConfigError, StoreUnavailable) as error:
            daemon.ctx.reload_error = str(error)
            log.error("reload_failed", cause=str(error))
        except Exception as error:
            # systemd waits for READY, and the next SIGHUP must still be heard.
            daemon.ctx.reload_error = "forgetwatch failed; its log says where"
            log.error("reload_failed", cause="internal_error", **describe(error))
        else:
            daemon.ctx.reload_error = None
            logs.configure(config.log_level)
            log.info("reloaded")
        systemd.notify("READY=1")
