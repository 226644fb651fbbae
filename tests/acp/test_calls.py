"""Tool calls as a client draws them, and permission requests."""

import pytest

from extensions.test_agents import Cast
from server.helpers import delete, edit, grep, lines, move, read, says, shell, write
from support import Hold, call, wait_for

from .client import diffs, shown


def places(call):
    return [(place["path"], place.get("line")) for place in call.get("locations", [])]


def test_calls_have_kinds_titles_and_locations(project, model, connect):
    path = str(project.write("a.txt", lines()))
    model.script(
        read("a.txt", offset=10),
        grep("line 3"),
        edit("a.txt", "line 20\n", "twenty\n"),
        shell("echo hi"),
        move("a.txt", "b.txt"),
        delete("b.txt"),
        read("missing.txt"),
    )
    turn = connect("off").session().ask()
    assert [c["kind"] for c in turn.calls] == ["read", "search", "edit", "execute", "move", "delete", "read"]
    assert turn.statuses == ["completed"] * 6 + ["failed"]
    reading, _, editing, running, *_ = turn.calls
    assert (places(reading), places(editing)) == ([(path, 10)], [(path, 20)])
    assert "a.txt" in editing["title"] and running["rawInput"] == {"command": "echo hi"}
    assert all(update["title"] for update in turn.of("tool_call"))


@pytest.mark.parametrize(
    ("before", "after"),
    [(None, "new\n"), ("", "new\n"), ("old", "new"), ("-- a\n@@ b\n", "++ a\n@@ b\n")],
    ids=["created", "was empty", "no final newline", "looks like a diff"],
)
def test_a_finished_edit_shows_its_diff(project, model, connect, before, after):
    if before is not None:
        model.script(read(project.write("a.txt", before)))
    model.script(write("a.txt", after))
    turn = connect("edits").session().ask()
    assert diffs(turn.calls[-1]) == [(str(project.root / "a.txt"), before, after)]


def test_a_finished_edit_shows_each_hunk(project, model, connect):
    project.write("a.txt", lines())
    model.script(read("a.txt"), write("a.txt", lines(l2="two", l28="twenty-eight")))
    parts = diffs(connect("edits").session().ask().calls[-1])
    text = lines()
    for _, old, new in parts:
        text = text.replace(old, new)
    assert text == project.read("a.txt") == lines(l2="two", l28="twenty-eight")


def test_a_change_shows_while_it_is_written_and_fails_if_cancelled(model, session):
    model.script(write("a.txt", "early\n" * 3 + "MARK late\n").stopping({"MARK": Hold()}))
    session.send().wait("tool_call_update", lambda update: "+early" in shown(update))
    assert session.cancel().finish().statuses == ["failed"]


def test_a_commands_output_streams_and_stays_in_its_fence(project, model, session):
    model.script(shell(r"printf '\140\140\140\n\033[31m# early\n'; until [ -e go ]; do sleep 0.02; done"))
    session.send().answer()
    session.wait("tool_call_update", lambda u: u.get("status") == "in_progress" and "# early\n" in shown(u))
    project.write("go", "")
    output = shown(session.finish().calls[0])
    assert output.startswith("````\n") and output.endswith("\n````") and "\x1b" not in output


def test_a_silent_command_that_passes_unasked_is_in_progress(model, connect):
    model.script(shell("sleep 60"))
    session = connect("off").session().send()
    session.wait("tool_call_update", lambda update: update.get("status") == "in_progress")
    assert session.cancel().finish().stop == "cancelled"


def test_a_question_shows_the_whole_command_on_its_call_and_always_lasts(project, model, session):
    command = f"echo {'long ' * 60}\ntouch last-line"
    model.script(shell(command), shell(command))
    question = session.send().question()
    assert command in shown(question["toolCall"]) and not project.exists("last-line")
    assert len({option["optionId"] for option in question["options"]}) == len(question["options"])
    session.answer("allow_always", question)
    turn = session.finish()
    assert turn.statuses == ["completed", "completed"]
    assert question["toolCall"]["toolCallId"] == turn.calls[0]["toolCallId"]


def test_several_files_are_asked_at_once_and_answered_in_any_order(project, model, session):
    model.script([write(name, f"{name}\n") for name in "abc"])
    session.send()
    questions = {diffs(q["toolCall"])[0][2]: q for q in [session.question() for _ in range(3)]}
    assert len({question["toolCall"]["toolCallId"] for question in questions.values()}) == 3
    for name, choice in [("c", "allow_once"), ("a", "reject_once"), ("b", "allow_once")]:
        session.answer(choice, questions[f"{name}\n"])
    assert session.finish().statuses == ["failed", "completed", "completed"]
    assert [project.exists(name) for name in "abc"] == [False, True, True]


def test_two_edits_of_one_file_are_one_question(project, model, session):
    project.write("a.txt", lines())
    model.script(read("a.txt"), [edit("a.txt", "line 2\n", "two\n"), edit("a.txt", "line 28", "late")])
    assert diffs(session.send().answer()["toolCall"])[0][2] == lines(l2="two", l28="late")
    assert session.finish().statuses == ["completed"] * 3


def test_a_question_about_a_move_or_a_deletion_says_so(project, model, session):
    project.write("a.txt", "text\n")
    model.script(read("a.txt"), move("a.txt", "b.txt"), delete("b.txt"))
    assert says(session.send().answer()["toolCall"]["title"], r"move a\.txt.*b\.txt")
    assert says(session.answer()["toolCall"]["title"], r"delete b\.txt")
    session.finish()
    assert not project.exists("a.txt") and not project.exists("b.txt")


def test_a_warning_is_shown_beside_the_diff(project, model, connect):
    model.script(write(project.outside / "a.txt", "text\n"))
    session = connect("off").session()
    asked = session.send().answer("reject_once")["toolCall"]
    assert diffs(asked) and says(shown(asked) + asked["title"], "outside the workspace")
    assert session.finish().statuses == ["failed"]


@pytest.mark.parametrize("order", ["cancel first", "answers first", "answers only", "late allow"])
def test_a_cancel_with_questions_open_changes_nothing(project, model, session, order):
    model.script([write("a", "a\n"), write("b", "b\n")])
    questions = [session.send().question(), session.question()]
    if order in ("cancel first", "late allow"):
        session.cancel()
    for question in questions:
        session.answer("allow_once" if order == "late allow" else "cancelled", question)
    if order == "answers first":
        session.cancel()
    turn = session.finish()
    assert (turn.stop, turn.statuses) == ("cancelled", ["failed", "failed"])
    assert session.ask().stop == "end_turn" and not project.exists("a") and not project.exists("b")


def test_a_question_that_is_over_is_withdrawn(model, client, session):
    model.script(shell("true"))
    question = session.send().question()
    session.cancel().finish()
    assert client.wait(lambda: client.got("bridge/withdrawn"), "$/cancel_request")
    model.script(["Next", hold := Hold()])
    session.send().wait("agent_message_chunk")
    session.answer("cancelled", question)
    client.sessions()
    hold.release()
    assert session.finish().stop == "end_turn"


@pytest.mark.parametrize(
    "reply",
    [
        {"result": {"outcome": {"outcome": "selected", "optionId": "no such option"}}},
        {"result": {}},
        {"result": "yes"},
        {"error": {"code": -32603, "message": "the dialog broke"}},
    ],
    ids=["unknown option", "empty", "a string", "an error"],
)
def test_an_answer_that_is_no_choice_denies(project, model, client, session, reply):
    model.script(shell("touch ran"))
    client.send({"id": session.send().question()["id"], **reply})
    assert session.finish().statuses == ["failed"] and not project.exists("ran")


def test_the_models_own_question_offers_its_options(model, session):
    model.script(call("ask_user", question="Which colour?", options=["Red", "Green"]))
    asked = session.send().answer("Green")["toolCall"]
    assert "Which colour?" in asked["title"] + shown(asked)
    assert session.finish().statuses == ["completed"] and "Green" in model.last.result


def test_sub_agents_ask_side_by_side(project, model, session):
    cast = Cast(model)
    cast.parent(
        [cast.task(f"Job {name}", shell(f"touch {name}"), f"{name} ended.", role="worker") for name in "AB"]
    )
    questions = [session.send().question(), session.question()]
    assert len({question["toolCall"]["toolCallId"] for question in questions}) == 2
    for question in questions:
        asked = question["toolCall"]
        session.answer(
            "allow_once" if "touch A" in asked["title"] + shown(asked) else "reject_once", question
        )
    turn = session.finish()
    assert project.exists("A") and not project.exists("B")
    assert turn.text == "Done." and set(turn.statuses) <= {"completed", "failed"}
    assert says(" ".join(map(shown, turn.calls)), "A ended.*B ended")


def test_a_sub_agents_diff_stays_on_show_while_another_of_its_files_is_answered(project, model, session):
    cast = Cast(model)
    cast.parent(cast.task("Job A", [write("a", "a\n"), write("b", "b\n")], "Written.", role="worker"))
    first, second = session.send().question(), session.question()
    session.answer("allow_once", second)
    session.client.wait(lambda: session.client.got("fs/write_text_file"), "the write")
    session.client.sessions()
    [waiting] = [c for c in session.turn.calls if c["toolCallId"] == first["toolCall"]["toolCallId"]]
    assert waiting["status"] == "pending" and diffs(waiting) == diffs(first["toolCall"])
    session.answer("allow_once", first)
    session.finish()
    assert project.read("a") + project.read("b") == "a\nb\n"


def test_a_background_agents_question_outlives_the_turn(project, model, client, session):
    cast = Cast(model)
    job = cast.task("Job A", shell("touch ran"), tool="agent_spawn", role="worker")
    cast.parent(job, [hold := Hold(), "Started."])
    question = session.send().question()
    hold.release()
    assert session.finish().statuses == ["completed", "pending"]
    session.answer("allow_once", question)
    wait_for(lambda: project.exists("ran") and session.turn.statuses == ["completed", "completed"])


def test_an_untrusted_workspace_asks_before_its_settings_count(project, model, session):
    project.write(".margent/config.yaml", "permissions: {mode: 'off'}\n")
    model.script(shell("touch ran"))
    assert says(session.send().answer("reject_once")["toolCall"]["title"], "trust")
    session.answer("reject_once")
    assert session.finish().statuses == ["failed", "failed"] and not project.exists("ran")
