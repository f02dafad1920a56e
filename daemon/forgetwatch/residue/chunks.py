"""A file's bytes in overlapping chunks, unpacked if need be."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
lazy import tarfile
lazy import zipfile

CHUNK_BYTES = 1 << 20
# Covers a run at its most escaped, and a leaf of a full-text index.
_OVERLAP_BYTES = 8192
_MAX_NESTING = 4

_OPAQUE = {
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


class UnreadableError(Exception):
    pass


class Chunk(NamedTuple):
    data: bytes
    # Where in `data` SQLite pages begin.
    pages: range


@contextmanager
def open_regular(path: Path) -> Iterator[io.BufferedReader]:
    # The file may have become a FIFO since it was listed.
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise UnreadableError("not a regular file")
        yield file


def chunks(stream: io.BufferedReader, depth: int = 0) -> Iterator[Chunk]:
    """Yield overlapping chunks of a stream, or of whatever it holds if it is packed."""
    head = stream.peek(512)
    for magic, name in _OPAQUE.items():
        if head.startswith(magic):
            raise UnreadableError(f"{name} data: unpack it and scan the result")
    if packing := _packing(head):
        yield from _unpacked_chunks(stream, packing, depth)
        return
    first_page, page_step = _page_layout(head)
    data, offset = b"", 0
    while block := stream.read(CHUNK_BYTES):
        offset += max(0, len(data) - _OVERLAP_BYTES)
        data = data[-_OVERLAP_BYTES:] + block
        if page_step:
            yield Chunk(data, range((first_page - offset) % page_step, len(data), page_step))
        else:
            yield Chunk(data, range(0))


def _packing(head: bytes) -> str | None:
    found = re.match(
        rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\0)"
        rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
        rb"|(?P<zip>PK\x03\x04)|(?P<tar>.{257}ustar(?:\x0000|  \0))",
        head,
        re.DOTALL,
    )
    return found.lastgroup if found else None


def _unpacked_chunks(stream: io.BufferedReader, packing: str, depth: int) -> Iterator[Chunk]:
    # Reading a zip means seeking, which a stream inside another cannot do well.
    if depth >= _MAX_NESTING or (packing == "zip" and depth):
        raise UnreadableError("an archive inside an archive: unpack it and scan the result")
    skipped = None
    try:
        for member in _members(stream, packing):
            try:
                yield from chunks(io.BufferedReader(member), depth + 1)
            except UnreadableError as error:
                skipped = error
    except Exception:  # Each decoder has errors of its own, and their messages may quote content.
        raise UnreadableError(f"damaged, encrypted or unsupported {packing} data") from None
    if skipped:
        raise skipped


def _members(stream: io.BufferedReader, packing: str) -> Iterator[Any]:
    if packing == "zip":
        with zipfile.ZipFile(stream) as archive:
            for info in archive.infolist():
                with archive.open(info) as member:
                    yield member
    elif packing == "tar":
        with tarfile.open(fileobj=stream, mode="r|", ignore_zeros=True) as tar:
            yield from (tar.extractfile(item) for item in tar if item.isfile())
    else:
        with import_module(f"compression.{packing}").open(stream) as member:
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


def cause_of(error: OSError) -> str:
    return (error.strerror or "cannot be read").lower()
