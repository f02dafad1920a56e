"""Debian's PostgreSQL, on a loopback port and in a data folder of its own."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from forgetwatch_sandbox.demo import free_port
from tests.support.process import wait_for

USER, PASSWORD = "forgetwatch", "a-password-for-the-tests"
# PostgreSQL refuses to run as root.
_OWNER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_buffers": "32MB",
    # Only a crash of the machine would tell.
    "fsync": "off",
}


def _program(name: str) -> str:
    versions = list(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    assert versions, "PostgreSQL is not installed: run `make tools`"
    return str(max(versions, key=lambda path: int(path.parts[-3])).with_name(name))


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.data_dir, self.log_path = folder / "data", folder / "postgres.log"
        self._child: subprocess.Popen[bytes] | None = None
        self._frozen: list[psutil.Process] = []
        self._numbers = itertools.count(1)

    def create(self) -> None:
        password = self.folder / "password"
        password.write_text(PASSWORD)
        if _OWNER:
            for path in (self.folder, password):
                shutil.chown(path, "postgres", "postgres")
        # Like most real servers, and unlike SQLite, it does not sort text by its bytes.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        login = ["--username=admin", f"--pwfile={password}", "--auth=scram-sha-256"]
        command = [_program("initdb"), "--no-sync", *locale, *login, self.data_dir]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **_OWNER)
        self.start()
        self.sql(f"CREATE ROLE {USER} LOGIN PASSWORD '{PASSWORD}'")

    def url(self, database: str, user: str = USER) -> str:
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self) -> str:
        """The URL of an empty database. Its user owns it, and is no superuser."""
        name = f"test{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER {USER}")
        return self.url(name)

    def drop_database(self, url: str) -> None:
        self.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def sql(self, statement: str, url: str | None = None) -> list[str]:
        """The rows, a line each. Without a URL, it is run as the superuser."""
        url = url or self.url("postgres", "admin")
        command = [_program("psql"), "--no-psqlrc", "-qAt", "--command", statement, url]
        return subprocess.check_output(command, text=True, timeout=120).splitlines()

    def start(self) -> None:
        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        command = [_program("postgres"), "-D", self.data_dir, f"--port={self.port}", *settings]
        with self.log_path.open("a") as log:
            self._child = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, **_OWNER
            )
        wait_for(self._ready)

    def _ready(self) -> bool:
        assert self._child.poll() is None, self.log_path.read_text()
        command = [_program("pg_isready"), "--quiet", "--host=127.0.0.1", f"--port={self.port}"]
        return subprocess.run(command).returncode == 0

    def stop(self, *, crash: bool = False) -> None:
        """Ends every session. After a crash, the next start recovers from the log."""
        self.thaw()
        if self._child:
            self._child.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._child.wait(120)

    def restart(self, *, crash: bool = False) -> None:
        self.stop(crash=crash)
        self.start()

    def freeze(self) -> None:
        """Connections stay open and nothing answers, as when a network drops every packet."""
        server = psutil.Process(self._child.pid)
        server.suspend()
        self._frozen = [*server.children(), server]
        self._signal_frozen(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_frozen(signal.SIGCONT)
        self._frozen = []

    def _signal_frozen(self, number: int) -> None:
        for process in self._frozen:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)


@contextmanager
def postgres() -> Iterator[Postgres]:
    # Not pytest's tmp_path, which the `postgres` user cannot enter.
    with tempfile.TemporaryDirectory(prefix="forgetwatch-postgres-") as folder:
        server = Postgres(Path(folder))
        try:
            server.create()
            yield server
        finally:
            server.stop(crash=True)
