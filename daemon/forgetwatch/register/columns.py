"""Finding the columns among the names that a register gives them."""

import re
from collections.abc import Sequence
lazy from difflib import SequenceMatcher

COLUMNS = ("memory_id", "topic", "forgotten_at", "erasure_requested_at", "reference")

_BY_SQUEEZED_NAME = {name.replace("_", ""): name for name in COLUMNS}
# Names that plainly mean a column, though they are too far from it to count as typing slips.
_SYNONYMS = {
    "topic": r"topic.*",
    "forgotten_at": r".*forg[eo]t.*|(date)?deleted(at|on|date)?",
    "erasure_requested_at": r"(date)?(erasure|purge)(request.*|date|at)?|requested(at|on|date)",
    "reference": r"ref(no|id|number)?|reference.*|(erasure|purge).*ref(erence)?",
}


def squeeze(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def places_of(names: Sequence[str]) -> list[int]:
    """Return where each of COLUMNS is among `names`, or -1. Refuse names that could lose data."""
    places: dict[str, int] = {}
    unknown = []
    for place, name in enumerate(names):
        column = _BY_SQUEEZED_NAME.get(squeeze(name))
        if column is None:
            unknown.append(name)
        elif places.setdefault(column, place) != place:
            raise ValueError(f"{column} is there twice; remove one")
    for column in COLUMNS:
        for name in () if column in places else unknown:
            if _resembles(squeeze(name), column):
                raise ValueError(
                    f"{name.strip()[:40]!r} looks like {column}; rename it to that, or to "
                    "something unlike it to have it ignored"
                )
    return [places.get(column, -1) for column in COLUMNS]


def _resembles(squeezed: str, column: str) -> bool:
    if squeezed.endswith("by"):  # "forgotten by" names a person, not a time.
        return False
    if column in _SYNONYMS and re.fullmatch(_SYNONYMS[column], squeezed):
        return True
    return SequenceMatcher(None, squeezed, squeeze(column)).ratio() >= 0.8
