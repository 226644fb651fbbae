"""Measures the Neovim plugin with a screen attached: start-up, stalls and CPU while a reply streams.

    PYTHONPATH=tests python bench/nvim_bench.py

It exits with 1 if a target is missed.
"""

import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pynvim

from support import REPO, Model, Project, binary, pause, text

REPLY = REPO / "bench/reply.md"
DELTA_BYTES = 4
STREAM_SECONDS = 10
STEPS = 1000
SCREEN = (200, 50)
RUNS = 3


@dataclass
class Cost:
    stall_ms: float
    busy_ms: float
    cpu_ms: float
    wall_ms: float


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


def measure(project: Any, scenario: str) -> Cost:
    """Runs a scenario of nvim_bench.lua, reading the screen's updates as a terminal would."""
    nvim = pynvim.attach("child", argv=neovim(project, "--embed"))
    nvim.ui_attach(*SCREEN, ext_linegrid=True)
    options = {"cmd": [str(binary()), "lsp"], "reply": str(REPLY), "seconds": STREAM_SECONDS}
    code = "local path, name, options, channel = ... dofile(path)[name](options, channel)"
    nvim.exec_lua(code, str(Path(__file__).with_suffix(".lua")), scenario, options, nvim.channel_id)
    while (message := nvim.next_message()).name != "measured":
        pass
    with suppress(EOFError):
        nvim.quit()
    nvim.close()
    return Cost(**message.args[0])


def plugin(seconds: float, delta_bytes: int = DELTA_BYTES) -> Cost:
    reply = REPLY.read_text()
    steps = STEPS if seconds else 1
    size = len(reply) // steps
    parts = []
    for at in range(0, len(reply), size):
        parts += [text(reply[at : at + size], size=delta_bytes), pause(seconds / steps)]
    with scratch() as (model, project):
        model.script(parts)
        return measure(project, "plugin")


def bare() -> Cost:
    with scratch() as (_, project):
        return measure(project, "bare")


def median(costs: list[Cost]) -> Cost:
    return Cost(
        *(statistics.median(values) for values in zip(*(vars(c).values() for c in costs), strict=True))
    )


def main() -> int:
    whole = REPLY.stat().st_size
    runs = [(plugin(0), plugin(0, whole), plugin(STREAM_SECONDS), bare()) for _ in range(RUNS)]
    costs = [median(list(column)) for column in zip(*runs, strict=True)]
    burst, single, stream, baseline = costs
    print(f"{'median of ' + str(RUNS):<24}{'stall ms':>10}{'busy ms':>10}{'CPU ms':>10}{'wall ms':>10}")
    names = ("Margent, at once", "Margent, as one delta", "Margent, over 10 s", "bare script, over 10 s")
    for name, cost in zip(names, costs, strict=True):
        print(f"{name:<24}" + "".join(f"{value:>10.0f}" for value in vars(cost).values()))

    targets = [
        ("start-up, ms", start_up_ms(), 1),
        ("stall at once, ms", max(burst.stall_ms, single.stall_ms), 50),
        ("stall over 10 s, ms", stream.stall_ms, 50),
        ("CPU against bare", stream.cpu_ms / baseline.cpu_ms, 1 / 3),
    ]
    print()
    for name, value, limit in targets:
        print(f"{name:<24}{value:>10.2f}  at most {limit:.2f}  {'ok' if value <= limit else 'MISSED'}")
    return int(any(value > limit for _, value, limit in targets))


if __name__ == "__main__":
    sys.exit(main())
