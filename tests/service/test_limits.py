"""Large bodies, many connections, and readers that stop reading."""

import contextlib
import json

import pytest
from websockets.exceptions import ConnectionClosed

from server.helpers import edit, linux_only, read
from support import Hold, text, wait_for

from .client import MIB, UPGRADE, in_order

BODY_LIMIT, BACKLOG_LIMIT, CONNECTION_LIMIT = 64 * MIB, 16 * MIB, 512


def padded(message, size):
    return json.dumps(message).encode().ljust(size)


def head(service, *fields):
    lines = [f"POST /agent?token={service.token} HTTP/1.1", f"Host: 127.0.0.1:{service.port}", *fields]
    connection = service.connect()
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    return connection


def is_served(service):
    with contextlib.suppress(ConnectionError):
        return service.http("GET", "/status").status == 200
    return False


def test_a_body_at_the_limit_is_taken(service):
    assert service.http("POST", "/agent", padded({"message": "Go."}, BODY_LIMIT)).status == 200


def test_a_larger_body_is_refused_before_it_is_sent(service):
    answer = head(service, f"Content-Length: {BODY_LIMIT + 1}", "Expect: 100-continue").makefile("rb").read()
    assert answer.split()[1] == b"413" and b"64 MiB" in answer


def test_a_body_of_unknown_length_is_cut_off(service):
    connection = head(service, "Transfer-Encoding: chunked")
    connection.sendall(b"%x\r\n%s" % (BODY_LIMIT + 1, b" " * (BODY_LIMIT + 1)))
    assert connection.recv(100).split()[1] == b"413"


def test_a_larger_websocket_message_is_refused(service):
    websocket = service.websocket(compression=None)
    request = {"jsonrpc": "2.0", "id": 1, "method": "agent/newSession"}
    websocket.send(padded(request, BODY_LIMIT + 1), text=True)
    assert "too big" in json.loads(websocket.recv(20))["error"]["message"]
    websocket.send(padded(request, BODY_LIMIT), text=True)
    assert "sessionId" in json.loads(websocket.recv(20))["result"]


def test_connections_of_every_kind_count_towards_the_limit(service, model):
    model.script(["Half", Hold()])
    client, stream = service.client(), service.stream()
    for _ in range(CONNECTION_LIMIT - 2):
        service.connect()
    assert not is_served(service)
    client.resume(stream.id).request("cancel")
    assert stream.finish().reason == "cancelled"
    client.drop()
    wait_for(lambda: is_served(service), 5, "a place to come free")


def test_a_closed_websocket_gives_its_place_back(service):
    for _ in range(CONNECTION_LIMIT + 10):
        service.send("GET", "/ws", headers=UPGRADE).close()
    assert service.client().session().ask().text == "Done."


def test_a_connection_that_never_asks_is_closed(service, client):
    silent, halfway = service.connect(), service.connect()
    halfway.sendall(b"GET /status HTTP/1.1\r\n")
    assert silent.recv(100) == b"" and halfway.recv(100) == b""
    assert client.session().ask().text == "Done."


def test_a_question_larger_than_the_backlog_arrives(service, client, project, model):
    project.write("big.txt", "first\n" + ("x" * 1023 + "\n") * 9000)
    model.script(read("big.txt"), edit("big.txt", "first", "1st"))
    stream = service.stream()
    assert len(json.dumps(stream.question())) > BACKLOG_LIMIT
    client.wait(lambda: client.by_session[stream.id].questions, "the question")


def flood(client, id, megabytes):
    """Makes large events that leave nothing in the session: it queues a long label and takes it back."""
    attachment = {"path": "x" * (MIB // 2), "text": ""}
    for _ in range(megabytes * 2):
        client.request("agent/prompt", sessionId=id, text="Wait.", attachments=[attachment])
        client.request("agent/unqueue", sessionId=id)


@pytest.fixture
def held(model):
    hold = Hold()
    model.script(["Start. ", hold, text("End.")])
    return hold


def test_a_reader_that_pauses_loses_nothing(service, held):
    websocket = subscribed(service)
    stream = service.stream(narrow=True)
    stream.until("text_delta")
    flood(service.client(subscribe=False), stream.id, 12)
    held.release()
    wait_for(lambda: not service.get("/status")["running"])
    assert stream.finish().text == "Start. End." and in_order(stream.events)
    assert [json.loads(websocket.recv(20))["params"]["result"] for _ in stream.events] == stream.events


def subscribed(service):
    websocket = service.websocket(narrow=True, max_queue=1)
    websocket.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "agent/subscribe"}))
    assert "result" in json.loads(websocket.recv(20))
    return websocket


@linux_only
def test_a_stalled_reader_is_dropped_and_holds_up_nobody(service, held):
    websocket, stalled = subscribed(service), service.stream(narrow=True)
    stalled.until("text_delta")
    writer = service.client(subscribe=False)
    flood(writer, stalled.id, 44)  # past the backlog, the WebSocket's own queue and the kernel's
    settled = service.memory()
    flood(writer, stalled.id, 16)
    assert service.memory() - settled < 8
    session = service.client().resume(stalled.id)
    held.release()
    assert session.finish().reason == "done"

    *events, last = stalled.finish()
    assert in_order(events) and "too slowly" in last["data"]["message"]
    events = []
    with pytest.raises(ConnectionClosed):
        while True:
            events.append(json.loads(websocket.recv(20))["params"]["result"])
    assert in_order(events) and events[-1]["type"] != "final"
    assert service.client().resume(stalled.id).replay.text == "Start. End."


@linux_only
def test_answers_that_nobody_reads_do_not_pile_up(service, model):
    model.script("word " * (MIB // 10))
    stream = service.stream()
    stream.finish()
    websocket, before = service.websocket(narrow=True, max_queue=1), service.memory()
    request = {"jsonrpc": "2.0", "method": "agent/resumeSession", "params": {"sessionId": stream.id}}
    for id in range(400):
        websocket.send(json.dumps(request | {"id": id}))
    for _ in range(5):
        service.client().resume(stream.id)
    assert service.memory("VmHWM") - before < 100
