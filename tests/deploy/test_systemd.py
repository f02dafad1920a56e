"""The units, and what the daemon tells systemd."""

import ctypes
import errno
import os
import re
import socket
import subprocess
import sys
import time
import tomllib
import uuid
from pathlib import Path

import pytest

from forgetwatch.config.load import parse
from forgetwatch.service import systemd
from tests.peers.monitoring import DEPLOY
from tests.peers.servers import server_memory
from tests.support import configs

SYSTEM = DEPLOY / "systemd/forgetwatch.service"
USER = DEPLOY / "systemd/user/forgetwatch.service"


def settings(name):
    lines = SYSTEM.read_text().splitlines()
    return [line.partition("=")[2] for line in lines if line.startswith(f"{name}=")]


def analyze(*arguments, **options):
    done = subprocess.run(
        ["systemd-analyze", *arguments], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def manager():
    """The socket that systemd listens on, and the variable that names it."""
    name = f"forgetwatch-test-{uuid.uuid4().hex}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0{name}")
        listener.settimeout(60)
        yield listener, {"NOTIFY_SOCKET": f"@{name}"}


@pytest.mark.parametrize(
    ("unit", "scope", "folder"),
    [(SYSTEM, "--system", "/opt/forgetwatch/bin"), (USER, "--user", "%h/.local/bin")],
)
def test_systemd_accepts_the_unit_without_a_warning(tmp_path, unit, scope, folder):
    copy = tmp_path / unit.name
    copy.write_text(unit.read_text().replace(folder, str(Path(sys.executable).parent)))
    done = analyze("verify", scope, copy, env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)})
    assert unit.name not in done.stdout + done.stderr


def test_the_system_unit_has_an_exposure_of_two_or_less():
    done = analyze("security", "--offline=true", "--threshold=20", SYSTEM)
    assert "Overall exposure level" in done.stdout


def test_systemd_hears_the_whole_life_of_the_daemon(new_process, manager):
    listener, env = manager
    daemon = new_process(env=env | {"WATCHDOG_USEC": "1500000"})

    def hear(skipping="WATCHDOG=1"):
        while (message := listener.recv(4096).decode()) == skipping:
            pass
        return message

    daemon.launch()
    assert hear() == "READY=1"
    assert daemon.api.get("/readyz").status_code == 200
    assert [hear(None), hear(None)] == ["WATCHDOG=1"] * 2
    for level in ("debug", "not a level"):
        before = time.monotonic_ns() // 1000
        daemon.config["log_level"] = level
        daemon.reload()
        said, _, at = hear().partition("\nMONOTONIC_USEC=")
        assert said == "RELOADING=1"
        assert before <= int(at) <= time.monotonic_ns() // 1000
        assert hear() == "READY=1"
    assert daemon.stop() == 0
    assert hear() == "STOPPING=1"


async def test_the_watchdog_is_not_fed_while_the_scheduler_stands_still(
    start_rig, manager, monkeypatch
):
    listener, env = manager
    for name, value in (env | {"WATCHDOG_USEC": "60000000"}).items():
        monkeypatch.setenv(name, value)
    rig = await start_rig()
    await rig.settle()
    assert listener.recv(4096) == b"WATCHDOG=1"

    await rig.advance(60)  # A rig's scheduler never turns.
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.recv(4096)
    assert (await rig.api.get("/healthz")).status_code == 503


def test_another_process_s_watchdog_is_ignored(monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "60000000")
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid()))
    assert systemd.watchdog_period() == 20
    monkeypatch.setenv("WATCHDOG_PID", str(os.getppid()))
    assert systemd.watchdog_period() is None


def test_the_documented_steps_give_a_config_that_the_unit_and_the_cli_both_read(
    new_process, live_cairn, tmp_path
):
    daemon = new_process()
    beside = daemon.folder / "cairn-token"
    beside.write_text(live_cairn.token)
    daemon.cli("init", "work", "--url", live_cairn.url, "--token-file", beside)
    daemon.config = tomllib.loads(daemon.config_path.read_text())

    # The unit's user cannot read root's file, and is handed a copy.
    credentials = tmp_path / "credentials"
    credentials.mkdir()
    beside.rename(credentials / beside.name)
    daemon.env["CREDENTIALS_DIRECTORY"] = str(credentials)
    daemon.start()

    del daemon.env["CREDENTIALS_DIRECTORY"]
    beside.write_text(live_cairn.token)
    daemon.cli("doctor")


def test_what_systemd_provides_comes_first(tmp_path, monkeypatch):
    credentials = tmp_path / "credentials"
    credentials.mkdir()
    for path in (tmp_path / "both", tmp_path / "beside", credentials / "both"):
        path.write_text(str(path).ljust(32, "."))
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(credentials))
    monkeypatch.setenv("STATE_DIRECTORY", f"{tmp_path}/first:{tmp_path}/second")
    config = parse({"api_token": {"file": "both"}, "secret_key": {"file": "beside"}}, tmp_path)
    assert config.read_api_token() == (credentials / "both").read_text()
    assert config.read_secret_key() == (tmp_path / "beside").read_text()
    assert config.state_dir == tmp_path / "first"


def system_calls(name):
    if not name.startswith("@"):
        return {name}
    lines = analyze("syscall-filter", name).stdout.splitlines()[1:]
    members = [line.strip() for line in lines if line.strip() and "#" not in line]
    return set().union(*map(system_calls, members))


def unit_filter():
    """The unit's SystemCallFilter, built with libseccomp as systemd builds it."""
    allowed, denied = settings("SystemCallFilter")
    calls = system_calls(allowed) - system_calls(denied.removeprefix("~"))
    (refusal,) = settings("SystemCallErrorNumber")
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    fail, allow = 0x00050000 | getattr(errno, refusal), 0x7FFF0000
    rules = ctypes.c_void_p(seccomp.seccomp_init(fail))
    for call in calls:
        if (number := seccomp.seccomp_syscall_resolve_name(call.encode())) >= 0:
            assert seccomp.seccomp_rule_add(rules, allow, number, 0) == 0
    return lambda: seccomp.seccomp_load(rules)


def filters(pid):
    return int(re.search(r"Seccomp_filters:\s(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_node_runs_under_the_unit_s_system_call_filter(new_process):
    assert not settings("MemoryDenyWriteExecute")
    with server_memory() as server:
        notes = {
            "kind": "mcp",
            "preset": "server-memory",
            "command": server.command,
            "env": server.env,
            "control": {"id": server.remember(configs.CONTROL_TEXT), "topic": "office plant"},
        }
        memory = server.remember("Robin's dentist appointment is on Friday, for a root canal.")
        daemon = new_process(targets={"notes": notes}).start(preexec_fn=unit_filter())
        assert filters(daemon.child.pid) == filters(os.getpid()) + 1
        body = {"target": "notes", "memory_id": memory, "topic": "dentist", "action": "forget"}
        assert daemon.api.post("/v1/requests", json=body).json()["state"] == "absent"
        assert daemon.stop() == 0
