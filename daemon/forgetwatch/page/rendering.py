"""Pages and redirects. Every address is relative, so a proxy may serve them under any path."""

from functools import partial
from http import HTTPStatus
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from forgetwatch import __version__, advice
from forgetwatch.evidence.report import MEANINGS
from forgetwatch.page import session as sessions
from forgetwatch.page.session import GUEST
from forgetwatch.page.wording import FILTERS
from forgetwatch.service.daemon import Daemon
from forgetwatch.words import MAX_ID, ErasureState, State

PAGE_SIZE = 25

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "referrer-policy": "no-referrer",
}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("forgetwatch.page"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters |= FILTERS
_templates.globals.update(
    version=__version__,
    advice=advice,
    states=list(State),
    erasure_states=list(ErasureState),
    meanings=MEANINGS,
    MAX_ID=MAX_ID,
)


def link(request: Request, path: str = "", /, **query: object) -> str:
    """`path` starts at the page's root, with no slash."""
    root = "../" * (request.scope["path"].count("/") - 1) or "./"
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{root}{path}?{given}" if given else root + path


def redirect(request: Request, path: str = "", /, **query: object) -> RedirectResponse:
    return RedirectResponse(link(request, path, **query), HTTPStatus.SEE_OTHER)


def render(
    request: Request, template: str, status_code: int = 200, /, **shown: object
) -> HTMLResponse:
    """Reads nothing from the database, so that it can also say that the database is away."""
    daemon: Daemon = request.app.state.daemon
    session = sessions.read(daemon, request)
    common = {
        "link": partial(link, request),
        "session": session,
        "signed_in": session is not None and session.role != GUEST,
        "may_write": session is not None and session.caller.may_write,
        "done": request.query_params.get("done"),
        "error": None,
        "now": daemon.ctx.clock.now(),
        "zone": daemon.ctx.config.time_zone,
        "warnings": daemon.ctx.config.purge_warnings,
    }
    text = _templates.get_template(template).render(common | shown)
    return HTMLResponse(text.encode(errors="replace"), status_code, _HEADERS)


def error_page(request: Request, status: int, cause: str) -> HTMLResponse:
    return render(request, "error.html", status, heading=HTTPStatus(status).phrase, error=cause)
