"""A scripted model on loopback. The request's path picks the wire."""

import contextlib
import itertools
import json
import threading
import traceback
from collections import deque
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .replies import Call, Hold, Pause, Raw, Stop, Think, Usage, http_error, text
from .requests import Request
from .wires import SPELL

WIRES = ["openai", "anthropic", "responses"]


class Model:
    """Answers with the scripted replies in order, and then with `fallback`.

    A request that a strict vendor would refuse gets a 400 and a line in `faults`.
    """

    def __init__(self, tls=None):
        self.lock, self.closed = threading.Lock(), threading.Event()
        self.ids = itertools.count(1)
        self.reset()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def reset(self):
        """Forgets the script and the requests, for tests that share one model."""
        self.replies, self.requests, self.faults = deque(), [], []
        self.fallback = "Done."
        self.strict = True
        self.split = None  # bytes in each HTTP chunk; one chunk an event by default
        self.listed = ["scripted", "scripted-mini"]  # what /models gives
        self.pages = {}  # path -> Raw, for other GET requests
        self.gets = []  # (path, headers)

    def script(self, *replies):
        self.replies.extend(replies)

    @property
    def last(self):
        return self.requests[-1]

    def close(self):
        self.closed.set()
        self.server.shutdown()
        self.server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def answer(self, path, headers, body):
        try:
            with self.lock:
                request = Request(path, headers, body, len(self.requests))
                self.requests.append(request)
                if self.strict and (faults := list(request.faults())):
                    self.faults += faults
                    return http_error(400, "; ".join(faults), type="invalid_request_error")
                reply = self.replies.popleft() if self.replies else self.fallback
            while callable(reply):
                reply = reply(request)
            return reply if isinstance(reply, Raw) else Raw(self.spell(reply, request))
        except Exception:
            self.faults.append(traceback.format_exc())
            return http_error(400, "the scripted model could not answer", type="invalid_request_error")

    def spell(self, reply, request):
        parts, counts, reason = [], Usage(len(request.body) // 4, 10, 0), None
        for part in reply if isinstance(reply, list) else [reply]:
            match part:
                case Usage():
                    counts = part
                case Stop():
                    reason = part.reason
                case str():
                    parts.append(text(part))
                case Call(id=None):
                    parts.append(replace(part, id=f"call_{next(self.ids)}"))
                case Think(signature=None):
                    parts.append(replace(part, signature=f"sig{next(self.ids)}"))
                case _:
                    parts.append(part)
        return list(SPELL[request.wire](parts, counts, reason))

    def page(self, path, headers):
        self.gets.append((path, headers))
        if path in self.pages:
            return self.pages[path]
        if path.split("?")[0].endswith("/models"):
            models = [{"id": id, "type": "model"} for id in self.listed]
            return Raw(json.dumps({"data": models}), headers={"Content-Type": "application/json"})
        return http_error(404, "no such page")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) == length:  # else the client died while sending
            self.respond(self.server.model.answer(self.path, self.headers, body))

    def do_GET(self):
        self.respond(self.server.model.page(self.path, self.headers))

    def respond(self, raw):
        model = self.server.model
        self.send_response(raw.status)
        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"} | raw.headers
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        waits = itertools.groupby(
            raw.body if isinstance(raw.body, list) else [raw.body], lambda p: isinstance(p, Hold | Pause)
        )
        for waiting, pieces in waits:
            if not waiting:
                self.write(
                    [p.encode() if isinstance(p, str) else p for p in pieces], raw.split or model.split
                )
                continue
            for piece in pieces:
                self.wait(piece)
        self.wfile.write(b"0\r\n\r\n")

    def write(self, pieces, split):
        def chunk(data):
            return b"%x\r\n%s\r\n" % (len(data), data)

        if not split:
            self.wfile.write(b"".join(chunk(piece) for piece in pieces if piece))
            return
        data = b"".join(pieces)
        for at in range(0, len(data), split):
            self.wfile.write(chunk(data[at : at + split]))

    def wait(self, piece):
        closed = self.server.model.closed
        if isinstance(piece, Pause):
            closed.wait(piece.seconds)
            return
        piece.reached.set()
        while not piece.released.wait(0.1) and not closed.is_set():
            pass

    def handle(self):
        with contextlib.suppress(OSError):  # a cancelled or killed client just hangs up
            super().handle()

    def log_message(self, *_):
        pass
