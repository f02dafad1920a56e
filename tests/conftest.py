import pytest
from hypothesis import settings

from forgetwatch import logs
from forgetwatch_sandbox.hosted import HostedCairn
from forgetwatch_sandbox.inbox import Inbox
from tests.support.clock import FakeClock
from tests.support.process import Process
from tests.support.rig import Rig

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def cairn(clock):
    """Hosted Cairn on the test's clock. Beside a real process, use `live_cairn`."""
    with HostedCairn(clock.now) as hosted:
        yield hosted


@pytest.fixture
def live_cairn():
    with HostedCairn() as hosted:
        yield hosted


@pytest.fixture
def inbox():
    with Inbox() as opened:
        yield opened


@pytest.fixture
def database():
    """The config's `database`. A folder's conftest can override it to use PostgreSQL."""


@pytest.fixture
async def start_rig(tmp_path, clock, database):
    """`await start_rig(targets={...}, receivers={...})` gives a started `Rig`."""
    rigs = []

    async def start(**config):
        logs.configure("info")
        rigs.append(Rig(tmp_path / f"rig{len(rigs)}", {"database": database, **config}, clock))
        return await rigs[-1].start()

    yield start
    for rig in rigs:
        await rig.stop()


@pytest.fixture
def new_process(tmp_path):
    """`new_process(targets={...})` gives a `Process` with its config written, not yet started."""
    processes = []

    def new(env=None, **config):
        processes.append(Process(tmp_path / f"daemon{len(processes)}", config, env))
        return processes[-1]

    yield new
    for process in processes:
        process.stop()
        process.api.close()
