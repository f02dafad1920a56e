"""Installed outside the checkout, from a wheel and from a git URL, on real software."""

import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from standardwebhooks.webhooks import Webhook

from tests.cairn.stores import ABSENT, TEXT, TOPIC
from tests.peers.servers import server_memory
from tests.support import configs
from tests.support.process import Process, wait_for
from tests.support.rig import verdict

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repository(folder):
    """A copy of the work tree, so that what is tested is not only what is committed."""
    shutil.copytree(CHECKOUT / "daemon", folder / "daemon")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *step, cwd=folder)
    return folder


def install(folder, *what):
    """Returns the new environment's site-packages."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install"]
    run(*pip, "--no-compile", "--constraint", CHECKOUT / "constraints.txt", *what, cwd=folder)
    return Path(sysconfig.get_path("purelib", "venv", {"base": folder}))


# One test, so that the dependencies are installed once however the tests are spread.
@pytest.mark.timeout(900)
def test_it_runs_from_a_wheel_and_from_a_git_url(tmp_path, inbox, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    source = repository(tmp_path / "source")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, cwd=source)
    from_wheel = install(tmp_path / "wheel", *tmp_path.glob("*.whl"))
    from_git = install(tmp_path / "git", "--no-deps", f"git+{source.as_uri()}")
    shutil.rmtree(source)

    with server_memory() as server:
        a_restored_backup_is_caught(tmp_path, server, inbox)

    # The second environment borrows the first one's dependencies, and nothing else.
    for ours in from_wheel.glob("forgetwatch*"):
        shutil.rmtree(ours)
    (from_git / "dependencies.pth").write_text(str(from_wheel))
    assert "signature verified" in run(tmp_path / "git/bin/forgetwatch", "demo", cwd=tmp_path)


def a_restored_backup_is_caught(folder, server, inbox):
    command = [str(folder / "wheel/bin/forgetwatch")]
    daemon = Process(folder / "user", {"receivers": {"ops": configs.webhook(inbox)}}, None, command)
    data = Path(server.env["MEMORY_FILE_PATH"])
    options = ["--command", shlex.join(server.command), "--env", f"MEMORY_FILE_PATH={data}"]
    daemon.cli("init", "notes", "--preset", "server-memory", *options)
    daemon.config = tomllib.loads(daemon.config_path.read_text())
    daemon.config["targets"]["notes"]["schedule"] = ["1s"]
    entity = server.remember(TEXT)
    backup = data.read_bytes()
    try:
        request = daemon.start().json("forget", "notes", entity, "--topic", TOPIC)
        assert (verdict(request), request["baseline"]) == (ABSENT, True)
        assert entity not in data.read_text() and inbox.alerts("memory.reappeared") == []

        data.with_suffix(".restored").write_bytes(backup)
        data.with_suffix(".restored").replace(data)
        wait_for(lambda: inbox.alerts("memory.reappeared"))
        assert daemon.json("show", entity, expect=1)["state"] == "reappeared"
    finally:
        daemon.stop()
        daemon.api.close()
    delivery = inbox.received[0]
    alert = Webhook(configs.SECRET).verify(delivery.body, delivery.headers)
    assert (alert["type"], alert["data"]["status"]) == ("memory.reappeared", "firing")
    assert alert["data"]["request_ids"] == [request["id"]]
    assert entity not in delivery.body.decode() + daemon.log
