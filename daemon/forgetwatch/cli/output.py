"""What commands print, and how they end."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, NoReturn

import typer
lazy from rich.console import Console
lazy from rich.progress import Progress

FINE, ATTENTION, USAGE, COULD_NOT_TELL = 0, 1, 2, 3

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
TargetName = Annotated[str, typer.Argument(metavar="TARGET", help="A target's name in the config.")]


def say(text: str = "", *, error: bool = False) -> None:
    """IDs and paths come from outside, and must not steer the terminal."""
    safe = "".join(c if c.isprintable() or c in "\n\u3000" else ascii(c)[1:-1] for c in text)
    print(safe, file=sys.stderr if error else sys.stdout, flush=True)


def finish(result: Any, as_json: bool, lines: Iterable[str], code: int = FINE) -> NoReturn:
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        say("\n".join(lines))
    raise typer.Exit(code)


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [
        ["-" if cell is None else str(cell).replace("\n", "\\n") for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells]


def when(time: str | None) -> str | None:
    return time and f"{time[:19]}Z"


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on a terminal. Elsewhere nothing is printed."""
    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
