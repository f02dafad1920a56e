"""An alert as a few lines of chat."""

from collections.abc import Callable

from forgetwatch.receivers.base import Event

_NAMED = 5


def lines(event: Event, escape: Callable[[str], str]) -> str:
    data = event.data
    title = f"[{data['status'].upper()}] {event.type} on {data['target']}: {data['reason']}"
    parts = [escape(title)]
    if "erasure_id" in data:
        parts.append(escape(f"Erasure {data['erasure_id']}, due {data['due_at']}"))
    if data["status"] == "firing":
        parts.append(escape(data["next_step"]))
    parts.append(data["url"])
    named = data["memory_ids"] or [f"request {number}" for number in data.get("request_ids", [])]
    parts += [escape(name) for name in named[:_NAMED]]
    if named and data["count"] > min(len(named), _NAMED):
        parts.append(f"{data['count']} in all")
    others = [one["memory_id"] for one in data.get("lookalikes", []) if "memory_id" in one]
    parts += [escape(f"Similar: {name}") for name in others[:_NAMED]]
    return "\n".join(parts)
