import re

import pytest
from playwright.sync_api import expect

from support import Hold, call, wait_for

from .test_review import LINES, decide, edit, propose, with_hunks


@pytest.fixture
def names(project, request):
    names = [f"{request.node.name[5:20]}/{name}.txt" for name in ("a", "b", "c")]
    for name in names:
        project.write(name, LINES)
    return names


def on_show(window, name):
    expect(window.review_tabs).to_have_text([re.compile(rf"^{name}\.txt")])
    expect(window.cards).to_contain_text(f"{name}.txt")
    expect(window.proposal.locator(f".monaco-editor[data-uri*='/{name}.txt']")).to_be_visible()


def test_a_batch_is_listed_walked_and_finished(window, model, project, names):
    model.script([edit(name) for name in names])
    window.send("Change them")
    expect(window.changes).to_contain_text("3 files, 9 hunks left")
    on_show(window, "a")
    window.button("Previous file").click()
    on_show(window, "c")
    window.changes.get_by_role("button", name="b.txt").click()
    on_show(window, "b")
    window.put_cursor(window.proposal, "first a")
    window.page.keyboard.press("Alt+n")
    expect(window.changes).to_contain_text("3 files, 8 hunks left")
    window.page.keyboard.press("Alt+[")
    on_show(window, "a")

    window.page.keyboard.press("Shift+Alt+y")
    on_show(window, "b")
    expect(window.changes_bar).to_contain_text("2 files, 5 hunks left")
    wait_for(lambda: project.read(names[0]) == with_hunks(0, 1, 2))
    # The keys go on working in the file that took its place.
    window.page.keyboard.press("Alt+]")
    on_show(window, "c")
    decide(window, "Accept", 2, left=2)
    window.button("Reject 2 files").click()
    window.finished()
    assert [project.read(name) for name in names[1:]] == [LINES, with_hunks(2)]
    expect(window.changes_bar).to_be_hidden()


def test_accepting_all_keeps_a_draft_and_leaves_a_warning_open(window, model, project, names):
    lazy = call("edit_file", path=names[1], edits=[{"old": LINES, "text": "# ... rest of the file\n"}])
    model.script([edit(names[0]), lazy, edit(names[2])])
    window.send("Change them")
    on_show(window, "a")
    window.put_cursor(window.proposal, "third")
    window.page.keyboard.type(" of mine")
    window.command("Margent: Accept All Files")
    on_show(window, "b")
    expect(window.proposal).to_contain_text(re.compile(r"looks\slike\sa\splaceholder"))
    window.command("Margent: Reject File")
    window.finished()
    whole = with_hunks(0, 1, 2)
    assert [project.read(name) for name in names] == [whole.replace("third", "third of mine"), LINES, whole]


def test_rejecting_all_of_a_diff_says_why_the_users_own_work_is_left(window, model, project, names):
    model.script(edit(names[0]))
    window.send("Change it")
    window.cards.get_by_role("button", name="Accept file").click()
    window.finished()
    mine = project.read(names[0]).replace("third", "third of mine")
    project.write(names[0], mine)
    window.send("/diff")
    expect(window.changes_bar).to_contain_text("1 file")
    window.command("Margent: Reject All Files")
    expect(window.toasts).to_contain_text("has to be rejected by itself")
    assert project.read(names[0]) == mine


def test_a_batch_and_its_draft_outlive_a_window_that_is_lost(window, model, project, names):
    model.script([edit(name) for name in names])
    window.send("Change them")
    on_show(window, "a")
    window.put_cursor(window.proposal, "third")
    window.page.keyboard.type(" of mine")
    # VS Code backs an unsaved text up a second after the last key.
    window.page.wait_for_timeout(2000)
    window.load()
    window.open_chat()
    expect(window.status_bar).to_contain_text("3 waiting")
    expect(window.page.locator(".tab")).to_have_text([re.compile(r"^a\.txt \(Proposal\)")])
    window.command("Margent: Accept All Files")
    window.finished()
    assert project.read(names[0]) == with_hunks(0, 1, 2).replace("third", "third of mine")


def test_tabs_follow_a_move_and_a_deletion_and_their_undo(window, model, project, names):
    moved = names[0].replace("a.txt", "moved.txt")
    window.open_file(names[0])
    window.open_file(names[1])
    model.script([call("move_file", **{"from": names[0], "to": moved}), call("delete_file", path=names[1])])
    window.send("Tidy up")
    expect(window.lenses(f"Move {names[0]} to {moved}")).to_be_visible()
    window.put_cursor(window.proposal, "line 03")
    window.page.keyboard.press("Alt+y")
    window.lenses("Delete the File").click()
    window.finished()
    expect(window.page.locator(".tab")).to_have_text(["moved.txt"])
    assert [project.exists(name) for name in (moved, *names[:2])] == [True, False, False]

    window.command("Margent: Undo Turn")
    expect(window.page.locator(".tab")).to_have_text(["a.txt"])
    wait_for(lambda: [project.exists(name) for name in (moved, *names[:2])] == [False, True, True])


def test_a_change_shows_while_it_is_written(window, model):
    hold = Hold()
    model.script(call("write_file", path="slow.txt", content="early\nlate\n").stopping({"late": hold}))
    window.send("Write it")
    expect(window.chat.locator(".tool .added")).to_have_text(["+early"])
    expect(window.cards).to_have_count(0)
    hold.release()
    expect(window.cards).to_contain_text("slow.txt")
    expect(window.chat.locator(".tool .diff")).to_have_count(0)


def test_a_comment_in_the_inline_view(window, model, project, names):
    window.page.set_viewport_size({"width": 1800, "height": 850})
    diff = window.page.locator(".monaco-diff-editor")
    try:
        propose(window, names[0])
        expect(diff).to_have_class(re.compile("side-by-side"))
        window.put_cursor(window.proposal, "second")
        window.command("Margent: Toggle Inline View")
        expect(diff).not_to_have_class(re.compile("side-by-side"))
        window.lenses("Comment…").nth(1).click()
        window.answer("Comment on this hunk", "shorter next time")
        expect(window.proposal).to_contain_text(re.compile(r"shorter\snext\stime"))
        expect(window.lenses("Accept")).to_have_count(3)
        window.command("Margent: Toggle Inline View")
        expect(diff).to_have_class(re.compile("side-by-side"))
    finally:
        window.page.set_viewport_size({"width": 1400, "height": 850})
    assert project.read(names[0]) == LINES
    window.command("Margent: Accept File")
    window.finished()
    assert "shorter next time" in model.last.result
