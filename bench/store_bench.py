"""Measure how each session store scales, through `margent lsp` (MARGENT_BIN).

  list    agent/listSessions among 100 sessions, and among 10,000
  page    agent/resumeSession of a session with 100 messages, and with 10,000
  append  a turn of two messages in those sessions, just after a /compact so that requests are alike

Sessions are made by real turns against a scripted model. `list` and `page` are the first
request of a new server, except in memory. Figures are medians of interleaved samples.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from support import Editor, Model, Project, redis_server

STORES = ["sqlite3", "json", "redis", "memory"]
SMALL = 100
SAMPLES = 21


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


class Subject:
    """A store with `size` sessions, the newest of which has `size` messages."""

    def __init__(self, project: Project, store: str, size: int) -> None:
        self.project, self.store = project, store
        self.editor = project.editor()
        for _ in range(size):
            self.id = self.editor.request("agent/newSession")["sessionId"]
            self.turn()
        for _ in range(size // 2 - 1):
            self.turn()

    def turn(self, prompt: str = "How does the parser report an unclosed string?") -> None:
        editor = self.editor
        editor.events.clear()
        editor.by_session.clear()
        editor.received.clear()
        self.project.model.requests.clear()
        editor.request("agent/prompt", sessionId=self.id, text=prompt)
        ends = editor.wait(
            lambda: [e["data"] for e in editor.events if e["type"] == "final"], "the turn's end"
        )
        assert ends == [{"reason": "done"}], editor.events

    @contextlib.contextmanager
    def new_server(self) -> Iterator[Editor]:
        if self.store == "memory":
            yield self.editor
            return
        with contextlib.closing(self.project.editor()) as editor:
            yield editor

    def list(self) -> float:
        with self.new_server() as editor:
            return milliseconds(editor.sessions)

    def page(self) -> float:
        with self.new_server() as editor:
            return milliseconds(partial(editor.request, "agent/resumeSession", sessionId=self.id))

    def append(self) -> float:
        self.turn("/compact")
        return milliseconds(self.turn)


@contextlib.contextmanager
def subject(store: str, size: int) -> Iterator[Subject]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="store-bench-")))
        model = stack.enter_context(Model())
        model.strict = False
        model.fallback = "It points at the opening quote and names the line."
        project = stack.enter_context(Project(folder, model))
        # A small window keeps the requests short while the long session is made.
        project.env |= {"AGENT_SESSION_STORE": store, "AGENT_CONTEXT_TOKENS": "8000"}
        if store == "redis":
            project.env["AGENT_REDIS_URL"] = stack.enter_context(redis_server(folder / "redis"))
        yield Subject(project, store, size)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--large", type=int, default=10_000, help="the larger size (default 10,000)")
    options = parser.parse_args()
    print(f"{'':<18}{f'ms at {SMALL}':>14}{f'ms at {options.large:,}':>14}{'ratio':>8}", flush=True)
    for store in options.stores:
        with subject(store, SMALL) as small, subject(store, options.large) as large:
            for measure in (Subject.list, Subject.page, Subject.append):
                samples = [(measure(small), measure(large)) for _ in range(SAMPLES)]
                few, many = (statistics.median(column) for column in zip(*samples, strict=True))
                print(
                    f"{store:<9}{measure.__name__:<9}{few:>14.2f}{many:>14.2f}{many / few:>8.2f}", flush=True
                )
    return 0


if __name__ == "__main__":
    sys.exit(main())
