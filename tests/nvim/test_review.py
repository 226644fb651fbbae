import signal

import pytest

from support import call, wait_for

LINES = [f"line {number}" for number in range(1, 31)]


def file_with(**changes):
    """The sample file, with `l5="x"` in place of line 5."""
    return "".join(changes.get(f"l{number}", line) + "\n" for number, line in enumerate(LINES, 1))


PROPOSED = {"l5": "five\nfive more", "l15": "fifteen", "l25": "twenty-five"}


@pytest.fixture
def proposed(start, project, model):
    """A Neovim on a.lua, with a three-hunk change to it waiting."""
    project.write("a.lua", file_with())
    edits = [{"old": f"line {name[1:]}\n", "text": text + "\n"} for name, text in PROPOSED.items()]
    model.script(call("edit_file", path="a.lua", edits=edits))
    nvim = start("a.lua")
    nvim.ask()
    nvim.says("3 hunks left +4 -3")
    return nvim


def test_a_proposal_waits_without_taking_focus(proposed, project):
    assert proposed.eval("[expand('%'), tabpagenr('$')]") == ["a.lua", 1]
    proposed.command("let g:filetypes = [] | autocmd FileType * call add(g:filetypes, expand('<amatch>'))")
    proposed.review()
    assert proposed.eval("[bufname(), &buftype, &diff, line('.')]") == ["margent://a.lua", "acwrite", 1, 5]
    assert not proposed.option("margent-base://", "modifiable")
    assert proposed.eval("[b:ts_highlight, &filetype, g:filetypes]") == [True, "", []]
    proposed.shows("3 left  ga accept  gr reject")
    assert project.read("a.lua") == file_with()


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        (["ga", "gr", "ga"], ["l5", "l25"]),
        (["gagrga"], ["l5", "l25"]),
        (["grgaga"], ["l15", "l25"]),
        (["gr", "]cga", "]cgr"], ["l15"]),
        (["gr]cga]cgr"], ["l15"]),
        (["]cga", "gR"], ["l15"]),
        (["2]c[cgrgA"], ["l5", "l25"]),
        (["gr", "U", "ga", "gR"], ["l5"]),
        (["<C-w>h15Gga", "gR"], ["l15"]),
        (["gR"], []),
    ],
)
def test_hunks_are_decided_at_any_speed(proposed, project, keys, kept):
    proposed.review()
    for burst in keys:
        bars = proposed.screen.splitlines()[1]
        proposed.keys(burst)
        proposed.until(lambda: proposed.screen.splitlines()[1] != bars)  # noqa: B023
    proposed.finishes()
    expected = file_with(**{name: PROPOSED[name] for name in kept})
    assert project.read("a.lua") == expected
    assert proposed.lines("a.lua") == expected.splitlines()
    assert "Margent" not in proposed.messages()


def test_both_sides_fold_what_is_unchanged(start, project, model):
    project.write("a.lua", file_with())
    model.script(call("edit_file", path="a.lua", edits=[{"old": "line 30", "text": "thirty"}]))
    nvim = start("a.lua")
    nvim.keys(":Margent<CR>iGo<C-s>")
    nvim.says("1 hunk left")
    nvim.keys("<C-g>")
    nvim.until(lambda: nvim.screen.count("23 lines: line 1") == 2)


def test_part_of_a_hunk_is_accepted(proposed, project):
    proposed.review()
    proposed.keys("VgagR")
    proposed.finishes()
    assert project.read("a.lua") == file_with(l5="five")


def test_the_proposal_is_edited(proposed, project, model):
    proposed.review()
    proposed.keys("A by hand<Esc>:w<CR>gagrgr")
    proposed.shows("0 left  gA finish")
    assert project.read("a.lua") == file_with()
    proposed.keys("gA")
    proposed.finishes()
    assert project.read("a.lua") == file_with(l5="five by hand\nfive more")
    assert "five by hand" in model.last.result


def test_typing_survives_a_step_in_flight(proposed, project):
    proposed.review()
    proposed.signal_server(signal.SIGSTOP)
    proposed.keys("grggOtop<Esc>Gobottom<Esc>gA")
    assert proposed.lines("margent://")[0] == "top"
    proposed.signal_server(signal.SIGCONT)
    proposed.finishes()
    assert project.read("a.lua") == "top\n" + file_with(l15="fifteen", l25="twenty-five") + "bottom\n"


def test_reasons_and_comments_reach_the_model(proposed, project, model):
    proposed.review()
    proposed.keys("gxtoo long<CR>")
    proposed.shows("2 left")
    proposed.keys("gmnice touch<CR>")
    proposed.shows("« nice touch")
    proposed.keys("gA")
    proposed.finishes()
    assert "too long" in model.last.result and "nice touch" in model.last.result
    assert project.read("a.lua") == file_with(l15="fifteen", l25="twenty-five")


def test_a_comment_stays_on_its_line_when_the_hunk_is_rejected(proposed):
    proposed.review()
    row = proposed.eval("line('.')")
    proposed.keys("gmwhy this<CR>")
    proposed.shows("« why this")
    proposed.keys("gr")
    proposed.shows("2 left")
    proposed.keys("zR")
    proposed.shows(proposed.lines("margent://")[row - 1] + " « why this")


def test_a_reason_given_beside_a_hunk_is_offered_again(proposed, model):
    proposed.review()
    proposed.keys("gggxtoo long<CR>")
    proposed.shows("no undecided hunk")
    proposed.keys("]cgx<CR>gR")
    proposed.finishes()
    assert "too long" in model.last.result


def test_refusing_writes_nothing_that_was_accepted(proposed, project, model):
    proposed.review()
    proposed.keys("gagXwrong file<CR>")
    proposed.finishes()
    assert "wrong file" in model.last.result
    assert project.read("a.lua") == file_with()


def test_the_panel_accepts_the_draft_as_it_stands(proposed, project):
    proposed.review()
    proposed.keys("A!<Esc>:q<CR>")
    proposed.until(lambda: proposed.eval("tabpagenr('$')") == 1)
    proposed.go_to("[y]")
    proposed.keys("<CR>y")
    proposed.finishes()
    assert project.read("a.lua") == file_with(**PROPOSED | {"l5": "five!\nfive more"})


def test_typing_in_the_file_meanwhile_stays_and_is_not_saved(proposed, project):
    proposed.keys("10GA typed<Esc>")
    proposed.review()
    proposed.keys("gA")
    proposed.finishes()
    assert proposed.lines("a.lua") == file_with(**PROPOSED, l10="line 10 typed").splitlines()
    assert proposed.eval("&modified") == 1
    assert project.read("a.lua") == file_with()


def test_a_conflict_opens_the_review_again(proposed, project):
    proposed.keys("15GA mine<Esc>")
    proposed.review()
    proposed.keys("A!<Esc>gA")
    proposed.until(lambda: "line 15 mine" in (proposed.lines("margent-base://") or []))
    assert proposed.lines("a.lua") == file_with(l15="line 15 mine").splitlines()
    proposed.review()
    proposed.keys("gagrgagA")
    proposed.finishes()
    assert (
        proposed.lines("a.lua")
        == file_with(l5="five!\nfive more", l15="line 15 mine", l25="twenty-five").splitlines()
    )


def test_a_huge_change_opens_inline(nvim, project, model):
    project.write("big.txt", "".join(f"{'old' * (n % 10 == 0)} {n}\n" for n in range(30_000)))
    model.script(call("edit_file", path="big.txt", edits=[{"old": "old", "text": "new", "all": True}]))
    nvim.ask()
    nvim.review()
    assert nvim.eval("[bufname(), &diff]") == ["margent://big.txt", 0]
    nvim.keys("gagR")
    nvim.finishes()
    assert project.read("big.txt").count("new") == 1


@pytest.mark.parametrize(("key", "made"), [("ga", True), ("gr", False)])
def test_a_new_file(nvim, project, model, key, made):
    model.script(call("write_file", path="new/b.txt", content="one\ntwo"))
    nvim.ask()
    nvim.review()
    nvim.shows("New file  new/b.txt")
    nvim.keys(key)
    nvim.finishes()
    assert project.exists("new") == made
    assert not made or project.read("new/b.txt") == "one\ntwo"


@pytest.mark.parametrize(
    ("way_out", "still_open"),
    [
        ("gA", False),
        ("gR", False),
        (":Margent cancel<CR>", False),
        (":Margent<CR>:Margent cancel<CR>", False),
        (":q<CR>", True),
        ("ix<Esc>:q<CR>", True),
        ("<C-w>h:q<CR>", True),
        (":tabclose<CR>", True),
        (":only<CR>", True),
        (":bwipeout!<CR>", True),
    ],
)
def test_the_layout_comes_back(proposed, project, way_out, still_open):
    proposed.command("tabnew | tabprevious" if way_out == ":tabclose<CR>" else "")
    proposed.command("new | diffthis | vnew | diffthis | resize 7 | vertical resize 30")
    layout = proposed.layout
    proposed.review()
    proposed.keys(way_out)
    proposed.until(lambda: proposed.layout == layout)
    assert proposed.eval("&diff") == 1
    if still_open:
        proposed.review()
        proposed.keys("gA")
        proposed.finishes()
        assert "twenty-five" in project.read("a.lua")
    proposed.until(lambda: proposed.lines("margent://") is None and proposed.lines("margent-base://") is None)
    assert proposed.layout == layout


@pytest.mark.parametrize("command", ["bdelete!", "edit!"])
def test_the_draft_outlives_its_buffer(proposed, project, command):
    proposed.review()
    proposed.keys(f"A!<Esc>:{command}<CR>")
    proposed.command("Margent review")
    proposed.keys("gA")
    proposed.finishes()
    assert "five!" in project.read("a.lua")


def test_a_cancelled_review_keeps_what_was_typed(proposed):
    proposed.review()
    proposed.keys("A!<Esc>:Margent cancel<CR>")
    proposed.says("kept in the buffer margent-draft://a.lua")
    assert "five!" in proposed.lines("margent-draft://")


def test_the_draft_survives_a_crash(proposed, project):
    proposed.review()
    proposed.keys("A!<Esc>:w<CR>")
    proposed.signal_server()
    proposed.says("was restarted")
    proposed.keys("gA")
    proposed.until(lambda: project.read("a.lua") == file_with(**PROPOSED | {"l5": "five!\nfive more"}))


def test_several_reviews_are_open_at_once(start, project, model):
    project.mode("edits")
    model.script([call("write_file", path=name, content="new\n") for name in ("a.txt", "b.txt")])
    nvim = start()
    nvim.ask()
    nvim.finishes()
    nvim.ask("/diff")
    nvim.shows("2 files, 2 hunks left")
    nvim.go_to("changes to b.txt")
    nvim.keys("<CR>")
    assert nvim.eval("bufname()") == "margent://b.txt"
    nvim.keys("gR")
    nvim.until(lambda: nvim.eval("bufname()") == "margent://a.txt")


def test_leaving_a_fresh_line_in_insert_mode_strips_no_indent_elsewhere(start, project, model):
    project.write("a.lua", "  one\n  two\n  three\n")
    model.script(call("edit_file", path="a.lua", edits=[{"old": "two", "text": "2"}]))
    nvim = start("a.lua")
    nvim.ask()
    nvim.says("1 hunk left")
    nvim.command("call win_gotoid(bufwinid(bufnr('margent-input')))")
    nvim.keys("ihello<CR><C-g>")
    nvim.shows("1 left")
    nvim.keys("ga")
    wait_for(lambda: project.read("a.lua") == "  one\n  2\n  three\n")
