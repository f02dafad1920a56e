"""Bad replies over every transport, to one daemon under a memory cap."""

import random
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil

from forgetwatch_sandbox.inbox import Inbox
from tests.bench.tools import peak_mib, wait_until_checked
from tests.faults.liars import HttpLiar, StdioLiar
from tests.faults.scale import SEED, scaled
from tests.faults.watched import TOPIC
from tests.faults.workload import assert_sound
from tests.support.process import wait_for

# Besides one of each kind. Several stdio targets share their kinds, as many end in a timeout.
RANDOM_REPLIES = {"rest": 3500, "http": 3500, "mcp": 2000, "stdio": 1000}
TARGETS = {"rest": 1, "http": 1, "mcp": 1, "stdio": 3}


def check(daemon, request):
    return daemon.api.post(f"/v1/requests/{request['id']}/check").raise_for_status().json()


def hear_out(daemon, name, liar, kinds, rng):
    body = {"target": name, "memory_id": liar.memory, "topic": TOPIC, "action": "track"}
    request = daemon.api.post("/v1/requests", json=body).raise_for_status().json()
    # Without a baseline, a believed reply gives `unproven`: here the same fault as `absent`.
    wait_for(lambda: check(daemon, request)["state"] == "unproven")
    for kind in kinds:
        before = len(liar.served)
        liar.lie(kind, rng.getrandbits(32))

        def served_and_checked(kind=kind, before=before):
            checked = check(daemon, request)
            assert checked["run"]["verdict"] in ("inconclusive", "reappeared"), (name, kind)
            return kind in liar.served[before:]

        # On a loaded machine, the control can time out first.
        wait_for(served_and_checked, within=120)
    liar.lie(None, 0)
    wait_for(lambda: check(daemon, request)["run"]["verdict"] == "reappeared")
    return len(kinds)


def test_no_bad_reply_proves_absence_or_does_harm(new_process, tmp_path):
    with ExitStack() as stack, Inbox() as elsewhere:
        elsewhere.status, elsewhere.reply_body = 200, b'{"memories": []}'
        liars, plans = {}, {}
        for channel, count in TARGETS.items():
            for number in range(count):
                name = f"{channel}{number}"
                rng = random.Random(f"{SEED} {name}")
                liar = liars[name] = (
                    StdioLiar(tmp_path / f"{name}.plan")
                    if channel == "stdio"
                    else HttpLiar(channel, elsewhere.url, stack)
                )
                weights = [0.2 if kind in liar.slow else 1 for kind in liar.kinds]
                more = scaled(0, RANDOM_REPLIES[channel] // count)
                kinds = liar.kinds[number::count] + rng.choices(liar.kinds, weights, k=more)
                plans[name] = liar, kinds, rng
        daemon = new_process(targets={name: liar.config for name, liar in liars.items()}).start()
        resource.prlimit(daemon.child.pid, resource.RLIMIT_DATA, (400 << 20, 400 << 20))
        with ThreadPoolExecutor(len(liars)) as pool:
            heard = sum(pool.map(lambda name: hear_out(daemon, name, *plans[name]), plans))

        assert elsewhere.received == []
        process = psutil.Process(daemon.child.pid)
        wait_for(lambda: not running_in(tmp_path) and not process.children())
        wait_for(lambda: process.num_fds() < 60)
        print(f"{heard} bad replies; {process.memory_info().rss >> 20} MiB at the end")
    assert daemon.api.get("/readyz").status_code == 200
    assert "dentist" not in daemon.log
    assert_sound(daemon)


def test_a_round_keeps_no_bytes_of_its_failed_replies(new_process):
    with ExitStack() as stack:
        liar = HttpLiar("rest", "", stack)
        liar.lie("huge", 0)
        daemon = new_process(targets={"work": liar.config}).start()
        before = peak_mib(daemon.child.pid)
        rows = [
            {"target": "work", "memory_id": f"m{n}", "topic": f"{TOPIC} {n}"} for n in range(200)
        ]
        daemon.api.post("/v1/requests/batch", json={"requests": rows}).raise_for_status()
        wait_until_checked(daemon)
        assert len(liar.served) >= len(rows)
        assert peak_mib(daemon.child.pid) - before < 80


def running_in(folder):
    """An orphan is no longer the daemon's child, so it is known by its arguments."""
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if any(part.startswith(f"{folder}/") for part in process.info["cmdline"] or ())
    ]
