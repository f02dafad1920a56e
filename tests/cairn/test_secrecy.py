"""Rule 6, with the real process: a memory's text goes nowhere, and topics and tokens stay put."""

import base64
import signal

import pytest

from forgetwatch_sandbox.hosted import HostedFault
from forgetwatch_sandbox.local import LocalCairn, LocalFault
from tests.cairn.stores import PROJECT
from tests.support import configs
from tests.support.process import wait_for

MARKER, TOPIC = "qzjx7marker", "wvkp4topic"
MODEL_KEY = "sk-invented-h3ll0key"
TEXT = f"The {TOPIC} cabinet opens with the word {MARKER}, says the night porter in Leeds."
SPOILED = ("CUT_OFF_BODY", "MEMORIES_WITH_429", "RENAMED_ID", "QUERY_ECHO", "DERIVED_SUMMARY")


def quoting(faults):
    """The fault that pauses the target comes last."""
    chosen = [one for one in faults if "QUOTES" in one.name or "GARBAGE" in one.name]
    chosen += [one for one in faults if one.name in SPOILED]
    return sorted(chosen, key=lambda one: one.name == "MEMORIES_WITH_429")


def found(secret, places):
    """The places that hold it, in the plain or in a common encoding."""
    plain = secret.encode()
    forms = [plain, plain.hex().encode(), secret.encode("utf-16-le")]
    forms += [base64.b64encode(plain[skip:])[:-4] for skip in range(3)]
    return [name for name, held in places if any(form in held for form in forms)]


def files(daemon):
    ours = [path for path in daemon.folder.rglob("*") if path.is_file()]
    return [(path.name, path.read_bytes()) for path in ours if path != daemon.config_path]


@pytest.mark.parametrize("mode", ["hosted", "A", "B"])
def test_nothing_keeps_or_shows_the_text(new_process, live_cairn, inbox, tmp_path, mode):
    if mode == "hosted":
        store, faults = live_cairn, quoting(HostedFault)
        section = configs.hosted(store, PROJECT, blind_after="1s")
        memory = store.remember(TEXT, PROJECT)
        other = store.remember(f"A {MARKER} is stamped on every {TOPIC} crate we ship.", PROJECT)
    else:
        store, faults = LocalCairn(tmp_path / "home", mode), quoting(LocalFault)
        reads = ["get", "list", "search", *["recall"] * (mode == "A")]
        section = configs.local(store, blind_after="1s", reads=reads, model_key=MODEL_KEY)
        memory = store.remember(TEXT)
        other = store.remember(f"A {MARKER} is stamped on every {TOPIC} crate we ship.")

    def switch_on(*some):
        store.set_faults(*some) if mode != "hosted" else setattr(store, "faults", set(some))

    daemon = new_process(
        log_level="debug", targets={"work": section}, receivers={"ops": configs.webhook(inbox)}
    ).start()
    shown = []

    def cli(*arguments, expect=None):
        done = daemon.cli(*arguments, expect=expect)
        assert "internal_error" not in done.stdout + done.stderr
        shown.append((arguments[0], (done.stdout + done.stderr).encode()))

    def api(method, path, **body):
        reply = daemon.api.request(method, path, json=body or None)
        assert reply.status_code < 500
        shown.append((path, reply.content))
        return reply

    cli("forget", "work", memory, "--topic", TEXT[:80], expect=2)
    cli("forget", "work", memory, "--topic", TEXT * 2, expect=2)
    cli("forget", "work", memory, "--topic", TOPIC, expect=0)
    store.restore(memory)
    cli("check", "1", expect=1)
    wait_for(lambda: inbox.alerts("memory.reappeared"))
    store.forget(memory)
    for fault in faults:
        silent = fault == LocalFault.GARBAGE_INSTEAD_OF_REPLY
        if silent:
            section["timeout"] = "1s"
            daemon.reload()
        switch_on(fault)
        api("POST", "/v1/requests/1/check")
        if fault.name.startswith("FORGET") or fault.name == "RPC_ERROR_QUOTES_CONTENT":
            cli("forget", "work", other, "--topic", TOPIC, "--force")
        if fault.name in ("RPC_ERROR_QUOTES_CONTENT", "BAD_RESULT_QUOTES_CONTENT"):
            cli("doctor", expect=1)
        if fault.name == "STDERR_QUOTES_CONTENT":
            cli("doctor", expect=0)
    wait_for(lambda: inbox.alerts("target.blind"))
    for command in (["status"], ["list"], ["show", "1"], ["show", "2", "--json"]):
        cli(*command)
    for form in ("json", "html", "csv"):
        assert api("GET", f"/v1/report?format={form}").status_code == 200
    api("GET", "/v1/requests")

    kept = [("metrics", daemon.api.get("/metrics").content), *files(daemon)]
    daemon.stop(signal.SIGTERM)
    kept += files(daemon)
    kept += [("alert", one.body + repr(one.headers).encode()) for one in inbox.received]
    assert {"daemon.log", "forgetwatch.db", "forgetwatch.db-wal"} <= {name for name, _ in kept}
    assert found(memory, kept) and found(TOPIC, shown), "the search itself works"

    assert found(MARKER, kept + shown) == []
    assert found(TOPIC, kept) == []
    for secret in (live_cairn.token, MODEL_KEY, configs.SECRET.removeprefix("whsec_")):
        assert found(secret, kept + shown) == []
    assert set(found(daemon.token, kept + shown)) == {"api-token"}
