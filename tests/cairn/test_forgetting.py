"""Rule 5, and the verdicts that need no fault, on each mode, scope and layout."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import httpx
import pytest

from forgetwatch.words import MINUTE
from forgetwatch_sandbox.hosted import HostedFault
from forgetwatch_sandbox.local import LocalCairn, LocalFault
from tests.cairn.stores import ABSENT, NO_SUCH_ID, PROJECT, TEXT, TOPIC, failed, seen, unsure
from tests.support import configs
from tests.support.process import wait_for
from tests.support.rig import verdict


class Mode(NamedTuple):
    store: Any
    section: dict
    remember: Any
    is_local: bool

    def fault(self, *names):
        if self.is_local:
            self.store.set_faults(*(LocalFault[name] for name in names))
        else:
            self.store.faults = {HostedFault[name] for name in names}

    @property
    def forgets(self):
        return [call.memory_id for call in self.store.calls if call.tool == "forget_memory"]


@pytest.fixture(params=["personal", "project", "A", "B"])
def mode(request, tmp_path, cairn):
    if request.param in "AB":
        local = LocalCairn(tmp_path / "home", request.param)
        return Mode(local, configs.local(local, find_forgets=False), local.remember, True)
    project = PROJECT if request.param == "project" else None
    section = configs.hosted(cairn, project)
    return Mode(cairn, section, lambda text: cairn.remember(text, project), False)


@pytest.fixture
async def rig(start_rig, mode):
    return await start_rig(targets={"work": mode.section})


async def test_a_forget_its_comeback_and_a_second_forget(rig, mode):
    memory = mode.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC, expect=[201])
    assert verdict(request) == ABSENT
    assert (request["outcome"], request["baseline_rank"]) == ("forgotten", 1)
    assert mode.forgets == [memory]
    kinds = [entry["kind"] for entry in await rig.history(request)]
    assert kinds[:4] == ["intake", "forget_intent", "forget_outcome", "verdict"]

    mode.store.restore(memory)
    await rig.advance(10 * MINUTE)
    how = "returned_by_list" if mode.is_local else "returned_by_recall"
    assert verdict(await rig.show(request)) == seen(how)

    again = await rig.forget("work", memory, expect=[200])
    assert not mode.store.is_live(memory)
    assert (again["id"], again["state"], again["topic"]) == (request["id"], "reappeared", TOPIC)
    assert verdict(await rig.post(f"/v1/requests/{request['id']}/ack")) == ABSENT


async def test_not_found_is_no_new_deletion(rig, mode):
    memory = mode.remember(TEXT)
    first = await rig.forget("work", memory, TOPIC)
    rig.clock.advance(MINUTE)
    again = await rig.forget("work", memory, TOPIC, expect=[200])
    assert (verdict(again), again["baseline"]) == (ABSENT, True)
    assert again["forgotten_at"] == first["forgotten_at"]
    outcomes = [e["detail"] for e in await rig.history(first) if e["kind"] == "forget_outcome"]
    assert [one["outcome"] for one in outcomes] == ["forgotten", "not_found"]


async def test_without_a_baseline_nothing_is_deleted_or_stored(rig, mode):
    memory = mode.remember(TEXT)
    for memory_id, topic, status, error in [
        (NO_SUCH_ID, TOPIC, 409, "no_baseline"),
        (memory, "holiday plans", 409, "no_baseline"),
        (memory, TEXT, 422, "topic_repeats_text"),
        (mode.section["control"]["id"], configs.CONTROL_TOPIC, 422, "is_control"),
    ]:
        assert (await rig.forget("work", memory_id, topic, expect=[status]))["error"] == error
    mode.fault("ERROR_QUOTES_CONTENT")
    assert (await rig.forget("work", memory, TOPIC, expect=[424]))["error"] == "target_unreadable"
    assert (mode.forgets, (await rig.get("/v1/requests"))["items"]) == ([], [])


async def test_force_deletes_but_makes_up_no_proof(rig, mode):
    memory = mode.remember(TEXT)
    request = await rig.forget("work", memory, "holiday plans", force=True)
    assert (mode.store.is_live(memory), request["baseline"]) == (False, False)
    assert verdict(request) == (ABSENT if mode.is_local else ("unproven", "no_baseline"))

    mistyped = await rig.forget("work", NO_SUCH_ID, TOPIC, force=True)
    assert (mistyped["outcome"], mistyped["forgotten_at"]) == ("not_found", None)
    assert verdict(mistyped) == ("unproven", "never_existed" if mode.is_local else "no_baseline")


async def test_a_forget_made_elsewhere_is_pending_and_then_only_as_sure_as_the_reads(rig, mode):
    memories = [mode.remember(text) for text in (TEXT, "The spare key is under the blue can.")]
    for memory in memories:
        mode.store.forget(memory)
    requests = [await rig.track("work", memories[0], TOPIC), await rig.track("work", memories[1])]
    assert set(map(verdict, requests)) == {("pending", "not_checked_yet")}
    await rig.settle()
    hosted = [("unproven", "no_baseline"), ("unproven", "no_topic")]
    verdicts = [verdict(await rig.show(request)) for request in requests]
    assert verdicts == ([ABSENT, ABSENT] if mode.is_local else hosted)
    assert mode.forgets == []


async def test_a_failed_forget_raises_no_comeback_and_can_be_tried_again(rig, mode):
    memory = mode.remember(TEXT)
    mode.fault("FORGET_REFUSED")
    request = await rig.forget("work", memory, TOPIC)
    mode.fault()
    await rig.advance(10 * MINUTE)
    request = await rig.show(request)
    assert (request["state"], request["sightings"]) == ("forget_failed", 0)
    assert mode.forgets == [memory], "scheduled work only reads"
    assert verdict(await rig.forget("work", memory, TOPIC, expect=[200])) == ABSENT


async def test_the_same_text_under_another_id_is_a_lookalike(rig, mode):
    request = await rig.forget("work", mode.remember(TEXT), TOPIC)
    copy = mode.remember(f"Remember: {TEXT}")
    request = await rig.check(request)
    assert verdict(request) == ("lookalike", "similar_content")
    assert [one["memory_id"] for one in request["lookalikes"]] == [copy]


async def test_a_lost_control_proves_nothing(rig, mode):
    request = await rig.forget("work", mode.remember(TEXT), TOPIC)
    mode.store.forget(mode.section["control"]["id"])
    assert verdict(await rig.check(request)) == unsure("control_missing")


@pytest.mark.parametrize("committed", [True, False])
def test_a_hosted_forget_cut_off_by_kill_9_is_settled(new_process, live_cairn, committed):
    daemon = new_process(targets={"work": configs.hosted(live_cairn)}).start()
    memory, killed = live_cairn.remember(TEXT), threading.Event()
    if not committed:
        live_cairn.faults.add(HostedFault.DROP_BEFORE_FORGET)

    def kill(call):
        if call.tool == "forget_memory":
            daemon.stop(signal.SIGKILL)
            killed.set()

    live_cairn.before_reply = kill
    done = daemon.cli("forget", "work", memory, "--topic", TOPIC, expect=3)
    assert "It may have acted" in done.stderr
    assert killed.wait(30)
    request = settled(daemon)
    assert verdict(request) == (ABSENT if committed else failed("forget_unconfirmed"))
    assert sum(call.tool == "forget_memory" for call in live_cairn.calls) == 1


@pytest.mark.parametrize(("layout", "committed"), [("A", True), ("B", False)])
def test_a_local_forget_cut_off_by_kill_9_is_settled(new_process, tmp_path, layout, committed):
    local = LocalCairn(tmp_path / "home", layout)
    control = {"id": local.remember(configs.CONTROL_TEXT), "topic": configs.CONTROL_TOPIC}
    # A relay in front of the server, which holds back the forget or its reply.
    held = tmp_path / "held"
    stop_at = f"/{'forgotten' if committed else 'forget_memory'}/"
    relay = f"sed -u -n -e '{stop_at}w {held}' -e '{stop_at}!p'"
    script = f'"$@" | {relay}' if committed else f'{relay} | "$@"'
    command = ["sh", "-c", script, "sh", *local.command]
    daemon = new_process(
        targets={"work": {"kind": "cairn-local", "command": command, "control": control}}
    ).start()
    memory = local.remember(TEXT)
    body = {"target": "work", "memory_id": memory, "topic": TOPIC, "action": "forget"}
    with ThreadPoolExecutor() as pool:
        call = pool.submit(daemon.api.post, "/v1/requests", json=body)
        wait_for(lambda: held.exists() and held.read_text())
        (request,) = daemon.api.get("/v1/requests").json()["items"]
        assert verdict(request) == ("pending", "forget_unsettled")
        daemon.stop(signal.SIGKILL)
        assert isinstance(call.exception(), httpx.TransportError)
    assert verdict(settled(daemon)) == (ABSENT if committed else failed("forget_unconfirmed"))
    assert local.is_live(memory) != committed


def settled(daemon):
    daemon.start()
    (request,) = daemon.api.get("/v1/requests").json()["items"]
    wait_for(lambda: daemon.show(request)["state"] != "pending")
    request = daemon.show(request)
    assert (request["outcome"], request["forgotten_at"]) == ("unknown", None)
    return request
