"""Real third-party memory servers for tests, one context manager each.

Each is installed on first use, and gets a port, a HOME and a data folder of its own.
"""

import hashlib
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import httpx

HERE = Path(__file__).parent
PEERS = Path(
    os.environ.get("FORGETWATCH_PEERS") or Path.home() / ".cache/forgetwatch-peers"
).absolute()
READY_SECONDS = 120


@dataclass
class ServerMemory:
    """A stdio server, which its client starts with `command` and `env`. An ID is an entity name."""

    command: list[str]
    env: dict[str, str]
    data_dir: Path

    def remember(self, text: str) -> str:
        memory_id = f"note-{uuid.uuid4().hex[:12]}"
        self.restore(memory_id, text)
        return memory_id

    def restore(self, memory_id: str, text: str) -> None:
        entity = {"name": memory_id, "entityType": "note", "observations": [text]}
        self.call("create_entities", {"entities": [entity]})

    def delete(self, memory_id: str) -> None:
        self.call("delete_entities", {"entityNames": [memory_id]})

    def call(self, tool: str, arguments: dict[str, Any]) -> Any:
        """Call one tool in a process of its own, which ends when its input does."""
        client = {"name": "tests", "version": "0"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        messages = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}},
        ]
        lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
        done = subprocess.run(
            self.command,
            env=self.env,
            input=lines.encode(),
            capture_output=True,
            timeout=READY_SECONDS,
        )
        for reply in map(json.loads, done.stdout.splitlines()):
            if reply.get("id") == 2 and "structuredContent" in reply.get("result", {}):
                return reply["result"]["structuredContent"]
        raise RuntimeError(f"{tool} failed: {done.stdout!r} {done.stderr!r}")


@dataclass
class HttpServer:
    url: str
    data_dir: Path
    client: httpx.Client

    def request(self, method: str, path: str, body: Any = None) -> Any:
        return self.client.request(method, path, json=body).raise_for_status().json()


@dataclass
class Chroma(HttpServer):
    COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"

    collection_id: str = ""

    @property
    def collection_url(self) -> str:
        return f"{self.url}{self.COLLECTIONS}/{self.collection_id}"

    def remember(self, text: str) -> str:
        memory_id = str(uuid.uuid4())
        self.restore(memory_id, text)
        return memory_id

    def restore(self, memory_id: str, text: str) -> None:
        # The server does not embed, and any vector will do.
        vector = [byte / 255 for byte in hashlib.sha256(text.encode()).digest()[:3]]
        body = {"ids": [memory_id], "documents": [text], "embeddings": [vector]}
        self.request("POST", f"{self.collection_url}/add", body)

    def delete(self, memory_id: str) -> None:
        self.request("POST", f"{self.collection_url}/delete", {"ids": [memory_id]})


@dataclass
class McpMemoryService(HttpServer):
    """REST at `url` and MCP at `mcp_url`; `command` and `env` start a stdio copy on its data."""

    command: list[str]
    env: dict[str, str]

    @property
    def mcp_url(self) -> str:
        return f"{self.url}/mcp"

    def remember(self, text: str) -> str:
        reply = self.request("POST", "/api/memories", {"content": text, "tags": []})
        if not reply["success"]:
            raise RuntimeError(reply["message"])
        return str(reply["content_hash"])

    def restore(self, memory_id: str, text: str) -> None:
        if self.remember(text) != memory_id:
            raise ValueError("an ID here is the hash of the text, so only that text restores it")

    def delete(self, memory_id: str) -> None:
        self.request("DELETE", f"/api/memories/{memory_id}")

    def metadata(self) -> dict[str, Any]:
        """Return the stored metadata by ID, deleted rows included. Searches are saved in it."""
        uri = f"{(self.data_dir / 'sqlite_vec.db').as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as db:
            rows = db.execute("select content_hash, metadata from memories").fetchall()
        return {memory_id: json.loads(metadata or "{}") for memory_id, metadata in rows}


@dataclass
class Mem0(HttpServer):
    """Self-hosted routes take `X-API-Key` or a bearer; hosted ones `Authorization: Token`."""

    api_key: str
    user_id: str = "u1"

    def remember(self, text: str, user_id: str | None = None) -> str:
        return self._add("/memories", text, user_id)

    def restore(self, memory_id: str, text: str, user_id: str | None = None) -> None:
        self._add(f"/test/restore/{memory_id}", text, user_id)

    def delete(self, memory_id: str) -> None:
        self.request("DELETE", f"/memories/{memory_id}")

    def _add(self, path: str, text: str, user_id: str | None) -> str:
        body = {"messages": [{"role": "user", "content": text}], "user_id": user_id or self.user_id}
        return str(self.request("POST", path, body)["results"][0]["id"])


@contextmanager
def server_memory() -> Iterator[ServerMemory]:
    package = _install("server-memory") / "node_modules/@modelcontextprotocol/server-memory"
    with _workspace() as (env, data_dir):
        env["MEMORY_FILE_PATH"] = str(data_dir / "memory.jsonl")
        command = [shutil.which("node") or "node", str(package / "dist/index.js")]
        yield ServerMemory(command, env, data_dir)


@contextmanager
def chroma() -> Iterator[Chroma]:
    program = _install("chroma") / "bin/chroma"
    with _workspace() as (env, data_dir), _reserved_port() as port:
        command = [program, "run", "--path", data_dir, "--host", "127.0.0.1", "--port", port]
        with _serve(command, env, port, "/api/v2/heartbeat") as (url, client):
            server = Chroma(url, data_dir, client)
            server.collection_id = server.request("POST", server.COLLECTIONS, {"name": "notes"})[
                "id"
            ]
            yield server


@contextmanager
def mcp_memory_service() -> Iterator[McpMemoryService]:
    command = [str(_install("mcp-memory-service") / "bin/memory"), "server"]
    with _workspace() as (env, data_dir), _reserved_port() as port:
        model = Path(env["HOME"], ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx")
        model.mkdir(parents=True)
        (model / "model.onnx").symlink_to(PEERS / "model/onnx/model.onnx")
        (model / "tokenizer.json").symlink_to(PEERS / "model/tokenizer.json")
        env |= {
            "MCP_MDNS_ENABLED": "false",  # By default it announces itself on the network.
            "MCP_MEMORY_BASE_DIR": str(data_dir),
            "MCP_MEMORY_USE_ONNX": "1",
            "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "0",
            "MCP_QUALITY_SYSTEM_ENABLED": "false",
            "MCP_SEMANTIC_DEDUP_ENABLED": "false",  # It would refuse to store a lookalike.
            "MCP_HTTP_HOST": "127.0.0.1",
            "MCP_HTTP_PORT": str(port),
            "MCP_ALLOW_ANONYMOUS_ACCESS": "true",
        }
        with _serve([*command, "--http"], env, port, "/api/memories") as (url, client):
            yield McpMemoryService(url, data_dir, client, command, env)


@contextmanager
def mem0() -> Iterator[Mem0]:
    python = _install("mem0") / "bin/python"
    api_key = "test-key"
    with _workspace() as (env, data_dir), _reserved_port() as port:
        command = [python, HERE / "mem0_server.py", "--port", port, "--api-key", api_key]
        command += ["--data-dir", data_dir, "--model-dir", PEERS / "model"]
        headers = {"X-API-Key": api_key}
        with _serve(command, env, port, "/memories?user_id=u1", headers) as (url, client):
            yield Mem0(url, data_dir, client, api_key)


@cache
def _install(name: str) -> Path:
    # The script returns at once if the pinned versions are there, and locks while it installs.
    env = os.environ | {"FORGETWATCH_PEERS": str(PEERS)}
    subprocess.run([HERE / "install.sh", name], env=env, stdin=subprocess.DEVNULL, check=True)
    return PEERS / name


@contextmanager
def _workspace() -> Iterator[tuple[dict[str, str], Path]]:
    """Yield an environment that inherits no settings or keys, and an empty data folder."""
    with tempfile.TemporaryDirectory(prefix="forgetwatch-peer-") as folder:
        home, data_dir = Path(folder, "home"), Path(folder, "data")
        home.mkdir()
        data_dir.mkdir()
        env = {
            "HOME": str(home),
            "TMPDIR": str(home),
            "PATH": os.environ.get("PATH", os.defpath),
            "LANG": "C.UTF-8",
            "ANONYMIZED_TELEMETRY": "False",
            "DO_NOT_TRACK": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_OFFLINE": "1",
            "MEM0_TELEMETRY": "False",
            "ORT_DISABLE_TELEMETRY": "1",
        }
        yield env, data_dir


@contextmanager
def _reserved_port() -> Iterator[int]:
    """Hold a free port, so that no parallel test is given it while the server is starting.

    On Linux a server that sets SO_REUSEADDR can still bind it, as this socket never listens.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":
            holder.close()
        yield port


@contextmanager
def _serve(
    command: list[Any],
    env: dict[str, str],
    port: int,
    ready_path: str,
    headers: dict[str, str] | None = None,
) -> Iterator[tuple[str, httpx.Client]]:
    url = f"http://127.0.0.1:{port}"
    log = Path(env["HOME"], "server.log")
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            env=env,
            cwd=env["HOME"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
            deadline = time.monotonic() + READY_SECONDS
            while not _answers(client, ready_path):
                if process.poll() is not None or time.monotonic() > deadline:
                    tail = log.read_text(errors="replace")[-4000:]
                    raise RuntimeError(f"{command[0]} did not start:\n{tail}")
                time.sleep(0.05)
            yield url, client
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _answers(client: httpx.Client, path: str) -> bool:
    try:
        return client.get(path).is_success
    except httpx.TransportError:
        return False
