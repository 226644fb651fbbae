"""A request to the model, read the same way on every wire and checked as a strict vendor checks it."""

import json
import re
from dataclasses import dataclass
from functools import cached_property


@dataclass
class Item:
    """One thing in a history: system, user, assistant, reasoning, call, result or image."""

    kind: str
    text: str
    id: str | None = None
    name: str | None = None


def content_items(role, content):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not blocks:
        yield Item(role, "")
    for block in blocks or []:
        match block["type"]:
            case "text" | "input_text" | "output_text":
                yield Item(role, block["text"])
            case "thinking" | "redacted_thinking":
                yield Item("reasoning", block.get("thinking", ""), block.get("signature"))
            case "tool_use":
                yield Item("call", json.dumps(block["input"]), block["id"], block["name"])
            case "tool_result":
                yield from result_items(block["tool_use_id"], block.get("content"))
            case _:
                yield Item("image", json.dumps(block))


def result_items(id, content):
    items = list(content_items("result", content))
    yield Item("result", "".join(item.text for item in items if item.kind == "result"), id)
    yield from (item for item in items if item.kind == "image")


def message_items(message):
    role = {"developer": "system"}.get(message.get("role"), message.get("role"))
    match message.get("type", role):
        case "tool":
            yield from result_items(message["tool_call_id"], message["content"])
        case "function_call":
            yield Item("call", message["arguments"], message["call_id"], message["name"])
        case "function_call_output":
            yield from result_items(message["call_id"], message["output"])
        case "reasoning":
            summary = "".join(part["text"] for part in message["summary"])
            yield Item("reasoning", summary, message.get("encrypted_content"))
        case _:
            if thought := message.get("reasoning_content") or message.get("reasoning"):
                yield Item("reasoning", thought)
            calls = message.get("tool_calls", [])
            if message.get("content") or not calls:
                yield from content_items(role, message.get("content"))
            for call in calls:
                yield Item("call", call["function"]["arguments"], call["id"], call["function"]["name"])


def without_cache_marks(value):
    if isinstance(value, dict):
        return {key: without_cache_marks(inner) for key, inner in value.items() if key != "cache_control"}
    return [without_cache_marks(inner) for inner in value] if isinstance(value, list) else value


class Request:
    def __init__(self, path, headers, body, number=0):
        self.path, self.headers, self.body, self.number = path, headers, body, number
        ending = path.split("?")[0].rpartition("/")[2]
        self.wire = {"completions": "openai", "messages": "anthropic", "responses": "responses"}[ending]

    @cached_property
    def json(self):
        return json.loads(self.body)

    @property
    def messages(self):
        """The history as the wire spells it."""
        return self.json["input" if self.wire == "responses" else "messages"]

    @cached_property
    def items(self):
        system = self.json.get("system") or self.json.get("instructions")
        head = list(content_items("system", system)) if system else []
        return head + [item for message in self.messages for item in message_items(message)]

    def all(self, kind):
        return [item.text for item in self.items if item.kind == kind]

    @property
    def system(self):
        return "\n".join(self.all("system"))

    @property
    def user(self):
        """Everything said in the user's role."""
        return "\n".join(self.all("user"))

    @property
    def text(self):
        return "\n".join(item.text for item in self.items)

    @property
    def results(self):
        return self.all("result")

    @property
    def result(self):
        """The latest tool result."""
        return self.results[-1]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.json.get("tools", [])]

    def anchor(self, line):
        """The latest anchor, such as `12#ab`, shown for the line with this number or this text."""
        pattern = rf"\b({line}#\w\w)\|" if isinstance(line, int) else rf"(\d+#\w\w)\|{re.escape(line)}$"
        return re.findall(pattern, "\n".join(self.results), re.MULTILINE)[-1]

    def extends(self, earlier):
        """Whether this only adds to `earlier`, key order included. Cache marks may move."""

        def spelt(request):
            fixed = [request.json.get(name) for name in ("model", "system", "instructions", "tools")]
            return json.dumps(without_cache_marks([fixed, request.messages]))

        # The last message of one role may gain blocks, so the closing brackets are left out.
        return spelt(self).startswith(spelt(earlier).rstrip("]}"))

    def faults(self):
        """Why a vendor would refuse this request."""
        yield from (
            f"bad tool name {name!r}" for name in self.tools if not re.fullmatch(r"[\w-]{1,64}", name)
        )
        if {"max_tokens", "max_completion_tokens"} <= self.json.keys():
            yield "both max_tokens and max_completion_tokens"
        if self.wire == "anthropic" and "max_tokens" not in self.json:
            yield "max_tokens is missing"
        if self.body.count(b'"cache_control":') > 4:
            yield "more than four cache breakpoints"
        if self.items[-1].kind not in ("user", "result", "image"):
            yield f"the history ends in {self.items[-1].kind}"
        yield from self.history_faults()

    def history_faults(self):
        waiting, seen, answering = [], set(), False
        for item in self.items:
            if item.kind != "reasoning" and not item.text.strip():
                yield f"empty {item.kind} content"
            if item.kind == "reasoning" and self.wire != "openai" and not item.id:
                yield "reasoning without its signature"
            if item.kind == "result":
                if item.id not in waiting:
                    yield f"result {item.id} answers no open call"
                waiting = [id for id in waiting if id != item.id]
                answering = bool(waiting)
            elif waiting and (item.kind == "user" or (answering and item.kind != "image")):
                yield f"calls {waiting} have no results"
                waiting, answering = [], False
            if item.kind == "call":
                if item.id in seen or not item.id:
                    yield f"call id {item.id!r} is empty or repeated"
                if not is_object(item.text):
                    yield f"the arguments of call {item.id} are not a JSON object"
                seen.add(item.id)
                waiting.append(item.id)
        if waiting:
            yield f"calls {waiting} have no results"


def is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False
