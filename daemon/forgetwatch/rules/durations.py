"""Durations as people write and read them."""

import re

from forgetwatch.words import DAY, HOUR, MINUTE

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": 1.0}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,3})?) ?([dhms])"
_LONGEST = 36500 * DAY


def parse_duration(text: object) -> float:
    spelled = text.strip().lower() if isinstance(text, str) else ""
    if not re.fullmatch(f"(?:{_PART} ?){{1,4}}", spelled):
        raise ValueError('must be a duration like "30s", "10m", "1h" or "60d"')
    seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, spelled))
    if not 1 <= seconds <= _LONGEST:
        raise ValueError("must be between 1s and 36500d")
    return seconds


def format_duration(seconds: float) -> str:
    unit = next((name for name, size in _UNITS.items() if seconds >= size), "s")
    return f"{seconds / _UNITS[unit]:.1f}".removesuffix(".0") + unit
