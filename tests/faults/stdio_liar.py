"""An MCP server over stdio that returns its control, and spoils every other search.

Its argument is a JSON file that says how. Each spoiled reply adds a line to a file beside it.
"""

import json
import os
import random
import signal
import sys
import time

import spoiling

with open(sys.argv[1]) as file:  # noqa: PTH123
    PLAN = json.load(file)


def send(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def hang():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(300)


def spoil(kind, body):
    with open(sys.argv[1] + ".served", "a") as served:  # noqa: PTH123
        served.write(kind + "\n")
    if kind in ("leaves a child", "hangs with a child") and os.fork() == 0:
        hang()
        os._exit(0)
    match kind:
        case "hangs" | "hangs with a child":
            hang()
        case "dies" | "leaves a child":
            os.kill(os.getpid(), signal.SIGKILL)
        case "cut off":
            send(body[: len(body) // 2])
            os._exit(0)
        case "trickled":
            for _ in range(6000):
                send(b" ")
                time.sleep(0.05)
        case "huge":
            for _ in range(256):
                send(b" " * (1 << 20))
        case "endless lines":
            while True:
                send(b"still working\n" * 100)
    send(body + b"\n")


for line in sys.stdin:
    message = json.loads(line)
    answer = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" not in message:
        continue
    if message["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "liar", "version": "1"}}
        answer = {"result": {"protocolVersion": "2025-06-18", **about}}
    elif message["method"] == "tools/call":
        is_control = message["params"]["arguments"]["query"] == PLAN["control_topic"]
        memories = [{"id": "control"}] if is_control else PLAN["memories"]
        if PLAN["kind"] and not is_control:
            rng = random.Random(PLAN["seed"])
            spoil(PLAN["kind"], spoiling.body(PLAN["kind"], memories, rng, message["id"]))
            continue
        answer = {"result": spoiling.tool_result({"memories": memories})}
    send(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}).encode() + b"\n")
