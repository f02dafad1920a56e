"""A million requests on one daemon."""

import re
import time

from tests.bench.recall_server import id_of
from tests.bench.tools import (
    cpu_seconds,
    dated_register,
    figure,
    peak_mib,
    register,
    seconds,
    wait_until_checked,
)

COUNT = 1_000_000
IDLE_FOR = 60
PAGES = {
    "a scrape": "/metrics",
    "a page of the API": "/v1/requests",
    "a deep, filtered page": "/v1/requests?target=bench&state=absent&cursor=5000",
    "a look-up by memory ID": f"/v1/requests?memory_id={id_of('topic 7')}",
    "a page of erasures": "/v1/erasures",
    "the status page": "/",
    "the page of requests": "/requests",
    "the page of erasures": "/erasures",
}


def run(bench):
    for title, write in (("IDs and topics", register), ("dates and erasures", dated_register)):
        print(f"A register of {title}")
        with bench.daemon(bench.listing() | {"schedule": ["1d"]}) as daemon:
            _import(daemon, write(daemon, COUNT))
            _use(daemon)


def _import(daemon, path):
    start = time.perf_counter()
    figure("import of 1,000,000 rows", seconds(lambda: daemon.cli("import", "bench", path)), "s")
    wait_until_checked(daemon, every=1)
    figure("from the import's start until all are checked", time.perf_counter() - start, "s")
    figure("peak memory of the daemon through both", peak_mib(daemon.child.pid), "MiB")
    daemon.stop()
    figure("database", (daemon.state_dir / "forgetwatch.db").stat().st_size / 2**20, "MiB")


def _use(daemon):
    figure("start to ready", seconds(daemon.start), "s")
    time.sleep(3)
    _sign_in(daemon)
    for name, path in PAGES.items():
        taken = seconds(lambda path=path: daemon.api.get(path).raise_for_status(), 21)
        figure(name, 1000 * taken, "ms")
    figure("`forgetwatch status`, whole process", seconds(lambda: daemon.cli("status"), 11), "s")
    cpu = cpu_seconds(daemon.child.pid)
    time.sleep(IDLE_FOR)
    idle = 100 * (cpu_seconds(daemon.child.pid) - cpu) / IDLE_FOR
    figure("idle CPU with nothing due", idle, "% of a core")
    one = seconds(lambda: daemon.cli("report", "--request", "7", "-o", "one.html"))
    figure("`report` of one request", one, "s")
    figure("peak memory of the daemon since that start", peak_mib(daemon.child.pid), "MiB")
    figure("`verify` of the database", seconds(lambda: daemon.cli("verify")), "s")


def _sign_in(daemon):
    form = daemon.api.get("/sign-in").text
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))
    assert daemon.api.post("/sign-in", data=hidden | {"token": daemon.token}).is_redirect
