"""The `forgetwatch` command."""

import os
import sys

lazy from forgetwatch.cli import hook
lazy from forgetwatch.cli.app import run


def main() -> None:
    arguments = _take_config(sys.argv[1:])
    # The hook runs after each of the assistant's memory calls, and cannot wait for typer to load.
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        hook.run(arguments[1] if len(arguments) > 1 else "")
    else:
        run(arguments)


def _take_config(arguments: list[str]) -> list[str]:
    """`--config` may stand anywhere, so that no command has to declare it."""
    for place, argument in enumerate(arguments):
        if argument == "--":
            break
        name, joined, value = argument.partition("=")
        if name == "--config" and (joined or place + 1 < len(arguments)):
            os.environ["FORGETWATCH_CONFIG"] = value if joined else arguments[place + 1]
            return arguments[:place] + _take_config(arguments[place + (1 if joined else 2) :])
    return arguments


if __name__ == "__main__":
    main()
