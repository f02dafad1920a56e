"""The `mcp` kind over Streamable HTTP, against the SDK's own server."""

import json
import socket
import threading

import pytest
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from tests.stores.notes import TEXT, TOPIC
from tests.support.configs import CONTROL_TEXT, CONTROL_TOPIC
from tests.support.process import wait_for
from tests.support.rig import verdict

CALLS = {
    "get": {
        "tool": "get",
        "arguments": {"id": "{id}"},
        "memories": "[@]",
        "not_found": "ends_with(text, 'no such note')",
    },
    "search": {
        "tool": "search",
        "arguments": {"words": "{topic}"},
        "memories": "result",
        "text": "body",
    },
    "forget": {"tool": "forget", "arguments": {"id": "{id}"}, "ok": "text == 'Deleted.'"},
}


class Server:
    def __init__(self):
        self.users = {"ann": {"control": CONTROL_TEXT, "m": TEXT}}
        self.instead = None
        """What a get of a missing note does in place of saying so."""
        self.mcp = MCPServer("notes", log_level="CRITICAL")

        def notes(ctx):
            return self.users[ctx.request_context.request.path_params["user"]]

        @self.mcp.tool(structured_output=False)
        def get(id: str, ctx: Context) -> str:
            if id in notes(ctx):
                return json.dumps({"id": id})
            if isinstance(self.instead, str):
                return self.instead
            raise self.instead or ToolError("no such note")

        @self.mcp.tool()
        def search(words: str, ctx: Context) -> list[dict[str, str]]:
            return [{"id": id_, "body": text} for id_, text in notes(ctx).items() if words in text]

        @self.mcp.tool(structured_output=False)
        def forget(id: str, ctx: Context) -> str:
            del notes(ctx)[id]
            return "Deleted."


@pytest.fixture(params=[False, True], ids=["events", "json"])
def server(request):
    notes = Server()
    app = notes.mcp.streamable_http_app(
        streamable_http_path="/{user}/mcp", json_response=request.param
    )
    running = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        notes.target = {
            "kind": "mcp",
            "url": f"http://127.0.0.1:{listener.getsockname()[1]}/{{user}}/mcp",
            "scope": {"user": "ann"},
            "control": {"id": "control", "topic": CONTROL_TOPIC},
            "calls": CALLS,
        }
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        wait_for(lambda: running.started)
        yield notes
        running.should_exit = True
        thread.join()


async def test_a_deletion_is_confirmed_and_a_comeback_caught_for_each_user(start_rig, server):
    server.users["bob"] = {
        "bobs": "Bob keeps a cactus.",
        "b": TOPIC + ": Bob sees Dr Okafor in Leeds.",
    }
    rig = await start_rig(targets={"notes": server.target})
    own = {"scope": {"user": "bob"}, "control": {"id": "bobs", "topic": "cactus"}}
    both = [await rig.forget("notes", "m", TOPIC), await rig.forget("notes", "b", TOPIC, **own)]
    assert [(one["state"], one["outcome"]) for one in both] == [("absent", "forgotten")] * 2
    server.users["bob"]["b"] = "Back again."
    await rig.advance(600)
    assert [(await rig.show(one))["state"] for one in both] == ["absent", "reappeared"]


async def test_prose_and_errors_are_inconclusive(start_rig, server):
    rig = await start_rig(targets={"notes": server.target})
    request = await rig.forget("notes", "m", TOPIC)
    assert verdict(request) == ("absent", "not_returned")
    for server.instead in ("Error: busy", "", "null", "{}", "[]", ToolError("busy"), OSError()):
        assert (await rig.check(request))["state"] == "inconclusive", server.instead
