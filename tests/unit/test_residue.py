import bz2
import gzip
import io
import json
import lzma
import os
import random
import sqlite3
import tarfile
import tempfile
import uuid
import zipfile
from compression import zstd
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgetwatch.residue import Finding, chunks, scan

SECRET = "Marguerite hides the spare key under a terracotta flamingo in Lisbon"
CHINESE = "陳小姐對花生嚴重過敏，隨身帶著腎上腺素筆"
AWKWARD = 'Zoë\'s "safe" is at C:\\vault/№7 <b>&</b>\n密碼 🔑 Иван'
LONG = " ".join(f"clause {n * 7919} of the settlement" for n in range(400))
OTHERS = [
    "Marguerite works in Lisbon",
    "The spare key opens the garage",
    "A flamingo hides behind the reeds",
    "Terracotta tiles lie under the carpet",
    "陳小姐喜歡花生湯",
    "他對花粉嚴重過敏",
    "隨身帶著雨傘",
    "腎上腺素是一種激素",
]


def result_of(path, text=SECRET):
    return {Path(finding.path): finding.result for finding in scan([path], text)}[path]


def result_for(folder, data, text=SECRET):
    path = folder / "store"
    path.write_bytes(data)
    return result_of(path, text)


def connect(path, *pragmas):
    db = sqlite3.connect(path, isolation_level=None)
    for pragma in ("secure_delete=0", "synchronous=0", *pragmas):
        db.execute(f"pragma {pragma}")
    return closing(db)


def pairs(text):
    return " ".join(run[n : n + 2] for run in text.split("，") for n in range(len(run) - 1))


def indexed(text):
    return text if text.isascii() else pairs(text)


def crowd(size):
    """Memories that use every word of SECRET many times over, but no more than two at once."""
    rng = random.Random(1)
    filler = ["".join(rng.choices("aeioulnrstmkfgh", k=rng.randint(3, 9))) for _ in range(5000)]
    return [
        " ".join(rng.sample(filler, 9) + rng.sample(SECRET.split(), 2 * (n % 20 == 0)))
        for n in range(size)
    ]


@pytest.mark.parametrize("text", ["", "   ", "cat", "1234567", "過敏", "a......."])
def test_a_short_phrase_is_refused(text):
    with pytest.raises(ValueError, match="too short"):
        scan([], text)


@pytest.mark.parametrize("text", [SECRET, CHINESE, AWKWARD, LONG], ids=range(4))
@pytest.mark.parametrize(
    "write",
    [
        str,
        str.upper,
        str.lower,
        str.title,
        json.dumps,
        lambda text: json.dumps(text.upper()).upper(),
        lambda text: json.dumps(text, ensure_ascii=False),
        lambda text: json.dumps(text).replace("/", "\\/"),
        lambda text: json.dumps(text, ensure_ascii=False).translate(
            {ord(mark): f"\\u{ord(mark):04x}" for mark in "<>&"}
        ),
        lambda text: json.dumps(json.dumps(text)),
        lambda text: json.dumps(json.dumps(text, ensure_ascii=False)),
    ],
)
def test_text_is_found_in_any_case_and_escaping(tmp_path, text, write):
    assert result_for(tmp_path, b"\0\xff" + write(text).encode() + b"\x80", text) == "text"


def test_utf16_text_is_found(tmp_path):
    assert result_for(tmp_path, SECRET.encode("utf-16")) == "text"


@pytest.mark.parametrize("text", [SECRET, AWKWARD], ids=range(2))
def test_text_is_found_across_a_chunk_border(tmp_path, monkeypatch, text):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 16384)
    data = json.dumps(text).encode()
    for cut in range(0, len(data), 3):
        assert result_for(tmp_path, b"x" * (2 * 16384 - cut) + data, text) == "text"


@settings(max_examples=60)
@given(
    text=st.text(min_size=8, max_size=150).map(lambda text: f"Note {text} end"),
    before=st.binary(max_size=70),
    escapes=st.lists(st.booleans(), max_size=2),
)
def test_any_text_is_found_wherever_it_lies(text, before, escapes):
    written = text
    for ascii_only in escapes:
        written = json.dumps(written, ensure_ascii=ascii_only)
    with tempfile.TemporaryDirectory() as folder:
        assert result_for(Path(folder), b"-" + before + written.encode(), text) == "text"


def test_a_long_run_counts_and_a_stock_opening_does_not(tmp_path):
    assert result_for(tmp_path, LONG[5003:5103].encode(), LONG) == "text"
    opening = "The user's preferred programming language is "
    assert result_for(tmp_path, f"{opening}Rust\0".encode(), f"{opening}Python") == "clean"


@pytest.mark.parametrize("text", [SECRET, CHINESE])
def test_a_deleted_row_is_found_until_the_vacuum(tmp_path, text):
    path = tmp_path / "m.db"
    with connect(path) as db:
        db.execute("create table m(body)")
        db.executemany("insert into m values (?)", [[body] for body in (text, *OTHERS)])
        db.execute("delete from m where rowid = 1")
        assert result_of(path, text) == "text"
        db.execute("vacuum")
        assert result_of(path, text) == "clean"


def test_the_wal_is_scanned_with_its_database_and_nothing_is_changed(tmp_path):
    path = tmp_path / "m.db"
    with connect(path, "journal_mode=wal", "secure_delete=1") as db:
        db.execute("create table m(body)")
        db.execute("insert into m values (?)", [SECRET])
        db.execute("delete from m")
        before = {file: file.read_bytes() for file in tmp_path.iterdir()}
        assert scan([path], SECRET) == [
            Finding(str(path), "clean", None),
            Finding(f"{path}-shm", "clean", None),
            Finding(f"{path}-wal", "text", None),
        ]
        assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("text", [SECRET, CHINESE, "Locker code 4821"])
@pytest.mark.parametrize(
    ("mode", "suffix"), [("off", ""), ("wal", "-wal"), ("persist", "-journal")]
)
@pytest.mark.parametrize("border", [1, 2], ids=["overflow", "cell"])
def test_text_cut_by_an_overflow_page_is_found(tmp_path, text, mode, suffix, border):
    data = text.encode()
    # A WAL or journal has a random checksum beside each page, which may supply a missing byte.
    edge = 1 if mode == "off" else 6
    for cut in (edge, 5, len(data) // 2, len(data) - edge):
        path = tmp_path / f"{cut}-m.db"
        # The row keeps 1,000 bytes in its cell and fills two overflow pages.
        size = 1000 + 2 * 4092
        body = (b"~" * (size - border * 4092 - cut) + data).ljust(size, b"~")
        with connect(path, f"journal_mode={mode}", "secure_delete=1") as db:
            db.execute("create table m(body)")
            db.execute("insert into m values (?)", [body])
            if mode == "persist":
                db.execute("delete from m")
            file = Path(f"{path}{suffix}")
            assert data not in file.read_bytes()
            assert result_of(file, text) == "text"
            assert result_of(file, f"9{text[1:]}") != "text"


def test_a_long_text_is_found_across_small_pages(tmp_path):
    path = tmp_path / "m.db"
    with connect(path, "page_size=512") as db:
        db.execute("create table m(body)")
        db.execute("insert into m values (?)", [LONG])
    assert result_of(path, LONG) == "text"


@pytest.mark.parametrize("text", [SECRET, CHINESE])
@pytest.mark.parametrize("present", [True, False])
@pytest.mark.parametrize("size", [0, 3000])
@pytest.mark.parametrize(
    "table",
    [
        "fts5(body, content='')",
        "fts5(body, content='', detail=column)",
        "fts5(body, content='', tokenize=porter)",
    ],
)
def test_words_count_only_if_one_row_of_the_index_has_them(tmp_path, text, present, size, table):
    path = tmp_path / "index.db"
    bodies = [*OTHERS, *crowd(size)]
    bodies.insert(len(bodies) // 2, text if present else "nothing")
    with connect(path) as db:
        db.execute(f"create virtual table m using {table}")
        db.execute("begin")
        db.executemany(
            "insert into m(rowid, body) values (?, ?)", enumerate(map(indexed, bodies), 1)
        )
        db.execute("commit")
        db.execute("insert into m(m) values ('optimize')")
        db.execute("vacuum")
    assert result_of(path, text) == ("words" if present else "clean")


@pytest.mark.parametrize("text", [SECRET, CHINESE, "Zoë déteste la crème brûlée"])
def test_fts5_keeps_the_words_of_a_securely_deleted_row_until_it_is_rebuilt(tmp_path, text):
    path = tmp_path / "m.db"
    with connect(path, "secure_delete=1") as db:
        db.execute("create virtual table m using fts5(body)")
        db.executemany("insert into m values (?)", [[body] for body in (*OTHERS, text)])
        db.execute("delete from m where body = ?", [text])
        assert result_of(path, text) == "words"
        db.execute("insert into m(m) values ('rebuild')")
        db.execute("vacuum")
        assert result_of(path, text) == "clean"


@pytest.mark.parametrize("text", [SECRET, CHINESE])
@pytest.mark.parametrize("present", [True, False])
def test_words_in_a_postings_table_like_cairns(tmp_path, text, present):
    path = tmp_path / "m.db.context-read-v1.sqlite"
    rng = random.Random(2)
    generation, *ids = (str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(20))
    with connect(path) as db:
        db.executescript("""
            create table postings(generation, stream, id, term, frequency,
                primary key(generation, term, stream, id));
            create table statistics(generation, term, df, primary key(generation, term));
        """)
        for memory_id, body in zip(ids, OTHERS + [text] * present, strict=False):
            for term in sorted(set(indexed(body).lower().split())):
                row = (generation, memory_id, term)
                db.execute("insert into postings values (?, 0, ?, ?, 1)", row)
                db.execute("insert or ignore into statistics values (?, ?, 1)", (generation, term))
    assert result_of(path, text) == ("words" if present else "clean")


def test_words_kept_as_a_list_of_tokens(tmp_path):
    tokens = ["marguerite", "hides", "spare", "key", "under", "terracotta", "flamingo", "lisbon"]
    assert result_for(tmp_path, json.dumps(tokens).encode()) == "words"
    assert result_for(tmp_path, pairs(CHINESE).encode(), CHINESE) == "words"
    assert result_for(tmp_path, "\n".join(OTHERS).encode()) == "clean"


def tarred(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for number, data in enumerate(members):
            info = tarfile.TarInfo(str(number))
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("first", "nothing")
        archive.writestr("second", data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        zstd.compress,
        # pzstd begins with a frame that is to be skipped.
        lambda data: b"\x50\x2a\x4d\x18\x04\0\0\0size" + zstd.compress(data),
        zipped,
        lambda data: gzip.compress(tarred(b"nothing", gzip.compress(data))),
    ],
)
def test_backups_are_read_through(tmp_path, pack):
    assert result_for(tmp_path, pack(SECRET.encode() * 3)) == "text"
    harmless = pack(random.Random(3).randbytes(9000))
    assert result_for(tmp_path, harmless) == "clean"
    assert result_for(tmp_path, harmless[:4000]) == "unreadable"


def test_what_cannot_be_unpacked_is_never_clean(tmp_path):
    lz4 = b"\x04\x22\x4d\x18" + bytes(40)
    assert result_for(tmp_path, lz4) == "unreadable"
    assert result_for(tmp_path, tarred(lz4, b"nothing")) == "unreadable"
    assert result_for(tmp_path, tarred(lz4, SECRET.encode())) == "text"


def names(folder, *paths):
    return [str(Path(finding.path).relative_to(folder)) for finding in scan(paths, SECRET)]


@pytest.fixture
def store(tmp_path):
    for name in ("m.db", "m.db-wal", "m.db.bak", "m.db.raw-search/ab/words", "other.db"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("nothing here")
    return tmp_path


def test_a_file_brings_its_siblings(store):
    expected = ["m.db", "m.db-wal", "m.db.bak", "m.db.raw-search/ab/words"]
    assert names(store, store / "m.db") == expected
    (store / "link").symlink_to("m.db")
    assert names(store, store / "link") == ["link", *expected[1:]]


def test_each_file_is_scanned_once_despite_links(store):
    (store / "m.db.raw-search/up").symlink_to(store)
    (store / "m.db.raw-search/up2").symlink_to(store)
    (store / "z").hardlink_to(store / "m.db")
    assert len(names(store, store, store / "m.db", store / "*.db", store / "**")) == 5


def test_patterns(store):
    assert names(store, store / "o*.db") == ["other.db"]
    assert names(store, store / "**/wor*") == ["m.db.raw-search/ab/words"]
    assert names(store, store / "**/ab") == ["m.db.raw-search/ab/words"]
    for pattern in ("*.gz", "**/*.gz"):
        assert [finding.result for finding in scan([store / pattern], SECRET)] == ["unreadable"]


def test_a_missing_file_is_unreadable_and_its_siblings_are_still_scanned(tmp_path):
    (tmp_path / "m.db.bak").write_text(SECRET)
    assert scan([tmp_path / "m.db"], SECRET) == [
        Finding(str(tmp_path / "m.db"), "unreadable", "no such file or directory"),
        Finding(str(tmp_path / "m.db.bak"), "text", None),
    ]


def test_fifos_and_broken_links_are_unreadable(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "dangling").symlink_to("nowhere")
    assert [finding.result for finding in scan([tmp_path], SECRET)] == ["unreadable"] * 3


def test_a_file_that_may_not_be_read_is_unreadable(store, monkeypatch):
    # File modes do not stop root, whom tests in containers often run as.
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "open", refuse)
    path = store / "other.db"
    assert scan([path], SECRET) == [Finding(str(path), "unreadable", "permission denied")]


def test_progress_rises_to_the_total(store):
    (store / "big").write_bytes(b"x" * (3 * chunks.CHUNK_BYTES))
    calls = []
    scan([store], SECRET, lambda *call: calls.append(call))
    total = 3 * chunks.CHUNK_BYTES + 5 * len("nothing here")
    assert calls == sorted(calls)
    assert calls[0] == (chunks.CHUNK_BYTES, total)
    assert calls[-1] == (total, total)


@given(st.binary(max_size=200), st.integers(0, 255))
def test_bytes_that_only_look_like_an_index_do_no_harm(rest, kind):
    with tempfile.TemporaryDirectory() as folder:
        data = b"\x84\x80\x80\x80\x80\x01\x03\x00" + bytes([kind]) + b"\0\0\0\x08" + rest
        assert result_for(Path(folder), data) == "clean"
