"""Finding the forgets that were made in a local Cairn by others."""

import asyncio

from forgetwatch.chunks import chunks
from forgetwatch.errors import Failure
from forgetwatch.logs import log
from forgetwatch.rules.request import Subject
from forgetwatch.store import requests, targets
from forgetwatch.targets import cairn_tombstones
from forgetwatch.targets.cairn_local import CairnLocal
from forgetwatch.watch import intake
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import Context, target_duty
from forgetwatch.watch.intake import Intake
from forgetwatch.words import MAX_BATCH


class Finder:
    def __init__(self, ctx: Context, name: str) -> None:
        self._ctx, self._name = ctx, name
        self._last_look: object = None

    async def work(self) -> None:
        ctx, name = self._ctx, self._name
        setup = ctx.setups.get(name)
        target = setup.target if setup else None
        if not isinstance(target, CairnLocal) or not ctx.duties.mine(target_duty(name)):
            return
        if not target.config.find_forgets:
            return
        found, problem = {}, None
        try:
            database = target.installation().database
            look = target, cairn_tombstones.last_writes(database)
            if look == self._last_look:
                return
            found = await asyncio.to_thread(
                cairn_tombstones.forgotten, database, target.config.control.id
            )
        except Failure, OSError:
            look, problem = None, "the store was not found"
        except cairn_tombstones.Unreadable as error:
            look, problem = None, str(error)
        async with ctx.database.read() as tx:
            health = await targets.get(tx, name)
            by_key = {ctx.keys.memory_key(name, memory_id): memory_id for memory_id in found}
            known = await requests.known_keys(tx, list(by_key))
        if problem != health.finder_problem:
            log.warning("finding_forgets", target=name, problem=problem)
            async with changing(ctx) as changes:
                await targets.update(changes.tx, name, finder_problem=problem)
        unknown = [memory_id for key, memory_id in by_key.items() if key not in known]
        for some in chunks([] if health.retired_at else unknown, MAX_BATCH):
            async with changing(ctx) as changes:
                keys = [ctx.keys.memory_key(name, memory_id) for memory_id in some]
                # A forget of our own may have been stored since the look above.
                known = await requests.known_keys(changes.tx, keys)
                intakes = [
                    Intake(
                        name, Subject(memory_id), (at := found[memory_id]) and min(at, changes.now)
                    )
                    for key, memory_id in zip(keys, some, strict=True)
                    if key not in known
                ]
                await intake.track(changes, intake.prepare(ctx, intakes), "tombstone", bulk=False)
        self._last_look = look
