"""Commands about a whole target."""

from typing import Annotated, NoReturn
from urllib.parse import quote

import typer

from forgetwatch.cli.client import Client
from forgetwatch.cli.output import Json, TargetName, finish


def rebind(target: TargetName, as_json: Json = False) -> None:
    """Vouch that a reconfigured target is still the same account and scope."""
    _act(target, "rebind", as_json)


def retire(
    target: TargetName,
    force: Annotated[bool, typer.Option("--force", help="Even while an alert is open.")] = False,
    as_json: Json = False,
) -> None:
    """End every watch on a target, as after its account is erased. Its history stays."""
    _act(target, "retire", as_json, force=force)


def dismiss(target: TargetName, as_json: Json = False) -> None:
    """Drop the forgets that the hook saw in scopes that have no target."""
    _act(target, "dismiss", as_json)


def _act(target: str, action: str, as_json: bool, **body: object) -> NoReturn:
    done = Client(timeout=None).post(f"/v1/targets/{quote(target, safe='')}/{action}", **body)
    finish(done, as_json, [f"{target}: {count:,} {what}" for what, count in done.items()])
