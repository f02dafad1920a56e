"""Starting things and measuring them."""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path

import httpx
import psutil

from forgetwatch.rules.dates import format_time
from forgetwatch_sandbox.demo import free_port
from tests.bench import recall_server
from tests.bench.recall_server import CONTROL, id_of
from tests.support.process import Process, wait_for


def figure(name, value, unit=""):
    shown = (
        f"{value:,}"
        if isinstance(value, int)
        else f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 3}f}"
    )
    print(f"{name:<68}{shown:>10} {unit}", flush=True)


def cpu_seconds(*pids):
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def peak_mib(*pids):
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1024


def seconds(action, times=1):
    """The median time that it takes."""
    taken = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        taken.append(time.perf_counter() - start)
    return statistics.median(taken)


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


@contextmanager
def running(*command):
    quiet = subprocess.DEVNULL
    with subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet) as child:
        try:
            yield child
        finally:
            child.kill()


class Bench:
    """A recall server, and a folder for daemons that watch it."""

    def __init__(self, url, folder, command):
        self.url, self.folder, self._command = url, folder, command
        self.server = httpx.Client(base_url=url, trust_env=False)

    def seen(self):
        return self.server.get("/seen").json()

    def calls(self, kind):
        return self.seen()["calls"].get(kind, 0)

    def hosted(self, **more):
        return {
            **{"kind": "cairn-hosted", "url": self.url, "token": "bench", "control": CONTROL},
            **{"reads": ["rest"], "daily_calls": 10**9, **more},
        }

    def listing(self):
        call = {"path": "/memories", "query": {"offset": "{offset}"}}
        call |= {"memories": "memories", "more": "more"}
        return {"kind": "http", "url": self.url, "control": CONTROL, "calls": {"list": call}}

    @contextmanager
    def daemon(self, target, **more):
        receivers = {"ops": {"kind": "webhook", "url": f"{self.url}/webhook"}}
        config = {"targets": {"bench": target}, "receivers": receivers, **more}
        daemon = Process(Path(tempfile.mkdtemp(dir=self.folder)), config, command=self._command)
        try:
            yield daemon.start()
        finally:
            daemon.stop()


@contextmanager
def bench(command):
    url = f"http://127.0.0.1:{(port := free_port())}"
    with (
        running(sys.executable, recall_server.__file__, port),
        tempfile.TemporaryDirectory() as folder,
    ):
        wait_for(lambda: answers(f"{url}/seen"))
        yield Bench(url, Path(folder), command)


def topics(count):
    return [f"topic {number}" for number in range(count)]


def register(daemon, count):
    path = daemon.folder / "register.csv"
    with path.open("w") as file:
        file.write("memory_id,topic\n")
        file.writelines(f"{id_of(topic)},{topic}\n" for topic in topics(count))
    return path


def dated_register(daemon, count):
    """Each row has a time of its own, and every ten share an erasure of the last 20 days."""
    path, chance, now = daemon.folder / "register.csv", random.Random(1), int(time.time())
    with path.open("w") as file:
        file.write("memory_id,topic,forgotten_at,erasure_requested_at,reference\n")
        for number, some in enumerate(batched(topics(count), 10, strict=False)):
            sent = now - chance.randrange(86_400, 20 * 86_400)
            erasure = f"{format_time(sent)[:10]},DSAR-{number}"
            for topic in some:
                forgotten = format_time(sent - chance.randrange(86_400))
                file.write(f"{id_of(topic)},{topic},{forgotten},{erasure}\n")
    return path


def wait_until_checked(daemon, every=0.2):
    def pending():
        return daemon.api.get("/v1/requests", params={"state": "pending", "limit": 1}).json()[
            "items"
        ]

    wait_for(lambda: not pending(), within=1200, every=every)
