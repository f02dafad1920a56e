"""Faults in front of the service: requests refused on the way in, replies spoilt on the way out."""

import math
from datetime import UTC, datetime, timedelta

from ..wire import timestamp
from .faults import HostedFault as Fault
from .messages import SESSION_START, Call, Delivery, Reply, json_reply
from .reads import expand_nesting

_MOVED = "/moved"
_SIGN_IN_PAGE = b"<!doctype html><html><body><h1>Sign in to continue</h1></body></html>"
_STATUSES = {
    Fault.REJECTED_TOKEN: (401, "unauthorized"),
    Fault.FORBIDDEN: (403, "forbidden"),
    Fault.SERVER_ERROR: (500, "internal_error"),
    Fault.UNAVAILABLE: (503, "unavailable"),
}
_SESSION_START_STATUSES = {
    Fault.SESSION_START_404: (404, "not_found"),
    Fault.SESSION_START_503: (503, "unavailable"),
}
_DELIVERIES = {
    Fault.CUT_OFF_BODY: Delivery.CUT_OFF,
    Fault.TRICKLED_BODY: Delivery.TRICKLED,
    Fault.HUGE_BODY: Delivery.PADDED,
}


def refusal(faults: set[Fault], call: Call, retry_after: int | str | None) -> Reply | None:
    if Fault.REDIRECT in faults and not call.route.startswith(_MOVED):
        return Reply(307, headers={"Location": _MOVED + call.route})
    if Fault.HTML_WITH_200 in faults:
        return Reply(200, _SIGN_IN_PAGE, {"Content-Type": "text/html; charset=utf-8"})
    if Fault.RATE_LIMITED in faults:
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        return json_reply(429, {"error": "Too many requests"}, headers)
    statuses = _STATUSES | (_SESSION_START_STATUSES if call.route == SESSION_START else {})
    for fault, (status, code) in statuses.items():
        if fault in faults:
            return json_reply(status, {"error": code})
    return None


def quota_refusal(
    faults: set[Fault], call: Call, reset_at: datetime | str | None, retry_after: int | str | None
) -> Reply | None:
    if not call.is_recall:
        return None
    if Fault.QUOTA_REACHED_NO_RESET in faults:
        return json_reply(429, {"error": "quota_reached"})
    if faults.isdisjoint({Fault.QUOTA_REACHED, Fault.QUOTA_LEGACY}):
        return None
    now = call.time if isinstance(call.time, datetime) else datetime.fromtimestamp(call.time, UTC)
    reset = reset_at if isinstance(reset_at, datetime) else now + timedelta(hours=1)
    reset_text = reset_at if isinstance(reset_at, str) else timestamp(reset)
    if Fault.QUOTA_REACHED in faults:
        return json_reply(429, {"error": "quota_reached", "resetAt": reset_text})
    if retry_after is None:
        retry_after = max(1, math.ceil((reset - now).total_seconds()))
    return json_reply(
        429,
        {"error": "You have used today's memory recalls.", "code": "daily_quota_memory_recall"},
        {"Retry-After": str(retry_after), "X-Quota-Reset": reset_text},
    )


def spoil(faults: set[Fault], call: Call, reply: Reply) -> None:
    if not call.is_read or reply.status != 200:
        return
    if Fault.NESTED_BODY in faults:
        reply.body = expand_nesting(reply.body)
    if Fault.MEMORIES_WITH_429 in faults and call.is_recall:
        reply.status = 429
    for fault, delivery in _DELIVERIES.items():
        if fault in faults:
            reply.delivery = delivery
