"""A register's file, as numbered lines."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from forgetwatch.register.problems import RegisterError

_PROGRESS_LINES = 10_000


def open_text(path: Path, encoding: str) -> TextIO:
    try:
        # A pipe would be empty on the second pass, after the first had validated it.
        if path.exists() and not path.is_file():
            raise RegisterError([f"cannot read {path}: not a regular file"])
        return path.open(encoding=encoding, newline="")
    except OSError as error:
        raise RegisterError([f"cannot read {path}: {error.strerror}"]) from None
    except LookupError:
        raise RegisterError([f"--encoding {encoding} is not a known text encoding"]) from None


class Lines:
    """The lines of a file. Every loop over it goes on from where the last one stopped."""

    def __init__(self, file: TextIO, progress: Callable[[int], None] | None) -> None:
        self.number = 0
        self.latest = ""
        self._lines = self._read(file, progress)

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def _read(self, file: TextIO, progress: Callable[[int], None] | None) -> Iterator[str]:
        for self.number, self.latest in enumerate(file, 1):
            if progress and not self.number % _PROGRESS_LINES:
                progress(file.buffer.tell())
            yield self.latest
        if progress:
            progress(file.buffer.tell())

    def number_at(self, error: UnicodeError) -> int:
        # Decoding runs a block ahead of the line being read.
        ahead = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        return self.number + ahead.count(b"\n") + 1
