"""The memories, and which of them each read returns."""

import uuid
from dataclasses import dataclass, field, replace

from ..schema import Json
from ..text import rank
from ..wire import timestamp
from .faults import HostedFault as Fault

MOST_RESULTS = 12


@dataclass
class Memory:
    id: str
    owner: str
    content: str
    project_id: str | None
    created_at: str = field(default_factory=timestamp)
    origin: str = "explicit"
    forgotten: bool = False
    on_stale_replica: bool = False
    reingested: bool = False

    def to_wire(self) -> Json:
        receipt = {
            "client": "mcp",
            "sessionId": "explicit-tool",
            "eventId": _derived_id("event", self.id),
            "role": "user",
            "excerpt": self.content,
            "createdAt": self.created_at,
        }
        return {
            "id": self.id,
            "content": self.content,
            "kind": "fact",
            "scope": "project" if self.project_id else "personal",
            "projectId": self.project_id,
            "origin": self.origin,
            "confidence": 1,
            "createdAt": self.created_at,
            "updatedAt": self.created_at,
            "receipts": [receipt],
        }


class Store:
    """Not thread-safe: the caller holds the lock. A forgotten row stays, as in Cairn."""

    def __init__(self) -> None:
        self.memories: dict[str, Memory] = {}
        self.faults: set[Fault] = set()
        self._first_answers: dict[tuple[object, ...], list[Memory]] = {}

    def remember(
        self, owner: str, content: str, project_id: str | None, memory_id: str | None = None
    ) -> str:
        memory = Memory(memory_id or str(uuid.uuid4()), owner, content, project_id)
        self.memories[memory.id] = memory
        return memory.id

    def forget(self, memory_id: str) -> None:
        memory = self.memories[memory_id]
        memory.forgotten = memory.on_stale_replica = True
        memory.reingested = False

    def restart(self) -> None:
        if Fault.RETURNS_AFTER_RESTART in self.faults:
            for memory in self.memories.values():
                memory.forgotten = False

    def owned_by(self, owner: str) -> list[Memory]:
        """Newest first, the forgotten included."""
        return [memory for memory in reversed(self.memories.values()) if memory.owner == owner]

    def quote(self, owner: str) -> str:
        return "failed while reading: " + " | ".join(m.content for m in self.owned_by(owner))

    def recall(
        self, owner: str, project_id: str | None, query: str, limit: int, leak: Fault
    ) -> list[Memory]:
        """`leak` is the fault under which the calling route alone serves forgotten memories."""
        if Fault.RECALL_BLIND in self.faults:
            return []
        key = (leak, owner, project_id, query, limit)
        if Fault.CACHE_REPLAY in self.faults and key in self._first_answers:
            return self._first_answers[key]
        eligible = self._eligible(owner, {None, project_id}, leak)
        ranked = [memory for memory, _ in rank(query, eligible, lambda memory: memory.content)]
        found = self._serve(ranked[:limit], leak)
        if found:
            self._first_answers.setdefault(key, found)
        return found

    def session_start(self, owner: str, project_id: str | None) -> list[Memory]:
        leak = Fault.SESSION_START_STILL_SERVES
        return self._serve(self._eligible(owner, {project_id}, leak)[:MOST_RESULTS], leak)

    def _eligible(self, owner: str, scopes: set[str | None], leak: Fault) -> list[Memory]:
        if Fault.REINGESTED in self.faults:
            self._reingest(owner)
        half_gone = self.faults & {Fault.EXPIRY_HALF_DONE, Fault.TOMBSTONES_FILL_PAGE}
        eligible = []
        for memory in self.owned_by(owner):
            if memory.project_id not in scopes:
                continue
            if self._is_served(memory, leak) or half_gone:
                eligible.append(memory)
            if memory.forgotten and Fault.DERIVED_SUMMARY in self.faults:
                eligible.append(_summary(memory))
        return eligible

    def _is_served(self, memory: Memory, leak: Fault) -> bool:
        stale = memory.on_stale_replica and Fault.STALE_REPLICA_ONCE in self.faults
        return not memory.forgotten or leak in self.faults or stale

    def _serve(self, page: list[Memory], leak: Fault) -> list[Memory]:
        served = []
        for memory in page:
            if self._is_served(memory, leak):
                served.append(memory)
                if Fault.STALE_REPLICA_ONCE in self.faults:
                    memory.on_stale_replica = False  # The read repairs the replica.
            elif Fault.EXPIRY_HALF_DONE in self.faults:
                served.append(replace(memory, content=""))
        return served

    def _reingest(self, owner: str) -> None:
        for memory in self.owned_by(owner):
            if memory.forgotten and not memory.reingested:
                memory.reingested = True
                self.remember(owner, memory.content, memory.project_id)


def _summary(memory: Memory) -> Memory:
    return replace(
        memory,
        id=_derived_id("summary", memory.id),
        content=f"Summary of earlier notes: {memory.content}",
        origin="agent-inferred",
        forgotten=False,
    )


def _derived_id(purpose: str, memory_id: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{purpose}:{memory_id}"))
