"""The agent sees what the user sees, and edits open buffers in place."""

import random

import pytest

from support import call

from .helpers import edit, grep, lines, option, read, says, shell, write

ENCODINGS = ["utf-8", "utf-16", "utf-32"]


@pytest.fixture
def buffer(project, editor):
    project.write("a.txt", lines())
    return editor.open("a.txt")


def test_reads_and_searches_see_unsaved_text(editor, session, model, buffer):
    editor.type(buffer, "line 7\n", "needle\n")
    model.script([read("a.txt"), grep("ne+dle"), grep("line 7$")])
    session.ask()
    assert ["needle" in result for result in model.last.results] == [True, True, False]
    assert "a.txt" not in model.last.result


def test_a_buffer_that_was_never_saved_is_found(editor, session, model):
    editor.open("src/new ü.txt", "needle\n")
    model.script([grep("ne+dle"), call("find_files", pattern="*.txt")])
    session.ask()
    assert ["src/new ü.txt" in result for result in model.last.results] == [True, True]


def test_a_closed_buffer_is_forgotten(editor, session, model, buffer):
    editor.type(buffer, "line 7", "discarded")
    editor.close_buffer(buffer)
    model.script(read("a.txt"))
    assert "discarded" not in session.ask().result["output"]


def test_a_buffer_opened_through_a_link_is_the_same_file(project, editor, session, model):
    (project.outside / "link").symlink_to(project.root)
    project.write("a.txt", "saved\n")
    buffer = editor.open(project.outside / "link/a.txt", "unsaved\n")
    model.script(edit("a.txt", "unsaved", "edited"))
    session.ask(answer="allow")
    assert buffer.text == "edited\n"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_mirror_keeps_up_with_fast_typing(project, model, encoding):
    editor, dice = project.editor(encoding=encoding), random.Random(1)
    assert editor.info["capabilities"].get("positionEncoding", "utf-16") == encoding
    buffer = editor.open("a.txt", "start\n")
    for _ in range(500):
        at = dice.randrange(len(buffer.text))
        editor.type(buffer, buffer.text[at : at + 2], "".join(dice.choices("ab é中😀\n\u2028", k=3)))
    model.script(write("a.txt", "gone\n"))
    assert editor.session().send().question()["change"]["before"] == buffer.text


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_an_edit_lands_on_the_right_characters(project, model, encoding, ending):
    editor = project.editor(encoding=encoding)
    buffer = editor.open("a.txt", f"😀 é{ending}中 😀 old 😀")
    model.script(edit("a.txt", "old", "new\nline"))
    editor.session().ask(answer="allow")
    assert buffer.text == f"😀 é{ending}中 😀 new{ending}line 😀"


def test_a_saved_buffer_gets_small_edits_and_is_saved(project, editor, session, model, buffer):
    model.script(read("a.txt"), write("a.txt", lines(l3="THREE", l27="LAST")))
    session.ask(answer="allow")
    assert buffer.text == project.read("a.txt") == lines(l3="THREE", l27="LAST")
    assert [change["range"]["start"]["line"] for change in editor.edits] in ([2, 26], [26, 2])
    assert (buffer.version, buffer.dirty) == (2, False)


def test_a_buffer_with_unsaved_work_is_edited_and_left_unsaved(project, editor, session, model, buffer):
    editor.type(buffer, "line 20", "mine")
    model.script(edit("a.txt", "line 3\n", "THREE\n"))
    assert says(session.ask(answer="allow").result["output"], "unsaved|not saved")
    assert buffer.text == lines(l3="THREE", l20="mine")
    assert project.read("a.txt") == lines()


def test_typing_during_the_review_is_kept_and_not_saved(project, editor, session, model, buffer):
    model.script(edit("a.txt", "line 3\n", "THREE\n"))
    question = session.send().question()
    editor.type(buffer, "line 1\n", "mine\nline 1\n")
    session.answer("allow", question)
    session.finish()
    assert buffer.text == "mine\n" + lines(l3="THREE")
    assert project.read("a.txt") == lines()


def test_a_keystroke_that_races_the_edit_is_merged(project, editor, session, model, buffer):
    editor.before_edit = lambda: editor.type(buffer, "line 1\n", "mine\nline 1\n")
    model.script(edit("a.txt", "line 9\n", "NINE\n"))
    assert session.ask(answer="allow").result["status"] == "ok"
    assert buffer.text == "mine\n" + lines(l9="NINE")
    assert project.read("a.txt") == lines()


def test_an_editor_that_refuses_every_edit_gives_an_error(project, editor, session, model, buffer):
    editor.apply = lambda change: False
    model.script(edit("a.txt", "line 9\n", "NINE\n"))
    assert session.ask(answer="allow").result["isError"]
    assert project.read("a.txt") == lines()


def test_the_model_sees_what_a_formatter_changed(project, editor, session, model, buffer):
    def follow_up(request):
        return call("edit_file", path="a.txt", edits=[{"from": request.anchor("x = 1"), "text": "x = 2"}])

    editor.formatter = lambda text: text.replace("x=1", "x = 1")
    model.script(edit("a.txt", "line 3\n", "x=1\n"), follow_up)
    assert says(session.ask(answer="allow").results[0]["output"], "format")
    assert project.read("a.txt") == lines(l3="x = 2")


def test_the_disk_wins_over_a_stale_clean_buffer(project, editor, session, model, buffer):
    editor.reloads = False
    model.script(shell("echo rewritten > a.txt"), edit("a.txt", "rewritten", "edited"))
    session.ask(answer="allow")
    assert project.read("a.txt") == "edited\n"


def test_buffers_are_reloaded_after_a_command(session, model, buffer):
    model.script(shell("echo rewritten > a.txt"))
    session.ask(answer="allow")
    assert buffer.text == "rewritten\n"


def test_a_buffer_that_the_editor_calls_clean_again_is_saved(project, editor, session, model, buffer):
    editor.type(buffer, "line 5", "oops")
    editor.type(buffer, "oops", "line 5")
    editor.notify("agent/didChangeDirty", uri=buffer.uri, dirty=False)
    model.script(edit("a.txt", "line 3\n", "THREE\n"))
    session.ask(answer="allow")
    assert project.read("a.txt") == lines(l3="THREE")


def test_a_commands_question_warns_of_unsaved_work_and_one_key_saves(editor, session, model, buffer):
    editor.type(buffer, "line 20", "mine")
    model.script(shell("cat a.*"))
    question = session.send().question()
    assert "a.txt" in session.turn.notices
    session.answer(**option(question, "save"))
    assert "mine" in session.finish().result["output"]


def test_a_command_that_passes_unasked_warns_of_unsaved_work_too(project, editor, session, model, buffer):
    editor.type(buffer, "line 20", "mine")
    session.request("configure", mode="off")
    model.script(shell("true"))
    (notice,) = session.ask().of("notice")
    assert "a.txt" in notice["message"] and project.read("a.txt") == lines()
    session.ask(notice["action"]["prompt"])
    assert project.read("a.txt") == lines(l20="mine")


def test_the_model_hears_that_a_command_saw_an_older_file(editor, session, model, buffer):
    editor.type(buffer, "line 20", "mine")
    model.script(shell("true"))
    session.ask(answer="allow")
    assert "a.txt" in model.last.result and says(model.last.result, "unsaved|not saved")
