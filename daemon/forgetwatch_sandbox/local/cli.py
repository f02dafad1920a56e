"""The command line, by hand: `argparse` accepts `--db=x` and repeats, which Cairn refuses."""

import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from .layout_b import LayoutB
from .model import CairnError, Namespace, is_identifier
from .server import Server
from .sidecar import Sidecar
from .store import Store

_OPTIONS = {"--db", "--owner", "--project"}
_SWITCHES = {"--no-context-read", "--no-context-semantic", "--no-raw", "--no-raw-search"}


def main(argv: list[str], managed: dict[str, str] | None = None) -> int:
    """`managed` holds the only options with which an installer-managed layout B will start."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    flags = _parse(argv)
    if flags is None:
        return _fail("invalid_arguments", 2 if managed else 1)
    database = Path((managed or flags)["--db"])
    try:
        Sidecar(database).log_launch()
        if managed and {name: flags[name] for name in flags.keys() & _OPTIONS} != managed:
            return _fail("installation_mismatch")
        store = Store(database, Namespace(flags["--owner"], flags.get("--project")))
    except CairnError as error:
        return _fail(error.code)
    except OSError, sqlite3.Error:
        return _fail("storage_error")
    with closing(store):
        if isinstance(store.rows, LayoutB) and flags.keys() & _SWITCHES:
            return _fail("invalid_arguments", 2)
        Server(store, context_read="--no-context-read" not in flags).run()
    return 0


def _parse(argv: list[str]) -> dict[str, str] | None:
    flags: dict[str, str] = {}
    words = iter(argv)
    for word in words:
        if word in flags or word not in _OPTIONS | _SWITCHES:
            return None
        flags[word] = next(words, "") if word in _OPTIONS else ""
    names = [flags.get("--owner", ""), flags.get("--project", "personal")]
    usable = Path(flags.get("--db", "")).is_absolute() and all(map(is_identifier, names))
    return flags if usable else None


def _fail(reason: str, status: int = 1) -> int:
    print(f"cairn_mcp_start_failed: {reason}", file=sys.stderr)
    return status
