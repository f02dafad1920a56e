"""Reads a register of forgotten memories, in CSV or JSON Lines.

Messages name lines and columns but quote no ID or topic, since either can give content away.
"""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from forgetwatch.rules.dates import DateOrder, parse_time
from forgetwatch.words import MAX_ID, MAX_REFERENCE, MAX_TOPIC

COLUMNS = ("memory_id", "topic", "forgotten_at", "erasure_requested_at", "reference")
MAX_PROBLEMS = 50

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 100
_PROGRESS_LINES = 10_000
_BY_SQUEEZED_NAME = {name.replace("_", ""): name for name in COLUMNS}
# Names that plainly mean a column, though they are too far from it to count as typing slips.
_SYNONYMS = {
    "topic": r"topic.*",
    "forgotten_at": r".*forg[eo]t.*|(date)?deleted(at|on|date)?",
    "erasure_requested_at": r"(date)?(erasure|purge)(request.*|date|at)?|requested(at|on|date)",
    "reference": r"ref(no|id|number)?|reference.*|(erasure|purge).*ref(erence)?",
}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_is_rounded_number = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+|\d[.,]\d+E\d+").fullmatch
_is_not_an_id = re.compile(
    r"#(?:N/A|[A-Z/0]+[!?]|#+| .*)|=\".*\"|(?i:(?:grand |sub)?total|sum)(?::.*)?|[合總总小][計计]"
).fullmatch

# A line number, and its cells in the order of COLUMNS.
_Record = tuple[int, Sequence[str]]


class Row(NamedTuple):
    line: int
    memory_id: str
    topic: str | None
    forgotten_at: float | None
    erasure_requested_at: float | None
    reference: str | None


class RegisterError(Exception):
    """The register has bad rows, or cannot be read at all."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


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
    problems = _Problems()
    with _open(path, encoding) as file:
        lines = _Lines(file, progress)
        try:
            yield from _rows(_records(lines, problems), problems, zone, order, now)
        except UnicodeError as error:
            problems.add(
                lines.number_at(error),
                f"the file is not {encoding.removesuffix('-sig')} text; save it as CSV UTF-8, or "
                "name its encoding with --encoding (such as utf-16, cp1252 or cp950)",
            )
        except OSError as error:
            problems.add(lines.number + 1, f"cannot read the file: {error.strerror}")
    problems.raise_if_any()


def _open(path: Path, encoding: str) -> TextIO:
    try:
        # A pipe would be empty on the second pass, after the first had validated it.
        if path.exists() and not path.is_file():
            raise RegisterError([f"cannot read {path}: not a regular file"])
        return path.open(encoding=encoding, newline="")
    except OSError as error:
        raise RegisterError([f"cannot read {path}: {error.strerror}"]) from None
    except LookupError:
        raise RegisterError([f"--encoding {encoding} is not a known text encoding"]) from None


class _Problems:
    def __init__(self) -> None:
        self._first: list[str] = []
        self._more = 0

    def add(self, line: int, cause: object) -> None:
        if len(self._first) < MAX_PROBLEMS:
            self._first.append(f"line {line}: {cause}")
        else:
            self._more += 1

    def raise_if_any(self) -> None:
        if self._first:
            raise RegisterError(self._first + [f"and {self._more:,} more"] * bool(self._more))


class _Lines:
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


def _records(lines: _Lines, problems: _Problems) -> Iterator[_Record]:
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


def _squeeze(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def _as_header(text: str, delimiters: str) -> tuple[list[str], str] | None:
    for delimiter in delimiters:
        try:
            names = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error:
            continue
        if "memoryid" in map(_squeeze, names):
            return names, delimiter
    return None


def _places(names: Sequence[str]) -> list[int]:
    """Return where each of COLUMNS is among `names`, or -1. Refuse names that could lose data."""
    places: dict[str, int] = {}
    unknown = []
    for place, name in enumerate(names):
        column = _BY_SQUEEZED_NAME.get(_squeeze(name))
        if column is None:
            unknown.append(name)
        elif places.setdefault(column, place) != place:
            raise ValueError(f"{column} is there twice; remove one")
    for column in COLUMNS:
        for name in () if column in places else unknown:
            if _resembles(_squeeze(name), column):
                raise ValueError(
                    f"{name.strip()[:40]!r} looks like {column}; rename it to that, or to "
                    "something unlike it to have it ignored"
                )
    return [places.get(column, -1) for column in COLUMNS]


def _resembles(squeezed: str, column: str) -> bool:
    from difflib import SequenceMatcher  # Slow to import, and most registers never need it.

    if squeezed.endswith("by"):  # "forgotten by" names a person, not a time.
        return False
    if column in _SYNONYMS and re.fullmatch(_SYNONYMS[column], squeezed):
        return True
    return SequenceMatcher(None, squeezed, _squeeze(column)).ratio() >= 0.8


def _csv_records(
    names: list[str], delimiter: str, lines: _Lines, problems: _Problems
) -> Iterator[_Record]:
    try:
        places = _places(names)
        if places[1] < 0:
            raise ValueError("the header has no topic column; add one, even if it stays empty")
    except ValueError as error:
        problems.add(lines.number, error)
        return
    pick = itemgetter(*places)
    header = [_squeeze(name) for name in names]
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
            if [_squeeze(cell) for cell in cells] == header:
                continue
            if "memoryid" in map(_squeeze, cells):
                problems.add(line, "a second header with other columns; import each part alone")
                return
        if cells[id_place].strip() or "".join(cells).strip():
            cells.append("")  # What place -1 picks, for a column that is not there.
            yield line, pick(cells)


def _csv_rows(
    delimiter: str, lines: _Lines, problems: _Problems
) -> Iterator[tuple[int, list[str]]]:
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


def _json_records(texts: Iterator[str], lines: _Lines, problems: _Problems) -> Iterator[_Record]:
    # Pairs keep a repeated key visible, and digits kept as text keep a long numeric ID exact.
    decode = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str).raw_decode
    picker = lru_cache(maxsize=256)(lambda names: itemgetter(*_places(names)))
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


def _rows(
    records: Iterator[_Record],
    problems: _Problems,
    zone: tzinfo,
    order: DateOrder | None,
    now: float,
) -> Iterator[Row]:
    @lru_cache(maxsize=4096)
    def past_time(text: str, column: str) -> float | None:
        if not (text := text.strip()):
            return None
        try:
            seconds = parse_time(text, zone, order)
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from None
        if seconds > now:
            raise ValueError(f"{column} is in the future; check the date and the time zone")
        return seconds

    # Hashes keep a million rows small. Should two IDs ever collide, their rows still differ, so
    # the result is a refusal and never a dropped row.
    seen: dict[int, int] = {}
    for line, (memory_id, topic, forgotten, requested, reference) in records:
        memory_id, reference = memory_id.strip(), reference.strip()
        # A no-break space pasted from a web page would defeat a store's substring search.
        topic = topic.strip().replace("\xa0", " ")
        try:
            _check_texts(memory_id, topic, reference)
            forgotten_at = past_time(forgotten, "forgotten_at") if forgotten else None
            requested_at = past_time(requested, "erasure_requested_at") if requested else None
            if reference and requested_at is None:
                raise ValueError("a reference needs an erasure_requested_at; add it or clear this")
        except ValueError as error:
            problems.add(line, error)
            continue
        values = (memory_id, topic or None, forgotten_at, requested_at, reference or None)
        entry = hash(values) << 32 | line
        first = seen.setdefault(hash(memory_id), entry)
        if first == entry:
            yield Row(line, *values)
        elif first >> 32 != entry >> 32:
            problems.add(line, f"the same memory_id as line {first % 2**32}, with other values")


def _check_texts(memory_id: str, topic: str, reference: str) -> None:
    if not memory_id:
        raise ValueError("memory_id is empty")
    if (
        len(memory_id) > MAX_ID
        or len(topic) > MAX_TOPIC
        or len(reference) > MAX_REFERENCE
        or not (memory_id + topic + reference).isprintable()
    ):
        _check_text("memory_id", memory_id, MAX_ID)
        _check_text("topic", topic, MAX_TOPIC)
        _check_text("reference", reference, MAX_REFERENCE)
        # Such an ID would match nothing, and so look forgotten for ever.
        if re.search(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]", memory_id):
            raise ValueError("memory_id holds an invisible character; type it again")
    if _is_rounded_number(memory_id):
        raise ValueError(
            "memory_id was rounded by a spreadsheet, like 1.23E+15; format the column as text "
            "and fill it again from the source"
        )
    if _is_not_an_id(memory_id):
        raise ValueError("memory_id is a total, a comment or a formula; remove or correct the row")
    if "??" in topic and not topic.strip("? "):
        raise ValueError("topic was lost to question marks when saved; save it as CSV UTF-8")


def _check_text(column: str, text: str, limit: int) -> None:
    if _UNPRINTABLE.search(text):
        raise ValueError(f"{column} holds a line break or another control character")
    if len(text) > limit:
        raise ValueError(f"{column} has {len(text):,} characters; the limit is {limit}")
