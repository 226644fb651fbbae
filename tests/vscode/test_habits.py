"""What goes with a prompt, edits without the chat, tasks, choices and alerts."""

import re

from playwright.sync_api import expect

from support import Hold, call, wait_for

from .test_review import LINES


def hide_chat(window):
    window.command("View: Toggle Primary Side Bar Visibility")
    expect(window.input).to_be_hidden()


def edit_selection(window, editor, line, instruction):
    window.put_cursor(editor, line)
    window.page.keyboard.press("Shift+Home")
    window.page.keyboard.press("Control+Alt+k")
    window.answer("Margent edits line", instruction)


def test_a_prompt_carries_the_cursor_and_selection(window, model, project):
    project.write("where.txt", LINES)
    window.put_cursor(window.open_file("where.txt"), "line 07")
    window.page.keyboard.press("Shift+Home")
    expect(window.page.locator(".statusbar")).to_contain_text("(7 selected)")
    window.send("What is this?")
    window.finished()
    assert "where.txt:7" in model.last.user
    assert "line 07" in model.last.user

    window.command("View: Close All Editors")
    expect(window.page.locator(".tab")).to_have_count(0)
    model.script("Nowhere.")
    window.send("And now?")
    window.finished("Nowhere.")
    assert model.last.user.count("<editor>") == 1, "only the first prompt has one"


def test_mentions_complete_through_a_folder_to_a_range(window, model, project):
    project.write("zebra/stripes.txt", LINES)
    options = window.chat.get_by_role("option")
    window.input.press_sequentially("@diagn")
    expect(options.first).to_contain_text("@diagnostics")
    window.input.fill("See @zebr")
    options.filter(has_text="folder").click()
    expect(window.input).to_have_value("See @zebra/")
    window.input.press_sequentially("str:3-4")
    expect(options).to_have_text(["@zebra/stripes.txt:3-4"])
    window.input.press("Tab")
    window.input.press("Enter")
    window.finished()
    assert "line 04" in model.last.user
    assert "line 05" not in model.last.user


def test_an_inline_edit_is_reviewed_in_place_with_no_chat(window, model, project):
    project.write("inline.txt", LINES)
    editor = window.open_file("inline.txt")
    hide_chat(window)
    hold = Hold()
    model.script(["```\nLINE", hold, " FIVE\n```"], "That line is fine.")
    edit_selection(window, editor, "line 05", "Shout it")
    expect(editor.locator("[class*=TextEditorDecorationType]").first).to_be_attached()
    hold.release()
    expect(window.lenses("Accept")).to_have_count(1)
    expect(window.page.locator(".editor-group-container")).to_have_count(1)
    expect(window.page.locator(".tab.dirty")).to_have_count(0)
    window.page.keyboard.press("Alt+y")
    wait_for(lambda: project.read("inline.txt") == LINES.replace("line 05", "LINE FIVE"))
    expect(window.status_bar.locator(".codicon-comment-discussion")).to_be_visible()
    assert len(model.requests) == 1
    expect(editor).to_have_class(re.compile(r"\bfocused\b"))

    edit_selection(window, editor, "line 06", "Improve it")
    expect(window.toasts).to_contain_text("That line is fine.")
    expect(window.input).to_be_hidden()


def test_an_inline_edit_never_covers_someone_who_types_on(window, model, project):
    project.write("typing.txt", LINES)
    editor = window.open_file("typing.txt")
    hold = Hold()
    model.script(["```\nLINE", hold, " FIVE\n```"])
    edit_selection(window, editor, "line 05", "Shout it")
    hold.wait()
    window.put_cursor(editor, "line 09")
    window.page.keyboard.type(" before")
    expect(window.tab("typing.txt")).to_have_class(re.compile("dirty"))
    hold.release()
    expect(window.lenses("Accept")).to_have_count(1)
    window.page.keyboard.type(" and after")
    expect(window.line(editor, "line 09 before and after")).to_be_visible()


def test_tasks_and_choices(window, model):
    def tasks(*states):
        return call("todo", tasks=[{"text": f"Step {n}", "status": s} for n, s in enumerate(states, 1)])

    def ask(question):
        return call("ask_user", question=question, options=["Tabs", "Spaces"])

    model.script([tasks("done", "active", "pending"), ask("Which?")], ask("How wide?"), tasks("done", "done"))
    window.send("Plan it")
    expect(window.cards).to_contain_text("Which?")
    expect(window.chat.locator(".tasks")).to_contain_text("1 of 3 done")
    expect(window.chat.get_by_role("listitem", name="Step 2 (active)")).to_be_visible()
    window.input.press("Shift+Tab")
    window.page.keyboard.press("2")
    expect(window.cards).to_contain_text("How wide?")
    assert "chose: Spaces" in model.last.result
    window.chat.get_by_role("textbox", name="Your own answer").press_sequentially("1 column\n")
    window.finished()
    assert "1 column" in model.last.results[-2]
    expect(window.chat.locator(".tasks")).to_be_hidden()


def test_a_hidden_chat_says_that_it_needs_an_answer(window, model, project):
    hold = Hold()
    model.script(["Wait.", hold, call("run_command", command="touch alerted")])
    window.send("Run it")
    hold.wait()
    hide_chat(window)
    hold.release()
    expect(window.toasts).to_contain_text("Margent asks")
    window.toasts.get_by_role("button", name="Open Chat").click()
    expect(window.cards).to_contain_text("touch alerted")
    assert not project.exists("alerted")
