"""A small HTTP store of notes, whose replies a test can bend."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.configs import CONTROL_TEXT, CONTROL_TOPIC

TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"

_FIELDS = {"text": "body", "source": "origin", "created_at": "made"}
GET = {"path": "/notes/{id}", "not_found_status": [404], "memories": "[@]", **_FIELDS}
SEARCH = {"path": "/search", "query": {"q": "{topic}"}, "memories": "notes", **_FIELDS}
FORGET = {"method": "DELETE", "path": "/notes/{id}", "not_found_status": [404], "ok": "deleted"}


def listing(paging, **more):
    query = {"limit": "{limit}", paging: f"{{{paging}}}"}
    following = {"next": "next"} if paging == "cursor" else {}
    call = {"path": "/notes", "query": query, "limit": 5, "memories": "notes"}
    return {**call, **_FIELDS, **following, **more}


class Asked(NamedTuple):
    method: str
    user: str
    path: list[str]
    query: dict[str, str]


class Notes:
    """Serves `/users/USER/notes`, `/users/USER/notes/ID` and `/users/USER/search`."""

    def __init__(self):
        self.users = {"ann": {"control": CONTROL_TEXT}}
        self.notes = self.users["ann"]
        self.asked = []
        self.largest_page, self.first_page = 1000, 1
        self.bend = lambda asked, body: None
        """May return another (status, body)."""
        store = self

        class Handler(BaseHTTPRequestHandler):
            def reply(self):
                url = urlsplit(self.path)
                user, *path = map(unquote, url.path.split("/")[2:])
                asked = Asked(self.command, user, path, dict(parse_qsl(url.query)))
                store.asked.append(asked)
                status, body = store.answer(asked)
                status, body = store.bend(asked, body) or (status, body)
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_DELETE = reply

            def log_message(self, *_):
                """Requests are kept, not printed."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def target(self, calls=None, **more):
        calls = calls or {"get": GET, "search": SEARCH, "list": listing("cursor")}
        return {
            "kind": "http",
            "url": self.url + "/users/{user}",
            "scope": {"user": "ann"},
            "control": {"id": "control", "topic": CONTROL_TOPIC},
            "calls": {**calls, "forget": FORGET},
            **more,
        }

    def answer(self, asked):
        notes, query = self.users.get(asked.user, {}), asked.query
        records = [record(id_, text) for id_, text in list(notes.items())]
        match asked.method, asked.path:
            case "GET", ["search"]:
                return 200, {"notes": [one for one in records if query["q"] in one["body"]]}
            case "GET", ["notes"]:
                size = min(int(query.get("limit", 1000)), self.largest_page)
                start = int(query.get("cursor") or query.get("offset") or 0)
                start += (int(query.get("page", self.first_page)) - self.first_page) * size
                more = start + size < len(records)
                return 200, {
                    "notes": records[start : start + size],
                    "next": str(start + size) if more else None,
                    "more": more,
                    "total": len(records),
                }
            case "GET", ["notes", id_] if id_ in notes:
                return 200, record(id_, notes[id_])
            case "DELETE", ["notes", id_] if notes.pop(id_, None):
                return 200, {"deleted": True}
        return 404, {"error": "no such note"}


def record(id_, text):
    return {"id": id_, "body": text, "origin": "import", "made": "2027-01-03T08:00:00+01:00"}
