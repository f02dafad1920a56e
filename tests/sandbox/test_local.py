"""The local stand-in, as a real process on stdio."""

import hashlib
import json
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from mcp import Client, StdioServerParameters

from forgetwatch_sandbox.local import LocalCairn
from forgetwatch_sandbox.local import LocalFault as Fault

KILN = "The kiln is named zorvex."
SEARCH = {"query": "kiln", "types": ["memory"], "intent": "current", "semantic": False}


class Connection:
    def __init__(self, process):
        self.process = process

    def send(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()

    def line(self, tool, **arguments):
        self.send(tool, **arguments)
        return self.process.stdout.readline(1 << 20)

    def __call__(self, tool, **arguments):
        """The envelope's value, or its error code."""
        result = json.loads(self.line(tool, **arguments))["result"]
        envelope = json.loads(result["content"][0]["text"])
        assert result["isError"] is not envelope["ok"]
        return envelope["value"] if envelope["ok"] else envelope["error"]["code"]

    def reads_serving(self, memory_id):
        replies = {
            "get": self("inspect_memory", memoryId=memory_id),
            "list": self("inspect_memory"),
            "search": self("find_memory_candidates", **SEARCH),
            "history": self("find_memory_candidates", **SEARCH | {"intent": "history"}),
            "context": self("read_memory_context", **SEARCH),
        }
        return " ".join(name for name, reply in replies.items() if memory_id in json.dumps(reply))


@contextmanager
def connect(command, **env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=env, **pipes) as process:
        try:
            yield Connection(process)
        finally:
            process.kill()


def rows(database, query):
    with closing(sqlite3.connect(database)) as db:
        return db.execute(query).fetchall()


@pytest.fixture
def cairn(tmp_path):
    return LocalCairn(tmp_path)


@pytest.fixture
def call(cairn):
    with connect(cairn.command) as connection:
        yield connection


both_layouts = pytest.mark.parametrize("layout", ["A", "B"])


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
async def test_the_sdk_can_talk_to_it(cairn, options):
    memory_id = cairn.remember(KILN)
    server = StdioServerParameters(command=cairn.command[0], args=cairn.command[1:])
    async with Client(server, **options) as mcp:
        assert len((await mcp.list_tools()).tools) == 7
        result = await mcp.call_tool("read_memory_context", SEARCH)
    diagnostics = result.meta["ink.cairn/context-read-diagnostics"]
    assert diagnostics["items"][0]["ref"]["memoryId"] == memory_id
    assert diagnostics["coverage"]["raw"] == "partial"
    assert result.structured_content is None


@both_layouts
def test_the_life_of_a_memory(tmp_path, layout):
    cairn = LocalCairn(tmp_path, layout, project="pottery")
    with connect(cairn.command) as call:
        memory_id = call("remember_memory", content=KILN)["memory"]["id"]
        again = call("remember_memory", content=f" {KILN.upper()}")
        assert (again["deduplicated"], again["memory"]) == (True, {"id": memory_id, "revision": 2})
        exact = {"memoryId": memory_id, "expectedRevision": 2}
        fixed = call("correct_memory", **exact, content="The kiln is blue.")
        assert fixed["memory"]["receiptCount"] == 1
        assert call("remember_memory", content=KILN) == "memory_suppressed"
        assert call.reads_serving(memory_id) == "get list search history context"
        assert call("forget_memory", **exact) == "revision_conflict"
        exact["expectedRevision"] = 3
        assert call("forget_memory", **exact) == {"forgotten": True, "indexRevision": 4}
        assert call("forget_memory", **exact) == {"forgotten": False, "indexRevision": 4}
        assert call("inspect_memory", memoryId=memory_id) == "memory_not_found"
        assert call.reads_serving(memory_id) == ""
        cairn.restore(memory_id)
        assert call.reads_serving(memory_id) == "get list search history context"
    assert "kiln" not in repr(cairn.calls)


@both_layouts
def test_restoring_a_backup_under_a_running_server(tmp_path, layout):
    cairn = LocalCairn(tmp_path, layout)
    memory_id = cairn.remember(KILN)
    cairn.backup()
    cairn.forget(memory_id)
    with connect(cairn.command) as call:
        assert call.reads_serving(memory_id) == ""
        cairn.restore_backup()
        assert call.reads_serving(memory_id) == "get list search history context"


def test_what_a_forget_leaves_in_layout_a(cairn, call):
    cairn.save_conversation(f"Remember this: {KILN}")
    assert call("read_memory_context", **SEARCH)["items"][0]["layer"] == "Raw"
    cairn.forget(cairn.remember(KILN))
    assert call("read_memory_context", **SEARCH)["items"] == []
    db = cairn.database
    assert rows(db, "PRAGMA application_id") == [(0x43414952,)]
    assert rows(db, "SELECT content, deleted, project_id FROM memories") == [(None, 1, "")]
    assert rows(db, "SELECT * FROM receipts") == []
    digest = hashlib.sha256(KILN.lower().encode()).hexdigest()
    assert rows(db, "SELECT fingerprint FROM suppressed") == [(digest,)]
    assert KILN.encode() in rows(db, "SELECT sealed FROM raw_parts")[0][0]


def test_layout_b_is_found_through_its_record_and_keeps_no_text(tmp_path):
    cairn = LocalCairn(tmp_path, "B")
    cairn.forget(cairn.remember(KILN))
    record = json.loads((cairn.home / "installation.json").read_text())
    cutover = record["migration"]["cutover"]
    digest = hashlib.sha256(record["database"]["path"].encode()).hexdigest()
    assert cairn.database.name == f"cairn-capture-{digest}-{cutover['attemptId']}.sqlite"
    assert (cairn.home / f".cutover-{cutover['id']}" / "activation.json").exists()
    assert rows(cairn.database, "SELECT body, text_hash FROM cairn_memories") == [(None, None)]
    files = [path for path in cairn.home.rglob("*") if path.is_file()]
    assert not any(b"zorvex" in path.read_bytes() for path in files)
    with connect([*cairn.command[:-1], "someone-else"]) as wrong_owner:
        assert wrong_owner.process.wait() == 1
    with connect([*cairn.command, "--no-raw"]) as extra_flag:
        assert extra_flag.process.wait() == 2


def test_a_mistyped_database_or_owner_is_silently_empty(cairn, tmp_path):
    cairn.remember(KILN)
    module = [sys.executable, "-m", "forgetwatch_sandbox.local"]
    for database, owner in [(tmp_path / "no" / "such.db", cairn.owner), (cairn.database, "typo")]:
        with connect([*module, "--db", str(database), "--owner", owner]) as call:
            assert call("inspect_memory")["memories"] == []


def test_bad_input(call):
    assert b"Input validation error:" in call.line("inspect_memory", cursor=None)
    assert b"Input validation error:" in call.line("forget_memory", memoryId="x")
    assert b"-32602" in call.line("no_such_tool")
    assert call("inspect_memory", memoryId="x", limit=1) == "invalid_input"
    assert call("inspect_memory", memoryId=" x") == "invalid_input"
    assert call("remember_memory", content=" ") == "invalid_input"
    assert call("find_memory_candidates", **SEARCH | {"semantic": True}) == "invalid_input"


def test_recall_needs_a_key(cairn, call):
    memory_id = cairn.remember(KILN)
    assert call("recall_memory", query="kiln") == "model_not_configured"
    with connect(cairn.command, OPENAI_API_KEY="unused") as keyed:
        assert keyed("recall_memory", query="kiln")["memories"][0]["memory"]["id"] == memory_id
    assert ["OPENAI_API_KEY" in launch.env for launch in cairn.launches] == [False, True]


def test_paging(cairn, call):
    saved = [cairn.remember(f"kiln firing {n}") for n in range(30)]
    first = call("inspect_memory")
    second = call("inspect_memory", cursor=first["nextCursor"])
    assert [m["id"] for m in first["memories"] + second["memories"]] == saved[::-1]
    assert (first["exhausted"], second["exhausted"]) == (False, True)
    assert call("inspect_memory", cursor=first["nextCursor"], limit=5) == "invalid_cursor"
    found = call("find_memory_candidates", **SEARCH)
    rest = call("find_memory_candidates", **SEARCH, cursor=found["nextCursor"])
    assert (rest["items"][-1]["rank"], rest["nextCursor"]) == (24, None)
    assert rest["coverage"]["omitted"]["lexical"] == 6
    cairn.forget(saved[0])
    assert call("inspect_memory", cursor=first["nextCursor"]) == "cursor_stale"


@pytest.mark.parametrize(
    ("fault", "reads"),
    [
        (Fault.DELETE_DOES_NOTHING, "get list search history context"),
        (Fault.SEARCH_STILL_SERVES, "search history context"),
        (Fault.HISTORY_STILL_SERVES, "history"),
        (Fault.GET_STILL_SERVES, "get"),
        (Fault.LIST_STILL_SERVES, "list"),
        (Fault.LARGE_REPLIES, ""),
        (Fault.STDERR_NOISE, ""),
    ],
)
def test_which_reads_serve_a_forgotten_memory(cairn, call, fault, reads):
    memory_id = cairn.remember(KILN)
    cairn.set_faults(fault)
    assert call("forget_memory", memoryId=memory_id, expectedRevision=1)["forgotten"]
    assert call.reads_serving(memory_id) == reads


def test_faults_that_strike_once(cairn, call):
    exact = {"memoryId": cairn.remember(KILN), "expectedRevision": 1}
    cairn.set_faults(*(fault for fault in Fault if fault.endswith("_once")))
    assert call("inspect_memory") == "storage_busy"
    assert call("inspect_memory", cursor=call("inspect_memory")["nextCursor"]) == "cursor_stale"
    assert call("inspect_memory")["exhausted"]
    assert call("find_memory_candidates", **SEARCH) == "index_unavailable"
    assert call("forget_memory", **exact) == "revision_conflict"
    assert call("forget_memory", **exact | {"expectedRevision": 2})["forgotten"]
    assert not cairn.faults


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        (Fault.SEARCH_BLIND, '"items":[]'),
        (Fault.EMPTY_NAMESPACE, '"items":[]'),
        (Fault.STORAGE_BUSY_ALWAYS, '"retryable":true'),
        (Fault.INDEX_UNAVAILABLE, "index_unavailable"),
        (Fault.INCOMPLETE_COVERAGE, '"status":"partial"'),
        (Fault.STALE_INDEX, '"freshness":"stale"'),
        (Fault.SEARCH_DEADLINE, '"deadline":true'),
        (Fault.MATCHES_OMITTED, '"omitted":{"lexical":3'),
        (Fault.UNKNOWN_ERROR_CODE, "shard_rebalancing"),
        (Fault.PROSE_SCHEMA_ERROR, "Input validation error:"),
        (Fault.RESPONSE_TOO_LARGE, "context_item_too_large"),
        (Fault.IDLESS_CONTEXT_ITEMS, '{"date":null,"body"'),
        (Fault.NO_CONTEXT_TOOLS, "-32602"),
        (Fault.ERROR_QUOTES_CONTENT, f'"code":"failed while reading: {KILN}'),
        (Fault.RPC_ERROR_QUOTES_CONTENT, f'"message":"failed while reading: {KILN}'),
        (Fault.GARBAGE_ON_STDOUT, f"{KILN}\n"),
        (Fault.ENDLESS_LINE, "xxxxxxxx"),
    ],
)
def test_what_a_fault_does_to_a_search(cairn, call, fault, text):
    cairn.remember(KILN)
    cairn.set_faults(fault)
    assert text in call.line("read_memory_context", **SEARCH).decode().replace('\\"', '"')


@pytest.mark.parametrize(
    ("fault", "text", "live"),
    [
        (Fault.FORGET_REFUSED, b"storage_error", True),
        (Fault.FORGET_SAYS_FALSE, b'forgotten\\":false', True),
        (Fault.ERROR_AFTER_FORGET, b"storage_error", False),
        (Fault.EXIT_BEFORE_FORGET, b"-32000", True),
        (Fault.EXIT_AFTER_FORGET, b"-32000", False),
    ],
)
def test_forgets_that_go_wrong(cairn, call, fault, text, live):
    memory_id = cairn.remember(KILN)
    cairn.set_faults(fault)
    assert text in call.line("forget_memory", memoryId=memory_id, expectedRevision=1)
    assert cairn.is_live(memory_id) == live
    if text == b"-32000":
        assert call.process.wait() == 1


def test_a_hung_process_ignores_the_end_of_stdin_and_sigterm(cairn, call):
    cairn.set_faults(Fault.HANGS, Fault.GARBAGE_ON_STDOUT)
    call.line("inspect_memory")
    for stop in (call.process.stdin.close, call.process.terminate):
        stop()
        with pytest.raises(subprocess.TimeoutExpired):
            call.process.wait(0.3)


def test_it_needs_only_the_standard_library(cairn):
    # -S hides site-packages, and the daemon cannot be imported without them.
    done = subprocess.run([sys.executable, "-S", *cairn.command[1:]], input=b"", env={})
    assert done.returncode == 0
