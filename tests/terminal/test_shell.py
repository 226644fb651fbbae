"""Pipes, completions and the man page."""

import re
import shlex
import subprocess

import pytest

from support import binary


@pytest.fixture
def sh(project):
    def sh(script):
        script = f'margent() {{ {shlex.quote(str(binary()))} "$@"; }}\n{script}'
        done = subprocess.run(
            ["bash", "-c", script], cwd=project.root, env=project.env, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return sh


@pytest.fixture
def commands(project):
    listed = project.margent("--help").stdout.partition("Commands:")[2].partition("Options:")[0]
    commands = set(re.findall(r"^  (\w+)", listed, re.MULTILINE)) - {"help"}
    assert {"run", "acp", "sessions"} <= commands
    return commands


def test_piped_input_is_attached_to_the_prompt(sh, model):
    assert sh("printf 'error: 日本語\\n' | margent run 'Explain this'").strip() == "Done."
    assert "Explain this" in model.last.user and "error: 日本語" in model.last.user


@pytest.mark.parametrize(
    ("input", "cause"), [("\0\1\2", "binary"), ("x" * (5 << 20), "limit")], ids=["binary", "huge"]
)
def test_piped_input_that_cannot_be_sent_is_refused(project, model, input, cause):
    assert cause in project.run(input=input, code=2).stderr
    assert not model.requests


def test_run_in_a_terminal_waits_for_no_input_and_prints_no_escape_sequence(start, model):
    model.script("Before \x1b]0;title\x07\x1b[2J\x9b2J after.")
    terminal = start("run", "Go.", until="after.")
    assert terminal.ended() == 0
    assert terminal.output.decode().strip().isprintable()


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("sess", "sessions"),
        ("run --js", "run --jsonl"),
        ("sessions export --format m", "sessions export --format markdown"),
        ("--mode pl", "--mode plan"),
    ],
)
def test_bash_completes_commands_options_and_values(start, project, typed, completed):
    rc = project.write("rc", project.margent("completions", "bash").stdout + "PS1='ready> '\n")
    bash = start(command=["bash", "--noprofile", "--rcfile", rc], until="ready>")
    bash.type(f"margent {typed}\t")
    bash.see(f"ready> margent {completed}")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "elvish", "powershell"])
def test_each_shells_completions_name_every_command(project, commands, shell):
    assert commands <= set(re.findall(r"\w+", project.margent("completions", shell).stdout))


def test_the_man_pages_cover_every_command(sh, commands):
    page = sh("margent man | MANWIDTH=200 man --warnings -l -")
    assert "--continue" in page and all(f"margent-{command}(1)" in page for command in commands)
    sh("margent man pages/man1")
    assert "--jsonl" in sh("man -M pages margent-run")
    assert sh(f"man -M pages -w {' '.join(f'margent-{command}' for command in commands)}").count("\n") == len(
        commands
    )
