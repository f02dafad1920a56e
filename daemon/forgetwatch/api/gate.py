"""What every HTTP request passes first: the token, the size limit, and the last-resort error."""

import hmac
import re
from collections.abc import Callable
from typing import Annotated, NamedTuple

from fastapi import Depends, Request, Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from forgetwatch.errors import Refused
from forgetwatch.logs import describe, log
from forgetwatch.service.daemon import Daemon
from forgetwatch.words import MAX_BODY

_NAME = re.compile(r"[\w.@-]{1,64}", re.ASCII)


class Caller(NamedTuple):
    actor: str
    """For the history: which token, and the name that the caller gave for itself."""
    may_write: bool


def read_only() -> Refused:
    return Refused("read_only", "the viewer token can only read", 403)


def tokens(daemon: Daemon) -> dict[str, str]:
    """By role."""
    viewer = daemon.ctx.config.viewer_token
    return {"api": daemon.api_token} | ({"viewer": viewer.get_secret_value()} if viewer else {})


def role_of(daemon: Daemon, token: str) -> str | None:
    given = token.encode(errors="replace")
    return next(
        (role for role, one in tokens(daemon).items() if hmac.compare_digest(one.encode(), given)),
        None,
    )


class Gate:
    def __init__(
        self, app: ASGIApp, daemon: Daemon, refuse: Callable[[Request, Refused], Response]
    ) -> None:
        self._app, self._daemon, self._refuse = app, daemon, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        started = False

        async def sending(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                message["headers"] += [
                    (b"cache-control", b"no-store"),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        async def refuse(refusal: Refused) -> None:
            await self._refuse(Request(scope), refusal)(scope, receive, sending)

        if refusal := self._authorize(scope, headers):
            return await refuse(refusal)
        too_large = Refused(
            "too_large", f"a request's body is limited to {MAX_BODY >> 20} MiB", 413
        )
        if int(headers.get("content-length") or 0) > MAX_BODY:
            return await refuse(too_large)
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > MAX_BODY:
                return await refuse(too_large)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        try:
            await self._app(scope, replay, sending)
        except Exception as failure:
            log.error("internal_error", **describe(failure))
            if started:
                raise
            await refuse(Refused("internal_error", "forgetwatch failed; its log says where", 500))

    def _authorize(self, scope: Scope, headers: Headers) -> Refused | None:
        if not scope["path"].startswith(("/v1/", "/openapi")):
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        role = role_of(self._daemon, token.strip()) if scheme.lower() == "bearer" else None
        if role is None:
            return Refused(
                "unauthorized", "send the API token as `Authorization: Bearer <token>`", 401
            )
        if role == "viewer" and scope["method"] not in ("GET", "HEAD"):
            return read_only()
        name = headers.get("forgetwatch-actor", "")
        scope["caller"] = Caller(f"{role}:{name}" if _NAME.fullmatch(name) else role, role == "api")
        return None


async def _daemon(request: Request) -> Daemon:
    daemon: Daemon = request.app.state.daemon
    return daemon


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


TheDaemon = Annotated[Daemon, Depends(_daemon)]
TheCaller = Annotated[Caller, Depends(_caller)]
