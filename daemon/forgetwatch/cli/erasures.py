"""`forgetwatch erasure`."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from forgetwatch.cli.client import Client
from forgetwatch.cli.output import ATTENTION, FINE, Json, TargetName, finish, table, when
from forgetwatch.errors import Refused
from forgetwatch.words import ErasureState

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Purge requests and their deadlines."
)

Number = Annotated[int, typer.Argument(metavar="ERASURE", help="The erasure's number.")]


@app.command()
def request(
    target: TargetName,
    memory_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The memories.")
    ] = None,
    account: Annotated[
        bool, typer.Option("--account", help="The whole account, in place of IDs.")
    ] = False,
    requested_at: Annotated[
        str | None, typer.Option(help="When it was sent. Default: now.")
    ] = None,
    reference: Annotated[str | None, typer.Option(help="Your ticket or message ID.")] = None,
    purge_within: Annotated[
        str | None, typer.Option(help="Like 30d. Default: the target's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Record a purge request to the provider. This starts the clock; it sends nothing."""
    if bool(memory_ids) == account:
        raise Refused("invalid", "give either memory IDs or --account", 422)
    body = {"requested_at": requested_at, "reference": reference, "purge_within": purge_within}
    _finish(
        Client().post("/v1/erasures", target=target, memory_ids=memory_ids or None, **body), as_json
    )


@app.command()
def confirm(
    number: Number,
    reference: Annotated[str, typer.Option(help="The provider's ticket or message ID.")],
    confirmed_at: Annotated[
        str | None, typer.Option(help="When they confirmed. Default: now.")
    ] = None,
    reply: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Their reply. Only its SHA-256 is kept."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Record the provider's word that the purge is done."""
    digest = None
    if reply:
        with reply.open("rb") as file:
            digest = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    body = {"reference": reference, "confirmed_at": confirmed_at, "reply_digest": digest}
    _finish(Client().post(f"/v1/erasures/{number}/confirm", **body), as_json)


@app.command()
def withdraw(
    number: Number,
    reason: Annotated[str, typer.Option(help="Why it was wrong.")],
    as_json: Json = False,
) -> None:
    """Withdraw a wrong entry. It stays in the history."""
    _finish(Client().post(f"/v1/erasures/{number}/withdraw", reason=reason), as_json)


@app.command("list")
def list_erasures(
    target: Annotated[str | None, typer.Option(help="Only this target's.")] = None,
    state: Annotated[ErasureState | None, typer.Option(help="Only those in this state.")] = None,
    as_json: Json = False,
) -> None:
    """List erasures, newest first."""
    client, items, cursor = Client(), [], None
    while True:
        page = client.get("/v1/erasures", target=target, state=state, cursor=cursor)
        items += page["items"]
        if not (cursor := page["next"]):
            break
    overdue = any(one["state"] == ErasureState.OVERDUE for one in items)
    finish({"items": items, "next": None}, as_json, _table(items), ATTENTION if overdue else FINE)


@app.command()
def letter(
    number: Number,
    language: Annotated[str, typer.Option(help="en, or zh-Hant for Traditional Chinese.")] = "en",
    as_json: Json = False,
) -> None:
    """Draft the purge request, or the reminder once it is overdue."""
    language = "zh-Hant" if language.lower() in ("zh", "zh-tw", "zh-hant") else language.lower()
    draft = Client().get(f"/v1/erasures/{number}/letter", language=language)
    finish(draft, as_json, [draft["text"].rstrip()])


def _finish(erasure: Any, as_json: bool) -> NoReturn:
    lines = _table([erasure])
    if erasure["state"] not in (ErasureState.CONFIRMED, ErasureState.WITHDRAWN):
        lines.append(f"Nothing was sent. For a draft: forgetwatch erasure letter {erasure['id']}")
    elif erasure["state"] == ErasureState.CONFIRMED and erasure["whole_account"]:
        lines.append(f"If its control is gone too: forgetwatch retire {erasure['target']}")
    finish(erasure, as_json, lines)


def _table(erasures: list[Any]) -> list[str]:
    rows = [
        (
            one["id"],
            one["target"],
            one["state"] + (", late" if one["late"] else ""),
            "account" if one["whole_account"] else f"{one['memory_count']:,}",
            when(one["requested_at"]),
            when(one["due_at"]),
            one["reference"],
        )
        for one in erasures
    ]
    return table(
        [("ERASURE", "TARGET", "STATE", "MEMORIES", "REQUESTED", "DUE", "REFERENCE"), *rows]
    )
