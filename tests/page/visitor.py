"""A cookie jar and forms, for a Rig's page."""

import html
import re

import httpx

from forgetwatch.api.app import build_app

VIEWER = "a-viewer-token-of-thirty-two-characters"
TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"


class Visitor(httpx.AsyncClient):
    def __init__(self, rig, base_url="http://forgetwatch.test", **options):
        transport = httpx.ASGITransport(build_app(rig.daemon))
        super().__init__(transport=transport, base_url=base_url, follow_redirects=True, **options)

    async def csrf(self):
        return field(await self.get("/sign-in"), "csrf")

    async def submit(self, path, **fields):
        return await self.post(path, data={"csrf": await self.csrf(), **fields})

    async def sign_in(self, token):
        assert (await self.submit("/sign-in", token=token)).url.path == "/"
        return self

    async def is_signed_in(self):
        return (await self.get("/")).url.path == "/"


def field(response, name):
    return html.unescape(re.search(f'name="{name}" value="([^"]*)"', response.text)[1])


def words(response):
    """What a reader sees."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())
