import pytest

from tests.peers.postgres import postgres
from tests.replicas.databases import postgres_server, postgres_url  # noqa: F401

SHARED = {"secret_key": "k" * 32, "api_token": "t" * 32}


@pytest.fixture
def own_server():
    """For a test that stops or freezes PostgreSQL."""
    with postgres() as server:
        yield server


@pytest.fixture
def start_replica(postgres_url, start_rig):  # noqa: F811
    """Like `start_rig`. All of a test's replicas share one database and one clock."""
    return lambda **config: start_rig(**{"database": postgres_url, **SHARED, **config})


@pytest.fixture
def new_replica(postgres_url, new_process):  # noqa: F811
    """Like `new_process`."""
    return lambda **config: new_process(**{"database": postgres_url, **SHARED, **config})
