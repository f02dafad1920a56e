"""Finding the text itself, in each form that a file may hold it."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import compress, count

from forgetwatch.residue.chunks import Chunk

MIN_PHRASE_BYTES = 8

# A long text is sought in overlapping runs, long enough not to be a stock opening.
_RUN_BYTES = 80
_RUN_STEP = 16
# Any two parts of a longer text include a whole run, wherever a page border cuts it.
_SHORT_BYTES = 2 * (_RUN_BYTES + _RUN_STEP + 8)

# What the JSON encoders of PHP, Go, Gson and .NET escape beyond what they must.
_EXTRA_ESCAPES = (
    {},
    {"/": "\\/"},
    *({mark: f"\\u{ord(mark):04x}" for mark in marks} for marks in ("<>&", "<>&='", "<>&'+`\"")),
)


class Phrase:
    """The text in each form that a file may hold it. All of them are folded to lower case."""

    def __init__(self, text: str) -> None:
        # A phrase typed from memory often differs in its last stop, or in its line breaks.
        text = text.encode(errors="replace").decode().strip().rstrip(".!?。！？").rstrip()
        if len(text.encode()) < MIN_PHRASE_BYTES:
            raise ValueError(
                "the phrase is too short to search for; give at least "
                f"{MIN_PHRASE_BYTES} letters or 3 Chinese characters"
            )
        spellings = {text, " ".join(text.split()), re.sub(r"\r?\n", "\r\n", text)}
        spellings |= {unicodedata.normalize(form, text) for form in ("NFC", "NFD", "NFKC")}

        self._lower_case = _lower_case_table("".join(spellings))
        self._capitals = re.compile(b"|".join(map(re.escape, self._lower_case)))
        self._whole: set[bytes] = set()
        needles: set[bytes] = set()
        for spelling in spellings:
            if len(spelling.encode()) < _SHORT_BYTES:
                self._whole.update(map(self.fold, _encodings(spelling)))
            for run in _runs(spelling):
                needles.update(map(self.fold, _encodings(run)))
        self._longest = max(map(len, self._whole), default=0)
        self.is_in = _Needles(needles).any_in

    def fold(self, data: bytes) -> bytes:
        data = data.lower()
        if len(self._lower_case) > 8:
            return self._capitals.sub(lambda found: self._lower_case[found[0]], data)
        for capital, lower in self._lower_case.items():  # A few passes beat one of `re`.
            data = data.replace(capital, lower)
        return data

    def beginnings_owed(self, chunk: Chunk) -> Iterator[bytes]:
        """For each overflow page that opens with an ending of the text, yield what came before."""
        for page in chunk.pages:
            # An overflow page opens with the number of the next; b-tree pages open with a type.
            if self._whole and chunk.data[page] == 0:
                opening = self.fold(chunk.data[page + 4 : page + 4 + self._longest])
                if not opening.strip(b"\0"):
                    continue
                for whole in self._whole:
                    cut = 0
                    while (cut := whole.find(opening[0], cut + 1)) > 0:
                        if opening.startswith(whole[cut:]):
                            yield whole[:cut]


def holds_cut(folded: bytes, beginnings: Iterable[bytes], journal: bool) -> bool:
    # After a cut comes a page number, a page type, the end, or in a journal a checksum first.
    ending = rb"(?:[\0\2\5\n\r]|\Z|.{4}(?:\0|\Z))" if journal else rb"(?:[\0\2\5\n\r]|\Z)"
    return any(re.search(re.escape(start) + ending, folded, re.DOTALL) for start in beginnings)


def _lower_case_table(text: str) -> dict[bytes, bytes]:
    """Map the capitals that bytes.lower() leaves alone, for the letters of `text` only."""
    table = {}
    for letter in set(text):
        lower = letter.upper().lower() if len(letter.upper()) == 1 else letter
        for other in {letter, letter.upper()} - {lower}:
            if len(other) == len(lower) == 1 and not other.isascii():
                table[other.encode()] = lower.encode()
                if not lower.isascii():
                    table[json.dumps(other)[1:-1].encode()] = json.dumps(lower)[1:-1].encode()
    return table


def _runs(text: str) -> set[str]:
    data = text.encode()
    last = max(0, len(data) - _RUN_BYTES)
    starts = (*range(0, last, _RUN_STEP), last)
    runs = {data[start : start + _RUN_BYTES].decode(errors="ignore") for start in starts}
    # A ruled line or an indent belongs to no memory in particular.
    return {run for run in runs if len(set(run)) > 4} or runs


def _encodings(text: str) -> set[bytes]:
    once = _escapes(text)
    forms = {text} | once | {twice for form in once for twice in _escapes(form)}
    return {form.encode() for form in forms} | {text.encode("utf-16-le")}


def _escapes(text: str) -> set[str]:
    forms = set()
    for ascii_only in (True, False):
        plain = json.dumps(text, ensure_ascii=ascii_only)[1:-1]
        for extra in _EXTRA_ESCAPES:
            form = plain
            for mark, escape in extra.items():
                form = form.replace('\\"' if mark == '"' else mark, escape)
            forms.add(form)
    return forms


class _Needles:
    """Finds any of many byte strings in one pass.

    Wherever a needle lies, it covers an 8-byte word at a multiple of the stride. Looking up just
    those words costs the same for ten needles as for ten thousand.
    """

    def __init__(self, needles: set[bytes]) -> None:
        sampled = {needle for needle in needles if len(needle) >= 23}
        if len(sampled) <= 4:
            sampled = set()
        self._direct = needles - sampled
        self._stride = (min(map(len, sampled), default=15) - 7) // 8 * 8
        self._places: dict[int, list[tuple[bytes, int]]] = {}
        for needle in sampled:
            for offset in range(self._stride):
                word = memoryview(needle[offset : offset + 8]).cast("Q")[0]
                self._places.setdefault(word, []).append((needle, offset))

    def any_in(self, data: bytes) -> bool:
        if any(needle in data for needle in self._direct):
            return True
        if not self._places:
            return False
        words = memoryview(data)[: len(data) // 8 * 8].cast("Q")[:: self._stride // 8]
        for index in compress(count(), map(self._places.__contains__, words)):
            position = index * self._stride
            for needle, offset in self._places[words[index]]:
                if offset <= position and data.startswith(needle, position - offset):
                    return True
        return False
