"""What the pages say, and how they fail."""

import html
import re
import sqlite3
from contextlib import closing

import httpx
import pytest

from forgetwatch.api.app import build_app
from forgetwatch.api.gate import MAX_BODY
from forgetwatch.words import DAY, HOUR
from forgetwatch_sandbox.hosted import HostedFault
from tests.page.visitor import TEXT, TOPIC, VIEWER, Visitor, field, words
from tests.support import configs


def listed(response):
    return [int(number) for number in re.findall(r">Request (\d+)</a>", response.text)]


def older(response):
    found = re.search(r'rel="next" href="([^"]*)"', response.text)
    return found and response.url.join(html.unescape(found[1]))


async def test_the_overview_is_calm_only_when_all_is_known_to_be_well(rig, operator, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    assert "Nothing needs attention" in words(await operator.get("/"))
    cairn.faults.add(HostedFault.REJECTED_TOKEN)
    await rig.check(request)
    assert "Some checks could not tell" in words(await operator.get("/"))
    cairn.faults.clear()
    cairn.restore(memory)
    await rig.check(request)
    page = await operator.get("/")
    assert re.search(
        "1 thing needs attention.*1 reappeared.*no purge request.*Targets", words(page)
    )
    assert 'href="./requests?target=work&amp;state=reappeared"' in page.text


async def test_a_target_shows_its_control_budget_and_real_pass(start_rig, cairn):
    work = configs.hosted(cairn)
    rig = await start_rig(targets={"work": work}, viewer_token=VIEWER)
    rows = [{"target": "work", "memory_id": f"m{n}", "topic": f"t{n}"} for n in range(200)]
    await rig.post("/v1/requests/batch", requests=rows)
    shown = words(await (await Visitor(rig).sign_in(VIEWER)).get("/"))
    assert work["control"]["id"] in shown and "60 of 60 daily calls left" in shown
    assert re.search(r"One pass [\d.]+d , not the scheduled 1d", shown)


async def test_a_target_that_left_the_config_is_still_shown(rig, operator, cairn):
    await rig.forget("work", cairn.remember(TEXT), TOPIC)
    rig.config["targets"] = {}
    await rig.reload()
    assert "not in this config" in words(await operator.get("/"))
    assert (await operator.get("/requests/1")).status_code == 200


async def test_paging_keeps_the_search_and_no_url_holds_its_words(rig, operator):
    rows = [
        {"target": "work", "memory_id": f"m{n}", "topic": "dentist" if n % 2 else "travel"}
        for n in range(1, 121)
    ]
    await rig.post("/v1/requests/batch", requests=rows)
    pages = [await operator.submit("/requests", words="DENT", target="work", state="pending")]
    while url := older(pages[-1]):
        pages.append(await operator.get(url))
    assert [number for page in pages for number in listed(page)] == list(range(119, 0, -2))
    assert [field(page, "words") for page in pages] == ["DENT"] * 3
    assert not [page.url for page in pages if "DENT" in str(page.url)]
    assert listed(await operator.submit("/requests", state="absent")) == []

    other = await Visitor(rig).sign_in(rig.daemon.api_token)
    for url in (pages[0].url, "/requests?search=é", "/requests?search=AAAA"):
        answer = await other.get(url)
        assert field(answer, "words") == "" and "another session" in words(answer)


async def test_a_request_shows_its_runs_newest_first(rig, operator, cairn, clock):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    clock.advance(HOUR)
    await rig.check(request)
    cairn.restore(memory)
    shown = words(await operator.submit("/requests/1/check"))
    assert re.search(
        "Checks ! reappeared .* 1 check .* absent not returned "
        "2027-01-04 09:00:00 to 2027-01-04 10:00:00 2 checks longest gap 1h",
        shown,
    )
    assert "Checked just now: reappeared." in shown
    assert "Forget outcome" in shown and "root canal" not in shown
    refused = await operator.submit("/requests/1/ack")
    assert refused.status_code == 409 and "no clean round" in words(refused)


async def test_lookalikes_and_leftover_bytes_are_shown_apart_from_recall(rig, operator, cairn):
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    await rig.post("/v1/requests/1/scan", files=[{"path": "/srv/<b>.db", "result": "text"}])
    shown = words(await operator.get("/requests/1"))
    assert re.search("recalled\\? ✓ absent .* found on disk .* /srv/<b>.db holds the text", shown)
    copy = cairn.remember(TEXT)
    await rig.check(request)
    assert re.search(f"Lookalikes .* {copy} .* not ack", words(await operator.get("/requests/1")))
    assert "not acknowledged" not in words(await operator.submit("/requests/1/ack"))
    assert (await rig.show(request))["state"] == "absent"


async def test_an_ended_watch_shows_no_topic_and_no_check(rig, operator, cairn):
    await rig.forget("work", cairn.remember(TEXT), TOPIC)
    await rig.post("/v1/requests/1/stop")
    shown = words(await operator.get("/requests/1"))
    assert "stopped" in shown and TOPIC not in shown and "Check now" not in shown


@pytest.mark.parametrize(
    ("days", "said", "filled"),
    [
        (0, "60 days left", 0),
        (15, "45 days left", 25),
        (57, "3 days left", 95),
        (63, "3 days overdue", 100),
    ],
)
async def test_the_bar_follows_the_deadline(rig, clock, days, said, filled):
    await rig.post("/v1/erasures", target="work")
    clock.advance(days * DAY)
    viewer = await Visitor(rig).sign_in(VIEWER)
    for path in ("/erasures", "/erasures/1"):
        page = await viewer.get(path)
        assert float(re.search(r'class="fill" width="([\d.]+)%"', page.text)[1]) == filled
        assert said in words(page) and said in words(await viewer.get("/"))


async def test_closed_erasures_say_how_they_ended(rig, clock):
    for _ in range(2):
        await rig.post("/v1/erasures", target="work")
    clock.advance(62 * DAY)
    await rig.post("/v1/erasures/1/confirm", reference="T-1")
    await rig.post("/v1/erasures/2/withdraw", reason="entered twice")
    clock.advance(DAY)
    operator = await Visitor(rig).sign_in(rig.daemon.api_token)
    confirmed, withdrawn = [words(await operator.get(f"/erasures/{n}")) for n in (1, 2)]
    assert "Confirmed after 62 days, late" in confirmed and "entered twice" in withdrawn
    assert "Confirm the purge" not in confirmed + withdrawn
    assert "Erasure 2" not in words(await operator.get("/erasures?state=confirmed"))


async def test_a_confirmed_purge_loses_its_tick_when_the_memory_returns(rig, operator, cairn):
    memory = cairn.remember(TEXT)
    await rig.forget("work", memory, TOPIC)
    await rig.post("/v1/erasures", target="work", memory_ids=[memory])
    await rig.post("/v1/erasures/1/confirm", reference="T-1")
    assert "✓ purge confirmed" in words(await operator.get("/requests/1"))
    cairn.restore(memory)
    assert "! purge confirmed" in words(await operator.submit("/requests/1/check"))


async def test_a_link_cannot_make_the_page_claim_an_action(rig, operator, cairn):
    await rig.check(await rig.track("work", cairn.remember(TEXT), TOPIC))
    await rig.post("/v1/erasures", target="work")
    for path in ("/requests/1?done=acknowledged", "/erasures/1?done=confirmed"):
        answer = await operator.get(path)
        assert answer.status_code == 200 and 'role="status"' not in answer.text


async def test_times_and_dates_are_in_the_configured_zone(rig, operator):
    rig.config["time_zone"] = "Asia/Taipei"
    await rig.reload()
    fields = {"target": "work", "memory_ids": "a\r\n\r\n b \r\n", "requested_at": "2027-01-01"}
    assert "Requested 2027-01-01 00:00:00" in words(
        await operator.submit("/erasures/new", **fields)
    )
    erasure = await rig.get("/v1/erasures/1")
    assert (erasure["requested_at"], erasure["memory_ids"]) == ("2026-12-31T16:00:00Z", ["a", "b"])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"memory_ids": " \r\n"}, "one of the two"),
        ({"whole_account": "on"}, "one of the two"),
        ({"memory_ids": "a\x00b"}, "control characters"),
        ({"requested_at": "2099-01-01"}, "in the future"),
        ({"requested_at": "soon"}, "requested_at:"),
        ({"target": "other"}, "no such target"),
        ({"target": ""}, "target: is required"),
    ],
)
async def test_a_refused_erasure_says_why_and_keeps_the_form(rig, operator, fields, cause):
    given = {"target": "work", "memory_ids": "m1", "reference": '"><i>'} | fields
    answer = await operator.submit("/erasures/new", **given)
    assert answer.is_client_error and cause in words(answer)
    assert field(answer, "reference") == '"><i>'
    assert (await rig.get("/v1/erasures"))["items"] == []


async def test_a_refused_confirmation_says_why_and_keeps_the_form(rig, operator):
    await rig.post("/v1/erasures", target="work")
    answer = await operator.submit("/erasures/1/confirm", reference="T", confirmed_at="2026-01-01")
    assert "before the purge was requested" in words(answer) and field(answer, "reference") == "T"
    assert (await rig.get("/v1/erasures/1"))["state"] == "open"


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/requests/9", 404, "there is no request 9"),
        ("/erasures/9", 404, "there is no erasure 9"),
        ("/requests/" + "9" * 30, 422, "id:"),
        ("/requests?state=gone", 422, "state:"),
        ("/requests/1/check", 405, "Method Not Allowed"),
        ("/reports/download?format=pdf", 422, "format:"),
        ("/reports/download?format=csv&since=2027-01-02&until=2027-01-01", 422, "must be after"),
        ("/a/b/c", 404, "Not Found"),
    ],
)
async def test_errors_are_pages_with_their_cause(operator, path, status, cause):
    answer = await operator.get(path)
    assert answer.status_code == status and cause in words(answer)
    sheet = re.search(r'rel="stylesheet" href="([^"]*)"', answer.text)[1]
    assert answer.url.join(sheet).path == "/style.css"


async def test_a_form_that_is_too_large_is_a_page_too(operator):
    answer = await operator.submit("/erasures/new", memory_ids="m" * MAX_BODY)
    assert answer.status_code == 413 and "Error: a request's body is limited" in words(answer)


async def test_a_broken_database_is_a_page_with_its_cause(rig):
    with closing(sqlite3.connect(rig.daemon.ctx.database.path)) as database:
        database.execute("ALTER TABLE targets RENAME TO away")
    visitor = await Visitor(rig).sign_in(VIEWER)
    for path in ("/", "/requests"):
        answer = await visitor.get(path)
        assert answer.status_code == 503 and "Error: the database failed" in words(answer)
    assert (await rig.api.get("/v1/status")).json()["error"] == "database_unavailable"


async def test_the_page_works_under_a_proxys_path(rig):
    app = httpx.ASGITransport(build_app(rig.daemon))

    async def proxy(request):
        assert request.url.path.startswith("/watch/")
        url = request.url.copy_with(raw_path=request.url.raw_path.removeprefix(b"/watch"))
        passed = httpx.Request(
            request.method, url, headers=request.headers, content=request.content
        )
        return await app.handle_async_request(passed)

    await rig.post("/v1/erasures", target="work")
    client = httpx.AsyncClient(transport=httpx.MockTransport(proxy), follow_redirects=True)
    form = await client.get("http://proxy.test/watch/erasures/1")
    fields = {name: field(form, name) for name in ("csrf", "next")}
    page = await client.post(form.url.join("sign-in"), data=fields | {"token": VIEWER})
    assert page.url.path == "/watch/erasures/1"
    for address in re.findall(r'href="([^"]*)"', page.text):
        assert (await client.get(page.url.join(html.unescape(address)))).status_code == 200
