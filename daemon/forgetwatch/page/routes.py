"""All of the page's routes."""

from fastapi import APIRouter, Depends

from forgetwatch.page import erasures, overview, reports, requests, signing_in
from forgetwatch.page.guards import signed_in

router = APIRouter(include_in_schema=False)
router.include_router(signing_in.router)
for part in (overview, requests, erasures, reports):
    router.include_router(part.router, dependencies=[Depends(signed_in)])
