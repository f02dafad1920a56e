"""Finding the text's words in the bytes of a search index."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, chain, pairwise

from forgetwatch.residue.words import MIN_WORDS, Words

# This share of the words must belong to one row. Not all: a page border can hide any one of them.
_WORD_SHARE = 0.8
# A word in more rows than this is not distinctive, and is left out of the reckoning.
_MAX_ROWS = 20_000
# FTS5 fills a leaf to 4,050 bytes, or to 1,000 in older versions of SQLite.
_FULL_LEAF_BYTES = 900
# The start of a leaf in an FTS5 data table: the end of its long row ID, which holds the page
# number, then a record header for one blob. Freeing a cell overwrites only the bytes before these.
_FTS5_LEAF = re.compile(rb"\x80[\x80-\xff]{1,3}[\0-\x7f](?=[\3\4]\0)")


class Tally:
    """Which rows of an index hold which of the words, over one file.

    In a large store every word is in some other memory, so only words of one row count together.
    """

    def __init__(self, words: Words) -> None:
        self._words = words
        self._in_sequence = False
        self._rows: dict[bytes, set[int | bytes]] = {}
        # By the leaf that it goes on in: a word whose list of rows is unfinished, and its last row.
        self._unfinished: dict[int, tuple[bytes, int]] = {}

    def add(self, data: bytes, folded: bytes) -> None:
        words = self._words
        if not words.readings or self._in_sequence:
            return
        self._in_sequence = bool(words.sequence.search(folded))
        if b"\0" not in data:  # Indexes are binary.
            return
        for found in words.posting.finditer(data):
            before = data[max(0, found.start(1) - 41) : found.start(1)]
            # With no generation before it, the UUID is the generation, which all words share.
            if re.search(rb"[ -~]{4}.?[0-9a-f-]{36}\Z", before, re.DOTALL):
                self._note(found[1], [before[-36:]])
        for found in _FTS5_LEAF.finditer(data):
            kind, start = _varint(data[found.end() : found.end() + 5] + bytes(3), 2)
            start += found.end()
            size = (kind - 12) // 2
            if kind % 2 == 0 and start + size <= len(data):
                row_id = _varint(data, max(0, found.end() - 6))[0]
                # Any bytes may look like a leaf at first, and a freed one may be half overwritten.
                with suppress(IndexError):
                    self._add_leaf(row_id, data[start : start + size])

    def _add_leaf(self, row_id: int, leaf: bytes) -> None:
        first_row, end = int.from_bytes(leaf[:2]), int.from_bytes(leaf[2:4])
        if not first_row < end <= len(leaf):
            return
        # The footer says where each term starts, and so where the rows of the one before it end.
        starts = [*accumulate(_varints(leaf[end:])), end]
        if starts != sorted(starts):
            return

        def add_rows(word: bytes, start: int, stop: int, last: int = 0) -> None:
            rows = list(_fts5_rows(leaf[start:stop]))
            # A leaf with room to spare is the last of its segment.
            if self._note(word, rows) and stop == end and len(leaf) > _FULL_LEAF_BYTES:
                self._unfinished[row_id + 1] = (word, max(rows, default=last))

        if row_id in self._unfinished:
            word, last = self._unfinished.pop(row_id)
            add_rows(word, first_row or starts[0], starts[0], last)
        terms = self._words.terms
        term = b""
        for start, stop in pairwise(starts):
            # After the first, a term gives only how much it shares with the last, and the rest.
            shared, start = (leaf[start], start + 1) if term else (0, start)
            rows_start = start + 1 + leaf[start]
            term = term[:shared] + leaf[start + 1 : rows_start]
            if term in terms:
                add_rows(terms[term], rows_start, stop)

    def _note(self, word: bytes, rows: Iterable[int | bytes]) -> bool:
        known = self._rows.setdefault(word, set())
        if room := len(known) < _MAX_ROWS:
            known.update(rows)
        return room

    def is_enough(self) -> bool:
        return self._in_sequence or any(map(self._share_a_row, self._words.readings))

    def _share_a_row(self, words: frozenset[bytes]) -> bool:
        rows = {word: self._rows.get(word, set()) for word in words}
        for row, held in Counter(chain.from_iterable(rows.values())).items():
            if held >= min(MIN_WORDS, len(words)):
                lacked = sum(row not in rows[w] and not self._might_hold(row, w) for w in words)
                if held >= _WORD_SHARE * (held + lacked):
                    return True
        return False

    def _might_hold(self, row: int | bytes, word: bytes) -> bool:
        """Tell whether the row could be in a part of the word's list that was not read."""
        return len(self._rows.get(word, ())) >= _MAX_ROWS or any(
            unfinished == word and isinstance(row, int) and row > last
            for unfinished, last in self._unfinished.values()
        )


def _fts5_rows(entries: bytes) -> Iterator[int]:
    row = at = 0
    with suppress(IndexError):
        while at < len(entries):
            step, at = _varint(entries, at)
            row += step
            yield row
            # Twice the length of the row's positions, plus one if the row was deleted.
            size, at = _varint(entries, at)
            at += size // 2


def _varints(data: bytes) -> Iterable[int]:
    if data.isascii():
        return data
    values, at = [], 0
    while at < len(data):
        value, at = _varint(data, at)
        values.append(value)
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the SQLite variable-length integer at `at`, and where it ends."""
    value = 0
    for _ in range(8):
        byte = data[at]
        at += 1
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value, at
    return value << 8 | data[at], at + 1
