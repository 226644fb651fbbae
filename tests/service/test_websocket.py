"""The method table over WebSocket, with several clients and sessions, and across a lost connection."""

import re

import pytest

from server.helpers import edit, lines, read, shell, write
from support import REPO, Hold, RpcError, Turn, text

from .client import in_order


def test_every_method_that_a_client_can_call_is_there(client):
    table = (REPO / "server/protocol/src/method.rs").read_text()
    names = re.findall(r'ClientRequest \w+ "(\S+)"', table)
    assert "agent/prompt" in names
    for name in names:
        with pytest.raises(RpcError) as refused:
            client.request(name, "not an object")
        assert refused.value.code == -32602, name


def test_sessions_are_listed_paged_and_deleted(client, session):
    for n in range(60):
        session.ask(f"Number {n}.")
    assert session.events[0]["seq"] == 1 and in_order(session.events)
    assert client.request("agent/inputHistory")["inputs"][:2] == ["Number 59.", "Number 58."]
    assert [s["sessionId"] for s in client.request("agent/listSessions")["sessions"]] == [session.id]
    latest = client.resume(session.id)
    earlier = Turn(session.request("history", before=latest.opened["before"])["events"])
    assert earlier.prompts[-1] == f"Number {59 - len(latest.replay.prompts)}."
    session.request("deleteSession")
    assert client.request("agent/listSessions")["sessions"] == []


def test_set_up_and_completion(client, session, project):
    project.write("notes.txt", "")
    assert client.request("agent/info", ...)["workspace"] == str(project.root)
    assert session.request("configure", mode="plan")["mode"] == "plan"
    assert any("scripted-mini" in entry["name"] for entry in session.request("listModels")["models"])
    assert client.request("agent/complete", text="See @not")["items"][0]["text"].strip() == "@notes.txt"


def test_queue_unqueue_and_cancel(session, model):
    model.script(["Half", Hold()])
    session.send().wait("text_delta")
    session.steer("And this.")
    assert session.request("unqueue")["text"] == "And this."
    session.request("cancel")
    assert session.finish().reason == "cancelled"


def test_a_review_by_hunk(client, session, project, model):
    project.write("a.txt", lines())
    model.script(read("a.txt"), write("a.txt", lines(l2="two", l28="twenty-eight")))
    question = session.send().question()
    step = {"id": question["id"], "revision": question["change"]["revision"]}
    assert client.request("agent/review", **step, action="accept", line=1)["change"]["accepted"] == 1
    with pytest.raises(RpcError) as stale:
        client.request("agent/review", **step, action="accept_rest")
    assert stale.value.code == -32801
    assert client.request("agent/reviewAll", ids=[question["id"]], accept=False) == {"left": []}
    session.finish()
    assert project.read("a.txt") == lines(l2="two")


def test_an_unknown_session_is_an_error_that_names_it(client, model):
    for method in ("resumeSession", "history", "deleteSession", "prompt", "unqueue", "cancel", "configure"):
        with pytest.raises(RpcError, match="nobody"):
            client.request(f"agent/{method}", sessionId="nobody", text="Go.", before=1)
    assert not model.requests


def test_bad_messages_leave_the_connection_usable(client):
    for frame in (b"{", b"[]", b'[{"jsonrpc": "2.0", "id": 0, "method": "agent/info"}]'):
        client.responses.pop(None, None)
        client.send_frame(frame)
        assert "error" in client.wait(lambda: client.responses.get(None), "a refusal")
    with pytest.raises(RpcError) as unknown:
        client.request("agent/nothing")
    assert unknown.value.code == -32601
    assert client.session().ask().text == "Done."


def test_events_come_once_and_only_while_subscribed(service, client, session):
    silent = service.client(subscribe=False)
    with pytest.raises(RpcError):
        client.request("agent/subscribe")
    assert in_order(session.ask())
    assert client.request("agent/unsubscribe", [client.subscription]) is True
    unheard = service.stream()
    unheard.finish()
    client.request("agent/subscribe")
    assert in_order(session.ask())
    silent.request("agent/info")
    assert unheard.id not in client.by_session and not silent.by_session


def test_clients_see_the_same_and_the_first_answer_wins(service, client, project, model):
    model.script(shell("touch ran"))
    stream = service.stream()
    question = stream.question()
    watched = client.resume(stream.id)
    watched.answer("deny", question)
    service.client().request("agent/confirm", id=question["id"], decision="allow")
    watched.wait("final")
    assert watched.events[: len(stream.finish())] == stream.events
    assert not project.exists("ran")


def test_sessions_run_side_by_side(client, project, model):
    model.script(["Stuck", Hold()], shell("touch ran"), text("Through.", 1))
    streaming, asking, running, free = (client.session() for _ in range(4))
    streaming.send().wait("text_delta")
    asking.send().question()
    running.send("!echo started; sleep 60").wait("tool_output")
    assert free.ask().text == "Through."
    for session in (streaming, asking, running):
        session.request("cancel")
        session.wait("final")
        assert session.turn.reason == "cancelled" and in_order(session.events)


def test_writes_to_one_file_take_turns(serve, project, model):
    project.write("a.txt", lines(100))
    client, sessions = serve().client(), []
    for n in range(5, 100, 10):
        model.script(read("a.txt"), edit("a.txt", f"line {n}\nline {n + 1}\n", f"changed\nline {n + 1}\n"))
        sessions.append(client.session().send())
        sessions[-1].question()
    client.request("agent/reviewAll", ids=[s.turn.questions[0]["id"] for s in sessions], accept=True)
    assert [session.finish().result["status"] for session in sessions] == ["ok"] * 10
    assert project.read("a.txt") == lines(100, **{f"l{n}": "changed" for n in range(5, 100, 10)})


def test_the_second_write_to_one_line_does_not_undo_the_first(client, project, model):
    project.write("a.txt", lines())
    asked = []
    for word in ("first", "second"):
        model.script(read("a.txt"), write("a.txt", lines(l9=word)))
        session = client.session().send()
        asked.append((session, session.question()))
    for session, question in asked:
        session.answer("allow", question)
        session.finish("deny")
    assert project.read("a.txt") == lines(l9="first")
    assert asked[1][0].turn.result["status"] != "ok"


def test_a_reconnect_in_a_stream_loses_and_repeats_nothing(service, model):
    words, hold = [f"word{n} " for n in range(300)], Hold()
    model.script([text(words, delay=0.003), hold, "end"])
    client = service.client()
    id = client.session().send().id
    for _ in range(5):
        client.drop()
        client = service.client()
        resumed = client.resume(id)
    hold.release()
    resumed.wait("final")
    live = [event for event in resumed.events if event["seq"] > resumed.opened["seq"]]
    assert live[0]["seq"] == resumed.opened["seq"] + 1 and in_order(live)
    assert Turn(resumed.replay + live).text == "".join(words) + "end"


def test_a_reconnect_restores_a_half_done_review(service, client, session, project, model):
    project.write("a.txt", lines())
    model.script(read("a.txt"), write("a.txt", lines(l2="two", l28="twenty-eight")))
    asked = session.send().question()
    client.request(
        "agent/review", id=asked["id"], revision=asked["change"]["revision"], action="reject", line=1
    )
    client.drop()
    resumed = service.client().resume(session.id)
    again = resumed.answer()
    assert (again["id"], again["change"]["rejected"], len(again["change"]["hunks"])) == (asked["id"], 1, 1)
    assert resumed.finish().reason == "done"
    assert project.read("a.txt") == lines(l28="twenty-eight")
