"""The application: routes, and how errors are answered."""

from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from forgetwatch import __version__
from forgetwatch.api import batch, erasures, health, observations, reports, requests, targets
from forgetwatch.api.fields import Problem
from forgetwatch.api.gate import Gate
from forgetwatch.config.load import explain
from forgetwatch.errors import Refused, StoreUnavailable
from forgetwatch.page import routes as page
from forgetwatch.page.guards import SignInFirst
from forgetwatch.page.rendering import error_page
from forgetwatch.page.signing_in import ask_to_sign_in
from forgetwatch.service.daemon import Daemon

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused; nothing was stored"},
    422: {"model": Problem, "description": "Bad input; nothing was stored"},
    503: {"model": Problem, "description": "The database is unavailable"},
}
_FOR_PROGRAMS = ("/v1", "/openapi", "/metrics", "/healthz", "/readyz")


def _refuse(request: Request, refusal: Refused) -> Response:
    if not request.scope["path"].startswith(_FOR_PROGRAMS):
        return error_page(request, refusal.status, str(refusal))
    headers = {"www-authenticate": "Bearer"} if refusal.status == 401 else None
    return JSONResponse({"error": refusal.code, "detail": str(refusal)}, refusal.status, headers)


def build_app(daemon: Daemon) -> FastAPI:
    # FastAPI's documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="forgetwatch",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # An OpenTelemetry agent would be given queries and error messages, with IDs and topics.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.daemon = daemon
    app.add_middleware(Gate, daemon=daemon, refuse=_refuse)
    # The gate checks the token before any body is read. This only puts it in the OpenAPI document.
    documented = [Depends(HTTPBearer(auto_error=False))]
    for part in (requests, batch, erasures, targets, observations, reports, health):
        app.include_router(part.router, dependencies=documented, responses=_PROBLEMS)
    app.include_router(health.open_router)
    app.include_router(page.router)
    app.add_exception_handler(SignInFirst, ask_to_sign_in)

    @app.exception_handler(Refused)
    async def refused(request: Request, refusal: Refused) -> Response:
        return _refuse(request, refusal)

    @app.exception_handler(StoreUnavailable)
    async def unavailable(request: Request, cause: StoreUnavailable) -> Response:
        return _refuse(request, Refused("database_unavailable", str(cause), 503))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, problems: RequestValidationError) -> Response:
        # FastAPI's own answer would repeat the input.
        causes = [
            explain(one, list(one["loc"][1:] or one["loc"])) for one in problems.errors()[:20]
        ]
        detail = "; ".join(causes).encode(errors="replace").decode()
        return _refuse(request, Refused("invalid", detail, 422))

    @app.exception_handler(HTTPException)
    async def plain(request: Request, problem: HTTPException) -> Response:
        status = problem.status_code
        answer = _refuse(request, Refused(f"http_{status}", problem.detail, status))
        answer.headers.update(problem.headers or {})
        return answer

    return app
