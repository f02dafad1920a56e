"""`forgetwatch init`."""

import json
import os
import secrets
import shlex
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal
lazy import asyncio

import typer

from forgetwatch import advice, state_dir
from forgetwatch.cli import doctor, hook
from forgetwatch.cli.output import ATTENTION, FINE, Json, finish
from forgetwatch.config import file, starter
from forgetwatch.errors import ConfigError, Failure, Refused
lazy from forgetwatch.cli.direct import reading
lazy from forgetwatch.clock import Clock
lazy from forgetwatch.config.load import parse
lazy from forgetwatch.config.targets import load_preset, preset_names
lazy from forgetwatch.targets import cairn_install, kinds
lazy from forgetwatch.targets.base import Probe, Target

_CONTROL_TOPIC = "forgetwatch control"
_CONTROL_TEXT = "This is the {} memory. It shows that recall works, so please keep it."
_TOKEN_ENV = "CAIRN_MCP_TOKEN"


def init(
    name: Annotated[str, typer.Argument(help="A name for the target.")] = "cairn",
    kind: Annotated[
        Literal["cairn-local", "cairn-hosted", "mcp", "http"] | None,
        typer.Option(
            help=f"Default: the preset's, a local Cairn, or hosted if {_TOKEN_ENV} is set."
        ),
    ] = None,
    url: Annotated[str | None, typer.Option(help="The service's address.")] = None,
    token_env: Annotated[
        str | None, typer.Option(help="The variable that holds its token.")
    ] = None,
    token_file: Annotated[Path | None, typer.Option(help="Or the file that does.")] = None,
    project_id: Annotated[str | None, typer.Option(help=starter.PROJECT_HELP)] = None,
    preset: Annotated[
        str | None, typer.Option(help="For another store, such as server-memory.")
    ] = None,
    command: Annotated[
        str | None, typer.Option(help="A stdio server's command line, quoted.")
    ] = None,
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A variable for that server.")
    ] = None,
    scope: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A value that a preset needs.")
    ] = None,
    control_id: Annotated[
        str | None, typer.Option(help="Adopt this memory. Default: create one.")
    ] = None,
    control_topic: Annotated[
        str | None, typer.Option(help="Words that find the adopted memory.")
    ] = None,
    folder: Annotated[Path | None, typer.Option("--state-dir", help="For a new config.")] = None,
    as_json: Json = False,
) -> None:
    """Add a target to a new or existing config, and prove that its control is recalled."""
    path = file.find()
    if path.exists() and name in file.read(path).get("targets", {}):
        raise ConfigError(f"{path} already has a target named {name}: give another name")
    if path.exists() and folder:
        raise ConfigError(f"--state-dir is for a new config: set state_dir in {path}")
    if token_env and token_file:
        raise ConfigError("give --token-env or --token-file, not both")
    if bool(control_id) != bool(control_topic):
        raise ConfigError("give --control-id together with --control-topic")
    if preset and preset not in preset_names():
        raise ConfigError(f"unknown preset; the presets are: {', '.join(preset_names())}")
    has_local = (cairn_install.default_home() / "installation.json").exists()
    is_hosted = url or project_id or token_env or token_file
    chosen = kind or (preset and load_preset(preset)["kind"])
    chosen = chosen or (
        "cairn-local" if command or (has_local and not is_hosted) else "cairn-hosted"
    )
    if chosen == "cairn-hosted" and not (token_file or token_env or os.environ.get(_TOKEN_ENV)):
        looked = f"found no local Cairn in {cairn_install.default_home()}, and "
        raise ConfigError(
            f"{'' if kind or is_hosted else looked}{_TOKEN_ENV} is not set. "
            "For hosted Cairn, set it to a token from /settings/tokens. "
            f"{starter.PROJECT_HELP} For other stores, use --preset."
        )
    token_env = token_env or (_TOKEN_ENV if chosen == "cairn-hosted" else None)
    # Cairn refuses a text that was once forgotten, and other stores an ID that is taken.
    tag = secrets.token_hex(3)
    control = {
        "id": control_id or f"forgetwatch-control-{tag}",
        "topic": control_topic or f"{_CONTROL_TOPIC} {tag}",
    }
    from_record = chosen == "cairn-local" and not command
    given = {
        "kind": chosen,
        "preset": preset,
        "url": url,
        "token": {"file": str(token_file.absolute())}
        if token_file
        else token_env and {"env": token_env},
        "project_id": project_id,
        "cairn_home": from_record and str(cairn_install.default_home().absolute()),
        "command": command and _words(command),
        "env": _pairs(env),
        "scope": _pairs(scope),
        "control": control,
    }
    section: dict[str, Any] = {key: value for key, value in given.items() if value}
    is_new = not path.exists()
    text = (
        path.read_text(encoding="utf-8-sig")
        if not is_new
        else starter.head(str((folder or file.user_state_dir()).absolute()))
    )
    target = _build(name, section, path)
    _require_room(path, text + starter.target(name, section))
    if not control_id:
        control["id"] = _create_control(target)
    checks = doctor.prove_control(target := _build(name, section, path))
    proven = all(check.result == "ok" for check in checks)
    # A control that was just created is written down even if unproven, so that its ID is not lost.
    if written := proven or not control_id:
        _write(path, text + starter.target(name, section))
    settings = _hook_settings(name, target.kind, path) if written else None
    lines = [*doctor.lines(checks), "", f"Wrote {path}." if written else "Nothing was written."]
    if written and not proven:
        lines += ["The control is saved, but not proven. Fix the cause: see `forgetwatch doctor`."]
    if chosen == "cairn-hosted" and not project_id:
        lines += [starter.PROJECT_HELP]
    elif project_id and not control_id:
        lines += ["A new control cannot show that the project's ID is right. A first forget will."]
    if proven:
        reload = "" if is_new else ", or reload it with SIGHUP"
        lines += [f"Start the daemon with `forgetwatch run`{reload}."]
    if settings:
        lines += [
            "",
            "To watch what Claude Code forgets, add this to ~/.claude/settings.json:",
            json.dumps(settings, indent=2),
        ]
    result = {
        "config": str(path),
        "written": written,
        "control": control,
        "proven": proven,
    }
    result |= {"checks": [check._asdict() for check in checks], "hook_settings": settings}
    finish(result, as_json, lines, FINE if proven else ATTENTION)


def _pairs(given: list[str] | None) -> dict[str, str]:
    if any("=" not in pair for pair in given or ()):
        raise ConfigError("give --env and --scope as NAME=VALUE")
    return dict(pair.split("=", 1) for pair in given or ())


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise ConfigError(f"--command: {error}") from None


def _require_room(path: Path, text: str) -> None:
    """Found out before a control is created, which would otherwise be left behind unrecorded."""
    nearest = next(one for one in (path, *path.parents) if os.path.lexists(one))
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise ConfigError(f"cannot write {path}: choose another place with --config")
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"cannot add a [targets] section to {path}: {error}") from None


def _build(name: str, section: dict[str, Any], path: Path) -> Target:
    return kinds.build(
        name, parse({"targets": {name: section}}, path.parent).targets[name], Clock()
    )


def _create_control(target: Target) -> str:
    async def remember() -> str:
        control = target.config.control
        async with reading(target) as reader:
            return await reader.connection.remember(
                _CONTROL_TEXT.format(control.topic), Probe(control.id, control.topic)
            )

    if not target.can("remember"):
        raise ConfigError(
            "this store has no remember call: adopt a memory with --control-id and --control-topic"
        )
    try:
        return asyncio.run(remember())
    except Failure as failure:
        step = advice.for_problem(failure.reason)
        raise Refused(
            failure.reason, f"could not create the control ({failure.reason}). {step}", 424
        ) from None


def _write(path: Path, text: str) -> None:
    try:
        if path.exists():
            path.write_text(text, encoding="utf-8")  # in place, to keep its owner and mode
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            state_dir.write_private(path, text)
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}") from None


def _hook_settings(name: str, kind: str, path: Path) -> dict[str, object] | None:
    server = {"cairn-hosted": "cairn", "cairn-local": "cairn-local"}.get(kind)
    if server is None:
        return None
    # The hook starts in the assistant's project. Without -P, Python would import from there.
    python = [sys.executable, "-P", "-m", "forgetwatch"]
    command = shlex.join([*python, "--config", str(path), "hook", name])
    rule = {
        "matcher": f"mcp__(.*_)?{server}__({hook.TOOLS})",
        "hooks": [{"type": "command", "command": command}],
    }
    return {"hooks": {"PostToolUse": [rule]}}
