#!/usr/bin/env python3
"""Measure the chat view in real VS Code, with the packaged extension (Linux only).

  open    from Enter on `/resume` to the last reply on screen, in a server that has just
          started: a session of 2,000 messages against one of 20
  stream  the longest task on the view's thread while reply.md (80 KB) arrives in 20,000
          deltas, at once and over 10 s

In a browser the view shares its thread with VS Code's own interface, whose tasks count too.
A task's CPU time leaves out the moments when the system ran something else.
Run it as `PYTHONPATH=tests python bench/chat_bench.py`, after `make vsix`.
"""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from support import Model, Project, text, wait_for
from vscode.window import Window, open_window

SIZES = (20, 2000)
REPLY = Path(__file__).with_name("reply.md").read_text()
ANSWER = "It is in `src/main.rs`:\n\n```rust\nfn main() {}\n```\n\n"
END = "The very end."

# Resolves with the milliseconds until the frame after the transcript first ends in `end`.
UNTIL_SHOWN = """(log, end) => new Promise((resolve) => {
    const start = performance.now();
    const observer = new MutationObserver(() => {
        if (![...log.querySelectorAll(".reply > p:last-child")].some((p) => p.textContent === end)) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve(performance.now() - start));
    });
    observer.observe(log, { childList: true, subtree: true });
    console.timeStamp("margent-view");
    document.querySelector("textarea").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
})"""


def make_session(project: Project, messages: int) -> str:
    editor = project.editor()
    session = editor.session()
    for left in reversed(range(messages // 2)):
        project.model.reset()
        editor.events.clear()
        project.model.script(ANSWER + ("And so on." if left else END))
        session.ask(f"Where is part {left}?")
    editor.close()
    return str(session.id)


def send_and_time(window: Window, prompt: str) -> float:
    window.input.fill(prompt)
    return float(window.transcript.evaluate(UNTIL_SHOWN, END))


def time_opening(window: Window, session: str) -> float:
    window.new_session()
    old = window.servers()
    window.command("Margent: Restart Server")
    wait_for(lambda: window.servers() not in ([], old))
    window.page.wait_for_timeout(1000)
    return send_and_time(window, f"/resume {session}")


def longest_task(window: Window, seconds: float) -> tuple[float, float]:
    """In milliseconds, by the clock and in CPU time."""
    window.new_session()
    size = len(REPLY) // 20_000
    window.project.model.script([text(REPLY, size, seconds * size / len(REPLY)), f"\n\n{END}"])
    browser = window.page.context.browser
    assert browser
    browser.start_tracing(categories=["devtools.timeline", "disabled-by-default-devtools.timeline"])
    send_and_time(window, "Write it all.")
    events = json.loads(browser.stop_tracing())["traceEvents"]
    expect(window.chat.locator(".reply pre")).to_have_count(REPLY.count("```") // 2)
    start = next(event for event in events if event["name"] == "TimeStamp" and "margent-view" in str(event))
    tasks = [
        event
        for event in events
        if (event["name"], event["pid"], event["tid"]) == ("RunTask", start["pid"], start["tid"])
        and event["ts"] > start["ts"]
    ]
    return max(task.get("dur", 0) for task in tasks) / 1000, max(task.get("tdur", 0) for task in tasks) / 1000


def spread(times: tuple[float, ...]) -> str:
    return f"{statistics.median(times):.0f} ms (worst run {max(times):.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    runs = range(parser.parse_args().runs)
    with tempfile.TemporaryDirectory() as folder, Model() as model, Project(folder, model) as project:
        project.env["AGENT_CONTEXT_TOKENS"] = "10000000"
        sessions = [make_session(project, size) for size in SIZES]
        with open_window(project) as window:
            window.open_chat()
            # First, so that one run meets a view that has drawn nothing yet.
            for seconds, pace in ((0, "at once"), (10, "over 10 s")):
                clock, cpu = zip(*(longest_task(window, seconds) for _ in runs), strict=True)
                print(f"stream {pace}: longest task {spread(clock)}, in CPU time {spread(cpu)}")
            times = [[time_opening(window, session) for session in sessions] for _ in runs]
            small, large = (statistics.median(column) for column in zip(*times, strict=True))
            print(
                f"open: {SIZES[0]} messages {small:.0f} ms, {SIZES[1]} {large:.0f} ms ({large / small:.2f}x)"
            )


if __name__ == "__main__":
    main()
