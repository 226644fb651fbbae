"""A turn: its prompt, cancelling it, steering it, and its limits."""

import datetime

import pytest

from support import Hold, RpcError, call, think

from .helpers import LINGER, assert_ends, child_of, every_wire, linux_only, read, says, shell, write

TOOLS = {"read_file", "edit_file", "write_file", "list_dir", "find_files", "grep", "run_command", "fetch"}


def test_the_model_gets_the_tools_and_a_short_timeless_system_prompt(project, model):
    project.run()
    assert set(model.last.tools) >= TOOLS
    assert 500 < len(model.last.system) < 6000
    assert str(datetime.date.today().year) not in model.last.system.replace(str(project.root), "")
    assert str(project.root) in model.last.text


def test_agents_md_is_read_from_the_user_and_the_workspace(project, model):
    project.write(project.agent_home / "AGENTS.md", "Prefer tabs.")
    project.write("AGENTS.md", "Never use floats.")
    project.write("CLAUDE.md", "Outdated advice.")
    project.run()
    assert "Prefer tabs." in model.last.text and "Never use floats." in model.last.text
    assert "Outdated advice." not in model.last.text


def test_claude_md_stands_in_for_agents_md(project, model):
    project.write("CLAUDE.md", "Never use floats.")
    project.run()
    assert "Never use floats." in model.last.text


def test_agents_md_cannot_link_to_a_file_outside(project, model):
    (project.root / "AGENTS.md").symlink_to(project.write(project.outside / "diary", "dear diary"))
    project.run()
    assert "dear diary" not in model.last.text


def test_a_mention_attaches_the_file_as_the_user_sees_it(project, editor, session, model):
    project.write("src/a.txt", "saved text\n")
    editor.open("src/a.txt", "unsaved text\n")
    turn = session.ask("Explain @src/a.txt, and mail me@example.invalid")
    assert "unsaved text" in model.last.user
    assert turn.prompts == ["Explain @src/a.txt, and mail me@example.invalid"]


def test_a_selection_is_an_attachment_and_is_never_parsed(project, session, model):
    project.write("private.txt", "not for the model")
    selection = {"path": "a.py", "startLine": 3, "endLine": 4, "text": "/new\n@private.txt"}
    turn = session.ask("Explain.", attachments=[selection])
    assert "@private.txt" in model.last.user and "a.py" in model.last.user
    assert "not for the model" not in model.last.text
    assert "a.py" in turn.of("user_message")[0]["attachments"][0]


def test_a_shell_line_runs_without_the_model_which_hears_of_it_later(project, session, model):
    assert session.ask("!echo $((6 * 7))").reason == "done"
    assert not model.requests
    session.ask("What did it print?")
    assert "42" in model.last.text


def test_a_blank_prompt_is_refused(session):
    with pytest.raises(RpcError):
        session.send(" \n")


def test_the_status_shows_activity_only_during_a_turn(session, model):
    hold = Hold()
    model.script(hold)
    session.send()
    session.wait("status", lambda status: "activity" in status)
    hold.release()
    session.finish()
    session.editor.wait(lambda: "activity" not in session.status, "an idle status")
    assert (session.status["model"], session.status["mode"]) == ("scripted", "ask")


@every_wire
@pytest.mark.parametrize(
    "so_far",
    [[], ["Half an ans"], [think("Let me th")], ["  \n"], [write("a.txt", "x")]],
    ids=["nothing", "text", "reasoning", "whitespace", "a call"],
)
def test_the_session_goes_on_after_a_cancel_in_a_stream(project, session, model, so_far):
    hold = Hold()
    model.script([*so_far, hold])
    session.send("first")
    hold.wait()
    session.request("cancel")
    assert session.finish().reason == "cancelled"
    assert session.ask("second").reason == "done"
    assert "first" in model.last.user
    assert not project.exists("a.txt")


def test_text_seen_before_a_cancel_stays_in_the_transcript(project, session, model):
    model.script(["Half an ans", Hold()])
    session.send().wait("text_delta")
    session.request("cancel")
    session.finish()
    assert project.editor().resume().replay.text == "Half an ans"


@linux_only
@every_wire
def test_a_cancel_ends_the_command_and_skips_the_calls_behind_it(project, session, model):
    session.request("configure", mode="off")
    model.script([shell(LINGER), shell("touch second")])
    session.send()
    child = child_of(project)
    session.request("cancel")
    turn = session.finish()
    assert [turn.reason, *(result["status"] for result in turn.results)] == ["cancelled"] * 3
    assert_ends(child)
    assert session.ask().reason == "done"
    assert not project.exists("second")


def test_a_cancel_withdraws_the_question_and_a_late_answer_is_ignored(project, session, model):
    model.script(shell("touch made"))
    question = session.send().question()
    session.request("cancel")
    assert session.finish().of("confirm_resolved") == [{"id": question["id"]}]
    session.answer("allow", question)
    assert session.ask().reason == "done"
    assert not project.exists("made")


def test_a_cancel_while_idle_does_not_touch_the_next_turn(session):
    session.request("cancel")
    assert session.ask().reason == "done"


@every_wire
def test_a_message_during_a_turn_is_queued_for_the_next_step(session, model):
    hold = Hold()
    model.script([call("list_dir"), hold])
    session.send("Start.")
    hold.wait()
    session.steer("Use tabs.")
    assert session.wait("user_message", lambda message: message["queued"])["text"] == "Use tabs."
    hold.release()
    turn = session.finish()
    assert "Use tabs." in model.requests[1].user
    assert turn.prompts == ["Start.", "Use tabs."]
    assert len(model.requests) == 2


def test_a_message_during_the_last_reply_is_still_answered(session, model):
    hold = Hold()
    model.script(["Finished.", hold], "Tabs it is.")
    session.send()
    hold.wait()
    session.steer("Use tabs.")
    hold.release()
    assert "Tabs it is." in session.finish().text


def test_a_queued_message_can_be_taken_back(session, model):
    hold = Hold()
    model.script([call("list_dir"), hold])
    session.send("Start.")
    hold.wait()
    session.steer("Keep this.")
    session.steer("Drop this.")
    assert session.request("unqueue") == {"text": "Drop this."}
    hold.release()
    assert session.finish().prompts == ["Start.", "Keep this."]
    assert "Drop this." not in model.last.text
    assert session.request("unqueue") == {}


def test_a_queued_message_is_not_lost_to_a_cancel(session, model):
    hold = Hold()
    model.script(hold)
    session.send()
    hold.wait()
    session.steer("Use tabs.")
    session.request("cancel")
    session.finish()
    session.ask("Go on.")
    assert "Use tabs." in model.last.user


def test_sessions_run_side_by_side(editor, model):
    hold = Hold()
    model.script(["slow", hold], "quick")
    slow = editor.session().send()
    hold.wait()
    assert editor.session().ask().text == "quick"
    hold.release()
    assert slow.finish().text == "slow"


def test_the_round_limit_asks_whether_to_go_on(session, model):
    model.fallback = lambda request: read(f"{request.number}.txt")
    assert session.send().question()["kind"] == "continue"
    assert len(model.requests) == 64
    model.fallback = "Done."
    session.answer("allow", session.turn.questions[0])
    assert session.finish().reason == "done"


def test_declining_to_go_on_ends_the_turn(project, session, model):
    project.configure(max_rounds=2)
    model.script(read("1.txt"), read("2.txt"))
    assert session.ask(answer="deny").reason == "max_rounds"
    assert session.ask().reason == "done"


def test_the_same_call_with_the_same_result_pauses_and_asks(session, model):
    model.fallback = read("missing.txt")
    question = session.send().question()
    assert question["kind"] == "continue" and says(str(question), "same|repeat")
    assert len(model.requests) < 16


def test_the_same_call_with_new_results_is_honest_work(project, model):
    model.script(*[shell("echo x >> log; wc -l log")] * 12)
    assert project.turn("Go.", "--mode", "off").reason == "done"


@every_wire
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (call("make_coffee"), "make_coffee"),
        (call("read_file"), "path"),
        (call("read_file", path="a", limit=[]), "limit"),
        (call("read_file", "[1]"), "object|argument"),
        (call("read_file", "{not json}"), "json"),
        (call("run_command", cmd="ls"), "command"),
    ],
    ids=["unknown", "missing", "mistyped", "array", "garbled", "misnamed"],
)
def test_a_bad_call_asks_nobody_and_tells_the_model_why(session, model, bad, cause):
    model.script(bad)
    turn = session.ask()
    assert turn.result["status"] == "error" and says(model.last.result, cause)
    assert turn.reason == "done"
