"""`forgetwatch doctor`."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple
lazy import asyncio

import typer

from forgetwatch import advice
from forgetwatch.cli.client import Client, Unreachable
from forgetwatch.cli.output import ATTENTION, FINE, Json, finish
from forgetwatch.cli.status import describe_pass, provider_pause
from forgetwatch.config import file
from forgetwatch.errors import ConfigError, Failure, Refused
from forgetwatch.words import Reason
lazy from forgetwatch.cli.direct import reading
lazy from forgetwatch.clock import Clock
lazy from forgetwatch.config.load import load
lazy from forgetwatch.keys import Keys
lazy from forgetwatch.rounds.proving import on_each_read
lazy from forgetwatch.rules.budget import pass_seconds
lazy from forgetwatch.targets import cairn_tombstones
lazy from forgetwatch.targets.base import Probe, Target
lazy from forgetwatch.targets.cairn_local import CairnLocal
lazy from forgetwatch.watch.context import Setup, set_up


class Check(NamedTuple):
    result: Literal["ok", "note", "failed"]
    subject: str
    detail: str
    next_step: str | None = None


def doctor(
    target: Annotated[str | None, typer.Argument(help="Only this target.")] = None,
    as_json: Json = False,
) -> None:
    """Check the config, credentials, scope, control and budget. Only reads."""
    config = load(file.find())
    setups = set_up(config, Clock(), Keys("only the bindings use it"))
    if target and target not in setups:
        raise ConfigError(f"the config has no target named {target}")
    checks, running = [Check("ok", "config", str(file.find()))], {}
    try:
        client = Client(30)
        running = {
            one["name"]: one for one in client.get("/v1/status")["targets"] if one["configured"]
        }
        checks.append(Check("ok", "daemon", f"answers on {client.address}"))
        checks += [
            Check("failed", name, "the daemon has not loaded it", "Reload the daemon with SIGHUP.")
            for name in setups
            if name not in running and target in (None, name)
        ]
    except Unreachable as error:
        checks.append(Check("note", "daemon", str(error)))
    except (Refused, ConfigError) as error:
        checks.append(Check("failed", "daemon", str(error)))
    if not setups:
        checks.append(
            Check("failed", "targets", "none in the config", "Add one with `forgetwatch init`.")
        )
    if not config.receivers:
        checks.append(Check("note", "receivers", "none", "Add one, or alert from Prometheus."))
    for name, setup in setups.items():
        if target in (None, name):
            checks += _about_target(setup, running.get(name))
    failed = any(check.result == "failed" for check in checks)
    result = {"ok": not failed, "checks": [check._asdict() for check in checks]}
    finish(result, as_json, lines(checks), ATTENTION if failed else FINE)


def lines(checks: list[Check]) -> Iterator[str]:
    for check in checks:
        yield f"{check.result:<7}{check.subject}: {check.detail}"
        if check.next_step:
            yield f"{'':<7}{check.next_step}"


def prove_control(target: Target) -> list[Check]:
    async def ask() -> dict[str, Reason | None]:
        async with reading(target) as reader:
            return await on_each_read(
                reader, Probe(target.config.control.id, target.config.control.topic)
            )

    return [
        Check("failed", f"{target.name}/{read}", problem, advice.for_problem(problem))
        if problem
        else Check("ok", f"{target.name}/{read}", "the control is returned, in the target's scope")
        for read, problem in asyncio.run(ask()).items()
    ]


def _about_target(setup: Setup, status: Any) -> Iterator[Check]:
    target, gap = setup.target, setup.target.config.schedule[-1]
    if pause := provider_pause(status):
        yield Check("failed", target.name, pause, advice.for_problem(Reason(status["problem"])))
    else:
        yield from prove_control(target)
    yield from _about_tombstones(target)
    if not status:
        status = {
            "pass_seconds": pass_seconds(1, gap, target.cost, setup.cap, 0),
            "scheduled_gap_seconds": gap,
        }
    budget = f"{setup.cap:,} calls a day" if setup.cap else "no cap"
    subject, detail = f"{target.name}/budget", f"{budget}; {describe_pass(status)}"
    if status["pass_seconds"] >= target.config.max_gap:
        yield Check(
            "failed", subject, f"{detail}, which reaches max_gap", advice.for_problem(Reason.BUDGET)
        )
    else:
        yield Check("note" if status["pass_seconds"] > gap else "ok", subject, detail)


def _about_tombstones(target: Target) -> Iterator[Check]:
    if isinstance(target, CairnLocal) and target.config.find_forgets:
        subject = f"{target.name}/tombstones"
        try:
            found = cairn_tombstones.forgotten(
                target.installation().database, target.config.control.id
            )
            yield Check("ok", subject, f"readable; forgotten so far: {len(found):,}")
        except cairn_tombstones.Unreadable as error:
            yield Check("note", subject, str(error), "Track forgets by hand or with the hook.")
        except Failure:
            return
