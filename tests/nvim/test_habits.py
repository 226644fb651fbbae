"""What goes with a prompt, and what the user is shown and told meanwhile."""

import pytest

from support import Hold, call

EVENTS = """
vim.g.events = {}
vim.o.statusline = "[%{v:lua.require'margent'.status()}]"
vim.api.nvim_create_autocmd("User", { pattern = "Margent*", callback = function(event)
  local detail = event.data.reason or event.data.kind or event.data.decision or event.data.name
  if event.match ~= "MargentStatus" then
    vim.g.events = vim.list_extend(vim.g.events, { { event.match, detail } })
  end
end })
"""
ASK_AS_A_PLUGIN = """
local params = vim.lsp.util.make_position_params(0, "utf-16")
vim.lsp.buf_request_all(0, "textDocument/completion", params, function(replies)
  vim.g.items = select(2, next(replies)).result.items
end)
"""


@pytest.mark.parametrize(
    ("keys", "selection"), [("2Gwve<C-w>l<C-w>j", "beta"), ("1GV<Esc>j<C-w>l<C-w>j", None)]
)
def test_a_prompt_carries_the_cursor_and_a_standing_selection(start, project, model, keys, selection):
    project.write("a.txt", "first\nalpha beta gamma\n")
    nvim = start("a.txt")
    nvim.keys(f":Margent<CR><C-w>h{keys}iWhy?<C-s>")
    nvim.finishes()
    assert "a.txt" in model.last.user and "2" in model.last.user.split("a.txt", 1)[1]
    assert [word for word in ("first", "alpha", "beta", "gamma") if word in model.last.user] == (
        [selection] if selection else []
    )


def test_a_range_is_not_sent_again_as_a_selection(start, project, model):
    project.write("a.txt", "alpha\n")
    nvim = start("a.txt")
    nvim.keys(":Margent<CR><C-w>hV:Margent ask Why?<CR>")
    nvim.finishes()
    assert model.last.user.count("alpha") == 1


def test_completion_plugins_get_the_items_and_the_menu(nvim, project):
    project.write("src/needle.rs", "")
    nvim.command("Margent")
    nvim.keys("i😀 ")
    nvim.lua(ASK_AS_A_PLUGIN)
    nvim.keys("@ndl")
    nvim.until(lambda: nvim.input == "😀 @ndl")
    nvim.lua(ASK_AS_A_PLUGIN)
    edit = nvim.until(lambda: nvim.eval("get(g:, 'items', [])"))[0]["textEdit"]
    assert (edit["newText"], edit["range"]["start"]["character"]) == ("@src/needle.rs", 3)
    assert not nvim.eval("pumvisible()")
    nvim.keys("<C-x><C-o>")
    nvim.until(lambda: nvim.eval("pumvisible()"))


def test_a_change_shows_while_it_is_written(nvim, model):
    hold = Hold()
    model.script(call("write_file", path="a.txt", content="early\nmiddle\nlate\n").stopping({"late": hold}))
    nvim.ask()
    nvim.shows("+early")
    assert "+late" not in nvim.transcript
    hold.release()
    nvim.says("+late")
    nvim.says("1 hunk left")
    assert nvim.transcript.count("+early") == 1


def test_the_task_list_stays_in_sight_until_it_is_done(nvim, model):
    def todo(*states):
        tasks = zip(("Read", "Write", "Test"), states, strict=True)
        return call("todo", tasks=[{"text": text, "status": state} for text, state in tasks])

    hold = Hold()
    model.script(todo("done", "active", "pending"), ["line\n\n" * 60, hold, todo("done", "done", "done")])
    nvim.ask()
    nvim.says("line", 60)
    for line in ("[x] Read", "[▸] Write", "[ ] Test"):
        nvim.shows(line)
    assert nvim.lua("return require('margent').status()").endswith(" 1/3")
    hold.release()
    nvim.finishes()
    assert "[x] Read" not in nvim.transcript


@pytest.mark.parametrize(("keys", "heard"), [("2", "Redis"), ("fa flat file<CR>", "a flat file")])
def test_the_model_asks_a_question(nvim, model, keys, heard):
    model.script(call("ask_user", question="Which store?", options=["SQLite", "Redis"]))
    nvim.ask()
    nvim.says("[f] Answer in your own words")
    nvim.answer(keys)
    nvim.finishes()
    assert heard in model.last.result and "SQLite" not in model.last.result


def test_events_and_the_status_line_follow_a_turn(nvim, model):
    nvim.lua(EVENTS)
    nvim.shows("[]")
    assert nvim.lua("return package.loaded['margent.chat']") is None
    model.script(call("write_file", path="a.txt", content="new\n"))
    nvim.ask()
    nvim.shows("[Margent: 1 file, 1 hunk left]")
    nvim.answer("gA")
    nvim.finishes()
    nvim.until(lambda: len(nvim.eval("g:events")) == 5)
    assert nvim.eval("g:events") == [
        ["MargentTurnStart"],
        ["MargentQuestion", "edit"],
        ["MargentAnswer", "allow"],
        ["MargentTool", "write_file"],
        ["MargentTurnEnd", "done"],
    ]
    nvim.shows("[]")


def test_a_batch_behind_a_closed_panel_notifies_once(nvim, model):
    hold = Hold()
    model.script([hold, *(call("write_file", path=name, content="new\n") for name in "abc")])
    nvim.ask()
    hold.wait()
    nvim.command("Margent")
    hold.release()
    nvim.shows(":Margent review to answer: changes to 3 files")
