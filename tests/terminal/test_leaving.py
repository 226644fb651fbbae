"""Every way out gives the terminal back."""

import re
import shlex
import signal

import pytest

from server.helpers import LINGER, assert_ends, child_of, linux_only, shell
from support import binary


@pytest.mark.parametrize("keys", ["\x04", "\x03\x03", "/exit\r"], ids=["ctrl+d", "ctrl+c", "exit"])
def test_leaving_restores_the_terminal_and_says_how_to_go_on(chat, project, keys):
    chat.ask()
    assert chat.settings != chat.first_settings
    chat.type(keys)
    assert chat.ended() == 0
    chat.assert_restored()
    assert "Done." in chat.afterwards
    assert f"--session {project.editor().sessions()[0]['sessionId']}" in chat.afterwards


def test_a_draft_is_not_lost_to_a_key_that_leaves(chat):
    chat.press("a", "ctrl+d", "b")
    chat.see_input("ab")
    chat.press("ctrl+c", "c")
    chat.see_input("c")


def test_one_ctrl_c_too_many_does_not_leave(chat):
    chat.press("a", "ctrl+c", "ctrl+c")
    chat.see_footer("again to leave")
    chat.ask()


def test_the_reply_that_stays_behind_holds_no_escape_sequence(chat, model):
    model.script("Before \x1b]0;title\x07\x1bc\x9b2J after.")
    chat.ask(until="after.")
    chat.leave()
    assert re.search(r"Before[ -~]*after", chat.afterwards)


@linux_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])
def test_a_signal_restores_the_terminal_and_ends_the_command(start, project, model, name):
    model.script(shell(LINGER))
    chat = start("--mode", "off")
    chat.send()
    child = child_of(project)
    chat.process.send_signal(signal.Signals[name])
    chat.ended()
    chat.assert_restored()
    assert_ends(child)


@linux_only
def test_closing_the_window_leaves_nothing_running(start, project, model):
    model.script(shell(LINGER))
    chat = start("--mode", "off")
    chat.send()
    child = child_of(project)
    chat.hang_up()
    chat.ended()
    assert_ends(child)


def test_a_panic_restores_the_terminal_and_can_be_read(chat):
    chat.press("f12")  # panics in a debug build
    assert chat.ended() != 0
    chat.assert_restored()
    assert "panicked" in chat.afterwards


def test_ctrl_z_gives_the_shell_its_terminal_and_fg_takes_it_back(start):
    script = f"set -m; {shlex.quote(str(binary()))}; echo stopped; read -r _; fg"
    chat = start(command=["bash", "-c", script])
    chat.ask()
    chat.press("a", "ctrl+z")
    chat.wait(lambda: "stopped" in chat.afterwards)
    chat.assert_restored()
    chat.press("enter")
    chat.wait(lambda: 1049 in chat.modes)
    chat.press("b")
    chat.see_input("ab")
    chat.see("Done.")
    chat.press("ctrl+u")
    chat.leave()
    chat.assert_restored()


def test_a_bad_start_says_why_and_leaves_the_terminal_alone(start):
    chat = start("--session", "nosuch", until="nosuch")
    assert chat.ended() == 2
    assert b"\x1b" not in chat.output


def test_without_a_terminal_it_points_to_run(project):
    run = project.margent()
    assert run.code == 2 and "margent run" in run.stderr and "\x1b" not in run.output
