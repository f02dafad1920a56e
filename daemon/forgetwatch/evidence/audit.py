"""Checking the database's history against its hashes and its signed head."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from forgetwatch.evidence.signature import Altered, is_signed
from forgetwatch.rules import chain
from forgetwatch.rules.chain import Head
from forgetwatch.store import history, meta, schema
from forgetwatch.store.database import Database


async def check(database: Database, key: Ed25519PublicKey, earlier: Head | None = None) -> Head:
    """`earlier` is the head in an earlier report, which the history must still pass through."""
    async with database.snapshot() as tx:
        await schema.require_current(tx)
        try:
            head = await history.head(tx)
        except (ValueError, TypeError):
            raise Altered("the history's head is altered") from None
        seq, previous = 0, chain.GENESIS
        async for links in history.walk(tx):
            for link in links:
                seq += 1
                if link.seq != seq:
                    raise Altered(f"history entry {seq} is missing")
                try:
                    previous = chain.link_hash(previous, link[:-1])
                except (TypeError, ValueError):
                    previous = b""
                if previous != link.hash:
                    raise Altered(f"history entry {seq} is altered")
                if earlier and seq == earlier.seq and previous.hex() != earlier.hash:
                    raise Altered(
                        f"history entry {seq} is not the one in the earlier report: "
                        "the database was rolled back"
                    )
        started = await meta.get(tx, meta.PUBLIC_KEY) is not None
    if (head.seq or seq or started) and not is_signed(
        key, head.signature, chain.head_message(head.seq, head.hash)
    ):
        raise Altered("the history's head is not signed with this key")
    if seq < head.seq:
        raise Altered(f"history entry {seq + 1} is missing")
    if seq > head.seq:
        raise Altered(f"history entry {head.seq + 1} was added after the signed head")
    if previous.hex() != head.hash:
        raise Altered("the history was rewritten: it does not lead to the signed head")
    if earlier and earlier.seq > seq:
        raise Altered(
            f"history entry {seq + 1} is missing: the earlier report saw {earlier.seq}, "
            "so the database was rolled back"
        )
    return head
