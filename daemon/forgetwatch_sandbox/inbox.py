"""A loopback server that receives webhooks and keeps them."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self


class Received(NamedTuple):
    path: str
    headers: dict[str, str]
    body: bytes
    at: float
    status: int

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Inbox:
    def __init__(self) -> None:
        self.received: list[Received] = []
        self.status = 204
        self.reply_headers: dict[str, str] = {}
        self.reply_body = b""
        self.answering = threading.Event()
        """Clear it to leave requests hanging."""
        self.answering.set()
        inbox = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                length = int(self.headers.get("content-length", 0))
                body, status = self.rfile.read(length), inbox.status
                if len(body) < length:
                    return
                headers = {name.lower(): value for name, value in self.headers.items()}
                inbox.received.append(Received(self.path, headers, body, time.time(), status))
                inbox.answering.wait()
                self.send_response(status)
                for name, value in inbox.reply_headers.items():
                    self.send_header(name, value)
                self.send_header("content-length", str(len(inbox.reply_body)))
                self.end_headers()
                self.wfile.write(inbox.reply_body)

            def do_GET(self) -> None:
                self.do_POST()

            def log_message(self, format: str, *args: Any) -> None:
                """Requests are kept, not printed."""

        class Server(ThreadingHTTPServer):
            def handle_error(self, request: Any, client_address: Any) -> None:
                """A sender that gives up is no fault of the inbox."""

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def alerts(self, kind: str | None = None, status: str | None = None) -> list[Any]:
        """The webhook bodies that were accepted, each ID once, in order."""
        accepted = {
            one.headers["webhook-id"]: one.json for one in list(self.received) if one.status < 300
        }
        return [
            alert
            for alert in accepted.values()
            if kind in (None, alert["type"]) and status in (None, alert["data"]["status"])
        ]
