"""Signing in and out, and the stylesheet: all that is served without a session."""

import re
from importlib.resources import files
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from forgetwatch.api.gate import TheDaemon, role_of
from forgetwatch.logs import log
from forgetwatch.page import session as sessions
from forgetwatch.page.guards import Posted, Reader
from forgetwatch.page.rendering import redirect, render
from forgetwatch.page.session import GUEST

router = APIRouter()

_STYLE = files("forgetwatch.page").joinpath("style.css").read_bytes()
_PLACE = re.compile(r"(?:requests|erasures|reports)(?:/[0-9]{1,19}|/new)?(?:\?[\w=&%.-]*)?", re.A)


def _place(wanted: str) -> str:
    """The page of ours that `wanted` starts with, or else the overview."""
    found = _PLACE.match(wanted)
    return found[0] if found else ""


async def ask_to_sign_in(request: Request, _: Exception) -> Response:
    # After a form, that is the page that held it. The form itself is not sent again.
    query = request.scope["query_string"].decode("latin-1")
    wanted = request.scope["path"][1:] + (f"?{query}" if query else "")
    return redirect(request, "sign-in", next=_place(wanted))


@router.get("/style.css")
async def stylesheet() -> Response:
    return Response(_STYLE, media_type="text/css")


@router.get("/sign-in")
async def form(
    request: Request, daemon: TheDaemon, wanted: Annotated[str, Query(alias="next")] = ""
) -> Response:
    session, cookie = sessions.read(daemon, request), Response()
    if session and session.role != GUEST:
        return redirect(request, _place(wanted))
    # An existing one is kept, as the form may be open in another tab too.
    session = session or sessions.begin(daemon, cookie, GUEST)
    page = render(request, "sign_in.html", session=session, next=_place(wanted))
    for value in cookie.headers.getlist("set-cookie"):
        page.headers.append("set-cookie", value)
    return page


@router.post("/sign-in")
async def sign_in(request: Request, daemon: TheDaemon, fields: Posted) -> Response:
    place = _place(fields.get("next", ""))
    if (role := role_of(daemon, fields.get("token", ""))) is None:
        log.warning("sign_in_refused")
        cause = "that is neither the API token nor the viewer token"
        return render(request, "sign_in.html", 403, next=place, error=cause)
    response = redirect(request, place)
    sessions.begin(daemon, response, role)
    return response


@router.post("/sign-out")
async def sign_out(request: Request, daemon: TheDaemon, _: Reader, __: Posted) -> Response:
    response = redirect(request, "sign-in")
    sessions.end(daemon, response)
    return response
