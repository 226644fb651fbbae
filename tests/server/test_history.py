"""What the model is sent: a history that only grows, with reasoning as each provider wants it back."""

import itertools
import re

import pytest

from support import WIRES, Raw, call, http_error, sse, think
from support.wires import chat_chunk

from .helpers import edit, entry, every_wire, on_disk_stores, read, shell

LIST = call("list_dir")


def assistant_messages(request):
    return [message for message in request.messages if message.get("role") == "assistant"]


@every_wire
@on_disk_stores
def test_each_request_extends_the_last_across_modes_buffers_and_restarts(project, editor, session, model):
    project.write("AGENTS.md", "Be brief.")
    project.write("a.txt", "one\n")
    odd = call("read_file", '{ "path" : "a.txt", "limit": 1.0e1 }')
    model.script([think("Hm."), "Looking.", read("a.txt"), odd], edit("a.txt", "one", "two"), shell("true"))
    session.ask("Change @a.txt", answer="allow")
    session.request("configure", mode="plan")
    editor.open("b.txt", "unsaved")
    session.ask("Now plan.")
    editor.close()
    project.write("AGENTS.md", "Be verbose.")
    model.script([think("More."), read("a.txt")])
    project.run("And again.", "--continue", "--mode", "off")
    assert len(model.requests) == 7
    assert [later.extends(earlier) for earlier, later in itertools.pairwise(model.requests)] == [True] * 6


@every_wire
def test_new_sessions_share_their_system_prompt_and_tools(project, model):
    project.run("one")
    project.run("two", "--mode", "plan")
    assert len({(request.system, str(request.json["tools"])) for request in model.requests}) == 1


@pytest.mark.parametrize("wire", ["anthropic"])
def test_anthropic_requests_mark_the_cache_at_their_end(project, model):
    model.script([read(f"{n}.txt") for n in range(30)], LIST)
    project.run()
    for request in model.requests:
        assert "cache_control" in request.json or "cache_control" in request.messages[-1]["content"][-1]
        assert request.headers["anthropic-version"] and request.headers["x-api-key"]


@pytest.mark.parametrize("wire", ["responses"])
def test_responses_requests_keep_one_cache_key_and_store_nothing(project, model):
    project.run()
    project.run("Again.", "--continue")
    assert len({request.json["prompt_cache_key"] for request in model.requests}) == 1
    assert model.last.json["store"] is False
    assert all(tool["strict"] is False for tool in model.last.json["tools"])


@pytest.mark.parametrize("wire", ["anthropic", "responses"])
def test_signed_reasoning_goes_back_exactly_and_in_order_after_a_restart(project, model):
    model.script([think(" one\n", "s1"), LIST, think("", "s2"), read("a")])
    project.run()
    project.run("Again.", "--continue")
    replayed = [item for item in model.last.items if item.kind in ("reasoning", "call")]
    assert [item.kind for item in replayed] == ["reasoning", "call", "reasoning", "call"]
    assert [(item.text, item.id) for item in replayed[::2]] == [(" one\n", "s1"), ("", "s2")]


@pytest.mark.parametrize("wire", ["anthropic"])
def test_reasoning_that_the_provider_disowns_is_dropped_for_good(project, model):
    refusal = "Invalid `signature` in `thinking` block. It is bound to a different conversation."
    model.script([think("Hm."), LIST], http_error(400, refusal, type="invalid_request_error"))
    project.run()
    project.run("Again.", "--continue")
    assert [len(request.all("reasoning")) for request in model.requests] == [0, 1, 0, 0]


@pytest.mark.parametrize("wire", ["responses"])
def test_responses_keeps_phase_and_leaves_out_reasoning_it_cannot_replay(project, model):
    content = [{"type": "output_text", "text": "Looking."}]
    items = [
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "content": content},
    ]
    done = [
        {"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(items)
    ]
    model.script(Raw(sse(*done, {"type": "response.completed", "response": {"status": "completed"}})))
    assert project.turn().text == "Looking."
    project.run("Again.", "--continue")
    assert b"rs_1" not in model.last.body
    assert assistant_messages(model.last)[0]["phase"] == "commentary"


@pytest.mark.parametrize(
    ("settings", "fields"),
    [
        ({"provider": "deepseek"}, ["reasoning_content"]),
        ({"provider": "kimi"}, ["reasoning_content"]),
        ({"provider": "glm"}, ["reasoning_content"]),
        ({"reasoning_field": "reasoning"}, ["reasoning"]),
        ({"provider": "deepseek", "reasoning_field": "off"}, []),
    ],
    ids=str,
)
def test_chat_reasoning_goes_back_in_the_providers_field_after_a_restart(project, model, settings, fields):
    project.configure(models=[entry(model, **settings)])
    model.script([think("Hm."), LIST])
    project.run()
    project.run("Again.", "--continue")
    assert [key for key, value in assistant_messages(model.last)[0].items() if value == "Hm."] == fields


def test_kimi_gets_a_filler_for_a_call_without_reasoning(project, model):
    project.configure(models=[entry(model, provider="kimi")])
    model.script(LIST)
    project.run()
    assert assistant_messages(model.last)[0]["reasoning_content"]


def test_glm_is_asked_to_keep_earlier_reasoning(project, model):
    project.configure(models=[entry(model, provider="glm")])
    project.run()
    assert model.last.json["thinking"]["clear_thinking"] is False


def test_a_thought_signature_goes_back_to_gemini_alone(project, model, other):
    project.configure(models=[entry(model, "gem", "gemini"), entry(other, "plain")])
    extra = {"google": {"thought_signature": "c2ln"}}
    signed = {"id": "x", "function": {"name": "list_dir", "arguments": "{}"}, "extra_content": extra}
    model.script(Raw(sse(chat_chunk({"tool_calls": [signed]}, "stop"), "[DONE]")))
    project.run()
    assert assistant_messages(model.last)[0]["tool_calls"][0]["extra_content"] == extra
    other.script(LIST)
    project.run("Again.", "--continue", "--model", "plain")
    assert b"thought_signature" not in other.last.body
    project.run("And again.", "--continue", "--model", "gem")
    assert b"skip_thought_signature_validator" in model.last.body


@every_wire
def test_call_ids_are_kept_and_repeats_are_told_apart(project, model):
    model.script(read("a").with_id("call_0"), read("b").with_id("call_0"))
    turn = project.turn()
    assert next(item.id for item in model.last.items if item.kind == "call") == "call_0"
    assert len({event["itemId"] for event in turn if event["type"] == "tool_result"}) == 2


@pytest.mark.parametrize(
    ("settings", "shape"),
    [({"call_ids": "nine_alphanumeric"}, r"[a-zA-Z0-9]{9}"), ({"provider": "anthropic"}, r"[\w-]+")],
    ids=["mistral", "anthropic"],
)
def test_foreign_call_ids_are_remapped_the_same_way_each_time(project, model, other, settings, shape):
    project.configure(models=[entry(model), entry(other, "picky", **settings)])
    model.script(LIST.with_id("functions.list_dir:0"))
    project.run()
    for _ in range(2):
        project.run("Again.", "--continue", "--model", "picky")
    assert re.fullmatch(shape, next(item.id for item in other.last.items if item.kind == "call"))
    assert other.last.extends(other.requests[0])


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(WIRES, 2)))
def test_a_session_moves_between_providers_without_their_signatures(project, model, other, first, second):
    project.configure(models=[entry(model, "one", first), entry(other, "two", second)])
    model.script([think("Hm.", "private-signature"), "Looking.", LIST])
    session = project.editor().session()
    session.ask("first question")
    session.ask("/model two")
    assert session.ask("second question").reason == "done"
    assert "first question" in other.last.user and len(other.last.results) == 1
    assert b"private-signature" not in other.last.body
