"""A client of `margent lsp` that acts as an editor: it holds buffers, applies edits and saves."""

import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from .language import Language
from .rpc import TIMEOUT, Connection, RpcError

__all__ = ["Editor", "RpcError", "Session", "Turn"]
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Turn(list):
    """A run of events."""

    def of(self, type):
        return [event["data"] for event in self if event["type"] == type]

    def joined(self, type, field):
        """What stays on screen of one type of event, once removed items are gone."""
        parts = []
        for event in self:
            if event["type"] == "item_removed":
                parts = [part for part in parts if part.get("itemId") != event.get("itemId")]
            elif event["type"] == type:
                parts.append(event)
        return [part["data"][field] for part in parts]

    @property
    def text(self):
        return "".join(self.joined("text_delta", "text"))

    @property
    def reasoning(self):
        return "".join(self.joined("reasoning_delta", "text"))

    @property
    def prompts(self):
        return self.joined("user_message", "text")

    @property
    def notices(self):
        return "\n".join(notice["message"] for notice in self.of("notice"))

    @property
    def errors(self):
        return "\n".join(error["message"] for error in self.of("error"))

    @property
    def said(self):
        """All that the user is told in words."""
        return "\n".join([self.text, self.notices, self.errors])

    @property
    def results(self):
        return self.of("tool_result")

    @property
    def result(self):
        return self.results[-1]

    @property
    def questions(self):
        return self.of("confirm_request")

    @property
    def reason(self):
        return self.of("final")[-1]["reason"]


class Session:
    """One session as a client sees it. `opened` is the server's answer to opening it."""

    def __init__(self, editor, opened):
        self.editor, self.opened, self.id = editor, opened, opened["sessionId"]
        self.replay = Turn(opened["events"])
        # Where the latest prompt's events begin. Until then, those that `opened` does not cover.
        self.start = sum(event["seq"] <= opened["seq"] for event in self.events)
        self.taken = set()

    @property
    def events(self):
        return self.editor.by_session[self.id]

    @property
    def turn(self):
        """The events since the latest `send`."""
        return Turn(self.events[self.start :])

    @property
    def status(self):
        return [self.opened["status"], *self.events.of("status")][-1]

    def request(self, method, **params):
        return self.editor.request(f"agent/{method}", sessionId=self.id, **params)

    def send(self, text="Go.", **params):
        self.start = len(self.events)
        self.request("prompt", text=text, **params)
        return self

    def steer(self, text):
        self.request("prompt", text=text)

    def wait(self, type, where=lambda data: True, timeout=TIMEOUT):
        """The data of this turn's first such event."""

        def found():
            return [data for data in self.turn.of(type) if where(data)]

        return self.editor.wait(found, f"a {type} event", timeout)[0]

    def question(self):
        """The next question that this has not given yet."""

        def fresh():
            asked = [q for q in self.replay.questions + self.turn.questions if q["id"] not in self.taken]
            return asked or self.turn.of("final")

        question = self.editor.wait(fresh, "a question")[0]
        assert "id" in question, f"the turn ended without asking: {self.turn.results} {self.turn.said}"
        self.taken.add(question["id"])
        return question

    def reviews(self, count):
        """The next `count` questions, none of them answered, by their file's path."""
        return {question["change"]["path"]: question for question in (self.question() for _ in range(count))}

    def answer(self, decision="allow", question=None, **params):
        """Answers the given question or the next one, and returns it."""
        question = question or self.question()
        self.editor.request("agent/confirm", id=question["id"], decision=decision, **params)
        return question

    def finish(self, answer=None, timeout=TIMEOUT):
        """Waits for the turn's end. Further questions get `answer`; without one they fail the test."""

        def pending():
            return [q for q in self.turn.questions if q["id"] not in self.taken]

        while self.editor.wait(lambda: self.turn.of("final") or pending(), "the turn's end", timeout):
            if self.turn.of("final"):
                return self.turn
            assert answer, f"an unexpected question: {pending()[0]}"
            self.answer(answer)

    def ask(self, text="Go.", answer=None, **params):
        """A whole turn."""
        return self.send(text, **params).finish(answer)


@dataclass
class Buffer:
    path: Path
    text: str
    version: int = 1
    dirty: bool = False

    @property
    def uri(self):
        return self.path.as_uri()


class Editor(Connection):
    """Set `formatter` (text -> text) to format on save, and `before_edit` to act as an edit arrives.

    With `language`, it offers language servers, and `self.language` is their stand-in.
    """

    def __init__(self, project, *flags, encoding="utf-16", initialize=True, language=False, **options):
        self.project, self.encoding = project, encoding
        self.events, self.buffers, self.edits = [], {}, []
        self.by_session = defaultdict(Turn)
        self.formatter = self.before_edit = None
        self.language = Language(self) if language else None
        self.moves = []  # each agent/moved
        self.reloads = True  # whether it obeys agent/reload
        log = project.home / f"lsp-{len(project.editors)}.log"
        with log.open("wb") as stderr:
            process = project.spawn("lsp", *flags, stdin=subprocess.PIPE, stderr=stderr, **options)
        super().__init__(process, log)
        if initialize:
            self.initialize(rootUri=project.root.as_uri())

    def initialize(self, **params):
        capabilities = {"general": {"positionEncodings": [self.encoding]}, "workspace": {"applyEdit": True}}
        options = {"save": True} | ({"language": True} if self.language else {})
        self.info = self.request(
            "initialize", capabilities=capabilities, initializationOptions=options, **params
        )
        self.notify("initialized")

    def session(self):
        return Session(self, self.request("agent/newSession"))

    def resume(self, id=None):
        return Session(self, self.request("agent/resumeSession", **({"sessionId": id} if id else {})))

    def sessions(self, **params):
        return self.request("agent/listSessions", **params)["sessions"]

    def open(self, name, text=None):
        """Opens a file, or a buffer with unsaved `text`."""
        path = self.project.root / name
        buffer = Buffer(path, path.read_bytes().decode() if text is None else text, dirty=text is not None)
        self.buffers[buffer.uri] = buffer
        document = {"uri": buffer.uri, "languageId": "text", "version": 1, "text": buffer.text}
        self.notify("textDocument/didOpen", textDocument=document)
        return buffer

    def type(self, buffer, old, new):
        """The user replaces the first `old` with `new`."""
        start = buffer.text.index(old)
        span = {"start": self.position(buffer, start), "end": self.position(buffer, start + len(old))}
        self.change(buffer, buffer.text.replace(old, new, 1), {"range": span, "text": new})

    def change(self, buffer, text, change=None):
        buffer.text, buffer.version, buffer.dirty = text, buffer.version + 1, True
        document = {"uri": buffer.uri, "version": buffer.version}
        self.notify(
            "textDocument/didChange", textDocument=document, contentChanges=[change or {"text": text}]
        )

    def save(self, buffer):
        if self.formatter and (formatted := self.formatter(buffer.text)) != buffer.text:
            self.change(buffer, formatted)
        buffer.path.write_bytes(buffer.text.encode())
        buffer.dirty = False
        self.notify("textDocument/didSave", textDocument={"uri": buffer.uri})

    def close_buffer(self, buffer):
        del self.buffers[buffer.uri]
        self.notify("textDocument/didClose", textDocument={"uri": buffer.uri})

    def position(self, buffer, offset):
        codec, width = CODECS[self.encoding]
        lines = re.split(r"\r\n|\r|\n", buffer.text[:offset])
        return {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // width}

    def offset(self, buffer, position):
        codec, width = CODECS[self.encoding]
        starts = [0, *(ending.end() for ending in re.finditer(r"\r\n|\r|\n", buffer.text))]
        start = starts[position["line"]] if position["line"] < len(starts) else len(buffer.text)
        return start + len(buffer.text[start:].encode(codec)[: position["character"] * width].decode(codec))

    def handle(self, method, params):
        match method:
            case "agent/event":
                self.events.append(params)
                self.by_session[params["sessionId"]].append(params)
            case "workspace/applyEdit":
                return {"applied": all(map(self.apply, params["edit"]["documentChanges"]))}
            case "agent/save":
                buffer = self.buffers[params["uri"]]
                if buffer.version != params["version"]:
                    return {"saved": False, "reason": "the buffer has changed"}
                self.save(buffer)
                return {"saved": True, "text": buffer.text}
            case "agent/reload" if self.reloads:
                for buffer in list(self.buffers.values()):
                    self.reload(buffer)
            case "agent/moved":
                self.moves.append(params)
                self.follow(params["uri"], params.get("newUri"))
            case "agent/diagnostics":
                return self.language.diagnostics(params["uris"])
            case "agent/navigate":
                return self.language.navigate(params)
        return None

    def follow(self, uri, new_uri):
        if (buffer := self.buffers.get(uri)) and not buffer.dirty:
            self.close_buffer(buffer)
            if new_uri:
                self.open(url2pathname(urlparse(new_uri).path))

    def apply(self, change):
        buffer = self.buffers[change["textDocument"]["uri"]]
        if hook := self.before_edit:
            self.before_edit = None
            hook()
        if change["textDocument"]["version"] != buffer.version:
            return False
        self.edits += change["edits"]
        spans = [
            (self.offset(buffer, edit["range"]["start"]), index, self.offset(buffer, edit["range"]["end"]))
            for index, edit in enumerate(change["edits"])
        ]
        text = buffer.text
        for start, index, end in sorted(spans, reverse=True):
            text = text[:start] + change["edits"][index]["newText"] + text[end:]
        self.change(buffer, text)
        return True

    def reload(self, buffer):
        if buffer.dirty or not buffer.path.exists():
            return
        if (text := buffer.path.read_bytes().decode()) != buffer.text:
            self.change(buffer, text)
            buffer.dirty = False
            self.notify("agent/didChangeDirty", uri=buffer.uri, dirty=False)
