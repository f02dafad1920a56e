"""The list of commands, and how errors end them."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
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

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # typer's own tracebacks can show local variables, and with them a topic or a token.
    pretty_exceptions_enable=False,
    epilog="Exit codes: 0 fine, 1 needs attention, 2 bad usage or config, 3 could not tell.",
)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"forgetwatch {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    config: Annotated[
        Path | None, typer.Option(help="The config file. Or set FORGETWATCH_CONFIG.")
    ] = None,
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
    app.command(_name)(_command)
app.add_typer(erasures.app, name="erasure")


def run(arguments: list[str]) -> None:
    try:
        app(arguments, prog_name="forgetwatch")
    except (Refused, ConfigError, Unreachable, StoreUnavailable) as error:
        if isinstance(error, Refused):
            name = error.code
            code = {409: ATTENTION, 424: COULD_NOT_TELL}.get(
                error.status, USAGE if error.status < 500 else COULD_NOT_TELL
            )
        else:
            name, code = (
                ("config", USAGE)
                if isinstance(error, ConfigError)
                else ("unavailable", COULD_NOT_TELL)
            )
        if "--json" in arguments:
            print(json.dumps({"error": name, "detail": str(error)}))
        say(f"error: {error}", error=True)
        sys.exit(code)
