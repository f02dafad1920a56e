"""Saving a report or a backup."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from forgetwatch.errors import ConfigError


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A private file that takes its name only once whole, so a cut-off one replaces nothing."""
    try:
        if path.exists() and not path.is_file():
            raise ConfigError(f"cannot write {path}: not a regular file")
        target = path.resolve()
        with NamedTemporaryFile(dir=target.parent, prefix=".forgetwatch-", delete=False) as file:
            try:
                yield file
                file.flush()
                os.fsync(file.fileno())
                Path(file.name).replace(target)
            finally:
                Path(file.name).unlink(missing_ok=True)
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}") from None
