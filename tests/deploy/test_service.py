"""The running process: reloads, shutdown, TLS, the viewer token and the heartbeat."""

import socket
import sqlite3
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest

from forgetwatch_sandbox.hosted import HostedFault
from tests.support import configs
from tests.support.process import wait_for

TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"


def post(daemon, action, target, memory):
    body = {"target": target, "memory_id": memory, "topic": TOPIC, "action": action}
    return daemon.api.post("/v1/requests", json=body)


def reload_was_accepted(daemon):
    daemon.reload()
    return "\nforgetwatch_config_last_reload_successful 1.0" in daemon.api.get("/metrics").text


def test_a_reload_applies_a_good_config_and_outlives_bad_ones(new_process, live_cairn, inbox):
    daemon = new_process().start()
    good = daemon.config | {
        "targets": {"work": configs.hosted(live_cairn)},
        "receivers": {"ops": configs.webhook(inbox)},
    }
    daemon.config = good
    assert reload_was_accepted(daemon)

    for change, cause in [
        ({"colour": "red"}, "colour: unknown key"),
        ({"not toml": 1}, "not valid TOML"),
        ({"targets": {}, "listen": "127.0.0.1:1"}, "listen needs a restart"),
        ({"state_dir": "elsewhere"}, "state_dir needs a restart"),
        ({"secret_key": "k" * 32}, "secret_key needs a restart"),
        ({"database": "postgresql://127.0.0.1:1/none"}, "database needs a restart"),
    ]:
        daemon.config = good | change
        assert not reload_was_accepted(daemon)
        assert cause in daemon.api.get("/v1/status").json()["reload_error"]

    post(daemon, "track", "work", live_cairn.remember(TEXT)).raise_for_status()
    wait_for(lambda: inbox.alerts("memory.reappeared"))
    daemon.config = good
    assert reload_was_accepted(daemon)


async def test_a_removed_target_keeps_its_requests_and_says_so(start_rig, cairn, inbox):
    work = configs.hosted(cairn)
    rig = await start_rig(targets={"work": work}, receivers={"ops": configs.webhook(inbox)})
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    rig.config["targets"] = {}
    await rig.reload()
    await rig.settle()

    assert [alert["data"]["reason"] for alert in inbox.alerts("target.blind")] == ["target_removed"]
    assert (await rig.show(request))["state"] != "stopped"
    metrics = (await rig.api.get("/metrics")).text
    assert 'forgetwatch_alert_open{target="work",type="target.blind"} 1.0' in metrics


@pytest.mark.parametrize("moved", ["account", "scope"])
async def test_a_target_that_is_pointed_elsewhere_proves_nothing(start_rig, cairn, moved):
    rig = await start_rig(targets={"work": configs.hosted(cairn)})
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    cairn.restore(memory)
    place = {"token": cairn.add_account()} if moved == "account" else {"project_id": "a" * 16}
    rig.config["targets"]["work"] = configs.hosted(cairn, **place)
    await rig.reload()
    await rig.advance(1)
    assert (await rig.check(request))["state"] in ("inconclusive", "reappeared")


def test_shutdown_does_not_wait_for_hung_targets(new_process, live_cairn):
    """Calls may take an hour here, and `stop` fails the test after half a minute."""
    deaf = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"
    notes = {
        "kind": "mcp",
        "preset": "server-memory",
        "command": [sys.executable, "-c", deaf],
        "control": {"id": "plant", "topic": "office plant"},
        "timeout": "1h",
    }
    work = configs.hosted(live_cairn, timeout="1h")
    daemon = new_process(targets={"work": work, "notes": notes}).start()
    live_cairn.faults.add(HostedFault.HANG)
    with ThreadPoolExecutor() as pool:
        pool.submit(post, daemon, "forget", "work", live_cairn.remember(TEXT))
        pool.submit(post, daemon, "track", "notes", "dentist")
        children = wait_for(psutil.Process(daemon.child.pid).children)
        wait_for(lambda: live_cairn.requests)
        assert daemon.stop() == 0

    assert daemon.events[-1]["event"] == "stopped"
    wait_for(lambda: not any(map(is_alive, children)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def make_certificate(folder):
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=forgetwatch.test -days 2"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return ssl.create_default_context(cafile=folder / "cert.pem")


def test_tls_serves_the_cli_and_a_reload_renews_the_certificate(new_process):
    daemon = new_process(tls={"cert": "cert.pem", "key": "key.pem"})
    url = daemon.url.replace("http:", "https:") + "/healthz"
    assert "tls.key: No such file" in daemon.cli("run", expect=2).stderr
    first = make_certificate(daemon.folder)
    first_key = (daemon.folder / "key.pem").read_text()
    daemon.launch()
    wait_for(lambda: '"started"' in daemon.log)
    daemon.cli("status")
    with pytest.raises(httpx.TransportError):
        daemon.api.get("/healthz")

    second = make_certificate(daemon.folder)
    daemon.reload()
    daemon.cli("status")
    with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        httpx.get(url, verify=first, trust_env=False)

    (daemon.folder / "key.pem").write_text(first_key)
    daemon.reload()
    assert "a matching pair" in daemon.log
    assert httpx.get(url, verify=second, trust_env=False).is_success


def test_a_port_that_is_taken_is_named(new_process):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        done = new_process(listen=listen).cli("run", expect=2)
    assert f"cannot listen on {listen}: Address already in use" in done.stderr


async def test_the_viewer_token_can_only_read_until_a_reload_withdraws_it(start_rig):
    rig = await start_rig(viewer_token="v" * 32)
    paths = (await rig.get("/openapi.json"))["paths"]
    rig.api.headers["authorization"] = f"Bearer {'v' * 32}"
    writes = [(method, path) for path in paths for method in paths[path] if method != "get"]
    assert len(writes) > 10
    for method, path in writes:
        await rig.call(method, path.format(id=1, target="work"), {}, expect=[403])
    await rig.get("/v1/requests")

    rig.config["viewer_token"] = None
    await rig.reload()
    await rig.get("/v1/requests", expect=[401])


async def test_the_heartbeat_is_pinged_only_while_there_is_progress(start_rig, inbox, capsys):
    rig = await start_rig(heartbeat={"url": f"{inbox.url}/MARKER", "every": "5s"})
    await rig.settle()
    await rig.advance(4)
    assert len(inbox.received) == 1
    inbox.status = 500
    await rig.advance(1)
    assert [one.path for one in inbox.received] == ["/MARKER"] * 2

    await rig.advance(60)  # A rig's scheduler never turns.
    assert len(inbox.received) == 2
    log = capsys.readouterr().err
    assert "heartbeat_failed" in log and "MARKER" not in log


async def test_a_locked_database_stops_the_heartbeat_and_shows_in_a_metric(start_rig, inbox):
    rig = await start_rig(heartbeat={"url": inbox.url, "every": "1s"})
    with closing(sqlite3.connect(rig.state_dir / "forgetwatch.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        await rig.daemon.jobs.by_name["heartbeat"].work()
        assert inbox.received == []
        assert "\nforgetwatch_database_up 0.0" in (await rig.api.get("/metrics")).text
    await rig.advance(1)
    assert len(inbox.received) == 1
