"""Measure `margent serve` (MARGENT_BIN) with many sessions streaming at once (Linux only).

  start        from starting the process to the answer to GET /status, beside `margent lsp`'s `initialize`
  alone, all   from the first prompt to the last `final`, for one session and for all of them
  per session  the growth in peak memory, divided by the number of sessions

The model holds every reply until all have begun, then sends each session its own words at a steady pace.
The run fails if an event is lost, repeated, out of order or in the wrong session.
"""

import argparse
import contextlib
import re
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from service.client import Service, in_order
from support import Model, Project, Request, Turn, text

WORDS, WORDS_A_SECOND = 200, 50
Transport = Callable[[Service, list[str]], list[Turn]]


def words(name: str) -> list[str]:
    return [f"{name}.{n} " for n in range(WORDS)]


def over_websocket(service: Service, names: list[str]) -> list[Turn]:
    """One connection carries every session."""
    client = service.client()
    sessions = [client.session().send(name) for name in names]
    return [session.finish(timeout=120) for session in sessions]


def over_sse(service: Service, names: list[str]) -> list[Turn]:
    with ThreadPoolExecutor(len(names)) as pool:
        return list(pool.map(lambda name: service.stream(name).finish(), names))


def stream(model: Model, service: Service, transport: Transport, count: int) -> tuple[float, int]:
    """The seconds that it took, and the number of events."""
    names, together = [f"session-{n}" for n in range(count)], threading.Barrier(count, timeout=60)

    def reply(request: Request) -> object:
        together.wait()
        return text(words(re.findall(r"session-\d+", request.body.decode())[-1]), delay=1 / WORDS_A_SECOND)

    model.script(*[reply] * count)
    started = time.perf_counter()
    turns = transport(service, names)
    seconds = time.perf_counter() - started
    for name, turn in zip(names, turns, strict=True):
        whole = turn[0]["seq"] == 1 and turn.reason == "done" and turn.text == "".join(words(name))
        if not (whole and in_order(turn)):
            sys.exit(f"{name} did not arrive as it was sent: {turn.said[-300:]}")
    return seconds, sum(map(len, turns))


def start(project: Project) -> tuple[float, float]:
    """Milliseconds for `serve`, and for `lsp`."""
    started = time.perf_counter()
    with contextlib.closing(Service(project)) as service:
        service.get("/status")
        served = time.perf_counter() - started
    started = time.perf_counter()
    with contextlib.closing(project.editor()):
        return served * 1000, (time.perf_counter() - started) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sessions", type=int, default=100)
    parser.add_argument("--samples", type=int, default=41, help="of the start")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="service-bench-") as folder,
        Model() as model,
        Project(folder, model) as project,
    ):
        model.server.socket.listen(options.sessions)  # Python's queue of 5 would be the bottleneck
        samples = [start(project) for _ in range(options.samples)]
        serve, lsp = map(statistics.median, zip(*samples, strict=True))
        print(f"start: serve {serve:.1f} ms, lsp {lsp:.1f} ms, ratio {serve / lsp:.2f}\n")
        print(f"{options.sessions} sessions, each {WORDS} words at {WORDS_A_SECOND} a second")
        titles = ["events", "s alone", "s all", "ratio", "MiB idle", "MiB peak", "KiB/session"]
        print(f"{'':<10}" + "".join(f"{title:>12}" for title in titles))
        for name, transport in {"WebSocket": over_websocket, "SSE": over_sse}.items():
            with contextlib.closing(Service(project)) as service:
                idle = service.memory()
                alone, _ = stream(model, service, transport, 1)
                warm = service.memory("VmHWM")
                seconds, events = stream(model, service, transport, options.sessions)
                peak = service.memory("VmHWM")
            figures = [alone, seconds, seconds / alone, idle, peak, (peak - warm) * 1024 / options.sessions]
            print(f"{name:<10}{events:>12}" + "".join(f"{figure:>12.2f}" for figure in figures))
    print("No event was lost or out of order.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
