import random
import string

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from forgetwatch.rules.fingerprint import anchors, features, fingerprint, matcher
from forgetwatch.rules.terms import terms, terms_with_traits
from tests.bench.lookalike_accuracy import KEYS, flagged, load

KEY = b"k" * 32
MEMORY = "Marta takes 20 mg of citalopram, 陳怡君對花生過敏"
STORED = bytes.fromhex(
    "01080d0af44385fd47d207daecf25c0896790231891a9a02275e8ea2c25da8ca932883b3721397c0cb81f5f6"
    "e1e70b83d5a40cb7d989451a209d9e02b7d989459fd2807c049fd2807c9fe7018d009fe7018d9ec85c8b009e"
    "c85c8b66b47d720566b47d729f9232c4059f9232c4ce68a36705ce68a3672738832c032738832c98ccff2801"
    "98ccff287c653a73017c653a734e15d1de034e15d1dee3138baf01e3138bafad73a7da"
)

PIECES = (
    "the user Marta café don't 4,821 x9 ... … 。 ， - 使用者 陳 怡君 過敏 过 的 Ｗｉ ß ı \ud800"
)
any_text = st.one_of(
    st.text(st.characters(exclude_categories=())),
    st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=60).map("".join),
)
lengths = st.integers(12, 1500)
seeds = st.integers(0, 2**32)
scripts = st.sampled_from(["latin", "han"])


def invented(seed, length, script):
    """Distinct-looking words or characters, of which none is filler."""
    rng = random.Random(seed)
    if script == "han":
        return [chr(rng.randrange(0x3400, 0x4D00)) for _ in range(2 * length)]
    return ["q" + "".join(rng.choices(string.ascii_lowercase, k=5)) + " " for _ in range(length)]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_held_out_pairs_meet_the_goal(key):
    flags = {"lookalike": [], "different": []}
    for pair in load("held_out"):
        flags[pair["label"]].append(flagged(key, pair["text"], pair["topic"], pair["candidate"]))
    assert sum(flags["lookalike"]) >= 0.95 * len(flags["lookalike"])
    assert sum(flags["different"]) <= 0.01 * len(flags["different"])


def test_the_sets_are_large_balanced_and_apart():
    tuning, held_out = load("tuning"), load("held_out")
    for pairs in (tuning, held_out):
        assert len(pairs) >= 200
        assert 2 * sum(pair["language"] == "zh" for pair in pairs) >= len(pairs)
        assert 2 * sum(pair["label"] == "different" for pair in pairs) >= len(pairs)
    assert not {pair["text"] for pair in tuning} & {pair["text"] for pair in held_out}


def test_the_format_is_pinned():
    assert fingerprint(KEY, MEMORY, "Marta health") == STORED


def test_a_stored_fingerprint_still_matches():
    assert matcher(STORED)(features(KEY, MEMORY))


@pytest.mark.parametrize(
    "text", ["", "…", "Penicillin", "The user prefers dark mode.", "使用者表示今天要開會"]
)
def test_short_or_common_text_gets_no_fingerprint(text):
    assert fingerprint(KEY, text, None) is None


@pytest.mark.parametrize(
    ("text", "candidate"),
    [
        ("Marta is allergic to penicillin", "Marta is allergic to cats"),
        ("Please remember that Marta sold her kidney", "Please remember that Marta..."),
        (
            "Hannah Doyle rang about invoice 88213 and wants a refund, an apology and no adverts",
            "Imran Sethi rang about invoice 40577 and wants a refund, an apology and no adverts",
        ),
        ("使用者表示陳怡君對花生嚴重過敏", "使用者表示張家豪對海鮮嚴重過敏"),
    ],
)
def test_a_shared_topic_opening_or_template_is_not_enough(text, candidate):
    assert flagged(KEY, text, None, text)
    assert not flagged(KEY, text, None, candidate)


def test_another_key_shares_nothing():
    assert features(KEY, MEMORY).isdisjoint(features(b"another key", MEMORY))


@pytest.mark.parametrize("damaged", [b"", b"\x01", b"\x02" + STORED[1:], STORED[:-1], STORED[:9]])
def test_an_unreadable_fingerprint_is_an_error(damaged):
    with pytest.raises(ValueError, match="fingerprint"):
        anchors(damaged)
    with pytest.raises(ValueError, match="fingerprint"):
        matcher(damaged)


@pytest.mark.parametrize("unit", ["a", "1-", ". ", "…", "\u0301\u0316", "\ud800", "過敏"])
def test_a_megabyte_of_noise_does_not_hide_a_copy(unit):
    noise = unit * (1_000_000 // len(unit.encode(errors="surrogatepass")))
    assert flagged(KEY, MEMORY, None, f"{noise} {MEMORY}")


@given(any_text, st.none() | any_text, st.binary(max_size=100))
@example("qqq zzz", None, b"")
def test_any_text_with_a_fingerprint_matches_itself(text, topic, key):
    assert [term for term, _ in terms_with_traits(text, topic)] == terms(text)[0]
    assert all(0 <= feature < 2**63 for feature in features(key, text))
    if fingerprint(key, text, topic) is not None:
        assert flagged(key, text, topic, text)


@given(seeds, lengths, scripts)
def test_a_fingerprint_stays_small(seed, length, script):
    stored = fingerprint(KEY, "".join(invented(seed, length, script)), None)
    assert len(stored) <= 410
    assert 1 <= len(anchors(stored)) <= 8


@given(seeds, lengths, scripts, st.sampled_from(["edit", "swap", "preview", "summary"]))
def test_variants_are_caught_at_any_length(seed, length, script, change):
    words = invented(seed, length, script)
    other = invented(seed + 1, 600, script)
    text, at = "".join(words), seed % len(words)
    variant = {
        "edit": [*words[:at], other[0], *words[at + 1 :]],
        "swap": [*words[at:], ", ", *words[:at]],
        "preview": [text[: len(text) // 2].upper(), "…"],
        "summary": [*other[:50], *words, *other[50:]],
    }[change]
    assert flagged(KEY, text, None, "".join(variant))


@given(seeds, lengths, scripts)
def test_unrelated_text_hits_no_anchor(seed, length, script):
    opening = "Please remember that the user said 使用者表示 "
    text, other = (opening + "".join(invented(seed + n, length, script)) for n in (0, 1))
    assert features(KEY, other).isdisjoint(anchors(fingerprint(KEY, text, None)))
