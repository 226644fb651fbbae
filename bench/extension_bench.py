"""Measure what extensions add to the start of `margent lsp` (MARGENT_BIN).

  initialize  from starting the process to the answer to `initialize`
  session     the first agent/newSession after that

One set-up has 20 MCP servers, 50 skills and 20 hooks, and the other has none. The servers never
answer, so any wait for one would show. Figures are medians of interleaved samples.
"""

import argparse
import contextlib
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from support import Model, Project

SERVERS, SKILLS, HOOKS = 20, 50, 20


def extend(project: Project) -> None:
    home = project.agent_home
    servers = {f"server-{n}": {"command": "sleep", "args": ["60"]} for n in range(SERVERS)}
    project.write(home / "mcp.json", json.dumps({"mcpServers": servers}))
    for n in range(SKILLS):
        head = f"---\nname: skill-{n}\ndescription: Use this for job {n}.\n---\n"
        project.write(home / f"skills/skill-{n}/SKILL.md", head + "Take the next step.\n" * 200)
    for n in range(HOOKS):
        project.write(home / f"hooks/hook-{n}/hook.json", json.dumps({"event": "pre_tool", "run": "true"}))
    loaded = project.margent("plugin", "list").stdout
    assert f"skill-{SKILLS - 1}" in loaded and f"hook-{HOOKS - 1}" in loaded, loaded


def start(project: Project) -> tuple[float, float]:
    """Milliseconds to `initialize`, and from there to a session."""
    started = time.perf_counter()
    with contextlib.closing(project.editor()) as editor:
        initialized = time.perf_counter()
        editor.session()
        return (initialized - started) * 1000, (time.perf_counter() - initialized) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, default=41)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="extension-bench-") as folder,
        Model() as model,
        Project(Path(folder, "bare"), model) as bare,
        Project(Path(folder, "extended"), model) as extended,
    ):
        extend(extended)
        samples = [(start(bare), start(extended)) for _ in range(options.samples)]
    print(f"{'':<12}{'ms with none':>14}{'ms extended':>14}{'ratio':>8}")
    for step, name in enumerate(["initialize", "session"]):
        none, many = (statistics.median(s[step] for s in side) for side in zip(*samples, strict=True))
        print(f"{name:<12}{none:>14.2f}{many:>14.2f}{many / none:>8.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
