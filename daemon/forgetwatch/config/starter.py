"""The commented config that `init` writes."""

import json
from collections.abc import Mapping

PROJECT_HELP = (
    "A hosted project's ID is the `projectId` on any memory of that project: ask your assistant to "
    "recall one there and to show that field. Without it, the target is your personal scope."
)

HEAD = """\
# forgetwatch. Check this file with `forgetwatch doctor`; SIGHUP reloads it.
# Any secret may be a string, { env = "NAME" } or { file = "path" }.

# listen = "127.0.0.1:9860"
# time_zone = "UTC"          # what a bare date means, such as "Asia/Taipei"
state_dir = STATE_DIR        # the database, `api-token` and `secret-key`

# Where alerts go. The other kinds are "slack", "discord" and "alertmanager".
# [receivers.ops]
# kind = "webhook"
# url = "https://alerts.example.com/hook"
# secret = { file = "webhook-secret" }   # echo whsec_$(openssl rand -base64 32)
"""

_NOTES = {
    "control": "a harmless memory that must be kept",
    "project_id": "the `projectId` on any memory of the project",
}
_DEFAULTS = """\
# schedule = ["10m", "1h", "1d"]   # gaps after the first check; the last repeats
# daily_calls = 60                 # the cap on scheduled calls; hosted Cairn's default
# blind_after = "1h"
# watch_for = "365d"
"""


def head(state_dir: str) -> str:
    return HEAD.replace("STATE_DIR", _toml(state_dir))


def target(name: str, values: Mapping[str, object]) -> str:
    lines = [
        f"{key} = {_toml(value)}" + (f"   # {_NOTES[key]}" if key in _NOTES else "")
        for key, value in values.items()
    ]
    return "\n".join(["", f"[targets.{_toml(name) if '.' in name else name}]", *lines, _DEFAULTS])


def _toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (
            f"{key if key.isascii() and key.isidentifier() else _toml(key)} = {_toml(part)}"
            for key, part in value.items()
        )
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(value, ensure_ascii=False)
