"""Streams as providers really send them. Each is read whole, and again a byte at a time."""

import json

import pytest

from support import Hold, Raw, sse, stop, text, think
from support.wires import chat_chunk

from .helpers import every_wire, read, says, write

pytestmark = pytest.mark.parametrize("split", [None, 1], ids=["whole", "bytewise"])

STOP = chat_chunk({}, "stop")
CALLS = chat_chunk({}, "tool_calls")
HI = json.dumps(chat_chunk({"content": "hi"}))
A, B = '{"path":"a"}', '{"path":"b"}'


@pytest.fixture(autouse=True)
def streamed(project, model, split):
    model.split = split
    for name in "ab":
        project.write(name, f"file {name}\n")


def piece(arguments=None, name=None, **fields):
    function = {key: value for key, value in [("name", name), ("arguments", arguments)] if value is not None}
    return chat_chunk({"tool_calls": [{"function": function, **fields}]})


def whole(id, arguments, **fields):
    return piece(arguments, "read_file", id=id, **fields)


# Each gives the chunks, and the files that they ask to read.
CALL_STREAMS = {
    "no index": ([whole("x", A[:5]), piece(A[5:]), whole("y", B), CALLS], "ab"),
    "no index, matched by id": ([whole("x", A[:5]), whole("y", B), piece(A[5:], id="x"), CALLS], "ab"),
    "two calls at index 0": ([whole("x", A, index=0), whole("y", B, index=0), CALLS], "ab"),
    "interleaved": ([whole("x", "", index=0), whole("y", B, index=1), piece(A, index=0), CALLS], "ab"),
    "indexes from 1": ([whole("x", "", index=1), piece(A, index=1), CALLS], "a"),
    "later empty id and name": ([whole("x", A[:5], index=0), piece(A[5:], "", id="", index=0), CALLS], "a"),
    "later nulls": ([whole("x", A[:5], index=0), piece(A[5:], id=None, type=None, index=0), CALLS], "a"),
    "the name comes late": ([piece("", "", id="x", index=0), piece(A, "read_file", index=0), CALLS], "a"),
    "id and name repeated": ([whole("x", A[:5], index=0), whole("x", A[5:], index=0), CALLS], "a"),
    "no ids": ([piece(A, "read_file", index=0), piece(B, "read_file", index=1), CALLS], "ab"),
    "one id for two calls": ([whole("x", A, index=0), whole("x", B, index=1), CALLS], "ab"),
    "arguments as an object": ([whole("x", {"path": "a"}, index=0), CALLS], "a"),
    "finished by stop": ([whole("x", A, index=0), STOP], "a"),
    "tool_calls without calls": ([chat_chunk({"content": "hi"}), CALLS], ""),
}


@pytest.mark.parametrize("name", CALL_STREAMS)
def test_tool_calls_are_put_together(project, model, name):
    chunks, files = CALL_STREAMS[name]
    model.script(Raw(sse(*chunks, "[DONE]")))
    project.run()
    assert [result.partition("|")[2].strip() for result in model.last.results] == [f"file {f}" for f in files]
    assert len(model.requests) == 1 + bool(files)


def test_empty_arguments_are_an_empty_object(project, model):
    model.script(Raw(sse(piece("", "list_dir", id="x", index=0), CALLS, "[DONE]")))
    assert project.turn().result["status"] == "ok"
    assert model.last.all("call") == ["{}"]


TEXT_STREAMS = {
    "no space": f"data:{HI}\n\ndata:{json.dumps(STOP)}\n\ndata:[DONE]\n\n",
    "comments and other fields": f": keepalive\n\nid: 1\nretry: 5\ndata: {HI}\n\n: again\n"
    + sse(STOP, "[DONE]"),
    "crlf": sse(HI, STOP, "[DONE]").replace("\n", "\r\n"),
    "cr": sse(HI, STOP, "[DONE]").replace("\n", "\r"),
    "a bom": "\ufeff" + sse(HI, STOP, "[DONE]"),
    "multi-line data": sse(HI.replace(", ", ",\ndata: "), STOP, "[DONE]"),
    "empty data": "data:\n\n" + sse(HI, STOP, "[DONE]"),
    "no choices first": sse({"choices": [], "prompt_filter_results": []}, HI, STOP, "[DONE]"),
    "nulls": sse(chat_chunk({"content": None, "tool_calls": None}) | {"usage": None}, HI, STOP, "[DONE]"),
    "a finish reason without done": sse(HI, STOP),
    "done without a finish reason": sse(HI, "[DONE]"),
    "no blank line at the end": sse(HI, STOP).rstrip(),
    "the socket stays open after done": [sse(HI, STOP, "[DONE]"), Hold()],
}


@pytest.mark.parametrize("name", TEXT_STREAMS)
def test_events_are_parsed_by_the_standard(project, model, name):
    model.script(Raw(TEXT_STREAMS[name]))
    assert project.turn().text == "hi"
    assert len(model.requests) == 1


@every_wire
def test_wide_characters_survive_in_text_reasoning_and_arguments(project, model):
    model.script([think("考え😀"), text("中é😀", size=1), write("中.txt", "é😀\n")], "")
    turn = project.turn("Go.", "--mode", "edits", code=None)
    assert turn.reasoning == "考え😀" and turn.text.startswith("中é😀")
    assert project.read("中.txt") == "é😀\n"


def test_usage_after_the_finish_reason_is_kept(project, model):
    model.script(
        Raw(sse(HI, STOP, {"choices": [], "usage": {"prompt_tokens": 2345, "completion_tokens": 7}}))
    )
    counted = project.turn().of("message_end")[0]
    assert (counted["inputTokens"], counted["outputTokens"]) == (2345, 7)


def test_reasoning_is_read_under_either_name_and_not_twice(project, model):
    deltas = [
        {"reasoning": "one "},
        {"reasoning_content": "two "},
        {"reasoning": "3", "reasoning_content": "3"},
    ]
    model.script(Raw(sse(*map(chat_chunk, deltas), HI, STOP)))
    assert project.turn().reasoning == "one two 3"


OVERLOADED = {"type": "overloaded_error", "code": "server_error", "message": "Overloaded"}
ERROR_EVENTS = {
    "openai": {"error": OVERLOADED},
    "anthropic": {"type": "error", "error": OVERLOADED},
    "responses": {"type": "response.failed", "response": {"status": "failed", "error": OVERLOADED}},
}


def cut_short(model, reply, then=""):
    """The reply without the events that end it."""
    return lambda request: Raw(
        [*model.spell(reply, request)[: -2 if request.wire == "anthropic" else -1], then]
    )


@every_wire
@pytest.mark.parametrize("ending", ["an error event", "a clean end"])
def test_a_broken_stream_is_retried_without_doubled_text_or_calls(project, model, wire, ending):
    then = sse(ERROR_EVENTS[wire]) if ending == "an error event" else ""
    model.script(cut_short(model, ["Half an ans", write("made", "x")], then), "The whole answer.")
    turn = project.turn("Go.", "--mode", "off")
    assert turn.text == "The whole answer." and says(turn.notices + str(turn.of("status")), "retry|again")
    assert model.requests[0].body == model.requests[1].body
    assert not project.exists("made")


@pytest.mark.parametrize(
    "tail",
    [
        json.dumps({"error": {"code": 400, "message": "bad widget"}}, indent=2),
        json.dumps([{"error": {"code": 400, "message": "bad widget"}}], indent=2),
        sse({"error": "bad widget"}),
        "bad widget\n",
    ],
    ids=["object", "array", "string", "plain text"],
)
def test_an_error_after_valid_events_is_reported(project, model, tail):
    model.fallback = Raw(sse(HI) + tail)
    assert "bad widget" in project.turn(code=1).errors


@every_wire
def test_a_reply_cut_off_by_the_output_limit_says_so(project, model):
    model.script(["Half an ans", stop("length")])
    turn = project.turn(code=None)
    assert "Half an ans" in turn.text and says(turn.notices + turn.errors, "limit|cut off")


@every_wire
def test_a_refusal_is_shown_and_runs_nothing(project, model):
    model.script([write("made", "x"), stop("refusal")])
    turn = project.turn("Go.", "--mode", "off", code=None)
    assert says(turn.notices + turn.errors, "refus|filter|declin")
    assert not project.exists("made")
    project.run("Something else.", "--continue")


@every_wire
def test_an_empty_reply_is_not_silent_and_does_not_poison_the_session(project, model):
    model.script([])
    assert project.turn(code=None).said.strip()
    project.run("Again.", "--continue")


@pytest.mark.parametrize("wire", ["anthropic"])
def test_a_paused_turn_is_sent_back_to_continue(project, model):
    model.strict = False
    model.script(["One. ", stop("pause_turn")], "Two.")
    assert project.turn().text == "One. Two."
    assert model.last.all("assistant") == ["One. "]


@pytest.mark.parametrize("wire", ["anthropic", "responses"])
def test_unknown_events_are_skipped(project, model):
    model.script(lambda request: Raw([sse({"type": "brand.new", "delta": 7}), *model.spell("hi", request)]))
    assert project.turn().text == "hi"


@pytest.mark.parametrize("wire", ["responses"])
def test_responses_events_need_no_output_index_or_item_id(project, model):
    item = {"type": "function_call", "call_id": "fc_1", "name": "read_file", "arguments": ""}
    events = [
        {"type": "response.output_item.added", "item": item},
        {"type": "response.function_call_arguments.delta", "item_id": "fc_1", "delta": A},
        {"type": "response.output_item.done", "item": item | {"arguments": A}},
        {"type": "response.completed", "response": {"status": "completed"}},
    ]
    model.script(Raw(sse(*events)))
    assert "file a" in project.turn().result["output"]


@every_wire
def test_text_between_calls_keeps_its_place(project, model):
    model.script(["First.", read("a"), "Second.", read("b")])
    assert [result["status"] for result in project.turn().results] == ["ok", "ok"]
    assert says("".join(model.last.all("assistant")), "First.*Second")
