"""The cookie, CSRF tokens, and what a viewer or a stranger gets."""

import pytest

from forgetwatch.page.session import LIFETIME
from tests.page.visitor import TEXT, TOPIC, VIEWER, Visitor, field, words

PAGES = ["/", "/requests", "/requests/1", "/erasures", "/erasures/1", "/reports"]
DOWNLOADS = [f"/reports/download?format={form}" for form in ("html", "csv", "json")]
ACTIONS = {
    "/requests/1/check": {},
    "/requests/1/ack": {},
    "/erasures/new": {"target": "work", "whole_account": "on"},
    "/erasures/1/confirm": {"reference": "T-2"},
}


@pytest.fixture
async def memory(rig, cairn):
    """With something for each action to change."""
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    cairn.restore(memory)
    await rig.check(request)
    cairn.forget(memory)
    assert (await rig.check(request))["can_acknowledge"]
    await rig.post("/v1/erasures", target="work", memory_ids=[memory])
    return memory


async def everything(rig):
    return await rig.get("/v1/requests"), await rig.get("/v1/erasures")


async def test_a_stranger_gets_only_the_form_and_the_stylesheet(rig, memory):
    stranger, before = Visitor(rig), await everything(rig)
    for path in [*PAGES, *DOWNLOADS, "/erasures/new", "/requests/99", "/requests/x"]:
        answer = await stranger.get(path)
        assert answer.url.path == "/sign-in", path
        assert memory not in answer.text and "work" not in words(answer)
    # The sign-in form's own cookie and CSRF token open nothing else.
    for path, fields in (ACTIONS | {"/requests": {}}).items():
        assert (await stranger.submit(path, **fields)).url.path == "/sign-in"
    assert await everything(rig) == before
    assert (await stranger.get("/style.css")).headers["content-type"].startswith("text/css")


async def test_the_cookie_does_not_open_the_api_nor_is_the_page_part_of_it(rig, operator):
    assert (await operator.get("/v1/status")).json()["error"] == "unauthorized"
    paths = {path for path in (await rig.get("/openapi.json"))["paths"] if path[:4] != "/v1/"}
    assert paths == {"/metrics", "/healthz", "/readyz"}


@pytest.mark.parametrize("token", ["", "wrong", "密碼"])
async def test_a_wrong_token_is_refused(rig, token):
    visitor = Visitor(rig)
    answer = await visitor.submit("/sign-in", token=token, next="requests/7")
    assert (answer.status_code, field(answer, "next")) == (403, "requests/7")
    assert "neither the API token nor the viewer token" in words(answer)
    assert not await visitor.is_signed_in()


@pytest.mark.parametrize("public_url", [None, "http://watch.test", "https://watch.test"])
async def test_the_cookie_is_guarded_and_holds_no_token(start_rig, public_url):
    rig = await start_rig(public_url=public_url)
    answer = await Visitor(rig, public_url or "http://watch.test").submit(
        "/sign-in", token=rig.daemon.api_token
    )
    cookie = answer.history[0].headers["set-cookie"]
    secure = public_url == "https://watch.test"
    flags = {"HttpOnly", "SameSite=lax", "Path=/", f"Max-Age={LIFETIME}"}
    assert set(cookie.split("; ")[1:]) == flags | ({"Secure"} if secure else set())
    assert cookie.startswith("__Host-") == secure
    assert rig.daemon.api_token not in cookie + answer.text


async def test_a_session_expires(operator, clock):
    clock.advance(LIFETIME - 1)
    assert await operator.is_signed_in()
    clock.advance(1)
    assert not await operator.is_signed_in()


async def test_signing_out_drops_the_cookie(operator, viewer):
    for visitor in (operator, viewer):
        assert (await visitor.submit("/sign-out")).url.path == "/sign-in"
        assert not await visitor.is_signed_in()


async def test_only_a_daemon_with_the_same_key_and_token_accepts_the_cookie(start_rig):
    shared = {"api_token": "t" * 32, "secret_key": "k" * 32}
    visitor = await Visitor(await start_rig(**shared)).sign_in("t" * 32)
    for change in ({}, {"api_token": "u" * 32}, {"secret_key": "l" * 32}):
        other = Visitor(await start_rig(**shared | change), cookies=visitor.cookies)
        assert await other.is_signed_in() == (not change)


@pytest.mark.parametrize("token", [None, "n" * 32])
async def test_changing_a_token_ends_its_sessions_alone(rig, operator, viewer, token):
    rig.config["viewer_token"] = token
    await rig.reload()
    assert (await operator.is_signed_in(), await viewer.is_signed_in()) == (True, False)


async def test_an_altered_cookie_is_no_session(rig, viewer):
    ((name, value),) = viewer.cookies.items()
    _, expires, nonce, signature = value.split(".")
    for altered in (
        f"api.{expires}.{nonce}.{signature}",
        f"viewer.{expires}0.{nonce}.{signature}",
        f"viewer.{expires}.{nonce}.{await viewer.csrf()}",
        *(value[:-1], "api", "api..", "", "api.x.y.é"),
    ):
        headers = {"cookie": f"{name}={altered}".encode()}
        answer = await Visitor(rig).get("/", headers=headers, follow_redirects=False)
        assert (answer.status_code, answer.headers["location"]) == (303, "./sign-in")


async def test_every_form_needs_its_own_sessions_csrf_token(rig, operator, memory):
    others = await (await Visitor(rig).sign_in(rig.daemon.api_token)).csrf()
    forms = ACTIONS | {"/requests": {}, "/sign-out": {}, "/sign-in": {"token": VIEWER}}
    before, own = await everything(rig), await operator.csrf()
    for path, fields in forms.items():
        for csrf, site in (
            *(({}, "same-origin"), ({"csrf": "é"}, "none"), ({"csrf": others}, "same-origin")),
            *(({"csrf": own}, "same-site"), ({"csrf": own}, "cross-site")),
        ):
            answer = await operator.post(path, data=fields | csrf, headers={"sec-fetch-site": site})
            assert answer.status_code == 403 and "nothing was done" in words(answer)
            assert "set-cookie" not in answer.headers
    assert await everything(rig) == before


async def test_signing_in_needs_the_forms_cookie_and_replaces_it(rig):
    visitor = Visitor(rig)
    form = {"csrf": await visitor.csrf(), "token": rig.daemon.api_token}
    assert (await Visitor(rig).post("/sign-in", data=form)).status_code == 403
    assert await visitor.csrf() == form["csrf"], "a second tab must not spoil the first"
    assert (await visitor.post("/sign-in", data=form)).url.path == "/"
    assert await visitor.csrf() != form["csrf"]


@pytest.mark.parametrize("path", [*PAGES, "/requests?target=work&state=absent"])
async def test_signing_in_returns_to_the_page(rig, memory, path):
    visitor = Visitor(rig)
    wanted = field(await visitor.get(path), "next")
    answer = await visitor.submit("/sign-in", token=VIEWER, next=wanted)
    assert (answer.status_code, answer.url.raw_path.decode()) == (200, path)


async def test_a_form_sent_too_late_returns_to_its_page(operator, memory, clock):
    csrf = await operator.csrf()
    clock.advance(LIFETIME)
    answer = await operator.post("/requests/1/ack", data={"csrf": csrf})
    assert field(answer, "next") == "requests/1"


async def test_signing_in_never_leads_elsewhere(rig):
    for wanted, expected in {
        "https://elsewhere.test/": "./",
        "//elsewhere.test": "./",
        "/\\elsewhere.test": "./",
        "javascript:alert(1)": "./",
        "../v1/status": "./",
        "requests/../..//elsewhere.test": "./requests",
        "requests\r\nx-injected: 1": "./requests",
    }.items():
        visitor = Visitor(rig)
        posted = await visitor.submit("/sign-in", token=VIEWER, next=wanted)
        again = await visitor.get("/sign-in", params={"next": wanted})
        assert [one.history[0].headers["location"] for one in (posted, again)] == [expected] * 2


async def test_a_viewer_sees_no_topics_and_no_actions(viewer, operator, memory):
    for path in PAGES + DOWNLOADS:
        answer = await viewer.get(path)
        assert answer.status_code == 200 and TOPIC not in answer.text
        assert not [action for action in ACTIONS if action in answer.text]
    assert TOPIC in (await operator.get("/requests/1")).text
    assert memory in (await viewer.submit("/requests", words=memory[:8])).text
    assert memory not in (await viewer.submit("/requests", words="dentist")).text


async def test_a_viewer_cannot_act(rig, viewer, memory):
    before = await everything(rig)
    for path, fields in ACTIONS.items():
        answer = await viewer.submit(path, **fields)
        assert answer.status_code == 403 and "the viewer token can only read" in words(answer)
    assert (await viewer.get("/erasures/new")).status_code == 403
    assert await everything(rig) == before


async def test_every_page_forbids_scripts_frames_and_caching(rig, operator, memory):
    answers = [await operator.get(path) for path in [*PAGES, "/erasures/new", "/nowhere"]]
    for answer in [*answers, await Visitor(rig).get("/sign-in")]:
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "script" not in policy and "unsafe" not in policy
        assert answer.headers["cache-control"] == "no-store"
