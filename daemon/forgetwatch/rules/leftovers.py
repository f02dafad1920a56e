"""What a scan of a target's files shows as a whole."""

from collections.abc import Iterable
from typing import Literal


def overall(results: Iterable[str]) -> Literal["found", "none", "unknown"]:
    """Only files that were all read, and all clean, show that nothing is left."""
    kinds = set(results)
    if kinds & {"text", "words"}:
        return "found"
    return "none" if kinds == {"clean"} else "unknown"
