"""One way to drive each of Margent's interfaces, and to account for the process behind it (Linux only)."""

import contextlib
import re
import time
from pathlib import Path
from typing import Any

import nvim_bench
from acp.client import Client
from processes import Metrics, Process
from service.client import Service, stand_in_pages
from support import Project, binary, wait_for
from terminal.chat import Chat

PATIENCE_S = 60
# The model's last words in every turn.
END = "Finished."


class Interface:
    """Making one starts the server. `pid` is the process that is accounted for."""

    pid: int

    def __init__(self, project: Project, stack: contextlib.ExitStack, session: str | None) -> None:
        raise NotImplementedError

    def ask(self, prompt: str, reviews: int) -> None:
        """A whole turn, in which `reviews` changes are proposed and accepted."""
        raise NotImplementedError

    def used(self) -> Metrics:
        # This is how clock_getcpuclockid names another process's clock.
        cpu = time.clock_gettime(~self.pid << 3 | 2)
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return {"cpu_ms": cpu * 1000, "peak_rss_mib": int(peak) / 1024}


class Lsp(Interface):
    language = False

    def __init__(self, project: Project, stack: contextlib.ExitStack, session: str | None) -> None:
        self.client: Any = stack.enter_context(contextlib.closing(project.editor(language=self.language)))
        stack.callback(self.client.process.kill)
        self.pid = self.client.process.pid
        self.open(session)

    def open(self, session: str | None) -> None:
        self.session = self.client.resume(session) if session else self.client.session()

    def ask(self, prompt: str, reviews: int) -> None:
        session = self.session.send(prompt)
        if reviews:
            wait_for(lambda: len(session.turn.questions) == reviews, PATIENCE_S, "the proposals")
            ids = [question["id"] for question in session.turn.questions]
            assert not self.client.request("agent/reviewAll", ids=ids, accept=True)["left"]
        wait_for(lambda: session.turn.of("final"), PATIENCE_S, "the turn's end")
        assert session.turn.reason == "done", session.turn.errors


class Served(Lsp):
    """An editor with language servers."""

    language = True


class Serve(Lsp):
    def __init__(self, project: Project, stack: contextlib.ExitStack, session: str | None) -> None:
        service = stack.enter_context(contextlib.closing(Service(project, *stand_in_pages(project))))
        self.client, self.pid = service.client(), service.process.pid
        self.open(session)


class Acp(Interface):
    def __init__(self, project: Project, stack: contextlib.ExitStack, session: str | None) -> None:
        client = stack.enter_context(contextlib.closing(Client(project)))
        stack.callback(client.kill)
        bridge = client.process.pid
        self.pid = int(Path(f"/proc/{bridge}/task/{bridge}/children").read_text())
        self.session = client.load(session) if session else client.session()

    def ask(self, prompt: str, reviews: int) -> None:
        self.session.send(prompt)
        for _ in range(reviews):
            self.session.answer()
        wait_for(lambda: self.session.pending.response, PATIENCE_S, "the turn's end")
        assert self.session.pending.result()["stopReason"] == "end_turn"


class Run(Interface):
    def __init__(self, project: Project, stack: contextlib.ExitStack, session: str | None) -> None:
        self.project, self.flags = project, ["--session", session] if session else []

    def ask(self, prompt: str, reviews: int) -> None:
        self.margent("run", *self.flags, prompt)

    def margent(self, *arguments: str) -> str:
        process = Process([str(binary()), *arguments], self.project.root, self.project.env)
        code, output, self.metrics = process.finish()
        assert code == 0, process.failure(f"exit {code}")
        return output

    def used(self) -> Metrics:
        return self.metrics


class Terminal(Interface):
    def __init__(self, project: Project, stack: contextlib.ExitStack, session: str | None) -> None:
        flags = ["--session", session] if session else []
        self.chat = stack.enter_context(contextlib.closing(Chat(project, *flags)))
        self.pid = self.chat.process.pid
        self.chat.idle()

    def ask(self, prompt: str, reviews: int) -> None:
        self.chat.paste(prompt)
        self.chat.press("enter")
        for _ in range(reviews):
            self.chat.answer("y")
        wait_for(lambda: END in self.chat.text, PATIENCE_S, "the turn's end")


class Neovim(Interface):
    """Here it is Neovim that is accounted for."""

    def __init__(self, project: Project, stack: contextlib.ExitStack, session: str | None) -> None:
        self.nvim = stack.enter_context(nvim_bench.attached(project))
        self.pid = self.nvim.call("getpid")

    def ask(self, prompt: str, reviews: int) -> None:
        nvim_bench.measure(self.nvim, "turn", prompt=prompt, reviews=reviews)
