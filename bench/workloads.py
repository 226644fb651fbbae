"""The repositories and replies that each scenario uses."""

import os
import random
import subprocess
import zlib
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Workload:
    name: str
    repo: Path
    text: list[str] = field(default_factory=lambda: ["Hello ", "from the mock."])
    rounds: list[tuple[str, list[str]]] = field(default_factory=list)  # argument, lines expected


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def source(seed: int, count: int) -> list[str]:
    return [f"pub const V_{n:03}: u32 = 0x{zlib.crc32(b'%d %d' % (seed, n)):08x};" for n in range(count)]


def build(name: str, repo: Path) -> Workload:
    work = Workload(name, repo)
    repo.mkdir(parents=True)
    if name == "stream":
        rng = random.Random(0)
        work.text = [
            "".join(rng.choices("abcdefghijklmnop", k=3)) + (" " if n % 20 else "\n")
            for n in range(1, 50_001)
        ]
    elif name == "loop":
        for n in range(50):
            path, lines = repo / f"src/file_{n}.rs", source(n, 200)
            write(path, "\n".join(lines) + "\n")
            work.rounds.append((str(path), lines))
    elif name == "grep":
        work.rounds = [(f"fn needle_{n}_[0-9]+", []) for n in range(10)]
        for n in range(20_000):
            lines = source(n, 50)
            if n % 400 == 0:  # five matches for each search, spread over the tree
                search = n // 400 % 10
                lines.append(f"fn needle_{search}_{n}() -> u32 {{ {n} }}")
                work.rounds[search][1].append(lines[-1])
            write(repo / f"src/mod_{n // 100}/file_{n}.rs", "\n".join(lines) + "\n")
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-q", "--allow-empty", "-m", "start"]):
        subprocess.run(git + step, cwd=repo, check=True, env={"PATH": os.environ["PATH"]})
    return work
