"""Builders for the scripted model's replies, the same on every wire.

A reply is a part, a list of parts, a `Raw` response, or a function from a `Request` to any of these.
A plain string is a text part.
"""

import json
import threading
from dataclasses import dataclass, field, replace


@dataclass
class Text:
    deltas: list[str]
    delay: float = 0


@dataclass
class Think:
    text: str
    signature: str | None = None


@dataclass
class Call:
    name: str
    arguments: str
    id: str | None = None
    stops: dict = field(default_factory=dict)

    def with_id(self, id):
        return replace(self, id=id)

    def stopping(self, stops):
        """Streams the arguments up to each key of `stops`, and waits there for its `Hold` or `Pause`."""
        return replace(self, stops=stops)


@dataclass
class Usage:
    input: int
    output: int
    cached: int


@dataclass
class Stop:
    reason: str


@dataclass
class Pause:
    seconds: float


class Hold:
    """Keeps the stream open at this point until `release()`, or until the model closes."""

    def __init__(self):
        self.reached = threading.Event()
        self.released = threading.Event()

    def wait(self, timeout=20):
        assert self.reached.wait(timeout), "the model was never asked for the held reply"

    def release(self):
        self.released.set()


@dataclass
class Raw:
    """A response as given: bytes or text, or a list of them with pauses and holds between."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    split: int | None = None  # bytes in each HTTP chunk


def text(content, size=None, delay=0):
    """Text in deltas of `size` characters, or in the given list of deltas, `delay` seconds apart."""
    if isinstance(content, list):
        return Text(content, delay)
    size = size or len(content) or 1
    return Text([content[at : at + size] for at in range(0, len(content), size)], delay)


def think(content, signature=None):
    return Think(content, signature)


def call(name, raw=None, /, **arguments):
    """A tool call. `raw` gives the arguments' text as it is, valid or not."""
    return Call(name, json.dumps(arguments, ensure_ascii=False) if raw is None else raw)


def usage(input, output=10, cached=0):
    """`input` is the whole prompt, `cached` included. Without this part a token is four bytes."""
    return Usage(input, output, cached)


def stop(reason):
    """Ends the reply for `length`, `refusal`, or a reason in the wire's own spelling."""
    return Stop(reason)


def pause(seconds):
    return Pause(seconds)


def http_error(status, message="scripted failure", headers=None, **fields):
    body = json.dumps({"type": "error", "error": {"message": message, **fields}})
    return Raw(body, status, {"Content-Type": "application/json", **(headers or {})})


def sse(*events):
    """Server-sent events from objects, named by their `type` if they have one, and from data strings."""

    def one(event):
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"

    return "".join(map(one, events))
