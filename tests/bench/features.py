"""Each feature at a usual size, and at ten times that."""

import json
import random
import statistics
import sys
import time
from signal import SIGKILL, SIGSTOP

from tests.bench import recall_server
from tests.bench.recall_server import CONTROL, id_of, text_of
from tests.bench.tools import cpu_seconds, figure, register, seconds, wait_until_checked


def run(bench):
    _hook(bench)
    for scale in (1, 10):
        _evidence(bench, 10_000 * scale)
        _scan(bench, 100 * scale)
        _lookalikes(bench, 300 * scale)
        for transport in ("stdio", "Streamable HTTP"):
            _mcp(bench, transport, 1_000 * scale)


def _hook(bench):
    """How long the assistant waits, after a recall of twelve memories."""
    found = [{"id": id_of(str(n)), "content": text_of(str(n)) * 4} for n in range(12)]
    event = {"tool_name": "mcp__cairn__recall_memory", "tool_input": {"query": "parcel"}}
    event["tool_response"] = [{"type": "text", "text": json.dumps({"memories": found})}]
    with bench.daemon(bench.hosted()) as daemon:
        for state, signals in (("running", ()), ("hung", [SIGSTOP]), ("down", [SIGKILL])):
            for one in signals:
                daemon.child.send_signal(one)
            taken = []
            for _ in range(11):
                taken.append(seconds(lambda: daemon.cli("hook", "bench", stdin=json.dumps(event))))
                time.sleep(0.2)  # The assistant's next call is never sooner.
            figure(f"`hook`, with the daemon {state}", 1000 * statistics.median(taken), "ms")


def _evidence(bench, count):
    with bench.daemon(bench.listing()) as daemon:
        pages = bench.calls("page")
        daemon.cli("import", "bench", register(daemon, count))
        wait_until_checked(daemon)
        figure(
            f"calls for {count:,} requests on a listing of 10 pages", bench.calls("page") - pages
        )
        for form in ("html", "csv", "json"):
            taken = seconds(lambda form=form: daemon.cli("report", "-o", f"report.{form}"))
            figure(f"`report` of {count:,} requests, {form}", taken, "s")
        figure("`verify` of that report", seconds(lambda: daemon.cli("verify", "report.json")), "s")
        figure("`verify` of that database", seconds(lambda: daemon.cli("verify")), "s")
        one = seconds(lambda: daemon.cli("report", "--request", "7", "-o", "one.html"), 5)
        figure("`report` of one request among them", one, "s")


def _scan(bench, megabytes):
    path, chance = bench.folder / "store.jsonl", random.Random(1)
    lines = [f'{{"id": "{id_of(str(n))}", "text": "{text_of(str(n))}"}}\n' for n in range(50_000)]
    with path.open("w") as file:
        while file.tell() < megabytes << 20:
            file.writelines(chance.sample(lines, 5000))
    with bench.daemon(bench.listing() | {"files": [str(path)]}) as daemon:
        phrase = "Robin's dentist appointment is on Friday, for a root canal."
        figure(
            f"`scan` of {megabytes:,} MiB",
            seconds(lambda: daemon.cli("scan", "bench", stdin=phrase)),
            "s",
        )
    path.unlink()


def _lookalikes(bench, count):
    """Fingerprints come in as the hook sends them. Each reply then holds three texts to compare.

    All are made of 39 words and six digits, so each text shares an anchor with many fingerprints.
    """
    with bench.daemon(bench.hosted(schedule=["1d"])) as daemon:
        for number in range(count):
            topic = f"subject {number}"
            seen = {"id": id_of(topic), "text": text_of(topic)}
            recall = {"target": "bench", "by": "assistant", "query": topic, "memories": [seen]}
            daemon.api.post("/v1/observations/recall", json=recall).raise_for_status()
            forget = {"target": "bench", "memory_id": seen["id"]}
            daemon.api.post("/v1/observations/forget", json=forget).raise_for_status()
        each = _cpu_per_check(daemon, 1000)
        figure(f"CPU per 1,000 checks, matching {count:,} fingerprints", 1000 * each, "s")


def _mcp(bench, transport, count):
    search = {
        "tool": "recall",
        "arguments": {"query": "{topic}"},
        "memories": "memories",
        "text": "content",
    }
    command = [sys.executable, recall_server.__file__, "stdio"]
    server = {"command": command} if transport == "stdio" else {"url": f"{bench.url}/mcp"}
    with bench.daemon(
        {"kind": "mcp", "control": CONTROL, "calls": {"search": search}, **server}
    ) as daemon:
        daemon.cli("track", "bench", "first", "--topic", "loads the SDK")
        each = _cpu_per_check(daemon, count)
        figure(f"CPU per 1,000 checks of {count:,}, MCP over {transport}", 1000 * each, "s")


def _cpu_per_check(daemon, count):
    """Of new requests, with their import."""
    wait_until_checked(daemon)
    cpu = cpu_seconds(daemon.child.pid)
    daemon.cli("import", "bench", register(daemon, count))
    wait_until_checked(daemon, every=0.5)
    return (cpu_seconds(daemon.child.pid) - cpu) / count
