"""Bringing the database in line with a config, at each start and reload."""

from forgetwatch.errors import ConfigError
from forgetwatch.rounds.reader import PROVIDER_PAUSES
from forgetwatch.rules.chain import Entry
from forgetwatch.store import erasures, meta, outbox, requests, targets
from forgetwatch.store.targets import Health
from forgetwatch.watch.changes import Changes, changing
from forgetwatch.watch.context import Context, Setup

_RECHECKED_AT_ONCE = 1000


async def register(ctx: Context, setups: dict[str, Setup]) -> None:
    async with changing(ctx) as changes:
        tx, now = changes.tx, changes.now
        await _require_same_key(changes)
        known, bindings = await targets.every(tx), await targets.sealed_bindings(tx)
        for name, (target, binding, _, _) in setups.items():
            if binding not in bindings:
                sealed = ctx.keys.seal([target.kind, target.place(), target.config.control.id])
                await targets.add_binding(tx, binding, sealed)
            health, config = known.get(name), target.config
            values: dict[str, object] = {
                "blind_after": config.blind_after,
                "max_gap": config.max_gap,
            }
            moved = health is None or health.binding != binding
            if health is None:
                await targets.add(
                    tx, Health(name, target.kind, binding, config.blind_after, config.max_gap)
                )
            if moved:
                changes.note(
                    Entry("target_configured", name, {"kind": target.kind, "binding": binding})
                )
                values |= {"kind": target.kind, "binding": binding, "retired_at": None}
                await requests.bring_forward(tx, name, 0, now, _RECHECKED_AT_ONCE)
            # Whatever was wrong may have just been fixed. Only the provider's own pause stands.
            if moved or (health and health.problem not in PROVIDER_PAUSES):
                values["paused_until"] = None
            await targets.update(tx, name, finder_problem=None, **values)
            await requests.retry_unsure(tx, name, now)
        await outbox.retry_now(tx, now, except_errors=("HTTP 429", "HTTP 503"))
        await erasures.review_notices(tx, now)


async def _require_same_key(changes: Changes) -> None:
    public_key = changes.ctx.keys.public_key
    stored = await meta.get(changes.tx, meta.PUBLIC_KEY)
    if stored is None:
        await meta.put(changes.tx, meta.PUBLIC_KEY, public_key)
        changes.note(Entry("history_started", None, {"public_key": public_key}))
    elif stored != public_key:
        raise ConfigError(
            "this database was made with another secret_key. Replicas must share one, and a "
            "restored database needs the key that it was made with"
        )
