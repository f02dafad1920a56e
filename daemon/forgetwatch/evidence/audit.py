"""Checking the database against its history's hashes and signed head."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from forgetwatch.evidence.signature import Altered, is_signed
from forgetwatch.rules import chain
from forgetwatch.rules.chain import Head, Link
from forgetwatch.rules.dates import format_time
from forgetwatch.rules.deadline import Erasure
from forgetwatch.store import erasures, history, schema
from forgetwatch.store.database import Tx

_TOLD = (
    *("target", "whole_account", "memories", "requested_at", "due_at", "reference"),
    *("confirmed_at", "confirmation", "reply_digest", "withdrawn_at", "withdrawal"),
)
_YEAR_9999 = 253_370_764_800


async def check(tx: Tx, key: Ed25519PublicKey, earlier: Head | None = None) -> Head:
    """`tx` is a snapshot. The history must still pass through `earlier`, an old report's head."""
    await schema.require_current(tx)
    head = await _signed_head(tx, key)
    seq, previous, stray, steps = 0, chain.GENESIS, None, Counter[int | None]()
    async for links in history.walk(tx):
        for link in links:
            # An entry whose number was changed is named by the gap that it left.
            if link.seq < 1:
                stray = link.seq
                continue
            seq += 1
            previous = _follow(previous, seq, link)
            if earlier and seq == earlier.seq and previous.hex() != earlier.hash:
                raise Altered(
                    f"history entry {seq} is not the one in the earlier report: "
                    "the database was rolled back"
                )
            if link.kind.startswith("erasure_"):
                steps[link.erasure_id] += hash(link)
    if seq < head.seq:
        raise Altered(f"history entry {seq + 1} is missing")
    if seq > head.seq:
        raise Altered(f"history entry {head.seq + 1} was added after the signed head")
    if stray is not None:
        raise Altered(f"history entry {stray} was added before the first")
    if previous.hex() != head.hash:
        raise Altered("the history was rewritten: it does not lead to the signed head")
    if earlier and earlier.seq > seq:
        raise Altered(
            f"history entry {seq + 1} is missing: the earlier report saw {earlier.seq}, "
            "so the database was rolled back"
        )
    await _check_erasures(tx, steps)
    return head


async def _signed_head(tx: Tx, key: Ed25519PublicKey) -> Head:
    try:
        head = await history.head(tx)
    except ValueError, TypeError:
        raise Altered("the history's head is altered") from None
    if not head.signature:
        raise Altered("the history's head is missing")
    message = chain.head_message(head.seq, head.hash)
    if type(head.seq) is not int or not is_signed(key, head.signature, message):
        raise Altered("the history's head is altered, or was signed with another key")
    return head


def _follow(previous: bytes, seq: int, link: Link) -> bytes:
    if link.seq != seq:
        raise Altered(f"history entry {seq} is missing")
    # SQLite lets a text column hold bytes, which would hash as the text does.
    if bytes in map(type, link[:-1]) or chain.link_hash(previous, link[:-1]) != link.hash:
        raise Altered(f"history entry {seq} is altered")
    return link.hash


async def _check_erasures(tx: Tx, steps: Counter[int | None]) -> None:
    """Deadlines are read from their own table, where no hash would notice a change.

    `steps` has, for each erasure, the sum of Python's salted hashes of its verified entries.
    """
    async for stored in erasures.walk(tx):
        told = defaultdict(list)
        for link in await history.of_erasures(tx, [erasure.id for erasure in stored]):
            if link.kind.startswith("erasure_"):
                told[link.erasure_id].append(link)
        for erasure in stored:
            # These were found through an index, which no hash covers either.
            if sum(map(hash, told[erasure.id])) != steps.pop(erasure.id, 0):
                raise Altered(f"erasure {erasure.id} is altered: part of its history is hidden")
            _compare(erasure, told[erasure.id])
    if steps:
        raise Altered(f"erasure {next(iter(steps))} is missing")


def _compare(erasure: Erasure, steps: Iterable[Link]) -> None:
    facts: dict[str, Any] = {"memories": 0}
    for link in steps:
        detail = json.loads(link.detail)
        if link.kind == "erasure_requested":
            facts |= detail | {"target": link.target}
        elif link.kind == "erasure_covers":
            facts["memories"] += detail["memories"]
        elif link.kind == "erasure_confirmed":
            facts["confirmation"] = detail.pop("reference")
            facts |= detail
        elif link.kind == "erasure_withdrawn":
            facts |= {"withdrawn_at": link.at, "withdrawal": detail["reason"]}
    for name in _TOLD:
        value = getattr(erasure, name)
        if name.endswith("_at") and isinstance(value, float) and 0 <= value < _YEAR_9999:
            value = format_time(value)
        if value != facts.get(name):
            raise Altered(f"erasure {erasure.id} is altered: its {name} is not the history's")
