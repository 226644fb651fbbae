"""Several files in one reply, moves and deletions."""

import pytest

from support import call

NAMES = ["a.txt", "b.txt", "c.txt"]
OLD = "one\n\n\n\ntwo\n"
NEW = "1\n\n\n\n2\n"
EDITS = [{"old": "one", "text": "1"}, {"old": "two", "text": "2"}]


@pytest.fixture
def batch(start, project, model):
    """A Neovim on a.txt with a quickfix list of its own, and two hunks waiting in each of three files."""
    for name in NAMES:
        project.write(name, OLD)
    model.script([call("edit_file", path=name, edits=EDITS) for name in NAMES])
    nvim = start("a.txt")
    nvim.command("call setqflist([], ' ', {'title': 'mine', 'items': [{'text': 'x'}]})")
    nvim.ask()
    nvim.shows("3 files, 6 hunks left")
    return nvim


def title(nvim):
    return nvim.eval("getqflist({'title': 0}).title")


def reviews(nvim, name):
    """Waits until this file's proposal is current, in a diff with its own text."""
    in_diff = "filter(getwininfo(), {_, info -> getwinvar(info.winid, '&diff')})"
    shown = f"[bufname(), sort(map({in_diff}, 'bufname(v:val.bufnr)'))]"
    expected = [f"margent://{name}", [f"margent-base://{name}", f"margent://{name}"]]
    nvim.until(lambda: nvim.eval(shown) == expected, f"the review of {name}")


def test_each_file_lands_and_the_next_opens(batch, project):
    layout = batch.layout
    assert title(batch) == "mine"
    batch.review()
    batch.shows("b.txt|1| 2 hunks left +2 -2")
    batch.keys("ga")
    batch.until(lambda: title(batch) == "Margent: 3 files, 5 hunks left")
    batch.keys("gr")
    reviews(batch, "b.txt")
    batch.until(lambda: project.read("a.txt") == "1\n\n\n\ntwo\n")
    batch.keys("gR")
    reviews(batch, "c.txt")
    batch.keys("gA")
    batch.finishes()
    assert [project.read("b.txt"), project.read("c.txt")] == [OLD, NEW]
    assert title(batch) == "mine"
    assert batch.layout == layout


@pytest.mark.parametrize("switchbuf", ["uselast", "usetab,newtab", "vsplit"])
def test_every_way_among_the_files_stays_in_one_tab_page(batch, switchbuf):
    batch.command(f"set switchbuf={switchbuf}")
    batch.review()
    for keys, name in [
        ("]f", "b.txt"),
        ("2]f", "a.txt"),
        ("[f", "c.txt"),
        (":cprevious<CR>", "b.txt"),
        (":Margent previous<CR>", "a.txt"),
        (":copen<CR>G<CR>", "c.txt"),
        ("<C-w>h:cfirst<CR>", "a.txt"),
    ]:
        batch.keys(keys)
        reviews(batch, name)
        assert batch.eval("[tabpagenr('$'), winnr('$')]") == [2, 3], keys


def test_the_list_leads_from_the_users_own_windows_and_leaves_them_be(batch):
    layout = batch.layout
    batch.keys(":Margent changes<CR>j<CR>")
    reviews(batch, "b.txt")
    batch.keys("ZX")
    batch.finishes()
    assert batch.layout[:2] + batch.layout[3:5] == layout[:2] + layout[3:5]


@pytest.mark.parametrize(
    ("keys", "first", "others"),
    [
        ("grZA", "one\n\n\n\n2\n", NEW),
        ("gaZX", "1\n\n\n\ntwo\n", OLD),
        ("A!<Esc>:q<CR>:Margent accept-all<CR>", "1!\n\n\n\n2\n", NEW),
        ("gAZX", NEW, OLD),
    ],
)
def test_all_are_finished_at_once_and_earlier_work_stands(batch, project, keys, first, others):
    batch.review()
    batch.keys(keys)
    batch.finishes()
    assert [project.read(name) for name in NAMES] == [first, others, others]
    assert batch.eval("tabpagenr('$')") == 1


def test_rejecting_all_of_a_diff_says_why_the_users_own_work_is_left(nvim, project, model):
    model.script(call("write_file", path="a.txt", content="new\n"))
    nvim.ask()
    nvim.answer("gA")
    nvim.finishes()
    project.write("a.txt", "new, and mine\n")
    nvim.ask("/diff")
    nvim.shows("1 hunk left")
    nvim.command("Margent reject-all")
    nvim.shows("1 change with a warning must be rejected alone")
    assert project.read("a.txt") == "new, and mine\n"


@pytest.mark.parametrize("name", ["b.txt", "~b.txt"])
def test_a_moved_file_keeps_a_short_name_where_that_is_safe(start, project, model, name):
    project.mode("edits")
    project.write("a.txt", OLD)
    model.script(call("move_file", **{"from": "a.txt", "to": f"./{name}"}))
    nvim = start("a.txt")
    nvim.ask()
    nvim.finishes()
    assert nvim.eval("bufname()") == (name if name == "b.txt" else str(project.root / name))
    assert nvim.eval("getline(1)") == "one"


def test_a_change_with_a_warning_is_accepted_only_by_itself(nvim, project, model):
    outside = project.outside / "note.txt"
    model.script([call("write_file", path=path, content="new\n") for path in ("a.txt", str(outside))])
    nvim.ask()
    nvim.shows("2 files")
    nvim.command("Margent accept-all")
    nvim.shows("1 change with a warning")
    nvim.until(lambda: project.exists("a.txt"))
    nvim.review()
    nvim.shows("outside the workspace")
    assert not outside.exists()
    nvim.keys("gA")
    nvim.finishes()
    assert outside.exists()


def test_windows_follow_a_moved_file_and_its_undo(start, project, model):
    project.write("a.txt", OLD)
    model.script(call("move_file", **{"from": "a.txt", "to": "sub/b.txt"}))
    nvim = start("+5", "a.txt")
    nvim.ask()
    nvim.review()
    nvim.shows("Move  a.txt → sub/b.txt")
    nvim.keys("ga")
    nvim.finishes()
    assert nvim.eval("[expand('%:.'), line('.'), bufexists('a.txt')]") == ["sub/b.txt", 5, 0]
    nvim.command("Margent undo")
    nvim.until(lambda: nvim.eval("[expand('%:.'), line('.')]") == ["a.txt", 5])


@pytest.mark.parametrize(("key", "deleted"), [("ga", True), ("gr", False)])
def test_a_deletion_is_reviewed(start, project, model, key, deleted):
    project.write("a.txt", OLD)
    model.script(call("delete_file", path="a.txt"))
    nvim = start("a.txt")
    nvim.ask()
    nvim.review()
    nvim.shows("Delete  a.txt")
    nvim.shows("two")
    nvim.keys(key)
    nvim.finishes()
    assert project.exists("a.txt") != deleted
    assert nvim.eval("[bufexists('a.txt'), winnr('$')]") == [not deleted, 3]
