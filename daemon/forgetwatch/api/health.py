"""Status, metrics and health."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from forgetwatch.api.gate import TheDaemon
from forgetwatch.views import metrics, status

router = APIRouter(tags=["status"])
open_router = APIRouter(tags=["status"])


@router.get("/v1/status")
async def get_status(daemon: TheDaemon, exact: bool = False) -> status.Status:
    """Past 100,000 requests the counts are a few seconds old, unless `exact` is asked for."""
    return await status.take(daemon.ctx, daemon.tally, exact=exact)


@open_router.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
async def get_metrics(daemon: TheDaemon) -> Response:
    text = await metrics.render(daemon.ctx, daemon.tally)
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")


@open_router.get("/healthz", responses={503: {"description": "The scheduler has stalled"}})
async def healthz(daemon: TheDaemon) -> JSONResponse:
    """Whether the process is alive and its scheduler is turning."""
    alive = daemon.jobs.making_progress()
    return JSONResponse({"alive": alive}, 200 if alive else 503)


@open_router.get("/readyz", responses={503: {"description": "Not ready"}})
async def readyz(daemon: TheDaemon) -> JSONResponse:
    """Whether requests can be stored. A target's health plays no part."""
    problems, warnings = await daemon.readiness()
    return JSONResponse(
        {"ready": not problems, "problems": problems, "warnings": warnings},
        503 if problems else 200,
    )
