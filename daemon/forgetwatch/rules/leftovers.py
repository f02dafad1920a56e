"""What a scan of a target's files shows as a whole."""

from collections.abc import Iterable
from typing import Literal

lazy from forgetwatch.residue import Finding

_WORST_FIRST = ("text", "words", "unreadable", "clean")


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """A list that is cut short must still name the files that hold the text."""
    return sorted(findings, key=lambda finding: _WORST_FIRST.index(finding.result))


def overall(results: Iterable[str]) -> Literal["found", "none", "unknown"]:
    """Only files that were all read, and all clean, show that nothing is left."""
    kinds = set(results)
    if kinds & {"text", "words"}:
        return "found"
    return "none" if kinds == {"clean"} else "unknown"
