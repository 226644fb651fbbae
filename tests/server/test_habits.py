"""The task list, questions with choices, /init, and what all the tools cost."""

import pytest

from support import RpcError, call

from .helpers import every_wire, option, says, statuses, write

TASKS = [{"text": "Read the parser", "status": "done"}, {"text": "Mend the lexer", "status": "active"}]
WHICH = call("ask_user", question="Which store?", options=["SQLite", "Redis", "Files"])


def todo(tasks):
    return call("todo", tasks=tasks)


@every_wire
def test_the_first_request_with_every_tool_is_at_most_10000_bytes(project, model):
    project.editor(language=True).session().ask("Hello.", cursor={"path": "a.txt", "line": 1})
    assert {"diagnostics", "navigate", "delete_file", "move_file", "todo", "ask_user"} <= set(
        model.last.tools
    )
    assert len(model.last.body) <= 10_000


@pytest.mark.parametrize("mode", ["ask", "plan"])
def test_the_task_list_shows_unasked_and_outlives_the_server(project, session, model, mode):
    session.request("configure", mode=mode)
    assert session.status["tasks"] == []
    model.script(todo(TASKS))
    assert statuses(session.ask()) == ["ok"]
    assert session.status["tasks"] == project.editor().resume().status["tasks"] == TASKS
    assert session.editor.session().status["tasks"] == []


def test_the_last_list_of_a_reply_wins_and_an_empty_one_clears(session, model):
    model.script([todo(TASKS), todo(TASKS[1:])], "Done.", todo([]))
    session.ask()
    assert session.status["tasks"] == TASKS[1:]
    session.ask()
    assert session.status["tasks"] == []


@pytest.mark.parametrize("bad", [call("todo"), todo("all"), todo([{"text": "x", "status": "soon"}])], ids=str)
def test_a_bad_list_leaves_the_last_one(session, model, bad):
    model.script(todo(TASKS), bad)
    assert statuses(session.ask()) == ["ok", "error"] and session.status["tasks"] == TASKS


def test_a_task_is_one_line_of_plain_text(session, model):
    model.script(todo([{"text": "one\ntwo\x1b[2J" + "x" * 5000, "status": "pending"}]))
    session.ask()
    [task] = session.status["tasks"]
    assert task["text"].isprintable() and len(task["text"]) < 1000


def test_the_list_follows_undo_redo_and_reset(editor, session, model):
    model.script(todo(TASKS), "Done.", todo(TASKS[1:]))
    session.ask()
    session.ask()
    for command, tasks in [("/undo", TASKS), ("/redo", TASKS[1:]), ("/reset", [])]:
        session.ask(command)
        assert editor.resume(session.id).status["tasks"] == session.status["tasks"] == tasks


def test_the_list_survives_compaction_for_the_user_and_the_model(project, session, model):
    model.script(todo(TASKS), "Long. " * 2000, "Longer. " * 2000, "A summary.")
    session.ask()
    session.ask()
    session.ask("/compact")
    session.ask("Go on.")
    assert "A summary." in model.last.text and "Mend the lexer" in model.last.text
    assert session.status["tasks"] == project.editor().resume().status["tasks"] == TASKS


@pytest.mark.parametrize("mode", ["ask", "plan", "off"])
def test_a_question_offers_its_choices_on_number_keys(session, model, mode):
    session.request("configure", mode=mode)
    model.script(WHICH)
    question = session.send().question()
    assert question["kind"] == "choice" and "Which store?" in question["summary"]
    offered = [(answer["key"], answer["label"]) for answer in question["options"][:3]]
    assert offered == [("1", "SQLite"), ("2", "Redis"), ("3", "Files")]
    session.answer(**option(question, "Redis"))
    assert statuses(session.finish()) == ["ok"]
    assert "Redis" in model.last.result and "SQLite" not in model.last.result


def test_the_users_own_words_are_an_answer_not_a_refusal(session, model):
    model.script(WHICH)
    session.send().answer("deny", feedback="Postgres, please.")
    assert statuses(session.finish()) == ["ok"] and "Postgres, please." in model.last.result


@pytest.mark.parametrize(
    "answer", [{"decision": "deny"}, {"decision": "allow"}, {"option": "none such"}], ids=str
)
def test_no_choice_is_made_for_the_user(session, model, answer):
    model.script(WHICH)
    question = session.send().question()
    try:
        session.answer(question=question, **answer)
    except RpcError:
        session.answer("deny", question)
    session.finish()
    assert not says(model.last.result, "SQLite|Redis|Files|none such")


def test_a_long_question_is_shown_in_full(session, model):
    words = "Some background. " * 50 + "\nSo which is it?"
    model.script(call("ask_user", question=words, options=["one\nline", "other"]))
    question = session.send().question()
    assert "\n" not in question["summary"] + question["options"][0]["label"] and words in question["detail"]


@pytest.mark.parametrize("count", [0, 12])
def test_too_few_or_many_choices_are_refused_or_all_answerable(session, model, count):
    model.script(call("ask_user", question="Which?", options=[f"choice {n}" for n in range(count)]))
    turn = session.ask(answer="deny")
    if turn.questions:
        keys = [answer["key"] for answer in turn.questions[0]["options"]]
        assert len(set(keys)) == len(keys) > count and all(len(key) == 1 for key in keys)
    else:
        assert says(turn.result["output"], "options")


def test_without_a_user_the_model_is_told_to_go_on(project, model):
    model.script(WHICH, "I chose.")
    assert "I chose." in project.run().stdout
    assert not says(model.last.result, "SQLite|Redis|Files")


def test_a_question_is_offered_again_after_a_kill(project, editor, session, model):
    model.script(WHICH)
    asked = session.send().question()
    editor.kill()
    resumed = project.editor().resume()
    assert resumed.question() == asked
    resumed.answer(**option(asked, "Files"))
    resumed.finish()
    assert "Files" in model.last.result


def test_init_has_the_model_propose_an_agents_file(project, editor, session, model):
    assert editor.request("agent/complete", text="/ini")["items"][0]["text"].strip() == "/init"
    model.script(write("AGENTS.md", "Run make test.\n"))
    turn = session.ask("/init mind the tests", answer="allow")
    assert says(model.requests[0].user, "AGENTS.md") and "mind the tests" in model.requests[0].user
    assert turn.prompts == editor.resume(session.id).replay.prompts and len(turn.prompts) == 1
    editor.session().ask()
    assert project.read("AGENTS.md").strip() in model.last.text


def test_an_undone_list_does_not_come_back_with_a_restart_or_a_second_undo(project, session, model):
    model.script(todo(TASKS), "Done.", todo(TASKS[1:]), "Done.", todo([]))
    session.ask()
    for _ in range(2):
        session.ask()
        session.ask("/undo")
        assert session.status["tasks"] == project.editor().resume().status["tasks"] == TASKS
