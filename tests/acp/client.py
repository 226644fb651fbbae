"""An editor that speaks ACP to `margent acp` through the official SDK, which `sdk/bridge.mjs` runs."""

import os
import subprocess
from pathlib import Path

from support import UNANSWERED, RpcError
from support.rpc import Connection

BRIDGE = Path(__file__).parent / "sdk/bridge.mjs"
PERMISSION = "session/request_permission"


def modules():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "margent-dev/acp/node_modules"
    assert path.exists(), f"{path} does not exist: run `make test-acp`"
    return path


def words(text):
    return {"type": "text", "text": text}


def shown(call):
    """The text in a call's content."""
    return "".join(part["content"]["text"] for part in call.get("content", []) if part["type"] == "content")


def diffs(call):
    parts = [part for part in call.get("content", []) if part["type"] == "diff"]
    return [(part["path"], part.get("oldText"), part["newText"]) for part in parts]


class Updates(list):
    """A run of one session's updates. After a turn, `stop` is its stop reason."""

    stop = None

    def of(self, kind):
        return [update for update in self if update["sessionUpdate"] == kind]

    def texts(self, kind):
        return [chunk["content"].get("text", "") for chunk in self.of(kind)]

    @property
    def text(self):
        return "".join(self.texts("agent_message_chunk"))

    @property
    def prompts(self):
        return self.texts("user_message_chunk")

    @property
    def calls(self):
        """Each tool call as it now stands."""
        calls = {}
        for update in self:
            if id := update.get("toolCallId"):
                calls.setdefault(id, {}).update({k: v for k, v in update.items() if v is not None})
        return list(calls.values())

    @property
    def statuses(self):
        return [call.get("status") for call in self.calls]


class Session:
    """`opened` is the answer to opening it, and `replay` the updates that came before that."""

    def __init__(self, client, id, opening):
        self.client, self.id, self.taken = client, id, set()
        self.start, self.pending = opening.start, None
        self.opened, self.replay = opening.result(), self.updates(opening.start, opening.end)

    def updates(self, start=0, end=None):
        sent = [m["params"] for m in self.client.received[start:end] if m.get("method") == "session/update"]
        return Updates(params["update"] for params in sent if params["sessionId"] == self.id)

    @property
    def turn(self):
        """The updates since the latest `send`."""
        return self.updates(self.start)

    def request(self, method, **params):
        return self.client.request(f"session/{method}", sessionId=self.id, **params)

    def prompt(self, *blocks):
        prompt = [words(block) if isinstance(block, str) else block for block in blocks or ["Go."]]
        return self.client.begin("session/prompt", sessionId=self.id, prompt=prompt)

    def send(self, *blocks):
        self.pending = self.prompt(*blocks)
        self.start = self.pending.start
        return self

    def cancel(self):
        self.client.notify("session/cancel", sessionId=self.id)
        return self

    def wait(self, kind, where=lambda update: True):
        """This turn's first such update."""
        return self.client.wait(lambda: list(filter(where, self.turn.of(kind))), f"a {kind} update")[0]

    def fresh(self):
        asked = [m for m in self.client.received[self.start :] if m.get("method") == PERMISSION]
        return [m for m in asked if m["params"]["sessionId"] == self.id and m["id"] not in self.taken]

    def question(self):
        """The next permission request that this has not given yet."""
        self.client.wait(lambda: self.fresh() or (self.pending and self.pending.response), "a question")
        assert self.fresh(), f"the turn ended without asking: {self.turn.calls} {self.turn.text}"
        request = self.fresh()[0]
        self.taken.add(request["id"])
        return request["params"] | {"id": request["id"]}

    def answer(self, choice="allow_once", question=None):
        """Picks the first option of that kind or name, or says `cancelled`. Gives the question."""
        question, outcome = question or self.question(), {"outcome": "cancelled"}
        if choice != "cancelled":
            ids = [o["optionId"] for o in question["options"] if choice in (o["kind"], o["name"])]
            assert ids, f"no {choice} among {question['options']}"
            outcome = {"outcome": "selected", "optionId": ids[0]}
        self.client.send({"id": question["id"], "result": {"outcome": outcome}})
        return question

    def finish(self, choice=None):
        """Waits for the turn's end. Further questions get `choice`; without one they fail the test."""
        while not self.pending.response:
            self.client.wait(lambda: self.pending.response or self.fresh(), "the turn's end")
            if self.fresh():
                assert choice, f"an unexpected question: {self.fresh()[0]}"
                self.answer(choice)
        turn = self.updates(self.start, self.pending.end)
        turn.stop = self.pending.result()["stopReason"]
        return turn

    def ask(self, *blocks, choice=None):
        """A whole turn."""
        return self.send(*blocks).finish(choice)


class Pending:
    """A request on its way. `start` and `end` are places among the messages received."""

    def __init__(self, client, method, params):
        self.client, self.method, self.id, self.start = client, method, next(client.ids), len(client.received)
        client.send({"id": self.id, "method": method, "params": params})

    @property
    def response(self):
        return self.client.responses.get(self.id)

    @property
    def end(self):
        return self.client.received.index(self.response, self.start)

    def result(self):
        response = self.client.wait(lambda: self.response, f"the response to {self.method}")
        if "error" in response:
            raise RpcError(response["error"])
        return response["result"]


class Client(Connection):
    """`buffers` holds the open files' text by path; any other file is read from disk when asked for.

    A write goes to the buffer, through `formatter`, and to disk if `saves`. Set `on_read` or `on_write`
    to answer in some other way. `faults` lists each breach of the schema or the protocol.
    """

    def __init__(self, project, reads=True, writes=True, **options):
        self.project, self.allowed = project, {"fs/read_text_file": reads, "fs/write_text_file": writes}
        self.buffers, self.faults, self.calls = {}, [], set()
        self.saves, self.formatter, self.on_read, self.on_write = True, str, self.text_of, self.put
        log = project.home / f"acp-{len(project.editors)}.log"
        with log.open("wb") as stderr:
            prefix = ["node", BRIDGE, modules()]
            process = project.spawn("acp", prefix=prefix, stdin=subprocess.PIPE, stderr=stderr, **options)
        super().__init__(process, log)
        project.editors.append(self)
        capabilities = {"fs": {"readTextFile": reads, "writeTextFile": writes}}
        self.info = self.request("initialize", protocolVersion=1, clientCapabilities=capabilities)

    def begin(self, method, **params):
        return Pending(self, method, params)

    def session(self, cwd=None, servers=()):
        opening = self.begin("session/new", cwd=str(cwd or self.project.root), mcpServers=servers)
        return Session(self, opening.result()["sessionId"], opening)

    def load(self, id, cwd=None, servers=()):
        self.calls = {known for known in self.calls if known[0] != id}
        folder = str(cwd or self.project.root)
        return Session(self, id, self.begin("session/load", sessionId=id, cwd=folder, mcpServers=servers))

    def sessions(self, cwd=None):
        return self.request("session/list", cwd=str(cwd or self.project.root))["sessions"]

    def got(self, method):
        return [message["params"] for message in self.received if message.get("method") == method]

    def show(self, name, text):
        """The file's buffer now holds this text."""
        self.buffers[self.project.root / name] = text

    def buffer(self, name):
        return self.buffers[self.project.root / name]

    def text_of(self, path):
        if path in self.buffers:
            return {"content": self.buffers[path]}
        if path.is_file():
            return {"content": path.read_bytes().decode(errors="replace")}
        return RpcError({"code": -32002, "message": "Resource not found"})

    def put(self, path, content):
        content = self.formatter(content)
        if path in self.buffers or not self.saves:
            self.buffers[path] = content
        if self.saves:
            path.write_bytes(content.encode())
        return {}

    def handle(self, method, params):
        if not self.allowed.get(method, True):
            self.faults.append(f"{method} was not offered")
        match method:
            case "fs/read_text_file":
                return self.on_read(self.absolute(params))
            case "fs/write_text_file":
                return self.on_write(self.absolute(params), params["content"])
            case "session/update" if "toolCallId" in params["update"]:
                self.check_call(params["sessionId"], params["update"])
            case "bridge/fault":
                self.faults.append(params["fault"])
        return UNANSWERED

    def absolute(self, place):
        if not (path := Path(place["path"])).is_absolute():
            self.faults.append(f"{path} is not absolute")
        return path

    def check_call(self, session, update):
        key = (session, update["toolCallId"])
        if (key in self.calls) != (update["sessionUpdate"] == "tool_call_update"):
            self.faults.append(f"a call must be announced once, and first: {update}")
        self.calls.add(key)
        for place in (update.get("locations") or []) + (update.get("content") or []):
            if "path" in place:
                self.absolute(place)

    def kill(self, signal="SIGKILL"):
        self.notify("bridge/signal", name=signal)
        self.wait(lambda: self.ended, "the end of its output")

    def close(self):
        code = super().close()
        self.wait(lambda: self.ended, "the end of its output")
        return code
