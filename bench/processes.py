"""Runs an agent cut off from the network, and accounts for its whole process tree (Linux only)."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

TIMEOUT_S = 120
PR_SET_CHILD_SUBREAPER = 36
Metrics = dict[str, float]


class RunFailed(Exception):
    pass


def descendants() -> dict[int, float]:
    """Every process below this one, with its RSS in MiB."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            stats[int(path.name)] = (path / "stat").read_text().rpartition(")")[2].split()
    tree = [os.getpid()]
    for parent in tree:
        tree += [pid for pid, stat in stats.items() if int(stat[1]) == parent]
    return {pid: int(stats[pid][21]) * os.sysconf("SC_PAGESIZE") / 2**20 for pid in tree[1:]}


def end_descendants() -> None:
    for pid in descendants():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Process:
    """An agent forked by a shell, adopted by us, and held until the clock starts.

    A direct child would inherit this interpreter's size as the floor of its peak RSS.
    """

    LAUNCH = 'exec 3<&0; (read -r _; exec "$@") <&3 3<&- & echo $! >"$HOME.pid"'

    def __init__(self, argv: list[str], cwd: Path, env: dict[str, str]) -> None:
        self.log = Path(env["HOME"] + ".log")
        with self.log.open("wb") as log:
            shell = subprocess.Popen(
                ["sh", "-c", self.LAUNCH, "sh", *argv],
                cwd=cwd,
                env=env,
                stderr=log,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        shell.wait()
        assert shell.stdin and shell.stdout
        self.stdin, self.stdout = shell.stdin, shell.stdout
        self.pid = int(Path(env["HOME"] + ".pid").read_text())
        self.watchdog = threading.Timer(TIMEOUT_S, end_descendants)
        self.watchdog.daemon = True
        self.watchdog.start()
        self.started = time.perf_counter()
        self.send("")

    def send(self, line: str) -> None:
        os.write(self.stdin.fileno(), line.encode() + b"\n")

    def since_start_ms(self, moment: float) -> float:
        return (moment - self.started) * 1000

    def failure(self, why: str) -> RunFailed:
        return RunFailed(f"{why}; stderr ends {self.log.read_text(errors='replace')[-300:]!r}")

    def finish(self) -> tuple[int, str, Metrics]:
        """Wait for the exit, end whatever was left running, and add up the whole tree."""
        self.stdin.close()
        output: list[bytes] = []
        reader = threading.Thread(target=lambda: output.append(self.stdout.read()))
        reader.start()
        _, status, usage = os.wait4(self.pid, 0)
        wall, usages = self.since_start_ms(time.perf_counter()), [usage]
        self.watchdog.cancel()
        while descendants():
            end_descendants()
            usages.append(os.wait4(-1, 0)[2])
        reader.join()
        return (
            os.waitstatus_to_exitcode(status),
            output[0].decode(errors="replace"),
            {
                "wall_ms": wall,
                "cpu_ms": sum(u.ru_utime + u.ru_stime for u in usages) * 1000,
                "peak_rss_mib": max(u.ru_maxrss for u in usages) / 1024,
            },
        )


def isolate() -> None:
    """Start again in a new network namespace, and adopt orphans so that they are counted."""
    if os.environ.get("AGENT_BENCH_ISOLATED") != str(os.getpid()):
        os.environ["AGENT_BENCH_ISOLATED"] = str(os.getpid())
        user = ["--map-root-user"] if os.geteuid() else []
        os.execvp("unshare", ["unshare", "--net", *user, sys.executable, *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("cannot become a subreaper")
