"""The daemon and its commands as real processes."""

import json
import os
import signal
import subprocess
import sys
import time

import httpx

from forgetwatch_sandbox.demo import free_port
from tests.support.configs import to_toml

COMMAND = [sys.executable, "-m", "forgetwatch"]


def wait_for(condition, within=60, every=0.05):
    """The condition's first true value. The limit only ends a test that has already failed."""
    deadline = time.monotonic() + within
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(every)
    return value


class Process:
    def __init__(self, folder, config, env=None, command=COMMAND):
        folder.mkdir(parents=True, exist_ok=True)
        self.config = {"listen": f"127.0.0.1:{free_port()}", "state_dir": "state", **config}
        self.folder, self.command = folder, command
        self.config_path, self.log_path = folder / "config.toml", folder / "daemon.log"
        self.state_dir, self.url = (
            folder / self.config["state_dir"],
            f"http://{self.config['listen']}",
        )
        self.env = {
            **{name: value for name, value in os.environ.items() if "FORGETWATCH" not in name},
            "FORGETWATCH_CONFIG": str(self.config_path),
            "XDG_STATE_HOME": str(folder / "xdg"),
            **(env or {}),
        }
        self.child = None
        self.api = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.write_config()

    def write_config(self):
        self.config_path.write_text(to_toml(self.config))

    def launch(self, **options):
        self.write_config()
        with self.log_path.open("a") as log:
            self.child = subprocess.Popen(
                [*self.command, "run"],
                env=self.env,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                **options,
            )

    def start(self, **options):
        self.launch(**options)
        wait_for(self._ready, every=0.02)
        self.token = (
            self.config.get("api_token") or (self.state_dir / "api-token").read_text().strip()
        )
        self.api.headers["authorization"] = f"Bearer {self.token}"
        return self

    def _ready(self):
        assert self.child.poll() is None, self.log
        try:
            return self.api.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code."""
        if self.child is None:
            return None
        self.child.send_signal(how)
        self.child.send_signal(signal.SIGCONT)
        try:
            return self.child.wait(30)
        finally:
            self.child.kill()

    def reload(self):
        def reloads():
            return sum(line["event"] in ("reloaded", "reload_failed") for line in self.events)

        before = reloads()
        self.write_config()
        self.child.send_signal(signal.SIGHUP)
        wait_for(lambda: reloads() > before)

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def events(self):
        return [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]

    def cli(self, *arguments, expect=0, stdin=None):
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.env,
            cwd=self.folder,
            input=stdin or "",
            capture_output=True,
            text=True,
            timeout=280,
        )
        assert expect is None or done.returncode == expect, (
            done.returncode,
            done.stdout,
            done.stderr,
        )
        return done

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def show(self, request):
        return self.api.get(f"/v1/requests/{request['id']}").raise_for_status().json()
