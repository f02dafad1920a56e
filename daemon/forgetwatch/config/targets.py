"""The `[targets.*]` sections."""

import tomllib
from importlib import resources
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, StrictInt, field_validator, model_validator

from forgetwatch.config.calls import Call, is_read
from forgetwatch.config.fields import (
    Control,
    Duration,
    FilePath,
    Line,
    Name,
    Secret,
    SecretUrl,
    Section,
    Token,
    Url,
    is_private,
)
from forgetwatch.targets.cairn_replies import hosted_id
from forgetwatch.words import DAY, HOUR, MINUTE

Count = Annotated[StrictInt, Field(ge=1, le=10**9)]
Command = Annotated[list[str], Field(min_length=1)]


class TargetSection(Section):
    control: Control
    schedule: Annotated[list[Duration], Field(min_length=1)] = [10 * MINUTE, HOUR, DAY]
    daily_calls: Count | None = None
    account: Name | None = None
    blind_after: Duration = HOUR
    max_gap: Duration = 30 * DAY
    watch_for: Duration = 365 * DAY
    purge_within: Duration = 60 * DAY
    timeout: Duration = 30.0
    max_reply_mib: Annotated[StrictInt, Field(ge=1, le=1024)] = 16
    concurrency: Annotated[StrictInt, Field(ge=1, le=64)] = 8
    files: list[FilePath] = []


class CairnHostedSection(TargetSection):
    kind: Literal["cairn-hosted"]
    url: Url = "https://cairn.ink"
    token: Token
    project_id: Annotated[str, Field(min_length=16, max_length=128)] | None = None
    reads: Annotated[list[Literal["rest", "mcp"]], Field(min_length=1)] = ["rest", "mcp"]
    daily_calls: Count | None = 60

    @field_validator("control")
    @classmethod
    def _spell_control(cls, control: Control) -> Control:
        return control.model_copy(update={"id": hosted_id(control.id)})

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not is_private(self.url):
            raise ValueError("url must be https://, except on loopback")
        return self


class CairnLocalSection(TargetSection):
    kind: Literal["cairn-local"]
    cairn_home: FilePath | None = None
    command: Command | None = None
    env: dict[str, Secret] = {}
    model_key: Secret | None = None
    reads: Annotated[list[Literal["get", "list", "search", "recall"]], Field(min_length=1)] = [
        "get",
        "list",
        "search",
    ]
    find_forgets: bool = True
    # Cairn's forwarder drops the connection past 8 calls, and its newer engine takes one.
    concurrency: Literal[1] = 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.command and self.cairn_home:
            raise ValueError("give cairn_home or command, not both")
        if self.command and "--db" not in self.command[:-1]:
            raise ValueError("command must name the store with separate `--db` and path arguments")
        return self


class DescribedSection(TargetSection):
    """A store that is described by its calls, in the config or in a preset."""

    kind: Literal["mcp", "http"]
    preset: str | None = None
    url: SecretUrl | None = None
    command: Command | None = None
    env: dict[str, Secret] = {}
    token: Token | None = None
    token_header: str = "Authorization"
    token_prefix: str = "Bearer "
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Token] = {}
    allow_plain_http: bool = False
    scope: dict[str, Line] = {}
    private_ids: bool = False
    calls: dict[Name, Call] = {}
    reads: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if isinstance(given.get("preset"), str):
            preset = load_preset(given["preset"])
            if preset["kind"] != given.get("kind"):
                raise ValueError(f'the preset {given["preset"]} needs kind = "{preset["kind"]}"')
            given = _merge(preset, given)
        if isinstance(calls := given.get("calls"), dict):
            # A call that is named for its role need not repeat it.
            given = given | {
                "calls": {
                    name: {"role": name} | call if isinstance(call, dict) else call
                    for name, call in calls.items()
                }
            }
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind == "http" and (self.command or not self.url):
            raise ValueError("an http target needs url, and takes no command")
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url or command")
        exposed = self.url and not is_private(self.url.get_secret_value())
        if exposed and (self.token or self.headers) and not self.allow_plain_http:
            raise ValueError("url must be https:// to carry a token, or set allow_plain_http")
        readable = [name for name, call in self.calls.items() if is_read(call)]
        if unknown := [name for name in self.reads if name not in readable]:
            raise ValueError(f"reads names {unknown[0]}, but the reads are: {', '.join(readable)}")
        if not readable:
            raise ValueError("needs a preset, or a get, search or list call")
        for name, call in self.calls.items():
            call.check(name, self.kind, self.scope)
        return self

    def request_headers(self) -> dict[str, str]:
        headers = reveal(self.headers)
        if self.token:
            headers[self.token_header] = self.token_prefix + self.token.get_secret_value()
        return headers


def reveal(secrets: dict[str, SecretStr]) -> dict[str, str]:
    return {name: secret.get_secret_value() for name, secret in secrets.items()}


def preset_names() -> list[str]:
    folder = resources.files("forgetwatch") / "presets"
    return sorted(entry.name.removesuffix(".toml") for entry in folder.iterdir())


def load_preset(name: str) -> dict[str, Any]:
    if name not in preset_names():
        raise ValueError(f"unknown preset {name}; the presets are: {', '.join(preset_names())}")
    return tomllib.loads((resources.files("forgetwatch") / "presets" / f"{name}.toml").read_text())


def _merge(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merge(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in over.items()
    }


AnyTarget = Annotated[
    CairnHostedSection | CairnLocalSection | DescribedSection, Field(discriminator="kind")
]
