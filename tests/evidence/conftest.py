import pytest

from tests.replicas.databases import database, postgres_server, postgres_url  # noqa: F401
from tests.support import configs


@pytest.fixture
async def rig(start_rig, cairn, inbox):
    work = configs.hosted(cairn, daily_calls=10_000)
    return await start_rig(targets={"work": work}, receivers={"ops": configs.webhook(inbox)})
