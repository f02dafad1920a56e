"""What the real processes load of their libraries, and what they tell them."""

import json

from tests.support import configs

LIST_MODULES = """
import atexit, json, sys
atexit.register(lambda: print(json.dumps({"modules": [*sys.modules]}), file=sys.stderr))
"""

# As an agent does that a platform adds to every Python process.
AGENT = """
import sys
from opentelemetry import trace

class Provider(trace.TracerProvider):
    def get_tracer(self, name, *_, **__):
        print("traced by", name, file=sys.stderr)
        return trace.NoOpTracer()

trace.set_tracer_provider(Provider())
print("agent loaded", file=sys.stderr)
"""


def at_each_start(tmp_path, source):
    (tmp_path / "sitecustomize.py").write_text(source)
    return {"PYTHONPATH": str(tmp_path)}


def test_what_is_not_used_is_not_loaded(new_process, live_cairn, tmp_path):
    work = configs.hosted(live_cairn, reads=["rest"])
    daemon = new_process(at_each_start(tmp_path, LIST_MODULES), targets={"work": work}).start()
    by_status = set(json.loads(daemon.cli("status").stderr)["modules"])
    assert "typer" in by_status and not by_status & {"pydantic", "httpx", "sqlalchemy", "rich"}

    memory = live_cairn.remember("Robin's dentist appointment is on Friday, for a root canal.")
    assert daemon.json("forget", "work", memory, "--topic", "dentist")["state"] == "absent"
    daemon.stop()
    by_daemon = set(daemon.events[-1]["modules"])
    assert "sqlalchemy" in by_daemon
    assert not by_daemon & {"alembic", "sqlalchemy.orm", "rich", "pygments"}


def test_api_calls_are_not_given_to_a_tracing_agent(new_process, tmp_path):
    daemon = new_process(at_each_start(tmp_path, AGENT)).start()
    daemon.api.get("/v1/requests", params={"memory_id": "robin-dentist"}).raise_for_status()
    assert "agent loaded" in daemon.log and "traced by" not in daemon.log
