"""Which files the configured paths name."""

import fnmatch
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from forgetwatch.residue.chunks import cause_of


class Entry(NamedTuple):
    path: Path
    size: int = 0
    problem: str | None = None


class Walk:
    """Lists each file once, however many names or links lead to it."""

    def __init__(self) -> None:
        self._seen: set[object] = set()

    def entries(self, paths: Iterable[Path]) -> Iterator[Entry]:
        for path in paths:
            path = Path(os.path.expanduser(path))  # noqa: PTH111 - this one never raises
            if os.path.lexists(path) or not re.search(r"[*?[]", str(path)):
                yield from self._named(path)
            elif matches := sorted(set(_glob(path))):
                for match in matches:
                    yield from self._named(match)
            else:
                yield Entry(path, problem="no file matches the pattern")

    def _named(self, path: Path) -> Iterator[Entry]:
        yield from self._tree(path)
        if path.is_dir():
            return
        # SQLite keeps the WAL beside the real file, not beside a link to it.
        for name in (path, Path(os.path.realpath(path))):
            try:
                siblings = sorted(name.parent.iterdir())
            except FileNotFoundError, NotADirectoryError:
                continue
            except OSError as error:
                yield from self._problem(name.parent, cause_of(error))
                continue
            for sibling in siblings:
                if sibling.name.startswith(name.name):
                    yield from self._tree(sibling, named=False)

    def _tree(self, root: Path, *, named: bool = True) -> Iterator[Entry]:
        pending = [root]
        while pending:
            path = pending.pop()
            try:
                status = path.stat()
                if not self._is_new((status.st_dev, status.st_ino)):
                    continue
                if stat.S_ISDIR(status.st_mode):
                    pending += sorted(path.iterdir(), reverse=True)
                elif stat.S_ISREG(status.st_mode):
                    yield Entry(path, status.st_size)
                elif (named and path is root) or not stat.S_ISSOCK(status.st_mode):
                    # A running store leaves sockets among its files, and they hold no bytes.
                    yield Entry(path, problem="not a regular file")
            except OSError as error:
                yield from self._problem(path, cause_of(error))

    def _problem(self, path: Path, cause: str) -> Iterator[Entry]:
        if self._is_new(os.path.realpath(path)):
            yield Entry(path, problem=cause)

    def _is_new(self, key: object) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new


def _glob(pattern: Path) -> Iterator[Path]:
    """Yield the matches, and any folder that might hide one because it cannot be listed.

    The standard glob passes over such folders in silence.
    """
    pending = [(Path(), pattern.parts)]
    entered = set()
    while pending:
        path, parts = pending.pop()
        try:
            if not parts or parts == ("**",):
                path.lstat()
                yield path
            elif not re.search(r"[*?[]", parts[0]):
                pending.append((path / parts[0], parts[1:]))
            elif (key := (os.path.realpath(path), parts)) not in entered:
                entered.add(key)
                names = sorted(child.name for child in path.iterdir())
                if parts[0] == "**":
                    pending += [(path / name, parts) for name in names] + [(path, parts[1:])]
                else:
                    pending += [
                        (path / name, parts[1:]) for name in fnmatch.filter(names, parts[0])
                    ]
        except FileNotFoundError, NotADirectoryError:
            continue
        except OSError:
            yield path
