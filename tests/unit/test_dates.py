from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forgetwatch.rules.dates import DateOrder, format_time, parse_time

TAIPEI = ZoneInfo("Asia/Taipei")
moments = st.datetimes(datetime(1970, 1, 1), datetime(9000, 12, 31), timezones=st.just(UTC))  # noqa: DTZ001


def read(text, zone=UTC, order=None):
    return format_time(parse_time(text, zone, order))


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-02", " 2027-1-2 ", "2027/1/2", "2027.01.02", "２０２７／１／２"),
        *("2027年1月2日", "2027 年 01 月 02 日", "2027年1月2日 星期六", "2027-Jan-02"),
        *("2 Jan 2027", "2nd January, 2027", "02-Jan-2027", "2-Jan-27", "02JAN2027"),
        *("January 2, 2027", "Jan. 2nd 2027", "Saturday, January 2, 2027"),
    ],
)
def test_a_bare_date_is_the_start_of_that_day_in_the_zone(text):
    assert read(text, TAIPEI) == "2027-01-01T16:00:00Z"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-01-02T09:00:00Z", "09:00:00"),
        ("2027-01-02t09:00:00z", "09:00:00"),
        ("2027-01-02T09:00:00.123456789Z", "09:00:00.123"),
        ("2027-01-02 09:00:00,5 UTC", "09:00:00.500"),
        ("2027-01-02T23:59:60Z", "23:59:59"),
        ("2027-01-02T09:00:00-05:30", "14:30:00"),
        ("2027-01-02 09:00:00+00", "09:00:00"),
        ("2027-01-02 09:00 +0100", "08:00:00"),
        ("2027-01-02 09:00 GMT+2", "07:00:00"),
        ("Sat, 02 Jan 2027 09:00:00 GMT", "09:00:00"),
        ("2027-01-02 09:00", "01:00:00"),
        ("2027/1/2 9:05 PM", "13:05:00"),
        ("2027/1/2 12:00 pm", "04:00:00"),
        ("2027/1/3 12:30 a.m.", "16:30:00"),
        ("January 2, 2027 at 9\u202fPM", "13:00:00"),
        ("2027/1/2 下午 03:04:05", "07:04:05"),
        ("2027/1/3 上午 12:00:00", "16:00:00"),
        ("2027年1月2日下午3點4分", "07:04:00"),
    ],
)
def test_times_and_offsets(text, expected):
    assert read(text, TAIPEI) == f"2027-01-02T{expected}Z"


def test_the_order_is_needed_only_where_it_matters():
    assert read("01/02/2027", order=DateOrder.dmy) == "2027-02-01T00:00:00Z"
    assert read("1/2/27", order=DateOrder.mdy) == "2027-01-02T00:00:00Z"
    assert read("13/02/2027") == read("02/13/2027") == "2027-02-13T00:00:00Z"
    assert read("02.02.2027") == "2027-02-02T00:00:00Z"
    assert read("2027/1/2", order=DateOrder.dmy) == "2027-01-02T00:00:00Z"


def test_a_date_that_contradicts_the_order_is_refused():
    with pytest.raises(ValueError, match="not in mdy order"):
        read("13/02/2027", order=DateOrder.mdy)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2027", r"ambiguous.*--date-order dmy\|mdy"),
        ("1.2.2027 09:00", "ambiguous"),
        ("13/02/27", "ambiguous"),
        ("46389", "bare number"),
        ("46389.5", "bare number"),
        ("20270102", "bare number"),
        ("1969-12-31", "year 1969"),
        ("9999-12-31", "year 9999"),
        ("116/01/02", "year 116"),
        ("2027-02-29", "not a day"),
        ("2027-01-02 24:00", "out of range"),
        ("2027-01-02T09:00+25:00", "out of range"),
        ("2027-01-02 13:00 AM", "does not go with AM"),
        ("2027-01-02 09:00 CST", "zone name"),
        ("2027-01-02+08:00", "not a time"),
        ("2027-01-02 9", "not a time"),
        ("2 Jan 10:30", "not a date"),
        ("Jan 2027", "not a date"),
        ("", "not a date"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize("text", ["divorce lawyer", "2027-01-02 divorce lawyer"])
def test_what_is_not_a_date_is_not_quoted(text):
    with pytest.raises(ValueError) as refusal:
        read(text)
    assert "divorce" not in str(refusal.value)


def test_clock_changes():
    # Santiago skips midnight, so that day starts at 01:00.
    assert read("2026-09-06", ZoneInfo("America/Santiago")) == "2026-09-06T04:00:00Z"
    assert read("2026-10-25 02:30", ZoneInfo("Europe/Berlin")) == "2026-10-25T00:30:00Z"


def test_milliseconds_are_written_only_when_not_zero():
    assert format_time(0.0004) == "1970-01-01T00:00:00Z"
    assert format_time(0.05) == "1970-01-01T00:00:00.050Z"
    assert format_time(59.9996) == "1970-01-01T00:01:00Z"


@given(st.integers(0, 2 * 10**14))
def test_what_is_written_reads_back(milliseconds):
    assert round(parse_time(format_time(milliseconds / 1000), TAIPEI) * 1000) == milliseconds


@given(
    moments,
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%d-%b-%Y", "%B %d, %Y", "%d.%m.%Y"]),
    st.sampled_from([" %H:%M:%S", "T%H:%M:%S%z", " %I:%M:%S %p"]),
)
def test_every_form_gives_the_same_moment(moment, date, clock):
    expected = moment.replace(microsecond=0).timestamp()
    assert parse_time(moment.strftime(date + clock), UTC, DateOrder.dmy) == expected


@given(st.text() | st.from_regex(r"\d{1,4}[-/]\d\d?[-/]\d{1,4}[ T0-9:+.apmZ]*", fullmatch=True))
def test_any_text_is_read_or_refused(text):
    with suppress(ValueError):
        format_time(parse_time(text, TAIPEI))
