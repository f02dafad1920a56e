"""Whether a topic would be a copy of the memory that it finds."""

import re
import unicodedata

# Han, kana and Thai have no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_SHORTEST_LINE = 5


def _words(text: str) -> set[str]:
    return set(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def repeats(topic: str, text: str) -> bool:
    """True if the topic has more than half the words of the text, or of one sentence-long line."""
    used = _words(topic)
    lines = [words for line in text.splitlines() if len(words := _words(line)) >= _SHORTEST_LINE]
    return any(2 * len(words & used) > len(words) for words in [_words(text), *lines])
