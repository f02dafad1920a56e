from hypothesis import given
from hypothesis import strategies as st

from forgetwatch.rules.deadline import Erasure, latest_notice, next_notice_at, state_of
from forgetwatch.words import DAY, AlertType

USUAL = [14 * DAY, 7 * DAY, DAY]
deadlines = st.floats(1.6e9, 2.1e9)
warnings = st.lists(st.integers(1, 90 * 86400).map(float), max_size=5)
offsets = st.floats(-100 * DAY, 400 * DAY)


def erasure(due_at, **more):
    return Erasure(1, "work", True, due_at - 60 * DAY, due_at, due_at - 60 * DAY, **more)


def calendar(due_at, before, days):
    return sorted({due_at - one for one in before} | {due_at + n * DAY for n in range(days)})


@given(deadlines, warnings)
def test_waking_when_told_gives_every_notice_once_and_on_time(due_at, before):
    now, sent = due_at - 91 * DAY, []
    for _ in calendar(due_at, before, 30):
        now = next_notice_at(due_at, before, now)
        sent.append(latest_notice(due_at, before, now))
        assert sent[-1].moment == now
    assert [notice.moment for notice in sent] == calendar(due_at, before, 30)
    assert [notice.alert for notice in sent] == (
        [AlertType.DUE_SOON] * len(set(before)) + [AlertType.OVERDUE] * 30
    )


@given(deadlines, warnings, offsets)
def test_after_any_downtime_only_the_nearest_notice_is_due(due_at, before, offset):
    now, moments = due_at + offset, calendar(due_at, before, 402)
    notice = latest_notice(due_at, before, now)
    assert (notice and notice.moment) == max((at for at in moments if at <= now), default=None)
    assert next_notice_at(due_at, before, now) == min(at for at in moments if at > now)


@given(deadlines, warnings, offsets)
def test_the_state_agrees_with_the_notice(due_at, before, offset):
    notice = latest_notice(due_at, before, due_at + offset)
    expected = notice.alert.removeprefix("purge.") if notice else "open"
    assert state_of(erasure(due_at), before, due_at + offset) == expected


@given(deadlines, offsets, offsets)
def test_time_does_not_reopen_a_closed_erasure(due_at, closed, later):
    confirmed = erasure(due_at, confirmed_at=due_at + closed)
    assert state_of(confirmed, USUAL, due_at + later) == "confirmed"
    confirmed.withdrawn_at = due_at + closed
    assert state_of(confirmed, USUAL, due_at + later) == "withdrawn"


def test_a_confirmation_is_late_only_after_the_deadline():
    assert [erasure(1e9, confirmed_at=1e9 + s).late for s in (-1, 0, 1)] == [False, False, True]
    assert not erasure(1e9).late
