"""The daemon inside the test's process, on a clock that the test moves.

Its targets and receivers are reached over real sockets. No job runs until `settle` or `advance`.
"""

from contextlib import AsyncExitStack

import httpx

from forgetwatch.api.app import build_app
from forgetwatch.config.load import load
from forgetwatch.service.daemon import Daemon
from tests.support.clock import FakeClock
from tests.support.configs import to_toml


class Rig:
    def __init__(self, folder, config, clock=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.config = {"state_dir": "state", **config}
        self.config_path, self.state_dir = folder / "config.toml", folder / "state"
        self.clock = clock or FakeClock()
        self._stack = AsyncExitStack()

    def _load(self):
        self.config_path.write_text(to_toml(self.config))
        return load(self.config_path)

    async def start(self):
        self.daemon = await self._stack.enter_async_context(Daemon.open(self._load(), self.clock))
        self.api = await self._stack.enter_async_context(
            httpx.AsyncClient(
                transport=httpx.ASGITransport(build_app(self.daemon)),
                base_url="http://forgetwatch.test",
                headers={"authorization": f"Bearer {self.daemon.api_token}"},
            )
        )
        return self

    async def stop(self):
        await self._stack.aclose()

    async def restart(self, downtime=0):
        """Picks up any change to `config`."""
        await self.stop()
        self.clock.advance(downtime)
        await self.start()

    async def reload(self):
        await self.daemon.apply(self._load())

    async def settle(self):
        """Do all the work that is due. Returns in how many seconds there is known to be more."""
        await self.daemon.follow_clock()
        jobs = list(self.daemon.jobs.by_name.values())
        jobs.sort(key=lambda job: _ORDER.get(job.name.partition(":")[0], 0))
        waits = []
        for job in jobs:
            while (wait := await job.work()) is not None and wait <= 0:
                pass
            waits += [wait] if wait else []
        return min(waits, default=None)

    async def advance(self, seconds, step=None):
        """Move the clock, in steps of at most `step`, and sooner where work is known to be due."""
        while seconds > 0:
            wait = await self.settle() if step else None
            moved = min(seconds, step or seconds, (wait or seconds) + 0.001)
            self.clock.advance(moved)
            seconds -= moved
        await self.settle()

    async def call(self, method, path, body=None, expect=(200, 201, 204), **query):
        response = await self.api.request(method, path, json=body, params=query)
        assert response.status_code in expect, response.text
        return response.json() if response.content else None

    async def get(self, path, **query):
        return await self.call("GET", path, **query)

    async def post(self, path, expect=(200, 201, 204), **body):
        return await self.call("POST", path, body or None, expect)

    async def forget(self, target, memory_id, topic=None, **more):
        body = {"target": target, "memory_id": memory_id, "topic": topic, **more}
        return await self.post("/v1/requests", action="forget", **body)

    async def track(self, target, memory_id, topic=None, **more):
        body = {"target": target, "memory_id": memory_id, "topic": topic, **more}
        return await self.post("/v1/requests", action="track", **body)

    async def show(self, request):
        return await self.get(f"/v1/requests/{request['id']}")

    async def check(self, request):
        return await self.post(f"/v1/requests/{request['id']}/check")

    async def history(self, request):
        return (await self.get(f"/v1/requests/{request['id']}/history"))["items"]


_ORDER = {"target": 1, "chores": 2, "deadlines": 2, "receiver": 3, "upkeep": 4}


def verdict(request):
    return request["state"], request["reason"]
