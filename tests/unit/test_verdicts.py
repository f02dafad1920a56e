from hypothesis import given
from hypothesis import strategies as st

from forgetwatch.rules import request as rules
from forgetwatch.rules.request import Request
from forgetwatch.rules.verdict import Observation, judge
from forgetwatch.words import Outcome, Reason, State

flags = st.booleans()
problems = st.sampled_from([None, Reason.CONTROL_MISSING, Reason.TIMEOUT, Reason.PARTIAL_REPLY])
observations = st.builds(Observation, flags, problems, flags, flags, flags)


@given(observations, flags, flags)
def test_absent_needs_silence_a_clean_round_and_a_way_to_have_seen_it(seen, baseline, unknown):
    could_see = seen.looked_up or (seen.searched and baseline)
    proven = not seen.returned and not seen.problem and could_see and (baseline or not unknown)
    assert (judge(seen, baseline=baseline, never_existed=unknown).state == State.ABSENT) == proven


@given(observations, flags)
def test_a_sighting_outranks_any_problem(seen, baseline):
    assert judge(seen._replace(returned=True), baseline=baseline).state == State.REAPPEARED


EVENTS = ["sighting", "clean", "unsure", "ack", "topic", "forgotten", "refused", "lookalike"]


@given(st.lists(st.sampled_from(EVENTS), max_size=30))
def test_reappeared_ends_only_by_a_clean_round_and_then_an_acknowledgement(events):
    request = Request(1, "work", b"k", b"", False, "b", "track", 0, 0, gone_at=0.5, gone_seq=1)
    is_open = has_been_clean = False
    for now, event in enumerate(events, 1):
        if event == "sighting":
            rules.sight(request, Reason.RETURNED_BY_GET, "get", now, [600], purged=False)
            is_open, has_been_clean = True, False
        elif event in ("clean", "unsure"):
            seen = Observation(
                problem=Reason.TIMEOUT if event == "unsure" else None, looked_up=True
            )
            rules.conclude(request, judge(seen, baseline=True), seen, now, now)
            has_been_clean |= event == "clean"
        elif event == "ack":
            is_open &= not has_been_clean
            if rules.can_acknowledge(request):
                rules.acknowledge(request)
        elif event == "topic":
            rules.change_topic(request, now)
            has_been_clean = False
        elif event == "lookalike":
            rules.add_lookalikes(request, 1)
        else:
            rules.begin_forget(request, now)
            rules.end_forget(request, Outcome(event), None, now, now)
        assert (request.state == State.REAPPEARED) == is_open


@given(st.lists(flags, min_size=1, max_size=40))
def test_runs_count_every_check_and_only_changes_reach_the_history(cleans):
    request = Request(1, "work", b"k", b"", False, "b", "track", 0, 0, gone_at=0.5, gone_seq=1)
    entries = []
    for now, clean in enumerate(cleans, 1):
        seen = Observation(problem=None if clean else Reason.TIMEOUT, looked_up=True)
        entries.append(rules.conclude(request, judge(seen, baseline=True), seen, now, now))
    runs = [entry.detail["ended_run"] for entry in entries[1:] if entry] + [request.run()]
    assert sum(run["count"] for run in runs) == len(cleans)
    assert len(runs) == 1 + sum(map(bool.__ne__, cleans, cleans[1:], strict=False))
