"""The protocol that every kind of target follows."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from forgetwatch.clock import Clock
from forgetwatch.config.targets import TargetSection
from forgetwatch.rules.budget import Cost
from forgetwatch.targets.replies import Memory, Reply
from forgetwatch.words import Outcome, Role


class Read(NamedTuple):
    name: str
    role: Role


class Probe(NamedTuple):
    """What a read asks for. A search uses the topic; a get uses the ID."""

    memory_id: str
    topic: str | None
    scope: Mapping[str, str] | None = None


class Connection(Protocol):
    """One fresh connection or process, opened by its first call. Calls raise only `Failure`."""

    async def read(self, read: Read, probe: Probe, page: object = None) -> Reply:
        """One call. `page` is the `next` of a listing's previous reply."""

    async def forget(self, probe: Probe) -> Outcome: ...

    async def remember(self, text: str, probe: Probe) -> str:
        """Returns the new memory's ID. Stores that let the caller choose it use the probe's."""


class Target(ABC):
    kind: str
    reads: tuple[Read, ...]
    private_ids = False
    """Whether an ID gives content away."""

    def __init__(self, name: str, config: TargetSection, clock: Clock) -> None:
        self.name, self.config, self.clock = name, config, clock
        self.max_reply = config.max_reply_mib << 20

    @abstractmethod
    def connect(self, *, with_texts: bool = False) -> AbstractAsyncContextManager[Connection]:
        """`with_texts` asks for memories' texts even where that takes more calls."""

    @abstractmethod
    def place(self) -> dict[str, object]:
        """Which store and scope this is, with no secret in it. Shown in reports."""

    def identity(self) -> object:
        """If this changes, absence here says nothing about earlier requests."""
        return self.place()

    def account(self) -> object:
        """Targets with equal accounts share a budget."""
        return self.name

    def scope(self) -> str | None:
        """The `Memory.scope` that this target watches, if the store has such scopes."""
        return None

    def memory_id(self, given: str) -> str:
        """The ID as the store's replies spell it. Raises `Refused` if it cannot be used."""
        return given

    def can(self, write: str) -> bool:
        """Whether `forget` or `remember` is possible here."""
        return True

    def scope_names(self) -> set[str]:
        """The scope values that a request may bring along."""
        return set()

    def files(self) -> list[Path]:
        """Where forgotten text could be left on this machine."""
        return list(self.config.files)

    async def never_existed(self, memory_ids: list[str]) -> set[str]:
        """Those that the store is known never to have held."""
        return set()

    def has(self, *roles: Role) -> bool:
        return any(read.role in roles for read in self.reads)

    def in_scope(self, control: Memory) -> bool:
        return True

    @cached_property
    def cost(self) -> Cost:
        """Calls for a round's controls and first page, and for each request with its own topic."""
        count = Counter(read.role for read in self.reads)
        by_id = count[Role.GET] + count[Role.HISTORY]
        per_round = 2 * (count[Role.SEARCH] + by_id) + count[Role.LIST]
        stood_in_for = count[Role.GET] if count[Role.LIST] else 0
        return Cost(per_round, count[Role.SEARCH] + by_id - stood_in_for)
