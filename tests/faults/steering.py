"""Schemathesis hooks. A made-up target is refused at once, so most calls get the real one."""

import schemathesis


def _steer(value):
    if isinstance(value, list):
        for item in value:
            _steer(item)
    elif isinstance(value, dict):
        if isinstance(value.get("target"), str) and len(value["target"]) % 4:
            value["target"] = "work"
        _steer(value.get("requests"))


@schemathesis.hook
def before_call(ctx, case, kwargs):
    _steer([case.body, case.query])
    # Retiring the real target would leave the later calls nothing to reach.
    if not case.path.endswith("/retire"):
        _steer(case.path_parameters)
