"""What callers can send to the API."""

import os
import resource
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.faults import watched
from tests.faults.scale import SEED, scaled
from tests.faults.watched import start_watching, track
from tests.faults.workload import assert_sound

MIB = 1 << 20


def test_schemathesis_finds_no_server_error(new_process, live_cairn, inbox, database):
    daemon = new_process(database=database, **watched.config(live_cairn, inbox, schedule=["1h"]))
    start_watching(daemon, live_cairn)
    daemon.api.post("/v1/erasures", json={"target": "work"}).raise_for_status()
    options = {
        "--header": f"Authorization: Bearer {daemon.token}",
        "--checks": "not_a_server_error",
        "--phases": scaled("fuzzing", "examples,coverage,fuzzing"),
        "--max-examples": scaled(8, 200),
        "--seed": SEED,
        "--request-timeout": 120,
        "--max-redirects": 1,
        "--suppress-health-check": "all",
        "--generation-database": "none",
    }
    done = subprocess.run(
        [Path(sys.executable).with_name("schemathesis"), "run", f"{daemon.url}/openapi.json"]
        + [f"{name}={value}" for name, value in options.items()],
        env=os.environ
        | {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("steering.py")), "no_proxy": "*"},
        cwd=daemon.folder,
        capture_output=True,
        text=True,
    )
    print(done.stdout[-6000:])
    assert done.returncode == 0, done.stderr
    assert_sound(daemon)


def status_of_endless(daemon, head, filler):
    """Sends until the daemon answers or hangs up. None if it hung up."""
    host, port = daemon.config["listen"].split(":")
    with socket.create_connection((host, int(port)), timeout=60) as connection:
        with suppress(ConnectionError):
            connection.sendall(head.encode())
            for _ in range(300):
                connection.sendall(filler)
        with suppress(ConnectionError):
            return int(connection.recv(12)[9:] or 0) or None


def test_oversized_and_nested_input_is_refused_under_a_memory_cap(new_process, live_cairn, inbox):
    daemon = new_process(**watched.config(live_cairn, inbox)).start()
    cap = psutil.Process(daemon.child.pid).memory_info().data + 150 * MIB
    resource.prlimit(daemon.child.pid, resource.RLIMIT_DATA, (cap, cap))

    post = f"POST /v1/requests HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {daemon.token}\r\n"
    filler, chunk = b"a" * MIB, b"%x\r\n%b\r\n" % (MIB, b"a" * MIB)
    assert status_of_endless(daemon, f"{post}content-length: {10**12}\r\n\r\n", filler) == 413
    assert status_of_endless(daemon, f"{post}transfer-encoding: chunked\r\n\r\n", chunk) == 413
    assert status_of_endless(daemon, f"{post}endless: ", filler) in (400, 431, None)
    assert status_of_endless(daemon, "GET /", filler) in (400, 414, 431, None)

    deep = "[" * 900 + "]" * 900
    bodies = [
        "[" * MIB,
        '{"a":' * 100_000 + "1" + "}" * 100_000,
        f'{{"target": {deep}, "scope": {{"a": {deep}}}, "requests": {deep}, "memory_ids": {deep}}}',
        '{"requests": [' + "{}," * 600_000 + "{}]}",
        '{"target": "work", "memory_ids": [' + "1," * 900_000 + "1]}",
        "{" + ",".join(f'"{number}": 0' for number in range(150_000)) + "}",
        '{"target": "work", "scope": {' + ",".join(f'"!{n}":0' for n in range(150_000)) + "}}",
        '{"force": ' + "9" * MIB + "}",
        '{"target": "work", "action": "track", "memory_id": "' + "a" * MIB + '"}',
        '{"target": "work", "action": "track", "memory_id": "\\ud800", "\\ud800": NaN}',
    ]
    paths = daemon.api.get("/openapi.json").json()["paths"]
    takers = [
        (method, path.format(id=1, target="work"))
        for path, methods in paths.items()
        for method, operation in methods.items()
        if "requestBody" in operation
    ]
    assert ("post", "/v1/requests/batch") in takers
    for method, path in takers:
        for body in bodies:
            headers = {"content-type": "application/json"}
            answer = daemon.api.request(method, path, content=body, headers=headers)
            assert answer.status_code in (400, 422), (path, body[:60], answer.text[:200])
            assert len(answer.content) < 10_000
    assert track(daemon).status_code == 201
    assert_sound(daemon)
