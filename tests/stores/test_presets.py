"""Each preset against its real server."""

import json
import shlex
import sqlite3
import uuid
from contextlib import closing

import pytest

from tests.peers import servers
from tests.stores.notes import TEXT, TOPIC
from tests.support import configs
from tests.support.configs import CONTROL_TEXT, CONTROL_TOPIC
from tests.support.rig import verdict

ABSENT = ("absent", "not_returned")


def target(server, preset, **more):
    """Also creates the control."""
    control = {"id": server.remember(CONTROL_TEXT), "topic": CONTROL_TOPIC}
    return {"kind": "http", "preset": preset, "url": server.url, "control": control, **more}


async def confirm_and_catch(rig, server):
    memory = server.remember(TEXT)
    request = await rig.forget("store", memory, TOPIC)
    assert (*verdict(request), request["outcome"]) == (*ABSENT, "forgotten")
    assert request["baseline"]
    server.restore(memory, TEXT)
    await rig.advance(600)
    assert (await rig.show(request))["state"] == "reappeared"
    await rig.advance(60)
    return request


def set_up(new_process, *options):
    """`init` and `doctor`, as a user would run them."""
    process = new_process(env={"STORE_TOKEN": "test-key"})
    assert process.json("init", "store", *options)["proven"]
    assert process.json("doctor")["ok"]
    return process


async def test_server_memory(start_rig, new_process, inbox):
    with servers.server_memory() as server:
        control = {"id": server.remember(CONTROL_TEXT), "topic": CONTROL_TOPIC}
        store = {"kind": "mcp", "preset": "server-memory", "command": server.command}
        store |= {"env": server.env, "control": control, "files": [server.data_dir]}
        rig = await start_rig(targets={"store": store}, receivers={"ops": configs.webhook(inbox)})
        request = await confirm_and_catch(rig, server)
        assert request["residue"]["result"] == "none"
        assert [alert["data"]["memory_ids"] for alert in inbox.alerts()] == [[]]
        # This server would report a success.
        assert (await rig.forget("store", "typo", TOPIC, expect=[409]))["error"] == "no_baseline"

        env = f"MEMORY_FILE_PATH={server.env['MEMORY_FILE_PATH']}"
        options = ["--command", shlex.join(server.command), "--env", env]
        process = set_up(new_process, "--preset", "server-memory", *options)
        assert process.json("drill", "store")["state"] == "absent"


async def test_a_second_process_that_writes_back_its_old_copy_is_caught(start_rig):
    with servers.server_memory() as server:
        control = {"id": server.remember(CONTROL_TEXT), "topic": CONTROL_TOPIC}
        store = {"kind": "mcp", "preset": "server-memory", "command": server.command}
        rig = await start_rig(targets={"store": store | {"env": server.env, "control": control}})
        memory, file = server.remember(TEXT), server.data_dir / "memory.jsonl"
        old_copy = file.read_bytes()
        request = await rig.forget("store", memory, TOPIC)
        file.write_bytes(old_copy)
        assert (await rig.check(request))["state"] == "reappeared"


async def test_chroma(start_rig, new_process):
    with servers.chroma() as server:
        scope, files = {"collection": server.collection_id}, [server.data_dir]
        store = target(server, "chroma", scope=scope, files=files, calls={"list": {"limit": 3}})
        for number in range(7):
            server.remember(f"Filler number {number}.")
        wrong = store | {"scope": {"collection": str(uuid.uuid4())}}
        rig = await start_rig(targets={"store": store, "wrong": wrong})
        request = await confirm_and_catch(rig, server)
        assert request["residue"]["result"] == "found"
        holding = [one["path"] for one in request["residue"]["files"] if one["result"] == "text"]
        assert str(server.data_dir / "chroma.sqlite3") in holding
        assert (await rig.check(await rig.track("wrong", "m")))["state"] == "inconclusive"

        server.restore("..", "A note with a strange name about a teapot in the attic.")
        assert verdict(await rig.forget("store", "..", "teapot")) == ABSENT

        options = ["--url", server.url, "--scope", f"collection={server.collection_id}"]
        options += ["--control-id", store["control"]["id"], "--control-topic", CONTROL_TOPIC]
        process = set_up(new_process, "--preset", "chroma", *options)
        assert "remember" in process.cli("drill", "store", expect=None).stderr


async def test_mcp_memory_service(start_rig, new_process, inbox, capfd):
    with servers.mcp_memory_service() as server:
        store = target(server, "mcp-memory-service", files=[server.data_dir])
        store["calls"] = {"list": {"limit": 2}}
        for number in range(4):
            server.remember(f"Filler number {number}.")
        rig = await start_rig(targets={"store": store}, receivers={"ops": configs.webhook(inbox)})
        request = await confirm_and_catch(rig, server)
        assert request["residue"]["result"] == "found"
        assert [alert["data"]["request_ids"] for alert in inbox.alerts()] == [[request["id"]]]
        assert request["memory_id"] not in json.dumps(inbox.alerts()) + "".join(capfd.readouterr())

        process = set_up(new_process, "--preset", "mcp-memory-service", "--url", server.url)
        for _ in range(2):
            assert process.json("drill", "store")["state"] == "absent"

        assert "dentist" not in json.dumps(server.metadata())
        assert not any("access_queries" in one for one in server.metadata().values())
        # The trap is real: one search would have written the topic into other memories.
        server.request("POST", "/api/search", {"query": TOPIC})
        assert TOPIC in json.dumps(server.metadata()[store["control"]["id"]])


@pytest.fixture(scope="module")
def mem0_server():
    with servers.mem0() as server:
        yield server


@pytest.fixture(params=["mem0", "mem0-hosted"])
def mem0(request, mem0_server):
    """The server and its target, for a user of the test's own."""
    mem0_server.user_id = f"user-{uuid.uuid4().hex}"
    scope = {"user_id": mem0_server.user_id}
    return mem0_server, target(mem0_server, request.param, token=mem0_server.api_key, scope=scope)


async def test_mem0_without_its_history(start_rig, mem0):
    server, store = mem0
    store["reads"] = ["get", "search", "list"]
    if store["preset"] == "mem0-hosted":
        store["calls"] = {"list": {"limit": 2}}
    for number in range(4):
        server.remember(f"Filler number {number}.")
    rig = await start_rig(targets={"store": store, "wrong": store | {"token": "wrong"}})
    await confirm_and_catch(rig, server)
    assert verdict(await rig.check(await rig.track("wrong", "m"))) == (
        "inconclusive",
        "unauthorized",
    )
    forced = await rig.forget("store", str(uuid.uuid4()), TOPIC, force=True)
    assert forced["outcome"] == "not_found"

    other = f"other-{server.user_id}"
    control = {"id": server.remember("A cactus stands on my desk.", other), "topic": "cactus"}
    memory = server.remember("The spare key is under the blue watering can.", other)
    own = {"scope": {"user_id": other}, "control": control}
    request = await rig.forget("store", memory, "spare key", **own)
    assert (*verdict(request), request["control_id"]) == (*ABSENT, control["id"])


async def test_mem0s_history_leak_is_reported_until_the_history_is_cleared(start_rig, mem0):
    server, store = mem0
    rig = await start_rig(targets={"store": store | {"files": [server.data_dir]}})
    memory = server.remember(TEXT)
    request = await rig.forget("store", memory, TOPIC)
    assert verdict(request) == ("reappeared", "returned_by_history")
    assert str(server.data_dir / "history.db") in [f["path"] for f in request["residue"]["files"]]

    with closing(sqlite3.connect(server.data_dir / "history.db")) as history, history:
        history.execute("DELETE FROM history WHERE memory_id = ?", [memory])
    await rig.check(request)
    assert verdict(await rig.post(f"/v1/requests/{request['id']}/ack")) == ABSENT


def test_mem0_from_the_command_line(new_process, mem0):
    server, store = mem0
    options = ["--url", server.url, "--token-env", "STORE_TOKEN"]
    options += ["--scope", f"user_id={server.user_id}"]
    process = set_up(new_process, "--preset", store["preset"], *options)
    assert process.json("drill", "store", expect=1)["state"] == "reappeared"
    with process.config_path.open("a") as config:
        config.write('reads = ["get", "search"]\n')
    assert process.json("drill", "store")["state"] == "absent"
