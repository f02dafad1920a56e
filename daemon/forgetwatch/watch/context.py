"""What every part of the daemon works with."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from forgetwatch.clock import Clock
from forgetwatch.config.load import Config
from forgetwatch.errors import ConfigError, Refused
from forgetwatch.keys import Keys
from forgetwatch.meters import Meters
from forgetwatch.rounds.right_of_way import RightOfWay
from forgetwatch.rules.request import Request, Subject
from forgetwatch.store.database import Database
from forgetwatch.store.duties import Duties
from forgetwatch.targets import kinds
from forgetwatch.targets.base import Target
from forgetwatch.words import HOUR

CHORES = "chores"
CLOCK_JUMP = 5.0
"""A smaller correction of the clock is not worth acting on."""


def target_duty(name: str) -> str:
    return f"target:{name}"


def receiver_duty(name: str) -> str:
    return f"receiver:{name}"


class Setup(NamedTuple):
    """A target as one version of the config has it. A round keeps its own across a reload."""

    target: Target
    binding: str
    account: tuple[str, ...]
    """The targets that share its provider's account, itself included."""
    cap: int | None


def set_up(config: Config, clock: Clock, keys: Keys) -> dict[str, Setup]:
    targets = [kinds.build(name, section, clock) for name, section in config.targets.items()]
    setups = {}
    for target in targets:
        siblings = [other for other in targets if _same_account(target, other)]
        cap = min((o.config.daily_calls for o in siblings if o.config.daily_calls), default=None)
        if cap is not None and cap < target.cost.least:
            raise ConfigError(
                f"targets.{target.name}: daily_calls is {cap}, "
                f"but one round takes {target.cost.least} calls"
            )
        binding = keys.digest(
            [target.name, target.kind, target.identity(), target.config.control.id]
        )
        setups[target.name] = Setup(target, binding, tuple(o.name for o in siblings), cap)
    return setups


def _same_account(one: Target, other: Target) -> bool:
    if one.config.account and other.config.account:
        return one.config.account == other.config.account
    return one.kind == other.kind and one.account() == other.account()


class Context:
    def __init__(self, config: Config, clock: Clock, database: Database, keys: Keys) -> None:
        self.config, self.clock, self.database, self.keys = config, clock, database, keys
        self.setups = set_up(config, clock, keys)
        self.meters = Meters()
        self.duties = Duties(database, clock)
        self.wake: Callable[[str], None] = lambda duty: None
        """Have a duty's work looked at now, not at its next turn."""
        self.locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.forgetting: set[int] = set()
        """Requests whose forget is under way in this process."""
        self.right_of_way = RightOfWay()
        self.batch_turn = asyncio.Lock()
        self.batch_at = float("-inf")
        """When the last batch came in, on the steady clock."""
        self.clock_offset = clock.now() - clock.steady()
        self.clock_jumped_at = float("-inf")
        self.reload_error: str | None = None

    def setup(self, name: str) -> Setup:
        if name not in self.setups:
            known = ", ".join(self.setups) or "none"
            raise Refused("unknown_target", f"no such target; the config has: {known}", 404)
        return self.setups[name]

    def account(self, name: str) -> tuple[str, ...]:
        return self.setups[name].account if name in self.setups else (name,)

    def unfollowed_jump(self) -> float:
        """By how much the clock has jumped, if the stored times have not been moved with it yet."""
        seconds = self.clock.now() - self.clock.steady() - self.clock_offset
        return seconds if abs(seconds) > CLOCK_JUMP else 0.0

    def clock_has_jumped(self) -> bool:
        """Within the last hour."""
        return bool(self.unfollowed_jump()) or self.clock.steady() - self.clock_jumped_at < HOUR

    def subject(self, request: Request) -> Subject:
        return self.unseal_subject(request.sealed)

    def unseal_subject(self, sealed: bytes) -> Subject:
        return Subject(*self.keys.unseal(sealed))

    def hides_id(self, request: Request) -> bool:
        return request.private or self.hides_ids(request.target)

    def hides_ids(self, target: str) -> bool:
        return target in self.setups and self.setups[target].target.private_ids
