"""Recognise a forgotten text under another ID without keeping the text.

A fingerprint samples the text's terms. It keeps no hash of a term alone, only of its links: the
pairs it makes with its two neighbours. A term counts as repeated if either link turns up, so moving
a clause costs nothing, changing a word costs that word, and the same words scattered over another
text count for little. docs/lookalikes.md gives the format.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from hashlib import blake2b
from itertools import groupby, pairwise, starmap

from forgetwatch.rules.terms import Trait, is_character, terms, terms_with_traits

_VERSION = 1
_MAX_ANCHORS = 8
_MAX_SAMPLES = 40
_ANCHOR_BYTES = 6
_LINK_BYTES = 4
_SAMPLE = struct.Struct(">BII")

# Features of different kinds share one set, so each kind has a range of its own above the links'.
_AT_ELLIPSIS = 1 << 32
_AT_END = 1 << 33
_NEAR_BREAK = 1 << 34
_ANCHOR = 1 << 48

# Lengths are in half words: a word is 2 and a Han character 1.
_SHORT_RUN = 4
_LONG_RUN = 6
_SHORT_TEXT = 14

# Evidence is on the scale of `_evidence`, where an uncommon word is 4.
_MIN_EVIDENCE = 8
_MIN_EVIDENCE_IF_EDITED = 12
_MIN_EVIDENCE_BEFORE_ELLIPSIS = 6
_MAX_LOSS = 0.35

_MIN_SAMPLES_NEAR_BREAK = 7
_MAX_LEAD_IN_TERMS = 4
_FEATURES_PER_TERM = 5  # Two links, two runs and the odd mark
_MANY_FEATURES = 400 * _FEATURES_PER_TERM


type _Sample = tuple[int, int, int]
"""A term's traits, the link that leads up to it, and its other link."""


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
        neighbours = _neighbours(index, len(words))
        links = (digest(_link(words[index], words[other]), _LINK_BYTES) for other in neighbours)
        packed += _SAMPLE.pack(traits[index], *links)
    return bytes(packed)


def anchors(fingerprint: bytes) -> list[int]:
    """Numbers to index the fingerprint by. The features of a lookalike hold at least one."""
    return _unpack(fingerprint)[0]


def may_anchor(feature: int) -> bool:
    return feature >= _ANCHOR


def features(key: bytes, text: str) -> frozenset[int]:
    """Everything in a text that an anchor or a fingerprint made with this key could match."""
    words, cuts = terms(text)
    digest = _hasher(key)
    links = list(map(_link, words, words[1:], strict=False))
    # Links over one term let a match survive an added word.
    skips = map(_link, words, words[2:], strict=False)
    hashed = {link: digest(link, _LINK_BYTES) for link in {*links, *skips}}
    found = set(hashed.values())
    runs = {
        " ".join(words[start:end])
        for length in (_SHORT_RUN, _LONG_RUN)
        for start, end in _runs(words, length)
    }
    found.update(_ANCHOR | digest(run, _ANCHOR_BYTES) for run in runs)
    marks = [*(_AT_ELLIPSIS for _ in cuts), _AT_END]
    for mark, (start, end) in zip(marks, pairwise([0, *cuts, len(words)]), strict=True):
        passage = [hashed[link] for link in links[start : max(start, end - 1)]]
        # Two links reach past a word that was cut in half.
        found.update(mark | link for link in passage[-2:])
        found.update(_NEAR_BREAK | link for link in passage[2 * len(passage) // 3 :])
    return frozenset(found)


def matcher(fingerprint: bytes) -> Callable[[frozenset[int]], bool]:
    """Tells from a text's features whether it repeats the fingerprinted text, or previews it."""
    indexed, samples = _unpack(fingerprint)
    weighted = [(_weight(traits), one, other) for traits, one, other in samples]
    may_lose = _MAX_LOSS * sum(weight for weight, _, _ in weighted)

    def loses_little(features: frozenset[int]) -> bool:
        # Most texts that share an anchor share nothing else, and are turned away here.
        lost = 0
        for weight, one, other in weighted:
            if one not in features and other not in features and (lost := lost + weight) > may_lose:
                return False
        return True

    def matches(features: frozenset[int]) -> bool:
        if _previews(samples, features):
            return not features.isdisjoint(indexed)
        if not loses_little(features):
            return False
        # A long text holds a short one's links by chance, but not its longer runs.
        crowded = len(features) > _MANY_FEATURES and len(samples) < _MAX_SAMPLES
        hits = len(features.intersection(indexed))
        return 2 * hits > (len(indexed) if crowded else 0) and _repeats(samples, features)

    return matches


def _repeats(samples: Sequence[_Sample], features: frozenset[int]) -> bool:
    seen = [(Trait(traits), not features.isdisjoint(links)) for traits, *links in samples]
    kept = [traits for traits, found in seen if found]
    lost = [traits for traits, found in seen if not found]
    if not lost:
        return True
    return (
        sum(map(_evidence, kept)) >= _MIN_EVIDENCE_IF_EDITED
        # What the topic already says cannot make up for losing the rest.
        and _off_topic(kept) > _off_topic(lost)
        and not _refilled(seen)
    )


def _off_topic(traits: Sequence[Trait]) -> int:
    return sum(_evidence(each) for each in traits if Trait.TOPIC not in each)


def _refilled(seen: Sequence[tuple[Trait, bool]]) -> bool:
    """Whether most names and numbers are gone: the same form, filled in for someone else."""
    slots = [
        all(found for _, found in slot)
        for is_value, slot in groupby(seen, key=lambda each: Trait.VALUE in each[0])
        if is_value
    ]
    return slots.count(False) > max(1, slots.count(True))


def _previews(samples: Sequence[_Sample], features: frozenset[int]) -> bool:
    """Whether the other text follows this one from its start, and then breaks off."""
    evidence = 0
    for count, (traits, link, other) in enumerate(samples, 1):
        if link not in features and other not in features:
            break
        evidence += _evidence(traits)
        # Only the link that leads up to a term shows that the other text got this far.
        if _AT_ELLIPSIS | link in features and evidence >= _MIN_EVIDENCE_BEFORE_ELLIPSIS:
            return True
        if evidence < _MIN_EVIDENCE_IF_EDITED:
            continue
        # Every text ends somewhere, so without an ellipsis it takes a good part of the memory,
        # and little else.
        little_else = len(features) <= _FEATURES_PER_TERM * (count + _MAX_LEAD_IN_TERMS)
        if _AT_END | link in features and 5 * count >= 2 * len(samples) and little_else:
            return True
        # In a long memory, the break most likely falls between two samples.
        sparse = len(samples) == _MAX_SAMPLES and count >= _MIN_SAMPLES_NEAR_BREAK
        if sparse and _NEAR_BREAK | link in features:
            return True
    return False


@cache
def _weight(traits: int) -> int:
    """How much it speaks against a match that this term is missing."""
    weight = 4 if traits & Trait.VALUE else 1 if traits & Trait.COMMON else 2
    return weight if traits & Trait.CHARACTER else 2 * weight


@cache
def _evidence(traits: int) -> int:
    """How much it speaks for a match that this term is there."""
    evidence = 1 if traits & (Trait.COMMON | Trait.TOPIC) else 2
    return evidence if traits & Trait.CHARACTER else 2 * evidence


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
    parts = min(count, limit)
    ends = (part + (count - parts) * part**2 // parts**2 for part in range(1, parts + 1))
    return starmap(range, pairwise([0, *ends]))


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


def _neighbours(index: int, count: int) -> tuple[int, int]:
    """The terms on either side. A term at one end takes the two nearest, to have two chances."""
    if index == 0:
        return 1, min(2, count - 1)
    if index == count - 1:
        return index - 1, max(0, index - 2)
    return index - 1, index + 1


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
    return indexed, list(_SAMPLE.iter_unpack(fingerprint[split:]))
