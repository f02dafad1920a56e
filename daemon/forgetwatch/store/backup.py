"""A consistent copy of the SQLite database, made beside a running daemon."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from forgetwatch.errors import ConfigError, StoreUnavailable
from forgetwatch.evidence.saving import whole_file
from forgetwatch.store.sqlite import must_exist


def back_up(source: Path, copy: Path) -> None:
    """VACUUM INTO leaves freed space behind, and with it anything that was wiped."""
    must_exist(source)
    if os.path.lexists(copy):
        raise ConfigError(f"{copy} exists: name a new file")
    uri = f"{source.absolute().as_uri()}?mode=ro"
    try:
        with whole_file(copy) as file, closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.execute("VACUUM INTO ?", (file.name,))
    except sqlite3.Error as error:
        raise StoreUnavailable(f"cannot copy {source}: {error}") from None
