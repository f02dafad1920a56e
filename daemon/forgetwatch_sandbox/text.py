"""Keyword search, and Cairn's notion of "the same text"."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

_HAN = "\u3400-\u9fff"
_RUN = re.compile(f"([{_HAN}]+)|([^\\W_{_HAN}]+)")
_STOP_WORDS = re.compile(
    "a|an|and|are|as|at|be|by|did|do|does|for|from|has|have|how|i|in|is|it|me|my|of|on|or"
    "|that|the|this|to|was|were|what|when|where|which|who|with"
)
_SECRET = r"\b(?:[srp]k-|crn_pat_|gh[pousr]_|AKIA)[\w-]{16,}|(?i:\bbearer\s+[\w.~+/=-]{16,})"


@lru_cache(maxsize=65_536)
def terms(text: str) -> frozenset[str]:
    """Whole lowercased words, without stemming. Han text has no spaces, so it goes in pairs."""
    found: set[str] = set()
    for han, word in _RUN.findall(unicodedata.normalize("NFKC", text).lower()):
        if han:
            found.update(han[i : i + 2] for i in range(max(1, len(han) - 1)))
        elif not _STOP_WORDS.fullmatch(word):
            found.add(word)
    return frozenset(found)


def rank[T](query: str, items: Iterable[T], text: Callable[[T], str]) -> list[tuple[T, float]]:
    """Items that share a term with the query, best first by BM25. Ties keep their order."""
    wanted = terms(query)
    indexed = [(item, terms(text(item))) for item in items]
    hits = [(item, held) for item, held in indexed if not wanted.isdisjoint(held)]
    if not hits:
        return []
    average = sum(len(held) for _, held in indexed) / len(indexed)
    counts = {term: sum(term in held for _, held in hits) for term in wanted}
    weights = {t: math.log(1 + (len(indexed) - n + 0.5) / (n + 0.5)) for t, n in counts.items()}

    def score(held: frozenset[str]) -> float:
        weight = math.fsum(weights[term] for term in wanted & held)
        return weight * 2.2 / (1 + 1.2 * (0.25 + 0.75 * len(held) / average))

    return sorted(((item, score(held)) for item, held in hits), key=lambda hit: -hit[1])


def clean(content: str) -> str:
    """The text as Cairn stores it: normalised, with the commonest kinds of secret redacted."""
    return " ".join(re.sub(_SECRET, "[REDACTED]", unicodedata.normalize("NFKC", content)).split())


def fingerprint(content: str) -> str:
    return hashlib.sha256(clean(content).lower().encode()).hexdigest()
