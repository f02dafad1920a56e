"""The application: routes, and how errors are answered."""

from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from forgetwatch import __version__
from forgetwatch.api import erasures, health, observations, reports, requests, targets
from forgetwatch.api.fields import Problem
from forgetwatch.api.gate import Gate, error
from forgetwatch.config.load import explain
from forgetwatch.errors import Refused, StoreUnavailable
from forgetwatch.service.daemon import Daemon

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused; nothing was stored"},
    422: {"model": Problem, "description": "Bad input; nothing was stored"},
    503: {"model": Problem, "description": "The database is unavailable"},
}


def build_app(daemon: Daemon) -> FastAPI:
    # FastAPI's documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="forgetwatch",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.daemon = daemon
    app.add_middleware(Gate, daemon=daemon)
    # The gate checks the token before any body is read. This only puts it in the OpenAPI document.
    documented = [Depends(HTTPBearer(auto_error=False))]
    for part in (requests, erasures, targets, observations, reports, health):
        app.include_router(part.router, dependencies=documented, responses=_PROBLEMS)
    app.include_router(health.open_router)

    @app.exception_handler(Refused)
    async def refused(_: Request, refusal: Refused) -> JSONResponse:
        return error(refusal.status, refusal.code, str(refusal))

    @app.exception_handler(StoreUnavailable)
    async def unavailable(_: Request, cause: StoreUnavailable) -> JSONResponse:
        return error(503, "database_unavailable", str(cause))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, problems: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer would repeat the input.
        causes = [
            explain(one, list(one["loc"][1:] or one["loc"])) for one in problems.errors()[:20]
        ]
        return error(422, "invalid", "; ".join(causes).encode(errors="replace").decode())

    @app.exception_handler(HTTPException)
    async def plain(_: Request, problem: HTTPException) -> JSONResponse:
        answer = error(problem.status_code, f"http_{problem.status_code}", problem.detail)
        answer.headers.update(problem.headers or {})
        return answer

    return app
