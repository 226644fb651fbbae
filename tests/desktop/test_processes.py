"""A server for each project, and none left behind."""

import os
import signal

import pytest

from extensions.helpers import Folder, echo
from support import call, wait_for

from .app import assert_end, is_alive


def start_long_command(app, model, folder):
    """Gives the id of a command that runs in the project on show until `folder` has a file called go."""
    model.script(call("run_command", command="echo $$ > pid; until [ -e go ]; do sleep 0.1; done; echo went"))
    app.say("Wait.")
    return int(wait_for(lambda: (folder / "pid").exists() and (folder / "pid").read_text()))


def test_a_long_command_in_one_project_does_not_hold_up_the_other(app, model, alpha, beta):
    assert [folder for folder, _ in app.servers()] == [alpha, beta]
    command = start_long_command(app, model, beta)
    app.click("[role=tab]", "alpha")
    app.expect_tabs("*alpha", "beta, in a turn")

    model.script(call("run_command", command="pwd"), "Alpha has answered.")
    app.say("Where?")
    app.expect_chat("Alpha has answered.")
    assert str(alpha) in model.last.result
    assert is_alive(command)

    model.script("Beta is through.")
    (beta / "go").touch()
    app.expect_tabs("*alpha", "beta, turn finished")
    app.press("ctrl+2")
    app.expect_tabs("alpha", "*beta")
    app.expect_chat("Beta is through.")


def test_a_project_keeps_its_process_however_it_is_spelt(app, project, alpha, beta):
    servers = app.servers()
    (project.outside / "link").symlink_to(alpha)
    for spelling in [alpha, f"{alpha}/", "../alpha/src/..", project.outside / "link", alpha / "src"]:
        app.open(spelling, cwd=beta)
        app.expect_tabs("*alpha", "beta")
        wait_for(lambda: app.servers() == servers, what=f"the same servers after {spelling}")
        app.press("ctrl+2")
        app.expect_tabs("alpha", "*beta")


def test_folders_of_one_workspace_that_start_together_share_a_tab(start, alpha):
    (alpha / "docs").mkdir()
    app = start(alpha / "src", alpha / "docs", alpha)
    app.expect_tabs("*alpha")
    wait_for(lambda: len(app.servers()) == 1)
    app.expect_input_focus()


def test_closing_a_tab_ends_its_process_and_reopening_finds_its_session(app, model, alpha, beta):
    kept, closed = app.server(alpha), app.server(beta)
    model.script("Noted for later.")
    app.say("Remember this.")
    app.expect_chat("Noted for later.")
    app.expect_tabs("alpha", "*beta")
    app.click("button", "Close beta")
    app.expect_tabs("*alpha")
    assert_end(closed)
    assert app.servers() == [(alpha, kept)]

    app.click("#add")
    assert app.values("#recent .place", "textContent") == ["~/code/beta"]
    app.click("#recent button", "beta")
    app.expect_tabs("alpha", "*beta")
    app.expect_chat("Noted for later.")


def test_closing_a_tab_in_a_turn_asks_first(app, model, beta):
    command, server = start_long_command(app, model, beta), app.server(beta)
    for refusal in ["Escape", "Return"]:
        app.press("ctrl+w")
        app.expect_text("A turn is running in beta", "dialog[open]")
        app.press(refusal)
        app.expect_input_focus()
        app.expect_tabs("alpha", "*beta, in a turn")
        assert is_alive(command)
    app.click("[role=tab]", "beta", button=2)
    app.click("dialog button", "Stop and close")
    app.expect_tabs("*alpha")
    assert_end(command, server)


@pytest.mark.parametrize("way", ["ctrl+q", "alt+F4", signal.SIGTERM, signal.SIGKILL], ids=str)
def test_nothing_outlives_the_app(start, project, model, alpha, beta, way):
    mcp = Folder(project, project.agent_home).scripted(stubborn=True)
    app = start(alpha, beta)
    app.expect_tabs("alpha", "*beta")
    model.script(echo(word="hello"))
    command = start_long_command(app, model, beta)
    servers = [app.server(alpha), app.server(beta)]
    assert len(mcp.pids) == 2, "the MCP server and its child"
    assert all(map(is_alive, [command, *mcp.pids]))

    if isinstance(way, str):
        app.press(way)
        app.click("dialog button", "Stop and quit")
        assert app.process.wait(30) == 0
        assert not any(map(is_alive, servers))
    else:
        app.process.send_signal(way)
    assert_end(command, *servers, *mcp.pids)


def test_a_server_that_hangs_is_killed_when_its_tab_closes(app, beta):
    server = app.server(beta)
    os.kill(server, signal.SIGSTOP)
    try:
        app.press("ctrl+w")
        app.click("dialog button", "Stop and close")
        assert_end(server)
    finally:
        if is_alive(server):
            os.kill(server, signal.SIGKILL)


def test_a_server_that_dies_says_so_and_restarts_in_its_session(app, model, alpha, beta):
    other = app.server(alpha)
    model.script("Before the crash.")
    app.say("Hello.")
    app.expect_chat("Before the crash.")
    os.kill(app.server(beta), signal.SIGKILL)
    app.expect_tabs("alpha", "*beta, stopped")
    app.expect_text("The server stopped: signal 9 (SIGKILL).")
    assert "token" not in app.text()
    app.press("Return")
    app.expect_tabs("alpha", "*beta")
    app.expect_chat("Before the crash.")
    assert app.server(alpha) == other


def test_a_server_that_cannot_start_shows_its_own_words(start, program, project, alpha):
    broken = project.outside / program.name
    broken.hardlink_to(program)
    app = start(alpha, program=broken)
    app.expect_text(f"Cannot run {project.outside}/margent: No such file")

    server = project.write(project.outside / "margent", "#!/bin/sh\necho '<b>no room</b>' >&2; exit 3\n")
    server.chmod(0o755)
    app.click("button", "Restart")
    app.expect_text("The server could not start: exit status 3.")
    assert app.text("pre") == "<b>no room</b>"

    server.unlink()
    server.symlink_to(program.with_name("margent"))
    app.open(alpha)
    app.expect_tabs("*alpha")
