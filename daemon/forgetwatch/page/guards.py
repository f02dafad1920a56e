"""Who may see a page, and who may post a form."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ValidationError

from forgetwatch.api.gate import TheDaemon, read_only
from forgetwatch.config.load import explain
from forgetwatch.errors import Refused
from forgetwatch.page import session as sessions
from forgetwatch.page.session import GUEST, Session


class SignInFirst(Exception):
    """Answered with the way to the sign-in form."""


async def signed_in(request: Request, daemon: TheDaemon) -> Session:
    session = sessions.read(daemon, request)
    if session is None or session.role == GUEST:
        raise SignInFirst
    return session


Reader = Annotated[Session, Depends(signed_in)]


async def _writer(session: Reader) -> Session:
    if not session.caller.may_write:
        raise read_only()
    return session


async def _posted(request: Request, daemon: TheDaemon) -> dict[str, str]:
    """The fields that were filled in, once the form is known to be one that was served here."""
    form = await request.form(max_files=0, max_fields=20)
    fields = {name: text for name, value in form.items() if (text := str(value).strip())}
    session = sessions.read(daemon, request)
    # Another port of this host can plant a cookie whose CSRF token it knows.
    from_here = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    if not (from_here and session and sessions.same(fields.pop("csrf", ""), session.csrf)):
        raise Refused(
            "csrf",
            "this form has expired or came from another site, so nothing was done. Open the page "
            "again. It needs cookies, and https if `public_url` is https",
            403,
        )
    return fields


Writer = Annotated[Session, Depends(_writer)]
Posted = Annotated[dict[str, str], Depends(_posted)]


def validate[Model: BaseModel](model: type[Model], fields: object) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as invalid:
        causes = (explain(one, list(one["loc"])) for one in invalid.errors()[:20])
        raise Refused("invalid", "; ".join(causes), 422) from None
