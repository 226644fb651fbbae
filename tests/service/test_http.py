"""The plain HTTP interface, as a script uses it."""

import pytest

from server.helpers import lines, option, read, shell, write
from support import Hold, call, http_error, wait_for

from .client import Stream, in_order


def test_a_turn_streams_and_ends(service, project, model):
    hold = Hold()
    model.script(["Line\n\ndata: one ", hold, "é\u2028two"])
    stream = service.stream("Count.")
    assert stream.response.headers["Content-Type"] == "text/event-stream"
    stream.until("text_delta")
    status = service.get("/status")
    assert (status["workspace"], status["running"]) == (str(project.root), [stream.id])
    assert "scripted" in status["model"] and status["version"] in project.margent("--version").stdout
    hold.release()
    turn = stream.finish()
    assert (turn.prompts, turn.text, turn[-1]["type"]) == (
        ["Count."],
        "Line\n\ndata: one é\u2028two",
        "final",
    )
    assert turn[0]["seq"] == 1 and in_order(turn)
    assert service.get("/status")["running"] == []
    assert [(s["sessionId"], s["title"]) for s in service.get("/sessions")["sessions"]] == [
        (stream.id, "Count.")
    ]


def test_an_unknown_id_starts_that_session_and_a_known_one_goes_on(serve, model):
    service = serve()
    service.stream("First.", session_id="nightly-1").finish()
    assert service.stream("Other.", session_id="nightly").finish()[0]["sessionId"] == "nightly"
    assert b"First." not in model.last.body
    service.close()
    assert serve().stream("Second.", session_id="nightly-1").finish().reason == "done"
    assert b"First." in model.last.body and b"Other." not in model.last.body


def test_turns_sent_back_to_back_each_get_their_own_events(service):
    for n in range(20):
        turn = service.stream(f"Number {n}.", session_id="s").finish()
        assert (turn.prompts, turn.text, len(turn.of("final"))) == ([f"Number {n}."], "Done.", 1)


@pytest.mark.parametrize(("decision", "status"), [("y", "ok"), ("n", "refused")])
def test_a_question_is_answered_once(service, project, model, decision, status):
    model.script(shell("touch ran"))
    stream = service.stream()
    question = stream.question()
    assert service.confirm(question, decision).status == 200
    assert stream.finish().result["status"] == status
    assert service.confirm(question, "y").status == 404
    assert project.exists("ran") == (decision == "y")


def test_a_stops_the_asking(service, project, model):
    model.script(shell("touch ran"), shell("touch ran"), write("a.txt", "a\n"), write("b.txt", "b\n"))
    stream = service.stream()
    for kind in ("command", "edit"):
        question = stream.question()
        assert (question["kind"], service.confirm(question, "a").status) == (kind, 200)
    assert len(stream.finish().questions) == 2 and project.read("b.txt") == "b\n"


def test_some_hunks_and_a_reason(service, project, model):
    project.write("a.txt", lines())
    model.script(read("a.txt"), write("a.txt", lines(l2="two", l28="twenty-eight")))
    stream = service.stream()
    service.confirm(stream.question(), "y", hunks=[1], feedback="Leave the top alone.")
    stream.finish()
    assert project.read("a.txt") == lines(l28="twenty-eight")
    assert "Leave the top alone." in model.last.result


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"decision": "maybe"}, "decision"),
        ({"decision": None}, "decision"),
        ({"hunks": [7]}, "hunk"),
        ({"hunk": [0]}, "hunk"),  # ignoring the slip would accept every hunk
        ({"content": "mine\n"}, "content"),
    ],
)
def test_a_bad_answer_leaves_the_question_open(service, project, model, fields, named):
    model.script(write("a.txt", "a\n"))
    stream = service.stream()
    question = stream.question()
    answer = service.confirm(question, **{"decision": "y"} | fields)
    assert answer.status == 400 and named in answer.error
    assert service.confirm(question, "n").status == 200
    assert stream.finish().reason == "done" and not project.exists("a.txt")


def test_an_option_picks_an_answer(service, model):
    model.script(call("ask_user", question="Which store?", options=["SQLite", "Redis"]))
    stream = service.stream()
    question = stream.question()
    service.confirm(question, "y", option=option(question, "Redis")["option"])
    stream.finish()
    assert "Redis" in model.last.result and "SQLite" not in model.last.result


def test_a_workspaces_own_settings_wait_for_trust(service, project, model):
    project.write(".margent/config.yaml", "permissions: {mode: 'off'}\n")
    model.script(shell("touch ran"))
    stream = service.stream()
    question = stream.question()
    assert (question["kind"], service.confirm(question, "y").status) == ("trust", 200)
    assert stream.finish().reason == "done" and project.exists("ran")


def test_cancel(service, model):
    model.script(["Half", Hold()])
    stream = service.stream()
    stream.until("text_delta")
    assert service.http("POST", f"/cancel/{stream.id}").status == 200
    assert stream.finish().reason == "cancelled"
    assert "nobody" in service.http("POST", "/cancel/nobody").error


def test_hanging_up_does_not_cancel(service, model):
    hold = Hold()
    model.script(["Half", hold, " and half."])
    stream = service.stream()
    stream.until("text_delta")
    stream.response.close()
    hold.release()
    wait_for(lambda: not service.get("/status")["running"])
    assert service.client().resume(stream.id).replay.text == "Half and half."


def test_a_message_during_a_turn_steers_it(service, model):
    hold = Hold()
    model.script(["One.", hold], "Two.")
    first = service.stream("First.")
    first.until("text_delta")
    second = service.stream("Second.", session_id=first.id)
    hold.release()
    assert first.finish().prompts == ["First.", "Second."]
    assert second.finish().prompts == ["Second."] and second.events.text == "Two."


def test_a_command_during_a_turn_gives_its_answer(service, model):
    hold = Hold()
    model.script(["One.", hold])
    first = service.stream()
    first.until("text_delta")
    second = service.stream("/help", session_id=first.id)
    hold.release()
    assert "/undo" in second.finish().said


@pytest.mark.parametrize("message", ["/help", "/new", "/exit", "/nonsense", "!true"])
def test_a_command_ends_its_stream(service, message):
    assert service.stream(message).finish()[-1]["type"] == "final"
    assert service.get("/status")["running"] == []


def test_a_failed_turn_says_why_and_ends(service, model):
    model.script(http_error(401, "no such key"))
    turn = service.stream().finish()
    assert turn.reason == "error" and "no such key" in turn.errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_body_as_windows_writes_it(service, encoding):
    body = '{\r\n "message": "Café?"\r\n}\r\n'.encode(encoding)
    assert Stream(service.send("POST", "/agent", body)).finish().prompts == ["Café?"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"", "JSON"),
        (b"message=hello", "JSON"),
        ({}, "message"),
        ({"message": 3}, "message"),
        ({"message": " "}, "empty"),
        ({"message": "Go.", "session_id": "../up"}, "session id"),
        ({"message": "Go.", "session_id": ""}, "session id"),
        ({"message": "Go.", "session": "mine"}, "session"),  # ignoring the slip would lose the history
    ],
)
def test_a_bad_body_is_refused_by_name(service, model, body, named):
    answer = service.http("POST", "/agent", body)
    assert answer.status == 400 and named in answer.error
    assert not model.requests and service.get("/sessions") == {"sessions": []}


def test_wrong_paths_and_methods(service):
    asked = [("GET", "/nothing"), ("GET", "/../config.yaml"), ("GET", "/agent"), ("POST", "/status")]
    assert [service.http(*request).status for request in asked] == [404, 404, 405, 405]
