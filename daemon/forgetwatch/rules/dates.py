"""Times as people and spreadsheets write them, read without guessing.

Errors quote a value only once it is known to be a date: in a row whose cells have slipped, the
text under a date column may be a topic.
"""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from enum import StrEnum
from functools import cache

FIRST_YEAR = 1970
# Leaves room to add any deadline without passing the year 9999.
LAST_YEAR = 9000


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXAMPLE = "write it like 2027-01-02 or 2027-01-02T09:00:00Z"
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {
    form: number for number, name in enumerate(_MONTH_NAMES, 1) for form in (name, name[:3])
} | {"sept": 9}

# Stricter than fromisoformat, which would read the offset of "2027-01-02+08:00" as a time, and
# 24:00 as the next day.
_is_iso = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ](?!24)\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:[0-5]\d)?)?", re.ASCII
).fullmatch

# The other patterns are compiled on first use, to keep the import quick.
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATES = (
    r"(?P<year>\d{3,5})(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?(?P<day>\d\d?)",
    r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?(?P<year>\d{4,5}|\d\d)",
    r"(?P<year>\d{3,5}) ?年 ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日號号]",
    rf"{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?(?P<year>\d{{4,5}}|\d\d)",
    rf"{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ])(?P<year>\d{{4,5}}|\d\d)",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
)
_DATE_END = r"(?:(?<=\D)|(?![\d:]))(?: ?\(?(?:星期|[週周])[一二三四五六日天]\)?)?"
_CLOCK = (
    r"(?:t|,? at |, ?| )?(?P<before>上午|下午)? ?(?P<hour>\d\d?)"
    r"(?:[:時时點点](?P<minute>\d\d?)(?:[:分](?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?)?[分秒]?"
    r"|[時时點点]|(?= ?[ap]\.?m))"
    r" ?(?P<after>[ap]\.?m\.?|上午|下午)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?"
)


def parse_time(text: str, zone: tzinfo, order: DateOrder | None = None) -> float:
    """Return epoch seconds, or raise ValueError with the cause and the fix.

    A bare date is the start of that day in `zone`, and a time with no offset is in `zone`. An hour
    that the clocks repeat is its first occurrence.
    """
    if _is_iso(text):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            pass  # The general parser explains what is wrong.
        else:
            if FIRST_YEAR <= moment.year <= LAST_YEAR:
                if moment.tzinfo is None:
                    moment = datetime.combine(moment, moment.time(), zone)
                return moment.timestamp()
    return _parse_written(text, zone, order).timestamp()


def format_time(seconds: float) -> str:
    """Return RFC 3339 in UTC, with milliseconds only when they are not zero."""
    moment = _EPOCH + timedelta(milliseconds=round(seconds * 1000))
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")


def day_of(seconds: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(seconds, zone).date().isoformat()


@cache
def _date_pattern(form: str) -> re.Pattern[str]:
    return re.compile(_WEEKDAY + form + _DATE_END, re.ASCII)


@cache
def _clock_pattern() -> re.Pattern[str]:
    return re.compile(_CLOCK, re.ASCII)


def _parse_written(text: str, zone: tzinfo, order: DateOrder | None) -> datetime:
    text = " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").lower().split())
    for pattern in _DATES:
        if date := _date_pattern(pattern).match(text):
            break
    else:
        if re.fullmatch(r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?", text):
            raise ValueError(
                "a bare number is not a date, as it could be a spreadsheet serial or a Unix time; "
                f"format the cell as a date, or {_EXAMPLE}"
            )
        raise ValueError(f"not a date in a known form; {_EXAMPLE}")

    year, month, day = _calendar_fields(date, order)
    if not FIRST_YEAR <= year <= LAST_YEAR:
        raise ValueError(f"the year {year} is not from {FIRST_YEAR} to {LAST_YEAR}; {_EXAMPLE}")
    try:
        midnight = datetime(year, month, day, tzinfo=zone)
    except ValueError:
        raise ValueError(f"{date[0]} is not a day in the calendar; {_EXAMPLE}") from None
    rest = text[date.end() :]
    return _with_clock(midnight, rest) if rest else midnight


def _calendar_fields(date: re.Match[str], order: DateOrder | None) -> tuple[int, int, int]:
    year = int(date["year"])
    short_year = len(date["year"]) == 2
    if short_year:
        year += 1900 if year >= FIRST_YEAR % 100 else 2000
    if "first" not in date.re.groupindex:
        return year, _MONTHS.get(date["month"]) or int(date["month"]), int(date["day"])

    first, second = int(date["first"]), int(date["second"])
    if order is None:
        # With a short year, even 13/02/27 could have the year first.
        if short_year or (first != second and 1 <= first <= 12 and 1 <= second <= 12):
            raise ValueError(
                f"{date[0]} is ambiguous; say whether the day or the month comes first with "
                f"--date-order dmy|mdy, or {_EXAMPLE}"
            )
        order = DateOrder.dmy if first > 12 else DateOrder.mdy
    day, month = (first, second) if order == DateOrder.dmy else (second, first)
    if month > 12 >= day:
        # Swapping this one would hide that its neighbours are being read the wrong way round.
        raise ValueError(f"{date[0]} is not in {order} order; check --date-order dmy|mdy")
    return year, month, day


def _with_clock(midnight: datetime, text: str) -> datetime:
    clock = _clock_pattern().fullmatch(text)
    if not clock or (clock["before"] and clock["after"]):
        raise ValueError(
            "what follows the date is not a time; write it like 09:00, 9:00 PM or 09:00+08:00, "
            "with an offset in place of a zone name"
        )
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if half := clock["before"] or clock["after"]:
        afternoon = half[0] in "p下"
        if (hour > 12 and not afternoon) or (hour == 0 and afternoon):
            raise ValueError(f"the hour {hour} does not go with {half.upper()}; {_EXAMPLE}")
        if hour <= 12:
            hour = hour % 12 + 12 * afternoon
    if (minute, second) == (59, 60):
        second = 59  # RFC 3339 allows a leap second; epoch time has no place for it.
    microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])

    zone = midnight.tzinfo
    try:
        if clock["utc"] or clock["sign"]:
            offset = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
            zone = timezone(-offset if clock["sign"] == "-" else offset)
        return midnight.replace(
            hour=hour, minute=minute, second=second, microsecond=microsecond, tzinfo=zone
        )
    except ValueError:
        raise ValueError(f"the time or its offset is out of range; {_EXAMPLE}") from None
