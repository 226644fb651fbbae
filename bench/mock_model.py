"""A scripted model on 127.0.0.1 for timing agents, on chat completions and Responses.

Replies are rendered before a run and requests are parsed after it, so the
server does next to nothing while the clock is running.
"""

from __future__ import annotations

import contextlib
import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

Json = dict[str, Any]
Api = Literal["chat", "responses"]
OFFERS_TOOLS = re.compile(rb'"tools"\s*:\s*\[\s*\{')


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json


Reply = Call | list[str]  # one tool call, or the deltas of a text


@dataclass(frozen=True)
class Exchange:
    body: bytes
    arrived: float  # the request's last byte was read
    answered: float  # the whole reply was handed to the socket, in one write


def chat_events(reply: Reply, turn: int) -> list[str]:
    def event(delta: Json, finish: str | None = None, **extra: Json) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        head = {"id": f"c{turn}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
        return f"data: {json.dumps({**head, 'choices': [choice], **extra})}\n\n"

    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{turn}", "type": "function", "function": function}
        middle, finish = [event({"tool_calls": [call]})], "tool_calls"
    else:
        middle, finish = [event({"content": text}) for text in reply], "stop"
    last = event({}, finish, usage={"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20})
    return [event({"role": "assistant"}), *middle, last, "data: [DONE]\n\n"]


def responses_events(reply: Reply, turn: int) -> list[str]:
    def event(kind: str, **fields: Any) -> str:
        return f"event: response.{kind}\ndata: {json.dumps({'type': f'response.{kind}', **fields})}\n\n"

    item: Json
    if isinstance(reply, Call):
        item = {
            "type": "function_call",
            "id": f"fc_{turn}",
            "call_id": f"call_{turn}",
            "name": reply.name,
            "arguments": json.dumps(reply.arguments),
        }
        middle = []
    else:
        item = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "content": []}
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        middle = [event("output_item.added", output_index=0, item=item)]
        middle += [event("output_text.delta", delta=text, **place) for text in reply]
        item["content"] = [{"type": "output_text", "text": "".join(reply)}]
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    return [
        event("created", response={"id": f"r{turn}"}),
        *middle,
        event("output_item.done", output_index=0, item=item),
        event("completed", response={"id": f"r{turn}", "usage": usage}),
    ]


def render(api: Api, reply: Reply, turn: int) -> bytes:
    """A complete HTTP response with one chunk per event."""
    events = (chat_events if api == "chat" else responses_events)(reply, turn)
    head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    return (head + "".join(f"{len(e):x}\r\n{e}\r\n" for e in events) + "0\r\n\r\n").encode("ascii")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: MockModel

    def do_POST(self) -> None:
        body, model = self.read_body(), self.server
        arrived, turn = time.perf_counter(), len(model.exchanges)
        if not OFFERS_TOOLS.search(body):  # a side request, such as a title for the chat
            self.wfile.write(model.aside)
        elif turn < len(model.script):
            model.exchanges.append(Exchange(body, arrived, time.perf_counter()))
            self.wfile.write(model.script[turn])
        else:
            model.exchanges.append(Exchange(body, arrived, arrived))
            self.send_error(400, "the script has ended")

    def read_body(self) -> bytes:
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # agents exit without closing their connections
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class MockModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.load("chat", [])
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def load(self, api: Api, replies: list[Reply]) -> None:
        self.script = [render(api, reply, turn) for turn, reply in enumerate(replies)]
        self.aside = render(api, ["Benchmark"], 0)
        self.exchanges: list[Exchange] = []


def tool_result(body: bytes, turn: int) -> str:
    """What a request carries as the result of the call made in `turn`."""
    request = json.loads(body)
    for item in reversed(request.get("messages") or request["input"]):
        if item.get("tool_call_id", item.get("call_id")) == f"call_{turn}":
            return str(item.get("content", item.get("output")))
    return ""


def raw_fields(body: bytes) -> dict[str, str]:
    """A JSON object's top-level values, exactly as they were spelt on the wire."""
    text, fields, end = body.decode(), {}, 0
    key = re.compile(r'\s*[{,]\s*"([^"]+)"\s*:\s*')
    while match := key.match(text, end):
        _, end = json.JSONDecoder().raw_decode(text, match.end())
        fields[match[1]] = text[match.end() : end]
    return fields


def extends(before: bytes, after: bytes) -> bool:
    """Whether the tools and instructions kept their bytes and the history only grew."""
    old, new = raw_fields(before), raw_fields(after)
    history = "messages" if "messages" in old else "input"
    return all(old.get(name) == new.get(name) for name in ("tools", "instructions")) and new[
        history
    ].startswith(old[history][:-1].rstrip())
