"""The whole config, checked strictly."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    SecretStr,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from forgetwatch import state_dir
from forgetwatch.config import file
from forgetwatch.config.fields import (
    Duration,
    FilePath,
    Name,
    Secret,
    SecretUrl,
    Section,
    Token,
    Url,
    folder_of,
)
from forgetwatch.config.receivers import ReceiverSection
from forgetwatch.config.targets import AnyTarget
from forgetwatch.errors import ConfigError
from forgetwatch.words import DAY, MINUTE


def _listen(listen: str) -> str:
    file.split_listen(listen)
    return listen


def _state_dir(value: object, info: ValidationInfo) -> Path:
    if value is not None and not isinstance(value, str):
        raise ValueError("must be a path")
    return file.state_dir(value, folder_of(info))


def _long_enough(secret: SecretStr) -> SecretStr:
    if len(secret.get_secret_value()) < 32:
        raise ValueError("must have at least 32 characters")
    return secret


def _postgres(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("postgresql://", "postgres://")):
        raise ValueError("must be a postgresql:// URL; leave it out for SQLite")
    return url


ApiToken = Annotated[Token, AfterValidator(_long_enough)]


class Tls(Section):
    cert: FilePath
    key: FilePath


class Heartbeat(Section):
    url: SecretUrl
    every: Duration = MINUTE


class Config(Section):
    listen: Annotated[str, AfterValidator(_listen)] = file.DEFAULT_LISTEN
    state_dir: Annotated[Path, BeforeValidator(_state_dir)]
    public_url: Url | None = None
    database: Annotated[Secret, AfterValidator(_postgres)] | None = None
    api_token: ApiToken | None = None
    viewer_token: ApiToken | None = None
    secret_key: Annotated[Secret, AfterValidator(_long_enough)] | None = None
    time_zone: ZoneInfo = ZoneInfo("UTC")
    purge_warnings: list[Duration] = [14 * DAY, 7 * DAY, DAY]
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    tls: Tls | None = None
    heartbeat: Heartbeat | None = None
    targets: dict[Name, AnyTarget] = {}
    receivers: dict[Name, ReceiverSection] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.viewer_token and self.viewer_token == self.api_token:
            raise ValueError("viewer_token must differ from api_token")
        return self

    @property
    def base_url(self) -> str:
        scheme = "https" if self.tls else "http"
        return (self.public_url or f"{scheme}://{self.listen}").rstrip("/")

    @property
    def database_location(self) -> Path | str:
        if self.database:
            return self.database.get_secret_value()
        return self.state_dir / state_dir.DATABASE

    def read_secret_key(self, *, create: bool = False) -> str:
        if self.secret_key:
            return self.secret_key.get_secret_value()
        return state_dir.read_secret(self.state_dir, state_dir.SECRET_KEY, create=create)

    def read_api_token(self) -> str:
        if self.api_token:
            return self.api_token.get_secret_value()
        return state_dir.read_secret(self.state_dir, state_dir.API_TOKEN, create=True)


def explain(error: ErrorDetails, place: list[object]) -> str:
    """One validation error in words. Never quotes the value, which may be a secret or a topic."""
    where = ".".join(str(part)[:80] for part in place if part != "[key]")
    message = {"extra_forbidden": "unknown key", "missing": "is required"}.get(
        error["type"], error["msg"].removeprefix("Value error, ")
    )
    return f"{where}: {message}" if where else message


def parse(raw: dict[str, Any], folder: Path) -> Config:
    try:
        return Config.model_validate({"state_dir": None} | raw, context={"folder": folder})
    except ValidationError as invalid:
        problems = []
        for error in invalid.errors():
            place: list[object] = list(error["loc"])
            if place[:1] == ["targets"]:
                del place[2:3]  # pydantic puts the target's kind here
            problems.append(explain(error, place))
        raise ConfigError("; ".join(problems)) from None


def load_own(*sections: str, only: str | None = None) -> Config:
    """For a command: the top-level keys and the sections that it names.

    The secrets of the rest need not be at hand.
    """
    path = file.find()
    raw = file.read(path)
    for section in {"targets", "receivers", "heartbeat"} - set(sections):
        raw.pop(section, None)
    if only and isinstance(targets := raw.get("targets"), dict):
        raw["targets"] = {name: value for name, value in targets.items() if name == only}
    return _parse_file(raw, path)


def load(path: Path) -> Config:
    config = _parse_file(file.read(path), path)
    for name, receiver in config.receivers.items():
        if unknown := set(receiver.targets) - set(config.targets):
            raise ConfigError(
                f"{path}: receivers.{name}.targets: no target is named {min(unknown)}"
            )
    return config


def _parse_file(raw: dict[str, Any], path: Path) -> Config:
    try:
        return parse(raw, path.parent)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
