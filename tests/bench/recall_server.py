"""A recall server that is quick enough not to be what the benchmarks measure.

It speaks hosted Cairn's REST route, a paged listing and just enough MCP, over HTTP or stdio. It
also takes webhooks, so that a leak and its alert are timed on one clock.
"""

import asyncio
import json
import sys
import time
import uuid
from collections import Counter
from hashlib import md5
from urllib.parse import parse_qs, urlsplit

import uvloop

CONTROL = {"id": "00000000-0000-4000-8000-00000000c0de", "topic": "office plant"}
LIVE, PAGE = 1000, 100
_TEXT = """
parcel garden violin harbour ledger kettle tunnel meadow copper lantern orchard saddle pepper
marble window ticket anchor candle forest ribbon bridge castle button hammer island jacket
ladder magnet needle pillow rocket shovel temple valley walnut zipper basket carpet dragon
"""
_WORDS = _TEXT.split()


def id_of(name):
    return str(uuid.UUID(bytes=md5(name.encode()).digest(), version=4))


def text_of(name):
    digest = md5(name.encode()).digest()
    return " ".join(f"{_WORDS[byte % len(_WORDS)]}{byte // 40 or ''}" for byte in digest) + "."


def _memory(memory_id, text):
    at = "2026-12-02T10:00:00.000Z"
    receipt = {"client": "bench", "sessionId": "s", "eventId": memory_id, "role": "user"}
    return {
        **{"id": memory_id, "content": text, "kind": "fact", "scope": "personal"},
        **{"projectId": None, "origin": "explicit", "confidence": 1},
        **{"createdAt": at, "updatedAt": at},
        "receipts": [receipt | {"excerpt": text, "createdAt": at}],
    }


class Store:
    def __init__(self):
        self.calls, self.leaked_at, self.delays, self.leaks_wanted = Counter(), {}, [], 0
        self.live = [{"id": CONTROL["id"]}, *({"id": id_of(f"live{n}")} for n in range(1, LIVE))]

    def recall(self, topic):
        """About 2 KB: three memories, which differ from topic to topic."""
        is_control = topic == CONTROL["topic"]
        self.calls["control" if is_control else "check"] += 1
        found = [_memory(id_of(name := f"{topic}/{n}"), text_of(name)) for n in range(3)]
        if is_control:
            found[0]["id"] = CONTROL["id"]
        elif self.leaks_wanted and id_of(topic) not in self.leaked_at:
            self.leaks_wanted -= 1
            found[0]["id"] = id_of(topic)
            self.leaked_at[id_of(topic)] = time.monotonic()
        return {"memories": found}

    def rpc(self, message):
        match message.get("method"):
            case _ if "id" not in message:
                return None
            case "initialize":
                server = {"name": "bench", "version": "1"}
                result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": server}
            case "tools/call":
                found = self.recall(message["params"]["arguments"]["query"])
                result = {"content": [{"type": "text", "text": json.dumps(found)}]}
            case _:
                error = {"code": -32601, "message": "unknown method"}
                return {"jsonrpc": "2.0", "id": message["id"], "error": error}
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def answer(self, target, body):
        url = urlsplit(target)
        match url.path:
            case "/api/memory/recall":
                return 200, self.recall(json.loads(body)["query"])
            case "/mcp" if body:
                reply = self.rpc(json.loads(body))
                return (200, reply) if reply else (202, None)
            case "/memories":
                self.calls["page"] += 1
                start = int(parse_qs(url.query)["offset"][0])
                return 200, {
                    "memories": self.live[start : start + PAGE],
                    "more": start + PAGE < LIVE,
                }
            case "/webhook":
                for memory_id in json.loads(body).get("data", {}).get("memory_ids", []):
                    self.delays.append(time.monotonic() - self.leaked_at[memory_id])
                return 200, {}
            case "/leak":
                self.leaks_wanted += 1
                return 200, {}
            case "/seen":
                return 200, {"calls": self.calls, "delays": self.delays}
        return 404, {}


class _Http(asyncio.Protocol):
    def __init__(self, store):
        self.store, self.buffer = store, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.buffer += data
        head, found, rest = self.buffer.partition(b"\r\n\r\n")
        length = int(head.lower().partition(b"content-length:")[2].partition(b"\r")[0] or 0)
        if found and len(rest) >= length:
            self.buffer = rest[length:]
            status, reply = self.store.answer(head.split(b" ")[1].decode(), rest[:length])
            body = b"" if reply is None else json.dumps(reply).encode()
            start = b"HTTP/1.1 %d X\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
            self.transport.write(start % (status, len(body)) + body)


async def _serve(port):
    store, loop = Store(), asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Http(store), "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


def _serve_stdio():
    store = Store()
    for line in sys.stdin:
        if reply := store.rpc(json.loads(line)):
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    _serve_stdio() if sys.argv[1] == "stdio" else uvloop.run(_serve(int(sys.argv[1])))
