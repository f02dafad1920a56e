"""An alert as a few lines of chat."""

from collections.abc import Callable

from forgetwatch.receivers.base import Event
from forgetwatch.words import MAX_ID

_NAMED = 5


def text(event: Event, escape: Callable[[str], str], limit: int) -> str:
    """What matters most comes first, and a line that does not fit in `limit` is left out whole."""
    data = event.data
    title = f"[{data['status'].upper()}] {event.type} on {data['target']}: {data['reason']}"
    lines = [escape(title + (f" ({data['count']:,} in all)" if data["count"] > 1 else ""))]
    if "erasure_id" in data:
        lines.append(escape(f"Erasure {data['erasure_id']}, due {data['due_at']}"))
    if data["status"] == "firing":
        lines.append(escape(data["next_step"]))
    lines.append(data["url"])
    similar = [one["memory_id"] for one in data.get("lookalikes", []) if "memory_id" in one]
    requests = [] if data["memory_ids"] else data.get("request_ids", [])
    for label, names in (
        ("Memory", data["memory_ids"]),
        ("Request", requests),
        ("Similar", similar),
    ):
        lines += [f"{label}: {escape(_one_line(str(name)))}" for name in names[:_NAMED]]
    shown = lines[0]
    for line in lines[1:]:
        if _length(longer := f"{shown}\n{line}") <= limit:
            shown = longer
    return shown


def _one_line(name: str) -> str:
    """A store chooses its IDs. One must not start a line of its own, or reverse the text."""
    plain = "".join(char if char.isprintable() else "\ufffd" for char in name[:MAX_ID])
    return plain + "…" * (len(name) > MAX_ID)


def _length(text: str) -> int:
    """In UTF-16 units, which is never less than a service's own count."""
    return len(text.encode("utf-16-le")) // 2
