"""Reads a register of forgotten memories, in CSV or JSON Lines.

Messages name lines and columns but quote no ID or topic, since either can give content away.
"""

from collections.abc import Callable, Iterator
from datetime import tzinfo
from pathlib import Path

from forgetwatch.register.lines import Lines, open_text
from forgetwatch.register.problems import MAX_PROBLEMS, Problems, RegisterError
from forgetwatch.register.records import read_records
from forgetwatch.register.rows import Row, check_rows
from forgetwatch.rules.dates import DateOrder

__all__ = ["MAX_PROBLEMS", "RegisterError", "Row", "read_register"]


def read_register(
    path: Path,
    *,
    zone: tzinfo,
    order: DateOrder | None,
    now: float,
    encoding: str = "utf-8-sig",
    progress: Callable[[int], None] | None = None,
) -> Iterator[Row]:
    """Yield the good rows, then raise RegisterError if any row was bad.

    `progress` is given the number of bytes read so far, now and then and at the end.
    """
    problems = Problems()
    with open_text(path, encoding) as file:
        lines = Lines(file, progress)
        try:
            yield from check_rows(read_records(lines, problems), problems, zone, order, now)
        except UnicodeError as error:
            problems.add(
                lines.number_at(error),
                f"the file is not {encoding.removesuffix('-sig')} text; save it as CSV UTF-8, or "
                "name its encoding with --encoding (such as utf-16, cp1252 or cp950)",
            )
        except OSError as error:
            problems.add(lines.number + 1, f"cannot read the file: {error.strerror}")
    problems.raise_if_any()
