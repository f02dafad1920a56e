"""The `[receivers.*]` sections."""

import base64
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import model_validator

from forgetwatch.config.fields import Name, Secret, SecretUrl, Section, Token
from forgetwatch.words import AlertType


class ReceiverSection(Section):
    kind: Literal["webhook", "slack", "discord", "alertmanager"]
    url: SecretUrl
    secret: Secret | None = None
    token: Token | None = None
    types: list[AlertType] = []
    targets: list[Name] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.token and "@" in urlsplit(self.url.get_secret_value()).netloc:
            raise ValueError("give a token or a password in the url, not both")
        if self.secret is None:
            return self
        if self.kind != "webhook":
            raise ValueError("only a webhook receiver takes a secret")
        encoded = self.secret.get_secret_value().removeprefix("whsec_")
        try:
            key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except ValueError:
            key = b""
        if len(key) < 24:
            raise ValueError(
                "secret must be whsec_ and then 24 or more random bytes in base64: "
                "echo whsec_$(openssl rand -base64 32)"
            )
        return self

    def wants(self, alert: str, target: str) -> bool:
        return (not self.types or alert in self.types) and (
            not self.targets or target in self.targets
        )
