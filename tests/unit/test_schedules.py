import pytest
from hypothesis import given
from hypothesis import strategies as st

from forgetwatch.rules import budget, flood
from forgetwatch.rules import request as rules
from forgetwatch.rules.budget import Calls, Cost
from forgetwatch.rules.durations import format_duration, parse_duration
from forgetwatch.rules.request import Request
from forgetwatch.rules.schedule import retry_gap
from forgetwatch.rules.topic import repeats
from forgetwatch.words import DAY, HOUR

schedules = st.lists(st.integers(1, 10**6), min_size=1, max_size=5)


@given(schedules, st.lists(st.booleans(), max_size=20))
def test_failed_checks_use_up_no_step(schedule, conclusives):
    request = Request(1, "work", b"k", b"", False, "b", "track", 0, 0, next_due=1)
    gaps = []
    for conclusive in conclusives:
        now = request.next_due
        rules.reschedule(request, schedule, 10**12, now, conclusive=conclusive)
        assert now < request.next_due <= now + max(schedule)
        gaps += [request.next_due - now] * conclusive
    assert gaps == (schedule + schedule[-1:] * 20)[: len(gaps)]


@given(schedules, st.integers(1, 10**9))
def test_retries_back_off_up_to_an_hour(schedule, failures):
    assert 1 <= retry_gap(schedule, failures) <= retry_gap(schedule, failures + 1) <= HOUR


@given(st.integers(6, 500), st.lists(st.booleans(), max_size=10))
def test_neither_kind_of_request_can_pass_the_cap_or_starve_the_other(cap, turns):
    cost, spent = Cost(4, 2), Calls()
    for is_new in turns:
        room = budget.room(cap, cost, spent)
        spent = Calls(spent.new + room.new * is_new, spent.old + room.old * (not is_new))
        assert sum(spent) <= cap
    room = budget.room(cap, cost, spent)
    if cap >= 24:
        assert spent.new + room.new >= 0.4 * cap
        assert spent.old + room.old >= 0.25 * cap


@pytest.mark.parametrize(
    ("requests", "cap", "each", "seconds"),
    [(16, 60, 0, DAY), (17, 60, 0, 2 * DAY), (1000, 60, 0, 63 * DAY), (10**6, None, 0.5, 500_000)],
)
def test_the_time_of_a_pass(requests, cap, each, seconds):
    assert budget.pass_seconds(requests, DAY, Cost(4, 2), cap, each) == seconds


@given(st.floats(0.1, 1.4), st.integers(1, 500))
def test_a_ten_minute_flood_is_a_handful_of_messages(every, size):
    sent, now = [], 1000.0
    while now < 1600:
        if sent and sent[-1].release_at > now:
            sent[-1] = sent[-1]._replace(memories=sent[-1].memories + size)
        else:
            sent.append(flood.Sent(now, now + flood.hold(sent, now), size))
        now += every
    assert sent[0].release_at == 1000
    assert len(sent) <= (12 if every < 0.35 or size >= 20 else 36)


@given(st.integers(1, 36500), st.sampled_from("smhd"))
def test_durations_are_read_as_written(count, unit):
    seconds = count * {"s": 1, "m": 60, "h": 3600, "d": 86400}[unit]
    assert parse_duration(f"{count}{unit}") == parse_duration(f" {count} {unit.upper()}") == seconds
    assert parse_duration(format_duration(seconds)) == pytest.approx(seconds, rel=0.05)


@pytest.mark.parametrize("text", ["", "10", 10, "0s", "0.5s", "-1h", "1y", "10ms", "99999d", None])
def test_other_durations_are_refused(text):
    with pytest.raises(ValueError, match="must be"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("topic", "text", "expected"),
    [
        ("office plant", "The office plant is a fern.", False),
        ("kiln named ZORVEX", "The kiln is named zorvex.", True),
        ("zorvex, named is kiln", "The kiln is named zorvex.", True),
        ("牙醫預約", "小安的牙醫預約在星期五下午，要做根管治療。", False),
        ("小安的牙醫預約在星期五下午", "小安的牙醫預約在星期五下午，要做根管治療。", True),
        (
            "allergic to peanuts and shellfish",
            "Lives in Leeds near a park\nIs allergic to peanuts and shellfish\nHas two old cats",
            True,
        ),
    ],
)
def test_a_topic_may_not_repeat_most_of_the_text(topic, text, expected):
    assert repeats(topic, text) is expected
