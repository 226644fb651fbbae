"""The model is too small for real work: this proves the wires, and nothing about the prompt."""

import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from support import WIRES, Project, wait_for

WINDOW = 4096
pytestmark = [pytest.mark.parametrize("wire", WIRES), pytest.mark.timeout(900)]


def is_up(origin):
    try:
        with urllib.request.urlopen(f"{origin}/health"):
            return True
    except OSError:
        return False


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home, origin = tmp_path_factory.mktemp("llama"), f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} --offline --jinja".split()
    options += f"--ctx-size {WINDOW} --parallel 1 --threads 1".split()
    files = [
        "--model",
        os.environ["MARGENT_GGUF"],
        "--chat-template-file",
        Path(__file__).with_name("template.jinja"),
    ]
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(["llama-server", *options, *files], env=env, stderr=log, stdout=log) as server,
    ):
        try:
            wait_for(lambda: is_up(origin) or server.poll() is not None, 120, "llama-server to load")
            assert is_up(origin), (home / "log").read_text()[-3000:]
            yield origin
        finally:
            server.kill()


@pytest.fixture
def project(tmp_path, llama, model, wire):
    # The window is overstated, so that it is the server that reports an overflow.
    limits = {"context_tokens": 4 * WINDOW, "max_output_tokens": 60}
    smol = {"name": "smol", "provider": wire, "base_url": f"{llama}/v1", "body": {"temperature": 0}}
    summariser = {"name": "scripted", "provider": "openai", "base_url": model.url}
    with Project(tmp_path) as project:
        project.configure(models=[smol | limits, summariser], compaction={"provider": "scripted"})
        yield project


def turn(project, prompt, *flags):
    return project.turn(prompt, *flags, code=None, timeout=800)


def test_a_reply_streams_and_is_counted(project):
    reply = turn(project, "What is the capital of France?")
    assert reply.reason == "done" and "Paris" in reply.text
    assert reply.of("message_end")[0]["inputTokens"] > 500


def test_a_tool_call_runs_and_its_result_is_accepted(project):
    project.write("notes.txt", "buy milk\n")
    called = turn(project, "Call read_file on notes.txt", "--max-rounds", "2")
    assert "buy milk" in called.results[0]["output"]
    first, second = called.of("message_end")
    assert second["cacheReadTokens"] >= first["inputTokens"] - 10


def test_the_servers_overflow_error_compacts_and_the_turn_finishes(project, model):
    first = turn(project, "Say hello.")
    room = WINDOW - first.of("message_end")[0]["inputTokens"]
    filler = "word " * (room * 6 // 10)
    assert turn(project, f"{filler}Say hello.", "--continue").reason == "done"
    assert not model.requests
    model.fallback = "The user said hello."
    overflowed = turn(project, f"{filler}What is the capital of France?", "--continue")
    assert model.requests and overflowed.reason == "done" and overflowed.text
