"""Recognise a forgotten text under another ID without keeping the text.

A fingerprint samples the text's terms. It keeps no hash of a term alone, only of its links: the
pairs it makes with its two neighbours. A term counts as repeated if either link turns up, so moving
a clause costs nothing, changing a word costs that word, and the same words scattered over another
text count for little. docs/lookalikes.md gives the format.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

from forgetwatch.rules.terms import Trait, is_character, terms, terms_with_traits

_VERSION = 1
_MAX_ANCHORS = 8
_MAX_SAMPLES = 40
_ANCHOR_BYTES = 6
_LINK_BYTES = 4
_SAMPLE = struct.Struct(">BII")

# Features of different kinds share one set, so each kind has a range of its own above the links'.
_NEAR_CUT = 1 << 32
_ANCHOR = 1 << 48

# Lengths are in half words: a word is 2 and a Han character 1.
_SHORT_RUN = 4
_LONG_RUN = 6
_SHORT_TEXT = 14

# Evidence is on the scale of `_evidence`, where an uncommon word is 4.
_MIN_EVIDENCE = 8
_MIN_PREVIEW_EVIDENCE = 8
_MAX_LOSS = 0.3


class _Sample(NamedTuple):
    traits: Trait
    links: tuple[int, int]


def fingerprint(key: bytes, text: str, topic: str | None) -> bytes | None:
    """A keyed sketch of the text, or None if it is too short or too common to match safely."""
    described = list(terms_with_traits(text, topic))
    words = [term for term, _ in described]
    traits = [trait for _, trait in described]
    if sum(map(_evidence, traits)) < _MIN_EVIDENCE or not (runs := _anchor_runs(words, traits)):
        return None
    digest = _hasher(key)
    packed = bytearray([_VERSION, len(runs)])
    for anchor in sorted(digest(run, _ANCHOR_BYTES) for run in runs):
        packed += anchor.to_bytes(_ANCHOR_BYTES)
    for span in _spans(len(words), _MAX_SAMPLES):
        index = max(span, key=lambda i: _weight(traits[i]))
        # The first and last terms have one neighbour, which stands on both sides.
        sides = abs(index - 1), index + 1 if index + 1 < len(words) else index - 1
        links = (digest(_link(words[index], words[side]), _LINK_BYTES) for side in sides)
        packed += _SAMPLE.pack(traits[index], *links)
    return bytes(packed)


def anchors(fingerprint: bytes) -> list[int]:
    """Numbers to index the fingerprint by. The features of a lookalike hold at least one."""
    return _unpack(fingerprint)[0]


def features(key: bytes, text: str) -> frozenset[int]:
    """Everything in a text that an anchor or a fingerprint made with this key could match."""
    words, cuts = terms(text)
    digest = _hasher(key)
    links = list(map(_link, words, words[1:]))
    # Links over one term let a match survive an added word.
    hashed = {link: digest(link, _LINK_BYTES) for link in {*links, *map(_link, words, words[2:])}}
    found = set(hashed.values())
    runs = {
        " ".join(words[start:end])
        for length in (_SHORT_RUN, _LONG_RUN)
        for start, end in _runs(words, length)
    }
    found.update(_ANCHOR | digest(run, _ANCHOR_BYTES) for run in runs)
    for start, end in pairwise([0, *cuts, len(words)]):
        # Samples thin out along a long text, so "near" must widen for one to fall inside.
        reach = max(2, (end - start - 12) // 3) if end in cuts[-1:] or end < len(words) else 1
        near = links[max(start, end - 1 - reach) : max(start, end - 1)]
        found.update(_NEAR_CUT | hashed[link] for link in near)
    return frozenset(found)


def resembles(fingerprint: bytes, features: frozenset[int]) -> bool:
    """Whether the text behind `features` repeats the fingerprinted text, or previews it."""
    indexed, samples = _unpack(fingerprint)
    if features.isdisjoint(indexed):
        return False
    seen = [(sample.traits, not features.isdisjoint(sample.links)) for sample in samples]
    return _repeats(seen) or _previews(samples, seen, features)


def _repeats(seen: Sequence[tuple[Trait, bool]]) -> bool:
    lost = sum(_weight(traits) for traits, found in seen if not found)
    return lost <= _MAX_LOSS * sum(_weight(traits) for traits, _ in seen)


def _previews(
    samples: Sequence[_Sample], seen: Sequence[tuple[Trait, bool]], features: frozenset[int]
) -> bool:
    evidence = 0
    for sample, (traits, found) in zip(samples, seen, strict=True):
        if not found:
            break
        evidence += _evidence(traits)
        if evidence >= _MIN_PREVIEW_EVIDENCE and any(
            _NEAR_CUT | link in features for link in sample.links
        ):
            return True
    return False


def _weight(traits: Trait) -> int:
    """How much it speaks against a match that this term is missing."""
    weight = 4 if Trait.VALUE in traits else 1 if Trait.COMMON in traits else 2
    return weight if Trait.CHARACTER in traits else 2 * weight


def _evidence(traits: Trait) -> int:
    """How much it speaks for a match that this term is there."""
    evidence = 1 if traits & (Trait.COMMON | Trait.TOPIC) else 2
    return evidence if Trait.CHARACTER in traits else 2 * evidence


def _anchor_runs(words: Sequence[str], traits: Sequence[Trait]) -> set[str]:
    """The rarest-looking run of terms in each part of the text."""

    def rarity(run: tuple[int, int]) -> int:
        return sum(_weight(t) for t in traits[slice(*run)] if not t & (Trait.COMMON | Trait.TOPIC))

    # Long runs are more selective, but one edit can break all that a short text has.
    length = _SHORT_RUN if sum(map(_length, words)) < _SHORT_TEXT else _LONG_RUN
    runs = [run for run in _runs(words, length) if rarity(run)]
    best = (max(runs[s.start : s.stop], key=rarity) for s in _spans(len(runs), _MAX_ANCHORS))
    return {" ".join(words[start:end]) for start, end in best}


def _spans(count: int, limit: int) -> Iterator[range]:
    """Split range(count) into at most `limit` parts, finest at the start, which previews keep."""
    start = 0
    for left in range(min(count, limit), 0, -1):
        # Each part is as many times longer than the last; integers keep this the same everywhere.
        end = start + 1
        while (end + 1) ** left <= count * max(start, 1) ** (left - 1) and end < count - left + 1:
            end += 1
        yield range(start, end)
        start = end


def _length(term: str) -> int:
    return 1 if is_character(term) else 2


def _runs(words: Sequence[str], length: int) -> Iterator[tuple[int, int]]:
    """From each term, the bounds of the shortest run that is at least `length` long."""
    lengths = list(map(_length, words))
    start = total = 0
    for end, added in enumerate(lengths, 1):
        total += added
        while total >= length:
            yield start, end
            total -= lengths[start]
            start += 1


def _link(one: str, other: str) -> str:
    return f"{one}+{other}" if one < other else f"{other}+{one}"


def _hasher(key: bytes) -> Callable[[str, int], int]:
    # BLAKE2 takes keys of at most 64 bytes; hashing the key first allows any length.
    keyed = blake2b(key=blake2b(key, person=b"fingerprint").digest(), digest_size=8)

    def digest(value: str, size: int) -> int:
        state = keyed.copy()
        state.update(value.encode())
        return int.from_bytes(state.digest()[:size])

    return digest


def _unpack(fingerprint: bytes) -> tuple[list[int], list[_Sample]]:
    if len(fingerprint) < 2 or fingerprint[0] != _VERSION:
        raise ValueError("unknown fingerprint version")
    split = 2 + fingerprint[1] * _ANCHOR_BYTES
    if len(fingerprint) <= split or (len(fingerprint) - split) % _SAMPLE.size:
        raise ValueError("damaged fingerprint")
    indexed = [
        _ANCHOR | int.from_bytes(fingerprint[start : start + _ANCHOR_BYTES])
        for start in range(2, split, _ANCHOR_BYTES)
    ]
    rows = _SAMPLE.iter_unpack(fingerprint[split:])
    return indexed, [_Sample(Trait(traits), (left, right)) for traits, left, right in rows]
