"""Signing a JSON report, and checking one offline.

Every part of a report carries a `seal`: a hash of the part and of the seal before it. The last
seal is signed. So a report of any size can be streamed, and the first damaged part can be named.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

FORMAT = "forgetwatch report v1"
SECTIONS = {"requests": "request", "erasures": "erasure"}

Part = dict[str, Any]

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False).encode


class Altered(Exception):
    """Evidence is not as it was written. The message names the first place."""


class Sealer:
    def __init__(self) -> None:
        self._last = ""

    def seal(self, label: str, part: Part) -> str:
        """A record's history is sealed entry by entry, after the record."""
        content = {name: value for name, value in part.items() if name not in ("seal", "history")}
        self._last = hashlib.sha256(_canonical([self._last, label, content]).encode()).hexdigest()
        return self._last

    @property
    def message(self) -> bytes:
        return f"{FORMAT} {self._last}".encode()


def parts_of(section: str, record: Part) -> Iterator[tuple[str, Part]]:
    name = f"{SECTIONS[section]} {record.get('id')}"
    yield name, record
    for entry in record["history"]:
        if "history" in entry:
            raise Altered(f"{name} has an altered history")
        yield f"history entry {entry.get('seq')} of {name}", entry


def parse_public_key(text: str) -> Ed25519PublicKey:
    return Ed25519PublicKey.from_public_bytes(base64.b64decode(text.strip(), validate=True))


def is_signed(key: Ed25519PublicKey, signature: str, message: bytes) -> bool:
    try:
        raw = base64.b64decode(signature, validate=True)
        key.verify(raw, message)
    except InvalidSignature, ValueError, TypeError:
        return False
    # Base64's last character has spare bits.
    return base64.b64encode(raw).decode() == signature


def check_report(text: bytes, key: Ed25519PublicKey) -> Part:
    """The report, if it is whole and signed with this key."""
    try:
        report: Part = json.loads(text, object_pairs_hook=_without_duplicates)
        if set(report) != {"report", *SECTIONS, "signature"} or "history" in report["report"]:
            raise Altered("this is not a whole forgetwatch report")
        sealer, previous = Sealer(), "the start"
        for label, part in _parts(report):
            if sealer.seal(label, part) != part.get("seal"):
                raise Altered(
                    f"{label} is altered, or something is missing between it and {previous}"
                )
            previous = label
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        raise Altered("this is not a whole forgetwatch report") from None
    if not is_signed(key, report["signature"], sealer.message):
        if not _same_key(report["report"].get("public_key"), key):
            raise Altered("the report was signed with another key")
        raise Altered(
            f"the signature does not match: it is altered, or something is missing after {previous}"
        )
    return report


def _same_key(named: object, key: Ed25519PublicKey) -> bool:
    return named == base64.b64encode(key.public_bytes_raw()).decode()


def _parts(report: Part) -> Iterator[tuple[str, Part]]:
    yield "the header", report["report"]
    for section in SECTIONS:
        if not isinstance(report[section], list):
            raise TypeError
        for record in report[section]:
            if not isinstance(record["history"], list):
                raise TypeError
            yield from parts_of(section, record)


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Part:
    """Readers disagree on which of two equal keys counts."""
    if len(part := dict(pairs)) != len(pairs):
        raise Altered("a key appears twice in one object")
    return part
