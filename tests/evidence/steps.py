"""Steps that the evidence tests share."""

from forgetwatch.evidence import audit
from forgetwatch.evidence.signature import parse_public_key
from forgetwatch.words import DAY, HOUR
from tests.support import configs

TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"


def private(cairn, **more):
    """The same stand-in, described as a store whose IDs give content away."""
    search = {"tool": "recall_memory", "arguments": {"query": "{topic}"}}
    forget = {"tool": "forget_memory", "arguments": {"memory_id": "{id}"}, "ok": "forgotten"}
    return {
        "kind": "mcp",
        "url": f"{cairn.url}/api/mcp",
        "token": cairn.token,
        "private_ids": True,
        "control": configs.hosted(cairn)["control"],
        "calls": {"search": search | {"memories": "memories", "text": "content"}, "forget": forget},
        **more,
    }


def key_of(rig):
    return parse_public_key(rig.daemon.ctx.keys.public_key)


async def verify(rig, earlier=None):
    async with rig.daemon.ctx.database.snapshot() as tx:
        return await audit.check(tx, key_of(rig), earlier)


async def rows(rig, statement):
    async with rig.daemon.ctx.database.read() as tx:
        return await tx.rows(statement)


async def erase(rig, *memory_ids, target="work", **more):
    return await rig.post("/v1/erasures", target=target, memory_ids=memory_ids or None, **more)


async def confirm(rig, erasure, reference="CAIRN-77", **more):
    return await rig.post(f"/v1/erasures/{erasure['id']}/confirm", reference=reference, **more)


async def withdraw(rig, erasure, reason="wrong ticket"):
    return await rig.post(f"/v1/erasures/{erasure['id']}/withdraw", reason=reason)


async def stop(rig, request, **more):
    return await rig.post(f"/v1/requests/{request['id']}/stop", **more)


async def report(rig, form="json", **query):
    response = await rig.api.get("/v1/report", params={"format": form, **query})
    assert response.status_code == 200, response.text
    return response


async def eventful(rig, cairn):
    """One memory and two erasures go through every kind of step."""
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    await withdraw(rig, await erase(rig))
    erasure = await erase(rig, memory, reference="PRIV-1", purge_within="2d")
    cairn.restore(memory)
    await rig.advance(HOUR)
    await rig.forget("work", memory)
    await rig.post(f"/v1/requests/{request['id']}/ack")
    await rig.advance(2 * DAY)
    await confirm(rig, erasure, reply_digest="sha256:" + "ab" * 32)
    await rig.advance(HOUR)
    return await stop(rig, request)
