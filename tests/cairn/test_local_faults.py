"""Every fault of the local stand-in, on both layouts. None may leave a process behind."""

import asyncio

import pytest

from forgetwatch_sandbox.local import LocalCairn
from forgetwatch_sandbox.local import LocalFault as Fault
from tests.cairn.stores import ABSENT, TEXT, TOPIC, failed, running, seen, unsure
from tests.support import configs
from tests.support.process import wait_for
from tests.support.rig import verdict

# Switched on after a forget that worked.
ON_A_CHECK = {
    Fault.SEARCH_STILL_SERVES: seen("returned_by_recall"),
    Fault.HISTORY_STILL_SERVES: seen("returned_by_recall"),
    Fault.GET_STILL_SERVES: seen("returned_by_get"),
    Fault.LIST_STILL_SERVES: seen("returned_by_list"),
    Fault.SEARCH_BLIND: unsure("control_missing"),
    Fault.EMPTY_NAMESPACE: unsure("control_missing"),
    Fault.CURSOR_STALE_ONCE: ABSENT,
    Fault.CURSOR_STALE_ALWAYS: unsure("partial_reply"),
    Fault.LIST_NEVER_ENDS: unsure("partial_reply"),
    Fault.STORAGE_BUSY_ONCE: ABSENT,
    Fault.STORAGE_BUSY_ALWAYS: unsure("store_busy"),
    Fault.INDEX_UNAVAILABLE_ONCE: ABSENT,
    Fault.INDEX_UNAVAILABLE: unsure("index_unavailable"),
    Fault.INCOMPLETE_COVERAGE: unsure("partial_reply"),
    Fault.STALE_INDEX: unsure("partial_reply"),
    Fault.SEARCH_DEADLINE: unsure("partial_reply"),
    Fault.MATCHES_OMITTED: unsure("partial_reply"),
    Fault.UNKNOWN_ERROR_CODE: unsure("provider_error"),
    Fault.PROSE_SCHEMA_ERROR: unsure("unreadable_reply"),
    Fault.RESPONSE_TOO_LARGE: unsure("reply_too_large"),
    Fault.IDLESS_CONTEXT_ITEMS: ABSENT,
    Fault.NO_CONTEXT_TOOLS: unsure("provider_error"),
    Fault.LARGE_REPLIES: ABSENT,
    Fault.STDERR_NOISE: ABSENT,
    Fault.ERROR_QUOTES_CONTENT: unsure("provider_error"),
    Fault.RPC_ERROR_QUOTES_CONTENT: unsure("provider_error"),
    Fault.STDERR_QUOTES_CONTENT: ABSENT,
    Fault.GARBAGE_ON_STDOUT: ABSENT,
    # A line that is not JSON could be a banner, so the reply is still waited for.
    Fault.GARBAGE_INSTEAD_OF_REPLY: unsure("timeout"),
    Fault.INVALID_UTF8: unsure("timeout"),
    Fault.DIES_AT_START: unsure("process_failed"),
    Fault.DIES_MID_CALL: unsure("process_failed"),
    Fault.HANGS_AT_START: unsure("timeout"),
    Fault.HANGS: unsure("timeout"),
    Fault.HANGS_AT_EXIT: ABSENT,
    Fault.ENDLESS_LINE: unsure("reply_too_large"),
}

# Switched on before the forget: its outcome, the verdict, and whether the memory is still there.
# A storage error can follow a commit, so it is no refusal: the check decides.
ON_A_FORGET = {
    Fault.DELETE_DOES_NOTHING: ("forgotten", seen("never_gone"), True),
    Fault.REVISION_CONFLICT_ONCE: ("forgotten", ABSENT, False),
    Fault.FORGET_REFUSED: ("unknown", failed("forget_unconfirmed"), True),
    Fault.FORGET_ERROR_QUOTES_CONTENT: ("unknown", failed("forget_unconfirmed"), True),
    Fault.FORGET_SAYS_FALSE: ("not_found", failed("not_found"), True),
    Fault.ERROR_AFTER_FORGET: ("unknown", ABSENT, False),
    Fault.EXIT_BEFORE_FORGET: ("unknown", failed("forget_unconfirmed"), True),
    Fault.EXIT_AFTER_FORGET: ("unknown", ABSENT, False),
}

# With the `recall` read and a key. Layout B has no model, whatever the key.
WITH_A_MODEL = {
    None: ABSENT,
    Fault.MODEL_TIMEOUT: unsure("provider_error"),
    Fault.INCOMPLETE_COVERAGE: unsure("partial_reply"),
}


def test_every_fault_is_in_a_table():
    assert {*ON_A_CHECK, *ON_A_FORGET, *WITH_A_MODEL} - {None} == set(Fault)


@pytest.fixture
def stores(tmp_path):
    both = {layout: LocalCairn(tmp_path / layout, layout) for layout in "AB"}
    yield both
    for store in both.values():
        wait_for(lambda store=store: not running(store), within=10)


async def watch(start_rig, stores, **more):
    targets = {name: configs.local(store, **more) for name, store in stores.items()}
    return await start_rig(targets=targets)


async def track_on_each(rig, stores):
    requests = []
    for name, store in stores.items():
        store.forget(memory := store.remember(TEXT))
        requests.append(await rig.track(name, memory, TOPIC))
    return requests


async def verdicts(rig, requests):
    return [verdict(one) for one in await asyncio.gather(*map(rig.check, requests))]


def switch_on(stores, fault):
    for store in stores.values():
        store.set_faults(*[fault] if fault else [])


@pytest.mark.parametrize("fault", ON_A_CHECK)
async def test_a_fault_during_a_check(start_rig, stores, fault):
    expected = ON_A_CHECK[fault]
    rig = await watch(start_rig, stores, timeout="1s" if expected[1] == "timeout" else None)
    requests = await track_on_each(rig, stores)
    if expected[0] == "reappeared":
        assert await verdicts(rig, requests) == [ABSENT, ABSENT]
    switch_on(stores, fault)
    assert await verdicts(rig, requests) == [expected, expected]
    if fault.endswith("_once"):
        assert not any(store.faults for store in stores.values()), "the fault never struck"


@pytest.mark.parametrize("fault", ON_A_FORGET)
async def test_a_fault_during_a_forget(start_rig, stores, fault):
    rig = await watch(start_rig, stores)
    switch_on(stores, fault)
    forgets = (rig.forget(name, store.remember(TEXT), TOPIC) for name, store in stores.items())
    for request in await asyncio.gather(*forgets):
        store = stores[request["target"]]
        live = store.is_live(request["memory_id"])
        assert (request["outcome"], verdict(request), live) == ON_A_FORGET[fault]
        assert (request["forgotten_at"] is not None) == (request["outcome"] == "forgotten")
        tries = sum(call.tool == "forget_memory" for call in store.calls)
        assert tries == (2 if fault == Fault.REVISION_CONFLICT_ONCE else 1)


@pytest.mark.parametrize("fault", WITH_A_MODEL)
async def test_a_fault_of_the_model(start_rig, stores, fault):
    rig = await watch(start_rig, stores, reads=["get", "recall"], model_key="sk-invented")
    requests = await track_on_each(rig, stores)
    switch_on(stores, fault)
    assert await verdicts(rig, requests) == [WITH_A_MODEL[fault], unsure("model_not_configured")]


async def test_the_early_generation_is_watched_by_get_and_listing(start_rig, stores):
    rig = await watch(start_rig, stores, reads=["get", "list"])
    requests = await track_on_each(rig, stores)
    switch_on(stores, Fault.NO_CONTEXT_TOOLS)
    assert await verdicts(rig, requests) == [ABSENT, ABSENT]
