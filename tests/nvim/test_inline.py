"""The inline view, and edits in place."""

import pytest

from support import Hold, call

OLD = "local greeting = 'helo there'\n\nlocal unused = 1\n\nprint(greeting)\n"
NEW = "local greeting = 'hello there'\n\nlocal unused = 1\n\nprint(greeting)\n"
REPLY = "```lua\nlocal greeting = 'hello there'\n```"
MARKED = """
local group, found = ..., {}
for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })) do
  if mark[4].hl_group == group then
    table.insert(found, vim.fn.getline(mark[2] + 1):sub(mark[3] + 1, mark[4].end_col))
  end
  for chunk in vim.iter(mark[4].virt_lines or {}):flatten() do
    local groups = vim.iter({ chunk[2] }):flatten():totable()
    found[#found + 1] = vim.list_contains(groups, group) and chunk[1] or nil
  end
end
return found
"""


@pytest.fixture
def editing(start, project):
    project.write("a.lua", OLD)
    return start("a.lua")


def test_an_edit_is_reviewed_in_place_without_the_panel(editing, project, model):
    hold = Hold()
    model.script([hold, REPLY])
    layout = editing.layout
    editing.keys("V:Margent edit spell it right<CR>")
    editing.shows("Margent is editing…")
    hold.release()
    editing.shows("1 left")
    assert "helo there" in editing.screen and "hello there" in editing.screen
    assert editing.eval("[tabpagenr('$'), bufwinid('margent-chat://'), bufname()]") == [
        1,
        -1,
        "margent://a.lua",
    ]
    assert "hello" in editing.lua(MARKED, "MargentAddedWord")[0]
    assert "helo" in editing.lua(MARKED, "MargentRemovedWord")[0]
    assert editing.lines("a.lua") == OLD.splitlines()
    editing.keys("ga")
    editing.until(lambda: project.read("a.lua") == NEW and "Margent" not in editing.screen.splitlines()[0])
    assert editing.layout == layout
    assert len(model.requests) == 1 and "spell it right" in model.last.user


def test_an_answer_never_takes_the_keys_of_someone_typing(editing, project, model):
    hold = Hold()
    model.script([hold, REPLY])
    editing.command("nmap Q <Plug>(margent-edit)")
    editing.keys("Qspell it right<CR>Go-- ")
    hold.wait()
    hold.release()
    editing.shows(":Margent review shows the change")
    editing.keys("gA<Esc>:Margent review<CR>ga")
    editing.until(lambda: editing.lines("a.lua") == [*NEW.splitlines(), "-- gA"])


@pytest.mark.parametrize("way_out", [":q<CR>", "<C-w>p", ":edit b.lua<CR>"])
def test_leaving_the_view_keeps_the_window_and_the_question(editing, project, model, way_out):
    model.script(REPLY)
    window = editing.eval("win_getid()")
    editing.command("Margent edit spell it right")
    editing.shows("1 left")
    editing.keys(way_out)
    shown = "b.lua" if "edit" in way_out else "a.lua"
    editing.until(lambda: editing.eval("[winnr('$'), win_getid(), bufname()]") == [1, window, shown])
    assert project.read("a.lua") == OLD
    editing.keys(":Margent review<CR>gA")
    editing.until(lambda: project.read("a.lua") == NEW)


def test_an_answer_without_a_change_is_told(editing, model):
    model.script("It is right already.")
    editing.command("Margent edit spell it right")
    editing.shows("It is right already.")
    editing.until(lambda: "is editing" not in editing.screen)


def test_the_views_switch_and_keep_the_decisions(editing, project, model):
    edits = [{"old": "helo", "text": "hello"}, {"old": "local unused = 1\n", "text": ""}]
    model.script(call("edit_file", path="a.lua", edits=[*edits, {"old": "print", "text": "error"}]))
    editing.ask()
    editing.review()
    editing.keys("ga")
    editing.shows("2 left")
    editing.keys("gs")
    assert editing.eval("[&diff, tabpagenr('$'), line('.')]") == [0, 1, 3]
    assert "local unused = 1" in editing.lua(MARKED, "MargentRemovedLine")
    editing.keys("gmstill needed<CR>gr")
    editing.shows("1 left")
    editing.keys("gs")
    assert editing.eval("&diff") == 1 and editing.lua(MARKED, "MargentRemovedLine") == []
    editing.keys("gr")
    editing.finishes()
    assert project.read("a.lua") == NEW and "still needed" in model.last.result


def test_the_inline_view_can_be_the_default(nvim, project, model):
    project.write("a.lua", OLD)
    nvim.lua("require('margent').setup({ review = 'inline' })")
    model.script(call("edit_file", path="a.lua", edits=[{"old": "helo", "text": "hello"}]))
    nvim.ask()
    nvim.review()
    assert nvim.eval("[winnr('$'), &diff]") == [1, 0]
    nvim.shows("helo there")
    nvim.keys("A -- mine<Esc>gA")
    nvim.finishes()
    assert project.read("a.lua") == NEW.replace("there'", "there' -- mine")
