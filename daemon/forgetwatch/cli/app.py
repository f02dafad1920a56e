"""The list of commands, and how errors end them."""

import json
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from forgetwatch import __version__
from forgetwatch.cli import (
    daemon,
    doctor,
    drill,
    erasures,
    evidence,
    hook,
    importing,
    init,
    requests,
    scan,
    status,
    targets,
)
from forgetwatch.cli.client import Unreachable
from forgetwatch.cli.output import ATTENTION, COULD_NOT_TELL, USAGE, TargetName, say
from forgetwatch.errors import ConfigError, Refused, StoreUnavailable
lazy from forgetwatch.logs import describe

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    epilog="Exit codes: 0 fine, 1 needs attention, 2 bad usage or config, 3 could not tell.",
)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"forgetwatch {__version__}")
        raise typer.Exit


def _lacks_file(given: bool) -> None:
    """`main` has taken any `--config` that names a file, so typer knows it as a flag."""
    if given:
        raise typer.BadParameter("it needs a file")


@app.callback()
def _options(
    config: Annotated[
        bool,
        typer.Option(
            "--config",
            callback=_lacks_file,
            help="Followed by the config file. Or set FORGETWATCH_CONFIG.",
        ),
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Check that deleted AI memories stay deleted."""


def _hook(target: TargetName) -> None:
    """Claude Code's PostToolUse hook: watch what the assistant forgets."""
    hook.run(target)


_COMMANDS: dict[str, Callable[..., None]] = {
    "run": daemon.run,
    "demo": daemon.demo,
    "init": init.init,
    "doctor": doctor.doctor,
    "drill": drill.drill,
    "forget": requests.forget,
    "track": requests.track,
    "import": importing.import_register,
    "status": status.status,
    "list": requests.list_requests,
    "show": requests.show,
    "check": requests.check,
    "ack": requests.ack,
    "topic": requests.topic,
    "stop": requests.stop,
    "rebind": targets.rebind,
    "retire": targets.retire,
    "dismiss": targets.dismiss,
    "report": evidence.report,
    "verify": evidence.verify,
    "scan": scan.scan,
    "hook": _hook,
    "test-alert": daemon.test_alert,
    "backup": daemon.backup,
    "move-state": daemon.move_state,
}
for _name, _command in _COMMANDS.items():
    # Left to itself, typer cuts a summary short instead of wrapping it.
    app.command(_name, short_help=(_command.__doc__ or "").partition(". ")[0].rstrip("."))(_command)
app.add_typer(erasures.app, name="erasure")

# For anything but a flag with a default, typer loads pydantic, which doubles the time of `status`.
_DEFAULTS = {"help": False} | {name: {"help": False} for name in _COMMANDS}


def run(arguments: list[str]) -> None:
    try:
        app(arguments, prog_name="forgetwatch", default_map=_DEFAULTS)
    except Exception as error:
        name, detail, code = _explain(error)
        if "--json" in arguments:
            print(json.dumps({"error": name, "detail": detail}))
        say(f"error: {detail}", error=True)
        sys.exit(code)


def _explain(error: Exception) -> tuple[str, str, int]:
    if isinstance(error, Refused):
        if error.status == 424 or error.status >= 500:
            return error.code, str(error), COULD_NOT_TELL
        return error.code, str(error), ATTENTION if error.status == 409 else USAGE
    if isinstance(error, ConfigError):
        return "config", str(error), USAGE
    if isinstance(error, Unreachable | StoreUnavailable):
        return "unavailable", str(error), COULD_NOT_TELL

    # Python's own ending would print a message that may quote a reply, and exit 1 as for a finding.
    where = json.dumps(describe(error))
    return "internal_error", f"forgetwatch failed; please report this: {where}", COULD_NOT_TELL
