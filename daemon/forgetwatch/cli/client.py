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
_KINDS: dict[str, type[http.client.HTTPConnection]] = {
    "http": http.client.HTTPConnection,
    "https": http.client.HTTPSConnection,
}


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
            try:
                parts = urlsplit(url)
                self._connection = _KINDS[parts.scheme](parts.netloc, timeout=timeout)
                if not parts.hostname or parts.port == 0 or parts.username:
                    raise ValueError
            except KeyError, ValueError, http.client.InvalidURL:
                raise ConfigError("FORGETWATCH_URL must be like http://host:9860") from None
            self._prefix = parts.path.rstrip("/")
        else:
            self._connection = Settings().connection(timeout)
        self.address = f"{self._connection.host}:{self._connection.port}"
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
        try:
            return json.loads(answer or "null")
        except ValueError:
            raise Unreachable(
                f"the answer from {self.address} was cut off, or is not from forgetwatch"
            ) from None

    def read(self, response: http.client.HTTPResponse) -> bytes:
        try:
            return response.read(1 << 20)
        except OSError, http.client.HTTPException:
            raise Unreachable("the daemon's answer was cut off") from None

    def open(
        self, method: str, path: str, body: object, **query: object
    ) -> http.client.HTTPResponse:
        connection = self._connection
        asked = urlencode({name: value for name, value in query.items() if value is not None})
        # The daemon drops an idle connection after a few seconds.
        connection.close()
        try:
            sent = body if isinstance(body, bytes | None) else json.dumps(body).encode()
            connection.request(
                method, self._prefix + path + (asked and f"?{asked}"), sent, self._headers
            )
            response = connection.getresponse()
            if response.status < 300:
                return response
            problem = response.read()
        except ConnectionRefusedError:
            raise Unreachable(
                f"no daemon is listening at {self.address}: see `forgetwatch run`"
            ) from None
        except (OSError, http.client.HTTPException, ValueError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            doubt = "" if method == "GET" else ". It may have acted: see `forgetwatch list`"
            raise Unreachable(
                f"no answer from the daemon at {self.address} ({cause}){doubt}"
            ) from None
        raise self._refusal(response.status, problem)

    def _refusal(self, status: int, body: bytes) -> Exception:
        try:
            problem = json.loads(body)
            code, detail = problem["error"], problem["detail"]
        except ValueError, KeyError, TypeError:
            return Unreachable(f"{self.address} answered HTTP {status}, and not as forgetwatch")
        if status == 401:
            detail = (
                f"the daemon at {self.address} rejected the API token. "
                "Check FORGETWATCH_TOKEN, and that this is the config that it runs on"
            )
        return Refused(code, detail, status)
