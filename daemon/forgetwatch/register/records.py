"""Splitting CSV or JSON Lines into cells."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any

from forgetwatch.register.columns import COLUMNS, places_of, squeeze
from forgetwatch.register.lines import Lines
from forgetwatch.register.problems import Problems

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 100

# A line number, and its cells in the order of COLUMNS.
Record = tuple[int, Sequence[str]]


def read_records(lines: Lines, problems: Problems) -> Iterator[Record]:
    """Tell the format from the content, and pass over whatever stands above a CSV header."""
    delimiters = _DELIMITERS
    for text in lines:
        start = text.lstrip("\ufeff").strip()
        if start.startswith("{"):
            return _json_records(chain([start], lines), lines, problems)
        if re.match(r"\[\s*(\{|$)", start):
            problems.add(lines.number, "a JSON array; write one object a line, as jq -c '.[]' does")
            return iter(())
        if hint := re.match(r'\ufeff?"?sep=([^\r\n"])', text, re.IGNORECASE):
            delimiters = hint[1] + _DELIMITERS
        elif header := _as_header(text, delimiters):
            return _csv_records(*header, lines, problems)
        if lines.number > _MAX_TITLE_LINES:
            break
    if lines.number == 0:
        problems.add(1, "the file is empty")
    elif "\0" in lines.latest:
        problems.add(1, "the file holds NUL bytes; save it as CSV UTF-8, or try --encoding")
    else:
        problems.add(1, "found no header row with the columns memory_id and topic")
    return iter(())


def _as_header(text: str, delimiters: str) -> tuple[list[str], str] | None:
    for delimiter in delimiters:
        try:
            names = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error:
            continue
        if "memoryid" in map(squeeze, names):
            return names, delimiter
    return None


def _csv_records(
    names: list[str], delimiter: str, lines: Lines, problems: Problems
) -> Iterator[Record]:
    try:
        places = places_of(names)
        if places[1] < 0:
            raise ValueError("the header has no topic column; add one, even if it stays empty")
    except ValueError as error:
        problems.add(lines.number, error)
        return
    pick = itemgetter(*places)
    header = [squeeze(name) for name in names]
    width = len(names)
    named = max(place for place, name in enumerate(names) if name.strip()) + 1
    needed = max(places[:2]) + 1
    id_place, topic_place = places[:2]
    topic_name = names[topic_place]

    for line, cells in _csv_rows(delimiter, lines, problems):
        if not len(cells) == width == named:
            if not "".join(cells).strip():
                continue
            if len(cells) > width or "".join(cells[named:]).strip():
                problems.add(
                    line, f"more cells than the header; quote any cell that holds {delimiter!r}"
                )
                continue
            if len(cells) < needed:
                problems.add(line, "too few cells to hold a memory_id and a topic")
                continue
            cells += [""] * (width - len(cells))
        if cells[topic_place] == topic_name or cells[id_place] in names:
            if [squeeze(cell) for cell in cells] == header:
                continue
            if "memoryid" in map(squeeze, cells):
                problems.add(line, "a second header with other columns; import each part alone")
                return
        if cells[id_place].strip() or "".join(cells).strip():
            cells.append("")  # What place -1 picks, for a column that is not there.
            yield line, pick(cells)


def _csv_rows(delimiter: str, lines: Lines, problems: Problems) -> Iterator[tuple[int, list[str]]]:
    # Only strict mode notices an unclosed quote, which would otherwise swallow the rows below.
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True, "strict": True}
    reader = csv.reader(lines, **dialect)
    padded_quote = re.compile(rf'("(?:[^"]|"")*") *(?={re.escape(delimiter)}|\r|$)')
    while True:
        line = lines.number + 1
        try:
            for cells in reader:
                yield line, cells
                line = lines.number + 1
            return
        except csv.Error:
            cells = []
        # Strict mode also refuses padding after a closing quote, which is harmless.
        if line == lines.number and len(lines.latest) < csv.field_size_limit():
            with suppress(csv.Error):
                cells = next(csv.reader([padded_quote.sub(r"\1", lines.latest)], **dialect))
        if cells:
            yield line, cells
        else:
            problems.add(
                line, 'a quote is unclosed or stray, or a cell is huge; write a quote as ""'
            )


def _json_records(texts: Iterator[str], lines: Lines, problems: Problems) -> Iterator[Record]:
    # Pairs keep a repeated key visible, and digits kept as text keep a long numeric ID exact.
    decode = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str).raw_decode
    picker = lru_cache(maxsize=256)(lambda names: itemgetter(*places_of(names)))
    for text in texts:
        if not (text := text.strip()):
            continue
        try:
            pairs, end = decode(text)
            if end < len(text) or type(pairs) is not tuple or not pairs:
                raise ValueError("each line must be one JSON object with a memory_id")
            names, values = zip(*pairs, strict=True)
            cells = ["" if cell is None else cell for cell in picker(names)((*values, None))]
            for column, cell in zip(COLUMNS, cells, strict=True):
                if type(cell) is not str:
                    raise ValueError(f"{column} must be a JSON string")
        except json.JSONDecodeError as error:
            problems.add(
                lines.number, f"not valid JSON at column {error.colno}; write one object a line"
            )
        except RecursionError:
            problems.add(lines.number, "the JSON is nested too deeply")
        except ValueError as error:
            problems.add(lines.number, error)
        else:
            yield lines.number, cells
