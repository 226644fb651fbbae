"""Measure the terminal chat on a pseudo-terminal of 100 by 30, beside Codex and pi (Linux only).

  start   time from the launch to the first frame, be it a splash screen
  reply   CPU to show the 80 KB reply.md: sent at once, and in 16-byte deltas 1 ms apart
  idle    CPU and wake-ups in 10 s, once a reply is 15 s old
  frames  Margent's CPU for one frame after a key, a turn of the wheel and a resize, in a session
          of 10 messages and one of 10,000: as resumed, and with all of it scrolled in

Figures are medians of interleaved runs. CPU is that of the whole process tree. Everything runs in
a new network namespace that has only loopback.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agents import AGENTS, Agent, configure
from mock_model import chat_events, responses_events
from processes import Metrics, descendants, end_descendants, isolate
from support import Model, Project, Raw, binary, pause
from support.terminal import FRAME_END, Terminal
from workloads import build

# Arguments, and text that the first frame holds.
CHATS = {
    "margent": ([], "Ask Margent"),
    "codex": ([], "OpenAI Codex"),
    "pi": (["--model", "mock/mock"], "────"),
}
END = "END-OF-REPLY"
REPLY = (Path(__file__).parent / "reply.md").read_text()
ANSWER = (
    "It points at the **opening quote**:\n\n```rust\nlet line = source.line_of(quote);\n```\n\nThat is all."
)
FRAMES = 100
RUNS = {"start": 11, "reply": 3, "idle": 1, "frames": 7}


def cpu_ms(*pids: int) -> float:
    """By each process's own clock, which is finer than /proc's ticks."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids) * 1000


def wake_ups(*pids: int) -> int:
    threads = [thread for pid in pids for thread in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(thread.read_text().split()[2]) for thread in threads)


def running() -> list[int]:
    return [pid for pid, rss in descendants().items() if rss]


def settle(terminal: Terminal) -> None:
    """Waits until nothing has been drawn for half a second."""
    while time.perf_counter() - terminal.arrivals[-1][0] < 0.5:
        time.sleep(0.1)


@dataclass
class Subject:
    agent: Agent
    repo: Path
    env: dict[str, str]
    model: Model

    @contextlib.contextmanager
    def opened(self) -> Iterator[tuple[Terminal, float]]:
        """With the milliseconds to its first frame. A shell holds it until the clock starts."""
        arguments, first = CHATS[self.agent.name]
        command = ["sh", "-c", 'echo held; read -r _; exec "$@"', "sh", str(self.agent.binary), *arguments]
        with contextlib.closing(Terminal(command, self.repo, self.env)) as terminal:
            terminal.see("held")
            started, seen = time.perf_counter(), 0
            terminal.press("enter")
            while first not in "\n".join(terminal.rows_shown()):
                with terminal.arrived:
                    assert len(terminal.arrivals) > seen or terminal.arrived.wait(30), terminal.text
                arrived, length = terminal.arrivals[seen]
                terminal.update(length)
                seen += 1
            yield terminal, (arrived - started) * 1000
            end_descendants()

    def stream(self, reply: str, delay: float = 0) -> Raw:
        """As mock_model spells it, since Codex wants fields that the tests' model leaves out."""
        spell = chat_events if self.agent.api == "chat" else responses_events
        events = spell([reply[at : at + 16] for at in range(0, len(reply), 16)], 0)
        return Raw([part for event in events for part in (event, pause(delay))] if delay else events)

    def show(self, terminal: Terminal, reply: Raw) -> float:
        """The CPU from Enter until the reply's end is drawn and the screen is still."""
        self.model.reset()
        self.model.strict = False
        title = self.stream('{"title": "Benchmark"}')
        self.model.script(*[lambda request: reply if request.tools else title] * 2)
        time.sleep(2)  # the peers go on loading after their first frame
        terminal.type("Explain")
        terminal.see("Explain")
        time.sleep(0.3)  # else Enter counts as part of a paste
        before, deadline = cpu_ms(*running()), time.monotonic() + 300
        terminal.press("enter")
        while END.encode() not in terminal.output and not self.shows_end(terminal):
            assert time.monotonic() < deadline, terminal.text
            time.sleep(0.2)
        settle(terminal)
        assert sum(bool(request.tools) for request in self.model.requests) == 1, "the reply was refused"
        return cpu_ms(*running()) - before

    @staticmethod
    def shows_end(terminal: Terminal) -> bool:
        """Only changed cells are sent, so the word may come in parts. Emulating waits for a lull."""
        return bool(time.perf_counter() - terminal.arrivals[-1][0] > 0.5 and END in terminal.text)

    def start(self) -> Metrics:
        with self.opened() as (_, first_frame):
            return {"first_frame_ms": first_frame}

    def reply(self) -> Metrics:
        metrics = {}
        for name, delay in [("at_once_cpu_ms", 0), ("paced_cpu_ms", 0.001)]:
            with self.opened() as (terminal, _):
                metrics[name] = self.show(terminal, self.stream(REPLY, delay))
        return metrics

    def idle(self) -> Metrics:
        with self.opened() as (terminal, _):
            self.show(terminal, self.stream(f"{ANSWER} {END}"))
            time.sleep(15)
            pids = running()
            cpu, woken = cpu_ms(*pids), wake_ups(*pids)
            time.sleep(10)
            return {
                "cpu_ms": cpu_ms(*pids) - cpu,
                "wake_ups": wake_ups(*pids) - woken,
                "rss_mib": sum(descendants().values()),
            }


def medians(runs: list[Metrics]) -> Metrics:
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def print_table(title: str, rows: dict[str, Metrics]) -> None:
    print(f"\n{title:<24}" + "".join(f"{column:>17}" for column in next(iter(rows.values()))))
    for name, row in rows.items():
        print(f"{name:<24}" + "".join(f"{value:>17,.2f}" for value in row.values()), flush=True)


def compare(title: str, subjects: list[Subject], runs: int) -> None:
    samples = [[getattr(subject, title)() for subject in subjects] for _ in range(runs)]
    columns = zip(subjects, zip(*samples, strict=True), strict=True)
    rows = {subject.agent.name: medians(list(taken)) for subject, taken in columns}
    ours, peers = rows.get("margent"), [row for name, row in rows.items() if name != "margent"]
    if ours and peers and all(ours.values()):
        rows["best/ours"] = {key: min(peer[key] for peer in peers) / ours[key] for key in ours}
    print_table(title, rows)


def long_session(folder: Path, model: Model, messages: int) -> Project:
    project = Project(folder, model)
    project.env["AGENT_CONTEXT_TOKENS"] = "8000"  # keeps the requests short
    model.fallback = ANSWER
    with contextlib.closing(project.editor()) as editor:
        session = editor.session()
        for turn in range(messages // 2):
            assert session.ask(f"Question {turn}: how is an unclosed string reported?").reason == "done"
            for kept in (editor.events, editor.by_session, editor.received, model.requests):
                kept.clear()
    return project


def draw(terminal: Terminal, action: Callable[[int], object], step: int = 0) -> None:
    """Acts, and waits for the frame that follows."""
    drawn = len(terminal.output)
    action(step)
    with terminal.arrived:
        assert terminal.arrived.wait_for(lambda: FRAME_END in terminal.output[drawn:], 20), terminal.text


def scroll_in(terminal: Terminal) -> None:
    """To the first message and back."""
    while "Question 0:" not in terminal.text:
        draw(terminal, lambda _: terminal.press(*["pgup"] * 50))
    settle(terminal)
    while "more below" in terminal.text:
        draw(terminal, lambda _: terminal.press(*["pgdn"] * 50))


def frame_costs(terminal: Terminal) -> Metrics:
    actions: dict[str, Callable[[int], object]] = {
        "key_us": lambda step: terminal.press("backspace" if step % 2 else "x"),
        "wheel_us": lambda step: terminal.mouse(64 + step % 2, 5),
        "resize_us": lambda step: termios.tcsetwinsize(terminal.fd, (30, 99 + step % 2)),
    }
    metrics = {}
    for name, action in actions.items():
        before = cpu_ms(terminal.process.pid)
        for step in range(FRAMES):
            draw(terminal, action, step)
        metrics[name] = (cpu_ms(terminal.process.pid) - before) / FRAMES * 1000
    return metrics | {"rss_mib": descendants()[terminal.process.pid]}


def frames(root: Path, model: Model, messages: int, runs: int) -> None:
    small, large = (long_session(root / f"session-{size}", model, size) for size in (10, messages))
    with contextlib.ExitStack() as stack:
        terminals = {}
        for name, project in [
            ("10", small),
            (f"{messages:,} resumed", large),
            (f"{messages:,} scrolled in", large),
        ]:
            terminal = Terminal([binary(), "--continue"], project.root, project.env)
            terminals[name] = stack.enter_context(contextlib.closing(terminal))
            terminal.see("That is all.")
        scroll_in(terminal)
        settle(terminal)
        samples = [{name: frame_costs(each) for name, each in terminals.items()} for _ in range(runs)]
    rows = {name: medians([sample[name] for sample in samples]) for name in terminals}
    few, *many = rows.values()
    print_table("frames", rows | {"worst/10": {key: max(row[key] for row in many) / few[key] for key in few}})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--agents", nargs="+", choices=list(CHATS), default=list(CHATS))
    parser.add_argument("--scenarios", nargs="+", choices=list(RUNS), default=list(RUNS))
    parser.add_argument("--messages", type=int, default=10_000, help="in the long session (default 10,000)")
    options = parser.parse_args()
    agents = [agent for agent in AGENTS if agent.name in options.agents]
    if missing := [agent.name for agent in agents if not agent.binary]:
        parser.error(f"not installed: {', '.join(missing)}")
    isolate()
    with tempfile.TemporaryDirectory(prefix="terminal-bench-") as scratch, contextlib.ExitStack() as stack:
        stack.callback(end_descendants)
        root, model = Path(scratch), stack.enter_context(Model())
        model.strict = False
        repo = build("hello", root / "repo").repo
        subjects = [
            Subject(agent, repo, configure(agent, root / agent.name, model.url), model) for agent in agents
        ]
        for settings in root.glob("codex/.codex/config.toml"):  # else its first screen asks about trust
            settings.write_text(f'{settings.read_text()}[projects."{repo}"]\ntrust_level = "trusted"\n')
        for scenario in options.scenarios:
            if scenario == "frames":
                frames(root, model, options.messages, RUNS[scenario])
            else:
                compare(scenario, subjects, RUNS[scenario])
    return 0


if __name__ == "__main__":
    sys.exit(main())
