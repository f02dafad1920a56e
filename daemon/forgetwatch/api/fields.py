"""Types shared by the routes."""

from typing import Annotated

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from forgetwatch.errors import Refused
from forgetwatch.rules.dates import parse_time
from forgetwatch.views.fields import END
from forgetwatch.watch import purges
from forgetwatch.watch.context import Context

_MAX_KEYS = 100

Number = Annotated[int, Path(ge=1, lt=END)]
Cursor = Annotated[int | None, Query(ge=1, lt=END, description="`next` of the previous page")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Moment = Annotated[
    str,
    Field(
        max_length=64,
        description="RFC 3339, or a date: the start of that day in the configured time zone",
        examples=["2027-01-02T09:00:00Z"],
    ),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _few_keys(cls, given: object) -> object:
        """Each unknown key would get an error of its own, a hundred times as large as the key."""
        if isinstance(given, dict):
            for part in (given, *given.values()):
                if isinstance(part, dict) and len(part) > _MAX_KEYS:
                    raise ValueError(f"an object is limited to {_MAX_KEYS} keys")
        return given


class Force(Body):
    force: bool = False


class Problem(BaseModel):
    error: str
    detail: str


def moment(ctx: Context, name: str, text: str | None) -> float | None:
    try:
        return None if text is None else parse_time(text, ctx.config.time_zone)
    except ValueError as error:
        detail = f"{name}: {error}".encode(errors="replace").decode()
        raise Refused("bad_time", detail, 422) from None


def past(ctx: Context, name: str, text: str | None) -> float | None:
    parsed = moment(ctx, name, text)
    purges.require_past(name, parsed, ctx.clock.now())
    return parsed
