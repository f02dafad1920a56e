"""Errors whose messages are written here, and so are safe to show and to log."""

from forgetwatch.words import Reason


class ConfigError(Exception):
    """The config or the state folder cannot be used as it is."""


class Refused(Exception):
    """An operation was not carried out, and nothing was stored."""

    def __init__(self, code: str, message: str, status: int = 409) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


class StoreUnavailable(Exception):
    """The database cannot be read or written."""


class Failure(Exception):
    """A call to a target gave no usable answer. Carries nothing from the reply but a reason."""

    def __init__(self, reason: Reason, wait: float | None = None, *, sent: bool = True) -> None:
        super().__init__(reason.value)
        self.reason = reason
        self.wait = wait
        """How long the provider asked to be left alone."""
        self.sent = sent
        """False only if the call cannot have reached the provider."""
