"""What the daemon makes of the hook's reports."""

import json

import pytest

from forgetwatch.words import HOUR
from tests.stores.notes import TEXT, TOPIC
from tests.support import configs
from tests.support.rig import verdict

PROJECT, OTHER_PROJECT = "0123456789abcdef", "fedcba9876543210"
KEY = "The spare key for the greenhouse is under the blue watering can."


@pytest.fixture
async def rig(start_rig, cairn):
    targets = {"own": configs.hosted(cairn), "project": configs.hosted(cairn, PROJECT)}
    return await start_rig(targets=targets)


async def recall(rig, query, *memories, **more):
    memories = [{"scope": "", **memory} for memory in memories]
    body = {"target": "own", "by": "assistant", "query": query, "memories": memories, **more}
    await rig.post("/v1/observations/recall", **body)


async def forget(rig, cairn, memory, at=None):
    """The requests that watch it afterwards."""
    cairn.forget(memory)
    await rig.post("/v1/observations/forget", target="own", memory_id=memory, at=at)
    await rig.settle()
    return (await rig.get("/v1/requests", memory_id=memory))["items"]


async def unwatched(rig):
    return sum(one["unwatched_forgets"] for one in (await rig.get("/v1/status"))["targets"])


async def test_the_memorys_scope_picks_the_target_and_a_forget_counts_once(rig, cairn):
    memory, at = cairn.remember(TEXT, PROJECT), rig.clock.now()
    await recall(rig, TOPIC, {"id": memory, "text": TEXT, "scope": PROJECT})
    (request,) = await forget(rig, cairn, memory, at)
    assert (request["target"], request["state"], request["topic"]) == ("project", "absent", TOPIC)
    history = await rig.history(request)
    await rig.restart(5)
    assert await forget(rig, cairn, memory, at) == [request]
    assert await rig.history(request) == history

    rig.clock.advance(5)
    (again,) = await forget(rig, cairn, memory)
    assert again["id"] == request["id"]
    assert "tracked" in [entry["kind"] for entry in await rig.history(again)]


async def test_an_unwatched_scope_is_reported_and_watched_once_it_has_a_target(rig, cairn):
    memory = cairn.remember(TEXT, OTHER_PROJECT)
    await recall(rig, TOPIC, {"id": memory, "text": TEXT, "scope": OTHER_PROJECT})
    for _ in range(2):
        assert await forget(rig, cairn, memory) == []
        assert await unwatched(rig) == 1
    rig.config["targets"]["other"] = configs.hosted(cairn, OTHER_PROJECT)
    await rig.restart()
    await rig.settle()
    (request,) = (await rig.get("/v1/requests"))["items"]
    assert (request["target"], request["state"], await unwatched(rig)) == ("other", "absent", 0)


@pytest.mark.parametrize(
    ("query", "seen", "beside"),
    [
        (TEXT.upper(), {"text": TEXT}, []),
        ("dentist " * 11, {"text": TEXT}, []),
        (TOPIC, {}, []),
        (
            "I dread seeing my dentist",
            {"text": TEXT, "receipts": ["I dread seeing my dentist"]},
            [],
        ),
        (KEY, {"text": TEXT}, [{"id": "another", "text": KEY}]),
    ],
    ids=["its text", "too long", "text never seen", "its receipt", "another's text"],
)
async def test_a_query_that_could_be_a_copy_is_no_topic(rig, cairn, query, seen, beside):
    memory = cairn.remember(TEXT)
    await recall(rig, query, {"id": memory, **seen}, *beside)
    (request,) = await forget(rig, cairn, memory)
    assert (*verdict(request), request["topic"]) == ("unproven", "no_topic", None)

    await rig.call("PATCH", f"/v1/requests/{request['id']}", {"topic": TOPIC})
    assert verdict(await rig.check(request)) == ("unproven", "no_baseline")


async def test_a_query_that_repeats_an_earlier_forget_is_no_topic(rig, cairn):
    await rig.forget("own", cairn.remember(KEY), "greenhouse")
    memory = cairn.remember(TEXT)
    await recall(rig, KEY, {"id": memory, "text": TEXT})
    (request,) = await forget(rig, cairn, memory)
    assert request["topic"] is None


async def test_a_later_query_that_repeats_the_text_leaves_the_harmless_one(rig, cairn):
    memory = cairn.remember(TEXT)
    for query in (TOPIC, TEXT):
        await recall(rig, query, {"id": memory, "text": TEXT})
    (request,) = await forget(rig, cairn, memory)
    assert (request["topic"], request["state"]) == (TOPIC, "absent")


async def test_an_old_recall_gives_no_baseline(rig, cairn):
    memory = cairn.remember(TEXT)
    await recall(rig, TOPIC, {"id": memory, "text": TEXT})
    rig.clock.advance(HOUR + 1)
    (request,) = await forget(rig, cairn, memory)
    assert verdict(request) == ("unproven", "no_topic")


async def test_a_recall_that_names_no_scope_gives_no_baseline(rig, cairn):
    memory = cairn.remember(TEXT, OTHER_PROJECT)
    await recall(rig, TOPIC, {"id": memory, "text": TEXT, "scope": None})
    (request,) = await forget(rig, cairn, memory)
    assert verdict(request) == ("unproven", "no_baseline")


async def test_only_a_recall_that_began_after_the_forget_is_a_sighting(rig, cairn):
    memory, before = cairn.remember(TEXT, PROJECT), rig.clock.now() - 1
    request = await rig.forget("project", memory, TOPIC)
    rig.clock.advance(10)
    cairn.calls.clear()
    await recall(rig, TOPIC, {"id": memory}, at=before)
    await recall(rig, TOPIC, {"id": memory}, took_seconds=11)
    assert (await rig.show(request))["state"] == "absent"
    await recall(rig, TOPIC, {"id": memory})
    assert verdict(await rig.show(request)) == ("reappeared", "returned_to_assistant")
    assert cairn.calls == []


async def test_a_bad_spool_file_is_set_aside_and_holds_up_no_other(rig):
    good = {"target": "own", "memory_id": "m", "at": rig.clock.now()}
    changes = [{"target": "gone"}, {"memory_id": 5}, {"memory_id": ""}, {"at": "x"}, {"at": -1}]
    texts = ["", "[]", *(json.dumps(good | change) for change in changes), json.dumps(good)]
    spool = rig.state_dir / "spool"
    spool.mkdir()
    for number, text in enumerate(texts):
        (spool / f"{number}.json").write_text(text)
    await rig.settle()
    assert [one["memory_id"] for one in (await rig.get("/v1/requests"))["items"]] == ["m"]
    assert [path.suffix for path in spool.iterdir()] == [".refused"] * 7
