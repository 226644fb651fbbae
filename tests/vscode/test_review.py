import re

import pytest
from playwright.sync_api import expect

from support import Hold, call, wait_for

LINES = "".join(f"line {n:02}\n" for n in range(1, 21))
# The first hunk grows, so rejecting it moves the others.
HUNKS = [("line 02\n", "first a\nfirst b\nfirst c\n"), ("line 10\n", "second\n"), ("line 18\n", "third\n")]
DIRTY = re.compile(r"\bdirty\b")


def edit(name):
    return call("edit_file", path=name, edits=[{"old": old, "text": new} for old, new in HUNKS])


def with_hunks(*indices):
    text = LINES
    for index in indices:
        text = text.replace(*HUNKS[index])
    return text


@pytest.fixture
def name(project, request):
    """A file of this test's own, since VS Code holds on to documents for a while."""
    name = f"{request.node.name[5:29]}.txt"
    project.write(name, LINES)
    return name


def propose(window, name):
    window.project.model.script(edit(name))
    window.send("Change it")
    expect(window.lenses("Accept")).to_have_count(3)


def decide(window, title, index, left):
    window.lenses(title).nth(index).click()
    expect(window.lenses("Accept")).to_have_count(left)


def test_reject_one_hunk_of_three_with_a_reason(window, model, project, name):
    propose(window, name)
    expect(window.input).to_be_focused()
    decide(window, "Accept", 0, left=2)
    window.lenses("Reject with a Reason…").first.click()
    window.answer("Why are you rejecting", "ten must stay")
    expect(window.lenses("Accept")).to_have_count(1)
    expect(window.cards).to_contain_text("1 accepted, 1 rejected")
    expect(window.review_tabs).not_to_have_class(DIRTY)
    assert project.read(name) == LINES

    decide(window, "Accept", 0, left=0)
    window.finished()
    assert project.read(name) == with_hunks(0, 2)
    assert "ten must stay" in model.last.result
    expect(window.review_tabs).to_have_count(0)
    expect(window.chat.locator(".tool .added")).to_have_text(["+first a", "+first b", "+first c", "+third"])

    window.command("Margent: Undo Turn")
    wait_for(lambda: project.read(name) == LINES)
    expect(window.chat.locator(".tool")).to_have_count(0)


def test_quick_keys_decide_one_hunk_each(window, project, name):
    propose(window, name)
    window.put_cursor(window.proposal, "first b")
    window.page.keyboard.press("Alt+n")
    window.page.keyboard.press("Alt+n")
    expect(window.lenses("Accept")).to_have_count(1)
    window.page.keyboard.press("Alt+y")
    window.finished()
    assert project.read(name) == with_hunks(2)


def test_quick_clicks_land_on_their_own_hunks(window, project, name):
    propose(window, name)
    # All in one tick, so that each later click names a line which the first is about to move.
    window.proposal.evaluate("""(editor) => {
        const rows = [...editor.querySelectorAll(".codelens-decoration")];
        rows.sort((a, b) => a.offsetTop - b.offsetTop);
        for (const [hunk, button] of [[0, 1], [0, 1], [2, 1]]) {
            const link = rows[hunk].querySelectorAll("a")[button];
            const { x, y } = link.getBoundingClientRect();
            const at = { bubbles: true, clientX: x + 8, clientY: y + 4, view: window };
            link.dispatchEvent(new MouseEvent("mousedown", at));
            link.dispatchEvent(new MouseEvent("mouseup", at));
        }
    }""")
    expect(window.lenses("Accept")).to_have_count(1)
    window.lenses("Accept").click()
    window.finished()
    assert project.read(name) == with_hunks(1)


def test_an_edited_proposal_keeps_what_is_typed_during_a_step(window, model, project, name):
    propose(window, name)
    window.put_cursor(window.proposal, "first a")
    window.page.keyboard.press("Alt+n")
    window.page.keyboard.press("Control+End")
    window.page.keyboard.type("typed meanwhile")
    expect(window.line(window.proposal, "first a")).to_have_count(0)
    window.put_cursor(window.proposal, "second")
    window.page.keyboard.type(" thoughts")
    window.page.keyboard.press("Shift+Alt+y")
    window.finished()
    assert project.read(name) == with_hunks(1, 2).replace("second", "second thoughts") + "typed meanwhile"
    assert "second thoughts" in model.last.result
    expect(window.review_tabs).to_have_count(0)


def test_selected_lines_undo_and_title_buttons(window, project, name):
    propose(window, name)
    decide(window, "Reject", 2, left=2)
    window.command("Margent: Undo Last Decision")
    expect(window.lenses("Accept")).to_have_count(3)
    window.put_cursor(window.proposal, "first c")
    window.page.keyboard.press("Shift+Home")
    title = window.page.locator(".editor-actions")
    title.get_by_role("button", name="Reject Hunk").click()
    expect(window.line(window.proposal, "first c")).to_have_count(0)
    title.get_by_role("button", name="Accept File").click()
    window.finished()
    assert project.read(name) == with_hunks(0, 1, 2).replace("first c\n", "")


def test_typing_in_the_file_goes_on_through_a_review(window, model, project, name):
    hold = Hold()
    model.script(["Wait.", hold, edit(name)])
    editor = window.open_file(name)
    window.send("Change it")
    hold.wait()
    window.put_cursor(editor, "line 06")
    window.page.keyboard.type(" before")
    hold.release()
    expect(window.lenses("Accept")).to_have_count(3)
    window.page.keyboard.type(" and during")
    expect(window.line(editor, "line 06 before and during")).to_be_visible()

    window.cards.get_by_role("button").nth(1).click()
    window.finished()
    expect(window.line(editor, "third")).to_be_visible()
    expect(window.page.locator(".editor-group-container")).to_have_count(1)
    assert project.read(name) == LINES, "unsaved work is never saved for the user"
    window.put_cursor(editor, "third")
    window.page.keyboard.press("Control+s")
    wait_for(lambda: project.read(name) == with_hunks(0, 1, 2).replace("06", "06 before and during"))


def test_accepting_saves_a_clean_crlf_file_and_is_one_undo(window, project, name):
    project.write(name, LINES.replace("\n", "\r\n"))
    editor = window.open_file(name)
    # Typing and taking it back leaves the document clean, which LSP alone cannot say.
    window.put_cursor(editor, "line 01")
    window.page.keyboard.type("x")
    expect(window.tab(name)).to_have_class(DIRTY)
    window.page.keyboard.press("Control+z")
    expect(window.tab(name)).not_to_have_class(DIRTY)
    propose(window, name)
    window.command("Margent: Accept File")
    window.finished()
    assert project.read(name) == with_hunks(0, 1, 2).replace("\n", "\r\n")

    window.put_cursor(editor, "second")
    window.page.keyboard.press("Control+z")
    expect(editor.locator(".view-lines")).not_to_contain_text(re.compile("first|second|third"))
    window.page.keyboard.press("Control+y")
    expect(window.line(editor, "third")).to_be_visible()


def test_the_model_hears_what_a_formatter_changed(window, model, project):
    project.write("style.json", '{\n    "a": 1\n}\n')
    window.settings({"editor.formatOnSave": True, "editor.lineNumbers": "relative"})
    try:
        editor = window.open_file("style.json")
        expect(editor.locator(".line-numbers")).to_have_text(["1", "1", "2", "3"])
        expect(editor.locator(".codicon-folding-expanded")).to_have_count(1)
        window.page.locator("[id='status.languageStatus']").wait_for()
        model.script(call("edit_file", path="style.json", edits=[{"old": '"a": 1', "text": '"b":2'}]))
        window.send("Change it")
        window.lenses("Accept").click()
        window.finished()
    finally:
        window.settings({})
    assert '"b": 2' in project.read("style.json")
    assert '"b": 2' in model.last.result


def test_saving_and_closing_decide_nothing(window, project, name):
    window.settings({"files.autoSave": "afterDelay", "files.autoSaveDelay": 100})
    try:
        propose(window, name)
        window.put_cursor(window.proposal, "third")
        window.page.keyboard.type(" time")
        expect(window.cards).to_be_visible()
        expect(window.review_tabs).not_to_have_class(DIRTY)
        window.page.keyboard.press("Control+s")
        window.review_tabs.get_by_role("button", name="Close").click()
        expect(window.review_tabs).to_have_count(0)
    finally:
        window.settings({})
    window.button("Review").click()
    expect(window.line(window.proposal, "third time")).to_be_visible()
    assert project.read(name) == LINES
    window.command("Margent: Reject File")
    window.finished()
    assert project.read(name) == LINES


def test_a_conflict_opens_the_review_again(window, project, name):
    propose(window, name)
    theirs = LINES.replace("line 10", "changed meanwhile")
    project.write(name, theirs)
    window.command("Margent: Accept File")
    expect(window.cards.locator(".detail")).to_be_visible()
    expect(window.page.locator(".monaco-diff-editor")).to_contain_text(re.compile(r"changed\smeanwhile"))
    assert project.read(name) == theirs


def test_buttons_follow_the_screen_through_hundreds_of_hunks(window, model, project, name):
    old = "".join(f"{'old' if n % 10 == 9 else 'same'} {n}\n" for n in range(2000))
    project.write(name, old)
    model.script(call("edit_file", path=name, edits=[{"old": "old", "text": "new", "all": True}]))
    window.send("Change it")
    window.put_cursor(window.proposal, "new 19")
    window.page.keyboard.press("Control+End")
    expect(window.line(window.proposal, "new 1999")).to_be_visible()
    on_screen = window.lenses("Reject").locator("visible=true")
    on_screen.last.click()
    expect(window.changes_bar).to_contain_text("199 hunks")
    window.command("Margent: Accept File")
    window.finished()
    assert project.read(name) == old.replace("old", "new", 199)


def test_a_new_file(window, model, project):
    model.script(call("write_file", path="new/fresh.txt", content="brand new\n"))
    window.send("Make it")
    expect(window.review_tabs).to_contain_text("fresh.txt (New File)")
    window.lenses("Accept").click()
    window.finished()
    assert project.read("new/fresh.txt") == "brand new\n"


def test_a_second_question_never_replaces_the_first(window, model, project):
    model.script([call("write_file", path=f"{n}.txt", content=f"{n}\n") for n in ("one", "two")])
    window.send("/mode edits")
    expect(window.setting("Mode")).to_have_text("Edits")
    window.send("Make both")
    window.finished()
    window.send("/diff")
    expect(window.changes).to_contain_text("2 files")
    expect(window.review_tabs).to_have_text([re.compile("one.txt")])
    window.cards.filter(has_text="one.txt").get_by_role("button").nth(1).dblclick()
    expect(window.review_tabs).to_have_text([re.compile("two.txt")])
    expect(window.cards).to_have_text([re.compile("two.txt")])


def test_a_cancelled_review_offers_the_users_draft(window, name):
    propose(window, name)
    window.put_cursor(window.proposal, "third")
    window.page.keyboard.type(" of mine")
    window.button("Stop").click()
    window.page.get_by_role("button", name="Open My Draft").click()
    expect(window.line(window.page.locator(".editor-instance"), "third of mine")).to_be_visible()
    expect(window.review_tabs).to_have_count(0)
    window.command("View: Revert and Close Editor")
