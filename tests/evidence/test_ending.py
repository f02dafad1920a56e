"""When a watch may end, and what is kept of it."""

from forgetwatch.words import DAY
from tests.evidence.steps import TEXT, TOPIC, confirm, erase, private, report, stop, withdraw
from tests.support.rig import verdict


async def test_a_watch_does_not_expire_while_an_alert_is_open(rig, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    cairn.restore(memory)
    await rig.check(request)
    cairn.forget(memory)
    await rig.advance(400 * DAY)
    assert (await rig.show(request))["state"] == "reappeared"
    await rig.post(f"/v1/requests/{request['id']}/ack")
    await rig.advance(DAY)
    assert verdict(await rig.show(request)) == ("stopped", "watch_expired")


async def test_a_watch_does_not_expire_while_an_erasure_is_open(rig, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    named, whole = await erase(rig, memory), await erase(rig)
    for erasure in (named, whole):
        await rig.advance(400 * DAY)
        assert (await rig.show(request))["topic"] == TOPIC
        await confirm(rig, erasure)
    await rig.advance(DAY)
    ended = await rig.show(request)
    assert (ended["state"], ended["topic"], ended["memory_id"]) == ("stopped", None, memory)


async def test_an_erasure_outlives_the_private_id_that_it_named(start_rig, cairn):
    rig = await start_rig(targets={"work": private(cairn)})
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    erasure = await erase(rig, memory)
    assert (await stop(rig, request, expect=(409,)))["error"] == "erasure_open"
    await stop(rig, request, force=True)

    assert "1 of those" in (await rig.get("/v1/erasures/1/letter"))["text"]
    made = await report(rig, erasure=erasure["id"])
    assert [one["id"] for one in made.json()["requests"]] == [request["id"]]
    assert memory not in made.text + (await report(rig, "html")).text
    await withdraw(rig, erasure)
    assert (await report(rig)).json()["requests"][0]["purge"] == "no purge request"


async def test_closing_an_erasure_wipes_private_ids_that_nothing_watches(start_rig, cairn):
    rig = await start_rig(targets={"work": private(cairn)})
    await rig.track("work", "robin-root-canal", TOPIC)
    erasure = await erase(rig, "robin-root-canal", "sam-divorce")
    rig.config["targets"] = {}
    await rig.restart()
    closed = await confirm(rig, erasure)
    assert (closed["memory_count"], closed["memory_ids"]) == (2, ["robin-root-canal"])
