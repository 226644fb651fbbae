import os
import re
import signal
import subprocess

from playwright.sync_api import expect

from support import REPO, binary, call, wait_for

from .test_review import LINES, decide, propose, with_hunks
from .window import program

NEOVIM_SCRIPT = """
local binary, command, reply = unpack(arg)
vim.g.margent = { cmd = { binary, "lsp" } }
vim.cmd(command)
assert(vim.wait(60000, function()
  return vim.iter(vim.api.nvim_list_bufs()):any(function(buffer)
    return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false)):find(reply, 1, true) ~= nil
  end)
end), "the reply was never shown")
-- Quitting now could cut the reply short, so wait until it is stored.
assert(vim.wait(60000, function()
  return vim.system({ binary, "sessions", "--search", reply }):wait().stdout:find("terminal") ~= nil
end))
"""


def in_neovim(project, command, reply):
    """Runs a command in real Neovim with the plugin, which must then show `reply`."""
    script = project.write(project.outside / "drive.lua", NEOVIM_SCRIPT)
    nvim = [program("nvim"), "-u", "NORC", "--cmd", f"set rtp^={REPO}", "-l", script]
    subprocess.run([*nvim, binary(), command, reply], cwd=project.root, env=project.env, check=True)


def test_a_session_moves_between_neovim_and_vs_code(window, model, project):
    model.script("Said in Neovim.", "Said in VS Code.")
    in_neovim(project, "Margent ask Begun in the terminal", "Said in Neovim.")
    window.command("Margent: Resume Session")
    window.choose("Begun in the terminal")
    window.finished("Said in Neovim.")
    window.send("Go on")
    window.finished("Said in VS Code.")
    assert "Said in Neovim." in model.last.text
    in_neovim(project, "Margent resume", "Said in VS Code.")


def test_the_session_list_searches_switches_and_deletes(window, model, project):
    for fruit in ("Apples", "Pears"):
        model.script(f"All about {fruit}.")
        project.run(f"{fruit} question")
    sessions = window.page.locator(".sidebar").get_by_role("button", name="Show Sessions")
    options = window.chat.get_by_role("option")
    sessions.click()
    window.chat.get_by_role("combobox").fill("apples")
    expect(options).to_have_text([re.compile("Apples question")])
    window.page.keyboard.press("Enter")
    window.finished("All about Apples.")

    sessions.click()
    window.chat.get_by_role("combobox").fill("pears")
    expect(options).to_have_text([re.compile("Pears question")])
    window.page.keyboard.press("Shift+Delete")
    window.button("Delete").click()
    expect(options).to_have_count(0)
    listed = project.margent("sessions").stdout
    assert "Apples" in listed and "Pears" not in listed


def test_a_long_session_is_shown_a_page_at_a_time(window, model, project):
    session = project.editor().session()
    for number in range(150):
        model.script(f"Answer {number}.")
        session.ask(f"Question {number}.")
    window.send(f"/resume {session.id}")
    window.finished("Answer 149.")
    items = window.chat.locator(".items > *")
    assert items.count() < 50

    def reaches_the_start():
        window.transcript.evaluate("(log) => (log.scrollTop = 0)")
        return window.button("Show earlier messages").is_hidden()

    wait_for(reaches_the_start, 60)
    expect(items).to_have_text([f"{kind} {n}." for n in range(150) for kind in ("Question", "Answer")])
    window.send("One more")
    window.finished()
    assert items.count() <= 150


def test_a_hidden_or_reloaded_view_comes_back_whole(window, model, project):
    model.script(["Shall I?", call("run_command", command="touch reloaded")])
    window.send("Run it")
    window.button("Deny with feedback…").click()
    window.page.keyboard.type("half a reason")
    window.input.fill("half a thought")
    for way in ("View: Show Explorer", "Developer: Reload Webviews"):
        window.command(way)
        if "Reload" in way:
            expect(window.transcript).not_to_have_attribute("data-old", "")
        else:
            window.transcript.evaluate("(log) => (log.dataset.old = '')")
        window.open_chat()
        expect(window.transcript).to_contain_text("Shall I?")
        expect(window.input).to_have_value("half a thought")
        expect(window.cards.get_by_role("textbox")).to_have_value("half a reason")
    window.cards.get_by_role("button").first.click()
    window.finished()
    assert project.exists("reloaded")


def test_a_crashed_server_restarts_into_the_same_review(window, model, project):
    project.write("crash.txt", LINES)
    propose(window, "crash.txt")
    decide(window, "Reject", 0, left=2)
    window.put_cursor(window.proposal, "third")
    window.page.keyboard.type(" try")
    (server,) = window.servers()
    os.kill(server, signal.SIGKILL)
    expect(window.chat.locator(".banner")).to_contain_text("was restarted")
    expect(window.cards).to_contain_text("2 hunks")
    expect(window.cards).not_to_contain_text("rejected")
    assert project.read("crash.txt") == LINES

    window.command("Margent: Accept File")
    window.finished()
    assert project.read("crash.txt") == with_hunks(1, 2).replace("third", "third try")
    assert "Change it" in model.last.user


def test_restart_replaces_a_server_that_hangs(window):
    window.send("Before")
    window.finished()
    (server,) = window.servers()
    os.kill(server, signal.SIGSTOP)
    window.send("Not lost")
    window.command("Margent: Restart Server")
    expect(window.input).to_have_value("Not lost")
    window.input.press("Enter")
    expect(window.chat.locator(".reply")).to_have_count(2)
    assert server not in window.servers()


def test_a_reloaded_window_has_its_session_and_draft(window, project):
    project.write("reload.txt", LINES)
    propose(window, "reload.txt")
    decide(window, "Reject", 0, left=2)
    window.input.fill("not sent yet")
    with window.page.expect_navigation():
        window.command("Developer: Reload Window")
    expect(window.input).to_have_value("not sent yet", timeout=120_000)
    expect(window.lenses("Accept")).to_have_count(2)
    expect(window.review_tabs).to_have_count(1)
    window.cards.get_by_role("button").nth(1).click()
    window.finished()
    assert project.read("reload.txt") == with_hunks(1, 2)
