"""Look for work that grows faster than its input, through each interface of Margent (MARGENT_BIN).

Each step runs once at a tenth of its size and once at its full size, on a new server. CPU and peak
memory are the server's, or Neovim's in its rows. Linear work grows by 10 at most. It exits with 1 if a
step fails, or if its CPU grows by more than 20 and is long enough to feel.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator

from processes import Metrics, descendants, end_descendants, isolate
from scale_cases import CASES, Step
from scale_interfaces import END, Interface
from support import Model, Project

SCALES = (0.1, 1)
MOST_GROWTH = 20
FELT_MS = 250
COLUMNS = {"wall_ms": "wall ms", "cpu_ms": "CPU ms", "peak_rss_mib": "peak MiB"}


@contextlib.contextmanager
def scratch() -> Iterator[Project]:
    with (
        tempfile.TemporaryDirectory(prefix="scale-bench-") as folder,
        Model() as model,
        Project(folder, model) as project,
    ):
        model.strict = False
        # No input is too large for this window, so none is compacted away.
        project.env["AGENT_CONTEXT_TOKENS"] = "10000000"
        yield project


def reap() -> None:
    """A server that outlived its editor would be counted with the next run."""
    while descendants():
        end_descendants()
        os.wait()


def measure(project: Project, step: Step, interface: type[Interface]) -> Metrics:
    for name, content in step.files.items():
        project.write(name, content)
    project.mode(step.mode)
    model = project.model
    model.reset()
    model.strict, model.fallback = False, END
    model.script(*step.replies)
    with contextlib.ExitStack() as stack:
        stack.callback(reap)
        started = time.perf_counter()
        client = interface(project, stack, step.session)
        if step.action:
            step.action(client)
        else:
            client.ask(step.prompt, step.reviews)
        metrics = client.used() | {"wall_ms": (time.perf_counter() - started) * 1000}
    if step.proof:
        heard = str(model.last.messages[-1]["content"])
        assert step.proof in heard, f"the model heard {heard[-300:]!r}"
    return metrics


def compare(projects: list[Project], steps: tuple[Step, ...], interface: type[Interface]) -> bool:
    """Prints a row, and says whether it is sound."""
    label = f"  {steps[0].name:<28}{interface.__name__.lower():<9}"
    try:
        small, large = (measure(*pair, interface) for pair in zip(projects, steps, strict=True))
    except AssertionError as error:
        print(f"{label}FAILED: {str(error)[:300]}", flush=True)
        return False
    cells = [f"{small[key]:>9.0f}{large[key]:>7.0f}{large[key] / small[key]:>6.1f}x" for key in COLUMNS]
    sound = large["cpu_ms"] < max(FELT_MS, MOST_GROWTH * small["cpu_ms"])
    print(label + "".join(cells) + ("" if sound else "  SUPERLINEAR"), flush=True)
    return sound


def main() -> int:
    cases = {case.__name__: case for case in CASES}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--only", nargs="+", default=[""], help="rows whose step or interface holds these")
    options = parser.parse_args()
    isolate()
    print(" " * 39 + "".join(f"{title + ' at N, 10N':>23}" for title in COLUMNS.values()))
    rows = []
    for case in map(cases.__getitem__, options.cases):
        print(case.__doc__, flush=True)
        with scratch() as small, scratch() as large:
            for steps in zip(*map(case, (small, large), SCALES), strict=True):
                for interface in steps[0].through:
                    if any(word in f"{steps[0].name} {interface.__name__.lower()}" for word in options.only):
                        rows.append(compare([small, large], steps, interface))
    return int(not all(rows))


if __name__ == "__main__":
    sys.exit(main())
