"""Looks for the leftover bytes of a forgotten memory in a store's files.

Files are read as bytes and never opened as databases: free pages and old WAL frames are where
deleted text stays, and SQLite would neither show them nor leave them alone.

Closing a file drops every POSIX lock that the process holds on it, so do not scan a database while
the same process has a connection to it.
"""

import io
import json
import os
import re
import stat
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from glob import iglob
from itertools import compress, count, islice, pairwise
from math import ceil
from pathlib import Path
from typing import Any, Literal, NamedTuple

MIN_PHRASE_BYTES = 8
CHUNK_BYTES = 1 << 20

# A long text is sought in overlapping runs, long enough not to be a stock opening.
_RUN_BYTES = 80
_RUN_STEP = 16
# Any two parts of a longer text include a whole run, wherever a page border cuts it.
_SHORT_BYTES = 2 * (_RUN_BYTES + _RUN_STEP + 8)
# Covers a run at its most escaped, and an index term with the row numbers that follow it.
_OVERLAP_BYTES = 8192
_MAX_NESTING = 4

Result = Literal["text", "words", "clean", "unreadable"]


class Finding(NamedTuple):
    path: str
    result: Result
    detail: str | None


def scan(
    paths: Sequence[Path], text: str, progress: Callable[[int, int], None] | None = None
) -> list[Finding]:
    """Return one finding for each file, and for each path that gave no file.

    A path is a file (with the siblings whose names start with its name), a folder or a glob
    pattern. `progress` is given the bytes done and the total. Raises ValueError if `text` is too
    short to search for.
    """
    phrase, words = _Phrase(text), _Words(text)
    entries = list(_Walk().entries(paths))
    total = sum(entry.size for entry in entries)
    done = 0
    findings = []
    for entry in entries:

        def report(position: int, before: int = done, size: int = entry.size) -> None:
            if progress:
                progress(before + min(position, size), total)

        if entry.problem:
            findings.append(Finding(str(entry.path), "unreadable", entry.problem))
        else:
            findings.append(
                Finding(str(entry.path), *_scan_file(entry.path, phrase, words, report))
            )
        report(entry.size)
        done += entry.size
    return findings


def _scan_file(
    path: Path, phrase: "_Phrase", words: "_Words", report: Callable[[int], None]
) -> tuple[Result, str | None]:
    tally = _Tally(words)
    beginnings: set[bytes] = set()
    problem = None
    try:
        with _open_regular(path) as file:
            for chunk in _chunks(file):
                folded = phrase.fold(chunk.data)
                if phrase.is_in(folded):
                    return "text", None
                beginnings.update(phrase.beginnings_owed(chunk))
                tally.add(chunk.data, folded)
                report(file.tell())
            if beginnings:
                file.seek(0)
                journal = path.name.endswith("-journal")
                for chunk in _chunks(file):
                    if _holds_cut(phrase.fold(chunk.data), beginnings, journal):
                        return "text", "split across database pages"
    except _UnreadableError as error:
        problem = str(error)
    except OSError as error:
        problem = _cause(error)
    if tally.is_enough():
        return "words", problem
    return ("unreadable" if problem else "clean"), problem


# Which files


class _Entry(NamedTuple):
    path: Path
    size: int = 0
    problem: str | None = None


class _Walk:
    """Lists each file once, however many names or links lead to it."""

    def __init__(self) -> None:
        self._seen: set[object] = set()

    def entries(self, paths: Iterable[Path]) -> Iterator[_Entry]:
        for path in paths:
            path = Path(os.path.expanduser(path))  # noqa: PTH111 - this one never raises
            if os.path.lexists(path) or not re.search(r"[*?[]", str(path)):
                yield from self._named(path)
            elif matches := sorted(iglob(_without_recursion(path), include_hidden=True)):  # noqa: PTH207
                yield from self._matched(path, matches)
            else:
                yield _Entry(path, problem="no file matches the pattern")

    def _matched(self, pattern: Path, matches: list[str]) -> Iterator[_Entry]:
        if "**" not in pattern.parts:
            for match in matches:
                yield from self._named(Path(match))
            return
        # glob's own ** follows symlinks round and round, and passes over unreadable folders.
        below = pattern.parts[pattern.parts.index("**") :]
        tail = str(Path(*(part for part in below if part != "**"), "."))
        search = _Walk()
        found = False
        for match in matches:
            for entry in search._tree(Path(match)):
                if entry.problem == "permission denied" or tail == "." or entry.path.match(tail):
                    found = True
                    yield from self._named(entry.path)
        if not found:
            yield _Entry(pattern, problem="no file matches the pattern")

    def _named(self, path: Path) -> Iterator[_Entry]:
        yield from self._tree(path)
        if os.path.isdir(path):  # noqa: PTH112 - this one never raises
            return
        # SQLite keeps the WAL beside the real file, not beside a link to it.
        for name in (path, Path(os.path.realpath(path))):
            try:
                siblings = sorted(name.parent.iterdir())
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                yield from self._problem(name.parent, _cause(error))
                continue
            for sibling in siblings:
                if sibling.name.startswith(name.name):
                    yield from self._tree(sibling, named=False)

    def _tree(self, root: Path, *, named: bool = True) -> Iterator[_Entry]:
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
                    yield _Entry(path, status.st_size)
                elif (named and path is root) or not stat.S_ISSOCK(status.st_mode):
                    # A running store leaves sockets among its files, and they hold no bytes.
                    yield _Entry(path, problem="not a regular file")
            except OSError as error:
                yield from self._problem(path, _cause(error))

    def _problem(self, path: Path, cause: str) -> Iterator[_Entry]:
        if self._is_new(os.path.realpath(path)):
            yield _Entry(path, problem=cause)

    def _is_new(self, key: object) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new


def _without_recursion(pattern: Path) -> str:
    parts = pattern.parts
    return str(Path(*parts[: parts.index("**")]) if "**" in parts else pattern)


def _cause(error: OSError) -> str:
    return (error.strerror or "cannot be read").lower()


# Their bytes

_OPAQUE = {
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\x1f\x9d\x90": "compress",
    b"\xff\x06\x00\x00sNaPpY": "snappy",
    b"LZIP\x01": "lzip",
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "rar",
    b"PAR1": "parquet",
    b"age-encryption.org/": "age",
    b"-----BEGIN PGP MESSAGE": "pgp",
    b"Salted__": "openssl",
}


class _UnreadableError(Exception):
    pass


class _Chunk(NamedTuple):
    data: bytes
    # Where in `data` SQLite pages begin.
    pages: range


@contextmanager
def _open_regular(path: Path) -> Iterator[io.BufferedReader]:
    # The file may have become a FIFO since it was listed.
    with io.BufferedReader(io.FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK))) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise _UnreadableError("not a regular file")
        yield file


def _chunks(stream: io.BufferedReader, depth: int = 0) -> Iterator[_Chunk]:
    """Yield overlapping chunks of a stream, or of whatever it holds if it is packed."""
    head = stream.peek(512)
    for magic, name in _OPAQUE.items():
        if head.startswith(magic):
            raise _UnreadableError(f"{name} data: unpack it and scan the result")
    if packing := _packing(head):
        yield from _unpacked_chunks(stream, packing, depth)
        return
    first_page, page_step = _page_layout(head)
    data, offset = b"", 0
    while block := stream.read(CHUNK_BYTES):
        offset += max(0, len(data) - _OVERLAP_BYTES)
        data = data[-_OVERLAP_BYTES:] + block
        if page_step:
            yield _Chunk(data, range((first_page - offset) % page_step, len(data), page_step))
        else:
            yield _Chunk(data, range(0))


def _packing(head: bytes) -> str | None:
    found = re.match(
        rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\0)"
        rb"|(?P<zip>PK\x03\x04)|(?P<tar>.{257}ustar(?:\x0000|  \0))",
        head,
        re.DOTALL,
    )
    return found.lastgroup if found else None


def _unpacked_chunks(stream: io.BufferedReader, packing: str, depth: int) -> Iterator[_Chunk]:
    # Reading a zip means seeking, which a stream inside another cannot do well.
    if depth >= _MAX_NESTING or (packing == "zip" and depth):
        raise _UnreadableError("an archive inside an archive: unpack it and scan the result")
    skipped = None
    try:
        for member in _members(stream, packing):
            try:
                yield from _chunks(io.BufferedReader(member), depth + 1)
            except _UnreadableError as error:
                skipped = error
    except Exception:  # Each decoder has errors of its own, and their messages may quote content.
        raise _UnreadableError(f"damaged, encrypted or unsupported {packing} data") from None
    if skipped:
        raise skipped


def _members(stream: io.BufferedReader, packing: str) -> Iterator[Any]:
    # Imported late: they are slow to load, and Python can be built without some of them.
    if packing == "zip":
        import zipfile

        with zipfile.ZipFile(stream) as archive:
            for info in archive.infolist():
                with archive.open(info) as member:
                    yield member
    elif packing == "tar":
        import tarfile

        with tarfile.open(fileobj=stream, mode="r|", ignore_zeros=True) as tar:
            yield from (tar.extractfile(item) for item in tar if item.isfile())
    else:
        with __import__(packing).open(stream) as member:
            yield member


def _page_layout(head: bytes) -> tuple[int, int]:
    """Return where the first page of an SQLite file is and how far apart pages are, or zeros."""
    if head.startswith(b"SQLite format 3\0"):
        size = int.from_bytes(head[16:18])
        return 0, 65536 if size == 1 else max(size, 512)
    if head.startswith((b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")):  # WAL
        return 56, max(int.from_bytes(head[8:12]), 512) + 24
    # A journal gets its magic only when synced, and loses its whole header at commit.
    if head.startswith((b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7", bytes(12))):
        sector, size = int.from_bytes(head[20:24]), int.from_bytes(head[24:28])
        return (sector or 512) + 4, max(size or 4096, 512) + 8
    return 0, 0


# The text

# What the JSON encoders of PHP, Go, Gson and .NET escape beyond what they must.
_EXTRA_ESCAPES = (
    {},
    {"/": "\\/"},
    *({mark: f"\\u{ord(mark):04x}" for mark in marks} for marks in ("<>&", "<>&='", "<>&'+`\"")),
)


class _Phrase:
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
        if self._lower_case:
            return self._capitals.sub(lambda found: self._lower_case[found[0]], data)
        return data

    def beginnings_owed(self, chunk: _Chunk) -> Iterator[bytes]:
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


def _holds_cut(folded: bytes, beginnings: Iterable[bytes], journal: bool) -> bool:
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


# Its words

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_COMMON = frozenset(
    """about after all also always and any are been before being but can could did does doing for
    from had has have her hers him his how into its like likes more never nor not now only our ours
    out prefer prefers she should some than that the their theirs them then there these they this
    those too use used user users uses very wants was were what when where which who why will with
    would you your yours 使用 用者 用戶 用户 喜歡 喜欢 偏好""".split()  # noqa: SIM905
)
_MAX_WORDS = 24
_MIN_WORDS = 3
# This share of the words must belong to one row. Not all: a page border can hide any one of them.
_WORD_SHARE = 0.8
# A word in this many rows is not distinctive, and its rows run on past the page that names it.
_COMMON_ROWS = 150
_MAX_OWNERS = 20_000


class _Words:
    """The distinctive words of the text, and the ways that indexes keep them."""

    def __init__(self, text: str) -> None:
        text = unicodedata.normalize("NFKC", text).lower()
        paired = _distinctive(_tokens(text))
        # SQLite's own tokenizer keeps a run of Han whole, and drops the accents of Latin letters.
        bare = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
        runs = re.finditer(r"[^\W_]+", unicodedata.normalize("NFC", bare))
        whole = _distinctive([(run[0], run.start()) for run in runs])
        self.readings = {_longest(tokens) for tokens in (paired, whole) if tokens}

        words = {word for reading in self.readings for word in reading}
        # An FTS term is written as the length that it shares with the term before, the length of
        # the rest, and the rest.
        self.endings: dict[bytes, list[tuple[bytes, int]]] = {}
        for word in words:
            for shared, rest in _endings(word):
                self.endings.setdefault(bytes([len(rest)]) + rest, []).append((word, shared))
            self.endings.setdefault(bytes([len(word) + 1]) + b"0" + word, []).append((word, -1))
        self.term = re.compile(_alternatives(self.endings))
        # A row of Cairn's postings table holds a generation, the memory's UUID, and then a word.
        self.posting = re.compile(rb"-[0-9a-f]{12}(" + _alternatives(words) + b")")
        self.sequence = re.compile(_sequence(text, paired[:10]), re.DOTALL)


def _tokens(text: str) -> list[tuple[str, int]]:
    tokens = []
    for run in re.finditer(rf"([{_HAN}]+)|[^\W_{_HAN}]+", text):
        if run[1]:
            tokens += [(text[at : at + 2], at) for at in range(run.start(), run.end() - 1)]
        else:
            tokens.append((run[0], run.start()))
    return tokens


def _distinctive(tokens: list[tuple[str, int]]) -> list[tuple[str, int]]:
    usable = [token for token in tokens if 3 <= len(token[0].encode()) <= 120]
    for chosen in ([token for token in usable if token[0] not in _COMMON], usable):
        if len({word for word, _ in chosen}) >= _MIN_WORDS:
            return chosen
    # Other memories may share a word or two, unless one is as long as a code or a clause.
    return usable if any(len(word.encode()) >= 12 for word, _ in usable) else []


def _longest(tokens: list[tuple[str, int]]) -> frozenset[bytes]:
    words = dict.fromkeys(word.encode() for word, _ in tokens)
    return frozenset(sorted(words, key=len, reverse=True)[:_MAX_WORDS])


def _endings(word: bytes) -> Iterator[tuple[int, bytes]]:
    for shared in range(len(word)):
        yield shared, word[shared:]
    if word.isalpha():
        # A stemmer cuts the end off. Short endings of stems would match by chance.
        stems = {word[:length] for length in range(max(3, len(word) - 5), len(word))}
        for stem in stems | {re.sub(b"y$", b"i", word)} - {word}:
            for shared in range(len(stem) - 2):
                yield shared, stem[shared:]


def _alternatives(strings: Iterable[bytes]) -> bytes:
    """Return a pattern for any of `strings`, grouped by first byte so that it fails early."""
    groups: dict[bytes, list[bytes]] = {}
    for string in sorted(strings, key=len, reverse=True):
        groups.setdefault(string[:1], []).append(re.escape(string[1:]))
    branches = (b"%s(?:%s)" % (re.escape(key), b"|".join(rest)) for key, rest in groups.items())
    return b"|".join(branches) or b"(?!)"


def _sequence(text: str, tokens: list[tuple[str, int]]) -> bytes:
    """Return a pattern for the words in order, hardly further apart than in the text."""
    if not tokens:
        return b"\\A(?!)"
    pattern = re.escape(tokens[0][0].encode())
    for (before, start), (word, at) in pairwise(tokens):
        gap = len(text[start + len(before) : at].encode())
        # Han between two kept pairs takes more room once it is written in pairs too.
        room = 4 + (gap if text[start:at].isascii() else 3 * gap + 7 * (at - start - 1))
        pattern += b"(?>.{0,%d}?%s)" % (room, re.escape(word.encode()))
    return pattern


class _Tally:
    """Which rows of an index hold which of the words, over one file.

    In a large store every word is in some other memory, so only words of one row count together.
    """

    def __init__(self, words: _Words) -> None:
        self._words = words
        self._in_sequence = False
        # For each word, its rows, and whether enough of the word was seen to be sure of it.
        self._owners: dict[bytes, dict[int | bytes, bool]] = {}
        self._common: set[bytes] = set()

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
                self._note(found[1], [before[-36:]], sure=True)
        for found in words.term.finditer(data, 1):
            for word, shared in words.endings[found[0]]:
                self._add_term(data, found, word, shared)

    def _add_term(self, data: bytes, found: re.Match[bytes], word: bytes, shared: int) -> None:
        # FTS5 puts "0" before every term, which the first of a page spells out. FTS3 and 4 do not.
        if shared < 0 or data[found.start() - 1] == shared + 1:
            rows = list(islice(_fts5_rows(data, found.end()), _COMMON_ROWS))
        elif data[found.start() - 1] == shared:
            rows = list(islice(_fts4_rows(data, found.end()), _COMMON_ROWS))
        else:
            return
        sure = len(found[0]) > (3 if word.isascii() else 2)
        if sure and len(rows) == _COMMON_ROWS:
            self._common.add(word)
        self._note(word, rows, sure=sure)

    def _note(self, word: bytes, rows: Iterable[int | bytes], *, sure: bool) -> None:
        owners = self._owners.setdefault(word, {})
        if len(owners) >= _MAX_OWNERS:
            self._common.add(word)
            return
        for row in rows:
            owners[row] = sure or owners.get(row, False)

    def is_enough(self) -> bool:
        readings = self._words.readings
        rare = (reading - self._common for reading in readings)
        return self._in_sequence or any(
            map(self._share_a_row, readings | {words for words in rare if len(words) >= _MIN_WORDS})
        )

    def _share_a_row(self, words: frozenset[bytes]) -> bool:
        seen: Counter[int | bytes] = Counter()
        certain: Counter[int | bytes] = Counter()
        for word in words:
            owners = self._owners.get(word, {})
            seen.update(owners.keys())
            certain.update(row for row, sure in owners.items() if sure)
        needed = ceil(len(words) * _WORD_SHARE)
        return any(seen[row] >= needed and 2 * sure >= needed for row, sure in certain.items())


def _fts5_rows(data: bytes, at: int) -> Iterator[int]:
    """Yield the rows of a term. Nothing marks the last, so stop at what cannot be a row."""
    row = 0
    try:
        while True:
            step = 0
            for _ in range(9):
                step = step << 7 | data[at] & 0x7F
                at += 1
                if data[at - 1] < 0x80:
                    break
            # Twice the length of the list of positions, plus one if the row was deleted.
            size = data[at]
            if row and not (step and 0 < size < 64 and 0 not in data[at + 1 : at + 1 + size // 2]):
                return
            row += step
            yield row
            at += 1 + size // 2
    except IndexError:
        return


def _fts4_rows(data: bytes, at: int) -> Iterator[int]:
    def number() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 70, 7):
            value |= (data[at] & 0x7F) << shift
            at += 1
            if data[at - 1] < 0x80:
                break
        return value

    row = 0
    try:
        end = number() + at
        while at < end:
            row += number()
            # Each row's positions end in a zero.
            at = data.index(0, at, min(end, at + 256)) + 1
            yield row
    except (IndexError, ValueError):
        return
