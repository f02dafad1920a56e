"""The commands that work through the daemon."""

import pytest

from forgetwatch_sandbox.hosted import HostedFault
from tests.cairn.stores import NO_SUCH_ID, TEXT, TOPIC
from tests.support import configs
from tests.support.process import wait_for
from tests.support.rig import verdict


@pytest.fixture
def daemon(new_process, live_cairn, local):
    sections = {"work": configs.hosted(live_cairn), "own": configs.local(local)}
    return new_process(targets=sections).start()


def test_from_a_forget_through_a_comeback_to_the_end_of_the_watch(daemon, live_cairn):
    memory = live_cairn.remember(TEXT)
    assert daemon.cli("list").stdout == "No requests.\n"
    done = daemon.cli("forget", "work", memory, "--topic", TOPIC)
    assert done.stdout.startswith("request 1 on work: absent (not_returned)\n") and not done.stderr
    assert daemon.cli("status").stdout.startswith("Nothing needs attention.")
    assert "no sighting" in daemon.cli("ack", 1).stderr

    live_cairn.faults.add(HostedFault.UNAVAILABLE)
    assert "next step" in daemon.cli("check", memory, expect=3).stdout
    assert daemon.json("status", expect=3)["findings"][0]["kind"] == "inconclusive"

    live_cairn.faults.clear()
    live_cairn.restore(memory)
    assert daemon.json("check", "work", memory.upper(), expect=1)["state"] == "reappeared"
    assert daemon.cli("status", expect=1).stdout.startswith("! work: 1 reappeared.")
    assert memory in daemon.cli("list", "--state", "reappeared").stdout
    assert daemon.json("ack", 1, expect=1)["error"] == "not_clean_yet"
    assert daemon.json("ack", "--all", "work", expect=1) == {"acknowledged": 0, "not_clean_yet": 1}
    assert daemon.json("stop", 1, expect=1)["error"] == "alert_open"
    assert daemon.json("retire", "work", expect=1)["error"] == "alert_open"

    assert "Acknowledge it" in daemon.cli("forget", "work", memory, expect=1).stdout
    assert daemon.json("ack", 1)["state"] == "absent"
    assert daemon.cli("show", 1).stdout.count("forget_outcome") == 2
    stopped = daemon.json("stop", 1)
    assert (verdict(stopped), stopped["topic"]) == (("stopped", "by_operator"), None)
    assert daemon.json("check", 1, expect=1)["error"] == "watch_ended"
    assert daemon.json("show", 1)["history"][-1]["kind"] == "watch_ended"


def test_forget_says_what_local_cairn_will_hide_and_why_it_refuses(daemon, local):
    memory = local.remember(TEXT)
    done = daemon.cli("forget", "own", memory, "--topic", "holiday", expect=1)
    assert "30 minutes" in done.stderr and "raw delete" in done.stderr
    assert "the topic does not find it" in done.stderr and local.is_live(memory)
    forced = daemon.json("forget", "own", memory, "--topic", "holiday", "--force")
    assert (forced["state"], forced["baseline"]) == ("absent", False)


def test_track_topic_and_list(daemon):
    assert daemon.json("track", "work", NO_SUCH_ID)["action"] == "track"
    assert daemon.json("check", 1, expect=3)["reason"] == "no_topic"
    assert "in quotes" in daemon.cli("topic", 1, "two", "words", expect=2).stderr
    assert "牙醫 預約" in daemon.cli("topic", 1, "牙醫 預約").stdout
    assert daemon.json("topic", "work", NO_SUCH_ID, TOPIC)["topic"] == TOPIC
    tracked = daemon.json("track", "own", NO_SUCH_ID, "--forgotten-at", "2020-01-02")
    assert tracked["forgotten_at"].startswith("2020-01-02T")
    assert "name the target" in daemon.cli("show", NO_SUCH_ID, expect=2).stderr

    first = daemon.json("list", "--limit", 1)
    second = daemon.json("list", "--cursor", first["next"])
    assert [page["items"][0]["target"] for page in (first, second)] == ["own", "work"]
    for mistake, cause in [
        (["track", "typo", "x"], "the config has: "),
        (["list", "--target", "typo"], "the config has: "),
        (["track", "work", "x", "--topic", "x" * 81], "80 characters"),
        (["track", "work", "x", "--forgotten-at", "soon"], "forgotten_at"),
        (["show", 99], "no request 99"),
        (["ack", "--all", "work", "own"], "one target"),
    ]:
        assert cause in daemon.json(*mistake, expect=2)["detail"]


def test_a_new_control_needs_rebind_and_retire_ends_the_watch(daemon, live_cairn):
    request = daemon.json("forget", "work", live_cairn.remember(TEXT), "--topic", TOPIC)
    daemon.config["targets"]["work"] = configs.hosted(live_cairn)
    daemon.reload()
    assert "forgetwatch rebind" in daemon.cli("check", 1, expect=3).stdout
    assert daemon.cli("rebind", "work").stdout == "work: 1 rebound\n"
    wait_for(lambda: daemon.show(request)["state"] == "absent")
    assert daemon.json("retire", "work") == {"ended": 1}
    assert "work (cairn-hosted, retired)" in daemon.cli("status").stdout
    assert daemon.json("track", "work", NO_SUCH_ID, expect=1)["error"] == "target_retired"
