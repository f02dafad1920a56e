"""The page's flows in Chromium, against the real process."""

import shutil
import subprocess

import httpx
import pytest
from playwright.async_api import async_playwright, expect

from tests.page.visitor import TEXT, TOPIC
from tests.support import configs
from tests.support.process import wait_for

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
MARKUP = '"></textarea><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}'

expect.set_options(timeout=60_000)


@pytest.fixture
async def browser():
    assert shutil.which("chromium"), "install Debian's chromium"
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
async def page(browser):
    """Fails the test if a page breaks its own Content-Security-Policy."""
    page, complaints = await browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("console", lambda message: complaints.append(message.text))
    yield page
    assert [text for text in complaints if "Content Security Policy" in text] == []


@pytest.fixture
def daemon(new_process, live_cairn, inbox):
    work = configs.hosted(live_cairn, daily_calls=10_000)
    return new_process(targets={"work": work}, receivers={"ops": configs.webhook(inbox)}).start()


def watch(daemon, action, memory_id, topic):
    body = {"target": "work", "memory_id": memory_id, "topic": topic, "action": action}
    return daemon.api.post("/v1/requests", json=body).raise_for_status().json()


async def sign_in(page, url, token):
    await page.goto(url)
    await page.get_by_label("Token").fill(token)
    await press(page, "Sign in")


async def press(page, name, role="button"):
    async with page.expect_navigation():
        await page.get_by_role(role, name=name, exact=True).click()


async def tab_to(page, name):
    for _ in range(40):
        await page.keyboard.press("Tab")
        if await page.evaluate("document.activeElement.textContent") == name:
            async with page.expect_navigation():
                return await page.keyboard.press("Enter")
    pytest.fail(f"the keyboard never reached {name}")


async def test_from_an_alert_to_its_acknowledgement_by_keyboard(page, daemon, live_cairn, inbox):
    memory = live_cairn.remember(TEXT)
    request = watch(daemon, "forget", memory, TOPIC)
    live_cairn.restore(memory)
    daemon.api.post(f"/v1/requests/{request['id']}/check").raise_for_status()
    (alert,) = wait_for(inbox.alerts)

    await page.goto(alert["data"]["url"])
    await expect(page.get_by_label("Token")).to_be_focused()
    await page.keyboard.type(daemon.token)
    await tab_to(page, "Sign in")
    assert page.url == alert["data"]["url"]
    await expect(page.locator(".answer").first).to_contain_text("reappeared")
    await expect(page.get_by_role("button", name="Acknowledge")).to_have_count(0)

    live_cairn.forget(memory)
    await tab_to(page, "Check now")
    await tab_to(page, "Acknowledge")
    await expect(page.locator(".answer").first).to_contain_text("absent")
    await expect(page.get_by_text("Acknowledged by api:page")).to_be_visible()
    wait_for(lambda: inbox.alerts()[-1]["data"]["status"] == "resolved")
    assert await page.evaluate("document.cookie") == ""

    await tab_to(page, "Sign out")
    await page.go_back()
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


async def test_an_erasure_from_search_to_report_with_markup_shown_as_text(page, daemon, tmp_path):
    memory, topic, asked, confirmed = (f"{what}{MARKUP}" for what in ("id", "t", "ask", "ok"))
    watch(daemon, "track", memory, topic)
    watch(daemon, "track", "another", "travel plans")

    async def shows(*texts):
        for text in texts:
            await expect(page.get_by_text(text, exact=True).first).to_be_visible()
        assert await page.locator("img, script").count() == 0

    await sign_in(page, f"{daemon.url}/requests", daemon.token)
    await page.get_by_role("searchbox").fill(topic)
    await press(page, "Search")
    await shows(memory, topic)
    assert "onerror" not in page.url
    await press(page, "Request 1", "link")
    await page.go_back()
    await expect(page.get_by_role("searchbox")).to_have_value(topic)
    await expect(page.locator("tbody tr")).to_have_count(1)
    await press(page, "Request 1", "link")
    await shows(memory, topic)

    await press(page, "Record an erasure", "link")
    await expect(page.get_by_label("Memory IDs")).to_have_value(memory)
    await page.get_by_label("Reference").fill(asked)
    await press(page, "Record")
    await shows(memory, asked, "60 days left")
    await press(page, "Overview", "link")
    await shows(asked)
    await press(page, "Erasure 1", "link")
    await page.get_by_label("Reference").fill(confirmed)
    await press(page, "Confirm the purge")
    await shows(asked, confirmed)
    erasure = daemon.api.get("/v1/erasures/1").json()
    assert (erasure["state"], erasure["memory_ids"]) == ("confirmed", [memory])

    for role, path in (("link", "erasures/1"), ("button", "reports")):
        await page.goto(f"{daemon.url}/{path}")
        for name, suffix in (("HTML", "html"), ("CSV", "csv"), ("Signed JSON", "json")):
            async with page.expect_download() as started:
                await page.get_by_role(role, name=name).click()
            download = await started.value
            assert download.suggested_filename.endswith(f".{suffix}")
            await download.save_as(saved := tmp_path / f"{role}.{suffix}")
            assert "ask" in saved.read_text() and "onerror" in saved.read_text()
    daemon.cli("verify", tmp_path / "link.json")
    assert "onerror" not in daemon.log


async def test_every_page_fits_a_phone_and_labels_its_fields(page, daemon):
    long = "W" * 200
    watch(daemon, "track", long, long[:80])
    body = {"target": "work", "memory_ids": [long], "reference": long}
    daemon.api.post("/v1/erasures", json=body).raise_for_status()
    await page.set_viewport_size({"width": 320, "height": 640})
    await sign_in(page, daemon.url, daemon.token)
    for path in ("", "requests", "requests/1", "erasures", "erasures/1", "erasures/new", "reports"):
        assert (await page.goto(f"{daemon.url}/{path}")).status == 200
        assert await page.evaluate("document.documentElement.scrollWidth") <= 320, path
        fields = page.locator("input:not([type=hidden]), select, textarea")
        assert await fields.evaluate_all("all => all.every(one => one.labels.length)"), path


async def test_under_tls_the_cookie_is_secure(browser, new_process, tmp_path):
    cert, key, token = tmp_path / "cert.pem", tmp_path / "key.pem", "t" * 32
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    subprocess.run([*make.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    daemon = new_process(tls={"cert": cert, "key": key}, api_token=token)
    daemon.launch()
    url = daemon.url.replace("http:", "https:")

    def listening():
        try:
            return httpx.get(f"{url}/readyz", verify=False, trust_env=False).is_success
        except httpx.TransportError:
            return False

    wait_for(listening)
    page = await browser.new_page(ignore_https_errors=True)
    await sign_in(page, url, token)
    await expect(page.get_by_role("heading", name="No target is configured")).to_be_visible()
    (cookie,) = await page.context.cookies()
    assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")
