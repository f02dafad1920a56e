"""Proof that a memory can be found, taken before it is forgotten."""

from typing import NamedTuple

from forgetwatch.rounds.reader import Reader, find
from forgetwatch.rules.request import Baseline
from forgetwatch.rules.topic import repeats
from forgetwatch.targets.base import Probe
from forgetwatch.targets.replies import Memory
from forgetwatch.words import Reason, Role


class Found(NamedTuple):
    baseline: Baseline | None
    memory: Memory | None
    problem: Reason | None

    @property
    def text(self) -> str:
        return self.memory.text if self.memory else ""


async def take(reader: Reader, probe: Probe) -> Found:
    """Where there is a search and a topic, only the topic finding the memory is a baseline."""
    target = reader.target
    memory = problem = by_id = None
    # By ID first: a topic that repeats the text must not be sent, as some stores keep queries.
    for read in sorted(target.reads, key=lambda read: read.role != Role.GET):
        if memory or (read.role == Role.LIST and target.has(Role.GET)):
            break
        if read.role == Role.GET:
            reply = await reader.ask(read, probe)
            failure, memory = reply.failure, find(reply, probe.memory_id)
        elif read.role == Role.LIST:
            failure, memory, _, _ = await reader.walk(read, probe)
        else:
            continue
        problem = problem or (failure.reason if failure else None)
        by_id = Baseline(target.clock.now(), read.name, None) if memory else None
    if not probe.topic or not target.has(Role.SEARCH):
        return Found(by_id, memory, problem)
    if memory and repeats(probe.topic, memory.text):
        return Found(None, memory, None)
    for read in target.reads:
        if read.role == Role.SEARCH:
            reply = await reader.ask(read, probe)
            if hit := find(reply, probe.memory_id):
                baseline = Baseline(target.clock.now(), read.name, reply.memories.index(hit) + 1)
                return Found(baseline, memory if memory and memory.text else hit, None)
            problem = problem or (reply.failure.reason if reply.failure else None)
    return Found(None, memory, problem)
