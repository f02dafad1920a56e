"""A user who keeps forgetting and tracking, whatever happens to the daemons, and takes notes."""

import random
import threading
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from tests.support import configs
from tests.support.process import wait_for


def invent(rng):
    """A text like no other, and a topic that finds only it."""
    words = ["".join(rng.choices("bcdfghklmnprstvz", k=8)) for _ in range(12)]
    return " ".join(words), " ".join(words[:2])


def all_requests(daemon, **query):
    found = []
    while True:
        page = daemon.api.get("/v1/requests", params={"limit": 1000, **query})
        page = page.raise_for_status().json()
        found += page["items"]
        if page["next"] is None:
            return found
        query["cursor"] = page["next"]


def recalls(cairn):
    """The calls that use up the quota: session-start does not."""
    return sum(call.name == "recall" for call in cairn.calls)


def assert_sound(daemon):
    """It has not failed inside, and its history verifies."""
    assert [event for event in daemon.events if event["event"] == "internal_error"] == []
    assert "Traceback" not in daemon.log
    daemon.cli("verify")


class Workload:
    """`work` has no cap. `capped`, on a server of its own, gets nothing but scheduled calls."""

    def __init__(self, cairn, capped_cairn, inbox, cap, seed):
        self._cairn, self._capped_cairn, self._inbox, self._cap = cairn, capped_cairn, inbox, cap
        self._rng = random.Random(seed)
        rest = {"reads": ["rest"]}
        self.config = {
            "api_token": "a-token-that-all-the-replicas-share",
            "targets": {
                "work": configs.hosted(cairn, daily_calls=10**9, schedule=["1s", "20s"], **rest),
                "capped": configs.hosted(capped_cairn, daily_calls=cap, schedule=["1s"], **rest),
            },
            "receivers": {"ops": configs.webhook(inbox)},
        }
        self.accepted, self.sent_to_forget, self.came_back = set(), set(), set()
        self._next_comeback = 0.0

    @contextmanager
    def running(self, daemons):
        done = threading.Event()
        headers = {"authorization": f"Bearer {self.config['api_token']}"}

        def work():
            with httpx.Client(headers=headers, timeout=5, trust_env=False) as self._client:
                while not done.wait(0.1):
                    self._url = self._rng.choice(daemons).url
                    self._rng.choice([self._forget, self._track, self._batch, self._comeback])()

        with ThreadPoolExecutor(1) as pool:
            user = pool.submit(work)
            try:
                yield
            finally:
                done.set()
        user.result()

    def _post(self, path, body=None):
        """None unless the daemon said that it was done."""
        try:
            response = self._client.post(self._url + path, json=body)
        except httpx.TransportError:
            return None
        # 424: a paused daemon finds on waking that its call to the target has timed out.
        assert response.status_code in (200, 201, 424, 503), response.text
        return response.json() if response.is_success else None

    def _gone(self, target):
        memory = str(uuid.UUID(int=self._rng.getrandbits(128), version=4))
        return {"target": target, "memory_id": memory, "topic": f"long gone {memory[0]}"}

    def _track(self):
        row = self._gone(self._rng.choice(["work", "capped"]))
        if self._post("/v1/requests", {**row, "action": "track"}):
            self.accepted.add(row["memory_id"])

    def _batch(self):
        rows = [self._gone("work") for _ in range(5)]
        if self._post("/v1/requests/batch", {"requests": rows}):
            self.accepted.update(row["memory_id"] for row in rows)

    def _forget(self):
        text, topic = invent(self._rng)
        memory = self._cairn.remember(text)
        self.sent_to_forget.add(memory)
        body = {"target": "work", "memory_id": memory, "topic": topic, "action": "forget"}
        if request := self._post("/v1/requests", body):
            self.accepted.add(memory)
        return request

    def _comeback(self):
        """Once the daemon shows the sighting, the memory goes again: only the record is left."""
        # Any faster would be a flood, whose messages are held back for minutes.
        if time.monotonic() < self._next_comeback:
            return
        request = self._forget()
        if not request or request["state"] != "absent":
            return
        self._next_comeback = time.monotonic() + 2.5
        self._cairn.restore(request["memory_id"])
        self.came_back.add(request["memory_id"])
        checked = self._post(f"/v1/requests/{request['id']}/check")
        if checked and checked["state"] == "reappeared":
            self._cairn.forget(request["memory_id"])

    def assert_nothing_lost(self, daemon):
        def alerts():
            return [one["data"] for one in self._inbox.alerts("memory.reappeared", "firing")]

        def alerted():
            return sorted(memory for alert in alerts() for memory in alert["memory_ids"])

        def settled():
            status = daemon.api.get("/v1/status").json()
            work = next(target for target in status["targets"] if target["name"] == "work")
            waiting = work["requests"]["pending"] + status["receivers"][0]["undelivered"]
            return not waiting and self.came_back <= set(alerted())

        assert self.accepted and self.came_back
        wait_for(lambda: daemon.api.get("/readyz").is_success and settled(), within=240, every=0.5)
        states = {request["memory_id"]: request["state"] for request in all_requests(daemon)}
        assert self.accepted <= set(states)
        assert {one for one, state in states.items() if state == "reappeared"} == self.came_back
        assert alerted() == sorted(self.came_back)
        for memory in self.sent_to_forget:
            if self._cairn.is_live(memory):
                assert states.get(memory) not in ("absent", "unproven")
            else:
                assert memory in states, "deleted, but not under watch"

        bodies = defaultdict(set)
        for delivery in self._inbox.received:
            bodies[delivery.headers["webhook-id"]].add(delivery.body)
        differing = [tries for tries in bodies.values() if len(tries) > 1]
        assert {len(tries) for tries in bodies.values()} == {1}, differing

        # A reservation is settled only downwards, to what was called: so count the calls first.
        made = recalls(self._capped_cairn)
        capped = daemon.api.get("/v1/status").json()["targets"][0]
        assert 0 < made <= self._cap - capped["calls_left"] <= self._cap
        print(
            f"{len(self.accepted)} requests accepted, {len(self.came_back)} comebacks alerted in "
            f"{len(self._inbox.received)} deliveries, {made} of {self._cap} capped calls made"
        )
