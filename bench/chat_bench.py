#!/usr/bin/env python3
"""Measure the chat view in real VS Code, with the packaged extension (Linux only).

  open    from Enter on `/resume` to the last reply on screen, in a server that has just
          started: a session of 2,000 messages against one of 20
  stream  the longest task on the view's thread while reply.md (80 KB) arrives in 20,000
          deltas, at once and over 10 s
  review  from the model's last byte to buttons on the hunks, and the longest task until then:
          500 hunks in a 20,000-line file, against one hunk in the same file. Then the time from
          Alt+Y to the count of hunks left

In a browser the view shares its thread with VS Code's own interface, whose tasks count too.
A task's CPU time leaves out the moments when the system ran something else.
Run it as `PYTHONPATH=tests python bench/chat_bench.py`, after `make vsix`.
"""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import expect

from support import Hold, Model, Project, call, text, wait_for
from vscode.window import Window, open_window

SIZES = (20, 2000)
REPLY = Path(__file__).with_name("reply.md").read_text()
ANSWER = "It is in `src/main.rs`:\n\n```rust\nfn main() {}\n```\n\n"
END = "The very end."
LINES = 20_000
HUNKS = (1, 500)

# Resolves with the milliseconds until the frame after the transcript first ends in `end`.
UNTIL_SHOWN = """(log, end) => new Promise((resolve) => {
    const start = performance.now();
    const observer = new MutationObserver(() => {
        if (![...log.querySelectorAll(".reply > p:last-child")].some((p) => p.textContent === end)) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve(performance.now() - start));
    });
    observer.observe(log, { childList: true, subtree: true });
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


def longest_task(window: Window, action: Callable[[], object]) -> tuple[float, float]:
    """In milliseconds, by the clock and in CPU time."""
    browser = window.page.context.browser
    assert browser
    browser.start_tracing(categories=["devtools.timeline", "disabled-by-default-devtools.timeline"])
    window.transcript.evaluate("() => console.timeStamp('margent-view')")
    action()
    events = json.loads(browser.stop_tracing())["traceEvents"]
    start = next(event for event in events if event["name"] == "TimeStamp" and "margent-view" in str(event))
    tasks = [
        event
        for event in events
        if (event["name"], event["pid"], event["tid"]) == ("RunTask", start["pid"], start["tid"])
        and event["ts"] > start["ts"]
    ]
    return max(task.get("dur", 0) for task in tasks) / 1000, max(task.get("tdur", 0) for task in tasks) / 1000


def time_stream(window: Window, seconds: float) -> tuple[float, float]:
    window.new_session()
    size = len(REPLY) // 20_000
    window.project.model.script([text(REPLY, size, seconds * size / len(REPLY)), f"\n\n{END}"])
    longest = longest_task(window, lambda: send_and_time(window, "Write it all."))
    expect(window.chat.locator(".reply pre")).to_have_count(REPLY.count("```") // 2)
    return longest


def until(window: Window, act: Callable[[], object], selector: str, content: str) -> float:
    """Milliseconds from an act until VS Code shows the text."""
    start = time.perf_counter()
    act()
    shows = "([selector, content]) => document.querySelector(selector)?.textContent.includes(content)"
    window.page.wait_for_function(shows, arg=[selector, content])
    return (time.perf_counter() - start) * 1000


def time_review(window: Window, hunks: int) -> tuple[float, ...]:
    """The time to open, the longest task by the clock and in CPU time, and the time of one step."""
    window.new_session()
    lines = (f"{'same' if n % (LINES // hunks) else 'old'}_{n} = compute({n})\n" for n in range(LINES))
    window.project.write("large.py", "".join(lines))
    hold, times = Hold(), []
    edits = [{"old": "old_", "text": "new_", "all": True}]
    window.project.model.script([call("edit_file", path="large.py", edits=edits), hold])
    window.send("Change it.")
    hold.wait()

    def open_review() -> None:
        times.append(until(window, hold.release, ".codelens-decoration", "Accept"))
        expect(window.proposal.locator(".char-insert").first).to_be_attached()

    times.extend(longest_task(window, open_review))
    window.put_cursor(window.proposal, "new_0 ")
    if hunks > 1:
        bar = "[id='margent.margent.margent.changes']"
        times.append(until(window, lambda: window.page.keyboard.press("Alt+y"), bar, f"{hunks - 1} hunks"))
    window.page.keyboard.press("Shift+Alt+n")
    window.finished()
    return tuple(times)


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
                clock, cpu = zip(*(time_stream(window, seconds) for _ in runs), strict=True)
                print(f"stream {pace}: longest task {spread(clock)}, in CPU time {spread(cpu)}")
            for hunks in HUNKS:
                opening, clock, cpu, *step = zip(*(time_review(window, hunks) for _ in runs), strict=True)
                print(
                    f"review of {hunks}: opens in {spread(opening)}, longest task {spread(clock)},", end=" "
                )
                print(f"in CPU time {spread(cpu)}" + "".join(f"; a step {spread(times)}" for times in step))
            times = [[time_opening(window, session) for session in sessions] for _ in runs]
            small, large = (statistics.median(column) for column in zip(*times, strict=True))
            print(
                f"open: {SIZES[0]} messages {small:.0f} ms, {SIZES[1]} {large:.0f} ms ({large / small:.2f}x)"
            )


if __name__ == "__main__":
    main()
