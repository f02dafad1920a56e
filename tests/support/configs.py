"""Config sections for the stand-ins, and writing them as TOML."""

import base64
import json

SECRET = "whsec_" + base64.b64encode(b"a webhook secret for the tests!!").decode()
CONTROL_TEXT = "The office plant is a fern that likes the north window."
CONTROL_TOPIC = "office plant"


def hosted(cairn, project_id=None, token=None, **more):
    """Also creates the control."""
    control = cairn.remember(CONTROL_TEXT, project_id=project_id, token=token)
    return {
        "kind": "cairn-hosted",
        "url": cairn.url,
        "token": token or cairn.token,
        "project_id": project_id,
        "control": {"id": control, "topic": CONTROL_TOPIC},
        **more,
    }


def local(cairn, **more):
    """Also creates the control."""
    control = {"id": cairn.remember(CONTROL_TEXT), "topic": CONTROL_TOPIC}
    return {"kind": "cairn-local", "cairn_home": str(cairn.home), "control": control, **more}


def webhook(inbox, **more):
    return {"kind": "webhook", "url": inbox.url, "secret": SECRET, **more}


def to_toml(config):
    return "".join(
        f"{key} = {_value(value)}\n" for key, value in config.items() if value is not None
    )


def _value(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {_value(v)}" for k, v in value.items() if v is not None)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
