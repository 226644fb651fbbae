"""Slash commands and completion, which the server runs for every client."""

import pytest

from support import Hold, RpcError

from .helpers import says, shell

COMMANDS = (
    "help tools sessions resume new reset model exit mode effort permissions compact undo redo rewind diff"
)


def moved_to(turn):
    return turn.of("session_changed")[0]["sessionId"]


def complete(editor, text):
    result = editor.request("agent/complete", text=text)
    assert text.endswith(result["prefix"])
    return [item["text"].strip() for item in result["items"]]


def test_help_lists_every_command(session):
    reply = session.ask("/help").text
    assert [name for name in COMMANDS.split() if f"/{name}" not in reply] == []


@pytest.mark.parametrize("name", COMMANDS.split())
def test_each_command_ends_in_one_final_in_an_empty_session(session, model, name):
    session.ask(f"/{name}", answer="deny")
    session.request("cancel")
    assert len(session.turn.of("final")) == 1
    assert not model.requests


def test_tools_lists_what_the_model_is_offered(session, model):
    session.ask()
    reply = session.ask("/tools").text
    assert [name for name in model.last.tools if name not in reply] == []


def test_commands_stay_out_of_the_models_history(session, model):
    session.ask("/help")
    session.ask("Hello.")
    assert "/help" not in model.last.user and model.last.all("assistant") == []


def test_an_unknown_command_suggests_the_nearest(session, model):
    try:
        said = session.ask("/compcat").said
    except RpcError as refusal:
        said = refusal.message
    assert "/compact" in said
    assert not model.requests


def test_a_prompt_may_start_with_a_path(session, model):
    session.ask("/usr/bin/env is missing. Why?")
    assert "/usr/bin/env is missing" in model.last.user


def test_new_starts_afresh_and_keeps_the_old_session(editor, session, model):
    session.ask("old topic")
    fresh = editor.resume(moved_to(session.ask("/new")))
    fresh.ask("new topic")
    assert "old topic" not in model.last.text
    assert [info["title"] for info in editor.sessions()] == ["new topic", "old topic"]


def test_reset_makes_the_model_forget(editor, session, model):
    session.ask("old topic")
    editor.resume(moved_to(session.ask("/reset"))).ask("new topic")
    assert "old topic" not in model.last.text


def test_sessions_lists_ids_that_resume_takes(editor, session):
    session.ask("old topic")
    fresh = editor.session()
    listing = fresh.ask("/sessions").text
    assert "old topic" in listing and session.id[:6] in listing
    assert moved_to(fresh.ask(f"/resume {session.id[:-1]}")) == session.id


def test_exit_tells_the_client_to_close(session):
    assert session.ask("/exit").of("exit") == [{}]


def test_mode_changes_the_status_and_names_the_choices_on_a_mistake(session):
    session.ask("/mode plan")
    assert session.status["mode"] == "plan"
    assert says(session.ask("/mode yolo").said, "sandbox")
    assert session.status["mode"] == "plan"


def test_during_a_turn_quick_commands_run_and_others_are_refused(project, session, model):
    hold = Hold()
    model.script([shell("touch made"), hold])
    session.send()
    hold.wait()
    with pytest.raises(RpcError, match=r"(?i)turn|running"):
        session.steer("/undo")
    session.steer("/mode off")
    session.wait("status", lambda status: status["mode"] == "off")
    hold.release()
    assert len(session.finish().of("final")) == 1
    assert project.exists("made")


def test_commands_and_paths_complete(project, editor):
    project.write("src/greeter.rs", "")
    project.write("node_modules/greeter.js", "")
    assert complete(editor, "/und")[0] == "/undo"
    assert complete(editor, "Look at @grtr") == ["@src/greeter.rs"]
    assert complete(editor, "plain words") == []


def test_input_history_outlives_the_server(project, editor, session):
    session.ask("first")
    session.ask("second\nin two lines")
    editor.close()
    assert project.editor().request("agent/inputHistory")["inputs"] == ["second\nin two lines", "first"]
