"""Connecting to PostgreSQL."""

from typing import Any

from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from forgetwatch.errors import ConfigError

try:
    import asyncpg
except ImportError:
    raise ConfigError("`database` needs forgetwatch's `postgres` extra to be installed") from None

ERRORS: tuple[type[Exception], ...] = (asyncpg.PostgresError, asyncpg.InterfaceError)


def engine(url: str) -> AsyncEngine:
    def connect() -> Any:
        # asyncpg reads the URL itself, so that libpq's options such as sslmode keep their meaning.
        return asyncpg.connect(
            url, timeout=5, command_timeout=120, server_settings={"application_name": "forgetwatch"}
        )

    return create_async_engine(
        "postgresql+asyncpg://",
        async_creator=connect,
        isolation_level="AUTOCOMMIT",
        pool_size=5,
        max_overflow=5,
        pool_timeout=10,
        pool_use_lifo=True,
        hide_parameters=True,
    )
