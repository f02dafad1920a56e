"""Checking each record's cells, and reading its dates."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from functools import lru_cache
from typing import NamedTuple

from forgetwatch.register.problems import Problems
from forgetwatch.register.records import Record
from forgetwatch.rules.dates import DateOrder, parse_time
from forgetwatch.words import MAX_ID, MAX_REFERENCE, MAX_TOPIC

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_is_rounded_number = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+|\d[.,]\d+E\d+").fullmatch
_is_not_an_id = re.compile(
    r"#(?:N/A|[A-Z/0]+[!?]|#+| .*)|=\".*\"|(?i:(?:grand |sub)?total|sum)(?::.*)?|[合總总小][計计]"
).fullmatch


class Row(NamedTuple):
    line: int
    memory_id: str
    topic: str | None
    forgotten_at: float | None
    erasure_requested_at: float | None
    reference: str | None


def check_rows(
    records: Iterator[Record],
    problems: Problems,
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
