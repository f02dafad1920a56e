"""Any change to the history fails `verify`, and no report is made from it."""

import json
import sqlite3
from contextlib import closing, suppress

import pytest
from sqlalchemy import func, select

from forgetwatch.evidence import audit
from forgetwatch.evidence.signature import Altered
from forgetwatch.rules import chain
from forgetwatch.store.tables import erasures, history, meta, metadata
from forgetwatch.words import HOUR
from tests.evidence.steps import TEXT, TOPIC, erase, eventful, key_of, report, rows, verify
from tests.replicas.databases import sqlite_only
from tests.support import configs


class Undo(Exception):
    pass


async def problem_after(rig, *statements):
    with suppress(Undo):
        async with rig.daemon.ctx.database.write() as tx:
            for statement in statements:
                await tx.run(statement)
            with pytest.raises(Altered) as altered:
                await audit.check(tx, key_of(rig))
            raise Undo
    return str(altered.value)


def other_values(column, value):
    kind = column.type.python_type
    if kind is bool:
        return [not value]
    if value is None:
        return [kind(1)]
    changed = value + {str: " ", bytes: b" "}.get(kind, 1000)
    return [changed, None] if column.nullable else [changed]


def test_the_hash_of_an_entry_never_changes():
    """Every existing database would fail `verify`."""
    fields = (1, "2027-01-04T09:00:00Z", "api:羅", "intake", "work", 7, None, None, '{"a":1}')
    assert chain.link_hash(chain.GENESIS, fields).hex() == (
        "c24c7c8918904e29866919ddfbe811a42678469f9a598b55dd7a8e02faa66ae4"
    )


async def test_every_step_is_recorded_with_who_and_when(rig, cairn):
    rig.api.headers["forgetwatch-actor"] = "robin"
    await eventful(rig, cairn)
    by_kind = {}
    for row in await rows(rig, select(history)):
        by_kind.setdefault(row.kind, []).append(row)
    by_hand = ["intake", "forget_intent", "forget_outcome", "acknowledged", "watch_ended"]
    by_hand += [f"erasure_{step}" for step in ("requested", "covers", "confirmed", "withdrawn")]
    assert all("robin" in row.actor for kind in by_hand for row in by_kind[kind])
    assert {row.actor for row in by_kind["verdict"] + by_kind["alert_delivered"]} == {"daemon"}
    assert by_kind["erasure_confirmed"][0].at == "2027-01-06T10:00:00Z"


async def test_changing_or_removing_any_row_names_that_entry(rig, cairn):
    await eventful(rig, cairn)
    stored = await rows(rig, select(history))
    assert len(stored) == (await verify(rig)).seq > 25
    for row in stored:
        this, named = history.c.seq == row.seq, f"history entry {row.seq} is"
        assert await problem_after(rig, history.delete().where(this)) == f"{named} missing"
        moved = history.update().where(this).values(seq=-row.seq)
        assert await problem_after(rig, moved) == f"{named} missing"
        for column in history.c:
            for value in other_values(column, row._mapping[column]):
                changed = history.update().where(this).values({column: value})
                word = "missing" if column.name == "seq" else "altered"
                assert await problem_after(rig, changed) == f"{named} {word}"
    await verify(rig)


async def test_recomputing_the_hashes_does_not_help(rig, cairn):
    await eventful(rig, cairn)
    previous, rewrites = chain.GENESIS, []
    for row in await rows(rig, select(history).order_by(history.c.seq)):
        link = chain.Link(**row._asdict())._replace(actor="someone else")
        previous = chain.link_hash(previous, link[:-1])
        this = history.update().where(history.c.seq == row.seq)
        rewrites.append(this.values(actor=link.actor, hash=previous))
    assert "rewritten" in await problem_after(rig, *rewrites)

    head, the_head = await verify(rig), meta.update().where(meta.c.name == "head")
    for forged in (head._replace(hash=previous.hex()), head._replace(seq=str(head.seq)), [1]):
        changed = the_head.values(value=json.dumps(forged))
        assert "head is altered" in await problem_after(rig, *rewrites, changed)
    assert "head is missing" in await problem_after(rig, history.delete(), meta.delete())
    for seq in (0, head.seq + 1):
        added = link._replace(seq=seq)
        added = added._replace(hash=chain.link_hash(bytes.fromhex(head.hash), added[:-1]))
        problem = await problem_after(rig, history.insert().values(added._asdict()))
        assert problem.startswith(f"history entry {seq} was added")


async def forge_index(rig, change, forged):
    """Make `history_by_erasure` hold other entries than the schema says."""
    honest = "CREATE INDEX history_by_erasure ON history (erasure_id) WHERE erasure_id IS NOT NULL"
    await rig.stop()
    with closing(sqlite3.connect(rig.state_dir / "forgetwatch.db")) as database:
        database.executescript(f"""
            {change};
            DROP INDEX history_by_erasure;
            CREATE INDEX history_by_erasure ON history {forged};
            PRAGMA writable_schema = ON;
            UPDATE sqlite_schema SET sql = '{honest}' WHERE name = 'history_by_erasure';
        """)
    await rig.start()


@sqlite_only
async def test_a_forged_index_cannot_hide_a_withdrawal(rig, cairn):
    await eventful(rig, cairn)
    await forge_index(
        rig,
        "UPDATE erasures SET withdrawn_at = NULL, withdrawal = NULL",
        "(erasure_id) WHERE erasure_id IS NOT NULL AND kind != 'erasure_withdrawn'",
    )
    assert await problem_after(rig) == "erasure 1 is altered: part of its history is hidden"


@sqlite_only
async def test_a_forged_index_cannot_swap_two_deadlines(rig):
    await erase(rig, "m1", purge_within="30d")
    await erase(rig, "m2", purge_within="60d")
    await forge_index(
        rig,
        "UPDATE erasures SET id = -id; UPDATE erasures SET id = 3 + id",
        "(3 - erasure_id) WHERE erasure_id IS NOT NULL",
    )
    assert await problem_after(rig) == "erasure 1 is altered: part of its history is hidden"


async def test_an_erasure_must_agree_with_its_history(rig, cairn):
    await eventful(rig, cairn)
    unchained = ("id", "created_at", "notice_at", "noticed")
    for row in await rows(rig, select(erasures)):
        this = erasures.c.id == row.id
        assert await problem_after(rig, erasures.delete().where(this)) == (
            f"erasure {row.id} is missing"
        )
        for column in (one for one in erasures.c if one.name not in unchained):
            for value in other_values(column, row._mapping[column]):
                changed = erasures.update().where(this).values({column: value})
                assert f"its {column.name} is not" in await problem_after(rig, changed)


@pytest.mark.parametrize("form", ["json", "html", "csv"])
async def test_no_report_is_made_from_an_altered_history(rig, cairn, form):
    await eventful(rig, cairn)
    async with rig.daemon.ctx.database.write() as tx:
        await tx.run(history.delete().where(history.c.seq == 5))
    await rig.forget("work", cairn.remember("Sam parks in bay nine on weekdays."), "parks")
    refusal = await rig.get("/v1/report", format=form, expect=(409,))
    assert refusal["error"] == "history_altered"
    assert "history entry 5 is missing" in refusal["detail"]


async def test_the_chain_holds_no_topic_and_no_memory_id(rig, cairn):
    request = await eventful(rig, cairn)
    written = repr(await rows(rig, select(history)))
    control = rig.config["targets"]["work"]["control"]["id"]
    for secret in (request["memory_id"], control, "dentist", "canal", "plant"):
        assert secret not in written


async def test_storage_grows_with_changes_and_not_with_checks(start_rig, cairn):
    work = configs.hosted(cairn, reads=["rest"], schedule=["1h"], daily_calls=1000)
    rig = await start_rig(targets={"work": work})
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)

    async def sizes_after(checks):
        for _ in range(checks):
            await rig.advance(5 * HOUR)
        counts = {t.name: select(func.count()).select_from(t) for t in metadata.sorted_tables}
        return {name: (await rows(rig, count))[0][0] for name, count in counts.items()}

    assert await sizes_after(15) == await sizes_after(30)
    cairn.restore(memory)
    await rig.advance(HOUR)
    sealed = [one for one in await rig.history(request) if one["kind"] == "verdict"][-1]
    run = sealed["detail"]["ended_run"]
    assert (run["verdict"], run["count"], run["longest_gap_seconds"]) == ("absent", 46, 5 * HOUR)
    assert (run["first"], run["last"]) == ("2027-01-04T09:00:00Z", "2027-01-13T18:00:00Z")
    assert "dentist" not in (await report(rig)).text
