"""A scan: every file, searched for the text and for its words."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from forgetwatch.residue.chunks import UnreadableError, cause_of, chunks, open_regular
from forgetwatch.residue.indexes import Tally
from forgetwatch.residue.phrase import Phrase, holds_cut
from forgetwatch.residue.walk import Walk
from forgetwatch.residue.words import Words

Result = Literal["text", "words", "clean", "unreadable"]


class Finding(NamedTuple):
    path: str
    result: Result
    detail: str | None


def scan(
    paths: Sequence[Path], text: str, progress: Callable[[int, int], None] | None = None
) -> list[Finding]:
    """Return one finding for each file, and for each path that gave no file.

    A path is a file (with the siblings whose names start with its name), a folder or a glob
    pattern. `progress` is given the bytes done and the total. Raises ValueError if `text` is too
    short to search for.
    """
    phrase, words = Phrase(text), Words(text)
    entries = list(Walk().entries(paths))
    total = sum(entry.size for entry in entries)
    done = 0
    findings = []
    for entry in entries:

        def report(position: int, before: int = done, size: int = entry.size) -> None:
            if progress:
                progress(before + min(position, size), total)

        # A name that is not UTF-8 could not be printed or sent.
        name = os.fsencode(entry.path).decode(errors="replace")
        if entry.problem:
            findings.append(Finding(name, "unreadable", entry.problem))
        else:
            findings.append(Finding(name, *_scan_file(entry.path, phrase, words, report)))
        report(entry.size)
        done += entry.size
    return findings


def _scan_file(
    path: Path, phrase: Phrase, words: Words, report: Callable[[int], None]
) -> tuple[Result, str | None]:
    tally = Tally(words)
    beginnings: set[bytes] = set()
    problem = None
    try:
        with open_regular(path) as file:
            for chunk in chunks(file):
                folded = phrase.fold(chunk.data)
                if phrase.is_in(folded):
                    return "text", None
                beginnings.update(phrase.beginnings_owed(chunk))
                tally.add(chunk.data, folded)
                report(file.tell())
            if beginnings:
                file.seek(0)
                journal = path.name.endswith("-journal")
                for chunk in chunks(file):
                    if holds_cut(phrase.fold(chunk.data), beginnings, journal):
                        return "text", "split across database pages"
    except UnreadableError as error:
        problem = str(error)
    except OSError as error:
        problem = cause_of(error)
    if tally.is_enough():
        return "words", problem
    return ("unreadable" if problem else "clean"), problem
