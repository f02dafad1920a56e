"""Checks a second on PostgreSQL, with one replica and with two."""

import time
from contextlib import ExitStack

from tests.bench.tools import cpu_seconds, figure, register
from tests.peers.postgres import postgres

TARGETS, EACH, MEASURED_FOR = ("a", "b", "c", "d"), 10_000, 30


def run(bench):
    targets = {name: bench.hosted(schedule=["1s"], account=name) for name in TARGETS}
    with postgres() as server:
        for store, replicas in (("SQLite", 1), ("PostgreSQL", 1), ("PostgreSQL", 2)):
            shared = {"targets": targets, "secret_key": "bench" * 8}
            shared["database"] = server.new_database() if store == "PostgreSQL" else None
            with ExitStack() as stack:
                daemons = [
                    stack.enter_context(bench.daemon(None, **shared)) for _ in range(replicas)
                ]
                for name in TARGETS:
                    daemons[0].cli("import", name, register(daemons[0], EACH))
                time.sleep(15)
                pids = [daemon.child.pid for daemon in daemons]
                checks, cpu = bench.calls("check"), cpu_seconds(*pids)
                time.sleep(MEASURED_FOR)
                checks, cpu = bench.calls("check") - checks, cpu_seconds(*pids) - cpu
            figure(f"{replicas} on {store}, always due: checks a second", checks // MEASURED_FOR)
            figure(f"{replicas} on {store}: cores used by the daemons", cpu / MEASURED_FOR)
