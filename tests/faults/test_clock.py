"""The wall clock of a real process jumps, through libfaketime. The steady clocks do not."""

from pathlib import Path

import pytest

from forgetwatch.words import DAY
from tests.faults import watched
from tests.faults.watched import start_watching, track
from tests.faults.workload import assert_sound, recalls
from tests.support.process import wait_for


@pytest.fixture
def offset(tmp_path):
    path = tmp_path / "offset"
    path.write_text("+0")
    return path


@pytest.fixture
def new_daemon(new_process, live_cairn, inbox, offset):
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    env = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    return lambda **target: new_process(env, **watched.config(live_cairn, inbox, **target))


def jump(daemon, offset, seconds):
    partial = offset.with_suffix(".partial")
    partial.write_text(f"{seconds:+.0f}")
    partial.replace(offset)
    (jumped,) = wait_for(lambda: [e for e in daemon.events if e["event"] == "clock_jumped"])
    assert jumped["seconds"] == pytest.approx(seconds, abs=5)


@pytest.mark.parametrize("seconds", [-400 * DAY, 400 * DAY], ids=["back", "ahead"])
def test_checks_and_alerts_go_on(new_daemon, offset, live_cairn, inbox, seconds):
    daemon = new_daemon()
    request = start_watching(daemon, live_cairn)
    jump(daemon, offset, seconds)
    assert daemon.api.get("/readyz").json() == {
        "ready": True,
        "problems": [],
        "warnings": ["the clock jumped within the last hour"],
    }
    checks = daemon.show(request)["run"]["count"]
    wait_for(lambda: daemon.show(request)["run"]["count"] > checks + 1)
    # `watch_for` has passed by the new clock, but ending a watch cannot be undone.
    assert daemon.show(request)["ended_at"] is None

    live_cairn.restore(request["memory_id"])
    wait_for(lambda: inbox.alerts("memory.reappeared"))
    assert_sound(daemon)


def test_a_jump_ahead_does_not_refill_the_budget(new_daemon, offset, live_cairn):
    daemon = new_daemon(daily_calls=6)
    start_watching(daemon, live_cairn)
    left = daemon.api.get("/v1/status").json()["targets"][0]["calls_left"]
    assert left < 6
    track(daemon)
    jump(daemon, offset, 3 * DAY)
    assert daemon.api.get("/v1/status").json()["targets"][0]["calls_left"] <= left
    assert recalls(live_cairn) <= 6
