"""Field types shared by the views."""

from typing import Annotated

from pydantic import BaseModel, PlainSerializer, WithJsonSchema

from forgetwatch.rules.dates import format_time

Time = Annotated[
    float, PlainSerializer(format_time), WithJsonSchema({"type": "string", "format": "date-time"})
]

END = 2**62
"""A cursor that is past every ID."""


class Page[T](BaseModel):
    items: list[T]
    next: str | None
