import base64

import pytest

from support import Hold, call, http_error, text, think, usage

LONG = "".join(f"line {number}\n\n" for number in range(200))
GROUPS_AT = """
local buf, text = vim.fn.bufnr("margent-chat://"), ...
for row, line in ipairs(vim.fn.getbufline(buf, 1, "$")) do
  local column = line:find(text, 1, true)
  if column then
    local marks = vim.inspect_pos(buf, row - 1, column - 1).extmarks
    return vim.tbl_map(function(mark) return mark.opts.hl_group end, marks)
  end
end
"""


def test_a_message_of_several_lines_gets_a_streamed_reply(nvim, model):
    hold = Hold()
    model.script(["First half", hold, ", second half.", usage(1234)])
    nvim.command("Margent")
    assert nvim.eval("&filetype") == "margent-input"
    nvim.keys("ione<CR>two<C-s>")
    nvim.says("First half")
    nvim.shows("<C-c> cancel")
    assert "one\ntwo" in model.last.user
    assert nvim.input == ""
    hold.release()
    nvim.finishes("First half, second half.")
    assert "❯ one\n  two\n\nFirst half" in nvim.transcript
    assert nvim.option("margent-chat://", "filetype") == "margent"
    nvim.shows("mode: ask  scripted")
    assert "1.2k" in nvim.transcript.splitlines()[-1]


def test_ask_sends_the_selection_and_takes_no_focus(nvim, project, model):
    project.write("a.txt", "one\ntwo\nthree\n")
    nvim.command("edit a.txt | call setline(2, 'unsaved @x')")
    nvim.command("2Margent ask What is this?")
    nvim.finishes()
    assert "unsaved @x" in model.last.user and "three" not in model.last.user
    assert nvim.eval("expand('%')") == "a.txt"


def test_a_selection_without_text_waits_in_the_input(nvim, project, model):
    project.write("a.txt", "one\ntwo\nthree\n")
    nvim.command("edit a.txt | xmap Q <Plug>(margent-ask)")
    nvim.keys("VjQ")
    nvim.shows("+ a.txt:1-2")
    nvim.keys("iExplain<Esc><CR>")
    nvim.finishes()
    assert "one\ntwo" in model.last.user


def test_a_reply_is_drawn_whole_however_it_is_cut(nvim, model):
    reply = "# Title\n\n" + "é中😀 word " * 9000 + "\n\n```lua\nlocal a = 1\n```\n\nThe end"
    model.script(reply, text(reply[:40] + reply[-40:], size=1, delay=0.002))
    nvim.ask()
    nvim.finishes("The end")
    nvim.says(reply)
    nvim.ask()
    nvim.finishes("The end", times=2)
    assert "\n" + reply[:40] + reply[-40:] in nvim.transcript


@pytest.mark.parametrize("ending", ["", "\n```\n\nafter"])
def test_a_huge_line_grows_in_pieces_and_ends_whole(nvim, model, ending):
    hold, line = Hold(), "中" * 3000 + " ``` " * 2000 + "FIN"
    model.script([text("```\n" + line, size=700, delay=0.002), hold, ending])
    nvim.ask()
    nvim.shows("FIN")
    assert max(len(piece.encode()) for piece in nvim.transcript.splitlines()) <= 4000
    hold.release()
    nvim.says(f"```\n{line}{ending}\n")


def test_code_is_highlighted_once_it_is_in_sight(nvim, model):
    model.script(f"```lua\nlocal early = 1\n```\n\n{LONG}**bold**\n\n```python\nimport late\n```")
    nvim.ask()
    nvim.finishes("import late")
    assert "@markup.strong" in nvim.lua(GROUPS_AT, "bold")
    assert "pythonInclude" in nvim.lua(GROUPS_AT, "import late")
    assert nvim.lua(GROUPS_AT, "local early") == []
    nvim.go_to("local early")
    nvim.until(lambda: "luaStatement" in nvim.lua(GROUPS_AT, "local early"))


def test_the_stream_is_followed_only_from_the_bottom(nvim, model):
    first, second = Hold(), Hold()
    model.script([LONG, first, LONG + "middle\n", second, LONG + "last"])
    nvim.ask()
    nvim.shows("line 199")
    nvim.go_to("line 20")
    view = nvim.eval("winsaveview()")
    first.release()
    nvim.says("middle")
    assert nvim.eval("winsaveview()") == view
    nvim.keys("G<C-w>p")
    second.release()
    nvim.shows("last")


def test_the_end_of_a_paragraph_taller_than_the_window_is_in_sight(nvim, model):
    model.script(text("word " * 1500 + "FIN", size=500, delay=0.04))
    nvim.ask()
    nvim.finishes("FIN")
    for _ in range(2):
        nvim.shows("FIN")
        nvim.command("set columns+=1")


def test_tool_calls_and_reasoning_are_one_line_until_opened(nvim, project, model):
    project.write("a.txt", "one\nneedle\n")
    model.script([think("private thought"), call("read_file", path="a.txt")])
    nvim.ask()
    nvim.finishes()
    assert "needle" not in nvim.transcript and "private thought" not in nvim.transcript
    for line, detail in (("● ", "needle"), ("Thinking", "private thought")):
        nvim.go_to(line)
        nvim.keys("<CR>")
        assert detail in nvim.transcript
        nvim.keys("j<CR>")
        assert detail not in nvim.transcript


@pytest.mark.parametrize("reference", ["src/a b.txt:2", "src/a.txt:2", "[here](src/a.txt#L2)"])
def test_a_file_reference_jumps(nvim, project, model, reference):
    project.write("src/a.txt", "one\ntwo\n")
    project.write("src/a b.txt", "one\ntwo\n")
    model.script(f"See `{reference}`." if " " in reference else f"See {reference}.")
    editor = nvim.eval("win_getid()")
    nvim.ask()
    nvim.finishes("See")
    nvim.command("cd /")
    nvim.go_to("src/a")
    nvim.keys("<CR>")
    assert nvim.eval("[win_getid(), getline('.')]") == [editor, "two"]


def test_cancel_stops_a_stream(nvim, model):
    model.script(["Starting", Hold(), "never"])
    nvim.command("Margent")
    nvim.ask()
    nvim.says("Starting")
    nvim.keys("<C-c>")
    nvim.finishes("Cancelled.")


def test_a_queued_message_can_be_taken_back(nvim, model):
    hold = Hold()
    model.script(["Working", hold])
    nvim.command("Margent")
    nvim.ask()
    nvim.says("Working")
    nvim.keys("<C-w>hV:Margent ask also this<CR>:Margent ask<CR>")
    nvim.says("Queued.")
    nvim.keys("<Up>")
    nvim.until(lambda: nvim.input == "also this" and "also this" not in nvim.transcript)
    nvim.shows("+ selection:1-1")
    hold.release()
    nvim.finishes("Working")
    assert len(model.requests) == 1


def test_a_refused_prompt_returns_to_the_input(nvim, model):
    model.script(["Working", Hold()])
    nvim.command("Margent")
    nvim.ask()
    nvim.says("Working")
    nvim.keys("i/undo<C-s>")
    nvim.says("\n! ")
    assert nvim.input == "/undo"


def test_history_keeps_the_draft(nvim):
    for count, message in enumerate(("first", "second"), 1):
        nvim.ask(message)
        nvim.finishes(times=count)
    nvim.command("Margent ask")
    nvim.keys("idraft")
    for key, expected in (("<Up>", "second"), ("<Up>", "first"), ("<Down><Down>", "draft")):
        nvim.keys(key)
        nvim.until(lambda: nvim.input == expected)  # noqa: B023


@pytest.mark.parametrize(("typed", "completed"), [("/sess", "/sessions"), ("see @ndl", "see @src/needle.rs")])
def test_completion(nvim, project, typed, completed):
    project.write("src/needle.rs", "")
    nvim.command("Margent")
    nvim.keys("i" + typed)
    nvim.until(lambda: nvim.eval("pumvisible()"))
    nvim.keys("<Tab>")
    assert nvim.input.strip() == completed


def test_modes_models_and_effort_are_switched_and_shown(nvim, model):
    nvim.command("Margent")
    nvim.shows("mode: ask")
    nvim.keys("<S-Tab><S-Tab>")
    nvim.shows("mode: edits")
    for command, choice in (("mode", "sandbox"), ("model", "scripted-mini"), ("effort", "high")):
        nvim.choose(choice)
        nvim.command(f"Margent {command}")
        nvim.shows(choice)
    nvim.ask()
    nvim.finishes()
    assert (model.last.json["model"], model.last.json["reasoning_effort"]) == ("scripted-mini", "high")


def test_one_key_carries_out_a_plan(nvim, model):
    model.script("The plan.")
    nvim.command("Margent")
    nvim.command("Margent mode plan")
    nvim.ask()
    nvim.finishes("go Carry out")
    nvim.keys("go")
    nvim.finishes()
    nvim.shows("mode: ask")
    assert "go Carry out" not in nvim.transcript


def test_an_image_is_pasted_from_the_clipboard(start, project, program, model):
    png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    program("xclip", f"cat {project.write(project.outside / 'clip.png', base64.b64decode(png))}")
    nvim = start()
    nvim.command("Margent")
    nvim.keys("iLook<C-v>")
    nvim.shows("+ image")
    nvim.keys("<C-s>")
    nvim.finishes()
    assert png in model.last.all("image")[0]


def test_a_providers_error_is_shown(nvim, model):
    model.script(http_error(401, "the key is wrong"))
    nvim.ask()
    nvim.finishes("the key is wrong")


def test_a_models_name_stays_text_in_the_window_bar(start, project):
    project.env["AGENT_MODEL"] = "%{1+1}"
    nvim = start()
    nvim.command("Margent")
    nvim.shows("%{1+1}")
