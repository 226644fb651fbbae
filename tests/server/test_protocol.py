"""The connection: its life cycle, bad input, and the shape of events."""

import json
import tomllib

import pytest

from support import REPO, Hold, Raw, RpcError, text

from .helpers import LINGER, assert_ends, child_of, edit, linux_only, read, says, shell


def frame(body):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def nulls(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return value is None or any(map(nulls, inner))


def test_initialize_gives_the_version(editor):
    version = tomllib.loads((REPO / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    assert editor.info["serverInfo"]["version"] == version


def test_without_a_root_the_workspace_is_the_starting_folder(project):
    editor = project.editor(initialize=False)
    editor.initialize()
    assert editor.request("agent/info")["workspace"] == str(project.root)


def test_the_workspace_is_the_real_version_control_root(project):
    project.git("init")
    project.write("src/deep/a.txt", "")
    (project.outside / "link").symlink_to(project.root / "src/deep")
    editor = project.editor(initialize=False)
    editor.initialize(rootUri=(project.outside / "link").as_uri())
    assert editor.request("agent/info")["workspace"] == str(project.root)


def test_starting_up_asks_the_model_nothing_and_stores_nothing(editor, model):
    editor.session()
    editor.request("agent/info")
    assert editor.sessions() == []
    assert (model.requests, model.gets) == ([], [])


BAD_FRAMES = {
    "not json": frame(b"{nope"),
    "empty": frame(b""),
    "a number": frame(b"42"),
    "no method": frame(b'{"jsonrpc":"2.0","id":77,"method":5}'),
    "invalid utf-8": frame(b'{"jsonrpc":"2.0","id":77,"method":"agent/\xff"}'),
    "a lone surrogate": frame(b'{"jsonrpc":"2.0","id":77,"method":"agent/\\ud800"}'),
    "deep nesting": frame(b"[" * 100_000),
    "no length": b"Content-Type: text/plain\r\n\r\n",
    "a length that is no number": b"Content-Length: many\r\n\r\n",
}


@pytest.mark.parametrize("name", BAD_FRAMES)
def test_a_bad_frame_gets_an_error_and_the_server_lives_on(editor, name):
    editor.send_bytes(BAD_FRAMES[name])
    editor.wait(lambda: any("error" in message for message in editor.received), "an error response")
    assert editor.session().ask().text == "Done."


def test_an_oversized_frame_gets_an_error_and_the_server_lives_on(editor):
    editor.send_frame(b" " * (65 << 20))
    editor.wait(lambda: any("error" in message for message in editor.received), "an error response")
    assert editor.session().ask().text == "Done."


def test_a_frame_may_arrive_a_byte_at_a_time(editor):
    for byte in frame(b'{"jsonrpc":"2.0","id":77,"method":"agent/newSession","params":[]}'):
        editor.send_bytes(bytes([byte]))
    assert "sessionId" in editor.wait(lambda: editor.responses.get(77), "the response")["result"]


@pytest.mark.parametrize(
    ("method", "params", "code", "cause"),
    [
        ("agent/nothing", {}, -32601, "method"),
        ("textDocument/nothing", {}, -32601, "method"),
        ("agent/prompt", {"text": "hi"}, -32602, "sessionId"),
        ("agent/prompt", {"sessionId": "x", "text": 5}, -32602, "string"),
        ("agent/prompt", {"sessionId": "missing", "text": "hi"}, -32803, "missing"),
        ("agent/resumeSession", {"sessionId": "../../x"}, -32803, "session"),
        ("agent/resumeSession", {}, -32803, "session"),
        ("agent/confirm", {"id": "x", "decision": "maybe"}, -32602, "maybe"),
    ],
)
def test_a_bad_request_names_its_cause(editor, method, params, code, cause):
    with pytest.raises(RpcError, match=f"(?i){cause}") as refusal:
        editor.request(method, **params)
    assert refusal.value.code == code
    assert editor.session().ask().reason == "done"


def test_bad_document_notifications_do_no_harm(project, editor, model):
    buffer = editor.open("a.txt", "😀 one\n")
    for start, end in [((9, 9), (99, 0)), ((0, 1), (0, 1)), ((0, 5), (0, 2))]:
        span = {k: {"line": at[0], "character": at[1]} for k, at in [("start", start), ("end", end)]}
        editor.change(buffer, buffer.text, {"range": span, "text": "x"})
    editor.notify("textDocument/didClose", textDocument={"uri": "file:///never/opened"})
    editor.notify("textDocument/didOpen", textDocument={"uri": "untitled:1"})
    editor.notify("agent/nothing")
    editor.change(buffer, "whole again\n")
    model.script(read("a.txt"))
    assert "whole again" in editor.session().ask().result["output"]


def test_half_a_surrogate_pair_in_a_buffer_does_not_lose_the_buffer(editor, model):
    editor.open("a.txt", "before \ud83d after\n")
    model.script(read("a.txt"))
    assert "after" in editor.session().ask().result["output"]


def test_events_count_up_and_hold_no_nulls(project, editor, session, model):
    project.write("a.txt", "one\n")
    model.script(["Reading.", read("a.txt")], edit("a.txt", "one", "two"))
    turn = session.ask(answer="allow")
    numbers = [event["seq"] for event in session.events]
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    assert len(turn.of("final")) == 1
    assert not nulls(turn) and not nulls(editor.resume().opened)


def test_a_tool_call_is_one_item_from_start_to_result(project, session, model):
    project.write("a.txt", "one\n")
    model.script(read("a.txt").with_id("mine"))
    events = [event for event in session.ask() if event["type"].startswith("tool_")]
    assert [event["type"] for event in events if "delta" not in event["type"]] == [
        "tool_use_start",
        "tool_use_end",
        "tool_result",
    ]
    assert len({event["itemId"] for event in events}) == 1
    assert {event["data"]["id"] for event in events} == {"mine"}
    assert "a.txt" in events[-1]["data"]["summary"]
    assert events[-1]["data"]["location"] == {"path": "a.txt", "line": 1}


def test_deltas_are_joined_and_none_is_held_back(session, model):
    hold, reply = Hold(), "word " * 5000
    model.script([text(reply, size=5), hold])
    session.send()
    session.editor.wait(lambda: session.turn.text == reply, "the text so far")
    hold.release()
    assert len(session.finish().of("text_delta")) < 500


def test_slow_requests_do_not_block_a_cancel(editor, session, model):
    stream, listing = Hold(), Hold()
    model.script(stream)
    model.pages["/v1/models"] = Raw([listing, json.dumps({"data": []})])
    session.send()
    stream.wait()
    for id in range(100, 108):
        editor.send({"id": id, "method": "agent/listModels", "params": {"sessionId": session.id}})
    listing.wait()
    session.request("cancel")
    assert session.finish().reason == "cancelled"
    assert 100 not in editor.responses


def test_shutdown_and_exit_end_the_server(editor):
    editor.request("shutdown", ...)
    editor.send({"method": "exit"})
    assert editor.process.wait(10) == 0


@linux_only
@pytest.mark.parametrize("how", ["closes the pipe", "sends exit", "sends SIGTERM"])
def test_the_server_and_its_children_end_when_the_editor(project, model, how):
    project.mode("off")
    editor = project.editor()
    model.script(shell(LINGER))
    editor.session().send()
    child = child_of(project)
    {
        "closes the pipe": editor.close,
        "sends exit": lambda: editor.send({"method": "exit"}),
        "sends SIGTERM": editor.process.terminate,
    }[how]()
    editor.process.wait(10)
    assert_ends(child)


def test_without_a_model_a_prompt_says_what_to_do(project):
    project.configure(models=[])
    editor = project.editor()
    assert "model" not in editor.request("agent/info")
    turn = editor.session().ask()
    assert turn.reason == "error"
    assert says(turn.errors, "config.yaml") and says(turn.errors, "API_KEY")
