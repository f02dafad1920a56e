"""What every HTTP request passes first: the token, the size limit, and the last-resort error."""

import hmac
import re
from typing import Annotated, NamedTuple

from fastapi import Depends, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from forgetwatch.logs import describe, log
from forgetwatch.service.daemon import Daemon

MAX_BODY = 2 << 20
_NAME = re.compile(r"[\w.@-]{1,64}", re.ASCII)


class Caller(NamedTuple):
    actor: str
    """For the history: which token, and the name that the caller gave for itself."""
    may_write: bool


def error(status: int, code: str, detail: str) -> JSONResponse:
    headers = {"www-authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"error": code, "detail": detail}, status, headers)


def role_of(daemon: Daemon, token: str) -> str | None:
    viewer = daemon.ctx.config.viewer_token
    known = {"api": daemon.api_token, "viewer": viewer.get_secret_value() if viewer else ""}
    given = token.encode(errors="replace")
    return next(
        (role for role, one in known.items() if one and hmac.compare_digest(one.encode(), given)),
        None,
    )


class Gate:
    def __init__(self, app: ASGIApp, daemon: Daemon) -> None:
        self._app, self._daemon = app, daemon

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if refusal := self._authorize(scope, headers):
            return await refusal(scope, receive, send)
        too_large = error(413, "too_large", f"a request's body is limited to {MAX_BODY >> 20} MiB")
        if int(headers.get("content-length") or 0) > MAX_BODY:
            return await too_large(scope, receive, send)
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > MAX_BODY:
                return await too_large(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]
        started = False

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def sending(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                message["headers"] += [
                    (b"cache-control", b"no-store"),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            await self._app(scope, replay, sending)
        except Exception as failure:
            log.error("internal_error", **describe(failure))
            if started:
                raise
            await error(500, "internal_error", "forgetwatch failed; its log says where")(
                scope, receive, send
            )

    def _authorize(self, scope: Scope, headers: Headers) -> JSONResponse | None:
        if not scope["path"].startswith(("/v1/", "/openapi")):
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        role = role_of(self._daemon, token.strip()) if scheme.lower() == "bearer" else None
        if role is None:
            return error(
                401, "unauthorized", "send the API token as `Authorization: Bearer <token>`"
            )
        if role == "viewer" and scope["method"] not in ("GET", "HEAD"):
            return error(403, "read_only", "the viewer token can only read")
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
