"""Fixtures that run each `start_rig` test on both databases. A conftest imports all three."""

import pytest

from tests.peers.postgres import postgres

sqlite_only = pytest.mark.parametrize("database", [None], ids=["sqlite"])
"""For a test about SQLite's own files."""


@pytest.fixture(scope="session")
def postgres_server():
    """Shared between tests. One that stops or freezes a server starts its own."""
    with postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    url = postgres_server.new_database()
    yield url
    postgres_server.drop_database(url)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None
