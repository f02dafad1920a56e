from tests.replicas.databases import database, postgres_server, postgres_url  # noqa: F401
