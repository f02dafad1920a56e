"""Cut a text into the terms that a fingerprint is made of: word stems, numbers and Han characters.

Stored fingerprints outlive releases. Any change to what `terms` returns, the filler lists and the
script table included, stops them from matching and so needs a new fingerprint version.
"""

import re
import unicodedata
from collections.abc import Iterator
from enum import IntFlag
from functools import partial

from forgetwatch.rules import vocabulary


class Trait(IntFlag):
    """What a term says about its memory. The values are part of the stored format."""

    CHARACTER = 1  # One character of an unspaced script: about half a word
    COMMON = 2
    VALUE = 4  # A name, number or date: what changes when a template is filled in again
    TOPIC = 8


_UNSPACED = "\u0e00-\u0eff\u3040-\u30fa\u3400-\u9fff\U00020000-\U000323af"
_CHARACTER = re.compile(f"[{_UNSPACED}]")
# Accents, apostrophes and invisible characters come and go between copies of one text.
_IGNORED = re.compile("[\u0300-\u036f'`\u2018\u2019\u02bc\u00ad\u200b-\u200f\u2060\ufe00-\ufe0f]")
# Digits are joined across punctuation, so that 0912-345-678 is 0912345678.
_DIGIT_GAP = re.compile(r"(?<=\d)[\W_]{1,3}(?=\d)")
_PIECE = re.compile(rf"[{_UNSPACED}]|\d{{1,12}}|[^\W\d_{_UNSPACED}]+")
_ELLIPSIS = re.compile(r"\.{3,}|。{3,}|⋯+")
_SUFFIX = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|e|y|(?<!s)s)$")
_STEM_LENGTH = 7

_SIMPLIFIED = str.maketrans({pair[0]: pair[1] for pair in vocabulary.SCRIPT_PAIRS.split()})


def _fold(text: str) -> str:
    """Even out width, accents and script. Case stays, because it marks names."""
    if not text.isascii():
        # NFKD sorts each run of combining marks in quadratic time, so it is given short slices.
        slices = (text[start : start + 256] for start in range(0, len(text), 256))
        text = "".join(map(partial(unicodedata.normalize, "NFKD"), slices)).translate(_SIMPLIFIED)
    return _IGNORED.sub("", text)


def _stem(word: str) -> str:
    return _SUFFIX.sub("", word)[:_STEM_LENGTH] if word.isalpha() else word


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(sorted(_fold(words).split(), key=len, reverse=True)))


_FILLER = frozenset(vocabulary.FILLER_WORDS.split()) | set(_fold(vocabulary.FILLER_CHARACTERS))
_FILLER_PHRASE = _any_of(vocabulary.FILLER_PHRASES)
_COMMON = frozenset(map(_stem, vocabulary.COMMON_WORDS.split()))
_COMMON_PHRASE = _any_of(vocabulary.COMMON_PHRASES)
_VALUES = frozenset(_fold(vocabulary.VALUE_WORDS).split())
_CHINESE_NAME = re.compile(f"[{_fold(vocabulary.SURNAMES)}][{_UNSPACED}]{{1,2}}")


def _prepare(passage: str) -> str:
    return _DIGIT_GAP.sub("", _FILLER_PHRASE.sub(" ", passage))


def _term(piece: str) -> str:
    """The term that a piece of text stands for, or "" for filler."""
    # Upper case first, or the Turkish dotless i would differ from its own capital.
    word = piece.upper().casefold()
    return "" if word in _FILLER else _stem(word)


def is_character(term: str) -> bool:
    return _CHARACTER.match(term) is not None


def terms(text: str) -> tuple[list[str], list[int]]:
    """The text's terms in order, and how many of them come before each ellipsis."""
    found: list[str] = []
    cuts: list[int] = []
    for passage in _ELLIPSIS.split(_fold(text)):
        pieces = _PIECE.findall(_prepare(passage))
        known = {piece: _term(piece) for piece in set(pieces)}
        found.extend(filter(None, map(known.__getitem__, pieces)))
        cuts.append(len(found))
    return found, cuts[:-1]


def terms_with_traits(text: str, topic: str | None) -> Iterator[tuple[str, Trait]]:
    """The same terms as `terms` gives, each with its traits."""
    of_topic = set(terms(topic or "")[0])
    case_marks_names = not (text.isupper() or text.istitle()) or bool(_CHARACTER.search(text))
    for passage in map(_prepare, _ELLIPSIS.split(_fold(text))):
        in_name = _positions(_CHINESE_NAME, passage)
        in_common_phrase = _positions(_COMMON_PHRASE, passage)
        for match in _PIECE.finditer(passage):
            piece = match[0]
            if not (term := _term(piece)):
                continue
            traits = Trait.TOPIC if term in of_topic else Trait(0)
            if is_character(term):
                traits |= Trait.CHARACTER
            if term.isdigit() or piece.casefold() in _VALUES:
                traits |= Trait.VALUE
            elif term in _COMMON or match.start() in in_common_phrase:
                traits |= Trait.COMMON
            elif match.start() in in_name or (case_marks_names and piece[0].isupper()):
                traits |= Trait.VALUE
            yield term, traits


def _positions(pattern: re.Pattern[str], text: str) -> set[int]:
    return {index for match in pattern.finditer(text) for index in range(*match.span())}
