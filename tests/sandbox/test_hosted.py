"""The hosted stand-in, through real sockets: httpx for the routes, the MCP SDK for the tools."""

import json
import threading
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from forgetwatch_sandbox.hosted import HostedCairn
from forgetwatch_sandbox.hosted import HostedFault as Fault

PROJECT = "0123456789abcdef"
KILN = "The kiln is named zorvex."
NOW = datetime(2027, 1, 2, 9, tzinfo=UTC)


@pytest.fixture
def cairn():
    with HostedCairn(clock=lambda: NOW) as cairn:
        yield cairn


@pytest.fixture
def http(cairn):
    headers = {
        "Authorization": f"Bearer {cairn.token}",
        "Accept": "application/json, text/event-stream",
    }
    with httpx.Client(base_url=cairn.url, headers=headers, trust_env=False) as client:
        yield client


@asynccontextmanager
async def sdk(cairn, **options):
    headers = {"Authorization": f"Bearer {cairn.token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(f"{cairn.url}/api/mcp", http_client=http), **options) as mcp,
    ):
        yield mcp


def recall(http, query="kiln", **fields):
    return http.post("/api/memory/recall", json={"query": query, **fields})


def ids(reply):
    return [memory["id"] for memory in reply.json()["memories"]]


def tool(http, name, **arguments):
    request = {"jsonrpc": "2.0", "id": 1}
    hello = http.post("/api/mcp", json=request | {"method": "initialize"})
    call = request | {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
    headers = {"Mcp-Session-Id": hello.headers["Mcp-Session-Id"]}
    return http.post("/api/mcp", json=call, headers=headers)


def every_read(http):
    start = http.post("/api/memory/session-start", json={"version": 1}).json()
    result = tool(http, "recall_memory", query="kiln").json()["result"]
    return {
        "rest": ids(recall(http)),
        "mcp": [memory["id"] for memory in result["structuredContent"]["memories"]],
        "start": [item["memory"]["id"] for item in start["groups"]["background"]["items"]],
    }


def test_a_project_recall_adds_personal_memories_but_not_other_accounts(cairn, http):
    personal, project = cairn.remember(KILN), cairn.remember(KILN, PROJECT)
    cairn.remember(KILN, token=cairn.add_account())
    assert ids(recall(http)) == [personal]
    assert set(ids(recall(http, project_id=PROJECT))) == {personal, project}
    start = http.post("/api/memory/session-start", json={"version": 1, "project_id": PROJECT})
    assert cairn.calls[-1].returned == (project,)
    assert start.json()["namespace"]["projectId"] == PROJECT
    assert len({call.connection for call in cairn.calls}) == 1


def test_ranking_limits_and_han_pairs(cairn, http):
    best, han = cairn.remember(KILN), cairn.remember("辦公室的植物叫小綠")
    for n in range(20):
        cairn.remember(f"kiln firing {n}")
    assert len(ids(recall(http))) == 6
    assert len(ids(recall(http, limit=12))) == 12
    assert ids(recall(http, "zorvex kiln"))[0] == best
    assert ids(recall(http, "植物")) == [han]
    assert ids(recall(http, "the kilns")) == []


@pytest.mark.parametrize(
    "fields",
    [
        {"query": ""},
        {"query": "😀" * 2001},
        {"limit": 13},
        {"limit": True},
        {"project_id": None},
        {"project_id": "short"},
        {"extra": 1},
    ],
)
def test_a_bad_recall_is_refused(http, fields):
    assert recall(http, **fields).status_code == 400


def test_an_unknown_token_is_refused(http):
    http.headers["Authorization"] = "Bearer nope"
    assert recall(http).status_code == 401


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
@pytest.mark.parametrize("faults", [set(), {Fault.MCP_SSE}, {Fault.MCP_TEXT_ONLY}])
async def test_the_sdk_can_remember_recall_and_forget(cairn, options, faults):
    cairn.faults |= faults
    async with sdk(cairn, **options) as mcp:
        assert len((await mcp.list_tools()).tools) == 3
        saved = await mcp.call_tool("remember_memory", {"content": KILN})
        memory_id = json.loads(saved.content[0].text)["memory"]["id"]
        found = await mcp.call_tool("recall_memory", {"query": "kiln"})
        assert memory_id in found.content[0].text
        assert (found.structured_content is None) == (Fault.MCP_TEXT_ONLY in faults)
        gone = await mcp.call_tool("forget_memory", {"memory_id": memory_id})
        assert json.loads(gone.content[0].text) == {"memory_id": memory_id, "forgotten": True}
        assert (await mcp.call_tool("forget_memory", {"memory_id": memory_id})).is_error
    assert [(call.name, call.query, call.time) for call in cairn.calls[:2]] == [
        ("remember_memory", None, NOW),
        ("recall_memory", "kiln", NOW),
    ]


def test_other_argument_names_replace_the_usual_ones(cairn, http):
    cairn.faults.add(Fault.MCP_OTHER_ARGUMENT_NAMES)
    assert tool(http, "recall_memory", query="kiln").json()["result"]["isError"]
    assert not tool(http, "recall_memory", q="kiln", max_results=12).json()["result"]["isError"]


@pytest.mark.parametrize(
    ("fault", "same_id", "other_id"),
    [
        (Fault.QUERY_ECHO, "", ""),
        (Fault.TOMBSTONES_FILL_PAGE, "", ""),
        (Fault.DELETE_DOES_NOTHING, "rest mcp start", ""),
        (Fault.REST_STILL_SERVES, "rest", ""),
        (Fault.MCP_STILL_SERVES, "mcp", ""),
        (Fault.SESSION_START_STILL_SERVES, "start", ""),
        (Fault.CACHE_REPLAY, "rest mcp", ""),
        (Fault.EXPIRY_HALF_DONE, "rest mcp start", ""),
        (Fault.DERIVED_SUMMARY, "", "rest mcp start"),
        (Fault.REINGESTED, "", "rest mcp start"),
    ],
)
def test_which_reads_a_deletion_fault_reaches(cairn, http, fault, same_id, other_id):
    memory_id = cairn.remember(KILN)
    every_read(http)
    cairn.faults.add(fault)
    tool(http, "forget_memory", memory_id=memory_id)
    reads = every_read(http)
    assert [name for name, found in reads.items() if memory_id in found] == same_id.split()
    assert [name for name, found in reads.items() if set(found) - {memory_id}] == other_id.split()


def test_a_stale_replica_serves_exactly_once(cairn, http):
    cairn.forget(memory_id := cairn.remember(KILN))
    cairn.faults.add(Fault.STALE_REPLICA_ONCE)
    queries = ["plant", "kiln", "kiln"]
    assert [ids(recall(http, query)) for query in queries] == [[], [memory_id], []]


def test_an_outage_cuts_open_connections_and_can_bring_a_memory_back(cairn, http):
    cairn.forget(memory_id := cairn.remember(KILN))
    cairn.faults.add(Fault.RETURNS_AFTER_RESTART)
    assert ids(recall(http)) == []
    cairn.stop()
    with pytest.raises(httpx.TransportError):
        recall(http)
    cairn.start()
    assert ids(recall(http)) == [memory_id]


@pytest.mark.parametrize(
    ("fault", "status", "text"),
    [
        (Fault.REJECTED_TOKEN, 401, "unauthorized"),
        (Fault.FORBIDDEN, 403, "forbidden"),
        (Fault.SERVER_ERROR, 500, "error"),
        (Fault.UNAVAILABLE, 503, "error"),
        (Fault.RATE_LIMITED, 429, "Too many"),
        (Fault.QUOTA_REACHED, 429, '"resetAt": "2027-01-02T10:00:00.000Z"'),
        (Fault.QUOTA_REACHED_NO_RESET, 429, '{"error": "quota_reached"}'),
        (Fault.QUOTA_LEGACY, 429, "daily_quota_memory_recall"),
        (Fault.REFUSAL_WITH_200, 200, "quota_reached"),
        (Fault.MEMORIES_WITH_429, 429, KILN),
        (Fault.HTML_WITH_200, 200, "<html>"),
        (Fault.RENAMED_FIELDS, 200, '"results"'),
        (Fault.RENAMED_ID, 200, '"uuid"'),
        (Fault.RECALL_BLIND, 200, '{"memories": []}'),
        (Fault.NESTED_BODY, 200, "[" * 1000),
        (Fault.REDIRECT, 307, ""),
        (Fault.ERROR_QUOTES_CONTENT, 500, KILN),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals_and_odd_replies(cairn, http, fault, status, text):
    cairn.remember(KILN)
    cairn.faults.add(fault)
    reply = recall(http)
    assert reply.status_code == status
    assert text in reply.text


def test_bodies_that_arrive_badly(cairn, http):
    cairn.faults = {Fault.HUGE_BODY}
    huge = recall(http)
    assert len(huge.content) > 64 << 20
    assert ids(huge) == []
    cairn.faults = {Fault.CUT_OFF_BODY}
    with pytest.raises(httpx.RemoteProtocolError):
        recall(http)
    cairn.faults = {Fault.TRICKLED_BODY}
    with http.stream("POST", "/api/memory/recall", json={"query": "kiln"}) as reply:
        assert next(reply.iter_bytes()).startswith(b"{")
    cairn.faults = {Fault.HANG}
    with pytest.raises(httpx.ReadTimeout):
        http.post("/api/memory/recall", json={"query": "kiln"}, timeout=0.2)


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        (Fault.FORGET_REFUSED, '"isError": true'),
        (Fault.FORGET_NAMES_OTHER_ID, '"forgotten": true'),
        (Fault.FORGET_SAYS_FALSE, '"forgotten": false'),
        (Fault.FORGET_ERROR_QUOTES_CONTENT, KILN),
    ],
)
def test_forgets_that_delete_nothing(cairn, http, fault, text):
    memory_id = cairn.remember(KILN)
    cairn.faults.add(fault)
    assert text in tool(http, "forget_memory", memory_id=memory_id).text
    assert cairn.is_live(memory_id)


@pytest.mark.parametrize("fault", [Fault.DROP_BEFORE_FORGET, Fault.DROP_AFTER_FORGET])
def test_a_dropped_forget(cairn, http, fault):
    memory_id = cairn.remember(KILN)
    cairn.faults.add(fault)
    with pytest.raises(httpx.TransportError):
        tool(http, "forget_memory", memory_id=memory_id)
    assert cairn.is_live(memory_id) == (fault is Fault.DROP_BEFORE_FORGET)


def test_a_held_reply_keeps_its_content_and_blocks_nothing_else(cairn, http):
    memory_id = cairn.remember(KILN)

    def forget_meanwhile(call):
        other = threading.Thread(target=cairn.forget, args=call.returned)
        other.start()
        other.join()

    cairn.before_reply = forget_meanwhile
    assert ids(recall(http)) == [memory_id]
    assert not cairn.is_live(memory_id)
