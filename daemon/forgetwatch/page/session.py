"""The session cookie. It is signed and nothing is stored, so any replica accepts it."""

import base64
import hmac
import secrets
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from fastapi import Request, Response

from forgetwatch.api.gate import Caller, tokens
from forgetwatch.keys import Keys
from forgetwatch.service.daemon import Daemon
from forgetwatch.words import HOUR

LIFETIME = int(12 * HOUR)
GUEST = "guest"
"""The role before sign-in. It gives the sign-in form a session to tie its CSRF token to."""


class Session(NamedTuple):
    role: str
    csrf: str
    secret: str
    """Needs the cookie's random part, which only the browser keeps."""

    @property
    def caller(self) -> Caller:
        return Caller(f"{self.role}:page", self.role == "api")

    def hide(self, words: str) -> str:
        """For a URL, which outlives the session in the browser's history and in proxies' logs."""
        return base64.urlsafe_b64encode(Keys(self.secret).seal([words])).decode()

    def reveal(self, hidden: str) -> str | None:
        """None if another session hid it."""
        try:
            return str(Keys(self.secret).unseal(base64.urlsafe_b64decode(hidden))[0])
        except InvalidTag, ValueError:
            return None


def same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode(errors="replace"))


def read(daemon: Daemon, request: Request) -> Session | None:
    claims, _, signature = request.cookies.get(_name(daemon), "").rpartition(".")
    role = claims.partition(".")[0]
    if role != GUEST and role not in tokens(daemon):
        return None
    if not same(signature, _sign(daemon, "cookie", claims)):
        return None
    if int(claims.split(".")[1]) <= daemon.ctx.clock.now():
        return None
    return _session(daemon, role, claims)


def begin(daemon: Daemon, response: Response, role: str) -> Session:
    claims = f"{role}.{int(daemon.ctx.clock.now()) + LIFETIME}.{secrets.token_hex(16)}"
    _set(daemon, response, f"{claims}.{_sign(daemon, 'cookie', claims)}", LIFETIME)
    return _session(daemon, role, claims)


def end(daemon: Daemon, response: Response) -> None:
    _set(daemon, response, "", 0)


def _session(daemon: Daemon, role: str, claims: str) -> Session:
    return Session(role, _sign(daemon, "csrf", claims), _sign(daemon, "hide", claims))


def _sign(daemon: Daemon, purpose: str, claims: str) -> str:
    # The role's token is signed too, so that changing it ends that role's sessions.
    token = tokens(daemon).get(claims.partition(".")[0], "")
    message = "\0".join((purpose, token, claims)).encode(errors="replace")
    return hmac.digest(daemon.ctx.keys.session, message, "sha256").hex()


def _is_secure(daemon: Daemon) -> bool:
    config = daemon.ctx.config
    return config.tls is not None or config.base_url.lower().startswith("https:")


def _name(daemon: Daemon) -> str:
    # Cookies ignore ports, so two daemons on one host would sign each other's users out.
    name = f"forgetwatch-{daemon.ctx.keys.digest('cookie')[:8]}"
    return f"__Host-{name}" if _is_secure(daemon) else name


def _set(daemon: Daemon, response: Response, value: str, max_age: int) -> None:
    # Under Strict, every link in an alert would ask for the token again.
    response.set_cookie(
        _name(daemon), value, max_age, secure=_is_secure(daemon), httponly=True, samesite="lax"
    )
