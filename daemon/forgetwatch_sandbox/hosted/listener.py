"""An HTTP/1.1 server that stops at once and can misdeliver a reply.

`socketserver` polls for shutdown and leaves keep-alive connections open, so a stopped server would
go on answering. This one owns its sockets.
"""

import itertools
import json
import selectors
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from .messages import Delivery, Reply, Request

HOST = "127.0.0.1"

_LARGEST_REQUEST = 1 << 20
_PADDING_MIB = 64
_connection_numbers = itertools.count(1)

Application = Callable[[Request], Reply]


class Listener:
    """Serves from construction until `stop`. Port 0 picks a free one."""

    def __init__(self, application: Application, port: int) -> None:
        self._application = application
        self._socket = socket.create_server((HOST, port), backlog=512)
        self.port: int = self._socket.getsockname()[1]
        self._connections: set[socket.socket] = set()
        self._alarm, self._waker = socket.socketpair()
        self._thread = threading.Thread(target=self._accept, name="hosted-cairn", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._waker.close()
        self._thread.join()
        self._alarm.close()
        self._socket.close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(self._alarm, selectors.EVENT_READ)
            while all(key.fileobj is self._socket for key, _ in selector.select()):
                with suppress(ConnectionError):
                    connection, _ = self._socket.accept()
                    self._connections.add(connection)
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(ConnectionError):
                _Handler(connection, self._application)
        finally:
            self._connections.discard(connection)


def reserve(port: int) -> socket.socket:
    """Keep a stopped server's port from other programs, while connections to it are refused."""
    holder = socket.socket()
    # BSD kernels leave such connections hanging instead, which is a different outage.
    if sys.platform == "linux":
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, port))
    return holder


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, application: Application) -> None:
        self._application = application
        self._number = next(_connection_numbers)
        super().__init__(connection, (HOST, 0), None)  # type: ignore[arg-type]

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _exchange(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not length.isdecimal():
            self.send_error(411)
            return
        if int(length) > _LARGEST_REQUEST:
            self.send_error(413)
            return
        raw, body = self.rfile.read(int(length)), None
        if headers.get("content-type", "").startswith("application/json"):
            with suppress(ValueError, RecursionError):
                body = json.loads(raw)
        self._send(self._application(Request(self.command, self.path, headers, body, self._number)))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _exchange

    def _send(self, reply: Reply) -> None:
        if reply.delivery is not Delivery.WHOLE:
            self.close_connection = True
        if reply.delivery is Delivery.DROPPED:
            return
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if reply.delivery in (Delivery.WHOLE, Delivery.CUT_OFF):
            self.send_header("Content-Length", str(len(reply.body)))
        else:
            # Without a length, a client has to count bytes and time for itself.
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
        self.end_headers()
        match reply.delivery:
            case Delivery.WHOLE:
                self.wfile.write(reply.body)
            case Delivery.CUT_OFF:
                self.wfile.write(reply.body[: len(reply.body) // 2])
            case Delivery.TRICKLED:
                # Ends with a write error, when the client leaves or the server stops.
                for byte in itertools.chain(reply.body.rstrip()[:-1], itertools.repeat(ord(" "))):
                    self._send_chunk(bytes([byte]))
                    time.sleep(0.05)
            case Delivery.PADDED:
                # The padding goes just before the JSON, where it is also valid in an event.
                start = reply.body.index(b"{")
                padding = [b" " * (1 << 20)] * _PADDING_MIB
                for chunk in filter(None, [reply.body[:start], *padding, reply.body[start:]]):
                    self._send_chunk(chunk)
                self._send_chunk(b"")

    def _send_chunk(self, chunk: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
