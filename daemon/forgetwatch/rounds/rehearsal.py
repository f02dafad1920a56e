"""The drill: two invented memories, one forgotten and one kept."""

import secrets
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from forgetwatch.errors import Failure
from forgetwatch.rounds import round as rounds
from forgetwatch.rounds.proving import on_each_read
from forgetwatch.rounds.reader import Reader
from forgetwatch.rules.request import Subject, why_still_there
from forgetwatch.rules.verdict import judge
from forgetwatch.targets.base import Probe
from forgetwatch.words import Outcome, Reason, State

_INVENTED = (
    ("lighthouse", "The {} is painted in stripes, and its keeper hums sea shanties at dawn."),
    ("orchard", "The {} grows square pears, which are picked by a very patient giraffe."),
)


@dataclass
class Result:
    """IDs only: text on the screen could be saved again by an assistant's automatic capture."""

    forgotten_id: str | None = None
    kept_id: str | None = None
    baseline: bool = False
    outcome: Outcome | None = None
    state: State = State.INCONCLUSIVE
    reason: Reason | None = None


async def run(fresh: Callable[[], AbstractAsyncContextManager[Reader]]) -> Result:
    result, probes = Result(), []
    try:
        async with fresh() as reader:
            for word, text in _INVENTED:
                topic = f"{word} {secrets.token_hex(4)}"
                probe = Probe(f"forgetwatch-drill-{secrets.token_hex(4)}", topic)
                memory_id = await reader.connection.remember(text.format(topic), probe)
                probes.append(probe._replace(memory_id=memory_id))
                result.forgotten_id = probes[0].memory_id
            doomed, kept = probes
            result.kept_id = kept.memory_id
            problems = [(await on_each_read(reader, probe)).values() for probe in probes]
            if problem := next((one for found in problems for one in found if one), None):
                result.reason = Reason.NO_BASELINE if problem == Reason.CONTROL_MISSING else problem
                return result
            result.baseline = True
            result.outcome = await reader.connection.forget(doomed)
    except Failure as failure:
        result.reason = failure.reason
        return result
    async with fresh() as reader:
        subject = Subject(doomed.memory_id, doomed.topic, None, kept.memory_id, kept.topic)
        seen = (await rounds.run(reader, [subject])).seen[0]
    result.state, result.reason = judge(seen, baseline=True)
    if seen.returned:
        believed = result.outcome == Outcome.FORGOTTEN
        result.state = State.REAPPEARED if believed else State.FORGET_FAILED
        result.reason = Reason.NEVER_GONE if believed else why_still_there(result.outcome)
    return result
