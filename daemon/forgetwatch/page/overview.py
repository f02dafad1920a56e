"""The first page: what needs attention, the targets, and the purges that are awaited."""

from fastapi import APIRouter, Request, Response

from forgetwatch.api.gate import TheDaemon
from forgetwatch.page.rendering import render
from forgetwatch.views import erasures, status
from forgetwatch.views.erasures import ErasureView
from forgetwatch.words import ErasureState

router = APIRouter()

_ERASURES_SHOWN = 5


@router.get("/")
async def overview(request: Request, daemon: TheDaemon) -> Response:
    taken = await status.take(daemon.ctx, daemon.tally)
    awaited: list[ErasureView] = []
    total = 0
    for state in (ErasureState.OVERDUE, ErasureState.DUE_SOON, ErasureState.OPEN):
        count = sum(target.erasures[state] for target in taken.targets)
        total += count
        if room := min(count, _ERASURES_SHOWN - len(awaited)):
            awaited += (await erasures.page(daemon.ctx, state=state, limit=room)).items
    awaited.sort(key=lambda erasure: erasure.due_at)
    return render(request, "overview.html", status=taken, awaited=awaited, awaited_in_all=total)
