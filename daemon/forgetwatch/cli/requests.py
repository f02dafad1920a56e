"""Commands about single requests."""

from collections.abc import Iterator
from typing import Annotated, Any, NoReturn
from urllib.parse import quote

import typer

from forgetwatch import advice
from forgetwatch.cli.client import Client
from forgetwatch.cli.output import (
    ATTENTION,
    COULD_NOT_TELL,
    FINE,
    Json,
    TargetName,
    finish,
    say,
    table,
    when,
)
from forgetwatch.errors import Refused
from forgetwatch.words import Outcome, State

_CODES = {
    State.PENDING: COULD_NOT_TELL,
    State.FORGET_FAILED: ATTENTION,
    State.REAPPEARED: ATTENTION,
    State.LOOKALIKE: ATTENTION,
    State.INCONCLUSIVE: COULD_NOT_TELL,
    State.UNPROVEN: COULD_NOT_TELL,
}
_WHICH = "A request's number, a memory ID, or a target and a memory ID."

MemoryId = Annotated[str, typer.Argument(metavar="ID", help="The memory's exact ID.")]
Which = Annotated[list[str], typer.Argument(metavar="REQUEST", help=_WHICH)]
Topic = Annotated[
    str | None, typer.Option(help="A few harmless words that find the memory. Never its text.")
]
Scope = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="The request's own scope value.")
]
ControlId = Annotated[str | None, typer.Option(help="A kept memory in that scope.")]
ControlTopic = Annotated[str | None, typer.Option(help="Words that find that control.")]


def forget(
    target: TargetName,
    memory_id: MemoryId,
    topic: Topic = None,
    force: Annotated[
        bool, typer.Option("--force", help="Forget it even with no baseline.")
    ] = False,
    scope: Scope = None,
    control_id: ControlId = None,
    control_topic: ControlTopic = None,
    as_json: Json = False,
) -> None:
    """Forget a memory, check at once, and keep watching."""
    client = Client()
    if status_of(client, target)["kind"] == "cairn-local":
        say(f"note: {advice.LOCAL_FORGET_WARNING}", error=True)
    own = _own_scope(scope, control_id, control_topic)
    body = {"target": target, "memory_id": memory_id, "topic": topic, "force": force, **own}
    request = client.post("/v1/requests", action="forget", **body)
    _finish(request, as_json, ATTENTION if request["outcome"] == Outcome.REFUSED else None)


def track(
    target: TargetName,
    memory_id: MemoryId,
    topic: Topic = None,
    forgotten_at: Annotated[str | None, typer.Option(help="When it was forgotten.")] = None,
    scope: Scope = None,
    control_id: ControlId = None,
    control_topic: ControlTopic = None,
    as_json: Json = False,
) -> None:
    """Watch a memory that was forgotten elsewhere. Its first check follows at once."""
    own = _own_scope(scope, control_id, control_topic)
    body = {"target": target, "memory_id": memory_id, "topic": topic, "forgotten_at": forgotten_at}
    _finish(Client().post("/v1/requests", action="track", **body, **own), as_json, FINE)


def list_requests(
    target: Annotated[str | None, typer.Option(help="Only this target's.")] = None,
    state: Annotated[State | None, typer.Option(help="Only those in this state.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many to show.")] = 50,
    cursor: Annotated[str | None, typer.Option(help="Where the previous page ended.")] = None,
    as_json: Json = False,
) -> None:
    """List requests, newest first."""
    client = Client()
    page = client.get("/v1/requests", target=target, state=state, limit=limit, cursor=cursor)
    if target and not page["items"]:
        # An empty list for a mistyped name would read as good news.
        status_of(client, target, configured=False)
    rows = [
        (
            one["id"],
            one["target"],
            one["memory_id"],
            one["state"],
            one["reason"],
            when(one["checked_at"]),
        )
        for one in page["items"]
    ]
    more = [f"More: --cursor {page['next']}"] if page["next"] else []
    head = ("REQUEST", "TARGET", "MEMORY", "STATE", "REASON", "CHECKED")
    finish(page, as_json, table([head, *rows]) + more if rows else ["No requests."])


def show(which: Which, as_json: Json = False) -> None:
    """Show a request and its history."""
    client = Client()
    path = locate(client, which)
    request, entries = client.get(path), client.get(f"{path}/history")["items"]
    history = table(
        [(when(one["at"]), one["actor"], one["kind"], _summary(one["detail"])) for one in entries]
    )
    finish(
        request | {"history": entries},
        as_json,
        [*_lines(request), "", *history],
        _CODES.get(request["state"], FINE),
    )


def check(which: Which, as_json: Json = False) -> None:
    """Check a request now."""
    client = Client()
    _finish(client.post(f"{locate(client, which)}/check"), as_json)


def ack(
    which: Annotated[
        list[str], typer.Argument(metavar="REQUEST", help=f"{_WHICH} With --all, a target.")
    ],
    every: Annotated[
        bool, typer.Option("--all", help="All of a target's sightings that are gone again.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Acknowledge a sighting after a clean check, or accept a request's lookalikes."""
    client = Client()
    if not every:
        path = locate(client, which)
        if client.get(path)["state"] not in (State.REAPPEARED, State.LOOKALIKE):
            say("note: it has no sighting or lookalike to acknowledge", error=True)
        request = client.post(f"{path}/ack")
        _finish(request, as_json, ATTENTION if request["state"] == State.LOOKALIKE else FINE)
    if len(which) != 1:
        raise Refused("invalid", "with --all, name one target", 422)
    done = client.post(f"/v1/targets/{quote(which[0], safe='')}/ack")
    line = f"{done['acknowledged']:,} acknowledged; {done['not_clean_yet']:,} await a clean check"
    finish(done, as_json, [line], ATTENTION if done["not_clean_yet"] else FINE)


def topic(
    arguments: Annotated[
        list[str], typer.Argument(metavar="REQUEST WORDS", help=f"{_WHICH} Then the topic, quoted.")
    ],
    as_json: Json = False,
) -> None:
    """Give a request a new topic. The old baseline does not vouch for it."""
    client = Client()
    try:
        path = locate(client, arguments[:-1])
    except Refused as refused:
        hint = "Put a topic of several words in quotes"
        raise Refused(refused.code, f"{refused}. {hint}", refused.status) from None
    _finish(client.call("PATCH", path, {"topic": arguments[-1]}), as_json, FINE)


def stop(
    which: Which,
    force: Annotated[bool, typer.Option("--force", help="Even while its alert is open.")] = False,
    as_json: Json = False,
) -> None:
    """End a watch, and wipe its topic and fingerprint."""
    client = Client()
    _finish(client.post(f"{locate(client, which)}/stop", force=force), as_json)


def status_of(client: Client, target: str, *, configured: bool = True) -> Any:
    every = client.get("/v1/status")["targets"]
    known = {one["name"]: one for one in every if one["configured"] or not configured}
    if target not in known:
        raise Refused(
            "unknown_target", f"no such target; the config has: {', '.join(known) or 'none'}", 404
        )
    return known[target]


def locate(client: Client, which: list[str]) -> str:
    if len(which) not in (1, 2):
        raise Refused("invalid", "name a request by number, by memory ID, or by target and ID", 422)
    if len(which) == 1 and which[0].isascii() and which[0].isdecimal() and len(which[0]) < 18:
        return f"/v1/requests/{which[0]}"
    target = which[0] if len(which) == 2 else None
    found = client.get("/v1/requests", memory_id=which[-1], target=target)["items"]
    if len(found) > 1:
        raise Refused("unknown_request", "several targets watch that ID: name the target too", 404)
    if not found:
        where = f" on a target named {target}" if target else ""
        raise Refused("unknown_request", f"no request has that memory ID{where}", 404)
    return f"/v1/requests/{found[0]['id']}"


def _own_scope(
    scope: list[str] | None, control_id: str | None, control_topic: str | None
) -> dict[str, object]:
    if any("=" not in pair for pair in scope or ()) or bool(control_id) != bool(control_topic):
        raise Refused(
            "invalid", "give --scope as NAME=VALUE, and --control-id with --control-topic", 422
        )
    return {
        "scope": dict(pair.split("=", 1) for pair in scope) if scope else None,
        "control": {"id": control_id, "topic": control_topic} if control_id else None,
    }


def _finish(request: Any, as_json: bool, code: int | None = None) -> NoReturn:
    finish(
        request,
        as_json,
        _lines(request),
        _CODES.get(request["state"], FINE) if code is None else code,
    )


def _summary(detail: dict[str, Any]) -> str:
    hidden = ("ended_run", "binding", "memory", "alert")
    return " ".join(
        f"{name}={value}"
        for name, value in detail.items()
        if name not in hidden and value is not None
    )


def _lines(request: Any) -> Iterator[str]:
    yield "request {id} on {target}: {state} ({reason})".format_map(request)
    rank = f" at rank {request['baseline_rank']}" if request["baseline_rank"] else ""
    run, residue = request["run"], request["residue"]
    rows = [
        ("memory", request["memory_id"]),
        ("topic", request["topic"]),
        ("forget outcome", request["outcome"]),
        (
            "baseline",
            f"found by {request['baseline_read']}{rank}" if request["baseline"] else "none",
        ),
        (
            "last check",
            run
            and f"{when(run['last'])}: {run['verdict']}{run['reads'] and ', by '}{run['reads']}",
        ),
        ("next check", when(request["next_check_at"])),
        ("last sighting", when(request["sighted_at"])),
        *(
            ("lookalike", one["memory_id"])
            for one in request["lookalikes"]
            if not one["acknowledged_at"]
        ),
        ("leftover bytes", residue and residue["result"].replace("unknown", "could not tell")),
        *(("", f"{one['result']}: {one['path']}") for one in (residue["files"] if residue else ())),
        ("erasure", request["erasure_id"]),
        (
            "next step",
            "Acknowledge it: a clean check has followed the sighting."
            if request["state"] == State.REAPPEARED and request["can_acknowledge"]
            else request["next_step"],
        ),
    ]
    yield from (f"  {line}" for line in table([row for row in rows if row[1] is not None]))
