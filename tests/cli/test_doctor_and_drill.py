import pytest

from forgetwatch_sandbox.hosted import HostedFault
from forgetwatch_sandbox.local import LocalCairn
from tests.cairn.stores import PROJECT, TEXT, TOPIC
from tests.support import configs


def failures(result):
    return {one["subject"]: one["detail"] for one in result["checks"] if one["result"] == "failed"}


def test_doctor_only_reads_and_needs_no_daemon(new_process, live_cairn, local):
    user = new_process(targets={"work": configs.hosted(live_cairn), "own": configs.local(local)})
    said = user.cli("doctor").stdout
    for subject in ("work/rest", "work/mcp", "work/budget", "own/get", "own/list", "own/search"):
        assert f"ok     {subject}: " in said
    assert "note   daemon" in said
    assert {call.name for call in live_cairn.calls} == {"recall", "recall_memory"}
    assert {call.tool for call in local.calls} == {"inspect_memory", "find_memory_candidates"}
    assert "no target named" in user.cli("doctor", "typo", expect=2).stderr


def test_doctor_names_each_failure_and_its_next_step(new_process, live_cairn, local, home):
    def hosted(**more):
        return configs.hosted(live_cairn, reads=["rest"]) | more

    user = new_process(
        targets={
            "token": hosted(token="crn_pat_mistyped"),
            "scope": hosted(project_id=PROJECT),
            "account": hosted(token=live_cairn.add_account()),
            "slow": hosted(schedule=["1d"], max_gap="1h"),
            "path": configs.local(local, reads=["get"]) | {"cairn_home": str(home / "typo")},
            "key": configs.local(local, reads=["recall"]),
        }
    )
    result = user.json("doctor", expect=1)
    assert failures(result) == {
        "token/rest": "unauthorized",
        "scope/rest": "control_scope",
        "account/rest": "control_missing",
        "slow/budget": "60 calls a day; one pass takes 1d, which reaches max_gap",
        "path/get": "store_missing",
        "key/recall": "model_not_configured",
    }
    assert all(one["next_step"] for one in result["checks"] if one["result"] == "failed")


def test_beside_a_daemon_they_report_sightings_and_keep_its_pause(new_process, live_cairn):
    daemon = new_process(targets={"work": configs.hosted(live_cairn)}).start()
    memory = live_cairn.remember(f"{TEXT} It is near the office.")
    request = daemon.json("forget", "work", memory, "--topic", TOPIC)
    live_cairn.restore(memory)
    daemon.cli("doctor")
    assert daemon.show(request)["state"] == "reappeared"

    live_cairn.faults.add(HostedFault.QUOTA_REACHED)
    daemon.cli("check", request["id"], expect=1)
    live_cairn.requests.clear()
    assert failures(daemon.json("doctor", expect=1))["work"].startswith("quota: no recall until")
    assert "no recall until" in daemon.cli("drill", "work", expect=3).stderr
    assert live_cairn.requests == []

    daemon.config["targets"]["new"] = configs.hosted(live_cairn, token=live_cairn.add_account())
    daemon.write_config()
    assert "not loaded" in failures(daemon.json("doctor", "new", expect=1))["new"]
    daemon.env["FORGETWATCH_TOKEN"] = "x" * 32
    assert "rejected the API token" in failures(daemon.json("doctor", "new", expect=1))["daemon"]


def test_a_hosted_drill_forgets_one_keeps_one_and_prints_no_text(new_process, live_cairn):
    user = new_process(targets={"work": configs.hosted(live_cairn, PROJECT)})
    result = user.json("drill", "work")
    assert (result["state"], result["baseline"], result["outcome"]) == ("absent", True, "forgotten")
    assert [live_cairn.is_live(result[one]) for one in ("forgotten_id", "kept_id")] == [False, True]
    said = user.cli("drill", "work").stdout + str(result)
    assert "absent (not_returned)" in said
    words = {word for call in live_cairn.calls for word in (call.query or "").split()}
    assert words and not any(word in said for word in {*words, "giraffe", "shanties"})


@pytest.mark.parametrize(
    ("fault", "code", "state", "reason"),
    [
        (HostedFault.MCP_STILL_SERVES, 1, "reappeared", "never_gone"),
        (HostedFault.FORGET_REFUSED, 1, "forget_failed", "forget_refused"),
        (HostedFault.RECALL_BLIND, 3, "inconclusive", "no_baseline"),
        (HostedFault.REJECTED_TOKEN, 3, "inconclusive", "unauthorized"),
    ],
)
def test_a_drill_that_goes_wrong(new_process, live_cairn, fault, code, state, reason):
    live_cairn.faults.add(fault)
    user = new_process(targets={"work": configs.hosted(live_cairn)})
    result = user.json("drill", "work", expect=code)
    assert (result["state"], result["reason"]) == (state, reason)


def test_a_local_drill_never_touches_the_users_store(new_process, local, home):
    managed = LocalCairn(home / "other", "B")
    by_command = configs.local(managed, command=managed.command) | {"cairn_home": None}
    sections = {"a": configs.local(local), "b": configs.local(managed), "given": by_command}
    user = new_process(targets=sections)
    before = local.database.read_bytes()
    result = user.json("drill", "a")
    assert (result["state"], result["scratch"]) == ("absent", True)
    for name in ("b", "given"):
        assert user.json("drill", name, expect=2)["error"] == "cannot_drill"
    assert (local.launches, managed.launches, local.database.read_bytes()) == ([], [], before)
