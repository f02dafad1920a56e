"""The daemon's private folder: its lock, and the secrets made at first start."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forgetwatch.errors import ConfigError

DATABASE = "forgetwatch.db"
API_TOKEN = "api-token"
SECRET_KEY = "secret-key"
SPOOL = "spool"


@contextmanager
def occupy(folder: Path) -> Iterator[None]:
    """Make the folder private, and keep any other daemon out of it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        lock = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise ConfigError(f"cannot use state_dir {folder}: {error.strerror}") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(f"another forgetwatch is already running on {folder}") from None
        yield
    finally:
        os.close(lock)


def write_private(path: Path, text: str) -> None:
    """Write a file that is whole or missing after a crash, and that only its owner can read."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    with os.fdopen(os.open(partial, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def read_secret(folder: Path, name: str, *, create: bool) -> str:
    path = folder / name
    try:
        if create and not path.exists(follow_symlinks=False):
            write_private(path, os.urandom(32).hex() + "\n")
        secret = path.read_text().strip()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    if len(secret) < 32:
        raise ConfigError(f"{path} must hold at least 32 characters")
    return secret
