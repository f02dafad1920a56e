"""A million requests on one daemon."""

import re
import time

from tests.bench.recall_server import id_of
from tests.bench.tools import cpu_seconds, figure, peak_mib, register, seconds, wait_until_checked

COUNT = 1_000_000
IDLE_FOR = 60


def run(bench):
    with bench.daemon(bench.listing() | {"schedule": ["1d"]}) as daemon:
        path, start = register(daemon, COUNT), time.perf_counter()
        figure(
            "import of 1,000,000 rows",
            seconds(lambda: daemon.cli("import", "bench", path)),
            "s",
        )
        wait_until_checked(daemon, every=1)
        figure("from the import's start until all are checked", time.perf_counter() - start, "s")
        figure("peak memory of the daemon through both", peak_mib(daemon.child.pid), "MiB")
        daemon.stop()
        figure("database", (daemon.state_dir / "forgetwatch.db").stat().st_size / 2**20, "MiB")
        figure("start to ready", seconds(daemon.start), "s")
        time.sleep(3)
        _sign_in(daemon)
        for name, path in {
            "a scrape": "/metrics",
            "a page of the API": "/v1/requests",
            "a deep, filtered page": "/v1/requests?target=bench&state=absent&cursor=5000",
            "a look-up by memory ID": f"/v1/requests?memory_id={id_of('topic 7')}",
            "the status page": "/",
            "the page of requests": "/requests",
        }.items():
            figure(
                name,
                1000 * seconds(lambda path=path: daemon.api.get(path).raise_for_status(), 21),
                "ms",
            )
        figure(
            "`forgetwatch status`, whole process", seconds(lambda: daemon.cli("status"), 11), "s"
        )
        cpu = cpu_seconds(daemon.child.pid)
        time.sleep(IDLE_FOR)
        figure(
            "idle CPU with nothing due",
            100 * (cpu_seconds(daemon.child.pid) - cpu) / IDLE_FOR,
            "% of a core",
        )
        one = seconds(lambda: daemon.cli("report", "--request", "7", "-o", "one.html"))
        figure("`report` of one request", one, "s")
        figure("`verify` of 2,000,000 history entries", seconds(lambda: daemon.cli("verify")), "s")


def _sign_in(daemon):
    form = daemon.api.get("/sign-in").text
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))
    assert daemon.api.post("/sign-in", data=hidden | {"token": daemon.token}).is_redirect
