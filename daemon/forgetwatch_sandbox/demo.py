"""The demo: the real daemon and the real commands, against the stand-in for hosted Cairn."""

import base64
import os
import secrets
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from standardwebhooks.webhooks import Webhook

from forgetwatch_sandbox.hosted import HostedCairn, HostedFault
from forgetwatch_sandbox.inbox import Inbox

_CONFIG = """
listen = "127.0.0.1:{port}"
state_dir = "state"

[targets.work]
kind = "cairn-hosted"
url = "{cairn.url}"
token = "{cairn.token}"
control = {{ id = "{control}", topic = "office plant" }}
schedule = ["2s"]
daily_calls = 100000

[receivers.ops]
kind = "webhook"
url = "{inbox.url}"
secret = "{secret}"
"""


class _WentWrong(Exception):
    pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def main(stay: bool) -> int:
    secret, port = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(), free_port()
    with HostedCairn() as cairn, Inbox() as inbox, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        control = cairn.remember("The office plant is a fern that likes the north window.")
        config = folder / "config.toml"
        config.write_text(
            _CONFIG.format(port=port, cairn=cairn, control=control, inbox=inbox, secret=secret)
        )
        env = {
            name: value for name, value in os.environ.items() if not name.startswith("FORGETWATCH_")
        }
        command = [sys.executable, "-P", "-m", "forgetwatch", "--config", str(config)]

        def run(*arguments: str, expect: int) -> None:
            print(f"$ forgetwatch {shlex.join(arguments)}", flush=True)
            if subprocess.run([*command, *arguments], env=env, check=False).returncode != expect:
                raise _WentWrong(f"`{arguments[0]}` did not end with exit code {expect}")

        with (
            (folder / "log").open("w") as log,
            subprocess.Popen([*command, "run"], env=env, stderr=log) as daemon,
        ):
            try:
                _wait(lambda: _listening(port), "the daemon did not start")
                _story(cairn, inbox, secret, run)
                _offer_page(port, (folder / "state" / "api-token").read_text().strip(), stay)
            except _WentWrong as error:
                print(f"{error}\n{(folder / 'log').read_text()}", file=sys.stderr)
                return 1
            finally:
                daemon.terminate()
    return 0


def _story(cairn: HostedCairn, inbox: Inbox, secret: str, run: Callable[..., None]) -> None:
    memory = cairn.remember(
        "Robin's dentist appointment is on Friday, for a root canal at Elm Street."
    )
    print("1. Forget a memory on a stand-in for hosted Cairn.")
    run("forget", "work", memory, "--topic", "dentist appointment", expect=0)

    print("\n2. Cairn has an outage. Silence is not proof.")
    cairn.faults.add(HostedFault.UNAVAILABLE)
    run("check", "1", expect=3)

    print("\n3. Cairn comes back from a backup, and so does the memory. The next round finds it.")
    cairn.restore(memory)
    cairn.faults.clear()
    _wait(lambda: bool(inbox.alerts("memory.reappeared")), "no alert arrived")
    delivery = inbox.received[0]
    alert = Webhook(secret).verify(delivery.body, delivery.headers)
    data = alert["data"]
    print(f"webhook, signature verified: {alert['type']} {data['status']} ({data['reason']})")
    print(f"  memory_ids: {', '.join(data['memory_ids'])}")


def _offer_page(port: int, token: str, stay: bool) -> None:
    if not stay:
        print("\nTo look at the status page, run `forgetwatch demo --stay`.")
        return
    print(f"\nThe status page is at http://127.0.0.1:{port}/\nSign in with {token}")
    with suppress(KeyboardInterrupt, EOFError):
        input("Press Enter to end the demo. ")


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _wait(done: Callable[[], bool], otherwise: str) -> None:
    deadline = time.monotonic() + 30
    while not done():
        if time.monotonic() > deadline:
            raise _WentWrong(otherwise)
        time.sleep(0.05)
