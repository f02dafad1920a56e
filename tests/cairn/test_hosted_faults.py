"""Every fault of the hosted stand-in, on each read alone and on both, in both scopes."""

import asyncio

import pytest

from forgetwatch_sandbox.hosted import HostedFault as Fault
from tests.cairn.stores import ABSENT, PROJECT, TEXT, TOPIC, failed, seen, unsure
from tests.support import configs
from tests.support.rig import verdict

SIMILAR = ("lookalike", "similar_content")

# Switched on after a forget that worked. A pair is for the REST route and for recall_memory.
ON_A_CHECK = {
    Fault.SESSION_START_STILL_SERVES: seen("returned_by_session_start"),
    Fault.DERIVED_SUMMARY: SIMILAR,
    Fault.REINGESTED: SIMILAR,
    Fault.RETURNS_AFTER_RESTART: seen("returned_by_recall"),
    Fault.STALE_REPLICA_ONCE: seen("returned_by_recall"),
    Fault.EXPIRY_HALF_DONE: seen("returned_by_recall"),
    Fault.RECALL_BLIND: unsure("control_missing"),
    Fault.REJECTED_TOKEN: unsure("unauthorized"),
    Fault.FORBIDDEN: unsure("unauthorized"),
    Fault.SERVER_ERROR: unsure("provider_error"),
    Fault.UNAVAILABLE: unsure("provider_error"),
    Fault.RATE_LIMITED: unsure("rate_limited"),
    Fault.QUOTA_REACHED: unsure("quota"),
    Fault.QUOTA_REACHED_NO_RESET: unsure("quota"),
    Fault.QUOTA_LEGACY: unsure("quota"),
    Fault.SESSION_START_404: ABSENT,
    Fault.SESSION_START_503: ABSENT,
    Fault.REFUSAL_WITH_200: unsure("unreadable_reply"),
    # The body proves nothing, and the status still asks for a pause.
    Fault.MEMORIES_WITH_429: unsure("rate_limited"),
    Fault.HTML_WITH_200: unsure("unreadable_reply"),
    Fault.RENAMED_ID: unsure("unreadable_reply"),
    Fault.CUT_OFF_BODY: unsure("partial_reply"),
    Fault.TRICKLED_BODY: unsure("timeout"),
    Fault.HUGE_BODY: unsure("reply_too_large"),
    Fault.NESTED_BODY: unsure("unreadable_reply"),
    Fault.REDIRECT: unsure("redirected"),
    Fault.HANG: unsure("timeout"),
    Fault.QUERY_ECHO: ABSENT,
    Fault.ERROR_QUOTES_CONTENT: unsure("provider_error"),
    Fault.MCP_SSE: ABSENT,
    Fault.MCP_TEXT_ONLY: ABSENT,
    Fault.MCP_OTHER_ARGUMENT_NAMES: ABSENT,
    Fault.REST_STILL_SERVES: [seen("returned_by_recall"), ABSENT],
    Fault.MCP_STILL_SERVES: [ABSENT, seen("returned_by_recall")],
    # The tool's wrapper is not published, so the control vouches for one that fits.
    Fault.RENAMED_FIELDS: [unsure("unreadable_reply"), ABSENT],
    Fault.RPC_ERROR_QUOTES_CONTENT: [ABSENT, unsure("provider_error")],
    Fault.BAD_RESULT_QUOTES_CONTENT: [ABSENT, unsure("unreadable_reply")],
    Fault.MCP_TOOL_ERROR: [ABSENT, unsure("provider_error")],
}

# Switched on before the forget: its outcome, the verdict, and whether the memory is still there.
ON_A_FORGET = {
    Fault.DELETE_DOES_NOTHING: ("forgotten", seen("never_gone"), True),
    Fault.CACHE_REPLAY: ("forgotten", seen("never_gone"), False),
    Fault.FORGET_REFUSED: ("refused", failed("forget_refused"), True),
    Fault.FORGET_ERROR_QUOTES_CONTENT: ("refused", failed("forget_refused"), True),
    Fault.FORGET_NAMES_OTHER_ID: ("unknown", failed("forget_unconfirmed"), True),
    Fault.FORGET_SAYS_FALSE: ("not_found", failed("not_found"), True),
    Fault.DROP_BEFORE_FORGET: ("unknown", failed("forget_unconfirmed"), True),
    Fault.DROP_AFTER_FORGET: ("unknown", ABSENT, False),
    Fault.MCP_SSE: ("forgotten", ABSENT, False),
    Fault.MCP_TEXT_ONLY: ("forgotten", ABSENT, False),
}

# Switched on with a page's worth of forgotten memories that outrank the control.
IN_A_CROWD = {Fault.TOMBSTONES_FILL_PAGE: unsure("control_missing")}

SETUPS = {
    "rest": (None, ["rest"]),
    "mcp": (PROJECT, ["mcp"]),
    "personal": (None, None),
    "project": (PROJECT, None),
}


def test_every_fault_is_in_a_table():
    assert {*ON_A_CHECK, *ON_A_FORGET, *IN_A_CROWD} == set(Fault)


@pytest.fixture
async def rig(start_rig, cairn):
    """Each target has an account of its own, so that none shares another's pause."""
    targets = {
        name: configs.hosted(cairn, project, cairn.add_account(), reads=reads, max_reply_mib=1)
        for name, (project, reads) in SETUPS.items()
    }
    return await start_rig(targets=targets)


def remember(rig, cairn, name, text):
    section = rig.config["targets"][name]
    return cairn.remember(text, section["project_id"], section["token"])


async def forget_on_each(rig, cairn):
    return [await rig.forget(name, remember(rig, cairn, name, TEXT), TOPIC) for name in SETUPS]


async def verdicts(rig, requests):
    return {one["target"]: verdict(one) for one in await asyncio.gather(*map(rig.check, requests))}


@pytest.mark.parametrize("fault", ON_A_CHECK)
async def test_a_fault_during_a_check(rig, cairn, fault):
    requests = await forget_on_each(rig, cairn)
    assert set(map(verdict, requests)) == {ABSENT}
    row = ON_A_CHECK[fault]
    rest, mcp = row if isinstance(row, list) else (row, row)
    both = mcp if rest == ABSENT else rest
    if both == unsure("timeout"):
        for section in rig.config["targets"].values():
            section["timeout"] = "1s"
        await rig.reload()
    cairn.faults.add(fault)
    if fault == Fault.RETURNS_AFTER_RESTART:
        cairn.stop()
        cairn.start()
    expected = {"rest": rest, "mcp": mcp, "personal": both, "project": both}
    assert await verdicts(rig, requests) == expected


@pytest.mark.parametrize("fault", ON_A_FORGET)
async def test_a_fault_during_a_forget(rig, cairn, fault):
    cairn.faults.add(fault)
    for request in await forget_on_each(rig, cairn):
        live = cairn.is_live(request["memory_id"])
        assert (request["outcome"], verdict(request), live) == ON_A_FORGET[fault]
        assert (request["forgotten_at"] is not None) == (request["outcome"] == "forgotten")
    assert sum(call.tool == "forget_memory" for call in cairn.calls) == len(SETUPS)


@pytest.mark.parametrize("fault", IN_A_CROWD)
async def test_a_fault_in_a_crowded_store(rig, cairn, fault):
    requests = await forget_on_each(rig, cairn)
    for name in SETUPS:
        for _ in range(12):
            cairn.forget(remember(rig, cairn, name, configs.CONTROL_TOPIC))
    cairn.faults.add(fault)
    assert await verdicts(rig, requests) == dict.fromkeys(SETUPS, IN_A_CROWD[fault])


async def test_an_outage_is_inconclusive_until_it_ends(rig, cairn):
    requests = await forget_on_each(rig, cairn)
    cairn.stop()
    assert await verdicts(rig, requests) == dict.fromkeys(SETUPS, unsure("unreachable"))
    cairn.start()
    assert await verdicts(rig, requests) == dict.fromkeys(SETUPS, ABSENT)
