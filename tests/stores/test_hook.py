"""`forgetwatch hook`, run as Claude Code runs it, beside a real daemon."""

import json
import os
import re
import shlex
import signal
import subprocess
from contextlib import aclosing, contextmanager

import httpx
import pytest

from forgetwatch.targets import tools
from tests.stores.notes import TEXT, TOPIC
from tests.support import configs
from tests.support.process import COMMAND, wait_for
from tests.support.rig import verdict

PROJECT = "0123456789abcdef"


def blocks(payload):
    return [{"type": "text", "text": json.dumps(payload)}]


FORMS = [
    blocks,
    json.dumps,
    lambda payload: payload,
    lambda payload: json.dumps(blocks(payload)),
    lambda payload: {"content": [{"type": "text", "text": "Done."}, *blocks(payload)]},
    lambda payload: {"content": [], "structuredContent": payload},
]


def event(tool, arguments, response, server="cairn"):
    return {
        "session_id": "abc",
        "hook_event_name": "PostToolUse",
        "tool_name": f"mcp__{server}__{tool}",
        "tool_input": arguments,
        "tool_response": response,
        "tool_use_id": "toolu_1",
        "duration_ms": 12,
    }


@contextmanager
def sending(process, given, command=(*COMMAND, "hook", "work")):
    """Entered when the hook has ended, and left when the sender that it detached has too."""
    ended, held = os.pipe()
    with os.fdopen(ended, "rb") as pipe:
        done = subprocess.run(
            command,
            input=given if isinstance(given, bytes) else json.dumps(given).encode(),
            env=process.env,
            capture_output=True,
            pass_fds=[held],
        )
        os.close(held)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
        yield
        pipe.read()


def hook(*arguments):
    with sending(*arguments):
        pass


def recall(cairn, query, form=blocks, **more):
    reply = httpx.post(
        f"{cairn.url}/api/memory/recall",
        json={"query": query, **more},
        headers={"authorization": f"Bearer {cairn.token}"},
        trust_env=False,
    )
    return event("recall_memory", {"query": query, **more}, form(reply.json()))


def forget(cairn, memory, form=blocks):
    cairn.forget(memory)
    done = {"memory_id": memory, "forgotten": True}
    return event("forget_memory", {"memory_id": memory}, form(done))


def watched(process, **filters):
    return process.api.get("/v1/requests", params=filters).json()["items"]


def checked(process, memory):
    (request,) = wait_for(lambda: watched(process, memory_id=memory))
    process.api.post(f"/v1/requests/{request['id']}/check").raise_for_status()
    return wait_for(lambda: (shown := process.show(request))["state"] != "pending" and shown)


def intakes(process, request):
    history = process.api.get(f"/v1/requests/{request['id']}/history").json()["items"]
    return [one["kind"] for one in history if one["kind"] in ("intake", "tracked")]


def on_disk(process):
    return b"".join(path.read_bytes() for path in process.folder.rglob("*") if path.is_file())


@pytest.fixture
def process(new_process, live_cairn):
    return new_process(targets={"work": configs.hosted(live_cairn, daily_calls=10_000)})


def test_a_hosted_forget_is_watched_in_every_form_of_response(process, live_cairn):
    process.start()
    for form, word in zip(FORMS, "fox owl elk yak emu cod".split(), strict=True):  # noqa: SIM905
        memory = live_cairn.remember(" ".join(word + end for end in "abcdefg") + f" {word}")
        hook(process, recall(live_cairn, word, form))
        hook(process, forget(live_cairn, memory, form))
        request = checked(process, memory)
        assert verdict(request) == ("absent", "not_returned")
        assert (request["topic"], request["baseline_read"]) == (word, "assistant")
        assert intakes(process, request) == ["intake"]


def test_the_assistants_own_recalls_show_sightings_and_lookalikes(process, live_cairn):
    process.start()
    memory = live_cairn.remember(TEXT)
    hook(process, recall(live_cairn, TOPIC))
    hook(process, forget(live_cairn, memory))
    request = checked(process, memory)
    live_cairn.remember(TEXT.upper())
    hook(process, recall(live_cairn, "root canal"))
    assert process.show(request)["state"] == "lookalike"

    live_cairn.restore(memory)
    seen = recall(live_cairn, "root canal \u0007", lambda payload: payload) | {"duration_ms": -1}
    odd = {"id": "x", "content": "\ud800😀" * 400_000, "createdAt": "9" * 999, "projectId": "\0"}
    seen["tool_response"]["memories"] += [odd, {"id": "y" * 5000}, {"id": "\ud800"}, None]
    hook(process, seen)
    assert verdict(process.show(request)) == ("reappeared", "returned_to_assistant")
    assert not re.search(b"(?i)canal|dentist", on_disk(process))


async def test_a_local_forget_is_watched_with_the_settings_that_init_prints(new_process, local):
    process = new_process(env={"CAIRN_MEMORY_HOME": str(local.home)})
    settings = process.json("init", "work", "--kind", "cairn-local")["hook_settings"]
    (rule,) = settings["hooks"]["PostToolUse"]
    config = process.config_path.read_text()
    process.write_config = lambda: process.config_path.write_text(config)
    process.start()
    memory = local.remember(TEXT)
    server = tools.tools(tools.Process(local.command, {}), timeout=60, max_reply=1 << 20)

    async def call(tool, **arguments):
        result = await server.call(tool, arguments)
        given = event(tool, arguments, blocks(result.payload()), "cairn-local")
        assert re.fullmatch(rule["matcher"], given["tool_name"])
        hook(process, given, shlex.split(rule["hooks"][0]["command"]))
        return result.payload()["value"]

    async with aclosing(server):
        await call(
            "find_memory_candidates",
            query=TOPIC,
            types=["memory"],
            intent="current",
            semantic=False,
        )
        revision = (await call("inspect_memory", memoryId=memory))["memory"]["revision"]
        await call("forget_memory", memoryId=memory, expectedRevision=revision)
    request = checked(process, memory)
    assert (request["state"], request["topic"], request["baseline"]) == ("absent", TOPIC, True)


def test_it_is_silent_on_any_input_and_keeps_only_real_forgets(process):
    done = {"memory_id": "m", "forgotten": True}
    for given in [
        b"",
        b"\xff\xfe",
        b"[" * 200_000,
        None,
        {"tool_name": 5},
        event("forget_memory", None, None),
        event("forget_memory", {"memory_id": "m"}, "Not found"),
        event("forget_memory", {"memory_id": "other"}, done),
        event("forget_memory", {"memory_id": "m"}, done | {"forgotten": False}),
        event("forget_memory", {"memory_id": "m"}, {"isError": True, "content": blocks(done)}),
        event("forget_memory", {"memoryId": "m"}, {"ok": True, "value": {"forgotten": False}}),
        event("remember_memory", {"memory_id": "m"}, done),
    ]:
        hook(process, given)
    assert list(process.folder.rglob("*.json")) == []
    process.config_path.write_text("not = [toml")
    hook(process, event("forget_memory", {"memory_id": "m"}, done))
    hook(process, event("recall_memory", {}, {"memories": [{"id": "m"}]}), [*COMMAND, "hook"])


@pytest.mark.parametrize("remote", [False, True], ids=["same user", "by URL"])
def test_a_forget_made_while_the_daemon_is_down_is_taken_in_later(process, live_cairn, remote):
    if remote:
        process.config["api_token"] = token = "t" * 32
        process.env |= {"FORGETWATCH_URL": process.url, "FORGETWATCH_TOKEN": token}
    memory = live_cairn.remember(TEXT)
    hook(process, recall(live_cairn, TOPIC))
    hook(process, forget(live_cairn, memory))
    (kept,) = process.folder.rglob("*.json")
    assert json.loads(kept.read_text()).keys() == {"target", "memory_id", "at"}
    assert kept.stat().st_mode & 0o077 == 0
    assert not re.search(b"canal|dentist", on_disk(process))

    process.start()
    hook(process, recall(live_cairn, "office plant"))
    request = checked(process, memory)
    assert verdict(request) == ("unproven", "no_topic")
    wait_for(lambda: not kept.exists())
    assert intakes(process, request) == ["intake"]


def test_a_hung_daemon_holds_nobody_up_and_loses_nothing(process, live_cairn):
    process.start()
    back = live_cairn.remember("The spare key is under the blue watering can.")
    hook(process, forget(live_cairn, back))
    earlier = checked(process, back)
    memory = live_cairn.remember(TEXT)
    live_cairn.restore(back)

    process.child.send_signal(signal.SIGSTOP)
    with (
        sending(process, recall(live_cairn, "spare key, dentist")),
        sending(process, forget(live_cairn, memory)),
    ):
        live_cairn.forget(back)
        process.child.send_signal(signal.SIGCONT)
    request = checked(process, memory)
    assert (request["sightings"], intakes(process, request)) == (0, ["intake"])
    assert process.show(earlier)["state"] == "reappeared"
    assert list(process.folder.rglob("*.json")) == []


def test_a_forget_in_a_project_with_no_target_is_reported(process, live_cairn):
    process.start()
    memory = live_cairn.remember(TEXT, PROJECT)
    hook(process, recall(live_cairn, TOPIC, project_id=PROJECT))
    hook(process, forget(live_cairn, memory))
    assert "forgotten in a scope that has no target" in process.cli("status", expect=1).stdout
    assert watched(process) == []
