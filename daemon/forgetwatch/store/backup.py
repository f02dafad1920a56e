"""A consistent copy of the SQLite database, made beside a running daemon."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from forgetwatch.errors import ConfigError, StoreUnavailable


def back_up(source: Path, copy: Path) -> None:
    """VACUUM INTO leaves freed space behind, and with it anything that was wiped."""
    partial = copy.with_name(f".{copy.name}.partial")
    if os.path.lexists(copy):
        raise ConfigError(f"{copy} exists: name a new file")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as connection:
            connection.execute("VACUUM INTO ?", (str(partial.absolute()),))
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(copy)
    except OSError as error:
        raise ConfigError(f"cannot write {copy}: {error.strerror}") from None
    except sqlite3.Error as error:
        partial.unlink()
        raise StoreUnavailable(f"cannot copy {source}: {error}") from None
