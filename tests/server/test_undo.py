"""/undo, /redo, /rewind and /diff."""

import pytest

from .helpers import edit, lines, option, read, says, shell, write


@pytest.fixture
def turn(project, session, model):
    """Runs a turn in which the model makes these calls, in a workspace that has a.txt."""
    project.write("a.txt", lines())
    session.request("configure", mode="off")

    def turn(prompt, *calls):
        model.script(*calls)
        assert not any(result["isError"] for result in session.ask(prompt).results)

    return turn


def change(number, text):
    return edit("a.txt", f"line {number}\n", f"{text}\n")


def test_undo_takes_back_files_and_conversation_together(project, editor, session, model, turn):
    turn("first", change(3, "THREE"))
    turn("second", change(9, "NINE"), change(20, "TWENTY"), write("new/b.txt", "b"))
    assert session.ask("/undo").of("session_changed") == [{"sessionId": session.id}]
    assert project.read("a.txt") == lines(l3="THREE")
    assert not project.exists("new/b.txt")
    assert editor.resume(session.id).replay.prompts == ["first"]
    session.ask("third")
    assert "THREE" in model.last.text and not says(model.last.text, "second|NINE")


def test_redo_returns_step_by_step(project, editor, session, turn):
    turn("first", change(3, "THREE"))
    turn("second", write("b.txt", "b"))
    for command in ["/undo", "/undo", "/redo"]:
        session.ask(command)
    assert (project.read("a.txt"), project.exists("b.txt")) == (lines(l3="THREE"), False)
    session.ask("/redo")
    assert project.read("b.txt") == "b"
    assert editor.resume(session.id).replay.prompts == ["first", "second"]


def test_a_new_turn_ends_the_chance_to_redo(project, session, turn):
    turn("first", change(3, "THREE"))
    session.ask("/undo")
    turn("second")
    assert says(session.ask("/redo").said, "nothing")
    assert project.read("a.txt") == lines()


def test_undo_and_redo_work_after_a_restart(project, turn):
    turn("first", change(3, "THREE"))
    project.run("/undo", "--continue")
    assert project.read("a.txt") == lines()
    project.run("/redo", "--continue")
    assert project.read("a.txt") == lines(l3="THREE")


def test_the_users_later_edits_are_kept(project, session, turn):
    turn("first", change(3, "THREE"))
    project.write("a.txt", lines(l3="THREE", l20="mine"))
    session.ask("/undo")
    assert project.read("a.txt") == lines(l20="mine")


def test_the_users_edits_between_two_of_the_agents_are_kept(project, session, turn):
    def second(_):
        project.write("a.txt", lines(l3="THREE", l20="mine"))
        return change(9, "NINE")

    turn("first", change(3, "THREE"), second)
    session.ask("/undo")
    assert project.read("a.txt") == lines(l20="mine")


@pytest.mark.parametrize("path", ["a.txt", "new.txt"])
def test_a_conflicting_later_edit_is_never_overwritten(project, session, turn, path):
    turn("first", change(3, "THREE"), write("new.txt", "THREE\n"))
    mine = project.read(path).replace("THREE", "mine")
    project.write(path, mine)
    undone = session.ask("/undo", answer="deny")
    assert project.read(path) == mine
    assert path in undone.said + str(undone.questions)


def test_undo_edits_an_open_buffer_and_keeps_its_unsaved_work(editor, session, turn):
    buffer = editor.open("a.txt")
    turn("first", change(3, "THREE"))
    editor.type(buffer, "line 20", "mine")
    session.ask("/undo")
    assert (buffer.text, buffer.dirty) == (lines(l20="mine"), True)


def test_undo_restores_the_very_bytes(project, session, turn):
    path = project.write("b.txt", before := "é\r\nold\nlast\r\n".encode("utf-16"))
    turn("first", edit("b.txt", "é\nold\n", "new\n"))
    session.ask("/undo")
    assert path.read_bytes() == before


def test_undo_says_that_commands_are_not_undone_and_leaves_git_alone(project, session, turn):
    project.git("init")
    project.git("add", "a.txt")
    index = (project.root / ".git/index").read_bytes()
    turn("first", change(3, "THREE"), shell("touch made"))
    assert says(session.ask("/undo").said, "command")
    assert project.exists("made") and (project.root / ".git/index").read_bytes() == index


def test_what_undo_says_survives_the_redraw(editor, session, turn):
    turn("first", shell("true"))
    session.ask("/undo")
    assert says(editor.resume(session.id).replay.said, "command")


def test_with_nothing_to_undo_it_says_so(session):
    assert says(session.ask("/undo").said, "nothing")


def test_rewind_offers_the_earlier_turns(project, editor, session, turn):
    for number, prompt in enumerate(["alpha", "beta", "gamma"], 1):
        turn(prompt, change(number * 5, prompt))
    question = session.send("/rewind").question()
    assert question["kind"] == "choice"
    session.answer(**option(question, "beta"))
    session.finish()
    assert project.read("a.txt") == lines(l5="alpha")
    assert editor.resume(session.id).replay.prompts == ["alpha"]
    session.ask("/redo")
    assert project.read("a.txt") == lines(l5="alpha", l10="beta", l15="gamma")


@pytest.mark.parametrize("argument", ["0", "99", "soon"])
def test_a_bad_rewind_changes_nothing(project, session, turn, argument):
    turn("first", change(3, "THREE"))
    assert session.ask(f"/rewind {argument}").said.strip()
    assert project.read("a.txt") == lines(l3="THREE")


def test_diff_reverts_the_hunks_that_the_user_rejects_and_tells_the_model(project, session, model, turn):
    turn("first", read("a.txt"), write("a.txt", lines(l3="THREE", l20="TWENTY")))
    shown = session.send("/diff").answer(hunks=[1])["change"]
    session.finish()
    assert (shown["before"], shown["after"]) == (lines(), lines(l3="THREE", l20="TWENTY"))
    assert project.read("a.txt") == lines(l20="TWENTY")
    session.ask("Go on.")
    assert "a.txt" in model.last.user


def test_diff_covers_a_turn_or_the_session(session, turn):
    turn("first", change(3, "THREE"))
    turn("second", write("b.txt", "b\n"))
    for command, paths in [("/diff", ["b.txt"]), ("/diff session", ["a.txt", "b.txt"])]:
        questions = session.ask(command, answer="allow").questions
        assert sorted(question["change"]["path"] for question in questions) == paths


def test_cancelling_a_diff_reverts_nothing(project, session, turn):
    turn("first", change(3, "THREE"))
    session.send("/diff").question()
    session.request("cancel")
    session.finish()
    assert project.read("a.txt") == lines(l3="THREE")


def test_rejecting_all_of_a_diff_passes_over_a_file_that_the_user_worked_on(project, editor, session, turn):
    turn("first", write("b.txt", "a\nb\n"))
    project.write("b.txt", "a\nb, and an hour of mine\n")
    ids = [session.send("/diff").question()["id"]]
    assert editor.request("agent/reviewAll", ids=ids, accept=False)["left"] == ids
    session.request("cancel")
    session.finish()
    assert project.read("b.txt") == "a\nb, and an hour of mine\n"


def test_undo_asks_before_it_writes_into_git(project, session, model):
    project.write(".git/config", "one\n")
    model.script(write(".git/config", "two\n"))
    session.ask(answer="allow")
    assert session.ask("/undo", answer="deny").questions
    assert project.read(".git/config") == "two\n"
