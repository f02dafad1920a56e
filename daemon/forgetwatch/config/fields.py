"""Field types shared by the config's sections."""

import ipaddress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
)

from forgetwatch.config import file
from forgetwatch.rules.durations import parse_duration
from forgetwatch.words import MAX_ID, MAX_TOPIC


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


def folder_of(info: ValidationInfo) -> Path:
    return Path(info.context["folder"]) if info.context else Path.cwd()


def _secret(value: object, info: ValidationInfo) -> str:
    secret = file.resolve_secret(value, folder_of(info))
    if not secret or not secret.isprintable():
        raise ValueError("must be one line of text, and not empty")
    return secret


def _path(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str):
        raise ValueError("must be a path")
    return file.resolve_path(value, folder_of(info))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise ValueError("must be an http:// or https:// URL")
    return url


def is_private(url: str) -> bool:
    """Whether a token sent to this URL is hidden from the network."""
    parts = urlsplit(url)
    return parts.scheme == "https" or is_loopback(parts.hostname or "")


def _secret_url(url: SecretStr) -> SecretStr:
    check_url(url.get_secret_value())
    return url


def _plain_url(url: str) -> str:
    parts = urlsplit(check_url(url))
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ValueError("must have no credentials, query or fragment")
    return url


def _header_value(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value().isascii():
        raise ValueError("must be ASCII, as it is sent in a header")
    return secret


def _one_line(text: str) -> str:
    if any(
        ord(char) < 32 or 127 <= ord(char) < 160 or "\ud800" <= char <= "\udfff" for char in text
    ):
        raise ValueError("must have no control characters")
    if not text.strip():
        raise ValueError("must not be blank")
    return text.strip()


def _line(text: str) -> str:
    # Nearly all text is printable, and that test is far quicker than a walk over it.
    return (text.isprintable() and text.strip()) or _one_line(text)


Duration = Annotated[float, BeforeValidator(parse_duration)]
Secret = Annotated[SecretStr, BeforeValidator(_secret)]
Token = Annotated[Secret, AfterValidator(_header_value)]
SecretUrl = Annotated[Secret, AfterValidator(_secret_url)]
Url = Annotated[str, AfterValidator(_plain_url)]
FilePath = Annotated[Path, BeforeValidator(_path)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$")]
Line = Annotated[str, Field(min_length=1, max_length=MAX_ID), AfterValidator(_line)]
Topic = Annotated[str, Field(min_length=1, max_length=MAX_TOPIC), AfterValidator(_line)]


class Control(Section):
    id: Line
    topic: Topic
