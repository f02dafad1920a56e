"""The CLI's way to the daemon. Importing httpx would double a command's start-up."""

import http.client
import json
import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from forgetwatch import state_dir
from forgetwatch.config import file
from forgetwatch.errors import ConfigError, Refused

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Unreachable(Exception):
    """The daemon gave no answer."""


class Settings:
    """The few keys that a client needs. Targets' secrets are not read, and need not be set."""

    def __init__(self) -> None:
        path = file.find()
        self.raw, self.folder = file.read(path), path.parent

    @property
    def state_dir(self) -> Path:
        return file.state_dir(str(self.raw.get("state_dir", "")), self.folder)

    def token(self) -> str:
        if "api_token" not in self.raw:
            if not os.path.lexists(self.state_dir / state_dir.API_TOKEN) and _may_look(
                self.state_dir
            ):
                raise Unreachable(
                    f"no daemon has started on {self.state_dir}: see `forgetwatch run`"
                )
            return state_dir.read_secret(self.state_dir, state_dir.API_TOKEN, create=False)
        try:
            return file.resolve_secret(self.raw["api_token"], self.folder)
        except ValueError as error:
            raise ConfigError(f"api_token: {error}") from None

    def connection(self, timeout: float | None) -> http.client.HTTPConnection:
        try:
            host, port = file.split_listen(str(self.raw.get("listen", file.DEFAULT_LISTEN)))
        except ValueError as error:
            raise ConfigError(f"listen: {error}") from None
        host = _ANY_ADDRESS.get(host, host)
        if not isinstance(tls := self.raw.get("tls"), dict):
            return http.client.HTTPConnection(host, port, timeout=timeout)
        # The daemon's own certificate is the only one trusted, so its names do not matter.
        cert = file.resolve_path(str(tls.get("cert")), self.folder)
        try:
            context = ssl.create_default_context(cafile=cert)
        except OSError as error:
            raise ConfigError(f"cannot use tls.cert: {error.strerror}") from None
        context.check_hostname = False
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
        return http.client.HTTPSConnection(host, port, timeout=timeout, context=context)


def _may_look(folder: Path) -> bool:
    return not os.path.lexists(folder) or os.access(folder, os.X_OK)


class Client:
    def __init__(self, timeout: float | None = 600) -> None:
        token, self._prefix = os.environ.get("FORGETWATCH_TOKEN", "").strip(), ""
        if url := os.environ.get("FORGETWATCH_URL"):
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.netloc:
                raise ConfigError("FORGETWATCH_URL must be an http:// or https:// URL")
            kind = (
                http.client.HTTPSConnection
                if parts.scheme == "https"
                else http.client.HTTPConnection
            )
            self._connection, self._prefix = (
                kind(parts.netloc, timeout=timeout),
                parts.path.rstrip("/"),
            )
        else:
            self._connection = Settings().connection(timeout)
        user = os.environ.get("SUDO_USER") or os.environ.get("USER", "")
        self._headers = {
            "authorization": f"Bearer {token or Settings().token()}",
            "content-type": "application/json",
            "forgetwatch-actor": user if user.isascii() and user.isprintable() else "",
        }

    def get(self, path: str, **query: object) -> Any:
        return self.call("GET", path, None, **query)

    def post(self, path: str, **body: object) -> Any:
        return self.call(
            "POST", path, {name: value for name, value in body.items() if value is not None}
        )

    def call(self, method: str, path: str, body: object, **query: object) -> Any:
        response, answer = self.open(method, path, body, **query), b""
        while piece := self.read(response):
            answer += piece
        return json.loads(answer or "null")

    def read(self, response: http.client.HTTPResponse) -> bytes:
        try:
            return response.read(1 << 20)
        except (OSError, http.client.HTTPException):
            raise Unreachable("the daemon's answer was cut off") from None

    def open(
        self, method: str, path: str, body: object, **query: object
    ) -> http.client.HTTPResponse:
        connection = self._connection
        asked = urlencode({name: value for name, value in query.items() if value is not None})
        # The daemon drops an idle connection after a few seconds.
        connection.close()
        try:
            sent = None if body is None else json.dumps(body).encode()
            connection.request(
                method, self._prefix + path + (asked and f"?{asked}"), sent, self._headers
            )
            response = connection.getresponse()
            if response.status < 300:
                return response
            problem = json.loads(response.read())
            raise Refused(problem["error"], problem["detail"], response.status)
        except (OSError, http.client.HTTPException, ValueError, KeyError, TypeError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            place = f"{connection.host}:{connection.port}"
            raise Unreachable(f"no answer from the daemon at {place} ({cause})") from None
