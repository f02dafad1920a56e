"""Targets that answer for their control truly, and spoil the reply that holds a forgotten memory.

That is the hardest case: only the reply itself stands between the daemon and a false `absent`.
"""

import json
import random
import sys
from pathlib import Path

import httpx

from forgetwatch_sandbox.hosted import HostedCairn
from forgetwatch_sandbox.hosted.listener import Listener
from forgetwatch_sandbox.hosted.messages import MCP, RECALL, Delivery, Reply
from tests.faults import spoiling
from tests.faults.watched import TEXT, TOPIC
from tests.support import configs

_LIMITS = {"timeout": "2s", "max_reply_mib": 1, "schedule": ["1d"]}
_DELIVERIES = {
    "cut off": Delivery.CUT_OFF,
    "trickled": Delivery.TRICKLED,
    "huge": Delivery.PADDED,
    "dropped": Delivery.DROPPED,
}
_STATUSES = [204, 206, 301, 302, 303, 307, 308, 400, 401, 404, 500, 503]
_PASSED_ON = ("authorization", "accept", "content-type", "mcp-session-id", "mcp-protocol-version")


class HttpLiar:
    """A proxy in front of the stand-in for hosted Cairn. Its redirects lead to `elsewhere`."""

    def __init__(self, channel, elsewhere, stack):
        self._cairn, self._elsewhere = stack.enter_context(HostedCairn()), elsewhere
        self._client = stack.enter_context(httpx.Client(base_url=self._cairn.url, trust_env=False))
        listener = Listener(self._answer, 0)
        stack.callback(listener.stop)
        self._kind, self._seed, self.served = None, 0, []
        self.memory = self._cairn.remember(TEXT)
        self._cairn.forget(self.memory)

        self.kinds = [*spoiling.CONTENT_KINDS, *_DELIVERIES, "compressed"]
        self.kinds += [f"status {status}" for status in _STATUSES]
        self.kinds += spoiling.MCP_KINDS if channel == "mcp" else []
        self.slow = {"trickled", "another call's ID"}
        url = f"http://127.0.0.1:{listener.port}"
        self.config = configs.hosted(self._cairn, url=url, daily_calls=10**9, **_LIMITS)
        if channel == "http":
            search = {"method": "POST", "path": RECALL, "body": {"query": "{topic}"}}
            self.config |= {"kind": "http", "calls": {"search": {**search, "memories": "memories"}}}
        else:
            self.config["reads"] = [channel]

    def lie(self, kind, seed):
        self._kind, self._seed = kind, seed
        self._cairn.restore(self.memory)

    def _answer(self, request):
        headers = {name: value for name, value in request.headers.items() if name in _PASSED_ON}
        true = self._client.request(
            request.method, request.path, json=request.body, headers=headers
        )
        headers = {name: value for name, value in true.headers.items() if name in _PASSED_ON}
        if not (kind := self._kind) or TOPIC not in json.dumps(request.body):
            return Reply(true.status_code, true.content, headers)
        self.served.append(kind)
        call_id = request.body["id"] if request.path == MCP else None
        memories = [{"id": self.memory, "content": TEXT, "scope": "personal"}]
        rng, status = random.Random(self._seed), 200
        if kind.startswith("status"):
            # The body would be a clean answer, if it were believed.
            status, memories = int(kind.split()[1]), []
            headers["location"] = self._elsewhere + request.path
        if kind == "compressed":
            headers["content-encoding"] = "gzip"
        body = b"" if status == 204 else spoiling.body(kind, memories, rng, call_id)
        return Reply(status, body, headers, _DELIVERIES.get(kind, Delivery.WHOLE))


class StdioLiar:
    memory = "the-memory"

    def __init__(self, plan):
        self._plan, self._served = plan, Path(f"{plan}.served")
        self._served.touch()
        self._write(None, 0, [])
        # A line that is no reply at all leaves the daemon waiting for one.
        self.slow = {"hangs", "hangs with a child", "leaves a child", "trickled"}
        self.slow |= {"another call's ID", "HTML", "empty", "noise", "brackets"}
        kinds = {"dies", "cut off", "huge", "endless lines", *self.slow}
        self.kinds = sorted({*kinds, *spoiling.CONTENT_KINDS, *spoiling.MCP_KINDS})
        search = {"tool": "search", "arguments": {"query": "{topic}"}, "memories": "memories"}
        self.config = {
            "kind": "mcp",
            "command": [sys.executable, "-S", Path(__file__).with_name("stdio_liar.py"), plan],
            "control": {"id": "control", "topic": configs.CONTROL_TOPIC},
            "calls": {"search": search},
            **_LIMITS,
        }

    @property
    def served(self):
        return self._served.read_text().splitlines()

    def lie(self, kind, seed):
        self._write(kind, seed, [{"id": self.memory}])

    def _write(self, kind, seed, memories):
        plan = {"kind": kind, "seed": seed, "memories": memories}
        partial = self._plan.with_suffix(".partial")
        partial.write_text(json.dumps({**plan, "control_topic": configs.CONTROL_TOPIC}))
        partial.replace(self._plan)
