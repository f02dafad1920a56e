"""Routes that act on a whole target."""

from fastapi import APIRouter

from forgetwatch.api.fields import Force
from forgetwatch.api.gate import TheCaller, TheDaemon
from forgetwatch.config.fields import Name
from forgetwatch.watch import actions

router = APIRouter(prefix="/v1/targets/{target}", tags=["targets"])


@router.post("/ack")
async def acknowledge_all(target: Name, daemon: TheDaemon, caller: TheCaller) -> dict[str, int]:
    """Acknowledge every sighting that a clean round has followed."""
    return await actions.acknowledge_all(daemon.ctx, caller.actor, target)


@router.post("/rebind")
async def rebind(target: Name, daemon: TheDaemon, caller: TheCaller) -> dict[str, int]:
    """Vouch that the target, as now configured, is the account and scope of its older requests."""
    return await actions.rebind(daemon.ctx, caller.actor, target)


@router.post("/retire")
async def retire(
    target: Name, daemon: TheDaemon, caller: TheCaller, body: Force | None = None
) -> dict[str, int]:
    """End every watch on the target. Its history and erasures stay."""
    return await actions.retire(daemon.ctx, caller.actor, target, force=bool(body and body.force))


@router.post("/dismiss")
async def dismiss(target: Name, daemon: TheDaemon, caller: TheCaller) -> dict[str, int]:
    """Drop the forgets that the hook saw in scopes that have no target."""
    return await actions.dismiss_unwatched(daemon.ctx, caller.actor, target)
