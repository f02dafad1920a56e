"""Connecting to PostgreSQL."""

import time
from typing import Any
from weakref import WeakSet

from sqlalchemy.ext.asyncio import create_async_engine

from forgetwatch.errors import ConfigError

try:
    import asyncpg
except ImportError:
    raise ConfigError("`database` needs forgetwatch's `postgres` extra to be installed") from None

ERRORS: tuple[type[Exception], ...] = (
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
_SETTINGS = {
    "application_name": "forgetwatch",
    # So that the server drops the sessions, and the locks, of a machine that has vanished.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}
_REFUSED_LOGIN = "the database refused the user or the password"
_DAMAGED = "the database reports damaged data"
_CAUSES = {
    "25006": "the database is read-only",
    "28000": _REFUSED_LOGIN,
    "28P01": _REFUSED_LOGIN,
    "3D000": "the database does not exist: create it",
    "42501": "the database's user lacks a privilege: make it the database's owner",
    "53100": "the database's disk is full",
    "53300": "the database has too many connections",
    "57P03": "the database is starting or stopping",
    "XX001": _DAMAGED,
    "XX002": _DAMAGED,
}


class Server:
    def __init__(self, url: str) -> None:
        self._url = url
        self._connections: WeakSet[Any] = WeakSet()
        self._silent_at = float("-inf")
        self.engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=self._connect,
            isolation_level="AUTOCOMMIT",
            pool_size=5,
            max_overflow=5,
            pool_timeout=10,
            pool_use_lifo=True,
            hide_parameters=True,
        )

    async def _connect(self) -> Any:
        # Writers queue for their turn, and must not each wait out the same silence.
        if time.monotonic() - self._silent_at < 1:
            raise TimeoutError
        try:
            # asyncpg reads the URL itself, so that libpq's options such as sslmode keep their use.
            connection = await asyncpg.connect(
                self._url, timeout=5, command_timeout=120, server_settings=_SETTINGS
            )
        except OSError as error:
            if isinstance(error, TimeoutError):
                self._silent_at = time.monotonic()
            raise
        except ValueError, OverflowError, IndexError:
            # Its message quotes the part that it could not read, which may be of the password.
            raise ConfigError(
                "database: the URL cannot be read. Check its options, and percent-encode "
                "characters such as / ? # @ in the password"
            ) from None
        self._connections.add(connection)
        return connection

    def disconnect(self) -> None:
        """Fail every statement that is waiting. A polite close would wait for the server too."""
        for connection in list(self._connections):
            connection.terminate()


def cause(error: BaseException) -> str:
    """Never the driver's own message, which can hold the URL or a row's values."""
    if isinstance(error, TimeoutError):
        return "the database does not answer"
    if isinstance(error, ConnectionRefusedError):
        return "the database refuses connections"
    state = getattr(error, "sqlstate", None) or ""
    detail = f"SQLSTATE {state}" if state else type(error).__name__
    return _CAUSES.get(state, f"the database is unavailable ({detail})")
