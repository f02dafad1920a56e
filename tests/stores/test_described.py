"""Stores that are described by their calls: nothing but a clear answer may end as `absent`."""

import re

import pytest

from forgetwatch.errors import ConfigError
from tests.stores.notes import GET, SEARCH, TEXT, TOPIC, listing, record
from tests.support.configs import CONTROL_TEXT, CONTROL_TOPIC
from tests.support.rig import verdict

ABSENT = ("absent", "not_returned")
PAGINGS = {
    "page": listing("page"),
    "page-more": listing("page", more="more"),
    "page-total": listing("page", total="total"),
    "offset": listing("offset"),
    "offset-more": listing("offset", more="more", total="total"),
    "cursor": listing("cursor"),
    "cursor-more": listing("cursor", more="more"),
}
each_paging = pytest.mark.parametrize("call", PAGINGS.values(), ids=PAGINGS)


def fill(notes, count=13):
    notes.notes.update({f"n{number}": f"Note number {number}." for number in range(count)})


async def tracked(start_rig, target, memory_id="m"):
    rig = await start_rig(targets={"notes": target})
    return rig, await rig.track("notes", memory_id, TOPIC)


@each_paging
async def test_a_listing_is_read_to_its_end_whatever_the_cap(start_rig, notes, call):
    fill(notes)
    rig, request = await tracked(start_rig, notes.target({"list": call}))
    for notes.largest_page in (1000, 2, 1):
        assert verdict(await rig.check(request)) == ABSENT
    notes.notes["m"] = TEXT
    for sightings, notes.largest_page in enumerate((1000, 2, 1), 1):
        request = await rig.check(request)
        assert (*verdict(request), request["sightings"]) == (
            "reappeared",
            "returned_by_list",
            sightings,
        )


@each_paging
async def test_a_server_that_ignores_paging_proves_nothing(start_rig, notes, call):
    fill(notes)
    notes.notes["m"] = TEXT
    notes.bend = lambda asked, _: notes.answer(asked._replace(query={"limit": "5"}))
    rig, request = await tracked(start_rig, notes.target({"list": call}))
    assert verdict(await rig.check(request)) == ("inconclusive", "partial_reply")


async def test_pages_can_count_from_zero(start_rig, notes):
    notes.first_page = 0
    notes.users["ann"] = notes.notes = {"m": TEXT}
    fill(notes)
    notes.notes["control"] = CONTROL_TEXT
    rig, request = await tracked(start_rig, notes.target({"list": listing("page", first_page=0)}))
    assert (await rig.check(request))["state"] == "reappeared"


@pytest.mark.parametrize("paging", ["offset", "page-total"])
async def test_a_delete_between_two_pages_hides_nothing(start_rig, notes, paging):
    fill(notes, 4)
    notes.notes.update(m=TEXT, last="The last note.")

    def delete_one(*_):
        notes.notes.pop("n0", None)

    notes.bend = delete_one
    rig, request = await tracked(start_rig, notes.target({"list": PAGINGS[paging]}))
    assert (await rig.check(request))["state"] == "reappeared"


@pytest.mark.parametrize(
    ("paging", "field"),
    [("cursor", "next"), ("page-more", "more"), ("page-total", "total"), ("offset", "notes")],
)
async def test_a_renamed_field_does_not_end_a_listing(start_rig, notes, paging, field):
    fill(notes)
    notes.notes["m"] = TEXT
    notes.bend = lambda _, body: (200, {"new" if k == field else k: v for k, v in body.items()})
    rig, request = await tracked(start_rig, notes.target({"list": PAGINGS[paging]}))
    assert verdict(await rig.check(request)) == ("inconclusive", "unreadable_reply")


async def test_a_listing_without_paging_must_be_whole(start_rig, notes):
    call = {"path": "/notes", "query": {"limit": "{limit}"}, "memories": "notes", "total": "total"}
    fill(notes)
    rig, request = await tracked(start_rig, notes.target({"list": call}))
    assert verdict(await rig.check(request)) == ABSENT
    notes.largest_page = 3
    assert verdict(await rig.check(request)) == ("inconclusive", "partial_reply")


UNCLEAR = [
    *((status, {"notes": []}) for status in (202, 206, 301, 400, 401, 403, 410, 500, 503)),
    (204, b""),
    *((200, body) for body in (b"", b"<html>Sign in</html>", b'{"notes": [', b"[" * 100_000)),
    *((200, body) for body in (None, {}, [], "", 0, False, {"error": "busy"}, {"results": []})),
    *((200, {"notes": notes}) for notes in (None, {}, "", [None], [{}], [{"uuid": "m"}])),
    *((200, {"notes": [{"id": id_}]}) for id_ in (None, "", True, ["m"], 1.5)),
]


@pytest.mark.parametrize("read", ["get", "search", "list"])
async def test_an_unclear_reply_between_good_controls_is_inconclusive(start_rig, notes, read):
    fill(notes)
    rig, request = await tracked(start_rig, notes.target())
    assert verdict(await rig.check(request)) == ABSENT
    is_spoiled = {
        "get": lambda asked: asked.path == ["notes", "m"],
        "search": lambda asked: asked.query.get("q") == TOPIC,
        "list": lambda asked: "cursor" in asked.query,
    }[read]
    for reply in UNCLEAR + [(404, {})] * (read != "get"):
        notes.bend = lambda asked, _, reply=reply: reply if is_spoiled(asked) else None
        assert (await rig.check(request))["state"] == "inconclusive", reply


async def test_a_store_that_answers_everything_with_nothing_is_not_believed(start_rig, notes):
    rig, request = await tracked(start_rig, notes.target(scope={"user": "nobody"}))
    assert verdict(await rig.check(request)) == ("inconclusive", "control_missing")


async def test_a_404_must_have_the_configured_body(start_rig, notes):
    get = GET | {"not_found": "error == 'no such note'"}
    rig, request = await tracked(start_rig, notes.target({"get": get}))
    assert verdict(await rig.check(request)) == ABSENT
    for body in (b"<html>No route</html>", {"error": "no such route"}):
        notes.bend = lambda asked, _, body=body: (404, body) if "m" in asked.path else None
        assert (await rig.check(request))["state"] == "inconclusive"


async def test_a_get_that_returns_another_id_proves_nothing(start_rig, notes):
    notes.bend = lambda asked, _: (200, record(asked.path[1].lower(), TEXT))
    rig, request = await tracked(start_rig, notes.target({"get": GET}), "M")
    assert verdict(await rig.check(request)) == ("inconclusive", "unreadable_reply")


@pytest.mark.parametrize(
    "more", [{"ok": "fine"}, {"not_found": "`true`"}, {"text": "join(' ', body)"}]
)
async def test_a_sighting_counts_in_a_reply_that_is_otherwise_odd(start_rig, notes, more):
    notes.notes["m"] = TEXT
    rig, request = await tracked(start_rig, notes.target({"search": SEARCH | more}))
    assert (await rig.check(request))["state"] == "reappeared"


HOSTILE = [
    "a?q=1&b",
    "a#b",
    "a b+c",
    "%2e%2e",
    "{topic}",
    '"},{"',
    "記憶 😀",
    "a;b=c",
    "...",
    "\\d",
]


async def test_ids_topics_and_scope_values_stay_data(start_rig, notes):
    rig = await start_rig(targets={"notes": notes.target()})
    for value in HOSTILE:
        notes.users[value] = {"kept": CONTROL_TEXT, value: f"{TEXT} {value}"}
        notes.asked.clear()
        control = {"id": "kept", "topic": CONTROL_TOPIC}
        request = await rig.forget("notes", value, value, scope={"user": value}, control=control)
        assert verdict(request) == ABSENT
        assert list(notes.users[value]) == ["kept"]
        assert {asked.user for asked in notes.asked} == {value}
        searches = [asked.query for asked in notes.asked if asked.path == ["search"]]
        assert {tuple(one.items()) for one in searches} == {
            (("q", value),),
            (("q", CONTROL_TOPIC),),
        }


async def test_dot_segments_never_reach_a_path(start_rig, notes):
    rig = await start_rig(targets={"notes": notes.target()})
    control = {"id": "control", "topic": CONTROL_TOPIC}
    for value in (".", "..", "../control", "x/../control", "x\\..\\control"):
        refused = await rig.forget("notes", value, force=True, expect=[422])
        assert refused["error"] == "bad_memory_id"
        await rig.forget("notes", "m", scope={"user": value}, control=control, expect=[424])
    assert notes.asked == []


async def test_a_404_for_an_id_with_a_slash_may_be_about_the_route(start_rig, notes):
    rig, request = await tracked(start_rig, notes.target({"get": GET}), "a/b")
    assert verdict(await rig.check(request)) == ("inconclusive", "provider_error")


async def test_a_query_in_the_url_is_kept(start_rig, notes):
    target = notes.target(url=notes.url + "/users/{user}/?key=k%201")
    rig, request = await tracked(start_rig, target)
    assert verdict(await rig.check(request)) == ABSENT
    assert {asked.query["key"] for asked in notes.asked} == {"k 1"}


async def test_a_request_with_its_own_scope_is_proven_by_its_own_control(start_rig, notes):
    notes.users["bob"] = {"bobs": "Bob keeps a cactus.", "b1": TEXT}
    notes.notes["a1"] = "The spare key is under the blue watering can."
    rig = await start_rig(targets={"notes": notes.target()})
    own = {"scope": {"user": "bob"}, "control": {"id": "bobs", "topic": "cactus"}}
    for body, error in [
        ({"scope": own["scope"]}, "needs_control"),
        (own | {"scope": {"tenant": "x"}}, "bad_scope"),
    ]:
        assert (await rig.forget("notes", "b1", TOPIC, **body, expect=[422]))["error"] == error
    bobs, anns = await rig.forget("notes", "b1", TOPIC, **own), await rig.forget("notes", "a1")
    assert (*verdict(bobs), bobs["control_id"]) == (*ABSENT, "bobs")

    for request, control in ((bobs, "bobs"), (anns, "control")):
        (evidence,) = (await rig.get("/v1/report", request=request["id"]))["requests"]
        assert evidence["control_id"] == control
    del notes.users["bob"]["bobs"]
    await rig.advance(600)
    assert verdict(await rig.show(bobs)) == ("inconclusive", "control_missing")
    assert verdict(await rig.show(anns)) == ABSENT


@pytest.mark.parametrize(
    ("reply", "state", "outcome"),
    [
        ((200, {"deleted": True}), "reappeared", "forgotten"),
        ((200, {"deleted": False}), "forget_failed", "unknown"),
        ((200, b"<html>"), "forget_failed", "unknown"),
        ((404, {}), "forget_failed", "not_found"),
        ((403, {}), "forget_failed", "refused"),
    ],
)
async def test_a_forget_is_believed_as_far_as_its_reply_goes(
    start_rig, notes, reply, state, outcome
):
    def keep_it(asked, _):
        notes.notes["m"] = TEXT
        return reply if asked.method == "DELETE" else None

    notes.notes["m"], notes.bend = TEXT, keep_it
    rig = await start_rig(targets={"notes": notes.target()})
    request = await rig.forget("notes", "m", TOPIC)
    assert (request["state"], request["outcome"]) == (state, outcome)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scope": {}}, "url uses {user}"),
        ({"scope": {"user": "ann", "agent": "x"}}, "no call uses agent"),
        ({"url": "http://{user}.invalid"}, "cannot choose the host"),
        ({"get": GET | {"path": "/notes"}}, "calls.get must use {id}"),
        ({"get": GET | {"method": "DELETE"}}, "must be GET or POST"),
        ({"get": GET | {"not_found_status": [500]}}, "not_found_status"),
        ({"get": GET | {"memories": "notes["}}, "not a JMESPath expression"),
        ({"list": listing("cursor", next=None)}, "needs next"),
        ({"list": listing("cursor", path="/notes/{cursor}")}, "in its path"),
        ({"list": listing("page", path="/notes/{offset}")}, "only one of"),
        ({"list": listing("limit")}, "needs paging, more or total"),
        ({"list": listing("page", not_found_status=[404])}, "takes no not_found"),
    ],
)
async def test_a_description_that_could_mislead_is_refused(start_rig, notes, change, message):
    target = notes.target(change) if change.keys() & {"get", "list"} else notes.target(**change)
    with pytest.raises(ConfigError, match=re.escape(message)):
        await start_rig(targets={"notes": target})


@pytest.mark.parametrize(
    ("path", "reason"), [(["search"], "returned_by_recall"), (["notes"], "returned_by_list")]
)
async def test_one_read_that_still_serves_it_once_is_enough(start_rig, notes, path, reason):
    """A stale index, a replica that repairs itself, or an expiry that was half done."""
    rig, request = await tracked(start_rig, notes.target())
    assert verdict(await rig.check(request)) == ABSENT

    def serve_once(asked, body):
        if asked.path == path:
            body["notes"].append({"id": "m"})
            notes.bend = lambda *_: None

    notes.bend = serve_once
    for _ in range(2):
        assert verdict(await rig.check(request)) == ("reappeared", reason)
