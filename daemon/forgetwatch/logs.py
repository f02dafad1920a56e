"""JSON logs that cannot carry memory text, topics or secrets."""

import logging
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import structlog

log = structlog.get_logger()


def describe(error: BaseException) -> dict[str, object]:
    """Where an error happened, without its message, which may quote a reply."""
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    return {
        "error": type(error).__name__,
        "frames": [f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames],
    }


class _Stderr:
    def write(self, line: str) -> None:
        # The log's disk may be full too, and a lost line must not fail the work.
        with suppress(OSError):
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = write


class _LibraryHandler(logging.Handler):
    """Libraries log URLs and reply bodies, so only the place of their errors is kept."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        log.warning(
            "library_error",
            logger=record.name,
            at=f"{record.filename}:{record.lineno}",
            **(describe(error) if error else {}),
        )


def configure(level: str = "info") -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=_Stderr,
    )
    logging.basicConfig(level=logging.ERROR, handlers=[_LibraryHandler()], force=True)
    logging.captureWarnings(True)
