"""The words that would give the text away in a search index."""

import re
import unicodedata
from itertools import pairwise

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_COMMON = frozenset(
    """about after all also always and any are been before being but can could did does doing for
    from had has have her hers him his how into its like likes more never nor not now only our ours
    out prefer prefers she should some than that the their theirs them then there these they this
    those too use used user users uses very wants was were what when where which who why will with
    would you your yours 使用 用者 用戶 用户 喜歡 喜欢 偏好""".split()  # noqa: SIM905
)
_MAX_WORDS = 24
MIN_WORDS = 3


class Words:
    """The distinctive words of the text, and the ways that indexes keep them."""

    def __init__(self, text: str) -> None:
        text = unicodedata.normalize("NFKC", text).lower()
        paired = _distinctive(_tokens(text))
        # SQLite's own tokenizer keeps a run of Han whole, and drops the accents of Latin letters.
        bare = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
        runs = re.finditer(r"[^\W_]+", unicodedata.normalize("NFC", bare))
        whole = _distinctive([(run[0], run.start()) for run in runs])
        self.readings = {_longest(tokens) for tokens in (paired, whole) if tokens}

        words = {word for reading in self.readings for word in reading}
        stems = {stem: word for word in sorted(words) for stem in _stems(word)}
        # FTS5 puts "0" before every term.
        self.terms = {
            b"0" + term: word for term, word in [*stems.items(), *((w, w) for w in words)]
        }
        # A row of Cairn's postings table holds a generation, the memory's UUID, and then a word.
        any_word = b"|".join(map(re.escape, sorted(words, key=len, reverse=True)))
        self.posting = re.compile(rb"-[0-9a-f]{12}(" + any_word + b")")
        self.sequence = re.compile(_sequence(text, paired[:10]), re.DOTALL)


def _tokens(text: str) -> list[tuple[str, int]]:
    tokens = []
    for run in re.finditer(rf"([{_HAN}]+)|[^\W_{_HAN}]+", text):
        if run[1]:
            tokens += [(text[at : at + 2], at) for at in range(run.start(), run.end() - 1)]
        else:
            tokens.append((run[0], run.start()))
    return tokens


def _distinctive(tokens: list[tuple[str, int]]) -> list[tuple[str, int]]:
    usable = [token for token in tokens if 3 <= len(token[0].encode()) <= 120]
    for chosen in ([token for token in usable if token[0] not in _COMMON], usable):
        if len({word for word, _ in chosen}) >= MIN_WORDS:
            return chosen
    # Other memories may share a word or two, unless one is as long as a code or a clause.
    return usable if any(len(word.encode()) >= 12 for word, _ in usable) else []


def _longest(tokens: list[tuple[str, int]]) -> frozenset[bytes]:
    words = dict.fromkeys(word.encode() for word, _ in tokens)
    return frozenset(sorted(words, key=len, reverse=True)[:_MAX_WORDS])


def _stems(word: bytes) -> set[bytes]:
    """Return what an English stemmer might leave of a word."""
    if not word.isalpha():
        return set()
    cuts = {word[:length] for length in range(max(3, len(word) - 5), len(word) + 1)}
    return (
        cuts
        | {cut[:-1] + b"i" for cut in cuts if cut.endswith(b"y")}
        | {cut + b"e" for cut in cuts if word.startswith(cut + b"ing")}
    )


def _sequence(text: str, tokens: list[tuple[str, int]]) -> bytes:
    """Return a pattern for the words in order, hardly further apart than in the text."""
    if not tokens:
        return b"\\A(?!)"
    pattern = re.escape(tokens[0][0].encode())
    for (before, start), (word, at) in pairwise(tokens):
        gap = len(text[start + len(before) : at].encode())
        # Han between two kept pairs takes more room once it is written in pairs too.
        room = 4 + (gap if text[start:at].isascii() else 3 * gap + 7 * (at - start - 1))
        pattern += b"(?>.{0,%d}?%s)" % (room, re.escape(word.encode()))
    return pattern
