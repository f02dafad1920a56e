import pytest

from forgetwatch_sandbox.inbox import Inbox
from tests.support import configs


@pytest.fixture
def other_inbox():
    with Inbox() as opened:
        yield opened


@pytest.fixture
def watch(start_rig, cairn):
    """`await watch(ops={...})` gives a rig with those receivers and the target `work`."""

    async def start(**receivers):
        work = configs.hosted(cairn, daily_calls=100_000)
        return await start_rig(targets={"work": work}, receivers=receivers)

    return start


@pytest.fixture
def sighting(cairn):
    """Tracks a memory that is still there, which raises `memory.reappeared`."""

    async def track(rig, topic="dentist appointment", target="work"):
        memory = cairn.remember(f"Robin has a {topic} on Friday, and would rather not go.")
        request = await rig.track(target, memory, topic)
        await rig.settle()
        return request

    return track


@pytest.fixture
def resolve(cairn):
    async def acknowledge(rig, request):
        cairn.forget(request["memory_id"])
        rig.clock.advance(1)
        await rig.check(request)
        await rig.post(f"/v1/requests/{request['id']}/ack")
        await rig.settle()

    return acknowledge
