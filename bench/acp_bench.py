"""Measure `margent acp` (MARGENT_BIN), with `margent lsp` as the yardstick.

  initialize  from starting the process to the answer to `initialize`
  reply       a prompt whose reply has 50,000 deltas
  load        a new server giving the whole of a session with 100 messages, and with 10,000:
              session/load, against agent/resumeSession and then every page of agent/history

Both clients here only parse what arrives. Figures are medians of interleaved samples.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from support import Model, Project, Raw, sse

DELTAS = 50_000
Json = dict[str, Any]


class Client:
    """`heard` holds the notifications since the latest request."""

    def __init__(self, project: Project, command: str) -> None:
        self.process = project.spawn(command, stdin=subprocess.PIPE, stderr=None)
        self.folder = {"cwd": str(project.root), "mcpServers": []}
        self.heard: list[Json] = []

    def send(self, body: bytes) -> None:
        raise NotImplementedError

    def receive(self) -> Json:
        raise NotImplementedError

    def prompt(self) -> str:
        """The reply, in a new session."""
        raise NotImplementedError

    def load(self, session: str) -> int:
        """How many of the user's messages came back."""
        raise NotImplementedError

    def request(self, method: str, **params: object) -> Json:
        self.heard.clear()
        self.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode())
        self.process.stdin.flush()
        while "method" in (message := self.receive()):
            self.heard.append(message["params"])
        assert "result" in message, message
        return dict(message["result"])

    def close(self) -> None:
        self.process.communicate(timeout=20)


class Acp(Client):
    def __init__(self, project: Project) -> None:
        super().__init__(project, "acp")
        self.request("initialize", protocolVersion=1)

    def send(self, body: bytes) -> None:
        self.process.stdin.write(body + b"\n")

    def receive(self) -> Json:
        return dict(json.loads(self.process.stdout.readline()))

    def chunks(self, kind: str) -> list[str]:
        updates = (params["update"] for params in self.heard)
        return [update["content"]["text"] for update in updates if update["sessionUpdate"] == kind]

    def prompt(self) -> str:
        session = self.request("session/new", **self.folder)["sessionId"]
        self.request("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Go."}])
        return "".join(self.chunks("agent_message_chunk"))

    def load(self, session: str) -> int:
        self.request("session/load", sessionId=session, **self.folder)
        return len(self.chunks("user_message_chunk"))


class Lsp(Client):
    def __init__(self, project: Project) -> None:
        super().__init__(project, "lsp")
        self.request("initialize", capabilities={}, rootUri=project.root.as_uri())

    def send(self, body: bytes) -> None:
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def receive(self) -> Json:
        length = int(self.process.stdout.readline().partition(b":")[2])
        return dict(json.loads(self.process.stdout.read(len(b"\r\n") + length)))

    def prompt(self, session: str | None = None) -> str:
        session = session or self.request("agent/newSession")["sessionId"]
        self.request("agent/prompt", sessionId=session, text="Go.")
        while not (self.heard and self.heard[-1].get("type") == "final"):
            self.heard.append(self.receive()["params"])
        return "".join(event["data"]["text"] for event in self.heard if event.get("type") == "text_delta")

    def load(self, session: str) -> int:
        pages = [self.request("agent/resumeSession", sessionId=session)]
        while "before" in pages[-1]:
            pages.append(self.request("agent/history", sessionId=session, before=pages[-1]["before"]))
        return sum(event["type"] == "user_message" for page in pages for event in page["events"])


Start = Callable[[Project], Client]


@contextlib.contextmanager
def scratch() -> Iterator[Project]:
    with (
        tempfile.TemporaryDirectory(prefix="acp-bench-") as folder,
        Model() as model,
        Project(Path(folder), model) as project,
    ):
        model.strict = False
        yield project


def initialize(project: Project, start: Start) -> float:
    started = time.perf_counter()
    with contextlib.closing(start(project)):
        return time.perf_counter() - started


def timed(project: Project, action: Callable[[Client], object], expected: object, start: Start) -> float:
    with contextlib.closing(start(project)) as client:
        started = time.perf_counter()
        result = action(client)
        elapsed = time.perf_counter() - started
    assert result == expected, f"{type(client).__name__} gave {str(result)[:200]}"
    return elapsed


def report(name: str, measure: Callable[[Start], float], samples: int) -> None:
    pairs = [(measure(Lsp), measure(Acp)) for _ in range(samples)]
    lsp, acp = (statistics.median(column) * 1000 for column in zip(*pairs, strict=True))
    print(f"{name:<24}{lsp:>10.1f}{acp:>10.1f}{acp / lsp:>8.2f}", flush=True)


def report_reply(project: Project, samples: int) -> None:
    words = [f"w{number} " for number in range(DELTAS)]
    choices: list[Json] = [{"delta": {"content": word}} for word in words]
    choices.append({"delta": {}, "finish_reason": "stop"})
    project.model.fallback = Raw(sse(*({"choices": [choice]} for choice in choices), "[DONE]"))
    measure = partial(timed, project, lambda client: client.prompt(), "".join(words))
    report(f"reply, {DELTAS:,} deltas", measure, samples)


def report_load(project: Project, messages: int, samples: int) -> None:
    project.model.fallback = "It points at the opening quote and names the line."
    # A small window keeps the requests short while the long session is made.
    project.env["AGENT_CONTEXT_TOKENS"] = "8000"
    with contextlib.closing(Lsp(project)) as maker:
        session = maker.request("agent/newSession")["sessionId"]
        for _ in range(messages // 2):
            maker.prompt(session)
            project.model.requests.clear()
    measure = partial(timed, project, lambda client: client.load(session), messages // 2)
    report(f"load, {messages:,} messages", measure, samples)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, default=11)
    parser.add_argument("--large", type=int, default=10_000, help="the longer session (default 10,000)")
    options = parser.parse_args()
    print(f"{'':<24}{'ms, lsp':>10}{'ms, acp':>10}{'ratio':>8}", flush=True)
    with scratch() as project:
        report("initialize", partial(initialize, project), options.samples * 4)
        report_reply(project, options.samples)
    for messages in (100, options.large):
        with scratch() as project:
            report_load(project, messages, options.samples)
    return 0


if __name__ == "__main__":
    sys.exit(main())
