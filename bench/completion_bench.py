"""Measure `@` completion over `margent lsp` (MARGENT_BIN) in a large tree.

  cold    the first request to a new server, which lists the tree
  warm    later requests: the median and the slowest, with each query typed a key at a time
  stale   the first request after a pause, when the list is due to be made again

Times are round trips. The last column is the slowest warm request as a share of one 16 ms frame.
"""

import argparse
import contextlib
import itertools
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from support import Editor, Model, Project

FRAME_MS = 16
PAUSE_SECONDS = 6
WORDS = [
    "api",
    "app",
    "auth",
    "cache",
    "client",
    "config",
    "core",
    "data",
    "event",
    "index",
    "model",
    "parser",
    "query",
    "render",
    "store",
    "util",
]
NEEDLE = "services/billing/invoice_totals.rs"
QUERIES = {
    "nothing typed": "@",
    "a common word": "@config",
    "a file's name": "@invoice_totals",
    "initials": "@sbinvtot",
    "a folder": "@services/billing/",
    "a line range": "@invoice_totals.rs:10-20",
    "no match": "@zzqzzq",
}


def plant(project: Project, count: int) -> None:
    dice = random.Random(0)
    folders = [Path("packages", *dice.choices(WORDS, k=dice.randint(2, 5))) for _ in range(count // 12 + 1)]
    for folder in folders:
        (project.root / folder).mkdir(parents=True, exist_ok=True)
    for n in range(count - 1):
        name = f"{'_'.join(dice.sample(WORDS, 2))}_{n}.{dice.choice(['rs', 'ts', 'py', 'md'])}"
        (project.root / dice.choice(folders) / name).touch()
    project.write(NEEDLE, "")


def complete(editor: Editor, text: str) -> tuple[float, list[str]]:
    started = time.perf_counter()
    items = editor.request("agent/complete", text=text)["items"]
    return (time.perf_counter() - started) * 1000, [item["text"].strip() for item in items]


def cold(project: Project, query: str) -> float:
    with contextlib.closing(project.editor()) as editor:
        return complete(editor, query)[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--samples", type=int, default=5)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="completion-bench-") as folder,
        Model() as model,
        Project(folder, model) as project,
    ):
        plant(project, options.files)
        editor = project.editor()
        assert complete(editor, QUERIES["initials"])[1][0] == f"@{NEEDLE}"
        print(f"{options.files:,} files")
        print(f"{'':<16}{'cold ms':>9}{'warm ms':>9}{'slowest':>9}{'frames':>8}")
        for name, query in QUERIES.items():
            keys = list(itertools.accumulate(query))
            rounds = [[complete(editor, typed)[0] for typed in keys] for _ in range(options.samples)]
            warm = [statistics.median(key) for key in zip(*rounds, strict=True)]
            times = [cold(project, query), statistics.median(warm), max(warm)]
            print(f"{name:<16}{''.join(f'{ms:>9.1f}' for ms in times)}{max(warm) / FRAME_MS:>8.2f}")
        time.sleep(PAUSE_SECONDS)
        stale = complete(editor, QUERIES["a common word"])[0]
        print(f"{'stale':<16}{'':>18}{stale:>9.1f}{stale / FRAME_MS:>8.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
