"""A thin loopback server over the real mem0 library, with its self-hosted and hosted routes.

The library's behaviour is real. The HTTP layer follows mem0's server and client source, and has
not been compared with the hosted service. Run by `servers.mem0`, with the Python that has mem0.
"""

import argparse
import json
import os
import re
import threading
import traceback
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
SCOPE_KEYS = ("user_id", "agent_id", "run_id")
EVERYTHING = 100_000


def open_memory(data_dir: Path, model_dir: Path):
    # mem0 reads these when it is imported.
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(data_dir), HF_HUB_OFFLINE="1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from mem0 import Memory

    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=MODEL), dim=DIMENSIONS
    )
    embedder = TextEmbedding(MODEL, specific_model_path=str(model_dir), threads=1)
    qdrant = {"path": str(data_dir / "qdrant"), "on_disk": True, "embedding_model_dims": DIMENSIONS}
    # mem0 has no setting for a model in a folder.
    with mock.patch("mem0.embeddings.fastembed.TextEmbedding", return_value=embedder):
        memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "embedder": {"provider": "fastembed", "config": {"model": MODEL}},
                # Never called, as nothing is inferred.
                "llm": {"provider": "openai", "config": {"api_key": "unused"}},
                "history_db_path": str(data_dir / "history.db"),
            }
        )
    # Keyword scoring needs a second model; this is how mem0 marks it as unavailable.
    memory.vector_store._bm25_encoder = False
    return memory


class Refusal(Exception):
    def __init__(self, status: int, detail: str) -> None:
        self.status, self.detail = status, detail


def scope_of(values: dict) -> dict:
    """Flatten a scope given as plain keys, as `filters`, or as the hosted API's AND list."""
    filters = dict(values.get("filters") or {})
    for clause in filters.pop("AND", []):
        filters.update(clause)
    return {key: values[key] for key in SCOPE_KEYS if values.get(key)} | filters


class Api:
    """Each route is given its query and body as one dict."""

    def __init__(self, memory) -> None:
        self.memory = memory
        self.url = ""
        self.routes = [
            ("POST", r"/memories|/v3/memories/add/", self.add),
            ("POST", r"/search|/v3/memories/search/", self.search),
            ("GET", r"/memories", self.list),
            ("POST", r"/v3/memories/", self.page),
            ("GET", r"/memories/([^/]+)", self.get),
            ("GET", r"/v1/memories/([^/]+)/", self.get_or_404),
            ("GET", r"/memories/([^/]+)/history|/v1/memories/([^/]+)/history/", self.history),
            ("DELETE", r"/memories/([^/]+)|/v1/memories/([^/]+)/", self.delete),
            ("GET", r"/v1/ping/", self.ping),
            ("POST", r"/test/restore/([^/]+)", self.restore),
        ]

    def call(self, method: str, path: str, values: dict):
        for route_method, pattern, route in self.routes:
            if method == route_method and (found := re.fullmatch(pattern, path)):
                return route(values, *map(unquote, filter(None, found.groups())))
        raise Refusal(404, "Not Found")

    def add(self, values):
        return self.memory.add(
            values["messages"], metadata=values.get("metadata"), infer=False, **scope_of(values)
        )

    def search(self, values):
        options = {key: values[key] for key in ("top_k", "threshold") if key in values}
        return self.memory.search(values["query"], filters=scope_of(values), **options)

    def list(self, values):
        return self.memory.get_all(filters=scope_of(values), top_k=int(values.get("top_k", 20)))

    def page(self, values):
        page, size = int(values.get("page", 1)), int(values.get("page_size", 100))
        results = self.memory.get_all(filters=scope_of(values), top_k=EVERYTHING)["results"]

        def link(number):
            return f"{self.url}/v3/memories/?{urlencode({'page': number, 'page_size': size})}"

        return {
            "count": len(results),
            "next": link(page + 1) if page * size < len(results) else None,
            "previous": link(page - 1) if page > 1 else None,
            "results": results[(page - 1) * size : page * size],
        }

    def get(self, _, memory_id):
        return self.memory.get(memory_id)

    def get_or_404(self, _, memory_id):
        if found := self.memory.get(memory_id):
            return found
        raise Refusal(404, "Memory not found")

    def history(self, _, memory_id):
        return self.memory.history(memory_id)

    def delete(self, values, memory_id):
        self.get_or_404(values, memory_id)
        return self.memory.delete(memory_id)

    def ping(self, _):
        return {"status": "ok", "org_id": "o", "project_id": "p", "user_email": "t@example.com"}

    def restore(self, values, memory_id):
        """Not a mem0 route: brings an ID back, as restoring a backup would."""
        with mock.patch("mem0.memory.main.uuid", wraps=uuid) as ids:
            ids.uuid4.return_value = memory_id
            return self.add(values)


def serve(api: Api, port: int, api_key: str) -> None:
    # The embedded Qdrant is not safe across threads.
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            url = urlsplit(self.path)
            try:
                if not self.is_authorized(hosted=url.path.startswith(("/v1/", "/v3/"))):
                    raise Refusal(401, "Invalid API key")
                values = dict(parse_qsl(url.query)) | json.loads(body or "{}")
                with lock:
                    status, answer = 200, api.call(self.command, url.path, values)
            except Refusal as refusal:
                status, answer = refusal.status, {"detail": refusal.detail}
            except (KeyError, TypeError, ValueError) as error:
                status, answer = 400, {"detail": str(error)}
            except Exception:
                traceback.print_exc()
                status, answer = 500, {"detail": "Internal Server Error"}
            data = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def is_authorized(self, *, hosted):
            given = self.headers.get("Authorization")
            if hosted:
                return given == f"Token {api_key}"
            return given == f"Bearer {api_key}" or self.headers.get("X-API-Key") == api_key

        do_GET = do_POST = do_DELETE = reply

    api.url = f"http://127.0.0.1:{port}"
    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--model-dir", type=Path, required=True)
    parser.add_argument("--api-key", required=True)
    args = parser.parse_args()
    serve(Api(open_memory(args.data_dir, args.model_dir)), args.port, args.api_key)
