"""Field types shared by the views."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, PlainSerializer, WithJsonSchema

from forgetwatch.rules.dates import format_time

T = TypeVar("T")

Time = Annotated[
    float, PlainSerializer(format_time), WithJsonSchema({"type": "string", "format": "date-time"})
]

END = 2**62
"""A cursor that is past every ID."""


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None
