"""A full disk, and a database that is locked or damaged."""

import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.faults import watched
from tests.faults.watched import TOPIC, start_watching, track
from tests.faults.workload import all_requests, assert_sound
from tests.support.process import wait_for


@pytest.fixture
def daemon(new_process, live_cairn, inbox):
    return new_process(**watched.config(live_cairn, inbox))


def problems(daemon):
    response = daemon.api.get("/readyz")
    assert response.status_code == (503 if response.json()["problems"] else 200)
    return response.json()["problems"]


def assert_refused(response, cause):
    assert response.status_code == 503, response.text
    assert cause in response.json()["detail"]


def limit_files(daemon, size):
    resource.prlimit(daemon.child.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("room", [32 << 10, 0], ids=["database", "log too"])
def test_a_full_disk(daemon, live_cairn, inbox, room):
    request = start_watching(daemon, live_cairn)
    memory, kept = request["memory_id"], live_cairn.remember("The spare key is under the mat.")
    limit_files(daemon, room)

    assert_refused(track(daemon), "disk is full")
    forget = {"target": "work", "memory_id": kept, "topic": "spare key", "action": "forget"}
    assert_refused(daemon.api.post("/v1/requests", json=forget), "disk is full")
    assert live_cairn.is_live(kept)
    assert "disk is full" in problems(daemon)[0]
    assert "forgetwatch_database_up 0.0" in daemon.api.get("/metrics").text
    assert "disk is full" in daemon.cli("status", expect=None).stdout

    # Seen once while nothing can be stored, and never again.
    live_cairn.restore(memory)
    assert_refused(daemon.api.post(f"/v1/requests/{request['id']}/check"), "disk is full")
    live_cairn.forget(memory)

    limit_files(daemon, resource.RLIM_INFINITY)
    (alert,) = wait_for(inbox.alerts)
    assert alert["data"]["memory_ids"] == [memory]
    wait_for(lambda: not problems(daemon))
    assert track(daemon).status_code == 201
    assert len(all_requests(daemon)) == 2
    assert_sound(daemon)


def test_a_locked_database(daemon, live_cairn, inbox):
    request = start_watching(daemon, live_cairn)
    with closing(sqlite3.connect(daemon.state_dir / "forgetwatch.db", timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        live_cairn.restore(request["memory_id"])
        assert_refused(track(daemon), "locked by another process")
        assert "locked" in problems(daemon)[0]
        assert len(all_requests(daemon)) == 1
    wait_for(inbox.alerts)
    wait_for(lambda: not problems(daemon))
    assert track(daemon).status_code == 201
    assert_sound(daemon)


def overwrite_page(path, table):
    with closing(sqlite3.connect(path)) as database:
        (size,) = database.execute("PRAGMA page_size").fetchone()
        root = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", [table])
        (page,) = root.fetchone() or (1,)
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xa5" * size)


def test_a_damaged_database(daemon, live_cairn, tmp_path):
    request = start_watching(daemon, live_cairn)
    path, backup = daemon.state_dir / "forgetwatch.db", tmp_path / "backup.db"
    daemon.cli("backup", backup)
    daemon.stop()

    # A part that the start does not read.
    overwrite_page(path, "history_by_request")
    daemon.start()
    assert_refused(track(daemon), "damaged: restore a backup")
    # Writes to other parts still succeed, and must not make it look well again.
    checks = daemon.show(request)["run"]["count"]
    wait_for(lambda: daemon.show(request)["run"]["count"] > checks + 1)
    assert "damaged" in problems(daemon)[0]
    daemon.stop()

    overwrite_page(path, "the header")
    damaged = path.read_bytes()
    assert "damaged: restore a backup" in daemon.cli("run", expect=3).stderr
    assert path.read_bytes() == damaged

    for leftover in daemon.state_dir.glob("forgetwatch.db*"):
        leftover.unlink()
    shutil.copy(backup, path)
    assert daemon.start().show(request)["topic"] == TOPIC
    assert track(daemon).status_code == 201
    assert_sound(daemon)
