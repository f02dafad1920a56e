"""Looks for the leftover bytes of a forgotten memory in a store's files.

Files are read as bytes and never opened as databases: free pages and old WAL frames are where
deleted text stays, and SQLite would neither show them nor leave them alone.

Closing a file drops every POSIX lock that the process holds on it, so do not scan a database while
the same process has a connection to it.
"""

import fnmatch
import io
import json
import os
import re
import stat
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, chain, compress, count, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

MIN_PHRASE_BYTES = 8
CHUNK_BYTES = 1 << 20

# A long text is sought in overlapping runs, long enough not to be a stock opening.
_RUN_BYTES = 80
_RUN_STEP = 16
# Any two parts of a longer text include a whole run, wherever a page border cuts it.
_SHORT_BYTES = 2 * (_RUN_BYTES + _RUN_STEP + 8)
# Covers a run at its most escaped, and a leaf of a full-text index.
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
            elif matches := sorted(set(_glob(path))):
                for match in matches:
                    yield from self._named(match)
            else:
                yield _Entry(path, problem="no file matches the pattern")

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
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            yield path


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
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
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
        if len(self._lower_case) > 8:
            return self._capitals.sub(lambda found: self._lower_case[found[0]], data)
        for capital, lower in self._lower_case.items():  # A few passes beat one of `re`.
            data = data.replace(capital, lower)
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
# A word in more rows than this is not distinctive, and is left out of the reckoning.
_MAX_ROWS = 20_000
# FTS5 fills a leaf to 4,050 bytes, or to 1,000 in older versions of SQLite.
_FULL_LEAF_BYTES = 900
# The start of a leaf in an FTS5 data table: the end of its long row ID, which holds the page
# number, then a record header for one blob. Freeing a cell overwrites only the bytes before these.
_FTS5_LEAF = re.compile(rb"\x80[\x80-\xff]{1,3}[\0-\x7f](?=[\3\4]\0)")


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
        stems = {stem: word for word in sorted(words) for stem in _stems(word)}
        # FTS5 puts "0" before every term.
        self.terms = {
            b"0" + term: word for term, word in [*stems.items(), *((w, w) for w in words)]
        }
        # A row of Cairn's postings table holds a generation, the memory's UUID, and then a word.
        any_word = b"|".join(map(re.escape, sorted(words, key=len, reverse=True)))
        self.posting = re.compile(rb"-[0-9a-f]{12}(" + any_word + b")")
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


def _stems(word: bytes) -> set[bytes]:
    """Return what an English stemmer might leave of a word."""
    if not word.isalpha():
        return set()
    cuts = {word[:length] for length in range(max(3, len(word) - 5), len(word) + 1)}
    return (
        cuts
        | {cut[:-1] + b"i" for cut in cuts if cut.endswith(b"y")}
        | {cut + b"e" for cut in cuts if word.startswith(cut + b"ing")}
    )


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
            if held >= min(_MIN_WORDS, len(words)):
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
