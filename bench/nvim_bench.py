"""Measures the Neovim plugin with a screen attached: start-up, streaming, review, typing, completion.

    PYTHONPATH=tests python bench/nvim_bench.py [streaming] [review] [typing] [completion]

It exits with 1 if a target is missed.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pynvim

from support import REPO, Model, Project, binary, call, pause, text

REPLY = REPO / "bench/reply.md"
DELTA_BYTES = 4
STREAM_SECONDS = 10
STEPS = 1000
SCREEN = (200, 50)
RUNS = 3
SCENARIOS = str(Path(__file__).with_suffix(".lua"))


@dataclass
class Cost:
    stall_ms: float = 0
    busy_ms: float = 0
    cpu_ms: float = 0
    wall_ms: float = 0


# A name, a value, and the most that it may be.
Target = tuple[str, float, float]


@contextmanager
def scratch() -> Iterator[tuple[Any, Any]]:
    with tempfile.TemporaryDirectory() as folder, Model() as model, Project(folder, model) as project:
        yield model, project


def neovim(project: Any, *arguments: str) -> list[str]:
    environment = [f"{name}={value}" for name, value in project.env.items()]
    setup = ["--cmd", f"set runtimepath^={REPO} | cd {project.root}"]
    return ["env", "-i", *environment, "nvim", "-u", "NORC", "-i", "NONE", "-n", *setup, *arguments]


def start_up_ms() -> float:
    times = []
    with scratch() as (_, project):
        for run in range(15):
            log = Path(project.outside / f"start-{run}.log")
            subprocess.run(neovim(project, "--headless", "--startuptime", str(log), "+quit"), check=True)
            (own,) = re.findall(r"([\d.]+) +[\d.]+: sourcing .*plugin/margent.lua", log.read_text())
            times.append(float(own))
    return statistics.median(times)


@contextmanager
def attached(project: Any, *arguments: str) -> Iterator[Any]:
    nvim = pynvim.attach("child", argv=neovim(project, "--embed", *arguments))
    nvim.ui_attach(*SCREEN, ext_linegrid=True)
    nvim.exec_lua("Bench = dofile(...)", SCENARIOS)
    try:
        yield nvim
    finally:
        nvim.input("<C-\\><C-n>")
        with suppress(EOFError):
            nvim.quit()
        nvim.close()


def measure(nvim: Any, scenario: str, **options: Any) -> Cost:
    """Runs a scenario of nvim_bench.lua, reading the screen's updates as a terminal would."""
    options = {"cmd": [str(binary()), "lsp"], "reply": str(REPLY), "seconds": STREAM_SECONDS} | options
    code = "local name, options, channel = ... Bench[name](options, channel)"
    nvim.exec_lua(code, scenario, options, nvim.channel_id)
    while (message := nvim.next_message()).name != "measured":
        pass
    return Cost(**message.args[0])


def plugin(seconds: float, delta_bytes: int = DELTA_BYTES, one_line: bool = False) -> Cost:
    reply = REPLY.read_text()
    reply = "Line: " + reply.replace("\n", " ") if one_line else reply
    steps = STEPS if seconds else 1
    size = len(reply) // steps
    parts = []
    for at in range(0, len(reply), size):
        parts += [text(reply[at : at + size], size=delta_bytes), pause(seconds / steps)]
    with scratch() as (model, project), attached(project) as nvim:
        model.script(parts)
        return measure(nvim, "plugin")


def bare() -> Cost:
    with scratch() as (_, project), attached(project) as nvim:
        return measure(nvim, "bare")


def median(costs: list[Cost]) -> Cost:
    return Cost(
        *(statistics.median(values) for values in zip(*(vars(c).values() for c in costs), strict=True))
    )


def table(runs: list[dict[str, Cost]]) -> dict[str, Cost]:
    """Prints the median of each measure, and gives them."""
    costs = {name: median([run[name] for run in runs]) for name in runs[0]}
    print(f"{'median of ' + str(RUNS):<28}{'stall ms':>10}{'busy ms':>10}{'CPU ms':>10}{'wall ms':>10}")
    for name, cost in costs.items():
        print(f"{name:<28}" + "".join(f"{value:>10.0f}" for value in vars(cost).values()))
    print()
    return costs


def streaming() -> list[Target]:
    def run() -> dict[str, Cost]:
        return {
            "at once": plugin(0),
            "as one delta": plugin(0, REPLY.stat().st_size),
            "over 10 s": plugin(STREAM_SECONDS),
            "one line, over 10 s": plugin(STREAM_SECONDS, one_line=True),
            "bare script, over 10 s": bare(),
        }

    burst, single, stream, line, baseline = table([run() for _ in range(RUNS)]).values()
    return [
        ("start-up, ms", start_up_ms(), 1),
        ("stall at once, ms", max(burst.stall_ms, single.stall_ms), 50),
        ("stall over 10 s, ms", stream.stall_ms, 50),
        ("stall on one line, ms", line.stall_ms, 50),
        ("CPU, one line against many", line.cpu_ms / stream.cpu_ms, 1.25),
        ("CPU against bare", stream.cpu_ms / baseline.cpu_ms, 1 / 3),
    ]


def review() -> list[Target]:
    """A change of 500 hunks to a Lua file of 20,000 lines, in each view."""
    lines = [f"value_{number} = compute({number}, 'some text')\n" for number in range(20_000)]
    edits = [{"old": line, "text": line.replace("compute", "derive")} for line in lines[20::40]]
    keys = {
        "opening the split": (":Margent review<CR>", 0),
        "accepting there": ("ga", 1),
        "rejecting there": ("gr", 2),
        "switching to inline": ("gs", 2),
        "accepting inline": ("ga", 3),
        "rejecting inline": ("gr", 4),
    }

    def run() -> dict[str, Cost]:
        with scratch() as (model, project):
            path = project.write("big.lua", "".join(lines))
            model.script(call("edit_file", path="big.lua", edits=edits))
            with attached(project, str(path)) as nvim:
                # The file's own first parse is no part of a review.
                nvim.exec_lua("vim.treesitter.get_parser():parse(true)")
                costs = {"the proposal arriving": measure(nvim, "propose")}
                for name, (typed, decided) in keys.items():
                    costs[name] = measure(nvim, "review", keys=typed, decided=decided)
                return costs

    return [
        (
            "stall in review, ms",
            max(cost.stall_ms for cost in table([run() for _ in range(RUNS)]).values()),
            100,
        )
    ]


def typing() -> list[Target]:
    """Neovim's CPU for a key in the middle of a 5 MB buffer, with the server running and without."""
    keys = 150

    def run() -> list[float]:
        with scratch() as (_, project):
            path = project.write("big.txt", ("some words " * 4 + "here\n") * 105_000)
            with (
                attached(project, "+50000", str(path)) as one,
                attached(project, "+50000", str(path)) as other,
            ):
                measure(one, "connect")
                editors, cpu = (one, other), "return Bench.cpu_ms()"
                for nvim in editors:
                    nvim.input("ofirst")
                time.sleep(1)
                started = [nvim.exec_lua(cpu) for nvim in editors]
                for number in range(keys):
                    for nvim in editors:
                        nvim.input("x" if number % 50 else "<CR>")
                        # Each gets ten keys a second. Faster ones would share more messages, and cost less.
                        time.sleep(0.05)
                return [(nvim.exec_lua(cpu) - at) / keys for nvim, at in zip(editors, started, strict=True)]

    runs = [run() for _ in range(RUNS)]
    with_margent, without = (statistics.median(column) for column in zip(*runs, strict=True))
    print(f"a key costs {with_margent:.3f} ms with Margent and {without:.3f} ms without\n")
    return [("more for a key, ms", with_margent - without, 0.1)]


def completion() -> list[Target]:
    """From a key to its menu on the screen, in a tree of 100,000 files."""
    with scratch() as (_, project):
        for number in range(100_000):
            project.write(f"package_{number // 1000}/module_{number // 50 % 20}/handler_{number}.rs", "")
        with attached(project) as nvim:
            measure(nvim, "connect")
            nvim.command("Margent")
            nvim.input("i")
            cold = measure(nvim, "complete", key="@").wall_ms
            warm = [measure(nvim, "complete", key=key).wall_ms for key in "pack42mod7hand"]
    print(f"the first menu takes {cold:.0f} ms, and the slowest after it {max(warm):.1f} ms\n")
    return [("key to menu, warm, ms", statistics.median(warm), 1000 / 60)]


def main() -> int:
    suites = {suite.__name__: suite for suite in (streaming, review, typing, completion)}
    targets = [target for name in sys.argv[1:] or suites for target in suites[name]()]
    for name, value, limit in targets:
        print(f"{name:<28}{value:>10.2f}  at most {limit:.2f}  {'ok' if value <= limit else 'MISSED'}")
    return int(any(value > limit for _, value, limit in targets))


if __name__ == "__main__":
    sys.exit(main())
