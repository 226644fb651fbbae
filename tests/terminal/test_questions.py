"""Approvals, reviews, and keys that were not meant as answers."""

import pytest

from server.helpers import lines, shell, write
from support import Hold, call

THREE_HUNKS = lines(l3="three", l15="fifteen", l27="twenty-seven")


@pytest.fixture
def review(chat, project, model):
    project.write("a.txt", lines())
    model.script(write("a.txt", THREE_HUNKS))
    chat.send()
    chat.armed("hunk 1 of 3")
    return chat


@pytest.fixture
def batch(chat, project, model):
    for name in "abc":
        project.write(name, "old\n")
    model.script([write(name, f"new {name}\n") for name in "abc"])
    chat.send()
    chat.armed("question 1 of 3")
    return chat


@pytest.fixture
def asked(chat, model):
    model.script(shell("touch made"))
    chat.send()
    chat.armed("touch made")
    return chat


def changed(project):
    return "".join(name for name in "abc" if project.read(name) != "old\n")


@pytest.mark.parametrize(("key", "runs"), [("y", True), ("n", False)])
def test_a_command_is_allowed_or_denied(asked, project, key, runs):
    assert not project.exists("made") and b"\x07" in asked.output
    asked.press(key)
    asked.idle("Done.")
    assert project.exists("made") == runs


def test_a_denial_takes_your_words_to_the_model(asked, project, model):
    asked.answer("f")
    asked.see("instead")
    asked.ask("use yarn, not npm")
    assert "use yarn, not npm" in model.last.result and not project.exists("made")


def test_esc_goes_back_from_a_reason_and_then_cancels(asked, project, model):
    asked.answer("f")
    asked.see("instead")
    asked.press("x", "esc")
    asked.armed()
    asked.press("esc")
    asked.idle("⊘ Run")
    assert not project.exists("made") and len(model.requests) == 1


@pytest.mark.parametrize(("key", "lasts"), [("a", False), ("w", True)])
def test_always_covers_the_session_or_the_workspace(asked, project, model, key, lasts):
    model.script(shell("touch made"), shell("touch other"))
    asked.press(key)
    asked.see("Enter confirms: Always")
    assert not project.exists("made")
    asked.press("enter")
    asked.answer("n", "? Run touch other")
    asked.idle("Done.")
    assert asked.text.count("● Run touch made") == 2
    model.script(shell("touch made"))
    assert (project.turn().result["status"] == "ok") == lasts


def test_the_models_own_question_takes_a_choice(chat, model):
    model.script(call("ask_user", question="Which store?", options=["SQLite", "Redis"]))
    chat.send()
    chat.answer("2", "Which store?", "2 Redis")
    chat.idle("Done.")
    assert "Redis" in model.last.result and "SQLite" not in model.last.result


def test_an_edit_shows_in_red_and_green_before_anything_is_written(review, project):
    red, green = "cd0000", "00cd00"
    assert (review.style("-line 3").fg, review.style("+three").fg) == (red, green)
    assert project.read("a.txt") == lines()
    review.answer("y")
    review.idle("Done.")
    assert project.read("a.txt") == THREE_HUNKS


def test_each_hunk_gets_its_own_answer_and_the_model_is_told(review, project, model):
    review.press("down")
    review.answer("-", "hunk 2 of 3")
    review.gone("+fifteen")
    review.answer("+")
    review.gone("+twenty-seven")
    review.answer("+")
    review.idle("Done.")
    assert project.read("a.txt") == lines(l3="three", l27="twenty-seven")
    assert "kept 2, refused 1" in model.last.result


def test_an_answer_to_a_hunk_can_be_taken_back_and_the_rest_rejected(review, project):
    review.answer("-")
    review.gone("+three")
    review.answer("u")
    review.answer("+", "+three", "hunk 1 of 3")
    review.gone("+three")
    review.answer("n")
    review.idle("Done.")
    assert project.read("a.txt") == lines(l3="three")


def test_accepting_the_rest_leaves_a_rejected_hunk_out(review, project):
    review.answer("-")
    review.gone("+three")
    review.answer("y")
    review.idle("Done.")
    assert project.read("a.txt") == lines(l15="fifteen", l27="twenty-seven")


def test_a_comment_on_a_hunk_reaches_the_model(review, model):
    review.answer("c")
    review.see("Your comment")
    review.send("use digits")
    review.answer("y")
    review.idle("Done.")
    assert "use digits" in model.last.result


def test_paging_through_a_long_diff_moves_the_mark_into_view(chat, project, model):
    project.write("a.txt", lines(200))
    model.script(write("a.txt", lines(200, **{f"l{n}": f"new {n}." for n in range(5, 200, 10)})))
    chat.send()
    chat.armed("+new 5.")
    chat.press("pgdn", "pgdn")
    chat.wait(lambda: "+new 5." not in chat.text and "+new 65." in chat.text)
    [marked] = [row.partition("+new ")[2] for row in chat.rows if row.startswith("▌") and "+new" in row]
    chat.answer("+")
    chat.gone(f"+new {marked}")
    chat.answer("n")
    chat.idle("Done.")
    assert [line for line in project.read("a.txt").splitlines() if "new" in line] == [f"new {marked}"]


def test_a_missing_final_newline_shows_in_the_diff(chat, project, model):
    project.write("a.txt", "same\n")
    model.script(write("a.txt", "same"))
    chat.send()
    chat.armed("-same", "+same")
    assert "newline" in chat.text


def test_the_files_of_a_batch_are_answered_in_any_order(batch, project):
    batch.press("[")
    batch.answer("y", "+new c")
    batch.answer("n", "+new b")
    batch.answer("y", "+new a")
    batch.idle("Done.")
    assert changed(project) == "ac"


@pytest.mark.parametrize(("key", "files"), [("Y", "abc"), ("N", "")])
def test_one_key_answers_a_whole_batch(batch, project, key, files):
    batch.answer(key)
    batch.idle("Done.")
    assert changed(project) == files


def test_a_question_that_appears_leaves_the_draft_its_keys(chat, project, model):
    hold = Hold()
    model.script([hold, shell("touch made")])
    chat.send()
    chat.type("tr")
    chat.see_input("tr")
    hold.release()
    chat.see("Tab to answer")
    chat.type("y a way")
    chat.see_input("try a way")
    chat.press("tab")
    chat.wait(lambda: chat.cursor is None)
    chat.press("n", "enter")
    chat.see("Done.")
    assert chat.input == "try a way" and not project.exists("made")


def test_keys_typed_before_a_question_shows_answer_nothing(start, project, model):
    model.script(write("a.txt", "new\n"))
    editor = project.editor()
    editor.session().send().question()
    editor.kill()
    chat = start("--continue", typed="y")
    chat.answer("n", "+new")
    chat.see("⊘")
    assert not project.exists("a.txt")


@pytest.mark.parametrize(
    "message", ["add a test first", "you should not", "explain this", "wait", "no, use x"]
)
def test_starting_a_message_at_a_question_answers_nothing(asked, project, message):
    asked.type(message)
    asked.see_input(message)
    asked.see("? Run touch made")
    assert not project.exists("made") and "ask" in asked.footer


@pytest.mark.parametrize("keys", ["y\ry\r", "++", "+y\r", "y\rY\r"])
def test_a_key_pressed_twice_does_not_answer_the_next_question(batch, project, keys):
    batch.type(keys)
    batch.see("+new b")
    batch.press("esc")
    batch.see("Cancelled")
    assert changed(project) in ("", "a")


def test_a_command_of_several_lines_shows_as_such(chat, model):
    model.script(shell("echo one\ntouch two"))
    chat.send()
    chat.armed()
    assert "touch two" in [row.strip() for row in chat.rows]


def test_the_transcript_can_be_read_while_a_question_waits(chat, model):
    model.script([lines(40), shell("touch made")])
    chat.send()
    chat.armed()
    chat.press("pgup", "pgup")
    chat.see("line 1\n", "? Run touch made")


def test_a_message_at_a_question_denies_it_in_those_words(asked, project, model):
    asked.ask("no, use yarn")
    assert "no, use yarn" in model.last.text and not project.exists("made")


def test_answers_keep_their_labels_when_there_is_room(start, model):
    model.script(shell("cargo test --workspace --all-targets -- --nocapture"))
    chat = start(columns=80, rows=24)
    chat.send()
    chat.armed("y Allow", "n Deny")


def test_enter_and_a_paste_answer_nothing(asked, project):
    asked.press("enter", " ", "enter")
    asked.paste("y\n")
    asked.see("Tab to answer")
    assert not project.exists("made")
