"""Real processes that die or hang, and a database that does."""

import asyncio
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import asyncpg
import pytest

from forgetwatch_sandbox.hosted import HostedCairn
from tests.faults import watched
from tests.faults.scale import SEED, scaled
from tests.faults.watched import start_watching, track
from tests.faults.workload import Workload, assert_sound
from tests.peers.postgres import PASSWORD
from tests.support.process import wait_for

TAKEOVER = 30
"""The promise, in seconds."""


@pytest.fixture
def config(live_cairn, inbox):
    return watched.config(live_cairn, inbox)


def duties(replica):
    lists = [event["duties"] for event in replica.events if event["event"] == "duties"]
    return lists[-1] if lists else []


@asynccontextmanager
async def paused_inside_a_write(replica, url):
    """Its write is kept waiting on a table until it has been paused, write lock in hand."""
    blocker = await asyncpg.connect(url)
    with ThreadPoolExecutor(1) as pool:
        async with blocker.transaction():
            await blocker.execute("LOCK history IN EXCLUSIVE MODE")
            answer = pool.submit(track, replica)
            waiting = "SELECT 1 FROM pg_locks WHERE relation = 'history'::regclass AND NOT granted"
            while not await blocker.fetchval(waiting):
                await asyncio.sleep(0.02)
            replica.child.send_signal(signal.SIGSTOP)
        await blocker.close()
        try:
            yield
        finally:
            replica.child.send_signal(signal.SIGCONT)
    assert answer.result().status_code == 503


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "paused"])
def test_another_replica_takes_over(new_replica, config, live_cairn, inbox, how):
    replicas = [new_replica(**config) for _ in range(2)]
    memory = start_watching(replicas[0], live_cairn)["memory_id"]
    replicas[1].start()
    wait_for(lambda: all(map(duties, replicas)))
    (lost,) = wait_for(lambda: [one for one in replicas if "target:work" in duties(one)])
    replicas.remove(lost)
    lost.child.send_signal(how)
    live_cairn.restore(memory)
    wait_for(inbox.alerts, within=TAKEOVER)
    wait_for(lambda: duties(replicas[0]) == ["chores", "receiver:ops", "target:work"])
    assert len(inbox.received) == 1


async def test_a_replica_paused_inside_a_write_is_put_out_and_comes_back(
    new_replica, config, live_cairn, inbox, postgres_url
):
    paused, other = new_replica(**config), new_replica(**config)
    memory = start_watching(paused, live_cairn)["memory_id"]
    other.start()
    async with paused_inside_a_write(paused, postgres_url):
        live_cairn.restore(memory)
        wait_for(inbox.alerts, within=TAKEOVER)
    wait_for(lambda: track(paused).status_code == 201)
    assert len(other.api.get("/v1/requests").json()["items"]) == 2
    assert len(inbox.received) == 1
    assert_sound(paused)


async def test_a_replica_can_start_while_the_only_other_hangs_inside_a_write(
    new_replica, config, postgres_url
):
    async with paused_inside_a_write(new_replica(**config).start(), postgres_url):
        fresh = new_replica(**config).start()
        wait_for(lambda: "target:work" in duties(fresh))


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_without_its_database_it_says_so_and_then_recovers(
    own_server, new_replica, config, live_cairn, inbox, fault
):
    replica = new_replica(**config, database=own_server.new_database())
    memory = start_watching(replica, live_cairn)["memory_id"]
    own_server.stop() if fault == "stopped" else own_server.freeze()

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: track(replica), range(20)))
    assert {(a.status_code, a.json()["error"]) for a in answers} == {(503, "database_unavailable")}
    ready = replica.api.get("/readyz")
    assert ready.status_code == 503 and "database" in ready.json()["problems"][0]
    assert "forgetwatch_database_up 0.0" in replica.api.get("/metrics").text
    assert replica.api.get("/healthz").status_code == 200

    live_cairn.restore(memory)
    own_server.start() if fault == "stopped" else own_server.thaw()
    wait_for(inbox.alerts)
    wait_for(lambda: replica.api.get("/readyz").status_code == 200)
    assert track(replica).status_code == 201
    assert PASSWORD not in replica.log + ready.text + answers[0].text
    assert_sound(replica)


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        (PASSWORD, "wrong-hunter2", 3, "refused the user or the password"),
        ("/test", "/missing", 3, "does not exist"),
        ("/test", "/postgres?application_name=", 3, "lacks a privilege"),
        (f"{PASSWORD}@", "x@127.0.0.1:hunter2@", 2, "percent-encode"),
        ("/test", "/test?sslmode=hunter2", 2, "URL cannot be read"),
    ],
    ids=["password", "database", "privilege", "unescaped", "option"],
)
def test_a_url_that_does_not_work_is_explained_and_never_shown(
    new_replica, postgres_url, old, new, code, said
):
    done = new_replica(database=postgres_url.replace(old, new)).cli("run", expect=code)
    assert said in done.stderr
    assert "hunter2" not in done.stdout + done.stderr and PASSWORD not in done.stdout + done.stderr


def test_chaos_loses_nothing_and_exceeds_no_budget(own_server, new_replica, live_cairn, inbox):
    rng, laps = random.Random(SEED), scaled(1, 12)
    strikes = ["kill", "kill", "pause", "pause", "restart", "crash"] * laps
    with HostedCairn() as capped:
        workload = Workload(live_cairn, capped, inbox, cap=150 * laps, seed=SEED)
        config = {**workload.config, "database": own_server.new_database()}
        replicas = [new_replica(**config).start() for _ in range(3)]
        with workload.running(replicas):
            wait_for(lambda: workload.came_back and capped.calls)
            for strike in rng.sample(strikes, len(strikes)):
                victim = rng.choice(replicas)
                if strike == "kill":
                    assert victim.stop(signal.SIGKILL) == -signal.SIGKILL, victim.log
                    victim.start()
                elif strike == "pause":
                    victim.child.send_signal(signal.SIGSTOP)
                    # Past 15 seconds, the others take its work.
                    time.sleep(rng.uniform(0, scaled(4, 25)))
                    victim.child.send_signal(signal.SIGCONT)
                else:
                    own_server.restart(crash=strike == "crash")
                time.sleep(rng.uniform(0, 3))
        workload.assert_nothing_lost(replicas[0])
    for replica in replicas:
        assert replica.child.poll() is None and PASSWORD not in replica.log
        assert_sound(replica)
