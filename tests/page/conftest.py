import pytest

from tests.page.visitor import VIEWER, Visitor
from tests.support import configs


@pytest.fixture
async def rig(start_rig, cairn):
    work = configs.hosted(cairn, daily_calls=10_000)
    return await start_rig(targets={"work": work}, viewer_token=VIEWER)


@pytest.fixture
async def operator(rig):
    return await Visitor(rig).sign_in(rig.daemon.api_token)


@pytest.fixture
async def viewer(rig):
    return await Visitor(rig).sign_in(VIEWER)
