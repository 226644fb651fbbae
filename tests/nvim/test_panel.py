import pytest

from support import Hold, call


def test_toggling_restores_the_layout_and_keeps_the_draft(nvim):
    layout = nvim.layout
    nvim.command("Margent")
    nvim.keys("idraft<Esc>:Margent<CR>")
    assert nvim.layout == layout
    nvim.command("Margent")
    assert nvim.input == "draft"
    nvim.keys(":q<CR>")
    nvim.until(lambda: nvim.layout == layout)


def test_the_input_grows_with_its_text_until_the_user_sizes_it(nvim):
    nvim.command("Margent")
    nvim.keys("i" + "line<CR>" * 5 + "<Esc>")
    nvim.until(lambda: nvim.eval("winheight(0)") == 6)
    nvim.command("resize 20")
    nvim.keys("<CR>")
    nvim.finishes()
    assert nvim.eval("nvim_win_get_height(0)") == 20


@pytest.mark.parametrize(
    "upset", ["<C-w>o", "<C-w>k<C-w>o", "<C-w>k:bwipeout<CR>", ":%bdelete<CR>", ":<C-f>"]
)
def test_the_chat_survives_its_windows_and_buffers(nvim, project, model, upset):
    hold = Hold()
    model.script(["Before", hold, " after", call("write_file", path="a.txt", content="new\n")])
    nvim.command("Margent")
    nvim.ask()
    nvim.says("Before")
    nvim.keys(upset)
    hold.release()
    nvim.until(lambda: nvim.lines("margent://"))
    if upset == ":<C-f>":
        assert nvim.eval("getcmdwintype()") == ":"
        nvim.keys(":q<CR>")
    nvim.command("Margent review")
    nvim.keys("gA")
    nvim.until(lambda: project.exists("a.txt") and nvim.eval("tabpagenr('$')") == 1)
    nvim.command("Margent ask")
    nvim.shows("Before after")


def test_another_buffer_in_the_chats_window_is_left_alone(start, project, model):
    project.write("a.txt", "one\n" * 100)
    hold = Hold()
    model.script(["Before", hold, "\nmore\n" * 100 + "after"])
    nvim = start("+set number")
    nvim.ask()
    nvim.says("Before")
    nvim.go_to("Before")
    nvim.command("edit a.txt")
    hold.release()
    nvim.says("after")
    assert nvim.eval("[bufname(), line('.'), &number, &winbar]") == ["a.txt", 1, 1, ""]


@pytest.mark.parametrize("to_window", ["", "<C-w>k"])
def test_a_file_opened_from_the_panel_goes_to_the_editing_window(start, project, to_window):
    project.write("b.txt", "one\ntwo\n")
    nvim = start("+set number", "a.txt")
    editor = nvim.eval("win_getid()")
    nvim.keys(f":Margent<CR>idraft<Esc>{to_window}:edit +2 b.txt<CR>")
    nvim.until(lambda: nvim.eval("win_getid()") == editor)
    assert nvim.eval("[bufname(), bufname('#'), line('.'), &number, &winbar]") == ["b.txt", "a.txt", 2, 1, ""]
    for text in ("mode: ask", "<CR> send", "draft"):
        nvim.shows(text)
    assert nvim.eval("map(range(1, winnr('$')), {_, win -> getwinvar(win, '&number')})") == [1, 0, 0]


def test_a_file_split_off_the_panel_keeps_its_window(start):
    nvim = start("a.txt")
    nvim.keys(":Margent<CR><C-w>k:split b.txt<CR>")
    nvim.ask()
    nvim.finishes()
    assert nvim.eval("[bufname(), bufname(winbufnr(1)), winnr('$')]") == ["b.txt", "a.txt", 4]


def test_without_room_to_split_the_panel_takes_a_tab(start):
    nvim = start(size=(40, 12))
    nvim.command("set winwidth=30 winminwidth=30")
    nvim.ask()
    nvim.says("Done.")
    assert nvim.eval("tabpagenr('$')") == 2


def test_a_reply_waits_out_a_text_lock(nvim, model):
    hold = Hold()
    model.script(["Before", hold, " after"])
    nvim.ask()
    nvim.says("Before")
    nvim.lua('vim.keymap.set("n", "Q", function() vim.wait(500) return "" end, { expr = true })')
    nvim.keys("Q")
    hold.release()
    nvim.finishes("Before after")


def test_keys_and_side_are_options_and_a_bad_one_is_named(nvim):
    nvim.lua('require("margent").setup({ side = "left", keys = { send = "Q", close = false }, widht = 3 })')
    nvim.command("Margent")
    assert "no option `widht`" in nvim.messages()
    assert nvim.eval("[win_screenpos(0)[1], maparg('q', 'n')]") == [1, ""]
    nvim.keys("iHello<Esc>Q")
    nvim.says("Done.")
    nvim.keys("g?")
    nvim.shows("Q        Send")
