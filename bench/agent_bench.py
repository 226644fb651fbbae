"""Measure coding agents, as whole processes, against a scripted model (Linux only).

  hello   one prompt and one short reply, in an empty git repository
  stream  one reply of 50,000 four-byte deltas
  loop    50 tool rounds, each reading a different 200-line file
  grep    10 regex searches in a committed tree of 20,000 source files
  idle    time to a stdio server's `initialize` reply, and its RSS 3 s later

Figures are medians over interleaved runs, after one discarded run that warms the
page cache and the agent's scratch home. CPU is user + system time of the whole
process tree; peak RSS is that of its largest process. A run counts only if every
tool result held the expected lines and the whole reply reached standard output.
Everything runs in a new network namespace that has only loopback.
Agents are found on PATH; NAME_BIN (MARGENT_BIN, for one) overrides that.
"""

import argparse
import contextlib
import itertools
import json
import re
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from agents import AGENTS, Agent, configure
from mock_model import Json, MockModel, Reply, extends, tool_result
from processes import Metrics, Process, RunFailed, descendants, end_descendants, isolate
from workloads import Workload, build

PROMPT = "Do the task."


def run_task(agent: Agent, work: Workload, env: dict[str, str], model: MockModel) -> Metrics:
    tool = agent.grep if work.name == "grep" else agent.read
    replies: list[Reply] = [*(tool(argument) for argument, _ in work.rounds), work.text]
    model.load(agent.api, replies)
    process = Process([str(agent.binary), *agent.args, PROMPT], work.repo, env)
    code, output, metrics = process.finish()
    seen = model.exchanges
    if code or len(seen) != len(replies):
        raise process.failure(f"exit {code} after {len(seen)} of {len(replies)} requests")
    for turn, (_, lines) in enumerate(work.rounds):
        result = tool_result(seen[turn + 1].body, turn)
        if not all(line in result for line in lines):
            raise RunFailed(f"tool result {turn} lacks expected lines: {result[:300]!r}")
    if "".join(work.text).strip() not in re.sub(r"\x1b\[[0-9;]*m", "", output):
        raise process.failure("the reply did not reach standard output")
    if work.name == "hello":
        metrics["first_request_ms"] = process.since_start_ms(seen[0].arrived)
        metrics["request_bytes"] = len(seen[0].body)
    if pairs := list(itertools.pairwise(seen)):
        metrics["gap_ms"] = statistics.median(b.arrived - a.answered for a, b in pairs) * 1000
        metrics["stable_prefix_pct"] = 100 * statistics.mean(extends(a.body, b.body) for a, b in pairs)
    return metrics


def lsp_messages(stream: IO[bytes]) -> Iterator[Json]:
    length = 0
    for line in stream:
        if line.lower().startswith(b"content-length:"):
            length = int(line.partition(b":")[2])
        elif line == b"\r\n":
            yield json.loads(stream.read(length))


def run_idle(agent: Agent, work: Workload, env: dict[str, str]) -> Metrics:
    assert agent.server
    args, params = agent.server
    process = Process([str(agent.binary), *args], work.repo, env)
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
    if args == ["lsp"]:
        process.send(f"Content-Length: {len(request) + 1}\r\n\r\n{request}")
        messages = lsp_messages(process.stdout)
    else:
        process.send(request)
        messages = (json.loads(line) for line in process.stdout if line.startswith(b"{"))
    reply: Json = next((message for message in messages if message.get("id") == 1), {})
    elapsed = process.since_start_ms(time.perf_counter())
    time.sleep(3)
    rss = sum(descendants().values())
    end_descendants()
    process.finish()
    if "result" not in reply:
        raise process.failure(f"initialize was answered with {reply}")
    return {"initialize_ms": elapsed, "idle_rss_mib": rss}


def measure(work: Workload, agents: list[Agent], runs: int, homes: Path, model: MockModel) -> Json:
    agents = [agent for agent in agents if agent.server or work.name != "idle"]
    envs = {agent.name: configure(agent, homes / agent.name, model.url) for agent in agents}
    samples: dict[str, list[Metrics]] = {name: [] for name in envs}
    errors: Json = {}
    for _ in range(1 + runs):
        for agent in (a for a in agents if a.name not in errors):
            env = envs[agent.name]
            try:
                samples[agent.name].append(
                    run_idle(agent, work, env) if work.name == "idle" else run_task(agent, work, env, model)
                )
            except RunFailed as error:
                errors[agent.name] = {"error": str(error)}
    return {
        name: errors.get(name)
        or {
            "median": {key: statistics.median(run[key] for run in taken[1:]) for key in taken[0]},
            "warm_up": taken[0],
            "runs": taken[1:],
        }
        for name, taken in samples.items()
    }


def version(agent: Agent, home: Path, url: str) -> str:
    process = Process([str(agent.binary), "--version"], home, configure(agent, home, url))
    return process.finish()[1].strip() or "unknown"


def print_table(scenario: str, results: Json) -> None:
    columns = next((list(r["median"]) for r in results.values() if "median" in r), [])
    print(f"\n{scenario:<10}" + "".join(f"{column:>19}" for column in columns))
    for name, result in results.items():
        cells = "".join(f"{value:>19,.1f}" for value in result.get("median", {}).values())
        print(f"{name:<10}{cells or 'FAILED: ' + result['error']}", flush=True)
    ours = results.get("margent", {}).get("median")
    peers = [result["median"] for name, result in results.items() if name != "margent" and "median" in result]
    if ours and peers:
        ratios = {key: min(peer[key] for peer in peers) / ours[key] for key in columns if ours[key]}
        ratios.pop("stable_prefix_pct", None)  # the one figure where more is better
        cells = "".join(f"{ratios[key]:>18,.1f}x" if key in ratios else " " * 19 for key in columns)
        print(f"{'best/ours':<10}{cells}", flush=True)


def main() -> int:
    names, scenarios = [a.name for a in AGENTS], ["hello", "stream", "loop", "grep", "idle"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=5, help="measured runs of each (default 5)")
    parser.add_argument("--agents", nargs="+", choices=names, default=names)
    parser.add_argument("--scenarios", nargs="+", choices=scenarios, default=scenarios)
    parser.add_argument("--json", action="store_true", help="print medians and every run as JSON")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    isolate()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    agents = [agent for agent in AGENTS if agent.name in options.agents and agent.binary]
    skipped = [name for name in options.agents if name not in (agent.name for agent in agents)]
    for name in skipped:
        print(f"{name}: not installed, skipped", file=sys.stderr)
    model, results = MockModel(), {}
    with tempfile.TemporaryDirectory(prefix="agent-bench-") as scratch, contextlib.ExitStack() as stack:
        stack.callback(end_descendants)
        root = Path(scratch)
        versions = {agent.name: version(agent, root / agent.name, model.url) for agent in agents}
        if not options.json:
            print("\n".join(f"{name}: {text}" for name, text in versions.items()))
        for name in dict.fromkeys(options.scenarios):
            work = build(name, root / name / "repo")
            results[name] = measure(work, agents, options.runs, root / name, model)
            if not options.json:
                print_table(name, results[name])
    if options.json:
        print(json.dumps({"versions": versions, "skipped": skipped, "results": results}, indent=1))
    return int(any("error" in result for table in results.values() for result in table.values()))


if __name__ == "__main__":
    sys.exit(main())
