"""run_command."""

import re
from pathlib import Path

import pytest

from .helpers import LINGER, assert_ends, child_of, every_wire, linux_only, says, shell


@pytest.fixture(autouse=True)
def commands_pass(project):
    project.mode("off")


def test_it_runs_in_the_workspace_root_and_gives_both_streams_in_order(project, model):
    project.git("init")
    model.script(shell("pwd; echo to-stderr >&2; echo last"))
    project.run(cwd=project.write("sub/a", "").parent)
    assert f"{project.root}\nto-stderr\nlast" in model.last.result
    assert says(model.last.result, r"exit\D*0")


def test_a_failure_is_an_error_with_its_exit_code(use):
    result = use(shell("echo broken; exit 42"))
    assert result["status"] == "error" and says(result["output"], r"broken") and "42" in result["output"]


def test_death_by_signal_is_an_error(use):
    result = use(shell("kill -9 $$"))
    assert result["isError"] and says(result["output"], "signal|137")


def test_anthropic_gets_the_error_flag(project, model):
    project.env["AGENT_PROVIDER"] = "anthropic"
    model.script(shell("false"))
    project.run()
    assert model.last.messages[-1]["content"][0]["is_error"]


@every_wire
def test_a_silent_command_still_has_a_result(use):
    assert use(shell("mkdir made"))["output"].strip()


def test_output_is_live(project, session, model):
    model.script(shell("printf 'so far'; until [ -e go ]; do sleep 0.02; done"))
    assert session.send().wait("tool_output")["text"] == "so far"
    project.write("go", "")
    assert session.finish().result["status"] == "ok"


def test_a_character_split_between_writes_stays_whole(session, model):
    model.script(shell(r"printf '\344'; sleep 0.2; printf '\270\255 \377'"))
    turn = session.ask()
    assert "中 \ufffd" in turn.result["output"]
    assert "中" in "".join(turn.joined("tool_output", "text"))


def test_colour_codes_are_left_out(use):
    assert "red text" in use(shell(r"printf '\033[31mred\033[0m text'"))["output"]


@linux_only
@pytest.mark.parametrize("child", ["sleep 60", "while :; do echo chatter; sleep 0.01; done"])
def test_a_background_child_neither_holds_the_call_nor_stays(project, use, child):
    assert use(shell(f"({child}) & echo $! > pid; echo hi", timeout=30))["status"] == "ok"
    assert_ends(child_of(project))


@linux_only
@pytest.mark.parametrize("prefix", ["", "trap '' TERM; "], ids=["polite", "stubborn"])
def test_a_timeout_keeps_the_output_and_ends_every_process(project, use, prefix):
    result = use(shell(f"{prefix}echo started; {LINGER}", timeout=1))
    assert result["isError"] and "started" in result["output"] and says(result["output"], "time")
    assert_ends(child_of(project))


@pytest.mark.parametrize("timeout", [0, -1, 1e300, 2**63])
def test_an_absurd_timeout_is_no_crash(project, model, timeout):
    model.script(shell("true", timeout=timeout))
    run = project.run()
    assert "panic" not in run.stderr + model.last.result


def test_nothing_waits_for_a_keyboard(project, session, model):
    project.git("init")
    project.git("config", "user.name", "t")
    project.git("config", "user.email", "t@example.invalid")
    commands = [
        "read line",
        "cat /dev/tty",
        "git commit --allow-empty",
        "echo $PAGER $GIT_PAGER $GIT_TERMINAL_PROMPT",
    ]
    model.script([shell(command) for command in commands])
    results = session.ask().results
    assert [result["isError"] for result in results] == [True, True, True, False]
    assert "cat cat 0" in results[-1]["output"]


def test_long_output_keeps_head_and_tail_and_says_what_it_left_out(use):
    output = use(shell("echo first; head -c 3000000 /dev/zero | tr '\\0' x; echo; echo error: last; exit 3"))[
        "output"
    ]
    assert 20_000 < len(output) < 34_000
    assert "first" in output and "error: last" in output and says(output, "omitted|left out")


@linux_only
def test_a_flood_of_output_is_bounded_in_memory_and_events(editor, session, model):
    model.script(shell("yes 'a line of output' | head -c 200000000"))
    turn = session.send().finish(timeout=60)
    peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{editor.process.pid}/status").read_text())[1])
    assert turn.result["status"] == "ok"
    assert peak_kib < 120_000
    assert sum(len(output["text"]) for output in turn.of("tool_output")) < 20_000_000


@linux_only
def test_a_child_that_leaves_the_process_group_is_ended_too(project, use):
    use(shell("setsid sleep 30 >/dev/null 2>&1 & echo $! > pid; sleep 0.2"))
    assert_ends(child_of(project))


@linux_only
def test_a_command_does_not_outlive_a_killed_server(project, editor, session, model):
    model.script(shell(LINGER))
    session.send()
    child = child_of(project)
    editor.kill()
    assert_ends(child)
